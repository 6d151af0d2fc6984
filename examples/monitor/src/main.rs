//! A Prometheus exporter. It prints the metrics once, or serves them on a loopback address:
//! `cargo run -p monitor -- 127.0.0.1:9400`.

use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use cuda_link::system::{DeviceSnapshot, Session};

type Gauge = fn(&DeviceSnapshot) -> Option<f64>;

const GAUGES: [(&str, Gauge); 6] = [
    ("memory_used_bytes", |gpu| Some(gpu.memory.as_ref().ok()?.used.0 as f64)),
    ("memory_total_bytes", |gpu| Some(gpu.memory.as_ref().ok()?.total.0 as f64)),
    ("busy_ratio", |gpu| Some(f64::from(gpu.utilization.as_ref().ok()?.gpu.0) / 100.0)),
    ("temperature_celsius", |gpu| Some(gpu.temperature.as_ref().ok()?.0.into())),
    ("power_watts", |gpu| Some(f64::from(gpu.power.as_ref().ok()?.0) / 1000.0)),
    ("processes", |gpu| Some(gpu.processes.as_ref().ok()?.len() as f64)),
];

fn metrics() -> cuda_link::Result<String> {
    // A session for each scrape lets the GPUs sleep, and the driver be reloaded, in between.
    let gpus = Session::open()?.snapshot()?.devices;
    let mut text = String::from("# TYPE gpu_up gauge\n");
    for gpu in &gpus {
        text += &format!("gpu_up{{gpu=\"{}\"}} {}\n", gpu.index, u8::from(gpu.metrics.is_ok()));
    }
    for (name, read) in GAUGES {
        text += &format!("# TYPE gpu_{name} gauge\n");
        for gpu in &gpus {
            // What is unknown is left out, and so is not graphed as 0.
            if let Some(value) = gpu.metrics.as_ref().ok().and_then(read) {
                text += &format!("gpu_{name}{{gpu=\"{}\"}} {value}\n", gpu.index);
            }
        }
    }
    Ok(text)
}

fn answer(mut client: TcpStream) -> std::io::Result<()> {
    client.set_read_timeout(Some(Duration::from_secs(5)))?;
    let request = BufReader::new((&client).take(1 << 16)).lines();
    request.map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
    let (status, body) = match metrics() {
        Ok(text) => ("200 OK", text),
        Err(error) => ("503 Service Unavailable", format!("{error}\n")),
    };
    write!(client, "HTTP/1.0 {status}\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n{body}")
}

fn main() -> Result<(), Box<dyn Error>> {
    let Some(address) = std::env::args().nth(1) else {
        return Ok(std::io::stdout().write_all(metrics()?.as_bytes())?);
    };
    let address = address.parse().ok().filter(|address: &SocketAddr| address.ip().is_loopback());
    let server = TcpListener::bind(address.ok_or("give a loopback address, as 127.0.0.1:9400")?)?;
    eprintln!("serving http://{}/metrics", server.local_addr()?);
    for client in server.incoming() {
        let report = |error| eprintln!("a scrape failed: {error}");
        // On a thread of its own, so that an idle connection holds up no other.
        let serve = move || client.and_then(answer).unwrap_or_else(report);
        std::thread::Builder::new().spawn(serve).map(drop).unwrap_or_else(report);
    }
    Ok(())
}
