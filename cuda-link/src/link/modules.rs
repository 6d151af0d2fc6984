//! The modules of a link: those of the inputs, and what they need of libraries.

use std::collections::BTreeSet;

use super::front::{self, Front, IrNotes};
use super::request::Request;
use super::select::{self, Module, Selection, is_from_device_runtime};
use crate::options::Options;
use crate::tools::Executor;
use crate::tools::nvjitlink::log;
use crate::{Arch, Error, ErrorKind, Result};

#[derive(Clone)]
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

    /// These modules and those that may define the `undefined` symbols, if there are more to try.
    pub(super) fn supplying<'a>(
        &self,
        request: Request,
        undefined: impl Iterator<Item = &'a str>,
        executor: &Executor,
    ) -> Result<Option<Self>> {
        let may_be_supplied = |name: &&str| match is_from_device_runtime(name) {
            true => !self.selection.has_device_runtime,
            false => {
                self.selection.has_opaque_code()
                    && (!request.libraries.is_empty() || name.starts_with("__nv_"))
            }
        };
        let mut wanted = self.wanted.clone();
        wanted.extend(undefined.filter(may_be_supplied).map(String::from));
        let has_more = wanted.len() > self.wanted.len();
        has_more.then(|| Self::wanting(request, self.front.clone(), wanted, executor)).transpose()
    }

    /// The modules with which a link that failed with `error` may succeed.
    pub(super) fn completed(
        &self,
        request: Request,
        error: &Error,
        executor: &Executor,
    ) -> Result<Option<Self>> {
        let undefined = log::undefined(error.log()).into_iter().map(|(name, _)| name);
        if let Some(modules) = self.supplying(request, undefined, executor)? {
            return Ok(Some(modules));
        }
        // libNVVM drops unused weak functions, and opaque code may have needed one.
        let may_lack_weak = self.ir.may_lack_weak_functions
            && self.selection.has_opaque_code()
            && matches!(error.kind(), ErrorKind::Rejected | ErrorKind::UndefinedSymbol);
        if !may_lack_weak {
            return Ok(None);
        }
        let mut front = self.front.clone();
        front.keep_weak_functions(request, executor)?;
        Self::wanting(request, front, self.wanted.clone(), executor).map(Some)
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
