//! The runs of `cicc` that stand for one step. Each has files of its own.

use std::cell::Cell;
use std::fs;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::bulk;
use crate::exec::file::Digest;
use crate::exec::seats::Seat;
use crate::exec::settings;
use crate::format::replace;
use crate::nvcc::compile::module_id;
use crate::nvcc::compile::unit::Unit;
use crate::nvcc::halt::{Halt, Outcome, plain};
use crate::nvcc::plan::{Step, Words};
use crate::nvcc::process::{Attempt, Ran};
use crate::nvcc::session::{Work, want};
use crate::options::releases::{Releases, since};

pub(super) const PTX: &str = "-o";
pub(super) const DEVICE_CODE: &str = "--gen_device_file_name";
const STUBS: &str = "--stub_file_name";
const HOST_CODE: &str = "--gen_c_file_name";
const MODULE_ID: &str = "--module_id_file_name";

/// A copy leaves out bodies, so these say that something is unreachable or never used.
const WARNINGS_OF_COPIES: &str = "111,128,177,185,550";

/// The front end can stop before it writes any code.
const STOPS_EARLY: Releases = since(12, 6);

pub(super) struct Runs<'a> {
    pub(super) step: &'a Step,
    pub(super) unit: &'a Unit<'a>,
    /// Once it is set, no run is wanted any more.
    pub(super) is_decided: AtomicBool,
    /// The count of shares, if the user chose one.
    pub(super) forced_shares: Option<usize>,
    /// The module id that the runs get, if they are not to wait for the real one.
    guessed_id: Option<&'a str>,
}

/// What a run is for.
#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    Whole,
    /// The front end alone reads the whole file, for its warnings, its stubs and its device code.
    Survey,
    /// It compiles this text in the file's place, for the PTX alone.
    Copy(&'a [u8]),
}

pub(super) struct Run {
    pub(super) ran: Ran,
    words: Vec<String>,
}

impl Run {
    /// The file that it wrote for this flag.
    pub(super) fn read(&self, flag: &str) -> Outcome<Vec<u8>> {
        Ok(fs::read(self.words.value(flag).unwrap_or_default())?)
    }

    /// The whole file's run is the one to tell of an error.
    pub(super) fn succeeded(self) -> Outcome<Self> {
        if self.ran.log.status == 0 {
            return Ok(self);
        }
        let log = String::from_utf8_lossy(&self.ran.log.stderr);
        let error = log.lines().find(|line| line.contains("error")).unwrap_or_default();
        plain(format!("a part of it does not compile: {error}"))
    }
}

impl Drop for Run {
    /// The device code of one CUTLASS file takes over 100 MB.
    fn drop(&mut self) {
        let _ = self.words.value(DEVICE_CODE).map(fs::remove_file);
    }
}

impl<'a> Runs<'a> {
    pub(super) fn new(step: &'a Step, unit: &'a Unit, guessed_id: Option<&'a str>) -> Self {
        let forced_shares = settings::shares().ok().flatten();
        Self { step, unit, is_decided: AtomicBool::new(false), forced_shares, guessed_id }
    }

    pub(super) fn is_unwanted(&self) -> bool {
        let is_misguessed = || {
            self.guess().is_some_and(|(file, id)| {
                self.unit.session.digest_of(file).is_some_and(|real| real != id)
            })
        };
        self.is_decided.load(SeqCst) || self.unit.session.is_unwanted(self.step) || is_misguessed()
    }

    /// The file that will have the real module id, and the digest of the one that we guess.
    fn guess(&self) -> Option<(&str, Digest)> {
        Some((self.step.module_id_file()?.0, blake3::hash(self.guessed_id?.as_bytes()).into()))
    }

    /// Waits for the real module id, and stops if the runs had another.
    pub(super) fn confirm_id(&self) -> Outcome<()> {
        match self.guess() {
            Some((file, id)) if self.unit.session.wait_for(self.step, &[file.into()])? != [id] => {
                Err(Halt::Stopped)
            }
            _ => Ok(()),
        }
    }

    /// Runs nvcc's own step. Its failure is the step's.
    pub(super) fn whole(&self) -> Outcome<Run> {
        let run = self.run(Purpose::Whole, None, &|| false)?;
        self.unit.session.check(self.step, run.ran.clone()).and(Ok(run))
    }

    /// Without a seat it waits for one. With one, it stops for good if memory gets short.
    pub(super) fn run(
        &self,
        purpose: Purpose,
        seat: Option<&Seat>,
        is_spoilt: &dyn Fn() -> bool,
    ) -> Outcome<Run> {
        let runner = &self.unit.session.runner;
        loop {
            let words = self.words(purpose)?;
            let (has_id, has_other_id) =
                (Cell::new(!words.has(module_id::GENERATE)), Cell::new(false));
            let is_unwanted = |process: Option<u32>| {
                if let Some(is_same) =
                    process.filter(|_| !has_id.get()).and_then(|id| self.share_id(&words, id))
                {
                    has_id.set(true);
                    has_other_id.set(!is_same);
                }
                has_other_id.get() || self.is_unwanted() || is_spoilt()
            };
            let ran = match seat.map(|seat| runner.attempt(&words, seat, &is_unwanted)) {
                None => runner.run(&words, want(self.step), &is_unwanted),
                Some(Ok(Attempt::Ran(ran))) => Ok(ran),
                Some(Ok(_)) => Err(Halt::Stopped),
                Some(Err(halt)) => Err(halt),
            };
            if !has_other_id.get() {
                return ran.map(|ran| Run { ran: self.unit.session.spend(self.step, ran), words });
            }
        }
    }

    fn words(&self, purpose: Purpose) -> Outcome<Vec<String>> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let (step, session) = (self.step, self.unit.session);
        let own = format!("{}/{}-{}", session.scratch, step.index, COUNT.fetch_add(1, SeqCst));
        let mut words = step.words.clone();
        let mut files = vec![PTX, HOST_CODE, STUBS, DEVICE_CODE];
        match purpose {
            Purpose::Whole if step.against_spreading().is_some() => {
                files.retain(|flag| words.has(flag))
            }
            Purpose::Whole => {}
            Purpose::Survey
                if session.release.is_some_and(|release| STOPS_EARLY.contains(release)) =>
            {
                words.insert(1, "--device-syntax-only".into())
            }
            Purpose::Survey => words.insert(1, "-lto".into()),
            Purpose::Copy(text) => {
                for flag in files.split_off(1) {
                    words.iter().position(|word| word == flag).map(|at| words.drain(at..at + 2));
                }
                let input = format!("{own}.ii");
                fs::write(&input, text)?;
                // Of two flags for one warning, the later counts.
                let at = words.iter().position(|word| *word == step.operand).unwrap_or(1);
                words.splice(at..=at, ["--diag_suppress".into(), WARNINGS_OF_COPIES.into(), input]);
            }
        }
        match step.module_id_file() {
            Some((file, true)) if session.has(file) => {
                words.retain(|word| word != module_id::GENERATE)
            }
            Some((_, true)) => files.push(MODULE_ID),
            _ => {}
        }
        if let Some(id) = self.guessed_id {
            fs::write(format!("{own}{MODULE_ID}"), id)?;
            files.push(MODULE_ID);
        }
        files.into_iter().for_each(|flag| words.set(flag, &format!("{own}{flag}")));
        Ok(words)
    }

    /// Once a run has written its module id, gives the other runs and targets theirs. Tells whether
    /// that is the one that this run is using.
    fn share_id(&self, words: &Vec<String>, process: u32) -> Option<bool> {
        let drawn = fs::read_to_string(words.value(MODULE_ID)?).ok().filter(|id| !id.is_empty())?;
        let (file, _) = self.step.module_id_file()?;
        self.unit
            .session
            .provide(file, module_id::steady(&drawn, process, self.unit.seed()).as_bytes())
            .ok()?;
        Some(fs::read_to_string(file).ok()? == drawn)
    }

    /// Lets the host's compiler start.
    pub(super) fn provide_stubs(&self, run: &Run) -> Outcome<()> {
        let (Some(file), Some(own)) = (self.step.words.value(STUBS), run.words.value(STUBS)) else {
            return Ok(());
        };
        // The stubs name their own file, which debug information would keep.
        let name = file.rsplit('/').next().unwrap_or(file);
        self.unit
            .session
            .provide(file, &replace(&run.read(STUBS)?, own.as_bytes(), name.as_bytes()))
    }

    /// Makes a run's files the step's, with `ptx` in the place of its own.
    pub(super) fn adopt(&self, run: &Run, ptx: &[u8]) -> Outcome<Work> {
        self.provide_stubs(run)?;
        if let Some(file) = self.step.words.value(PTX) {
            self.unit.session.provide(file, ptx)?;
        }
        let kernels = bulk::find_iter(ptx, ".entry ").count() as u64;
        Ok(Work { kernels, ..run.ran.clone().into() })
    }
}
