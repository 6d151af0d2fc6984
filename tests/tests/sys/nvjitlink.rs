//! `nvjitlink-sys`.

use std::ffi::CStr;
use std::ptr::null_mut;

use cuda_dyn::Version;
use nvjitlink_sys::{NvJitLink, nvJitLinkInputType, nvJitLinkResult};

use crate::{open, stand_in, unbound};

fn table(library: cuda_dyn::Library) -> NvJitLink {
    // SAFETY: every caller passes an nvJitLink or a stand-in for one.
    unsafe { NvJitLink::new(library) }
}

fn link(api: &NvJitLink) -> Vec<u8> {
    let ptx = c".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry lone() { ret; }\n";
    let ptx = ptx.to_bytes_with_nul();
    let ok = |result| assert_eq!(result, nvJitLinkResult::NVJITLINK_SUCCESS, "{api:?}");
    let (mut handle, mut options, mut size) = (null_mut(), [c"-arch=sm_80".as_ptr()], 0);
    // SAFETY: the calls are in the documented order, and each buffer has the stated size.
    unsafe {
        ok(api.nvJitLinkCreate().unwrap().call(&mut handle, 1, options.as_mut_ptr()));
        let (add, kind) =
            (api.nvJitLinkAddData().unwrap(), nvJitLinkInputType::NVJITLINK_INPUT_PTX);
        ok(add.call(handle, kind, ptx.as_ptr().cast(), ptx.len(), c"lone".as_ptr()));
        ok(api.nvJitLinkComplete().unwrap().call(handle));
        ok(api.nvJitLinkGetLinkedCubinSize().unwrap().call(handle, &mut size));
        let mut cubin = vec![0; size];
        ok(api.nvJitLinkGetLinkedCubin().unwrap().call(handle, cubin.as_mut_ptr().cast()));
        ok(api.nvJitLinkDestroy().unwrap().call(&mut handle));
        cubin
    }
}

#[test]
fn every_release_tells_its_number_and_links() {
    for release in tests::releases() {
        let api = table(open(&release.nvjitlink()));
        assert_eq!(api.release(), Some(release.version));
        assert_eq!(api.nvJitLinkVersion().is_some(), release.version >= Version::new(12, 3));
        assert_eq!(api.nvJitLinkGetLinkedLTOIR().is_some(), release.version >= Version::new(13, 2));
        let cubin = link(&api);
        assert!(cubin.starts_with(b"\x7fELF") && cubin.windows(10).any(|w| w == b".text.lone"));
    }
}

#[test]
fn the_oldest_releases_work_when_exports_cannot_be_listed() {
    for release in ["12.0", "12.1", "12.2"].into_iter().filter_map(tests::release) {
        let library = open(&release.nvjitlink());
        // SAFETY: the closure owns a real nvJitLink.
        let api = unsafe { NvJitLink::from_resolver(move |name: &CStr| library.address(name)) };
        assert_eq!(api.release(), Some(release.version));
        assert!(link(&api).starts_with(b"\x7fELF"));
    }
}

#[test]
fn a_future_release_is_reached_through_its_newest_aliases() {
    let (library, _folder) = stand_in("nvjitlink_aliases.c", "libnvJitLink.so.14", &[]);
    let api = table(library);
    assert_eq!(api.release(), Some(Version::new(14, 10)));
    // SAFETY: the stand-in ignores its arguments.
    unsafe {
        assert_eq!(api.nvJitLinkCreate().unwrap().call(null_mut(), 0, null_mut()).0, 1410);
        assert_eq!(api.nvJitLinkComplete().unwrap().call(null_mut()).0, 1000, "plain names win");
    }
    assert!(api.nvJitLinkGetLinkedCubinSize().is_some());
    assert!(api.nvJitLinkGetLinkedCubin().is_none());
}

#[test]
fn the_version_call_outranks_the_aliases() {
    let (library, _folder) =
        stand_in("nvjitlink_aliases.c", "libnvJitLink.so.14", &["-DWITH_VERSION"]);
    assert_eq!(table(library).release(), Some(Version::new(14, 11)));
}

#[test]
fn a_library_with_no_functions_has_no_release() {
    // SAFETY: the resolver gives nothing.
    assert_eq!(unsafe { NvJitLink::from_resolver(|_: &CStr| None) }.release(), None);
}

#[test]
fn every_export_of_the_newest_release_is_bound() {
    let Some(release) = tests::release("13.5") else { return };
    let generated = include_str!("../../../nvjitlink-sys/src/generated.rs");
    assert_eq!(unbound(&open(&release.nvjitlink()), "nvJitLink", generated), [""; 0]);
}

#[test]
fn the_shared_table_is_made_once_from_the_library_that_discovery_picks() {
    let Some(release) = tests::release("12.1") else { return };
    if tests::in_own_process(|command| _ = command.env("CUDA_DYN_ROOT", &release.root)) {
        let api = NvJitLink::shared().unwrap();
        assert_eq!(api.release(), Some(release.version));
        assert!(std::ptr::eq(api, NvJitLink::shared().unwrap()));
    }
}
