//! Kernels that were compiled from NVVM IR give the right numbers.

use cuda_link::link::{Backend, Linker};
use cuda_link::nvvm::{Compiler, Emit};
use cuda_link::{Arch, Input};
use tests::{gpu, has_gpu, launch};

fn read(name: &str) -> Input {
    Input::read(tests::input(name)).unwrap()
}

fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-14 * expected.abs(), "{found} is not {expected}");
}

#[test]
fn a_kernel_that_calls_libdevice_is_right_by_every_route() {
    let sources = ["unpinned-kernel.ll", "nvvm/unpinned-kernel.bc"].map(read);
    let Some(context) = gpu() else { return };
    let arch = Arch::current().unwrap();
    for source in sources {
        let ir = Compiler::new(arch).input(source.clone()).emit(Emit::LtoIr).compile().unwrap();
        let linker = || Linker::new(arch).input(source.clone());
        let later = Linker::new(arch).input(ir.into_input("ir"));
        let driver = linker().backend(Backend::Driver);
        for route in [linker(), linker().lto(true), linker().debug(true), later, driver] {
            let linked = route.link().unwrap();
            for x in [-3.5, 0.0, 1.0, 20.25_f64] {
                assert_close(launch(&context, linked.bytes(), "grow", &[x])[0], x.exp());
            }
        }
    }
}

#[test]
fn ptx_calls_a_function_from_ir() {
    let inputs = ["kernel.ptx", "nvvm/twice.ll"].map(read);
    let Some(context) = gpu() else { return };
    for lto in [false, true] {
        let linked = Linker::new(Arch::current().unwrap()).inputs(inputs.clone()).lto(lto).link();
        assert_eq!(launch(&context, linked.unwrap().bytes(), "answer", &[0_u32]), [42]);
    }
}

#[test]
fn the_example_computes_its_expression() {
    if !has_gpu() {
        return;
    }
    let example = tests::built(&format!("jit{}", std::env::consts::EXE_SUFFIX));
    let expression = "exp(-x) * sin(3 * x) - (x - 9) / 2 / sqrt(x + 1)";
    let output = std::process::Command::new(example).arg(expression).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    let results = text.lines().filter_map(|line| line.strip_prefix("f(")?.split_once(") = "));
    let results: Vec<[f64; 2]> =
        results.map(|(x, y)| [x, y].map(|number| number.parse().unwrap())).collect();
    assert_eq!(results.len(), 5, "{text}");
    for [x, y] in results {
        assert_close(y, (-x).exp() * (3.0 * x).sin() - (x - 9.0) / 2.0 / (x + 1.0).sqrt());
    }
}
