//! The exporter, on a stand-in NVML whose second GPU is lost.

#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

#[test]
fn it_prints_and_serves_what_is_known() {
    let nvml = concat!(env!("CARGO_TARGET_TMPDIR"), "/monitor-nvml.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/stand-ins/nvml/driver.c");
    let flags = r#"-shared -fPIC -DDRIVER=580 -DFAIL="nvmlDevice" -DCODE=15 -DFAIL_ON=1"#;
    let built = Command::new("cc").args(flags.split(' ')).args([source, "-o", nvml]).status();
    assert!(built.unwrap().success());
    let monitor = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_monitor"));
        command.env("CUDA_DYN_NVML", nvml).args(arguments).stderr(Stdio::piped());
        command
    };

    let text = String::from_utf8(monitor(&[]).output().unwrap().stdout).unwrap();
    assert!(text.contains("gpu_up{gpu=\"0\"} 1\ngpu_up{gpu=\"1\"} 0\n"), "{text}");
    assert!(text.contains("gpu_power_watts{gpu=\"0\"} 123.456\n"), "{text}");
    assert!(text.contains("gpu_busy_ratio{gpu=\"0\"} 0.87\n# TYPE"), "{text}");

    let mut server = monitor(&["127.0.0.1:0"]).spawn().unwrap();
    let (mut log, mut line) = (BufReader::new(server.stderr.take().unwrap()), String::new());
    let mut response = String::new();
    let scraped = log.read_line(&mut line).and_then(|_| {
        let connect = || TcpStream::connect(line.split('/').nth(2).unwrap_or_default());
        let (mut idle, mut client) = (connect()?, connect()?);
        client.write_all(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")?;
        client.read_to_string(&mut response)?;
        // It has had no answer yet, so the scrape did not wait for its turn to end.
        idle.set_nonblocking(true)?;
        Ok(idle.read(&mut [0]).map_err(|error| error.kind()))
    });
    server.kill().unwrap();
    server.wait().unwrap();
    assert_eq!(scraped.unwrap(), Err(std::io::ErrorKind::WouldBlock));
    assert!(response.starts_with("HTTP/1.0 200") && response.ends_with(&text), "{response}");

    assert!(!monitor(&["nonsense"]).output().unwrap().status.success());
}
