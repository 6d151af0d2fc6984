//! One run of NVRTC, and its listing.

use bytes::Bytes;
use nvrtc_sys::Nvrtc;

use super::program::{Program, Unit};
use crate::exec::{Temporary, os};
use crate::format::listing::{self, Listing};
use crate::{Error, Result};

pub(super) struct Run<'a> {
    pub(super) program: Program<'a>,
    /// The log, or why it failed.
    pub(super) outcome: Result<String>,
    pub(super) listing: Listing,
}

impl<'a> Run<'a> {
    /// Compiles, with `more_flags` too, after the precompiled headers that `earlier` lists.
    pub(super) fn new(
        api: &'a Nvrtc,
        (unit, headers): (&Unit, &[(String, Bytes)]),
        more_flags: &[String],
        earlier: &Listing,
    ) -> Result<Self> {
        // The listing goes to memory where the system allows that, and else to a temporary folder.
        let in_memory = os::file_in_memory();
        let folder = if in_memory.is_none() { Temporary::folder().ok() } else { None };
        let on_disk = folder.as_ref().map(|folder| folder.path().join("listing"));
        let path = in_memory.as_ref().map(|(_, path)| path).or(on_disk.as_ref());
        let path = path.and_then(|path| path.to_str());
        let to_list = path.map(|path| format!("{}{path}", listing::OPTION));
        let compile = |to_list: Option<&String>| -> Result<_> {
            let mut program = Program::new(api, unit, headers)?;
            let outcome = program.compile(unit.flags.iter().chain(more_flags).chain(to_list));
            Ok((program, outcome))
        };
        let (mut program, mut outcome) = compile(to_list.as_ref())?;
        let text = path.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
        let listing = Listing::read(&text, &unit.flags, earlier);
        let signs_of_a_fault = ["): error", "source file", "#error"];
        let has_fault =
            |error: &Error| signs_of_a_fault.iter().any(|sign| error.log().contains(sign));
        if to_list.is_some()
            && !listing.findings.is_whole
            && outcome.as_ref().is_err_and(|error| text.is_empty() || !has_fault(error))
        {
            // A full disk, or a release that lacks the option, must not fail the compile.
            (program, outcome) = compile(None)?;
        }
        Ok(Self { program, outcome, listing })
    }
}
