//! One source through NVRTC, again and again until each `#include` means what it would to nvcc.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;

use nvrtc_sys::Nvrtc;

use super::precompiled::Precompiled;
use super::program::{Unit, load, release};
use super::redirect::Redirects;
use super::run::Run;
use crate::engine::cpp::SourceFacts;
use crate::engine::{Job, ToolFile, Watched, on_deep_stack, wire_struct};
use crate::nvrtc::headers::Headers;
use crate::nvrtc::listing::Listing;
use crate::nvrtc::{Emit, explain};
use crate::{Error, ErrorKind, Limits, Result};

pub(crate) struct CompileJob {
    /// What the caller calls the source.
    pub(crate) name: String,
    pub(crate) unit: Unit,
    pub(crate) headers: Headers,
    pub(crate) emit: Emit,
    pub(crate) limits: Limits,
    pub(crate) may_precompile: bool,
}

wire_struct!(CompileJob { name, unit, headers, emit, limits, may_precompile });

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

    fn run(&self, library: &ToolFile) -> Result<Made> {
        let rename = |text: &str| explain::as_text(&text.replace(&self.unit.path, &self.name));
        let made = self.compile(load(library)?, library).map_err(|error| {
            let error = error.with_names(rename).with_input(&self.name);
            let message = rename(error.message());
            error.with_message(message)
        })?;
        Ok(Made { log: rename(&made.log), ..made })
    }

    fn run_in_host(self, library: ToolFile) -> Result<Made> {
        on_deep_stack(move || self.run(&library))
    }
}

impl CompileJob {
    fn compile(&self, api: &Nvrtc, library: &ToolFile) -> Result<Made> {
        let (unit, mut headers, start) = (&self.unit, self.headers.clone(), SystemTime::now());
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
                | headers.agree_with_cccl(&run.listing, run.outcome.is_err()))
            {
                break (run, precompiled);
            }
        };

        self.limits.check_include_depth(run.listing.depth)?;
        if let Some(function) = &run.listing.host_launcher {
            let message = format!("`{function}` launches a kernel");
            return Err(explain::host_code(Error::new(ErrorKind::Rejected, message), ""));
        }
        let (log, known) =
            precompiled.as_ref().map(|it| (it.log.clone(), it.watched.clone())).unwrap_or_default();
        let log = log
            + &run.outcome.clone().or_else(|error| {
                let line_of = |file: &str, line| self.line_of(&headers, file, line);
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

    fn line_of(&self, headers: &Headers, file: &str, line: u32) -> Option<String> {
        let in_memory =
            if file == self.unit.path { Some(&*self.unit.text) } else { headers.text_of(file) };
        let read = || Path::new(file).is_file().then(|| std::fs::read(file).ok())?;
        let text = in_memory.map(<[u8]>::to_vec).or_else(read)?;
        String::from_utf8_lossy(&text).lines().nth(line.checked_sub(1)? as usize).map(Into::into)
    }
}
