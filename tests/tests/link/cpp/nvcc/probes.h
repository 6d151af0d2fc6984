// What the generated cases use to put a type or a value into a cubin.
enum Unscoped { UNSCOPED };
enum Negative { NEGATIVE = -1 };
enum Fixed : int { FIXED };
enum class Scoped : short { SCOPED };
struct Real { float held; __device__ operator float() const { return held; } };
struct Empty {};
struct Derived : Empty { __device__ Derived(const Derived&); };
union Either { int whole; float real; };

// A number for each type. `Code<NoCall>` is 0, and an unlisted type is known by its layout.
struct NoCall;
template <class T> struct Code { static constexpr unsigned number = 1000 + 100 * sizeof(T) + alignof(T); };
#define CODE(type, code) template <> struct Code<type> { static constexpr unsigned number = code; };
CODE(NoCall, 0) CODE(void, 1) CODE(float, 2) CODE(double, 3) CODE(long double, 4) CODE(bool, 5)
CODE(char, 6) CODE(signed char, 7) CODE(unsigned char, 8) CODE(short, 9) CODE(unsigned short, 10)
CODE(int, 11) CODE(unsigned, 12) CODE(long, 13) CODE(unsigned long, 14) CODE(long long, 15)
CODE(unsigned long long, 16) CODE(wchar_t, 17) CODE(char16_t, 18) CODE(char32_t, 19)
CODE(__int128, 20) CODE(unsigned __int128, 21) CODE(decltype(nullptr), 22)
#define DERIVED(type, code) \
    template <class T> struct Code<type> { static constexpr unsigned number = 31 * Code<T>::number + code; };
DERIVED(T*, 1) DERIVED(T&, 2) DERIVED(T&&, 3) DERIVED(const T, 4) DERIVED(volatile T, 5)
DERIVED(const volatile T, 6) DERIVED(T(int), 7) DERIVED(T[2], 8) DERIVED(const T[2], 9)
template <class T> __device__ T made();

// A value with the code of its type. A real number is kept as one, and so is compared bit by bit.
struct Value { unsigned long code, whole; double real; };
template <class T> __device__ constexpr Value described(T value) {
    if constexpr (sizeof(T) > 8) return {Code<T>::number, (unsigned long)value, double(long(value >> 64))};
    else return {Code<T>::number, (unsigned long)value, 0};
}
__device__ constexpr Value described(float value) { return {Code<float>::number, 0, value}; }
__device__ constexpr Value described(double value) { return {Code<double>::number, 0, value}; }
__device__ constexpr Value described(long double value) {
    long double scale = value > 1e300L ? 1e-4800L : value < 1e-300L ? 1e4800L : 1;
    return {Code<long double>::number, 0, double(value * scale)};
}
__device__ constexpr Value described(const char* text) {
    return {Code<const char*>::number, *text ? *text + 131 * described(text + 1).whole : 0, 0};
}
