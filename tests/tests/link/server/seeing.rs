//! The trace, the table of times, and names that must not steer a terminal.

use super::*;

fn stderr(command: &mut Command) -> String {
    String::from_utf8(command.output().unwrap().stderr).unwrap()
}

#[test]
fn the_log_has_each_stage_the_reasons_and_the_cache() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let log = |value: &str| {
        let mut command = tests::command();
        command
            .env("CUDA_DYN_ROOT", &release.root)
            .env("CUDA_LINK_CACHE_DIR", scratch.path("cache"));
        command
            .env("CUDA_LINK_LOG", value)
            .args(["link", "--arch=90", "-o"])
            .arg(scratch.path("out"));
        stderr(command.args(["unpinned-kernel.ll", "kernel.ptx", "twice.ptx"].map(tests::input)))
    };
    let cold = log("1");
    let spans = ":parse: :front:compile{ :select: :plan: :assemble:piece{kernels=grow}:job{name=ptxas :backend: :verify:";
    for text in
        spans.split(' ').chain(["miss", "because=it can do this link", "compilation=WholeProgram"])
    {
        assert!(cold.contains(text), "{text} is not in {cold}");
    }
    assert!(log("1").contains("hit place=folder"));
    assert_eq!(log("0").lines().count(), 1);
}

#[test]
fn a_fallback_does_not_run_nvrtc_again() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let log = |source: &str, variables: &[(&str, PathBuf)]| {
        let mut command = link_command(&scratch, &release);
        command.env("CUDA_LINK_LOG", "1").envs(variables.iter().cloned());
        let log = stderr(command.arg(scratch.write("k.cu", source)));
        let runs = log
            .lines()
            .filter(|line| line.contains("name=nvrtc-compile") && line.contains("close"));
        assert_eq!(runs.count(), 1, "{log}");
        log
    };
    // Only the linker can see that this LTO-IR needs the device runtime.
    let launching = "__global__ void child() {} __global__ void parent() { child<<<1, 1>>>(); }";
    assert!(log(launching, &[]).contains("way=add what opaque code needs"));

    // LTO-IR would be of no use if nvJitLink can't be loaded, so that is found out first.
    let broken = need!(scratch.faulty_nvjitlink(&["-DLACKS_DEPENDENCY"]));
    let files = [("CUDA_DYN_NVJITLINK", broken), ("CUDA_DYN_DRIVER", need!(scratch.driver(&[])))];
    assert!(log("extern \"C\" __global__ void answer() {}", &files).contains("kernel answer"));
}

#[test]
fn the_table_has_the_slowest_kernel_first() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let ptxas = wrapped_ptxas(&scratch, &release, "! grep -q slow $1 || sleep 2");
    let modules = ["quick", "slow", "other"].map(|name| {
        let module = edited(&padded(&whole_answer()), "answer", name);
        scratch.write(&format!("{name}.ptx"), module.bytes())
    });
    let mut command = link_command(&scratch, &release);
    let text = stderr(command.env("CUDA_DYN_PTXAS", ptxas).arg("--time").args(modules));
    let rows = Vec::from_iter(text.split_once("where the time went:\n").expect(&text).1.lines());
    assert!(
        rows[0].ends_with("ms  piece slow") && rows[rows.len() - 1].ends_with("in all"),
        "{text}"
    );
    assert!(rows.iter().any(|row| row.ends_with("stage assemble")), "{text}");
}

#[test]
fn control_characters_in_names_are_shown_and_not_obeyed() {
    const NAME: &str = "a\x1b[2J\r\nb\u{9b}";
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let check = |text: &str| {
        assert!(text.contains(r"a\u{1b}[2J\r\nb\u{9b}"), "{text:?}");
        assert!(!text.contains(['\x1b', '\r', '\u{9b}']) && !text.contains("\nb"), "{text:?}");
    };
    let twins = [sample("twice.ptx"), Input::new(NAME, sample("twice.ptx").bytes())];
    let error = linker(&release).inputs(twins).link().unwrap_err();
    assert_eq!(error.input(), Some(NAME));
    check(&error.to_string());

    let mut cubin =
        relocatable(&release, Arch::SM_90, &edited(&whole_answer(), "answer", "kernel_name"))
            .bytes()
            .to_vec();
    while let Some(at) = cubin.windows(11).position(|it| it == b"kernel_name") {
        cubin[at..][..11].copy_from_slice(format!("{NAME}_").as_bytes());
    }
    let (cubin, odd) = (scratch.write("k.cubin", cubin), scratch.save(&Input::new(NAME, "text")));
    check(&stderr(link_command(&scratch, &release).arg(&cubin)));
    check(&stderr(link_command(&scratch, &release).env("CUDA_LINK_LOG", "1").arg(odd)));
    check(&stderr(link_command(&scratch, &release).arg(scratch.path(&format!("absent{NAME}")))));
    let listing = tests::command().arg("inspect").arg(cubin).output().unwrap().stdout;
    check(&String::from_utf8(listing).unwrap());
}
