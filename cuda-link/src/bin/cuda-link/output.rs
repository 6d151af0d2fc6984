//! What the command writes, and its exit status.

use std::cell::Cell;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use cuda_link::flags::Escaped;
use cuda_link::{Error, Result};
use serde_json::{Value, json};

pub(crate) struct Output {
    json: bool,
    has_failed: Cell<bool>,
    is_closed: Cell<bool>,
}

/// A path for JSON, which has no room for bytes that are not UTF-8.
pub(crate) fn path(path: &Path) -> Value {
    path.to_string_lossy().into()
}

/// Files, kernels and processes choose their own names, which must not steer the terminal.
pub(crate) fn escaped(text: &str) -> String {
    Escaped(text).to_string()
}

impl Output {
    pub(crate) fn new(json: bool) -> Self {
        Self { json, has_failed: Cell::new(false), is_closed: Cell::new(false) }
    }

    /// Writes the result to stdout, as JSON or as text for people.
    pub(crate) fn report(&self, json: impl FnOnce() -> Value, text: impl FnOnce() -> String) {
        let report = if self.json {
            format!("{:#}", json())
        } else {
            Vec::from_iter(text().lines().map(escaped)).join("\n")
        };
        self.line(report.trim_end());
    }

    /// Writes a line to stdout, unless it is empty.
    pub(crate) fn line(&self, line: &str) {
        if !line.is_empty()
            && let Err(cause) = writeln!(io::stdout(), "{line}")
        {
            self.is_closed.set(true);
            // A reader such as `head` has only seen enough.
            if cause.kind() != io::ErrorKind::BrokenPipe {
                self.note(&format!("error: could not write to stdout: {cause}"));
                self.fail();
            }
        }
    }

    /// Writes one line to stderr.
    pub(crate) fn note(&self, line: &str) {
        if !line.trim().is_empty() {
            let _ = writeln!(io::stderr(), "{}", escaped(line.trim_end()));
        }
    }

    /// Writes each line of `text` to stderr.
    pub(crate) fn lines(&self, text: &str) {
        text.lines().for_each(|line| self.note(line));
    }

    /// Tells people what JSON has in its fields. It goes to stderr, so that `-o /dev/stdout` gives
    /// the result alone.
    pub(crate) fn remark(&self, line: &str) {
        if !self.json {
            self.note(line);
        }
    }

    /// Writes the result to stdout if JSON was asked for.
    pub(crate) fn json(&self, json: impl FnOnce() -> Value) {
        self.report(json, String::new);
    }

    pub(crate) fn warn(&self, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.note(&format!("warning: {warning}")));
    }

    /// Makes the exit status 1, although there is a report.
    pub(crate) fn fail(&self) {
        self.has_failed.set(true);
    }

    pub(crate) fn is_json(&self) -> bool {
        self.json
    }

    /// Whether stdout takes no more.
    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.get()
    }

    pub(crate) fn finish(&self, result: Result<()>) -> ExitCode {
        if let Err(error) = result {
            self.lines(&format!("error: {error}"));
            self.fail();
            self.json(|| json!({ "error": error_fields(&error) }));
        }
        if self.has_failed.get() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}

pub(crate) fn error_fields(error: &Error) -> Value {
    json!({
        "kind": error.kind(),
        "message": error.message(),
        "fix": error.fix(),
        "input": error.input(),
        "line": error.line(),
        "column": error.column(),
        "library": error.library().map(path),
        "version": error.release().map(|release| release.to_string()),
        "code": error.code(),
        "out_of_resources": error.is_out_of_resources(),
        "log": error.log(),
    })
}
