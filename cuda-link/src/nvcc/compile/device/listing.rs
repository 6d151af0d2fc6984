//! What a run of the unchanged file tells of its device code.

use std::collections::HashSet;
use std::fs;

use super::runs::{self, Purpose, Run, Runs};
use super::source::Source;
use crate::bulk;
use crate::exec::cores;
use crate::exec::seats::Seat;
use crate::format::cpp::{DeviceCode, ModuleId};
use crate::format::{Item, Mergeable, Outline};
use crate::nvcc::halt::{Halt, Outcome, plain};

/// Each thread that reads the listing gets this much. CUTLASS's have over 100 MB.
const BYTES_PER_THREAD: usize = 4 << 20;

pub(super) struct Listing {
    pub(super) code: DeviceCode,
    pub(super) module_id: String,
    /// Takes the module id out of names. Line information spells them in bytes, and so keeps it.
    pub(super) in_names: ModuleId,
}

/// A run of the front end alone, which has the step's warnings and stubs.
pub(super) struct Survey {
    pub(super) run: Run,
    pub(super) listing: Listing,
}

impl Listing {
    pub(super) fn of(run: &Run, source: &Source) -> Outcome<Self> {
        // A hit would lose such a message, since only the front end runs then.
        let is_of_front_end = |line: &String| {
            line.contains("-D: ") || line.starts_with("Remark: ") || line.ends_with(": here")
        };
        if !run.ran.log.first_lines().iter().all(is_of_front_end) {
            return plain("the optimiser has something to say");
        }
        let Some((file, _)) = source.step.module_id_file() else {
            return plain("it has no module id");
        };
        let (module_id, text) = (fs::read_to_string(file)?, run.read(runs::DEVICE_CODE)?);
        let in_names =
            if source.keeps_lines { ModuleId::default() } else { ModuleId::new(&module_id) };
        let threads = (1 + text.len() / BYTES_PER_THREAD).min(cores::count());
        let code = DeviceCode::read(&text, &in_names, threads).or_else(plain)?;
        if code.kernels().next().is_none() {
            return plain("it has no kernel");
        }
        Ok(Self { code, module_id, in_names })
    }

    /// Checks that the PTX of the file, or of a copy, has what the listing has and no more.
    pub(super) fn check<'a>(&self, outline: &'a Outline) -> Outcome<Mergeable<'a>> {
        let kernels = outline.items.iter().filter(|item| item.is_kernel()).map(Item::name);
        if HashSet::<_>::from_iter(kernels) != self.code.kernels().collect() {
            return plain("its kernels depend on each other's bodies");
        }
        let module = Mergeable::of(outline).map_err(Halt::Plain)?;
        let mut kept = module.kept().iter().map(|&place| outline.items[place].name());
        match kept.find(|name| self.code.find(name).is_none()) {
            Some(name) => plain(format!("its PTX has {name}, which the front end does not list")),
            None => Ok(module),
        }
    }
}

impl Survey {
    /// Lets the host's compiler start, too.
    pub(super) fn make(
        runs: &Runs,
        source: &Source,
        seat: Option<Seat>,
        is_spoilt: &dyn Fn() -> bool,
    ) -> Outcome<Self> {
        let run = runs.run(Purpose::Survey, seat.as_ref(), is_spoilt)?;
        drop(seat);
        runs.confirm_id()?;
        // The front end would say the same in nvcc's own step.
        if bulk::find(&run.ran.log.stderr, b"detected in the compilation of").is_some() {
            source.unit.session.check(source.step, run.ran.clone())?;
        }
        let run = run.succeeded()?;
        runs.provide_stubs(&run)?;
        Ok(Self { listing: Listing::of(&run, source)?, run })
    }
}
