//! Options: typed, raw and optional.

use cuda_link::nvvm::Emit;
use cuda_link::{ErrorKind, FastCompile, FloatOptions, InputKind, Version};

use super::*;

const NUMBA_DEBUG: &str = "-numba-debug";

fn has(options: &[String], wanted: &str) -> bool {
    options.iter().any(|option| option == wanted)
}

#[test]
fn a_debug_compile_adds_numba_debug_where_it_is_accepted() {
    for release in tests::releases() {
        let compiler = compiler(&release).input(read("nvvm/debug.ll")).debug(true);
        let compiled = compiler.compile().unwrap();
        assert!(ptx(&compiled).contains("sm_90, debug"), "{}", release.name);
        assert!(has(compiled.options(), "-g") && has(compiled.options(), "-opt=0"));
        let is_accepted = release.version >= Version::new(13, 1);
        assert_eq!(has(compiled.options(), NUMBA_DEBUG), is_accepted);
        assert_eq!(has(compiled.left_out(), NUMBA_DEBUG), !is_accepted);

        let without = compiler.numba_debug(false).compile().unwrap();
        assert!(!has(without.options(), NUMBA_DEBUG) && without.left_out().is_empty());
    }
}

#[test]
fn numba_debug_is_left_out_where_a_plain_link_could_not_read_the_result() {
    let Some(release) = tests::release("13.5") else { return };
    let compiler = compiler(&release).input(read(KERNEL)).debug(true).emit(Emit::LtoIr);
    assert_eq!(compiler.compile().unwrap().left_out(), [NUMBA_DEBUG]);
    let forced = compiler.clone().raw_option(NUMBA_DEBUG).compile().unwrap();
    let linked = linker(&release).input(forced.into_input("ir")).link();
    assert_eq!(kernels(&linked.unwrap()), ["grow"], "it gets the newest NVVM");

    let newest = compiler.nvvm_latest(true).compile().unwrap();
    assert!(has(newest.options(), NUMBA_DEBUG));
    let linked = linker(&release).nvvm_latest(true).input(newest.into_input("ir")).link();
    assert_eq!(kernels(&linked.unwrap()), ["grow"]);
}

#[test]
fn the_last_setting_of_an_option_wins() {
    let Some(release) = tests::release("12.9") else { return };
    let root = text(KERNEL).replace("double", "float").replace("__nv_exp", "__nv_sqrtf");
    let compiler = compiler(&release).input(Input::new("root", root)).float(FloatOptions::fast());
    assert!(ptx(&compiler.compile().unwrap()).contains("sqrt.approx.ftz.f32"));

    let raw = ["-ftz=1", "-ftz=0", "-arch=compute_80", "-opt=3"];
    let compiler = raw.into_iter().fold(compiler.opt_level(0), Compiler::raw_option);
    let compiled = compiler.compile().unwrap();
    assert!(ptx(&compiled).contains("sqrt.approx.f32") && ptx(&compiled).contains("sm_80"));
    let ir = compiler.raw_option("-gen-lto").compile().unwrap().into_input("ir");
    assert_eq!(ir.kind(), InputKind::LtoIr);
    assert_eq!(kernels(&linker(&release).input(ir).link().unwrap()), ["grow"]);
}

#[test]
fn an_option_that_the_release_lacks_is_an_error_unless_it_is_optional() {
    const DENSITY: &str = "-jump-table-density=50";
    for release in some_releases() {
        let has_density = release.version >= Version::new(12, 3);
        let compiler = compiler(&release).input(read(KERNEL));
        match compiler.clone().jump_table_density(50).compile() {
            Ok(compiled) => assert!(has_density && has(compiled.options(), DENSITY)),
            Err(error) => {
                assert_eq!((has_density, error.kind()), (false, ErrorKind::NotSupported));
                assert!(error.message().contains(DENSITY), "{error}");
            }
        }
        let optional = compiler.option_if_supported("-future").option_if_supported(DENSITY);
        let compiled = optional.compile().unwrap();
        assert_eq!(has(compiled.options(), DENSITY), has_density);
        assert_eq!(compiled.left_out(), &["-future", DENSITY][..if has_density { 1 } else { 2 }]);
    }
}

#[test]
fn a_fast_compile_reads_text_on_every_release_that_has_one() {
    for release in tests::releases().iter().filter(|release| release.version >= Version::new(12, 5))
    {
        let compiler = compiler(release).input(read(KERNEL)).fast_compile(FastCompile::Max);
        assert!(ptx(&compiler.compile().unwrap()).contains(".entry grow("));
        if release.version >= Version::new(13, 4) {
            let unguarded = compiler.raw_option("-discard-value-names=1").compile();
            assert!(unguarded.unwrap_err().log().contains("textual IR"));
        }
    }
}

#[test]
fn an_older_ptx_version_can_be_asked_for() {
    let Some(release) = tests::release("13.5") else { return };
    let compiler = |arch| {
        let compiler = Compiler::new(arch).toolchain(&release.toolchain()).input(read(KERNEL));
        compiler.ptx_version(Version::new(9, 0))
    };
    assert!(ptx(&compiler(Arch::SM_100).compile().unwrap()).contains(".version 9.0"));
    assert_eq!(compiler(Arch::SM_90).compile().unwrap_err().kind(), ErrorKind::InvalidArgument);
}

#[test]
fn wrong_requests_are_refused_without_a_library() {
    let empty = Compiler::new(Arch::SM_90).toolchain(&toolchain_of("/absent".as_ref(), None));
    let compiler = || empty.clone().input(read(KERNEL));
    for (wrong, expected) in [
        (empty.clone(), "no module"),
        (empty.clone().lazy_input(read(KERNEL_BITCODE)), "no module"),
        (compiler().opt_level(4), "opt_level"),
        (compiler().jump_table_density(102), "jump_table_density"),
        (compiler().debug(true).opt_level(3), "debug needs"),
        (compiler().raw_option("-g\0"), "NUL"),
        (compiler().option_if_supported(""), "empty"),
        (compiler().timeout(std::time::Duration::MAX), "worker"),
        (compiler().limits(cuda_link::Limits::default().max_input_size(10)), "limit"),
    ] {
        let error = wrong.compile().unwrap_err();
        assert!(error.message().contains(expected), "{error}");
    }
}
