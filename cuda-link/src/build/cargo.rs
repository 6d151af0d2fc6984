//! What Cargo tells a build script, and what the script tells Cargo.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};

use cuda_dyn::{Search, catalog};

use crate::exec::file::VARIABLES;
use crate::exec::lock;
use crate::exec::slot::{self, Lender};
use crate::{Error, Result};

pub(super) struct Cargo {
    pub(super) out_dir: PathBuf,
    pub(super) is_docs_rs: bool,
    pub(super) is_cross: bool,
    pub(super) target: Option<String>,
    told: Mutex<HashSet<String>>,
}

impl Cargo {
    pub(super) fn connect() -> Result<Self> {
        let variable = std::env::var_os;
        let out_dir = variable("OUT_DIR").map(PathBuf::from).ok_or_else(|| {
            Error::invalid("OUT_DIR is not set")
                .with_fix("call this from build.rs; elsewhere, link with `Emit::Fatbin`")
        })?;
        static JOBSERVER: Once = Once::new();
        JOBSERVER.call_once(|| slot::borrow_from(lender()));
        // A static build for the same machine, as with musl, has the same GPU.
        let machine = |name| Some(variable(name)?.to_str()?.rsplit_once('-')?.0.to_owned());
        let is_cross = machine("HOST") != machine("TARGET");
        let is_docs_rs = variable("DOCS_RS").is_some_and(|value| value == "1");
        let target = std::env::var("TARGET").ok();
        Ok(Self { out_dir, is_docs_rs, is_cross, target, told: Mutex::default() })
    }

    /// Watches `names`, and each variable that steers the search for CUDA or NVIDIA's tools.
    pub(super) fn watch_variables(&self, names: &[&str]) {
        // An editor and a shell differ in `PATH`, and would take turns to rebuild the crate. So it
        // counts only if it led to CUDA.
        let is_on_path = |component| {
            let found = Search::new().find_set([component]);
            found.is_ok_and(|[found]| found.found_via().as_str() == "PATH")
        };
        let mut of_search = Search::variables();
        if ![&catalog::NVRTC, &catalog::NVJITLINK].into_iter().any(is_on_path) {
            of_search.retain(|name| name != "PATH");
        }
        let fixed = names.iter().chain(VARIABLES).chain(&["DOCS_RS"]).copied();
        for name in fixed.chain(of_search.iter().map(String::as_str)) {
            self.tell("rerun-if-env-changed", name);
        }
    }

    /// A path that no line can hold is watched through the nearest folder that one can.
    pub(super) fn watch(&self, path: &Path) {
        let fits = |text: &&str| !text.contains(['\n', '\r']) && text.trim() == *text;
        let text = path.ancestors().find_map(|path| path.to_str().filter(fits));
        self.tell("rerun-if-changed", text.filter(|text| !text.is_empty()).unwrap_or("."));
    }

    pub(super) fn always_run_again(&self) {
        self.watch(&self.out_dir.join("absent"));
    }

    pub(super) fn warn(&self, source: &str, warning: &str) {
        let text =
            if warning.contains(source) { warning.into() } else { format!("{source}: {warning}") };
        self.tell("warning", &text.replace(char::is_control, " "));
    }

    fn tell(&self, what: &str, text: &str) {
        // Cargo refuses the form with two colons from a crate that supports Rust before 1.77.
        let line = format!("cargo:{what}={text}\n");
        if lock(&self.told).insert(line.clone()) {
            // If Cargo has gone, there is no one to tell.
            let _ = io::stdout().write_all(line.as_bytes());
        }
    }
}

/// Borrows from Cargo's jobserver. Where that can't be polled, it allows as many jobs as `-j` does.
fn lender() -> Lender {
    let jobs = std::env::var("NUM_JOBS").ok().and_then(|count| count.parse().ok());
    // SAFETY: only a build script has `NUM_JOBS`, and Cargo leaves the descriptors that it names
    // open for one. They are checked to be pipes, are copied before use, and this runs once.
    let client = jobs.and_then(|_| unsafe { jobserver::Client::from_env_ext(true) }.client.ok());
    let jobs = jobs.unwrap_or(usize::MAX);
    let borrow =
        move |busy| client.as_ref().filter(|_| busy > 0).map(jobserver::Client::try_acquire);
    // The script itself stands for the first job.
    Box::new(move |busy, _| match borrow(busy) {
        Some(Ok(token)) => Some(Box::new(token?)),
        _ => (busy < jobs.max(1)).then(|| Box::new(()) as _),
    })
}
