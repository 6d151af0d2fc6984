//! The states of accounts, the fabric and vGPUs that the readings in `drivers.rs` don't meet.

use cuda_link::ErrorKind;
use cuda_link::system::*;

use crate::stand_in::*;

#[test]
fn a_running_process_has_no_duration_yet() {
    let account = StandIn::new(CURRENT, &[]).gpu(0).account(4001).unwrap();
    assert_eq!(
        (account.duration, account.gpu, account.memory, account.peak_memory),
        (None, None, None, None)
    );
}

#[test]
fn a_gpu_that_has_not_joined_the_fabric_has_no_place_in_it() {
    let stand_in = StandIn::new(CURRENT, &[]);
    let state = |index| {
        stand_in.gpu(index).fabric().map(|fabric| (fabric.state, fabric.failure, fabric.clique))
    };
    assert_eq!(state(1), Ok((FabricState::IN_PROGRESS, None, None)));
    assert_eq!(state(2), Ok((FabricState::COMPLETED, Some(10), None)));
    let without = stand_in.gpu(2).mig_devices().unwrap().remove(0).unwrap();
    assert_eq!(reason(without.fabric()), ErrorKind::NotSupported);
}

#[test]
fn a_report_answers_its_nonce() {
    let report = StandIn::new(CURRENT, &[]).gpu(0).attestation_report([5; 32]).unwrap();
    assert_eq!((report.gpu, report.cec), (vec![5; 3], Some(vec![9])));
}

#[test]
fn application_clocks_fall_back_to_their_own_functions() {
    let gpu = StandIn::failing("nvmlDeviceGetClock", 13, &[]).gpu(0);
    assert_eq!(gpu.application_clock(Clock::MEMORY), Ok(Megahertz(1202)));
    assert_eq!(gpu.default_application_clock(Clock::SM), Ok(Megahertz(1301)));
}

#[test]
fn a_guest_without_a_driver_has_reasons_and_no_placeholders() {
    let gpu = StandIn::new(CURRENT, &[]).gpu(0);
    let vgpu = gpu.vgpus().unwrap().remove(0);
    let kind = vgpu.vgpu_type().unwrap();
    assert_eq!([vgpu.device(), kind.device()], [&gpu; 2]);
    let reasons = [
        reason(vgpu.guest_driver_version()),
        reason(vgpu.guest_pci_bus_id()),
        reason(vgpu.placement()),
        reason(vgpu.gpu_instance()),
        reason(kind.mig_profile_id()),
    ];
    assert_eq!(reasons, [ErrorKind::NotSupported; 5]);
    let (license, metadata) = (vgpu.license().unwrap(), vgpu.metadata().unwrap());
    assert_eq!((license.is_licensed, license.state, license.expiry), (false, None, None));
    assert_eq!((metadata.guest_driver_version, metadata.guest_vgpu_version), (None, None));
    assert_eq!(metadata.bytes[208..], [b'x'; 9000]);
}
