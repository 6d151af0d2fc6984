//! Tile IR, through the real `tileiras`.

use std::time::Duration;

use cuda_link::cuda_dyn::{Search, catalog};
use cuda_link::link::{Backend, Emit};
use cuda_link::{Cache, InputKind, Toolchain, Version};

use super::*;

fn vadd() -> Input {
    case("vadd.tilebc")
}

#[test]
fn it_becomes_a_cubin_through_the_cache() {
    let release = need!(release("13.5"));
    let linker = linker(&release).input(vadd()).cache(&Cache::in_memory());
    assert_eq!(linker.plan().unwrap().backend(), Backend::TileIras);
    let [first, again] = [(); 2].map(|()| linker.link().unwrap());
    assert_eq!(
        (kernel_names(&first), first.is_cached(), again.is_cached()),
        (vec!["vadd"], false, true)
    );
    assert!(first.plan().library().ends_with("tileiras") && first.bytes() == again.bytes());
    assert!(linker.clone().line_info(true).link().unwrap().bytes() != first.bytes());

    let fatbin =
        linker.also_for([Arch::SM_120]).emit(Emit::Fatbin).link().unwrap().into_input("fatbin");
    let found = fatbin.inspect(&Default::default()).unwrap();
    assert_eq!(Vec::from_iter(found.architectures().iter().map(|arch| arch.number())), [90, 120]);
}

#[test]
fn its_version_is_told_and_one_too_new_names_both() {
    let found = vadd().inspect(&Default::default()).unwrap();
    assert_eq!(found.kind(), InputKind::TileIr);
    assert_eq!(found.images()[0].tile_ir_version(), Some(Version::new(13, 3)));

    let linker = linker(&need!(release("13.5")));
    let link = |bytes: &[u8]| linker.clone().input(Input::new("k", bytes)).link();
    let mut bytes = vadd().bytes().to_vec();
    refused(link(&bytes[..10]), ErrorKind::InvalidInput, &["k: ", "header"]);
    refused(link(&bytes[..300]), ErrorKind::Rejected, &["k: ", "section"]);
    bytes[9] = 9;
    refused(
        link(&bytes),
        ErrorKind::InputTooNew,
        &["Tile IR 13.9", "up to 13.5", "tileiras==13.9"],
    );
}

#[test]
fn what_cannot_go_with_it_is_refused() {
    let release = need!(release("13.5"));
    let tile = || linker(&release).input(vadd());
    let fatbin = tile().also_for([Arch::SM_90.to_virtual()]).emit(Emit::Fatbin);
    let cases = [
        (tile().input(whole_answer()), "other code"),
        (tile().input(vadd()), "other code"),
        (tile().max_registers(40), "max_registers"),
        (tile().emit(Emit::Ptx), "emit ptx"),
        (tile().child_processes(false), "child_processes"),
        (tile().backend(Backend::Driver), "backend"),
        (fatbin, "compute_90"),
        (Linker::new(Arch::SM_75).toolchain(&release.toolchain()).input(vadd()), "sm_80 or later"),
    ];
    for (linker, word) in cases {
        refused(linker.link(), ErrorKind::NotSupported, &[word]);
    }
    refused(tile().program(), ErrorKind::NotSupported, &["kernel by kernel"]);
    let ptx = linker(&release).input(whole_answer()).backend(Backend::TileIras).link();
    refused(ptx, ErrorKind::InvalidArgument, &["only Tile IR"]);
}

#[test]
fn a_missing_tool_is_named_and_a_hang_ends() {
    let (old, new, scratch) = (need!(release("13.0")), need!(release("13.5")), Scratch::new());
    let absent = linker(&old).input(vadd()).link();
    refused(absent, ErrorKind::MissingLibrary, &["nvidia-cuda-tileiras==13.3"]);

    scratch.write("toolkit/version.json", r#"{"cuda": {"version": "13.5.0"}}"#);
    scratch.write("toolkit/bin/empty", "");
    let hanging = scratch.script("toolkit/bin/tileiras", "exec sleep 100");
    // SAFETY: no library is named but NVIDIA's.
    let alone = unsafe { Search::new().file(&catalog::TILEIRAS, hanging) };
    let link = |search: &Search| {
        let linker = Linker::new(Arch::SM_90).toolchain(&Toolchain::new(search)).input(vadd());
        linker.worker(&tests::worker()).timeout(Duration::from_millis(500)).link()
    };
    refused(
        link(&alone),
        ErrorKind::MissingLibrary,
        &["needs libNVVM and ptxas", "nvidia-nvvm==13.5"],
    );
    // SAFETY: as above.
    let whole =
        unsafe { alone.file(&catalog::NVVM, new.nvvm()).file(&catalog::PTXAS, new.ptxas()) };
    refused(link(&whole), ErrorKind::TimedOut, &["vadd.tilebc"]);
}
