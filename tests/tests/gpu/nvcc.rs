//! Programs from `cuda-link nvcc` compute what nvcc's do.

use std::process::Command;

#[test]
fn a_divided_program_prints_what_nvccs_prints() {
    let Some(_) = tests::gpu() else { return };
    let (folder, nvcc) = (tempfile::tempdir().unwrap(), cuda_link::nvcc::find().unwrap());
    let printed = |compiler: &mut Command, flags: &str| {
        compiler.current_dir(&folder).args(["-arch=native", "-w"]).args(flags.split_whitespace());
        let built = compiler.arg(tests::input("nvcc/many.cu")).output().unwrap();
        assert!(built.status.success(), "{built:?}");
        let output = Command::new(folder.path().join("a.out")).output().unwrap();
        [output.stdout, built.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
    };
    for flags in ["", "-lineinfo -O3 --use_fast_math", "-rdc=true", "-dlto"] {
        let [expected, _] = printed(&mut Command::new(&nvcc), flags);
        let mut ours = tests::command();
        ours.arg(&nvcc).envs([("CUDA_LINK_SHARES", "32"), ("CUDA_LINK_LOG", "1")]);
        let [actual, trace] = printed(ours.env("CUDA_LINK_CACHE_DIR", folder.path()), flags);
        assert!(
            expected.starts_with("cudaSuccess ") && actual == expected,
            "{flags}: {actual} {expected}"
        );
        assert_eq!(
            trace.contains("joined"),
            !flags.starts_with("-rdc") && flags != "-dlto",
            "{trace}"
        );
    }
}

#[test]
fn an_edited_program_from_cached_kernels_and_pieces_prints_what_nvccs_prints() {
    let Some(_) = tests::gpu() else { return };
    let (folder, nvcc) = (tempfile::tempdir().unwrap(), cuda_link::nvcc::find().unwrap());
    let printed = |compiler: &mut Command, source: &str| {
        std::fs::write(folder.path().join("k.cu"), source).unwrap();
        let built =
            compiler.current_dir(&folder).args(["-arch=native", "-w", "k.cu"]).output().unwrap();
        assert!(built.status.success(), "{built:?}");
        let output = Command::new(folder.path().join("a.out")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        [output.stdout, built.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
    };
    let ours = |source: &str| {
        let mut ours = tests::command();
        printed(
            ours.arg(&nvcc).env("CUDA_LINK_LOG", "1").env("CUDA_LINK_CACHE_DIR", folder.path()),
            source,
        )
    };
    for (name, old, new, route) in [
        ("pieces.cu", "*out = 1;", "*out = 2;", "in pieces"),
        ("many.cu", "out[0] = x * N;", "out[0] = x * N + 1;", "compiled=2 "),
    ] {
        let source = std::fs::read_to_string(tests::input("nvcc").join(name)).unwrap();
        let edited = source.replacen(old, new, 1);
        let ([before, _], [after, trace]) = (ours(&source), ours(&edited));
        let [expected, _] = printed(&mut Command::new(&nvcc), &edited);
        assert!(after == expected && after != before, "{name}: {before} {after} {expected}");
        assert!(trace.contains("merged compiled=") && trace.contains(route), "{trace}");
    }
}

#[test]
fn the_launcher_from_a_build_script_computes_its_values() {
    if tests::has_gpu() {
        let output = Command::new(tests::built("host-code")).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.contains("saxpy gives [12.0, 14.0, 16.0]"), "{output:?}");
    }
}
