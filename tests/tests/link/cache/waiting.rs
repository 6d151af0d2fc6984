//! A thread that waits for the result that another one is making.

use std::fs::{self, File};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use cuda_link::{Cache, ErrorKind};
use tests::release;

use crate::support::{Scratch, json, linker, need, refused, whole_answer};

#[test]
fn a_thread_that_waits_for_another_keeps_its_own_time_limit() {
    let (scratch, release) = (Scratch::new(), need!(release("13.0")));
    for cache in [Cache::in_memory(), Cache::at(scratch.path("cache"))] {
        let linker = linker(&release).input(whole_answer()).worker(&tests::worker()).cache(&cache);
        let ((started, has_started), (go_on, may_go_on)) = (mpsc::channel(), mpsc::channel::<()>());
        let may_go_on = Mutex::new(may_go_on);
        let held_up = linker.clone().on_progress(move |_| {
            let _ = started.send(());
            let _ = may_go_on.lock().unwrap().recv_timeout(Duration::from_secs(60));
        });
        let maker = std::thread::spawn(move || held_up.link());
        has_started.recv().unwrap();
        let waited = linker.timeout(Duration::from_millis(200)).link();
        drop(go_on);
        refused(waited, ErrorKind::TimedOut, &["200ms"]);
        maker.join().unwrap().unwrap();
    }
}

#[test]
fn so_does_one_that_waits_for_the_hash_of_a_tool() {
    let (scratch, release) = (Scratch::new(), need!(release("13.0")));
    let link = |timeout: &str| {
        let mut link = tests::command();
        link.env("CUDA_DYN_ROOT", &release.root).env("CUDA_LINK_CACHE_DIR", scratch.path("cache"));
        link.args(["link", "--arch=90", "-o", "/dev/null", "--timeout", timeout]);
        json(link.arg(scratch.save(&whole_answer()))).0
    };
    assert_eq!(link("inf")["cached"], false);
    // It is as if another process had just begun to hash the tools.
    let files = fs::read_dir(scratch.path("cache/local")).unwrap().map(|file| file.unwrap().path());
    let hashes = Vec::from_iter(files.filter(|path| path.extension() == Some("entry".as_ref())));
    let _claims = Vec::from_iter(hashes.iter().map(|path| {
        fs::remove_file(path).unwrap();
        let claim = File::create(path.with_extension("lock")).unwrap();
        claim.lock().unwrap();
        claim
    }));
    assert_eq!(link("0.3")["error"]["kind"], "timed_out");
}
