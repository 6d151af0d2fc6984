//! `nvml-sys`.

use std::ptr::null_mut;

use nvml_sys::*;

use crate::{declared, stand_in};

/// Checks that `call` writes exactly one `Record`.
#[track_caller]
fn fills<Record>(call: impl FnOnce(*mut Record) -> nvmlReturn_t) {
    let mut buffer = [0_u64; 256];
    assert_eq!(call(buffer.as_mut_ptr().cast()), nvmlReturn_t::NVML_SUCCESS);
    let written = buffer.iter().flat_map(|word| word.to_ne_bytes()).filter(|&byte| byte != 0);
    assert_eq!(written.count(), size_of::<Record>());
}

#[test]
fn old_symbols_take_their_old_records_and_do_not_stand_in_for_new_ones() {
    let (library, _folder) = stand_in("nvml_old_symbols.c", "libnvidia-ml.so.1", &[]);
    // SAFETY: the stand-in has NVML's signatures, ignores handles and writes less than the buffer.
    unsafe {
        let api = Nvml::new(library);
        fills(|out| api.nvmlDeviceGetPciInfo_v2().unwrap().call(null_mut(), out));
        fills(|out| api.nvmlEventSetWait().unwrap().call(null_mut(), out, 0));
        fills(|out| api.nvmlComputeInstanceGetInfo().unwrap().call(null_mut(), out));
        fills(|out| api.nvmlDeviceGetGridLicensableFeatures().unwrap().call(null_mut(), out));
        fills(|out| api.nvmlDeviceGetGridLicensableFeatures_v2().unwrap().call(null_mut(), out));
        fills(|out| api.nvmlDeviceGetGridLicensableFeatures_v3().unwrap().call(null_mut(), out));
        let first = api.nvmlDeviceGetComputeRunningProcesses().unwrap();
        fills(|out| first.call(null_mut(), &mut 1, out));
        let second = api.nvmlDeviceGetComputeRunningProcesses_v2().unwrap();
        fills(|out| second.call(null_mut(), &mut 1, out));

        assert!(api.nvmlDeviceGetComputeRunningProcesses_v3().is_none());
        assert!(api.nvmlDeviceGetPciInfo().is_none());
    }
}

#[test]
fn every_function_of_the_header_is_bound() {
    assert_eq!(declared(include_str!("../../../nvml-sys/src/generated.rs")).len(), 437);
}

#[test]
fn constants_keep_the_width_and_sign_that_they_have_in_c() {
    assert_eq!(nvmlMemory_v2, 0x0200_0028_u32);
    assert_eq!(nvmlEventTypeXidCriticalError, 8_u64);
    assert_eq!(NVML_VALUE_NOT_AVAILABLE, -1_i32);
    assert_eq!(NVML_DEVICE_MEMORY_LIMIT_MAX, u64::MAX);
}
