//! One source through NVRTC, again and again until each `#include` means what it would to nvcc.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use nvrtc_sys::Nvrtc;

use super::precompiled::Precompiled;
use super::program::{Unit, load, release};
use super::redirect::Redirects;
use super::run::Run;
use crate::engine::cache::{replace_words, spell};
use crate::engine::cpp::SourceFacts;
use crate::engine::{Job, ToolFile, Watched, on_deep_stack, wire_struct};
use crate::nvrtc::headers::Headers;
use crate::nvrtc::listing::Listing;
use crate::nvrtc::{Emit, explain};
use crate::{Error, ErrorKind, Limits, Result};

pub(crate) struct CompileJob {
    /// What the caller calls the source.
    pub(crate) name: String,
    /// Its path is absolute, and its flags lack the folders.
    pub(crate) unit: Unit,
    pub(crate) headers: Headers,
    pub(crate) is_file: bool,
    /// The caller's working directory. NVRTC gets paths relative to it, so that the result is the
    /// same wherever a project lies.
    pub(crate) base: Option<PathBuf>,
    pub(crate) emit: Emit,
    pub(crate) limits: Limits,
    pub(crate) may_precompile: bool,
}

wire_struct!(CompileJob { name, unit, headers, is_file, base, emit, limits, may_precompile });

pub(crate) struct Made {
    pub(crate) image: Vec<u8>,
    pub(crate) log: String,
    pub(crate) facts: SourceFacts,
    /// Or why the result can't be cached.
    pub(crate) watched: Result<Watched>,
}

wire_struct!(Made { image, log, facts, watched });

impl Job for CompileJob {
    type Output = Made;
    const NAME: &'static str = "nvrtc-compile";
    /// Four minutes: a short source may instantiate a large library.
    const UNSEEN_BYTES: usize = 240 << 10;

    /// The size of a source says little of what it includes and instantiates.
    fn expected_memory(&self) -> u64 {
        256 * crate::engine::MIB + 2048 * self.unit.text.len().min(1 << 20) as u64
    }

    fn run(&self, library: &ToolFile) -> Result<Made> {
        // This is a worker, which runs one job at a time.
        let _ = self.base.as_ref().map(std::env::set_current_dir);
        self.run_here(library)
    }

    fn run_in_host(self, library: ToolFile) -> Result<Made> {
        on_deep_stack(move || self.run_here(&library))
    }
}

impl CompileJob {
    fn run_here(&self, library: &ToolFile) -> Result<Made> {
        let is_at_base = || self.base.is_none() || std::env::current_dir().ok() == self.base;
        let made = is_at_base().then(|| self.run_from(self.base.as_deref(), library));
        made.filter(|_| is_at_base()).unwrap_or_else(|| {
            let moved = Error::new(ErrorKind::NotSupported, "the working directory changed");
            Ok(Made { watched: Err(moved), ..self.run_from(None, library)? })
        })
    }

    fn run_from(&self, base: Option<&Path>, library: &ToolFile) -> Result<Made> {
        let mut unit = self.unit.clone();
        unit.flags.extend(self.headers.flags(base)?);
        if self.is_file {
            unit.path = spell(base, unit.path.as_ref()).to_string_lossy().into();
        }
        // The log has the caller's name for the source, and absolute paths for the headers.
        let mut names = vec![(unit.path.clone(), self.name.clone())];
        let made = self.compile((load(library)?, library), &unit, &mut names);
        let rename = |text: &str| explain::as_text(&replace_words(text, &names));
        let made = made.map_err(|error| {
            let error = error.with_names(rename).with_input(&self.name);
            let message = rename(error.message());
            error.with_message(message)
        })?;
        Ok(Made { log: rename(&made.log), ..made })
    }

    fn compile(
        &self,
        (api, library): (&Nvrtc, &ToolFile),
        unit: &Unit,
        names: &mut Vec<(String, String)>,
    ) -> Result<Made> {
        let (mut headers, start) = (self.headers.clone(), SystemTime::now());
        let mut redirects = Redirects::new(&self.headers, &self.limits);
        let (run, precompiled) = loop {
            // It would not notice an edit to a redirected file.
            let may_precompile = self.may_precompile && redirects.files.is_empty();
            let precompiled =
                may_precompile.then(|| Precompiled::of((api, library), unit, &headers)).flatten();
            let run = match &precompiled {
                Some(it) => Run::new(api, (unit, &headers), &it.flags(), &it.listing)?,
                None => Run::new(api, (unit, &headers), &[], &Listing::default())?,
            };
            if !(redirects.add(&run, &mut headers)?
                | headers.revise_prelude(&run.listing, run.outcome.as_ref().err()))
            {
                break (run, precompiled);
            }
        };

        names.extend(run.relative_names(&headers));
        self.limits.check_include_depth(run.listing.depth)?;
        if let Some(function) = &run.listing.host_launcher {
            let message = format!("`{function}` launches a kernel");
            return Err(explain::host_code(Error::new(ErrorKind::Rejected, message), ""));
        }
        let (log, known) =
            precompiled.as_ref().map(|it| (it.log.clone(), it.watched.clone())).unwrap_or_default();
        let log = log
            + &run.outcome.clone().or_else(|error| {
                let line_of = |file: &str, line| line_of(unit, &headers, file, line);
                let error = explain::of_expression(error, &unit.expressions)?;
                Err(explain::failure(error, release(api)?, run.listing.column, &line_of))
            })?;
        let files = run.files(&headers).into_iter().chain(redirects.files.values().cloned());
        let real_name = |it: &String| Ok((it.clone(), run.program.real_name(it)?));
        let real_names = unit.expressions.iter().map(real_name).collect::<Result<_>>()?;
        Ok(Made {
            image: run.program.image(self.emit).map_err(|error| error.with_log(&log))?,
            facts: SourceFacts {
                real_names,
                included_files: BTreeSet::from_iter(files).into_iter().collect(),
            },
            watched: run.watched(&headers, start, known, redirects.places(&run)),
            log,
        })
    }
}

fn line_of(unit: &Unit, headers: &Headers, file: &str, line: u32) -> Option<String> {
    let in_memory = if file == unit.path { Some(&*unit.text) } else { headers.text_of(file) };
    let read = || Path::new(file).is_file().then(|| std::fs::read(file).ok())?;
    let text = in_memory.map(<[u8]>::to_vec).or_else(read)?;
    String::from_utf8_lossy(&text).lines().nth(line.checked_sub(1)? as usize).map(Into::into)
}
