//! Cut and bit-flipped inputs, through the worker.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use cuda_link::{Arch, ErrorKind, Input, Limits};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use tests::{Release, answer_ptx, compile_cuda, release};

use crate::support::{Scratch, kernel_names, linker, need, relocatable};

const SOURCE: &str = r#"__constant__ int table[4] = {1, 2, 3, 4};
    extern "C" __global__ void answer(int* out) { *out = table[*out]; }"#;

/// One kernel in each kind of input that this release reads.
fn good_inputs(release: &Release, scratch: &Scratch) -> Option<Vec<Input>> {
    let ptx = compile_cuda("answer.ptx", SOURCE, &[])?;
    let cubin = relocatable(release, Arch::SM_90, &ptx);
    let image = format!("--image3=kind=elf,sm=90,file={}", scratch.save(&cubin).display());
    let run = |command: &mut Command| {
        assert!(command.current_dir(scratch.path("")).status().unwrap().success())
    };
    let fatbinary = tests::release("13.0")?.file("", "bin/fatbinary");
    run(Command::new(fatbinary).args([
        "--create=answer.fatbin",
        "--device-c",
        "--compress=false",
        &image,
    ]));
    scratch
        .write("answer.s", ".section __nv_relfatbin,\"a\"\n.balign 8\n.incbin \"answer.fatbin\"\n");
    run(tests::c_compiler().args(["-c", "answer.s"]));
    run(Command::new("ar").args(["rcs", "answer.a", "answer.o"]));
    let files = ["answer.fatbin", "answer.o", "answer.a"]
        .map(|name| Input::read(scratch.path(name)).unwrap());
    Some(
        [ptx, cubin, compile_cuda("answer.ltoir", SOURCE, &["-dlto"])?]
            .into_iter()
            .chain(files)
            .collect(),
    )
}

fn survive_a_thousand(name: &'static str) {
    let (release, scratch) = (need!(release(name)), Scratch::new());
    let good = need!(good_inputs(&release, &scratch));
    let base = linker(&release).worker(&tests::worker());
    for input in &good {
        assert_eq!(
            kernel_names(&base.clone().input(input.clone()).link().unwrap()),
            ["answer"],
            "{input:?}"
        );
    }
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut outcomes = BTreeMap::<String, u32>::new();
    for (case, input) in good.iter().cycle().take(1000).enumerate() {
        let mut bytes = input.bytes().to_vec();
        let mut below = |limit: usize| random.next_u32() as usize % limit;
        if case % 5 == 0 {
            bytes.truncate(below(bytes.len()));
        } else {
            (0..=below(3)).for_each(|_| bytes[below(input.bytes().len())] ^= 1 << below(8));
        }
        let result =
            base.clone().input(Input::new("damaged", bytes)).timeout(Duration::from_secs(5)).link();
        let outcome = match result {
            Ok(linked) => {
                linked
                    .into_input("result")
                    .inspect(&Limits::default())
                    .expect("a well-formed result");
                "Ok".into()
            }
            Err(error) => {
                assert_ne!(error.kind(), ErrorKind::Worker, "{error}");
                assert!(
                    error.input().is_some() || error.library().is_some() || error.fix().is_some(),
                    "{error}"
                );
                format!("{:?}", error.kind())
            }
        };
        *outcomes.entry(outcome).or_default() += 1;
    }
    tests::report(&format!("{outcomes:?}"));
    assert!(outcomes.contains_key("Crashed"), "nothing needed the worker: {outcomes:?}");
    assert_eq!(kernel_names(&base.inputs(answer_ptx()).link().unwrap()), ["answer"]);
}

#[test]
fn on_12_0() {
    survive_a_thousand("12.0");
}

#[test]
fn on_12_9() {
    survive_a_thousand("12.9");
}

#[test]
fn on_13_5() {
    survive_a_thousand("13.5");
}
