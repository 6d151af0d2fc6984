//! Inputs that hang or kill libNVVM, and text as people save it.

use std::time::Duration;

use cuda_link::ErrorKind;
use cuda_link::nvvm::Emit;

use super::*;

#[test]
fn an_instruction_that_uses_itself_is_refused_with_its_line() {
    let cyclic = edited("call double @__nv_exp(double %x)", "fadd double %y, %x");
    for release in tests::releases() {
        let error = compiler(&release).input(cyclic.clone()).compile().unwrap_err();
        assert_eq!((error.kind(), error.line()), (ErrorKind::Rejected, Some(9)), "{error}");
    }
}

#[test]
fn without_the_verifier_a_cycle_hangs_until_the_time_limit() {
    let Some(release) = tests::release("12.9") else { return };
    let cyclic = text("nvvm/twice.ll").replace("add i32 %x, %x", "add i32 %y, 1");
    let compiler = compiler(&release).input(Input::new("cyclic", cyclic)).worker(&tests::worker());
    assert_eq!(compiler.compile().unwrap_err().kind(), ErrorKind::Rejected);
    let unguarded = compiler.verify_first(false).timeout(Duration::from_secs(2));
    assert_eq!(unguarded.compile().unwrap_err().kind(), ErrorKind::TimedOut);
}

#[test]
fn a_module_with_no_layout_does_not_abort_the_process() {
    let Some(release) = tests::release("13.0") else { return };
    let compiler = Compiler::new(Arch::SM_100).toolchain(&release.toolchain());
    let compiler = compiler.input(edited("target ", "; "));
    assert_eq!(compiler.verify().unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(compiler.compile().unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn damaged_bitcode_ends_in_a_result_or_an_error_through_the_worker() {
    let (worker, whole) = (tests::worker(), read("nvvm/symbols.bc"));
    for release in some_releases() {
        let compiler = compiler(&release).worker(&worker).timeout(Duration::from_secs(20));
        let mut refused = 0;
        for bit in (32..whole.bytes().len() * 8).step_by(601) {
            let mut bytes = whole.bytes().to_vec();
            bytes[bit / 8] ^= 1 << (bit % 8);
            match compiler.clone().input(Input::new("damaged", bytes)).compile() {
                Ok(compiled) => assert!(ptx(&compiled).contains(".target sm_90")),
                Err(error) => {
                    assert_ne!(error.kind(), ErrorKind::Worker, "{error}");
                    assert_eq!(error.input(), Some("damaged"), "{error}");
                    refused += 1;
                }
            }
        }
        assert!(refused > 0);
        assert_eq!(compiler.input(whole.clone()).compile().unwrap().kernels().len(), 3);
    }
}

#[test]
fn text_gives_the_same_bytes_however_it_was_saved() {
    let clean = text(KERNEL);
    let windows = clean.replace('\n', "\r\n");
    let utf16 = format!("\u{feff}{windows}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 7] = [
        windows.into(),
        utf16,
        format!("\u{feff}{clean}").into(),
        clean.replacen("kernel", "kérnel", 1).into(),
        [b"; caf\xe9", clean.as_bytes()].concat(),
        format!("{clean}\0").into(),
        clean.trim_end().into(),
    ];
    for release in ["12.0", "13.5"].into_iter().filter_map(tests::release) {
        for emit in [Emit::Ptx, Emit::LtoIr] {
            let compiler = compiler(&release).emit(emit);
            let compile = |bytes: &[u8]| compiler.clone().input(Input::new("k", bytes)).compile();
            let expected = compile(clean.as_bytes()).unwrap();
            for variant in &variants {
                assert!(compile(variant).unwrap().bytes() == expected.bytes(), "{variant:?}");
            }
            let error = compile(format!("{clean}\0{clean}").as_bytes()).unwrap_err();
            assert_eq!((error.kind(), error.line()), (ErrorKind::InvalidInput, Some(18)));
        }
    }
}

#[test]
fn a_name_is_only_text() {
    let Some(release) = tests::release("12.0") else { return };
    for name in ["", "-opt=9", "a\0b", "ü (1, 2): x\n"] {
        let compiled = compiler(&release).input(Input::new(name, text(KERNEL))).compile();
        assert_eq!(compiled.unwrap().kernels(), ["grow"]);
    }
}
