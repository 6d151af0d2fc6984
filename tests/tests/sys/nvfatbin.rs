//! `nvfatbin-sys`.

use cuda_dyn::{Search, Version, catalog};
use nvfatbin_sys::{NvFatbin, nvFatbinResult};

use crate::unbound;

#[test]
fn every_release_answers_and_has_no_unbound_export() {
    for release in tests::releases().iter().filter(|release| release.version >= Version::new(12, 4))
    {
        // SAFETY: the folder holds NVIDIA's wheels.
        let search = unsafe { Search::new().root(&release.root) };
        let library = search.find(&catalog::NVFATBIN).unwrap().load().unwrap();
        let generated = include_str!("../../../nvfatbin-sys/src/generated.rs");
        assert_eq!(unbound(&library, "nvFatbin", generated), [""; 0], "{}", release.name);

        // SAFETY: this is a real nvFatbin.
        let api = unsafe { NvFatbin::new(library) };
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the function writes one number through each pointer.
        let result = unsafe { api.nvFatbinVersion().unwrap().call(&mut major, &mut minor) };
        let found = Version::new(major, minor);
        assert_eq!((result, found), (nvFatbinResult::NVFATBIN_SUCCESS, release.version));
    }
}
