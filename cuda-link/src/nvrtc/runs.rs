//! Runs NVRTC over one source, and again if that shows that it needs other headers.

use super::calls::{Attempt, CompileJob, Output, Precompiling, Unit};
use super::explain;
use super::flow::Request;
use super::headers::{self, Finder, Headers, Toolkit, as_written};
use super::listing::Findings;
use crate::engine::cache::replace_words;
use crate::engine::cpp::SourceFacts;
use crate::engine::input::clean_text;
use crate::engine::{Executor, Roots, Tool, Watched};
use crate::error::append_log;
use crate::{Error, ErrorKind, InputKind, Result, Version};

/// Each run gets further than the last, but macros can go on making new names.
const MOST_RUNS: usize = 500;

pub(super) struct Made {
    pub(super) image: Vec<u8>,
    pub(super) log: String,
    pub(super) facts: SourceFacts,
    /// Or why the result can't be cached.
    pub(super) watched: Result<Watched>,
}

pub(super) struct Runs<'a> {
    pub(super) request: Request<'a>,
    pub(super) flags: &'a [String],
    pub(super) nvrtc: &'a Tool,
    pub(super) release: Version,
    pub(super) roots: &'a Roots,
    pub(super) executor: &'a Executor<'a>,
}

impl Runs<'_> {
    pub(super) fn make(&self, toolkit: &Toolkit) -> Result<Made> {
        let (Request { source, settings, .. }, runner) = (self.request, self.executor.runner);
        let text = clean_text(source.name(), InputKind::CudaCpp, source.bytes())?;
        let precompiling = match runner.forbids_precompiling || settings.records_paths() {
            true => Precompiling::Never,
            false => Precompiling::for_source(&text),
        };
        let finder = Finder::new(self.roots, &settings.cpp, toolkit);
        let headers_after =
            |prelude: &[u8]| Headers::new(&finder, source, prelude, self.flags, &runner.limits);
        let mut prelude = headers::prelude(settings, &text, toolkit);
        let mut headers = headers_after(&prelude)?;
        for _ in 0..MOST_RUNS {
            let Attempt { findings, outcome } = self.run(&headers, precompiling)?;
            if headers.correct(&findings)? {
                continue;
            }
            headers.check_readable(&findings)?;
            let Some(revised) =
                headers::revised_prelude(&prelude, &findings, outcome.as_ref().err())
            else {
                return self.finish(&headers, &findings, outcome);
            };
            headers = headers_after(&revised)?;
            prelude = revised;
        }
        let message = format!("its macros still name new headers after {MOST_RUNS} runs of NVRTC");
        Err(Error::new(ErrorKind::LimitExceeded, message)
            .with_input(source.name())
            .with_fix("write the headers' names without macros"))
    }

    fn run(&self, headers: &Headers, precompiling: Precompiling) -> Result<Attempt> {
        let (settings, mut texts) = (self.request.settings, headers.texts().into_iter());
        let (path, text) = texts.next().unwrap_or_default();
        let (flags, expressions) = (self.flags.to_vec(), settings.cpp.expressions.clone());
        let job = CompileJob {
            unit: Unit { path, text, flags, expressions },
            headers: texts.collect(),
            base: self.roots.base.clone().filter(|_| settings.records_paths()),
            emit: settings.emit,
            precompiling,
        };
        let (Attempt { findings, outcome }, printed) = self.executor.run(&self.nvrtc.file, job)?;
        let outcome = outcome.map_err(|error| error.with_log(&printed).with_names(as_written));
        let outcome = outcome.map(|mut output| {
            append_log(&mut output.log, &printed);
            output
        });
        Ok(Attempt { findings, outcome })
    }

    /// The log has the caller's name for the source, and absolute paths for the headers.
    fn finish(
        &self,
        headers: &Headers,
        findings: &Findings,
        outcome: Result<Output>,
    ) -> Result<Made> {
        let source = self.request.source;
        let names = headers.names_for_the_caller(source);
        let rename = |text: &str| explain::as_text(&replace_words(&as_written(text), &names));
        let Output { image, log, real_names } =
            self.check(headers, findings, outcome).map_err(|error| {
                let error = error.with_names(rename).with_input(source.name());
                let message = rename(error.message());
                error.with_message(message)
            })?;
        let facts = SourceFacts { real_names, included_files: headers.included_files(findings) };
        Ok(Made { image, log: rename(&log), facts, watched: headers.watched(findings) })
    }

    fn check(
        &self,
        headers: &Headers,
        findings: &Findings,
        outcome: Result<Output>,
    ) -> Result<Output> {
        self.executor.runner.limits.check_include_depth(findings.depth as usize)?;
        if let Some(function) = &findings.host_launcher {
            let message = format!("`{function}` launches a kernel");
            return Err(explain::host_code(Error::new(ErrorKind::Rejected, message), ""));
        }
        let output = outcome.or_else(|error| {
            let error = explain::of_expression(error, &self.request.settings.cpp.expressions)?;
            let line_of = |file: &str, line| headers.line_of(file, line);
            Err(explain::failure(error, self.release, findings.column, &line_of))
        })?;
        if !findings.is_whole {
            headers.check_unlisted(self.flags)?;
        }
        Ok(output)
    }
}
