//! Runs NVRTC over one source, and again if that shows that it needs other headers.

use super::calls::{Attempt, CompileJob, Output, Precompiling, Unit};
use super::headers::{self, Finder, Headers, NO_FILES, Toolkit, as_written};
use super::{Settings, explain, layouts};
use crate::cache::{Roots, Watched, replace_words};
use crate::error::append_log;
use crate::format::listing::Findings;
use crate::input::clean_text;
use crate::tools::nvrtc::mistyped::check_kernel_names;
use crate::tools::{Executor, Tool};
use crate::{Error, ErrorKind, Input, InputKind, Result, Version};

/// Each run gets further than the last, but macros can go on making new names.
const MOST_RUNS: usize = 500;

/// Scouting costs a run, which does not pay for a single wrong guess.
const CORRECTIONS_BEFORE_SCOUTING: usize = 2;

/// A result, and either the headers that it depends on or the reason why those are not known.
type Finished = (Output, Result<Watched, String>);

pub(super) struct Runs<'a> {
    pub(super) source: &'a Input,
    pub(super) settings: &'a Settings,
    pub(super) flags: &'a [String],
    pub(super) nvrtc: &'a Tool,
    pub(super) release: Version,
    pub(super) roots: &'a Roots,
    pub(super) toolkit: &'a Toolkit,
    pub(super) executor: &'a Executor<'a>,
}

impl Runs<'_> {
    pub(super) fn until_settled(&self) -> Result<Finished> {
        let toolkit = self.toolkit;
        let (source, settings, runner) = (self.source, self.settings, self.executor.runner);
        let text = clean_text(source.name(), InputKind::CudaCpp, source.bytes())?;
        let precompiling =
            |prelude: &str| match runner.forbids_precompiling || settings.records_paths() {
                true => Precompiling::Never,
                false if headers::stands_on_cccl(prelude) => Precompiling::AtOnce,
                false => Precompiling::for_source(&text),
            };
        let finder = Finder::new(self.roots, &settings.options, toolkit, &runner.limits);
        let mut scouted = Findings::default();
        let headers_after = |prelude: &str, scouted: &Findings| {
            let mut headers = Headers::new(&finder, source, prelude.as_bytes())?;
            headers.guess_from(scouted);
            headers.guess_macro_includes(self.flags);
            Ok::<_, Error>(headers)
        };
        let mut prelude = headers::prelude(settings, &text, toolkit);
        let mut own_error = None;
        let (mut headers, mut corrections) = (headers_after(&prelude, &scouted)?, 0);
        if let Some(foreseen) = headers::foreseen_prelude(&prelude, &text, &headers.paths()) {
            headers.set_prelude(&foreseen);
            prelude = foreseen;
        }
        for _ in 0..MOST_RUNS {
            let attempt = self.run(headers.texts(), self.flags.into(), precompiling(&prelude))?;
            let Attempt { findings, outcome } = &attempt;
            if headers.correct(findings)? {
                corrections += 1;
                if corrections == CORRECTIONS_BEFORE_SCOUTING {
                    scouted = self.scout(&headers)?;
                    headers.guess_from(&scouted);
                }
                continue;
            }
            headers.check_readable(findings)?;
            let (opened, error) = (headers.opened_names(findings), outcome.as_ref().err());
            let revise =
                |error: &Error| headers::revised_prelude(&prelude, &opened, error.log(), toolkit);
            let Some(revised) = error.and_then(revise) else {
                return self.finish(&headers, attempt).map_err(|error| own_error.unwrap_or(error));
            };
            if headers::is_plain(&revised) {
                // If plain NVRTC fails too, this is the error that nvcc would give.
                own_error = self.finish(&headers, attempt).err();
            }
            headers = headers_after(&revised, &scouted)?;
            prelude = revised;
        }
        let message = format!("its macros still name new headers after {MOST_RUNS} runs of NVRTC");
        Err(Error::new(ErrorKind::LimitExceeded, message)
            .with_input(source.name())
            .with_fix("write the headers' names without macros"))
    }

    /// Lets NVRTC read the files by itself, only to learn which names the macros make.
    fn scout(&self, headers: &Headers) -> Result<Findings> {
        let folders = self.roots.folders(0..self.roots.cuda.end).iter();
        let folders =
            folders.filter_map(|folder| Some(format!("--include-path={}", folder.to_str()?)));
        let flags = self.flags.iter().filter(|flag| *flag != NO_FILES).cloned().chain(folders);
        Ok(self.run(headers.texts_for_scouting(), flags.collect(), Precompiling::Never)?.findings)
    }

    /// The first of `texts` is the source.
    fn run(
        &self,
        texts: Vec<(String, Vec<u8>)>,
        flags: Vec<String>,
        precompiling: Precompiling,
    ) -> Result<Attempt> {
        let (settings, mut texts) = (self.settings, texts.into_iter());
        let (path, text) = texts.next().unwrap_or_default();
        let expressions = settings.options.instantiate.clone();
        let job = CompileJob {
            unit: Unit { path, text: text.into(), flags, expressions },
            headers: texts.map(|(name, text)| (name, text.into())).collect(),
            base: self.roots.base.clone().filter(|_| settings.records_paths()),
            emit: settings.emit,
            precompiling,
        };
        let (Attempt { findings, mut outcome }, printed) =
            self.executor.run(&self.nvrtc.file, job)?;
        if let Ok(output) = &mut outcome {
            append_log(&mut output.log, &printed);
        }
        let outcome = outcome.map_err(|error| error.with_log(&printed).with_names(as_written));
        Ok(Attempt { findings, outcome })
    }

    /// Checks the last run, and gives its log the caller's name for the source and absolute paths
    /// for the headers.
    fn finish(
        &self,
        headers: &Headers,
        Attempt { findings, outcome }: Attempt,
    ) -> Result<Finished> {
        let names = headers.names_for_the_caller(self.source);
        let rename = |text: &str| explain::as_text(&replace_words(&as_written(text), &names));
        let mut output = self.check(headers, &findings, outcome).map_err(|error| {
            let message = rename(error.message());
            error.with_names(rename).with_input(self.source.name()).with_message(message)
        })?;
        output.log = rename(&output.log);
        output.facts.included_files = headers.included_files(&findings);
        Ok((output, headers.watched(&findings)))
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
        let line_of = |file: &str, line| headers.line_of(file, line);
        let output = outcome.or_else(|error| {
            let error = explain::of_expression(error, &self.settings.options.instantiate)?;
            let opened = headers.opened_names(findings);
            Err(explain::failure(
                error,
                self.release,
                findings.column,
                &line_of,
                (&opened, self.toolkit),
            ))
        })?;
        layouts::check(&output.log, &line_of)?;
        check_kernel_names(&output.image)?;
        if !findings.is_whole {
            headers.check_unlisted(self.flags)?;
        }
        Ok(output)
    }
}
