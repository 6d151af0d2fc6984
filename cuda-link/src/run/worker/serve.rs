//! The worker's own side: reads jobs from stdin until the parent goes.

use std::io;
use std::sync::mpsc;

use super::{GREETING, frame};
use crate::run::{Job, compiler_thread};
use crate::wire::Wire;
use crate::{Error, ErrorKind, Result, os};

pub(super) fn serve(marker: &str) -> ! {
    os::crash_quietly();
    #[cfg(unix)]
    end_with_parent();

    let (sender, requests) = mpsc::channel::<Vec<u8>>();
    let marker = marker.to_owned();
    let work = move || {
        let replies = requests.iter().map(|request| reply_to(&request));
        for reply in std::iter::once(GREETING.into()).chain(replies) {
            if frame::write_reply(&mut io::stdout().lock(), &marker, &reply).is_err() {
                os::exit_at_once();
            }
        }
    };
    // Jobs run on another thread, so that this one sees stdin close even while a job hangs.
    if compiler_thread().spawn(work).is_ok() {
        let mut stdin = io::stdin().lock();
        while frame::read_request(&mut stdin).is_some_and(|request| sender.send(request).is_ok()) {}
    }
    os::exit_at_once()
}

/// A fork of the parent keeps our stdin open, so its closing is not enough.
#[cfg(unix)]
fn end_with_parent() {
    use std::os::unix::process::parent_id;
    let parent = parent_id();
    let _ = std::thread::Builder::new().spawn(move || {
        while parent_id() == parent {
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
        os::exit_at_once()
    });
}

fn reply_to(mut request: &[u8]) -> Vec<u8> {
    let name = String::take(&mut request).unwrap_or_default();
    crate::jobs::ALL.concat().iter().find_map(|answer| answer(&name, request)).unwrap_or_else(
        || {
            let message = format!("the worker was built without the job {name:?}");
            let error = Error::new(ErrorKind::Worker, message)
                .with_fix("build the worker with the same cuda-link features as this program");
            Result::<u8>::Err(error).encode()
        },
    )
}

/// Runs the request and encodes its result, if it is a `J`.
pub(crate) fn answer<J: Job>(name: &str, request: &[u8]) -> Option<Vec<u8>> {
    let job = (name == J::NAME).then(|| J::decode(request))??;
    Some(job.run().encode())
}
