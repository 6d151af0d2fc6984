//! A getter beside its C call, and `cuda-link devices` beside `nvidia-smi`. It needs a GPU.

use std::hint::black_box;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use cuda_link::system::{Clock, Device, DeviceIndex, Session};
use nvml_sys as sys;

/// What `devices` reads about each GPU, apart from its processes.
const FIELDS: &str = "--query-gpu=index,driver_version,name,uuid,pci.bus_id,compute_cap,\
    memory.total,memory.used,memory.free,memory.reserved,utilization.gpu,utilization.memory,\
    temperature.gpu,fan.speed,power.draw,enforced.power.limit,clocks.sm,clocks.mem,pstate,\
    clocks_throttle_reasons.active";

fn time(calls: u32, job: &mut impl FnMut()) -> Duration {
    let start = Instant::now();
    (0..calls).for_each(|_| job());
    start.elapsed()
}

/// Prints the medians. The two take turns, and turns at going first, which cancels drift.
fn compare(name: &str, peer: &str, seconds: u64, mut ours: impl FnMut(), mut theirs: impl FnMut()) {
    ours();
    theirs();
    let is_long_enough = |&calls: &u32| time(calls, &mut theirs) > Duration::from_micros(500);
    let calls = (0..20).map(|power| 1 << power).find(is_long_enough);
    let calls = calls.unwrap_or(1);
    let (start, mut times) = (Instant::now(), [Vec::new(), Vec::new()]);
    while start.elapsed().as_secs() < seconds {
        times[0].push(time(calls, &mut ours));
        times[1].extend([time(calls, &mut theirs), time(calls, &mut theirs)]);
        times[0].push(time(calls, &mut ours));
    }
    let rounds = times[0].len();
    let [ours, theirs] =
        times.map(|mut all| all.select_nth_unstable(rounds / 2).1.as_secs_f64() / f64::from(calls));
    let [our_us, their_us, ratio] = [ours * 1e6, theirs * 1e6, ours / theirs];
    println!("{name}: {our_us:.3} µs, {peer} {their_us:.3} µs: {ratio:.3}x ({rounds} rounds)");
}

fn getters(gpu: &Device) {
    type Get<T> = unsafe extern "C" fn(sys::nvmlDevice_t, *mut T) -> u32;
    type GetClock = unsafe extern "C" fn(sys::nvmlDevice_t, u32, *mut u32) -> u32;
    let handle = gpu.as_raw().cast();
    // SAFETY: this is the session's NVML, the types are the header's, and `gpu` keeps the handle.
    unsafe {
        let library = libloading::Library::new(gpu.session().library()).expect("NVML");
        macro_rules! beside_c {
            ($ours:expr, $function:literal: $Type:ty, $($argument:expr,)* => $blank:expr) => {
                let function = *library.get::<$Type>($function).expect($function);
                let ours = || {
                    black_box($ours.expect($function));
                };
                compare($function, "C", 1, ours, || {
                    let mut out = $blank;
                    assert_eq!(function(handle, $($argument,)* &mut out), 0);
                    black_box(out);
                });
            };
        }
        let memory = sys::nvmlMemory_v2_t { version: sys::nvmlMemory_v2, ..Default::default() };
        let die = sys::nvmlTemperature_t { version: sys::nvmlTemperature_v1, ..Default::default() };
        beside_c!(gpu.index(), "nvmlDeviceGetIndex": Get<_>, => 0u32);
        beside_c!(gpu.memory(), "nvmlDeviceGetMemoryInfo_v2": Get<_>, => memory);
        beside_c!(gpu.utilization(), "nvmlDeviceGetUtilizationRates": Get<_>, => [0u32; 2]);
        beside_c!(gpu.power(), "nvmlDeviceGetPowerUsage": Get<_>, => 0u32);
        beside_c!(gpu.clock(Clock::SM), "nvmlDeviceGetClockInfo": GetClock, 1, => 0);
        if library.get::<Get<u32>>("nvmlDeviceGetTemperatureV").is_ok() {
            beside_c!(gpu.temperature(), "nvmlDeviceGetTemperatureV": Get<_>, => die);
        }
    }
}

fn run(command: &mut Command) {
    assert!(command.stdout(Stdio::null()).status().expect("it starts").success());
}

fn main() {
    if !std::env::args().any(|argument| argument == "--bench") || !tests::has_gpu() {
        return;
    }
    // First, while no session of ours keeps the GPU ready for both.
    let ours = || run(tests::command().arg("devices"));
    let theirs = || run(Command::new("nvidia-smi").args([FIELDS, "--format=csv"]));
    compare("devices", "nvidia-smi's query", 10, ours, theirs);
    // A query can't have the processes too. The table does.
    compare("devices", "nvidia-smi's table", 4, ours, || run(&mut Command::new("nvidia-smi")));
    let gpu = Session::open().and_then(|session| session.device(DeviceIndex(0))).expect("a GPU");
    getters(&gpu);
}
