//! The instances that a program is asked for later.

use cuda_link::link::Linked;
use cuda_link::{Cache, ErrorKind, Input};
use tests::release;

use super::linker;
use crate::support::{Scratch, kernel_names, need, refused};

const WITH_VARIABLES: &str = r#"
    __device__ int counter;
    namespace { __device__ int hidden; }
    __constant__ int setting;
    static __device__ const int table[2] = {3, 4};
    template <int N> __device__ int own;
    template <int N> __global__ void count() { counter += N; }
    template <int N> __global__ void hide() { hidden += N; }
    template <int N> __global__ void read(int* out) { *out = setting + N; }
    template <int N> __global__ void apart(float* v) { own<N> += table[1]; printf("%f", sinf(*v)); }
    extern "C" __global__ void peek(int* out) { *out = setting; }"#;

#[test]
fn two_cubins_never_get_a_copy_each_of_one_variable() {
    let (release, shared) = (need!(release("13.0")), ErrorKind::NotSupported);
    for lto in [true, false] {
        let base = linker(&release).input(Input::cuda_cpp("k.cu", WITH_VARIABLES)).lto(lto);
        let program = base.program().unwrap();
        for expression in ["count<1>", "count<2 - 1>", "hide<1>", "apart<1>", "apart<2>"] {
            program.instantiate(expression).unwrap();
        }
        let words = ["variable counter", "count<1>", "count<2>"];
        refused(program.instantiate("count<2>"), shared, &words);
        refused(program.instantiate("hide<2>"), shared, &["hidden"]);

        // The program's own kernels count too, whichever is asked for first.
        program.kernel("peek").unwrap();
        refused(program.instantiate("read<1>"), shared, &["variable setting"]);
        let program =
            base.clone().instantiate("count<1>").instantiate("count<2>").program().unwrap();
        program.instantiate("read<1>").unwrap();
        refused(program.kernel("peek"), shared, &["variable setting"]);
        assert_eq!(kernel_names(&program.instantiate("count<2>").unwrap()).len(), 2);
    }
}

/// Each kernel template is named for what it uses.
const WITH_TABLES: &str = r#"
    #define READER(name, value) \
        template <int N> __global__ void name(float* out, int i) { *out = (value) * N; }
    struct Pair { int a, b; };
    struct Tally { mutable int count; };
    struct Shape { __device__ virtual int sides() { return 3; } };
    constexpr int plain[4] = {9, 8, 7, 6};
    __device__ const float in_global[4] = {1, 2, 3, 4};
    __constant__ const float in_constant[4] = {1, 2, 3, 5};
    namespace { __device__ const Pair pairs[2][2] = {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}}; }
    __device__ int in_function(int i) { static const int own[4] = {2, 7, 1, 8}; return own[i]; }
    __shared__ float tile[4];
    __device__ float chatty(int i) {
        __shared__ float row[4];
        assert(i < 4);
        printf("%d %p", i, new Shape);
        row[threadIdx.x] = tile[threadIdx.x] = sinf(i);
        __syncthreads();
        return row[i] + tile[i];
    }
    READER(tables, plain[i] + in_global[i] + in_constant[i] + pairs[i][1].b + in_function(i) + chatty(i))

    __constant__ float tuned[4] = {1, 2, 3, 6};
    static __device__ float weights[4] = {1, 2, 3, 7};
    __device__ const volatile int flag = 1;
    __device__ const Tally tallies[2] = {{1}, {2}};
    __device__ __forceinline__ int kept(int i, bool writes) {
        static int slots[4] = {1, 2, 3, 8};
        return writes ? ++slots[i] : slots[i];
    }
    READER(use_tuned, tuned[i])
    READER(use_weights, __ldg(weights + i))
    READER(use_flag, flag)
    READER(use_tallies, tallies[i].count++)
    READER(use_slots, kept(i, N == 2))"#;

#[test]
fn instances_get_a_copy_each_only_of_what_nobody_can_write() {
    let source = Input::cuda_cpp("k.cu", WITH_TABLES);
    let [old, new] = ["12.0", "13.5"].map(|name| release(name).map(|release| linker(&release)));
    let (old, new) = (need!(old), need!(new));
    for linker in [old, new.clone(), new.clone().line_info(true), new.debug(true)] {
        let program = linker.input(source.clone()).program().unwrap();
        for expression in ["tables<1>", "tables<2>"] {
            program.instantiate(expression).unwrap();
        }
        for variable in ["tuned", "weights", "flag", "tallies", "slots"] {
            program.instantiate(&format!("use_{variable}<1>")).unwrap();
            let second = program.instantiate(&format!("use_{variable}<2>"));
            refused(second, ErrorKind::NotSupported, &[&format!("{variable}, and the cubin")]);
        }
    }
}

#[test]
fn instances_share_the_constants_of_cccl_and_of_another_source() {
    let text = "#include <cuda/std/array>
        #include <cuda/std/optional>
        __device__ constexpr cuda::std::array<int, 4> table = {9, 8, 7, 6};
        extern __device__ const int fixed[2], set_by_host[2];
        template <int N> __global__ void pick(int* out, int i) {
            cuda::std::optional<int> found = cuda::std::nullopt;
            if (i) found = *(cuda::std::begin(table) + i);
            *out = found.value_or(N) + fixed[i];
        }
        template <int N> __global__ void peek(int* out) { *out = set_by_host[N]; }";
    let other = "extern __device__ const int fixed[2] = {1, 2}; __device__ int set_by_host[2];";
    let sources = [Input::cuda_cpp("k.cu", text), Input::cuda_cpp("other.cu", other)];
    let program = linker(&need!(release("13.0"))).inputs(sources).program().unwrap();
    for expression in ["pick<1>", "pick<2>", "peek<0>"] {
        program.instantiate(expression).unwrap();
    }
    refused(program.instantiate("peek<1>"), ErrorKind::NotSupported, &["variable set_by_host"]);
}

#[test]
fn all_kernels_come_from_the_files_as_the_program_first_read_them() {
    let (release, scratch, cache) = (need!(release("13.0")), Scratch::new(), Cache::in_memory());
    let text = "#include <value.h>
        template <int N> __global__ void later(int* out) { *out = VALUE; }
        extern \"C\" __global__ void first(int* out) { *out = VALUE; }";
    let stores = |linked: Linked, value: u32| {
        let (_, kernel) = tests::kernel_images(linked.bytes()).pop_first().unwrap();
        kernel.code.as_chunks().0.contains(&value.to_le_bytes())
    };
    let (source, header) = (scratch.write("k.cu", text), "near/value.h");
    scratch.write(header, "#define VALUE 0x1111");
    let base = linker(&release).input(Input::read(source).unwrap()).cache(&cache);
    let base = base.include_folder(scratch.path("nearer")).include_folder(scratch.path("near"));
    // The second finds its first compile in the cache.
    let [compiled, from_cache] = [(); 2].map(|()| base.program().unwrap());

    scratch.write("k.cu", "#error edited");
    scratch.write(header, "#define VALUE 0x2222");
    assert!(stores(base.program().unwrap().instantiate("later<1>").unwrap(), 0x2222));
    assert!(stores(compiled.kernel("first").unwrap(), 0x1111));
    assert!(stores(compiled.instantiate("later<1>").unwrap(), 0x1111));

    scratch.write("nearer/value.h", "#define VALUE 0x3333");
    std::fs::remove_file(scratch.path(header)).unwrap();
    assert!(stores(from_cache.instantiate("later<2>").unwrap(), 0x1111));
    assert!(stores(base.program().unwrap().kernel("first").unwrap(), 0x3333));
}
