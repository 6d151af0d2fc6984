//! The worker's own side: reads jobs from stdin until the parent goes.

use std::io::{self, Write};
use std::panic::catch_unwind;

use super::frame;
use crate::exec::{Answer, DEEP, encode, os, spawn};
use crate::{Error, ErrorKind, Result};

/// Serves `jobs` and never returns, if this process was started as a worker.
pub(crate) fn serve_if_asked(jobs: &[&[Answer]]) {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_some_and(|argument| argument == frame::ARGUMENT) {
        serve(arguments.next().unwrap_or_default().to_string_lossy().into(), jobs.concat());
    }
}

fn serve(marker: String, jobs: Vec<Answer>) -> ! {
    os::crash_quietly();
    #[cfg(unix)]
    end_with_parent();

    let (sender, requests) = std::sync::mpsc::channel::<Vec<u8>>();
    let work = move || {
        let replies = requests.iter().map(|request| reply_to(&request, &jobs));
        for reply in std::iter::once(frame::greeting().into()).chain(replies) {
            if frame::write_reply(&mut io::stdout().lock(), &marker, &reply).is_err() {
                os::exit_at_once();
            }
        }
    };
    // Jobs run on another thread, so that this one sees stdin close even while a job hangs.
    if let Err(error) = spawn(DEEP, work) {
        // The parent puts this in its error.
        let _ = writeln!(io::stderr(), "{}", error.message());
        os::exit_at_once();
    }
    while let Some(request) = frame::read_request(&mut io::stdin().lock())
        && sender.send(request).is_ok()
    {}
    os::exit_at_once()
}

/// A fork of the parent keeps our stdin open, so its closing is not enough.
#[cfg(unix)]
fn end_with_parent() {
    use std::os::unix::process::parent_id;
    let parent = parent_id();
    let watch = move || {
        while parent_id() == parent {
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
        os::exit_at_once()
    };
    let _ = spawn(crate::exec::SHALLOW, watch);
}

fn reply_to(request: &[u8], jobs: &[Answer]) -> Vec<u8> {
    let (name, request): (&str, _) = postcard::take_from_bytes(request).unwrap_or_default();
    // Without a reply, the parent would wait for its time limit. The panic's text joins the log.
    let outcome = catch_unwind(|| jobs.iter().find_map(|answer| answer(name, request)));
    let (message, fix) = match outcome {
        Ok(Some(reply)) => return reply,
        Ok(None) => {
            ("was built without", "build it with the same cuda-link features as this program")
        }
        Err(_) => ("panicked in", "report this as a bug in cuda-link"),
    };
    let error = Error::new(ErrorKind::Worker, format!("the worker {message} the job {name:?}"));
    encode(&Result::<()>::Err(error.with_fix(fix))).unwrap_or_default()
}

#[test]
fn a_panic_in_a_job_is_answered() {
    let reply = reply_to(&encode(&"link").unwrap(), &[|_, _| panic!("a bug")]);
    let error = crate::exec::decode::<Result<u8>>(&reply).unwrap().unwrap_err();
    assert_eq!(error.message(), "the worker panicked in the job \"link\"");
}
