//! A package index on this machine, which has one real wheel.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// What the index does when it is asked for the wheel.
#[derive(Clone, Copy)]
pub(crate) enum Answer {
    Whole,
    Altered,
    /// Half comes, and the connection closes.
    Cut,
    /// Half comes, and the rest only once this is no longer the next answer.
    Stalled,
    Refused,
}

#[derive(Clone)]
pub(crate) struct Index {
    pub(crate) port: u16,
    /// The head of each request.
    pub(crate) requests: Arc<Mutex<Vec<String>>>,
    /// Each is given once, but for the last.
    pub(crate) answers: Arc<Mutex<Vec<Answer>>>,
    pub(crate) path: std::path::PathBuf,
    wheel: Arc<Vec<u8>>,
}

impl Index {
    pub(crate) fn start(wheel: &std::path::Path, answers: &[Answer]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let this = Self {
            port: listener.local_addr().unwrap().port(),
            requests: Arc::default(),
            answers: Arc::new(Mutex::new(answers.into())),
            path: wheel.into(),
            wheel: Arc::new(std::fs::read(wheel).unwrap()),
        };
        let server = this.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                std::thread::spawn(move || server.serve(&stream));
            }
        });
        this
    }

    pub(crate) fn downloads(&self) -> usize {
        self.requests.lock().unwrap().iter().filter(|head| head.contains(".whl")).count()
    }

    /// As a proxy it is its own far end.
    fn serve(&self, mut stream: &TcpStream) -> std::io::Result<()> {
        let lines = BufReader::new(stream).lines().map_while(Result::ok);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
        self.requests.lock().unwrap().push(head.clone());
        if head.starts_with("CONNECT") {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            return self.serve(stream);
        }
        let start = |status: &str, length: usize| {
            format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n")
        };
        if !head.contains(".whl") {
            let page = format!(
                "<a href='../../files/{}?a=1&amp;b=2#sha256=0'>it</a>",
                self.path.file_name().unwrap().display()
            );
            return stream.write_all((start("200 OK", page.len()) + &page).as_bytes());
        }
        let next = || self.answers.lock().unwrap()[0];
        let answer = next();
        if self.answers.lock().unwrap().len() > 1 {
            self.answers.lock().unwrap().remove(0);
        }
        if let Answer::Refused = answer {
            return stream.write_all(start("401 Unauthorized", 0).as_bytes());
        }
        let (first, rest) = self.wheel.split_at(self.wheel.len() / 2);
        stream.write_all(&[start("200 OK", self.wheel.len()).as_bytes(), first].concat())?;
        while let (Answer::Stalled, Answer::Stalled) = (answer, next()) {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        match answer {
            Answer::Cut => Ok(()),
            Answer::Altered => stream.write_all(&vec![0; rest.len()]),
            _ => stream.write_all(rest),
        }
    }
}
