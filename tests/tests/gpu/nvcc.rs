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
