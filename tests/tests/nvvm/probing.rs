//! Asking libNVVM what it supports.

use cuda_link::nvvm::Probe;
use cuda_link::{ErrorKind, Version};

use super::*;

#[test]
fn every_release_tells_what_it_has() {
    for release in tests::releases() {
        let since = |major, minor| release.version >= Version::new(major, minor);
        let library = Probe::find(&release.toolchain()).unwrap();
        assert_eq!(library.supports("-numba-debug").unwrap(), since(13, 1), "{}", release.name);
        assert_eq!(library.supports("-Ofast-compile=max").unwrap(), since(12, 5));
        assert_eq!(library.supports_all(&["-g", "-nvvm-latest"]).unwrap(), since(13, 5));
        assert!(library.supports_all(&["-arch=compute_80", "-opt=0", "-ftz=1"]).unwrap());
        assert!(!library.supports_all(&["-opt=0", "-opt=3"]).unwrap());

        assert_eq!(library.release().unwrap().without_patch(), release.version);
        assert_eq!(library.ir_version().unwrap(), Version::new(2, 0));
        let debug = Version::new(3, if since(12, 8) { 2 } else { 1 });
        assert_eq!(library.debug_version().unwrap(), debug);
        assert_eq!(library.llvm_version(Arch::SM_90).unwrap(), since(13, 1).then_some(7));
        let compiled = compiler(&release).input(read("nvvm/twice.ll")).compile().unwrap();
        let version = library.ptx_version(Arch::SM_90).unwrap();
        assert!(ptx(&compiled).contains(&format!(".version {version}\n")));

        let all = library.architectures().unwrap();
        let has = |arch: Arch| all.contains(&arch.to_virtual());
        assert!(all.is_sorted() && has(Arch::SM_75) && has(Arch::SM_90.specific()));
        assert_eq!(has(Arch::SM_70), !since(13, 0));
        assert_eq!(has(Arch::SM_100.family()), since(12, 9));
        assert_eq!(has(Arch::SM_107), since(13, 4));

        assert!(!library.supports_opaque_pointers(Arch::SM_90).unwrap());
        let expected = if since(12, 8) { Ok(true) } else { Err(ErrorKind::NotSupported) };
        assert_eq!(
            library.supports_opaque_pointers(Arch::SM_100).map_err(|error| error.kind()),
            expected
        );
    }
}

#[test]
fn probes_on_many_threads_never_affect_a_compile() {
    for release in some_releases() {
        let compiler = compiler(&release).input(read(KERNEL));
        let expected = compiler.compile().unwrap();
        let library = Probe::find(&release.toolchain()).unwrap();
        std::thread::scope(|scope| {
            for thread in 0..4 {
                let (library, compiler, expected) = (&library, &compiler, &expected);
                scope.spawn(move || {
                    for round in 0..3 {
                        let fresh = format!("-maxreg={}", 32 + thread * 3 + round);
                        let set = ["-g", "-opt=0", "-ftz=1", "-fma=0", "-gen-lto", &fresh];
                        assert!(library.supports_all(&set).unwrap());
                        assert!(!library.supports(&format!("-x{fresh}")).unwrap());
                        assert!(compiler.compile().unwrap().bytes() == expected.bytes());
                    }
                });
            }
        });
    }
}

#[test]
fn a_failed_probe_is_no_answer_and_only_answers_are_remembered() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("libnvvm.so.4");
    tests::build_library("failing-nvvm.c", &path, &[]);
    // SAFETY: the library is our own, and the function takes nothing and returns an int.
    let calls = || unsafe {
        let library = libloading::Library::new(&path).unwrap();
        library.get::<extern "C" fn() -> i32>(c"count_verifications").unwrap()()
    };
    let find = || Probe::find(&toolchain_of(&path, None)).unwrap();
    for round in 1..=2 {
        assert_eq!(find().supports("-known"), Ok(true));
        assert_eq!(find().supports("-unknown"), Ok(false));
        let error = find().supports("-other").unwrap_err();
        assert_eq!((error.code(), error.library()), (Some(1), Some(&*path)));
        assert_eq!(calls(), 2 + round);
    }
    let crash = find().worker(&tests::worker()).supports("-abort").unwrap_err();
    assert_eq!(crash.kind(), ErrorKind::Crashed);
    assert_eq!(find().supports("-known\0").unwrap_err().kind(), ErrorKind::InvalidArgument);

    let compiler = Compiler::new(Arch::SM_90).toolchain(&toolchain_of(&path, None));
    let error = compiler.input(read("nvvm/twice.ll")).debug(true).compile().unwrap_err();
    assert!(error.message().contains("probing"), "{error}");
}

#[test]
fn a_probe_fits_a_small_stack() {
    for release in tests::releases() {
        let library = Probe::find(&release.toolchain()).unwrap();
        let sets = architectures(&release)
            .into_iter()
            .map(|arch| [format!("-arch={}", arch.to_virtual()), "-maxreg=99".into()]);
        let probe = move || sets.into_iter().all(|set| library.supports_all(&set).unwrap());
        let thread = std::thread::Builder::new().stack_size(128 << 10).spawn(probe).unwrap();
        assert!(thread.join().unwrap());
    }
}
