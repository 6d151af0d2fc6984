//! The node's side: one request, heartbeats while it works, and one reply.

use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{allotment, frames};
use crate::CancelToken;
use crate::exec::{SHALLOW, spawn};

const BEAT: Duration = Duration::from_secs(1);

fn say(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush())
}

pub(crate) fn serve<Q: DeserializeOwned, R: Serialize>(
    cancel: &CancelToken,
    work: impl FnOnce(Q) -> R,
) -> io::Result<()> {
    let request = frames::read(io::stdin().lock())?;
    let token = cancel.clone();
    let _ = spawn(SHALLOW, move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        token.cancel();
    });
    let reply = std::thread::scope(|scope| {
        let (_working, done) = mpsc::channel::<()>();
        std::thread::Builder::new().spawn_scoped(scope, move || {
            while say(frames::HEARTBEAT).is_ok() {
                if done.recv_timeout(BEAT) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
            cancel.cancel();
        })?;
        allotment::keep_to_it();
        io::Result::Ok(work(request))
    })?;
    say(&frames::write(&reply))
}
