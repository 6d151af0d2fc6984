//! The service under a mixed load, with bad requests and clients that leave.

#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::ops::Range;
use std::process::{Child, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use tests::processes::{children, watch};

const CLIENTS: usize = 64;
const MOST_PROCESSES: usize = 4;

struct Service(Child);

impl Drop for Service {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn sample(name: &str, from: &str, to: &str) -> String {
    std::fs::read_to_string(tests::input(name)).unwrap().replace(from, to)
}

/// Asks for a kernel with a name of its own, so that no other request's result would pass.
fn request(address: &str, number: usize) {
    // Some come twice, and may meet in the cache.
    let kernel = format!("k{}", if number % 10 == 9 { number - 1 } else { number });
    let ptx = |name: &str| format!(".visible .entry {name}() {{ ret; }}\n");
    let head = ".version 8.0\n.target sm_75\n.address_size 64\n";
    let (file, code, only) = match (number % 10, number % 20) {
        (0, 0) => ("bad.ptx", format!("{head}{}", ptx(&kernel).replace("ret", "oops")), ""),
        (0, _) => ("bad.ll", sample("unpinned-kernel.ll", "load", "oops"), ""),
        (1 | 2, 1 | 2) => ("k.cu", format!("extern \"C\" __global__ void {kernel}() {{}}"), ""),
        (1..=3, _) => ("k.ll", sample("unpinned-kernel.ll", "grow", &kernel), ""),
        (4 | 5, _) => ("k.ptx", format!("{head}{}{}", ptx("other"), ptx(&kernel)), &*kernel),
        _ => ("k.ptx", format!("{head}{}", ptx(&kernel)), ""),
    };
    let mut client = TcpStream::connect(address).unwrap();
    client.write_all(format!("{file} {} {only}\n{code}", code.len()).as_bytes()).unwrap();
    if number % 10 == 1 {
        return std::thread::sleep(Duration::from_millis(number as u64 * 37 % 1500));
    }
    let mut reply = Vec::new();
    client.read_to_end(&mut reply).unwrap();
    let text = String::from_utf8_lossy(&reply);
    if file.starts_with("bad") {
        return assert!(text.starts_with(&format!("bad\n{file}")), "{text}");
    }
    let cubin = reply.strip_prefix(b"ok\n").unwrap_or_else(|| panic!("{text}"));
    assert_eq!(Vec::from_iter(tests::kernel_shapes(cubin).into_keys()), [kernel]);
}

fn load(address: &str, numbers: Range<usize>) {
    let numbers = Mutex::new(numbers);
    let next = || numbers.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..CLIENTS {
            scope.spawn(|| std::iter::from_fn(next).for_each(|number| request(address, number)));
        }
    });
}

#[test]
fn a_thousand_requests_are_right_and_stay_within_the_budget() {
    let Some(release) = tests::release("13.0") else { return };
    let mut command = tests::clean_command(env!("CARGO_BIN_EXE_service").as_ref());
    command.env("CUDA_DYN_ROOT", release.root).arg("127.0.0.1:0").stderr(Stdio::piped());
    // With an arena for each thread, memory that was freed goes on adding up for thousands of requests.
    command.env("MALLOC_ARENA_MAX", "1");
    let mut service = Service(command.spawn().unwrap());
    let mut notes = BufReader::new(service.0.stderr.take().unwrap()).lines();
    let (address, id) = (notes.next().unwrap().unwrap().replace("serving ", ""), service.0.id());

    // Workers come and go, and the budget bounds them.
    let own_kib = || tests::processes::resident_kib(id);
    let ([warm, end], most) = watch(
        || children(id).len(),
        || [0..400, 400..1000].map(|numbers| (load(&address, numbers), own_kib()).1),
    );
    tests::report(&format!(
        "at most {most} processes; {warm} KiB after warm-up, and {end} KiB at the end"
    ));
    assert!((1..=MOST_PROCESSES).contains(&most));
    assert!(end * 10 < warm * 11);
}
