// The other half of tunable.cu.
__device__ float shape(float x, int n) {
    switch (n) {
    case 0: x *= 3; break;
    case 1: x += n; break;
    case 2: x = sqrtf(x); break;
    case 3: x = 1 / x; break;
    case 4: x *= x; break;
    case 5: x = -x; break;
    case 6: x = x * 7 + 1; break;
    }
    return sqrtf(x) / (x * x + n);
}
