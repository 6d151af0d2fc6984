//! One run of NVRTC over a source whose headers are all in memory.

use std::path::PathBuf;

use bytes::Bytes;

use super::precompiled::{Precompiled, Precompiling};
use super::program::{Unit, load};
use super::run::Run;
use crate::exec::{Job, ToolFile, on_deep_stack};
use crate::format::listing::{Findings, Listing};
use crate::tools::nvrtc::{Emit, SourceFacts};
use crate::{Error, Result};

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct CompileJob {
    pub(crate) unit: Unit,
    /// The name and the text of each header.
    pub(crate) headers: Vec<(String, Bytes)>,
    /// The caller's working directory, which NVRTC writes into line information.
    #[serde(with = "crate::any_path::option")]
    pub(crate) base: Option<PathBuf>,
    pub(crate) emit: Emit,
    pub(crate) precompiling: Precompiling,
}

/// A run that fails has findings too, and they may show that it should be made again.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Attempt {
    pub(crate) findings: Findings,
    pub(crate) outcome: Result<Output>,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Output {
    pub(crate) image: Bytes,
    pub(crate) log: String,
    pub(crate) facts: SourceFacts,
}

impl Job for CompileJob {
    type Output = Attempt;
    const NAME: &'static str = "nvrtc-compile";

    /// Four minutes more than the source's size gives: a short one may instantiate a large library.
    fn timed_bytes(&self, _: usize) -> usize {
        self.unit.text.len() + (240 << 10)
    }

    /// The size of a source says little of what it includes and instantiates.
    fn expected_memory(&self) -> u64 {
        256 * crate::exec::MIB + 2048 * self.unit.text.len().min(1 << 20) as u64
    }

    fn run(&self, library: &ToolFile) -> Result<Attempt> {
        // This is a worker, which runs one job at a time.
        let _ = self.base.as_ref().map(std::env::set_current_dir);
        self.run_here(library)
    }

    fn run_in_host(self, library: ToolFile) -> Result<Attempt> {
        on_deep_stack(move || self.run_here(&library))
    }
}

impl CompileJob {
    fn run_here(&self, library: &ToolFile) -> Result<Attempt> {
        let (api, input) = (load(library)?, (&self.unit, &*self.headers));
        let precompiled = Precompiled::of((api, library), input, self.precompiling);
        let Run { program, outcome, listing } = match &precompiled {
            Some(precompiled) => Run::new(api, input, &precompiled.flags(), &precompiled.listing)?,
            None => Run::new(api, input, &[], &Listing::default())?,
        };
        let outcome = outcome.and_then(|log| {
            let log =
                precompiled.map(|precompiled| precompiled.log.clone()).unwrap_or_default() + &log;
            let real_name =
                |expression: &String| Ok((expression.clone(), program.real_name(expression)?));
            let real_names = self.unit.expressions.iter().map(real_name).collect::<Result<_>>()?;
            let image = program.image(self.emit).map_err(|error| error.with_log(&log))?;
            let facts = SourceFacts { real_names, included_files: Vec::new() };
            Ok(Output { image: image.into(), log, facts })
        });
        let outcome = match outcome.map_err(Error::or_shortage) {
            Err(error) if error.is_out_of_resources() => return Err(error),
            outcome => outcome,
        };
        let mut findings = listing.findings;
        if self.base.is_some() && std::env::current_dir().ok() != self.base {
            findings.doubt = Some("the working directory changed".into());
        }
        Ok(Attempt { findings, outcome })
    }
}
