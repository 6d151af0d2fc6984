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
