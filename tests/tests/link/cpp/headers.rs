//! Headers are found wherever they are.

use std::path::Path;

use cuda_link::cuda_dyn::{Search, catalog};
use cuda_link::{Cache, ErrorKind, Input, Toolchain};
use tests::{Release, release, releases};

use super::{compiler, linker, read, source, storing, value};
use crate::support::{Scratch, kernel_names, need, refused};

#[test]
fn half_precision_and_the_standard_headers_compile_on_every_release() {
    for release in releases() {
        for (file, kernel) in [("scale.cu", "answer"), ("cpp/standard.cu", "standard")] {
            let linked = linker(&release).input(read(file)).link().unwrap();
            assert_eq!(kernel_names(&linked), [kernel], "{}", release.name);
            let is_ours = |warning: &&String| !warning.contains("deprecated");
            assert_eq!(linked.warnings().iter().find(is_ours), None, "{}", release.name);
        }
    }
}

#[test]
fn cub_and_tensor_cores_compile_on_each_major() {
    for release in ["12.9", "13.5"].into_iter().filter_map(release) {
        for (file, kernel) in [("cpp/cub.cu", "sum"), ("cpp/mma.cu", "square")] {
            let linker = linker(&release).cache(&Cache::in_memory()).input(read(file));
            let linked = linker.precompiled_headers(false);
            assert_eq!(kernel_names(&linked.link().unwrap()), [kernel]);
            assert!(linked.link().unwrap().is_cached(), "{file} with {}", release.name);
        }
    }
}

#[test]
fn all_of_candle_compiles_unchanged() {
    for release in ["12.9", "13.0"].into_iter().filter_map(release) {
        let sources = need!(tests::workload::candle_sources());
        let kernels = sources
            .into_iter()
            .map(|source| linker(&release).input(source).program().unwrap().kernel_names().count());
        assert_eq!(kernels.sum::<usize>(), 755, "{}", release.name);
    }
}

/// A toolchain of only these files and folders of a release, by their paths in it.
pub(super) fn only(release: &Release, scratch: &Scratch, parts: &[&str]) -> Toolchain {
    for part in parts {
        let (from, to) =
            (release.root.join("nvidia").join(part), scratch.path("nvidia").join(part));
        std::fs::create_dir_all(to.parent().unwrap()).unwrap();
        // Discovery would follow a symbolic link to the rest of the release.
        let copy = std::process::Command::new("cp").arg("-R").args([from, to]).status();
        assert!(copy.unwrap().success());
    }
    // SAFETY: these are NVIDIA's files.
    Toolchain::new(&unsafe { Search::new().root(scratch.path("")) })
}

/// What PyTorch brings of CUDA 12.9.
pub(super) fn pytorchs(release: &Release, scratch: &Scratch) -> Toolchain {
    let parts = ["cuda_nvrtc/lib/libnvrtc.so.12", "cuda_nvrtc/lib/libnvrtc-builtins.so.12.9"];
    only(release, scratch, &[&parts[..], &["nvjitlink", "cuda_runtime"]].concat())
}

#[test]
fn pytorchs_wheels_are_enough_and_the_error_names_the_wheel_that_is_not_there() {
    let (release, scratch) = (need!(release("12.9")), Scratch::new());
    let base = linker(&release).toolchain(&pytorchs(&release, &scratch));
    for file in ["scale.cu", "cpp/standard.cu"] {
        let linked = base.clone().input(read(file)).link().unwrap();
        assert_eq!((linked.warnings(), linked.plan().ptxas()), (&[][..], None));
    }
    for (file, wheel) in
        [("mma", "nvidia-cuda-nvcc-cu12==12.9"), ("cub", "nvidia-cuda-cccl-cu12==12.9")]
    {
        let result = base.clone().input(read(&format!("cpp/{file}.cu"))).link();
        refused(result, ErrorKind::MissingLibrary, &[wheel]);
    }
}

#[test]
fn a_lone_nvrtc_unpacks_the_headers_that_it_bundles() {
    let (release, scratch) = (need!(release("13.5")), Scratch::new());
    let toolchain = only(
        &release,
        &scratch,
        &["cu13/lib/libnvrtc.so.13", "cu13/lib/libnvrtc-builtins.so.13.5"],
    );
    let base = compiler(&release).toolchain(&toolchain).cache(&Cache::at(scratch.path("cache")));
    for file in ["cpp/mma.cu", "cpp/standard.cu", "cpp/cub.cu"] {
        let compiled = base.clone().input(read(file)).precompiled_headers(false).compile().unwrap();
        let is_bundled =
            |file: &std::path::PathBuf| file.starts_with(scratch.path("cache/headers"));
        assert!(compiled.included_files().iter().all(is_bundled), "{compiled:?}");
        assert_eq!(compiled.included_files().is_empty(), file == "cpp/standard.cu");
    }
}

#[test]
fn the_bundled_headers_survive_a_cleaner_and_need_no_home() {
    let (release, scratch) = (need!(release("13.3")), Scratch::new());
    only(&release, &scratch, &["cu13/lib/libnvrtc.so.13", "cu13/lib/libnvrtc-builtins.so.13.3"]);
    let source = scratch
        .write("k.cu", "#include <cuda/std/array>\n__global__ void k(cuda::std::array<int, 2>) {}");
    let compile = |cache: &Path| {
        let mut command = tests::command();
        command
            .args(["compile", "--no-cache", "--arch=90", "-o"])
            .arg(scratch.path("k.ptx"))
            .arg(&source);
        command.env("CUDA_DYN_ROOT", scratch.path("")).env("TMPDIR", scratch.path(""));
        tests::python::printed(command.env("CUDA_LINK_CACHE_DIR", cache));
    };
    compile(&scratch.path("cache"));
    let folders = scratch.path("cache/headers").read_dir().unwrap().flatten();
    let unpacked = folders
        .map(|folder| folder.path().join("cccl/cuda/std/array"))
        .find(|file| file.exists())
        .unwrap();
    std::fs::remove_file(&unpacked).unwrap();
    compile(&scratch.path("cache"));
    assert!(unpacked.is_file());
    compile("/dev/null/cache".as_ref());
}

#[test]
fn headers_in_the_wheel_of_a_library_are_found() {
    let (release, scratch) = (need!(release("12.9")), Scratch::new());
    let parts = [
        "cuda_nvrtc/lib/libnvrtc.so.12",
        "cuda_nvrtc/lib/libnvrtc-builtins.so.12.9",
        "cuda_runtime",
    ];
    let compiler = compiler(&release).toolchain(&only(&release, &scratch, &parts));
    scratch.write("nvidia/curand/include/curand_kernel.h", "#define SEED 7");
    let code = "#include <curand_kernel.h>\nstatic_assert(SEED == 7);\n__global__ void k() {}";
    let compiled = compiler.input(Input::cuda_cpp("k.cu", code)).compile().unwrap();
    assert!(compiled.included_files()[0].ends_with("curand/include/curand_kernel.h"));
}

#[test]
fn cudas_headers_are_found_in_each_layout() {
    for (include, cccl) in [
        ("include", "include"),
        ("targets/x86_64-linux/include", "targets/x86_64-linux/include/cccl"),
        (
            "lib/python3.12/site-packages/nvidia/cu13/include",
            "lib/python3.12/site-packages/nvidia/cu13/include/cccl",
        ),
    ] {
        let scratch = Scratch::new();
        let include = if cfg!(target_arch = "x86_64") { include } else { continue };
        scratch.write(&format!("{include}/cuda_runtime_api.h"), "#define CUDART_VERSION  13020\n");
        let files = [
            format!("{include}/cuda_fp16.h"),
            format!("{include}/crt/mma.hpp"),
            format!("{cccl}/cub/cub.cuh"),
        ];
        let files = files.map(|file| scratch.write(&file, "\n"));
        // SAFETY: nothing is loaded.
        let headers =
            unsafe { Search::new().root(scratch.path("")) }.find(&catalog::HEADERS).unwrap();
        let [crt, cccl] = [catalog::CRT_HEADERS, catalog::CCCL]
            .map(|component| headers.beside(&component).unwrap());
        assert_eq!([headers.path(), crt.path(), cccl.path()], files.each_ref().map(Path::new));
        assert_eq!(headers.release().unwrap().to_string(), "13.2");
    }
}

#[test]
fn headers_in_memory_find_each_other_and_come_before_folders() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    scratch.write("lib/base.h", "#error the one in memory comes first");
    scratch.write("more.h", "#define MORE 100\n");
    let embedded = [
        ("lib/base.h", "#pragma once\nconstexpr int BASE = 20;"),
        ("lib/detail/all.h", "#include \"../base.h\"\n#include \"./near.h\"\n#include \"more.h\""),
        ("lib/detail/near.h", "#include <lib/base.h>\n#define VALUE BASE + MORE + EXTRA"),
        ("first.h", "#define EXTRA 3"),
    ];
    let compiled = compiler(&release)
        .input(source("#include \"lib/detail/all.h\""))
        .headers(embedded)
        .include_folder(scratch.path(""))
        .pre_include("first.h")
        .compile()
        .unwrap();
    assert_eq!((value(&compiled), compiled.included_files()), (123, &[scratch.path("more.h")][..]));
}

#[test]
fn a_file_of_the_users_with_a_standard_name_is_not_hidden_by_ours() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    scratch.write("src/util/limits", "#define VALUE OWN + std::numeric_limits<char>::radix\n");
    scratch
        .write("src/util/all.h", "#include \"limits\"\n#include <limits>\n#include <stdint.h>\n");
    scratch.write("include/stdint.h", "#define OWN 5\n");
    let file = scratch.write("src/k.cu", storing("#include \"util/all.h\""));
    let base =
        compiler(&release).include_folder(scratch.path("include")).cache(&Cache::in_memory());
    let compiler = base.input(Input::read(file).unwrap());
    assert_eq!(value(&compiler.compile().unwrap()), 7);
    assert!(compiler.compile().unwrap().is_cached());
    scratch.write("include/stdint.h", "#define OWN 6\n");
    assert_eq!(value(&compiler.compile().unwrap()), 8);
}

#[test]
fn sources_and_headers_as_people_save_them_give_the_same_cubin() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let texts = [
        ("k.cu", storing("// é\n#include \"sub/a.h\"\n#include \"sub/b.h\"")),
        ("sub/a.h", "#include \"b.h\"\n#define VALUE \\\n B // ü\n".into()),
        ("sub/b.h", "#pragma once\nconstexpr int B = 5;\n".into()),
    ];
    let marked = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    type Save<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let ways: [Save; 7] = [
        &|text| text.replace('\n', "\r").into(),
        &|text| text.into(),
        &|text| text.replace('\n', "\r\n").into(),
        &|text| marked(text).into(),
        &|text| marked(text).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        &|text| marked(text).encode_utf16().flat_map(u16::to_be_bytes).collect(),
        &|text| text.chars().map(|letter| letter as u8).collect(),
    ];
    let cubins = ways.map(|save| {
        let files = texts.each_ref().map(|(name, text)| scratch.write(name, save(text)));
        linker(&release).input(Input::read(&files[0]).unwrap()).link().unwrap().into_bytes()
    });
    assert!(cubins.iter().all(|cubin| *cubin == cubins[0]));

    // One name may mean two such files.
    scratch.write("other/b.h", marked("#undef VALUE\n#define VALUE B + 1"));
    scratch.write("sub/b.h", marked(&texts[2].1));
    scratch.write("other/a.h", "#include \"b.h\"\n");
    let file = scratch.write("k.cu", storing("#include \"sub/a.h\"\n#include \"other/a.h\""));
    assert_eq!(value(&compiler(&release).input(Input::read(file).unwrap()).compile().unwrap()), 6);
}

#[test]
fn a_64_bit_integer_has_nvccs_type_with_and_without_cccl() {
    let release = need!(release("13.0"));
    let base = linker(&release).header("indirect.h", "#include <cuda/std/cstdint>");
    for head in ["", "#include <indirect.h>"] {
        let text = format!(
            "#include <stdint.h>\n{head}\n__global__ void k(int64_t* p) {{ *p = INT64_MAX; }}"
        );
        assert_eq!(
            kernel_names(&base.clone().input(Input::cuda_cpp("k.cu", text)).link().unwrap()),
            ["_Z1kPl"]
        );
    }
}
