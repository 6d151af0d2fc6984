//! The modules of a link: those of the inputs, and what they need of libraries.

use std::collections::BTreeSet;

use super::front::{self, Front, IrNotes};
use super::request::Request;
use super::select::{self, Module, Selection, is_from_device_runtime};
use crate::options::Options;
use crate::tools::Executor;
use crate::{Arch, Error, ErrorKind, Result};

pub(crate) struct Modules {
    pub(crate) selection: Selection,
    /// The options that the front ends have not applied.
    pub(crate) options: Options,
    pub(crate) front: Front,
    /// The notes of the front end for IR, with those on the module from libraries.
    pub(crate) ir: IrNotes,
    /// The symbols that opaque code has turned out to need. Only a linker can read LTO-IR.
    wanted: BTreeSet<String>,
}

impl Modules {
    pub(super) fn select(request: Request, front: Front, executor: &Executor) -> Result<Self> {
        Self::wanting(request, front, BTreeSet::new(), executor)
    }

    fn wanting(
        request: Request,
        front: Front,
        wanted: BTreeSet<String>,
        executor: &Executor,
    ) -> Result<Self> {
        let wants_runtime = wanted.iter().any(|name| is_from_device_runtime(name));
        let (mut code, mut ir) = (front.code(), front.ir.clone());
        let mut selection = select::modules(request, code.clone(), wants_runtime, executor)?;
        let from_libraries =
            front::library_module(request, &selection, &wanted, &mut ir, executor)?;
        let has_library_module = from_libraries.is_some();
        if has_library_module {
            code.extend(from_libraries);
            selection = select::modules(request, code, wants_runtime, executor)?;
        }
        if let Some(clash) = front.float_clash() {
            selection.note_clash(clash);
        }
        front::check_hidden(&ir.hidden, &selection)?;
        front::check_calls(request, &selection, executor)?;
        let mut options = front::options_left(request, selection.lto, has_library_module);
        let is_newest = |module: &Module| module.form().is_some_and(|form| form.is_newest_nvvm);
        options.nvvm_latest |=
            request.arch.number() < Arch::SM_100.number() && selection.modules().any(is_newest);
        Ok(Self { selection, options, front, ir, wanted })
    }

    /// These modules and more code that may define the `undefined` symbols, if there is any to try.
    pub(super) fn completed(
        &self,
        request: Request,
        undefined: &[&str],
        executor: &Executor,
    ) -> Result<Option<Self>> {
        let is_opaque = self.selection.has_opaque_code();
        let may_be_supplied = |name: &&str| match is_from_device_runtime(name) {
            true => !self.selection.has_device_runtime,
            false => is_opaque && (!request.libraries.is_empty() || name.starts_with("__nv_")),
        };
        let (mut front, mut wanted) = (self.front.clone(), self.wanted.clone());
        wanted.extend(undefined.iter().copied().filter(may_be_supplied).map(String::from));
        if wanted.len() == self.wanted.len() {
            // libNVVM drops unused weak functions, and opaque code may have needed one.
            if !(is_opaque && self.ir.may_lack_weak_functions) {
                return Ok(None);
            }
            front.keep_weak_functions(request, executor)?;
        }
        Self::wanting(request, front, wanted, executor).map(Some)
    }

    /// Adds what is known of the libraries to the fix for an undefined symbol.
    pub(super) fn advise(&self, request: Request, error: Error) -> Error {
        match &self.ir.libdevice_fault {
            Some(fault) if error.message().contains("__nv_") => {
                error.with_fix(format!("libdevice has such functions, but {}", fault.summary()))
            }
            _ if !request.libraries.is_empty() && error.kind() == ErrorKind::UndefinedSymbol => {
                let usual = error.fix().unwrap_or_default().to_owned();
                error.with_fix(format!("name each library before those that it uses; or {usual}"))
            }
            _ => error,
        }
    }
}
