//! Reading libNVVM's log, to say where a failure is and what usually causes it.

use nvvm_sys::nvvmResult;

use super::calls::version_node;
use super::prepared::Prepared;
use super::probe::OLDER_LLVM;
use super::sources::{Source, Sources, layout_fix};
use crate::format::nvvm_ir::{DATA_LAYOUT, TRIPLE, is_text};
use crate::{Error, ErrorKind};

impl Prepared<'_> {
    /// Makes an error from libNVVM more exact, and names the library in it.
    pub(super) fn explained(&self, error: Error) -> Error {
        self.library.tool.blame(match error.kind() {
            ErrorKind::NotSupported => self.unsupported(error),
            ErrorKind::Rejected => {
                let (error, source) = located(error, &self.sources);
                match self.usual_cause(&error, source) {
                    Some((cause, fix)) => error.with_message(cause).with_fix(fix),
                    None => error,
                }
            }
            ErrorKind::Crashed | ErrorKind::TimedOut => located(error, &self.sources).0,
            _ => error,
        })
    }

    fn unsupported(&self, error: Error) -> Error {
        let Self { flags, library, executor, .. } = self;
        let is_refused = |flag: &str| library.accepts(&[flag], executor) == Ok(false);
        if let Some(arch) = flags.arch().filter(|arch| is_refused(&format!("-arch={arch}"))) {
            return error.explained_by(library.lacks_arch(arch, executor));
        }
        let message = match flags.passed.iter().find(|flag| is_refused(flag)) {
            Some(flag) => format!("this libNVVM does not support the option {flag}"),
            None => format!("this libNVVM does not support {} together", flags.passed.join(" ")),
        };
        error
            .with_message(message)
            .with_fix("leave it out, mark it as used only if supported, or use a newer CUDA")
    }

    /// The usual cause of this error, and its fix.
    fn usual_cause(&self, error: &Error, source: Option<&Source>) -> Option<(String, String)> {
        let log = error.log().to_ascii_lowercase();
        let says = |texts: &[&str]| texts.iter().any(|text| log.contains(text));
        let unread = source.filter(|_| is_unreadable(error));
        Some(if let Some(found) = unread.and_then(|source| self.too_new(error, source)) {
            found
        } else if let Some(what) = only_verifier_objects(&log) {
            let way = "verify_first(false), or --no-verify";
            let fix = match what == ATOMICS && !self.flags.use_newest_nvvm() {
                true => format!("use volatile accesses, or on CUDA 13.5 set nvvm_latest and {way}"),
                false => format!(
                    "its compiler takes them, so if the IR has no other fault, skip the verifier with {way}"
                ),
            };
            (format!("libNVVM's verifier refuses {what}"), fix)
        } else if error.code() == Some(nvvmResult::NVVM_ERROR_IR_VERSION_MISMATCH.0.cast_signed()) {
            let facts = self.library.facts(None, self.executor).ok()?;
            let (what, wanted) = match says(&["ir version"]) {
                true => ("IR version", facts.ir),
                false => ("debug metadata version", facts.debug),
            };
            let node = version_node([facts.ir, facts.debug]);
            let fix = format!("write `!nvvmir.version = !{{!0}}` and `!0 = {node}`");
            (format!("the module's {what} is missing or wrong: this libNVVM reads {wanted}"), fix)
        } else if blames_layout(error.log()) {
            ("the data layout is not one that libNVVM takes".into(), layout_fix())
        } else if says(&["does not contain a triple", "invalid target triple"]) {
            let fix = format!("give the module the line `target triple = \"{TRIPLE}\"`");
            ("the target triple is missing or wrong".into(), fix)
        } else {
            return None;
        })
    }

    /// The cause and the fix, if the reader may have stopped at what a later LLVM has added.
    fn too_new(&self, error: &Error, source: &Source) -> Option<(String, String)> {
        let (arch, reads) = (self.flags.arch()?, self.llvm_release().ok()?);
        let has_ptr = reads == OLDER_LLVM && stopped_at_ptr(error, source);
        if !has_ptr && !source.is_upstream() {
            return None;
        }
        let fault = match source.outline.llvm_release() {
            _ if has_ptr => "libNVVM can't read its opaque pointers (`ptr`)",
            Some(written) if written <= reads => "the bitcode is damaged",
            _ if source.is_bitcode() => "the bitcode is from a newer LLVM than libNVVM's",
            _ => error.message(),
        };
        let writer = match (source.outline.llvm_release(), &*source.outline.producer) {
            (Some(release), _) => format!("LLVM {release} wrote it, and "),
            (None, "") => String::new(),
            (None, name) => format!("{:.80} wrote it, and ", name.escape_debug().to_string()),
        };
        let other_ways = match (has_ptr, reads) {
            (true, _) => {
                "write typed pointers such as `i8*`, compile for compute_100 or later \
                      (CUDA 12.8 on), or use CUDA 13.5 or later"
            }
            (false, OLDER_LLVM) => "use CUDA 13.5 or later",
            (false, _) => "use a newer CUDA",
        };
        Some((
            format!("{fault}: {writer}this libNVVM reads LLVM {reads} for {arch}"),
            format!(
                "have the compiler emit PTX (clang -S, rustc --emit asm, llc) and link that, which \
             works with every release; or {other_ways}"
            ),
        ))
    }
}

/// Whether libNVVM's reader gave up on a module.
pub(super) fn is_unreadable(error: &Error) -> bool {
    error.kind() == ErrorKind::Rejected && error.log().contains(": parse ")
}

/// The error for a module that libNVVM was not given, because it would misread it.
pub(super) fn unread(source: &Source) -> Error {
    let name = source.input.name();
    Error::new(ErrorKind::Rejected, "libNVVM can't read the bitcode")
        .with_input(name)
        .with_log(&format!("{name}: parse not tried: LLVM {OLDER_LLVM} misreads its attributes"))
}

/// Adds the module and the position, where the log tells them.
fn located(mut error: Error, sources: &Sources) -> (Error, Option<&Source>) {
    let log = error.log().to_owned();
    let after_name = |source: &Source| {
        let rests = log.lines().filter_map(|line| line.strip_prefix(source.input.name()));
        rests.into_iter().find(|rest| rest.starts_with(" (") || rest.starts_with(':'))
    };
    let source = match (error.input(), &sources.0[..]) {
        (Some(name), all) => all.iter().find(|source| source.input.name() == name),
        (None, [only]) => Some(only),
        (None, all) if blames_layout(&log) => {
            all.iter().find(|source| source.outline.layout != DATA_LAYOUT)
        }
        (None, all) => all.iter().find(|source| after_name(source).is_some()),
    };
    let Some(source) = source else { return (error, None) };
    if let Some((line, column, what)) = after_name(source).and_then(parse_error) {
        // libNVVM counts columns from 0.
        error = error.with_message(what).with_position(line, Some(column.saturating_add(1)));
    } else if let Some((line, column)) = quoted_line(&log, source) {
        error = error.with_position(line, Some(column));
    }
    (error.with_input(source.input.name()), Some(source))
}

fn blames_layout(log: &str) -> bool {
    let signs = [
        "Invalid data layout",
        "missing data layout",
        "DataLayoutError",
        "incompatible DataLayout",
    ];
    signs.iter().any(|sign| log.contains(sign))
}

/// Reads ` (8, 7): parse expected type`.
fn parse_error(text: &str) -> Option<(u32, u32, &str)> {
    let (position, what) = text.strip_prefix(" (")?.split_once("): ")?;
    let (line, column) = position.split_once(", ")?;
    Some((line.parse().ok()?, column.parse().ok()?, what.strip_prefix("parse ").unwrap_or(what)))
}

/// The verifier quotes an instruction but gives no position. One that occurs once can be found.
fn quoted_line(log: &str, source: &Source) -> Option<(u32, u32)> {
    let bytes = Some(source.input.bytes()).filter(|bytes| is_text(bytes))?;
    let quote = log.lines().rfind(|line| line.starts_with("  "))?.trim();
    let text = String::from_utf8_lossy(bytes);
    let mut found = (1..).zip(text.lines()).filter(|(_, line)| line.trim() == quote);
    let (number, line) = found.next().filter(|_| !quote.is_empty() && found.next().is_none())?;
    Some((number, u32::try_from(line.len() - line.trim_start().len() + 1).ok()?))
}

/// Whether the type `ptr` is what the reader stopped at.
fn stopped_at_ptr(error: &Error, source: &Source) -> bool {
    let bytes = source.input.bytes();
    if !is_text(bytes) {
        return source.outline.has_opaque_pointers && is_unreadable(error);
    }
    let rest = || {
        let line = bytes.split(|&byte| byte == b'\n').nth(error.line()?.checked_sub(1)? as usize)?;
        line.get(error.column()?.checked_sub(1)? as usize..)
    };
    source.outline.has_opaque_pointers && rest().is_some_and(|rest| rest.starts_with(b"ptr"))
}

const ATOMICS: &str = "atomic loads and stores";

/// What the verifier refuses and the compiler takes. Other faults may lie behind it.
fn only_verifier_objects(log: &str) -> Option<&'static str> {
    const HARMLESS: [(&str, &str); 4] = [
        ("atomic loads/stores are not supported", ATOMICS),
        ("explicit alignment is not allowed", "functions with `align`"),
        ("uwtable function attribute is not supported", "functions with `uwtable`"),
        ("explicit section marker", "symbols with a `section`"),
    ];
    HARMLESS.iter().find(|(sign, _)| log.contains(sign)).map(|(_, what)| *what)
}
