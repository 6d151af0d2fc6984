//! Process lists: each symbol with its own record, and lists that grow.

use cuda_link::ErrorKind;
use cuda_link::system::*;

use crate::stand_in::*;

/// A pid, its memory, and its MIG instances.
type Row = (u32, Option<Bytes>, Option<u32>, Option<u32>);

fn compute(stand_in: &StandIn) -> Vec<Row> {
    let list = stand_in.gpu(0).processes(ProcessKind::Compute).unwrap();
    list.iter()
        .map(|process| {
            (process.pid, process.memory, process.gpu_instance, process.compute_instance)
        })
        .collect()
}

#[test]
fn each_symbol_is_read_with_its_own_record() {
    let expected = |gpu_instance, compute_instance| {
        [
            (4000, Some(Bytes(1 << 20)), gpu_instance, compute_instance),
            (4001, None, None, None),
            (4002, Some(Bytes(3 << 20)), None, None),
        ]
    };
    assert_eq!(compute(&StandIn::new(OLDEST, &[])), expected(None, None));
    for stand_in in [
        StandIn::new(OLD, &[]),
        StandIn::reporting("530.41.03", &[]),
        StandIn::reporting("535.43.02", &["WIDE"]),
        StandIn::reporting("535.86.05", &["WIDE"]),
        StandIn::reporting("535.104.05", &[]),
        // WSL, then Windows, then two whose record is unknown.
        StandIn::reporting("536.23", &["WIDE", r#"LIBRARY="535.54.04""#]),
        StandIn::reporting("536.67", &["WIDE"]),
        StandIn::reporting("535.98", &["WIDE"]),
        StandIn::reporting("nightly", &["WIDE"]),
    ] {
        assert_eq!(compute(&stand_in), expected(Some(13), Some(1)));
    }
}

#[test]
fn a_list_that_grows_between_calls_is_read_whole() {
    for stand_in in
        [StandIn::new(OLDEST, &["GROWS=3"]), StandIn::reporting("535.54.03", &["WIDE", "GROWS=3"])]
    {
        let pids: Vec<_> = compute(&stand_in).iter().map(|process| process.0).collect();
        assert!(pids.len() > 100);
        assert!(pids.iter().copied().eq(4000..4000 + pids.len() as u32));
    }
}

#[test]
fn a_list_that_never_stops_growing_is_an_error() {
    let gpu = StandIn::new(CURRENT, &["GROWS=1000"]).gpu(0);
    assert_eq!(gpu.processes(ProcessKind::Compute).unwrap_err().code(), Some(7));
}

#[test]
fn a_snapshot_has_each_process_once_with_an_optional_name() {
    let all = StandIn::new(CURRENT, &[]).gpu(0).snapshot().unwrap().processes.unwrap();
    assert!(all.iter().map(|process| process.pid).eq(4000..=4004));
    assert_eq!(all[0].name.as_deref(), Ok("/usr/bin/train"));
    assert_eq!(reason(all[1].name.clone()), ErrorKind::NotFound);
    assert_eq!(reason(all[1].memory.clone()), ErrorKind::NotSupported);
    assert_eq!(all[2].kinds, [ProcessKind::Compute, ProcessKind::Graphics]);
    assert_eq!(all[2].memory, Ok(Bytes(3 << 20)));
    assert_eq!(all[4].kinds, [ProcessKind::Mps]);
}

#[test]
fn a_snapshot_never_passes_a_part_of_the_list_for_the_whole() {
    let count = |stand_in: StandIn| {
        let processes = stand_in.gpu(0).snapshot().unwrap().processes;
        processes.map(|all| all.len()).map_err(|error| error.kind())
    };
    assert_eq!(count(StandIn::new(OLDEST, &[])), Ok(4));
    assert_eq!(count(StandIn::failing("nvmlDeviceGetGraphics", 3, &[])), Ok(4));
    assert_eq!(
        count(StandIn::failing("nvmlDeviceGetGraphics", 4, &[])),
        Err(ErrorKind::NoPermission)
    );
}

#[test]
fn in_a_container_only_a_process_that_uses_a_gpu_is_named() {
    let stand_in = StandIn::new(CURRENT, &[]);
    stand_in.link("proc/self/ns/pid", "pid:[4026532999]");
    stand_in.link("proc/4000/fd/0", "/dev/null");
    stand_in.link("proc/4003/fd/7", "/dev/nvidia0");
    stand_in.link("proc/4004/fd/3", "/dev/dxg");
    let all = stand_in.gpu(0).snapshot().unwrap().processes.unwrap();
    let named = all.iter().filter(|process| process.name.as_deref() == Ok("/usr/bin/train"));
    assert_eq!(Vec::from_iter(named.map(|process| process.pid)), [4003, 4004]);
    assert_eq!(reason(all[0].name.clone()), ErrorKind::NotFound);
    assert_eq!(stand_in.open().process_name(4000).unwrap(), "/usr/bin/train");
}

#[test]
fn a_monitor_does_not_take_itself_for_a_user_of_the_gpu() {
    let (stand_in, pid) = (StandIn::new(CURRENT, &[]), std::process::id());
    stand_in.link("proc/self/ns/pid", "pid:[4026532999]");
    stand_in.link(&format!("proc/{pid}/fd/3"), "/dev/nvidia0");
    let session = stand_in.open();
    assert_eq!(reason(session.gpu_process_name(pid)), ErrorKind::NotFound);
    stand_in.write(&format!("proc/{pid}/maps"), "200-400 rw-s 200 00:05 9 /dev/nvidia-uvm");
    assert_eq!(session.gpu_process_name(pid), session.process_name(pid));
}
