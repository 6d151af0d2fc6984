//! Real servers on this machine, each for one test.

mod delay;
mod slurm;
mod stores;

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub use self::delay::delayed;
pub use self::slurm::Slurm;
pub use self::stores::{Redis, S3};

/// A port that nothing listens on.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr()).expect("a port").port()
}

/// Fails if `condition` does not come true within two minutes.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A process that is killed when this is dropped.
#[derive(Debug)]
struct Server(Child);

impl Server {
    /// Gives `None` if the program is absent.
    fn start(command: &mut Command, port: u16) -> Option<Self> {
        let mut server = Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()?);
        wait_until("a server listens", || {
            assert!(server.0.try_wait().expect("its state").is_none(), "{command:?} has ended");
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        Some(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}
