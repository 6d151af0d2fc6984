//! `nvrtc-sys`.

use cuda_dyn::{Search, Version, catalog};
use nvrtc_sys::{Nvrtc, nvrtcResult};

use crate::unbound;

#[test]
fn every_release_answers_and_has_no_unbound_export() {
    for release in tests::releases() {
        // SAFETY: the folder holds NVIDIA's wheels.
        let search = unsafe { Search::new().root(&release.root) };
        let library = search.find(&catalog::NVRTC).unwrap().load().unwrap();
        let mut missing =
            unbound(&library, "nvrtc", include_str!("../../../nvrtc-sys/src/generated.rs"));
        // CUDA 12 exports these two, which CUDA 13 has dropped for their LTO-IR twins.
        missing.retain(|name| !["nvrtcGetNVVM", "nvrtcGetNVVMSize"].contains(&&**name));
        assert_eq!(missing, [""; 0], "{}", release.name);

        // SAFETY: this is a real NVRTC.
        let api = unsafe { Nvrtc::new(library) };
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the function writes one number through each pointer.
        let result = unsafe { api.nvrtcVersion().unwrap().call(&mut major, &mut minor) };
        let found = Version::new(major.unsigned_abs(), minor.unsigned_abs());
        assert_eq!((result, found), (nvrtcResult::NVRTC_SUCCESS, release.version));
        assert_eq!(api.nvrtcGetPCHHeapSize().is_some(), release.version >= Version::new(12, 8));
    }
}
