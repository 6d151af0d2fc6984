//! One source through NVRTC, again and again until each `#include` means what it would to nvcc.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use nvrtc_sys::Nvrtc;

use super::precompiled::Precompiled;
use super::program::{Unit, load, on_deep_stack, release};
use super::run::Run;
use crate::engine::cpp::SourceFacts;
use crate::engine::input::clean_text;
use crate::engine::{Job, ToolFile, Watched, wire_struct};
use crate::nvrtc::headers::Headers;
use crate::nvrtc::listing::{Include, Listing};
use crate::nvrtc::{Emit, explain};
use crate::{Error, ErrorKind, Input, InputKind, Limits, Result};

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

/// Names that NVRTC would take wrongly, each with the file that it must mean.
type Redirects = BTreeMap<String, PathBuf>;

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
        let (unit, mut headers, mut redirects) =
            (&self.unit, self.headers.clone(), Redirects::new());
        let start = std::time::SystemTime::now();
        let (run, first_log) = loop {
            // A redirected file is read here, and not by NVRTC.
            let may_precompile = self.may_precompile && redirects.is_empty();
            let precompiled =
                may_precompile.then(|| Precompiled::of((api, library), unit, &headers)).flatten();
            let (flags, listing, log) = match &precompiled {
                Some(it) => (it.flags(), it.listing.clone(), it.log.clone()),
                None => (Vec::new(), Listing::new(&unit.flags), String::new()),
            };
            let run = Run::new(api, (unit, &headers), &flags, listing)?.since(start);
            if !self.redirect(&run, &mut headers, &mut redirects)? {
                break (run, log);
            }
        };

        if let Some(function) = &run.listing.host_launcher {
            let message = format!("`{function}` launches a kernel");
            return Err(explain::host_code(Error::new(ErrorKind::Rejected, message), ""));
        }
        self.limits.check_include_depth(run.listing.depth)?;
        let mut files = run.files(&headers);
        files.extend(redirects.values().cloned());
        for file in &files {
            self.limits
                .check_size(&file.to_string_lossy(), file.metadata().map_or(0, |it| it.len()))?;
        }
        let log = first_log
            + &run.outcome.clone().or_else(|error| {
                let line_of = |file: &str, line| self.line_of(&headers, file, line);
                Err(explain::failure(error, release(api)?, run.listing.column, &line_of))
            })?;
        let redirected = run.listing.includes.iter().filter(|it| redirects.contains_key(&it.name));
        let their_places = redirected.flat_map(|include| self.headers.places(include)).collect();
        let real_name = |it: &String| Ok((it.clone(), run.program.real_name(it)?));
        let real_names = unit.expressions.iter().map(real_name).collect::<Result<_>>()?;
        Ok(Made {
            image: run.program.image(self.emit).map_err(|error| error.with_log(&log))?,
            facts: SourceFacts { real_names, included_files: files.into_iter().collect() },
            watched: run.watched(&headers, their_places),
            log,
        })
    }

    /// Mends what this run showed to be wrong, and tells whether there was any such thing: a file of
    /// the caller's that one of our stand-ins hid, or one in an encoding that NVRTC can't read.
    fn redirect(
        &self,
        run: &Run,
        headers: &mut Headers,
        redirects: &mut Redirects,
    ) -> Result<bool> {
        let (includes, before) = (&run.listing.includes, redirects.len());
        for include @ Include { name, .. } in includes {
            let hidden = self.headers.hidden_file(include);
            let file = match (redirects.get(name), hidden.clone()) {
                (Some(meant), _) => {
                    match self.headers.places(include).into_iter().find(|it| it.is_file()) {
                        Some(other) if !is_same_file(meant, &other) => {
                            return Err(ambiguous(name, meant, &other));
                        }
                        _ => continue,
                    }
                }
                (None, Some(file)) => file,
                (None, None) => match headers.file_of(include) {
                    Some(file) if run.outcome.is_err() => file.into(),
                    _ => continue,
                },
            };
            let Ok(file) = file.canonicalize() else { continue };
            let (path, saved) = (file.to_string_lossy(), Input::read_within(&file, &self.limits)?);
            // NVRTC does not know the long form of a path on Windows.
            let path = path.trim_start_matches(r"\\?\");
            let text = clean_text(path, InputKind::CudaCpp, saved.bytes())?;
            let is_readable =
                !(saved.bytes().starts_with("\u{feff}".as_bytes()) || saved.bytes().contains(&0));
            if hidden.is_none() && is_readable {
                continue;
            }
            if name != path {
                let wants_stand_in =
                    |it: &Include| it.name == *name && self.headers.hidden_file(it).is_none();
                headers.redirect(
                    name,
                    path,
                    hidden.is_some() && includes.iter().any(wants_stand_in),
                );
            }
            headers.replace(path, text.into_owned());
            redirects.insert(name.clone(), path.into());
        }
        Ok(redirects.len() > before)
    }

    fn line_of(&self, headers: &Headers, file: &str, line: u32) -> Option<String> {
        let in_memory =
            if file == self.unit.path { Some(&*self.unit.text) } else { headers.text_of(file) };
        let read = || Path::new(file).is_file().then(|| std::fs::read(file).ok())?;
        let text = in_memory.map(<[u8]>::to_vec).or_else(read)?;
        String::from_utf8_lossy(&text).lines().nth(line.checked_sub(1)? as usize).map(Into::into)
    }
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().ok() == b.canonicalize().ok()
}

fn ambiguous(name: &str, meant: &Path, other: &Path) -> Error {
    let message = format!(
        "{name} means both {} and {}, which NVRTC can't tell apart where one has a byte-order \
         mark, is UTF-16 or has the name of a standard header",
        meant.display(),
        other.display()
    );
    Error::new(ErrorKind::InvalidInput, message).with_fix("save them as plain UTF-8, or rename one")
}
