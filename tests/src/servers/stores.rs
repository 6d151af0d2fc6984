//! Redis, and MinIO for S3.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use tempfile::TempDir;

use super::{Server, free_port, wait_until};

fn start(command: &mut Command, port: u16) -> Option<Server> {
    let server = Server::start(command, port);
    if server.is_none() {
        let program = command.get_program().display();
        crate::skip_unless_strict(&format!("run `cargo xtask test`, which fetches {program}"));
    }
    server
}

/// An empty `redis-server`.
#[derive(Debug)]
pub struct Redis {
    server: Server,
    /// Where it listens.
    pub port: u16,
}

impl Redis {
    /// Skips if the program is absent.
    pub fn start() -> Option<Self> {
        Self::start_with(free_port(), &[])
    }

    /// The same, with more flags. It waits until `port` is open.
    pub fn start_with(port: u16, flags: &[&str]) -> Option<Self> {
        let mut command = Command::new(crate::program("redis-server"));
        command.args(["--bind", "127.0.0.1", "--save", "", "--port", &port.to_string()]);
        Some(Self { server: start(command.args(flags), port)?, port })
    }

    /// The id of its process.
    pub fn id(&self) -> u32 {
        self.server.0.id()
    }

    /// Its address for `CUDA_LINK_STORE`.
    pub fn address(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// The reply to a command, in Redis's own notation.
    pub fn ask(&self, line: &str) -> String {
        let (mut stream, mut reply) =
            (TcpStream::connect(("127.0.0.1", self.port)).expect("Redis"), Vec::new());
        write!(stream, "{line}\r\nQUIT\r\n")
            .and_then(|()| stream.read_to_end(&mut reply))
            .expect("a reply");
        String::from_utf8_lossy(&reply).trim_end_matches("\r\n+OK\r\n").into()
    }

    /// The reply to a command that gives a number.
    pub fn number(&self, line: &str) -> u64 {
        let reply = self.ask(line);
        reply.trim_start_matches(':').parse().unwrap_or_else(|_| panic!("{line}: {reply}"))
    }

    /// The size of all its values.
    pub fn bytes(&self) -> u64 {
        let sum = "local n = 0 for _, k in ipairs(redis.call('keys', '*')) do n = n + redis.call('strlen', k) end return n";
        self.number(&format!("EVAL \"{sum}\" 0"))
    }
}

/// A server with one empty bucket, `kernels`.
#[derive(Debug)]
pub struct S3 {
    _server: Server,
    _folder: TempDir,
    /// Where it listens.
    pub port: u16,
}

impl S3 {
    /// Its access key and its secret.
    pub const LOGIN: [&str; 2] = ["key-of-the-tests", "secret-of-the-tests"];

    /// Skips if the program is absent.
    pub fn start() -> Option<Self> {
        let (folder, port) = (TempDir::new().expect("a folder"), free_port());
        fs::create_dir_all(folder.path().join("data/kernels")).expect("a bucket");
        let mut command = Command::new(crate::program("minio"));
        command.args(["server", "--address", &format!("127.0.0.1:{port}")]);
        command.arg(folder.path().join("data")).env("HOME", folder.path());
        command.envs(["MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"].into_iter().zip(Self::LOGIN));
        let server =
            start(command.envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")]), port)?;
        wait_until("MinIO is ready", || {
            let (mut stream, mut reply) =
                (TcpStream::connect(("127.0.0.1", port)).expect("MinIO"), String::new());
            let asked =
                write!(stream, "GET /minio/health/cluster HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n");
            asked.and_then(|()| stream.read_to_string(&mut reply)).is_ok()
                && reply.contains(" 200 OK")
        });
        Some(Self { _server: server, _folder: folder, port })
    }

    /// The variables that lead to the bucket through `port`.
    pub fn variables(port: u16) -> Vec<(&'static str, String)> {
        vec![
            ("CUDA_LINK_STORE", "s3://kernels/of/a team".into()),
            ("AWS_ENDPOINT_URL_S3", format!("http://127.0.0.1:{port}")),
            ("AWS_ACCESS_KEY_ID", Self::LOGIN[0].into()),
            ("AWS_SECRET_ACCESS_KEY", Self::LOGIN[1].into()),
            ("AWS_SESSION_TOKEN", String::new()),
            ("NO_PROXY", "127.0.0.1".into()),
            ("no_proxy", "127.0.0.1".into()),
        ]
    }
}
