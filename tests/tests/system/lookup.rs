//! Finding a device: by NVML's keys, through MIG, and by CUDA's numbers.

use cuda_link::ErrorKind::*;
use cuda_link::system::*;

use crate::stand_in::*;

#[test]
fn every_key_finds_its_gpu() {
    for driver in [OLDEST, CURRENT] {
        let session = StandIn::new(driver, &[]).open();
        let devices = session.devices().unwrap();
        assert_eq!(devices.len(), 3);
        for (index, gpu) in (0..).zip(devices) {
            let gpu = gpu.unwrap();
            assert_eq!(gpu.index(), Ok(DeviceIndex(index)));
            assert_eq!(session.device_by_uuid(&gpu.uuid().unwrap()).unwrap(), gpu);
            assert_eq!(session.device_by_serial(&gpu.serial().unwrap()).unwrap(), gpu);
            assert_eq!(session.device_by_pci_bus_id(&gpu.pci().unwrap().bus_id).unwrap(), gpu);
        }
    }
}

#[test]
fn a_wrong_key_is_named() {
    let session = StandIn::new(CURRENT, &[]).open();
    let error = session.device(DeviceIndex(3)).unwrap_err();
    assert_eq!(error.kind(), NotFound);
    assert!(error.message().starts_with("no GPU has the index 3"), "{error}");
    assert_eq!(reason(session.device_by_uuid("GPU-0")), NotFound);
    assert_eq!(reason(session.device_by_serial("165\0")), InvalidArgument);
}

#[test]
fn mig_devices_lead_back_to_their_parent() {
    for (driver, slices, memory) in [(OLD, None, None), (CURRENT, Some(6), Some(Bytes(9856 << 20)))]
    {
        let stand_in = StandIn::new(driver, &[]);
        assert_eq!(stand_in.gpu(0).mig_devices().unwrap(), []);
        let parent = stand_in.gpu(2);
        let parts: Vec<_> = parent.mig_devices().unwrap().into_iter().map(Result::unwrap).collect();
        assert!(parts.iter().map(|part| part.gpu_instance().unwrap()).eq([13, 14]));
        assert_eq!((parts[1].is_mig_device(), parts[1].compute_instance()), (Ok(true), Ok(1)));
        assert_eq!(parts[1].mig_parent().unwrap(), parent);
        let part = parts[1].mig_attributes().unwrap();
        let engines = [
            part.copy_engine_count,
            part.decoder_count,
            part.encoder_count,
            part.jpeg_count,
            part.optical_flow_count,
        ];
        assert_eq!((part.multiprocessor_count, engines), (16, [1, 2, 3, 4, 5]));
        assert_eq!((part.gpu_slice_count, part.memory), (slices, memory));
    }
}

/// The stand-in's devices in the order in which CUDA sees them, in a process with this variable.
fn check_ordinals(visible: Option<&str>, expected: &[u32]) {
    let folder = tempfile::tempdir().unwrap();
    let is_inside = tests::in_own_process(|command| {
        let driver = folder.path().join("libcuda.so.1");
        tests::build_library("nvml/cuda.c", &driver, &[]);
        command
            .env("CUDA_DYN_DRIVER", driver)
            .envs(visible.map(|list| ("CUDA_VISIBLE_DEVICES", list)));
    });
    if !is_inside {
        return;
    }
    let session = StandIn::new(CURRENT, &[]).open();
    for (ordinal, &index) in (0..).map(CudaOrdinal).zip(expected) {
        let device = session.device_by_cuda_ordinal(ordinal).unwrap();
        assert_eq!((device.index(), device.cuda_ordinal()), (Ok(DeviceIndex(index)), Ok(ordinal)));
    }
    assert_eq!(
        reason(session.device_by_cuda_ordinal(CudaOrdinal(expected.len() as u32))),
        NotFound
    );
    for hidden in (0..3).filter(|index| !expected.contains(index)) {
        let error = session.device(DeviceIndex(hidden)).unwrap().cuda_ordinal().unwrap_err();
        assert_eq!((error.kind(), error.fix()), (NotFound, Some("check CUDA_VISIBLE_DEVICES")));
    }
}

#[test]
fn cuda_ordinals_are_joined_by_uuid() {
    check_ordinals(None, &[1, 0, 4]);
}

#[test]
fn cuda_ordinals_follow_the_visible_devices() {
    check_ordinals(Some("1"), &[0]);
}

#[test]
fn no_visible_device_is_not_a_failure_of_the_driver() {
    check_ordinals(Some(""), &[]);
}
