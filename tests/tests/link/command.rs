//! `cuda-link link` and `cuda-link cache`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use serde_json::json as value;
use tests::{Release, answer_lto_ir, answer_ptx, command, release};

use crate::support::{Scratch, json, linker, need};

/// The command, in a folder that has `kernel.ptx` and `twice.ptx`.
fn in_folder(scratch: &Scratch, release: &Release, arguments: &str) -> Command {
    answer_ptx().iter().for_each(|input| drop(scratch.save(input)));
    let mut command = command();
    command.current_dir(scratch.path("")).env("CUDA_DYN_ROOT", &release.root);
    command.env("CUDA_LINK_CACHE_DIR", scratch.path("cache")).args(arguments.split(' '));
    command
}

const LINK: &str = "link --arch SM_90 -o out.cubin kernel.ptx twice.ptx";

#[test]
fn it_links_caches_and_reports() {
    let (scratch, release) = (Scratch::new(), need!(release("12.0")));
    let run = |arguments: &str| json(&mut in_folder(&scratch, &release, arguments)).0;
    let report = run(LINK);
    assert_eq!([&report["backend"], &report["version"]], ["nvjitlink", "12.0"]);
    assert_eq!(report["library"], release.nvjitlink().to_str().unwrap());
    assert_eq!(
        (&report["cached"], &report["kernels"][0]["name"]),
        (&value!(false), &value!("answer"))
    );
    let expected = linker(&release).inputs(answer_ptx()).link().unwrap();
    assert!(fs::read(scratch.path("out.cubin")).unwrap() == expected.bytes());

    assert_eq!(run(LINK)["cached"], true);
    assert_eq!(run(&format!("{LINK} --no-cache"))["cached"], false);
    let info = run("cache info");
    assert_eq!(info["path"], scratch.path("cache").to_str().unwrap());
    assert!(info["bytes"].as_u64().unwrap() > expected.bytes().len() as u64);
    assert_eq!(run("cache clear")["bytes"], 0);
    assert_eq!(run(LINK)["cached"], false);
}

#[test]
fn flags_reach_the_linker() {
    let (scratch, release) = (Scratch::new(), need!(release("13.5")));
    need!(answer_lto_ir()).iter().for_each(|input| drop(scratch.save(input)));
    let flags =
        "--emit ptx --ftz --fma=false --prec-div=0 --kernel-used answer --nvvm-option -opt=3";
    let (report, _) = json(&mut in_folder(
        &scratch,
        &release,
        &format!("link --arch 9.0 {flags} -o out kernel.cu twice.cu"),
    ));
    assert_eq!(report["lto"], true, "{report}");
    assert!(fs::read_to_string(scratch.path("out")).unwrap().contains(".entry answer"));
    let (report, _) = json(&mut in_folder(&scratch, &release, &format!("{LINK} --ftz")));
    assert!(report["error"]["message"].as_str().unwrap().contains("ftz"), "{report}");
}

#[test]
fn a_failed_job_exits_1_and_leaves_an_older_output_untouched() {
    let (scratch, release) = (Scratch::new(), need!(release("12.0")));
    scratch.write("out.cubin", "older");
    scratch.write("other", "rubbish");
    for (arguments, cause) in [
        ("link --arch 90 -o out.cubin kernel.ptx", "`twice`"),
        ("link --arch 90 -o out.cubin absent.ptx", "absent.ptx"),
        ("link --arch 90 -o out.cubin other", "not PTX"),
        ("link --arch 90 -o out.cubin --max-input-size 9 /dev/zero", "/dev/zero"),
        ("link --arch 90 -o absent/out.cubin kernel.ptx twice.ptx", "absent/out.cubin"),
    ] {
        let (report, output) = json(&mut in_folder(&scratch, &release, arguments));
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
        assert!(report["error"]["kind"].is_string());
        assert_eq!(fs::read(scratch.path("out.cubin")).unwrap(), b"older");
    }
}

#[test]
fn inspect_tells_unknown_symbols_from_none() {
    for (file, kind, is_opaque) in
        [("kernel.ptx", "ptx", false), ("unpinned-kernel.ll", "nvvm_ir", true)]
    {
        let (report, _) = json(command().arg("inspect").arg(tests::input(file)));
        assert_eq!(
            (&report["kind"], &report["has_opaque_code"]),
            (&value!(kind), &value!(is_opaque))
        );
    }
}

#[test]
fn without_arch_or_a_gpu_the_fix_is_to_name_one() {
    let mut link = command();
    link.env("CUDA_DYN_DRIVER", "/absent")
        .args(["link", "-o", "out"])
        .arg(tests::input("kernel.ptx"));
    assert!(json(&mut link).0["error"]["fix"].as_str().unwrap().contains("--arch sm_90"));
}

#[test]
fn wrong_usage_exits_2() {
    for arguments in [
        "link a.ptx",
        "link -o out",
        "link -o - a",
        "link -O9 -o out a",
        "link --arch nativ -o out a",
        "link --timeout 0 -o out a",
        "cache",
    ] {
        let output = command().args(arguments.split(' ')).output().unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &b""[..]), "{arguments}");
    }
}

#[test]
fn odd_paths_links_and_devices_work() {
    let (scratch, release) = (Scratch::new(), need!(release("13.0")));
    let odd = OsStr::from_bytes(b"-lto %n \xff.cubin");
    fs::write(scratch.path("").join(odd), answer_ptx()[1].bytes()).unwrap();
    std::os::unix::fs::symlink(scratch.write("real", ""), scratch.path("link")).unwrap();
    let run = |output: &str| {
        let arguments = format!("link --arch 90 --split -o {output} kernel.ptx --");
        in_folder(&scratch, &release, &arguments).arg(odd).output().unwrap()
    };
    assert!(run("link").status.success() && scratch.path("link").is_symlink());
    assert!(run("/dev/stdout").stdout == fs::read(scratch.path("real")).unwrap());
}

#[test]
fn without_arch_the_gpu_decides_and_only_then_is_the_driver_initialised() {
    let (scratch, release) = (Scratch::new(), need!(release("13.0")));
    fs::rename(need!(scratch.driver(&[])), scratch.path("libcuda.so.1")).unwrap();
    let run = |arguments| {
        json(in_folder(&scratch, &release, arguments).env("LD_LIBRARY_PATH", scratch.path(""))).0
    };
    assert_eq!(run(LINK)["backend"], "nvjitlink");
    assert_eq!(scratch.driver_calls(), "load");
    assert_eq!(run("link -o out kernel.ptx twice.ptx")["arch"], "sm_90");
    assert!(scratch.driver_calls().contains("init"));
}

#[test]
fn the_users_cache_folder_follows_the_variables() {
    let path = |variables: &[(&str, &str)]| {
        let mut info = command();
        info.env_remove("XDG_CACHE_HOME")
            .env("CUDA_LINK_CACHE_DIR", "")
            .envs(variables.iter().copied());
        json(info.args(["cache", "info"])).0["path"].clone()
    };
    assert_eq!(path(&[("HOME", "/absent")]), "/absent/.cache/cuda-link");
    assert_eq!(path(&[("HOME", "/absent"), ("XDG_CACHE_HOME", "/other")]), "/other/cuda-link");
    assert_eq!(path(&[("HOME", "")]), value!(null));
}
