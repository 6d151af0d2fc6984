//! nvJitLink's hazards. Each test first shows one with a plain C caller, then that we guard it.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};
use std::time::Duration;

use cuda_link::link::{Emit, Linker, Progress};
use cuda_link::{Arch, ErrorKind, Input};
use tests::{Release, answer_lto_ir, answer_ptx, code_and_data, module_pair, release};

use crate::support::{
    Scratch, edited, kernel_names, linker, need, refused, relocatable, wait_until, whole_answer,
};
use crate::threads::assert_links_on_another_thread;

/// What the plain caller did.
#[derive(Debug)]
struct Plain {
    status: ExitStatus,
    stdout: String,
    stderr: String,
    cubin: Option<Input>,
}

impl Plain {
    /// Runs `plain_link.c`. In `script`, `{0}` is the first input's file, and so on.
    fn run(release: &Release, script: &str, inputs: &[&Input]) -> Self {
        static PROGRAM: OnceLock<PathBuf> = OnceLock::new();
        let program = PROGRAM.get_or_init(|| {
            let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR"))
                .join(format!("plain_link-{}", std::process::id()));
            tests::build_program("plain_link.c", &path, &["-std=gnu11", "-ldl", "-pthread"]);
            path
        });
        let scratch = Scratch::new();
        let mut script = script.to_owned();
        for (index, input) in inputs.iter().enumerate() {
            scratch.write(&format!("input{index}"), input.bytes());
            script = script.replace(&format!("{{{index}}}"), &format!("input{index}"));
        }
        let mut command = Command::new("timeout");
        command.current_dir(scratch.path("")).arg("20").arg(program).arg(release.nvjitlink());
        let output = command.args(script.split(' ')).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self {
            status: output.status,
            stdout,
            stderr,
            cubin: Input::read(scratch.path("cubin")).ok(),
        }
    }

    #[track_caller]
    fn printed(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "{text:?} is not in {self:?}");
        self
    }

    #[track_caller]
    fn crashed(self) {
        assert!(self.status.signal().is_some(), "{self:?}");
    }

    #[track_caller]
    fn exited(self) {
        assert_eq!(self.status.code(), Some(1), "{self:?}");
    }

    #[track_caller]
    fn succeeded_with_no_code(self) {
        let cubin = self.printed("complete=0").cubin.unwrap();
        assert!(!code_and_data(cubin.bytes()).keys().any(|name| name.starts_with(".text")));
    }
}

fn cut(input: &Input) -> Input {
    Input::new("cut", &input.bytes()[..input.bytes().len() / 2])
}

#[test]
fn a_cubin_of_the_wrong_architecture_blocks_other_threads() {
    let release = need!(release("12.9"));
    let wrong = relocatable(&release, Arch::SM_80, &answer_ptx()[1]);
    Plain::run(&release, "-arch=sm_90 cubin:{0} destroy other:{1}", &[&wrong, &whole_answer()])
        .printed("blocked");
    Plain::run(&release, "-arch=sm_80 cubin:{0} destroy other:{1}", &[&wrong, &whole_answer()])
        .printed("free");
    refused(
        linker(&release).input(wrong).link(),
        ErrorKind::WrongArch,
        &["twice.cubin", "sm_80", "sm_90"],
    );
    assert_links_on_another_thread(&linker(&release));
}

#[test]
fn newer_linked_cut_and_duplicate_cubins_block_other_threads() {
    let (release, newer) = need!(release("12.4").zip(release("13.0")));
    let cubin = relocatable(&release, Arch::SM_90, &whole_answer());
    let linked = linker(&release).input(cubin.clone()).link().unwrap().into_input("linked");
    for (inputs, kind) in [
        (vec![relocatable(&newer, Arch::SM_90, &whole_answer())], ErrorKind::InputTooNew),
        (vec![linked], ErrorKind::InvalidInput),
        (vec![cut(&cubin)], ErrorKind::InvalidInput),
        (vec![cubin.clone(), cubin], ErrorKind::DuplicateSymbol),
    ] {
        let adds = if inputs.len() == 1 { "cubin:{1}" } else { "cubin:{1} cubin:{1}" };
        let script = format!("-arch=sm_90 {adds} other:{{0}}");
        Plain::run(&release, &script, &[&whole_answer(), &inputs[0]]).printed("blocked");
        refused(linker(&release).inputs(inputs).link(), kind, &["fix:"]);
        assert_links_on_another_thread(&linker(&release));
    }
}

#[test]
fn a_duplicate_symbol_is_a_success() {
    let release = need!(release("13.5"));
    let [kernel, twice] = answer_ptx();
    Plain::run(&release, "-arch=sm_90 ptx:{0} ptx:{1} ptx:{1} complete", &[&kernel, &twice])
        .printed("add=0\nadd=0\nadd=0\ncomplete=0");
    let again = Input::new("again.ptx", twice.bytes());
    let result = linker(&release).inputs([kernel, twice, again]).link();
    refused(result, ErrorKind::DuplicateSymbol, &["`twice`", "twice.ptx", "again.ptx"]);
}

#[test]
fn a_linked_cubin_gives_no_code() {
    let release = need!(release("13.0"));
    let linked = linker(&release).inputs(answer_ptx()).link().unwrap().into_input("done.cubin");
    Plain::run(&release, "-arch=sm_90 cubin:{0} complete out:cubin", &[&linked])
        .succeeded_with_no_code();
    refused(
        linker(&release).input(linked).link(),
        ErrorKind::InvalidInput,
        &["done.cubin", "linked"],
    );
}

#[test]
fn a_wrong_kind_a_failed_input_and_no_input_give_no_code() {
    let release = need!(release("12.9"));
    let cubin = Input::new(
        "named-like-an-object.o",
        relocatable(&release, Arch::SM_90, &whole_answer()).bytes(),
    );
    let broken = edited(&whole_answer(), "mul.f32", "mull.f32");
    for steps in ["object:{0} complete", "ptx:{1} complete", "complete"] {
        Plain::run(&release, &format!("-arch=sm_90 {steps} out:cubin"), &[&cubin, &broken])
            .succeeded_with_no_code();
    }
    assert_eq!(kernel_names(&linker(&release).input(cubin.clone()).link().unwrap()), ["answer"]);
    refused(linker(&release).input(cut(&cubin)).link(), ErrorKind::InvalidInput, &["cut"]);
    refused(linker(&release).input(broken).link(), ErrorKind::Rejected, &["mull"]);
    refused(linker(&release).link(), ErrorKind::InvalidArgument, &["no input"]);
}

#[test]
fn an_undefined_symbols_name_misses_the_log() {
    let release = need!(release("12.8"));
    let [kernel, _] = answer_ptx();
    let plain = Plain::run(&release, "-arch=sm_90 ptx:{0} complete log", &[&kernel]);
    assert!(!plain.stdout.contains("twice") && plain.stderr.contains("twice"), "{plain:?}");
    refused(
        linker(&release).input(kernel).link(),
        ErrorKind::UndefinedSymbol,
        &["`twice`", "kernel.ptx"],
    );
}

#[test]
fn destroying_after_a_refused_option_crashes() {
    let release = need!(release("12.4"));
    Plain::run(&release, "-arch=sm_90 -lto -nonsense destroy", &[]).crashed();
    let result =
        linker(&release).inputs(need!(answer_lto_ir())).lto(true).raw_option("-nonsense").link();
    refused(result, ErrorKind::InvalidArgument, &["-nonsense"]);
}

#[test]
fn ptx_is_read_past_its_size_and_not_past_a_nul() {
    let release = need!(release("13.0"));
    let ptx = whole_answer();
    let inner_nul = Input::new("nul.ptx", [ptx.bytes(), b"\0nonsense"].concat());
    Plain::run(&release, "-arch=sm_90 unended:{0} ptx:{1}", &[&ptx, &inner_nul])
        .printed("add=12\nadd=0");
    let mut with_text_beyond = [ptx.bytes(), b"beyond the end"].concat();
    with_text_beyond.truncate(ptx.bytes().len());
    assert_eq!(
        kernel_names(&linker(&release).input(Input::new("a", with_text_beyond)).link().unwrap()),
        ["answer"]
    );
    refused(linker(&release).input(inner_nul).link(), ErrorKind::InvalidInput, &["nul.ptx", "NUL"]);
}

#[test]
fn a_cubin_is_borrowed_and_written_to() {
    let release = need!(release("12.0"));
    let cubins =
        need!(module_pair("tour", &[])).map(|ptx| relocatable(&release, Arch::SM_90, &ptx));
    let plain = |between| {
        let script = format!("-arch=sm_90 cubin:{{0}} cubin:{{1}} {between}complete out:cubin");
        Plain::run(&release, &script, &cubins.each_ref()).cubin.map(|cubin| cubin.bytes().to_vec())
    };
    let right = plain("").unwrap();
    assert!(plain("scribble ") != Some(right.clone()));
    let before = cubins.each_ref().map(|cubin| cubin.bytes().to_vec());
    assert!(linker(&release).inputs(cubins.clone()).link().unwrap().bytes() == right);
    assert!(cubins.each_ref().map(Input::bytes) == before);
}

#[test]
fn names_and_options_are_borrowed() {
    let release = need!(release("13.0"));
    let [kernel, _] = answer_ptx();
    Plain::run(&release, "-arch=sm_90 ptx:{0} scribble complete log", &[&kernel])
        .printed("in '######'");
    // In process, we would find the undefined symbol before nvJitLink does.
    let error = linker(&release).worker(&tests::worker()).input(kernel).link().unwrap_err();
    assert!(error.log().contains("in 'kernel.ptx'"), "{error}");

    let linker = linker(&need!(tests::release("12.1"))).inputs(need!(module_pair("tunable", &[])));
    assert_eq!(kernel_names(&linker.kernel_used("spare").link().unwrap()), ["spare"]);
}

#[test]
fn some_architectures_make_it_exit() {
    let (old, new) = need!(release("12.0").zip(release("13.0")));
    let ptx = whole_answer();
    Plain::run(&old, "-arch=native ptx:{0} complete", &[&ptx]).exited();
    Plain::run(&new, "-arch=sm_9 ptx:{0} complete", &[&ptx]).exited();
    refused(
        linker(&old).input(ptx.clone()).raw_option("-arch=native").link(),
        ErrorKind::InvalidArgument,
        &["-arch"],
    );
    let linker = Linker::new(Arch::sm(9)).toolchain(&new.toolchain());
    refused(linker.clone().input(ptx).link(), ErrorKind::WrongArch, &["sm_9"]);
    refused(linker.plan(), ErrorKind::NotSupported, &["sm_9"]);
}

#[test]
fn trimming_with_lto_crashes_one_release() {
    let release = need!(release("12.1"));
    let [kernel, twice] = need!(answer_lto_ir());
    Plain::run(
        &release,
        "-arch=sm_90 -kernels-used=answer -lto ltoir:{0} ltoir:{1} complete",
        &[&kernel, &twice],
    )
    .crashed();
    let base = linker(&release).inputs([kernel, twice]);
    refused(
        base.clone().kernel_used("answer").link(),
        ErrorKind::NotSupported,
        &["kernel_used", "12.2"],
    );
    refused(
        base.clone().variable_used("x").link(),
        ErrorKind::NotSupported,
        &["variable_used", "12.2"],
    );
    refused(
        base.raw_option("-kernels-used=answer").link(),
        ErrorKind::InvalidArgument,
        &["kernel_used"],
    );
}

#[test]
fn late_missing_and_empty_inputs_crash() {
    let (old, new) = need!(release("12.0").zip(release("12.9")));
    let [kernel, twice] = answer_ptx();
    Plain::run(&new, "-arch=sm_90 ptx:{0} complete ptx:{1} complete", &[&twice, &kernel]).crashed();
    let first = linker(&new).input(twice);
    assert_eq!(first.link().unwrap().kernels(), []);
    assert_eq!(kernel_names(&first.input(kernel).link().unwrap()), ["answer"]);

    Plain::run(&old, "-arch=sm_90 file:absent.ptx complete", &[]).crashed();
    refused(Input::read("absent.ptx"), ErrorKind::Io, &["absent.ptx"]);

    let (empty, empty_archive) = (Input::new("empty.o", []), Input::new("empty.a", "!<arch>\n"));
    // It reads past the end, so it depends on what lies there whether it crashes.
    let plain = Plain::run(&old, "-arch=sm_90 object:{0} complete", &[&empty]);
    assert!(plain.status.signal().is_some() || plain.stdout.contains("complete=0"), "{plain:?}");
    refused(linker(&old).input(empty).link(), ErrorKind::InvalidInput, &["empty.o"]);
    let linked = linker(&old).inputs(answer_ptx()).input(empty_archive).link().unwrap();
    assert_eq!(kernel_names(&linked), ["answer"]);
}

#[test]
fn a_byte_order_mark_crashes_and_an_accent_is_refused() {
    let (old, new) = need!(release("12.0").zip(release("13.0")));
    let ptx = whole_answer();
    let marked = Input::new("marked", ["\u{feff}".as_bytes(), ptx.bytes()].concat());
    let accented = edited(&ptx, "two instructions", "deux opérations");
    Plain::run(&old, "-arch=sm_90 ptx:{0} complete", &[&marked]).crashed();
    Plain::run(&new, "-arch=sm_90 ptx:{0}", &[&accented]).printed("add=4");
    for (release, saved) in [(old, marked), (new, accented)] {
        let [clean, saved] =
            [ptx.clone(), saved].map(|input| linker(&release).input(input).link().unwrap());
        assert_eq!(clean.bytes(), saved.bytes());
    }
}

#[test]
fn damage_that_no_check_sees_crashes_or_exits() {
    let release = need!(release("12.9"));
    let base = linker(&release).worker(&tests::worker());
    for (good, script) in [
        (relocatable(&release, Arch::SM_90, &whole_answer()), "-arch=sm_90 cubin:{0} complete"),
        (need!(answer_lto_ir())[0].clone(), "-arch=sm_90 -lto ltoir:{0} complete"),
    ] {
        let mut damaged = (0..good.bytes().len()).rev().map(|at| {
            let mut bytes = good.bytes().to_vec();
            bytes[at] ^= 0x55;
            Input::new("damaged", bytes)
        });
        let ends_the_worker = |input: &Input| {
            let result = base.clone().input(input.clone()).timeout(Duration::from_secs(5)).link();
            result.is_err_and(|error| error.kind() == ErrorKind::Crashed)
        };
        let ends_a_plain_caller =
            |input: &Input| !Plain::run(&release, script, &[input]).status.success();
        assert!(
            damaged.any(|input| ends_the_worker(&input) && ends_a_plain_caller(&input)),
            "{good:?}"
        );
        assert_eq!(kernel_names(&base.clone().inputs(answer_ptx()).link().unwrap()), ["answer"]);
    }
}

#[test]
fn exiting_while_another_thread_links_crashes() {
    const EXITED_WHILE_LINKING: i32 = 42;
    let release = need!(release("13.0"));
    let [ptx, library] = need!(module_pair("tunable", &[]));
    if std::env::var_os("EXIT_WHILE_LINKING").is_some() {
        // A link reports 0 steps done as it starts, and all of them as it ends.
        static RUNNING: AtomicIsize = AtomicIsize::new(0);
        static ENDED: AtomicIsize = AtomicIsize::new(0);
        let count = |step: Progress| {
            RUNNING.fetch_add(if step.done == 0 { 1 } else { -1 }, SeqCst);
            ENDED.fetch_add(isize::from(step.done > 0), SeqCst);
        };
        let linker = linker(&release).worker(&tests::worker()).inputs([ptx, library]);
        for linker in vec![linker.split(false).on_progress(count); 4] {
            std::thread::spawn(move || std::iter::repeat_with(|| linker.link().unwrap()).count());
        }
        wait_until("links are under way", || ENDED.load(SeqCst) >= 4 && RUNNING.load(SeqCst) == 4);
        std::process::exit(EXITED_WHILE_LINKING);
    }
    let crashes =
        |_| Plain::run(&release, "-arch=sm_90 race:{0}", &[&ptx]).status.signal().is_some();
    assert!((0..200).any(crashes), "the plain caller won the race each time");
    for _ in 0..5 {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again
            .args([std::thread::current().name().unwrap(), "--exact"])
            .env("EXIT_WHILE_LINKING", "1");
        assert_eq!(again.output().unwrap().status.code(), Some(EXITED_WHILE_LINKING));
    }
}

#[test]
fn one_releases_log_has_no_nul() {
    let broken = edited(&whole_answer(), "mul.f32", "mull.f32");
    for release in ["12.0", "13.0"].into_iter().filter_map(release) {
        let plain = Plain::run(&release, "-arch=sm_90 -nonsense log", &[]);
        let plain = plain.printed(if release.name == "12.0" { "nul=0" } else { "nul=1" });
        let error =
            linker(&release).input(broken.clone()).raw_option("-nonsense").link().unwrap_err();
        assert_eq!(error.log(), plain.stdout.split_once("log=").unwrap().1.trim_end_matches('#'));
    }
}

#[test]
fn its_own_relocatable_output_is_wrong_code() {
    let release = need!(release("13.0"));
    let ptx = need!(module_pair("tour", &[]));
    let link = |inputs: [Input; 2]| {
        linker(&release)
            .inputs(inputs)
            .split(false)
            .link()
            .map(|linked| code_and_data(linked.bytes()))
            .ok()
    };
    let whole = link(ptx.clone()).unwrap();
    let by_nvjitlink = ptx.each_ref().map(|ptx| {
        Plain::run(&release, "-arch=sm_90 -r ptx:{0} complete out:cubin", &[ptx]).cubin.unwrap()
    });
    let code = |mut sections: std::collections::BTreeMap<String, _>| sections.remove(".text.tour");
    assert!(link(by_nvjitlink).and_then(code) != code(whole.clone()));
    assert!(link(ptx.each_ref().map(|ptx| relocatable(&release, Arch::SM_90, ptx))) == Some(whole));
    refused(
        linker(&release).inputs(ptx).emit(Emit::Relocatable).link(),
        ErrorKind::NotSupported,
        &["exactly one"],
    );
}
