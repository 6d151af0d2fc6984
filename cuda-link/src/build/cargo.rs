//! What Cargo tells a build script, and what the script tells Cargo.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};

use cuda_dyn::{Component, Search};

use super::terminal::Terminal;
use crate::cache::kind_of;
use crate::exec::file::VARIABLES;
use crate::exec::{lock, seats, slot};
use crate::{Error, Result};

pub(super) struct Cargo {
    pub(super) out_dir: PathBuf,
    pub(super) is_docs_rs: bool,
    pub(super) is_cross: bool,
    pub(super) target: Option<String>,
    /// How many jobs `-j` allows.
    pub(super) jobs: usize,
    pub(super) terminal: Option<Terminal>,
}

/// What the builds of this script have said, so that each thing is said once.
static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

impl Cargo {
    pub(super) fn connect() -> Result<Self> {
        let variable = std::env::var_os;
        let out_dir = variable("OUT_DIR").map(PathBuf::from).ok_or_else(|| {
            Error::invalid("OUT_DIR is not set")
                .with_fix("call this from build.rs; elsewhere, link with `Emit::Fatbin`")
        })?;
        static JOBSERVER: Once = Once::new();
        let jobs = std::env::var("NUM_JOBS").ok().and_then(|count| count.parse().ok());
        JOBSERVER.call_once(|| share_cores(jobs));
        // A static build for the same machine, as with musl, has the same GPU.
        let machine = |name| Some(variable(name)?.to_str()?.rsplit_once('-')?.0.to_owned());
        let is_cross = machine("HOST") != machine("TARGET");
        let is_docs_rs = variable("DOCS_RS").is_some_and(|value| value == "1");
        let target = std::env::var("TARGET").ok();
        let (jobs, terminal) = (jobs.unwrap_or(usize::MAX).max(1), Terminal::of_cargo());
        Ok(Self { out_dir, is_docs_rs, is_cross, target, jobs, terminal })
    }

    pub(super) fn watch_variables(&self, names: &[&str]) {
        names.iter().for_each(|name| self.tell("rerun-if-env-changed", name));
    }

    /// Watches each variable that steers the search for `components`, or NVIDIA's tools.
    pub(super) fn watch_search_for(&self, components: &[&Component]) {
        // An editor and a shell differ in `PATH`, and would take turns to rebuild the crate. So it
        // counts only if it led to CUDA.
        let is_on_path = |component: &&Component| {
            let found = Search::new().find_set([*component]);
            found.is_ok_and(|[found]| found.found_via().as_str() == "PATH")
        };
        let mut of_search = Search::variables();
        if !components.iter().any(is_on_path) {
            of_search.retain(|name| name != "PATH");
        }
        self.watch_variables(VARIABLES);
        self.watch_variables(&Vec::from_iter(of_search.iter().map(String::as_str)));
    }

    /// Watches the list of names in a folder, but not the files. Tells whether that can be done.
    ///
    /// Cargo takes the newest time in a folder, and passes over what it can't look at. Under a name
    /// of the greatest length, the path of each entry is too long, so only the folder's own time is
    /// left. A Cargo that shortened the name would merely watch more.
    pub(super) fn watch_names_in(&self, real_folder: &Path) -> bool {
        const LONGEST_PATH: usize = 4095;
        let name = real_folder.file_name().and_then(|name| name.to_str());
        let Some((folder, name)) =
            real_folder.to_str().zip(name).filter(|_| cfg!(target_os = "linux"))
        else {
            return false;
        };
        let padding = LONGEST_PATH.saturating_sub(folder.len() + "/..".len() + name.len()).max(1);
        self.watch(format!("{folder}/..{}{name}", "/".repeat(padding)).as_ref());
        true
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

    /// Shows a compiler's warning, which may have several lines, to those who can fix it.
    pub(super) fn warn(&self, source: &str, warning: &str) {
        let text =
            if warning.contains(source) { warning.into() } else { format!("{source}: {warning}") };
        // Cargo hides the warnings of a crate that it has fetched, and marks that crate's folder.
        let manifest =
            std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from).unwrap_or_default();
        let is_marked = |folder: &Path| {
            [".cargo-ok", ".cargo-checksum.json"].iter().any(|mark| folder.join(mark).exists())
        };
        self.show(&text, self.terminal.as_ref().filter(|_| !manifest.ancestors().any(is_marked)));
    }

    /// Shows a warning about this machine, which is for whoever builds.
    pub(super) fn warn_of_set_up(&self, warning: &str) {
        self.show(warning, self.terminal.as_ref());
    }

    /// Shows the first warning of its kind about the cache or the cluster. Every source meets those.
    pub(super) fn warn_of_cache(&self, warning: &str) {
        if lock(&TOLD).insert(format!("a warning that {}", kind_of(warning))) {
            self.warn_of_set_up(warning);
        }
    }

    /// Cargo would repeat a warning on every later build, so it gets only those that we can't show.
    fn show(&self, text: &str, terminal: Option<&Terminal>) {
        if !lock(&TOLD).insert(text.into()) {
            return;
        }
        for line in text.lines().map(|line| line.replace(char::is_control, " ")) {
            match terminal {
                Some(terminal) => terminal.warn(&line),
                None => say(&format!("cargo:warning={line}\n")),
            }
        }
    }

    pub(super) fn tell(&self, what: &str, text: &str) {
        // Cargo refuses the form with two colons from a crate that supports Rust before 1.77.
        let line = format!("cargo:{what}={text}\n");
        if lock(&TOLD).insert(line.clone()) {
            say(&line);
        }
    }
}

/// If Cargo has gone, there is no one to tell.
fn say(line: &str) {
    let _ = io::stdout().write_all(line.as_bytes());
}

/// Links and nvcc's steps both borrow from Cargo's jobserver. Where that can't be polled, links are
/// allowed as many jobs as `-j` is.
fn share_cores(jobs: Option<usize>) {
    // SAFETY: only a build script has `NUM_JOBS`, and Cargo leaves the descriptors that it names
    // open for one. They are checked to be pipes, are copied before use, and this runs once.
    let client = jobs.and_then(|_| unsafe { jobserver::Client::from_env_ext(true) }.client.ok());
    client.clone().into_iter().for_each(seats::borrow_from);
    let jobs = jobs.unwrap_or(usize::MAX);
    let borrow =
        move |busy| client.as_ref().filter(|_| busy > 0).map(jobserver::Client::try_acquire);
    // The script itself stands for the first job.
    slot::borrow_from(Box::new(move |busy, _| match borrow(busy) {
        Some(Ok(token)) => Some(Box::new(token?)),
        _ => (busy < jobs.max(1)).then(|| Box::new(()) as _),
    }));
}
