//! A monitor on a laptop, whose `/sys` is staged.

use std::time::Duration;

use cuda_link::system::*;
use serde_json::json;

use crate::stand_in::*;

fn pauses(monitor: &mut Monitor) -> Vec<Option<Pause>> {
    monitor.snapshot().unwrap().devices.iter().map(|gpu| gpu.pause).collect()
}

#[test]
fn a_sleeping_gpu_is_not_woken_and_is_read_once_it_is_awake() {
    let stand_in = StandIn::new(CURRENT, &[]);
    let (wakings, starts) =
        (stand_in.counter(c"stand_in_wakings"), stand_in.counter(c"stand_in_starts"));
    let mut monitor = Monitor::new().search(&stand_in.search());
    stand_in.set_power(0, "active");
    for status in ["suspending", "suspended"] {
        stand_in.set_power(1, status);
        assert_eq!(pauses(&mut monitor), [Some(Pause::OtherGpu), Some(Pause::Asleep)]);
    }
    let snapshot = monitor.snapshot().unwrap();
    assert_eq!(json!(snapshot)["devices"][1]["pause"], "asleep");
    assert_eq!(serde_json::from_value::<Snapshot>(json!(snapshot)).unwrap(), snapshot);
    assert_eq!(wakings(), 0);

    stand_in.set_power(1, "active");
    assert_eq!([pauses(&mut monitor), pauses(&mut monitor)], [[None; 3]; 2]);
    assert_eq!((wakings(), starts()), (2, 0), "no session is held in between");
}

#[test]
fn an_idle_gpu_is_given_time_to_fall_asleep() {
    let stand_in = StandIn::new(CURRENT, &["IDLE"]);
    let (wakings, starts) =
        (stand_in.counter(c"stand_in_wakings"), stand_in.counter(c"stand_in_starts"));
    let mut monitor = Monitor::new().search(&stand_in.search()).rest(Duration::from_secs(3600));
    let folder = stand_in.set_power(1, "active");
    assert_eq!(pauses(&mut monitor), [None; 3]);
    assert_eq!((pauses(&mut monitor), wakings(), starts()), (vec![Some(Pause::Idle)], 1, 0));

    stand_in.set_power(1, "suspended");
    assert_eq!(pauses(&mut monitor), [Some(Pause::Asleep)]);
    stand_in.set_power(1, "active");
    assert_eq!(pauses(&mut monitor), [None; 3], "what woke it ends the rest");

    let mut monitor = monitor.rest(Duration::ZERO);
    assert_eq!(pauses(&mut monitor), [None; 3], "so does its time");
    stand_in.write(&format!("{folder}/power/autosuspend_delay_ms"), "3600000");
    assert_eq!(pauses(&mut monitor), [Some(Pause::Idle)]);
}

#[test]
fn where_no_gpu_can_sleep_one_session_reads_every_view() {
    for (file, text) in [
        ("sys/bus/pci/devices/0001:a1:03.0/power/control", "on"),
        ("sys/bus/pci/devices/0001:a1:03.0/power/runtime_status", "unsupported"),
        ("proc/driver/nvidia/gpus/0001:a1:03.0/power", "Runtime D3 status:   Disabled by default"),
    ] {
        let stand_in = StandIn::new(CURRENT, &["IDLE"]);
        let wakings = stand_in.counter(c"stand_in_wakings");
        stand_in.set_power(1, "active");
        stand_in.write(file, text);
        let mut monitor = Monitor::new().search(&stand_in.search());
        assert_eq!([pauses(&mut monitor), pauses(&mut monitor)], [[None; 3]; 2], "{file}");
        assert_eq!(wakings(), 1);
    }
}

#[test]
fn only_the_gpus_of_nvidias_driver_count() {
    let stand_in = StandIn::new(CURRENT, &[]);
    let [_, audio, other_maker, passed_on, unbound] =
        [0, 1, 2, 3, 4].map(|index| stand_in.set_power(index, "suspended"));
    let environment = stand_in.search().environment().clone();
    std::fs::remove_file(environment.path(format!("{unbound}/driver"))).unwrap();
    stand_in.write(&format!("{audio}/class"), "0x040300");
    stand_in.write(&format!("{other_maker}/vendor"), "0x8086");
    stand_in.link(&format!("{passed_on}/driver"), "../../drivers/vfio-pci");
    let all = SleepState::all(&stand_in.search());
    let all =
        Vec::from_iter(all.iter().map(|gpu| (&*gpu.pci_bus_id, gpu.is_asleep, gpu.can_sleep)));
    assert_eq!(all, [("00000001:A0:03.0", true, true)]);
}
