//! One binary, every release.

use cuda_link::link::{Backend, Emit, Feature, Linker};
use cuda_link::{Arch, ErrorKind, InputKind, Version};
use tests::{answer_lto_ir, answer_ptx, release, releases};

use crate::support::{kernel_names, linker, need, refused, relocatable};

#[test]
fn ptx_cubins_and_lto_ir_link_alone_and_mixed() {
    let lto_ir = need!(answer_lto_ir());
    for release in releases() {
        let ptx = answer_ptx();
        let cubins = ptx.clone().map(|ptx| relocatable(&release, Arch::SM_90, &ptx));
        for kernel in [&ptx[0], &cubins[0], &lto_ir[0]] {
            for twice in [&ptx[1], &cubins[1], &lto_ir[1]] {
                let context = format!("{}: {kernel:?} and {twice:?}", release.name);
                let linked = linker(&release)
                    .inputs([kernel.clone(), twice.clone()])
                    .link()
                    .expect(&context);
                assert_eq!(kernel_names(&linked), ["answer"], "{context}");
                assert!(linked.kernels()[0].registers() > 0);
                assert_eq!(linked.warnings(), [""; 0]);
                let plan = linked.plan();
                assert_eq!((plan.backend(), plan.release()), (Backend::NvJitLink, release.version));
                assert_eq!(plan.library(), release.nvjitlink());
                assert_eq!(
                    plan.is_lto(),
                    [kernel, twice].iter().any(|input| input.kind() == InputKind::LtoIr)
                );
            }
        }
    }
}

#[test]
fn ptx_and_lto_ir_come_out_where_the_release_has_them_and_link_again() {
    let lto_ir = need!(answer_lto_ir());
    for release in releases() {
        let emit = |emit| {
            let linker = Linker::new(Arch::SM_90.to_virtual()).toolchain(&release.toolchain());
            linker.inputs(lto_ir.clone()).emit(emit).link()
        };
        let mut outputs = vec![(emit(Emit::Ptx).unwrap(), InputKind::Ptx)];
        assert!(!outputs[0].0.bytes().contains(&0));
        if release.version >= Version::new(13, 4) {
            outputs.push((emit(Emit::LtoIr).unwrap(), InputKind::LtoIr));
        } else {
            refused(
                emit(Emit::LtoIr),
                ErrorKind::NotSupported,
                &["emit ltoir", release.name, "13.4"],
            );
        }
        for (output, kind) in outputs {
            let input = output.into_input("again");
            assert_eq!(input.kind(), kind);
            assert_eq!(kernel_names(&linker(&release).input(input).link().unwrap()), ["answer"]);
        }
    }
}

/// Compares our table of architectures with what each release's `ptxas` accepts.
#[test]
fn an_architecture_is_refused_exactly_where_the_release_lacks_it() {
    let numbers = [
        9, 35, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 99, 100, 101, 103, 107,
        110, 120, 121, 230,
    ];
    for release in releases() {
        let help =
            std::process::Command::new(release.ptxas()).arg("--help").output().unwrap().stdout;
        let help = String::from_utf8_lossy(&help).replace(['\n', ' '], "");
        let toolchain = release.toolchain();
        for arch in numbers
            .map(Arch::sm)
            .into_iter()
            .flat_map(|arch| [arch, arch.specific(), arch.family()])
        {
            let plan = Linker::new(arch).toolchain(&toolchain).backend(Backend::NvJitLink).plan();
            if help.contains(&format!("'{arch}'")) {
                assert!(plan.is_ok(), "{} has {arch}: {plan:?}", release.name);
            } else {
                refused(plan, ErrorKind::NotSupported, &[&arch.to_string(), release.name, "fix:"]);
            }
        }
    }
}

#[test]
fn suffixed_architectures_link() {
    let release = need!(release("13.5"));
    for arch in [Arch::SM_90.specific(), Arch::SM_100.family(), Arch::SM_120] {
        for split in [false, true] {
            let linker = Linker::new(arch).toolchain(&release.toolchain()).split(split);
            assert_eq!(kernel_names(&linker.inputs(answer_ptx()).link().unwrap()), ["answer"]);
        }
    }
}

#[test]
fn a_plan_tells_beforehand_what_the_link_then_does() {
    let release = need!(release("12.2"));
    let plan = linker(&release).plan().unwrap();
    assert!(plan.supports(Feature::Lto) && !plan.supports(Feature::SplitCompileLto));
    let linker = linker(&release).inputs(need!(answer_lto_ir()));
    assert_eq!(&linker.plan().unwrap(), linker.link().unwrap().plan());
}
