//! The standard library beyond our small headers, and other people's libraries.

use cuda_link::cuda_dyn::{Search, catalog};
use cuda_link::nvrtc::Compiled;
use cuda_link::{ErrorKind, Input, Toolchain};
use tests::{release, workload};

use super::headers::pytorchs;
use super::{compiler, linker, read, source, text, value};
use crate::support::{Scratch, kernel_names, need, refused};

fn reads_cccl(compiled: &Compiled) -> bool {
    compiled.included_files().iter().any(|file| file.ends_with("cuda/std/type_traits"))
}

#[test]
fn the_standard_library_compiles_as_with_nvcc() {
    for release in ["12.9", "13.0", "13.5"].into_iter().filter_map(release) {
        let linked = linker(&release).input(read("cpp/library.cu")).link().unwrap();
        assert_eq!((kernel_names(&linked), linked.warnings()), (vec!["library"], &[][..]));
    }
    let code = std::fs::read_to_string(tests::input("cpp/library.cu")).unwrap();
    super::nvcc::nvcc(&need!(release("13.0")), &["-ptx", "--expt-relaxed-constexpr"], &code)
        .unwrap();
}

#[test]
fn algorithms_and_complex_numbers_give_their_values() {
    let compiler = compiler(&need!(release("13.0")));
    let head = "#include <algorithm>\n#include <complex>\n#include <numeric>\nusing namespace std;
        constexpr int some[] = {3, 9, 4};
        #define VALUE (accumulate(some, some + 3, 0) * 10 + (max_element(some, some + 3) - some) \\
            + 700 * (complex<float>(1, 2) * complex<float>(3, 1) == complex<float>(1, 7)))";
    assert_eq!(value(&compiler.input(source(head)).compile().unwrap()), 861);
}

#[test]
fn cccl_is_read_only_for_a_source_that_needs_it() {
    let compiler = compiler(&need!(release("13.0"))).precompiled_headers(false);
    let compile = |head: &str| compiler.clone().input(source(head)).compile().unwrap();
    for (head, needs_it) in [
        ("#define VALUE std::min({9, 5, 7}) * std::is_same_v<int, int>", false),
        ("#define VALUE std::numeric_limits<char>::digits10 + 3", false),
        ("#include <tuple>\n#include <vector>\n#include <iostream>\n#define VALUE 5", false),
        ("#if !__has_include(<vector>) && !__has_include(<tuple>)\n#define VALUE 5\n#endif", false),
        ("#define VALUE (cudaGridDependencySynchronize(), 5)", false),
        ("#define VALUE std::rank_v<int[1]> + 4", true),
        (
            "#include <utility>\n#define VALUE 4 + (std::make_pair(1, 2) < std::make_pair(2, 1))",
            true,
        ),
        ("#include <array>\n#define VALUE std::array<int, 2>{4, 5}.back()", true),
    ] {
        let compiled = compile(head);
        assert_eq!((value(&compiled), reads_cccl(&compiled)), (5, needs_it), "{head}");
    }
    let head = "#include <array>\n#define VALUE 0\n__global__ void k(std::array<int, 2>) {}";
    assert!(text(&compile(head)).contains("_Z1kSt5arrayIiLm2EE"));
}

#[test]
fn without_cccl_the_error_names_its_wheel() {
    let (release, scratch) = (need!(release("12.9")), Scratch::new());
    let compiler = compiler(&release).toolchain(&pytorchs(&release, &scratch));
    let compile = |head: &str| compiler.clone().input(source(head)).compile();
    assert_eq!(value(&compile("#include <tuple>\n#define VALUE std::max({1, 5})").unwrap()), 5);
    for head in [
        "#include <tuple>\nstd::tuple<int> held;",
        "#include <optional>\nusing namespace std;\noptional<int> held;",
        "#include <complex>\nstd::complex<float> held;",
        "#include <type_traits>\nconst bool held = std::is_final_v<int>;",
    ] {
        let error = refused(compile(head), ErrorKind::MissingLibrary, &["cccl-cu12==12.9"]);
        assert_eq!(error.input(), Some("store.cu"));
    }
}

#[test]
fn the_cccl_of_cuda_12_0_compiles() {
    let release = need!(release("12.0"));
    let toolkit = need!(tests::fetched("nvcc-12.0"));
    // SAFETY: these are NVIDIA's files.
    let search = unsafe {
        let cccl = Search::new().root(toolkit).find(&catalog::CCCL).unwrap();
        Search::new().root(&release.root).file(&catalog::CCCL, cccl.path())
    };
    let compiler = compiler(&release).toolchain(&Toolchain::new(&search));
    let compile = |head: &str| compiler.clone().input(source(head)).compile();
    let head = "#include <cuda/atomic>\n#include <cub/block/block_reduce.cuh>\n#include <tuple>
        #define VALUE std::get<1>(std::make_tuple(4, 5))";
    let compiled = compile(head).unwrap();
    assert_eq!((value(&compiled), compiled.log()), (5, ""));
    let words = ["has no cuda/std/optional", "CUDA 12.8"];
    refused(compile("std::optional<int> held;"), ErrorKind::NotSupported, &words);
}

#[test]
fn other_peoples_libraries_compile() {
    let folders = need!(workload::header_libraries());
    let of_cccl = ["with_cub", "with_complex"];
    let all = ["with_cub", "with_complex", "with_curand", "with_cute", "with_glm"];
    for (name, kernels) in [("12.9", &of_cccl[..]), ("13.0", &all), ("13.5", &of_cccl)] {
        let linker = linker(&need!(release(name))).precompiled_headers(false);
        let linker = folders.iter().fold(linker, |linker, folder| linker.include_folder(folder));
        for &kernel in kernels {
            let linked = linker.clone().input(read(&format!("cpp/{kernel}.cu"))).link();
            assert_eq!(kernel_names(&linked.unwrap()), [kernel], "{name}");
        }
    }
}

#[test]
fn what_nvrtc_cant_read_of_cccl_names_another_way() {
    for release in ["13.0", "13.5"].into_iter().filter_map(release) {
        let compiler = compiler(&release).precompiled_headers(false);
        let compile = |code: &str| compiler.clone().input(Input::cuda_cpp("k.cu", code)).compile();
        let words = ["NVRTC can't read", "<cub/block/block_reduce.cuh>", "cuda-link nvcc"];
        refused(compile("#include <thrust/sort.h>"), ErrorKind::Rejected, &words);
        let code = "#include <cub/cub.cuh>\nusing Sum = cub::DeviceReduce;";
        refused(compile(code), ErrorKind::Rejected, &["host code", "cuda-link nvcc"]);
    }
}

#[test]
fn a_layout_that_nvrtc_would_ignore_is_an_error() {
    for release in tests::some_releases() {
        let compile = |head: &str| compiler(&release).input(source(head)).compile();
        for head in [
            "struct Two { float x, y; } __attribute__((aligned(16)));",
            "struct Odd { char c; int n; }\n__attribute__((packed));",
            "#define WIDE __attribute__((aligned(16)))\nstruct Two { float x, y; } WIDE;",
            "#define PACKED __attribute__((packed))\ntypedef struct { char c; int n; } PACKED Odd;",
        ] {
            let result = compile(&format!("{head}\n#define VALUE 1"));
            refused(result, ErrorKind::NotSupported, &["nvcc's layout", "after `struct`"]);
        }
        // nvcc ignores the first too, and the second is no matter of layout.
        let head = "__align__(16) struct Two { float x, y; };
            struct One { char c; } __attribute__((unused));\n#define VALUE alignof(Two) + sizeof(One)";
        assert_eq!(value(&compile(head).unwrap()), 5);
        let head =
            "struct __attribute__((packed)) Odd { char c; int n; };\n#define VALUE sizeof(Odd)";
        assert_eq!(value(&compile(head).unwrap()), 5);
    }
}

#[test]
fn the_constants_of_cccl_are_left_out_and_the_sources_own_stay() {
    let code = "#include <cuda/atomic>\nextern \"C\" __global__ void k() {}\n";
    let own = "namespace cuda { __device__ int counter = 1; }\n__device__ int plain = 2;
        template <class T> __device__ T each = 3;\ntemplate __device__ int each<int>;";
    for release in ["13.0", "13.5"].into_iter().filter_map(release) {
        let linker = linker(&release).precompiled_headers(false);
        let link = |code: &str| linker.clone().input(Input::cuda_cpp("k.cu", code)).link().unwrap();
        let by_nvcc = super::nvcc::nvcc(&release, &["-cubin"], code).unwrap();
        assert!(link(code).bytes().len() <= 2 * by_nvcc.len());
        let table = "namespace cutlass { template <class T> __device__ T table = 4; }";
        let asking = linker.clone().input(Input::cuda_cpp("k.cu", format!("{code}{table}")));
        let asked = asking.instantiate("&cutlass::table<int>").link().unwrap();
        let real = asked.real_name("&cutlass::table<int>").unwrap();
        assert!(tests::variables(asked.bytes()).iter().any(|(name, _)| name == real));
        let variables = tests::variables(link(&format!("{code}{own}")).bytes());
        let names = Vec::from_iter(variables.iter().map(|(name, _)| name.as_str()));
        let has = |name: &&str| names.contains(name);
        assert!(["_ZN4cuda7counterE", "plain", "_Z4eachIiE"].iter().all(has), "{names:?}");
    }
}

#[test]
fn a_constant_that_the_compiler_made_ties_no_kernels_together() {
    let linker = linker(&need!(release("13.0"))).precompiled_headers(false);
    let program = linker.input(read("by-kernel/eight_sorts.cu")).program().unwrap();
    assert_eq!(kernel_names(&program.kernel("sort_int15").unwrap()), ["sort_int15"]);
}

#[test]
fn a_mistake_is_not_called_host_code_and_a_fix_names_only_headers_that_exist() {
    let compiler = compiler(&need!(release("13.0"))).precompiled_headers(false);
    let said = |code: &str| {
        compiler.clone().input(Input::cuda_cpp("k.cu", code)).compile().unwrap_err().to_string()
    };
    for code in ["#include <iostream>\nint n = std::sqr(2);", "int n = cudaIndex;"] {
        assert!(!said(code).contains("host code"), "{code}");
    }
    assert!(said("#include <concepts>").contains("<cuda/std/concepts>"));
    assert!(!said("#include <coroutine>").contains("cuda/std"));
}
