//! A far-away server.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::channel;
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

/// A port that leads to `port`, on which each request and each new connection take `delay` longer.
pub fn delayed(port: u16, delay: Duration) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
    let own = listener.local_addr().expect("its number").port();
    spawn(move || {
        for client in listener.incoming().flatten() {
            spawn(move || relay(client, port, delay));
        }
    });
    own
}

fn relay(client: TcpStream, port: u16, delay: Duration) -> io::Result<()> {
    sleep(delay);
    let server = TcpStream::connect(("127.0.0.1", port))?;
    [&client, &server].into_iter().try_for_each(|stream| stream.set_nodelay(true))?;
    let (parts, queue) = channel::<(Instant, Vec<u8>)>();
    std::thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut &server, &mut &client).and(client.shutdown(Shutdown::Both)));
        scope.spawn(|| {
            for (due, part) in queue {
                sleep(due.saturating_duration_since(Instant::now()));
                (&server).write_all(&part)?;
            }
            server.shutdown(Shutdown::Both)
        });
        let (parts, mut buffer) = (parts, vec![0; 1 << 16]);
        while let Ok(count @ 1..) = (&client).read(&mut buffer) {
            let _ = parts.send((Instant::now() + delay, buffer[..count].into()));
        }
    });
    Ok(())
}
