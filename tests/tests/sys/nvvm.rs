//! `nvvm-sys`.

use cuda_dyn::Version;
use nvvm_sys::{Nvvm, nvvmResult};

use crate::{open, unbound};

#[test]
fn every_release_answers_and_has_no_unbound_export() {
    for release in tests::releases() {
        let library = open(&release.nvvm());
        let generated = include_str!("../../../nvvm-sys/src/generated.rs");
        let mut missing = unbound(&library, "nvvm", generated);
        // This is exported from 12.3 on, but no header declares it.
        missing.retain(|name| name != "nvvmDisableConcurrentAPI");
        assert_eq!(missing, [""; 0], "{}", release.name);

        // SAFETY: this is a real libNVVM.
        let api = unsafe { Nvvm::new(library) };
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the function writes one number through each pointer.
        let result = unsafe { api.nvvmVersion().unwrap().call(&mut major, &mut minor) };
        assert_eq!((result, major, minor), (nvvmResult::NVVM_SUCCESS, 2, 0));
        assert_eq!(api.nvvmLLVMVersion().is_some(), release.version >= Version::new(13, 1));
    }
}
