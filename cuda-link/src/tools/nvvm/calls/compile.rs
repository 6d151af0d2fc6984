//! One program through libNVVM.

use bytes::Bytes;
use nvvm_sys::Nvvm;

use super::program::{Buffer, Program, load};
use crate::error::append_log;
use crate::exec::{Job, Memo, ToolFile, on_deep_stack};
use crate::format::nvvm_ir;
use crate::format::nvvm_ir::Outline;
use crate::{Error, ErrorKind, Input, Result};

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct CompileJob {
    pub(crate) libdevice: Option<ToolFile>,
    pub(crate) flags: Vec<String>,
    /// A module of ours that lists what nothing may remove.
    pub(crate) keep_alive: Option<Buffer>,
    pub(crate) modules: Vec<Buffer>,
    /// Bitcode that joins after the verifier, which is slow on it, and refuses NVIDIA's own.
    pub(crate) libraries: Vec<Buffer>,
    pub(crate) verifies: bool,
    pub(crate) compiles: bool,
}

impl Job for CompileJob {
    /// The result, which is empty unless it `compiles`, and the log.
    type Output = (Bytes, String);
    const NAME: &'static str = "nvvm-compile";

    fn expected_memory(&self) -> u64 {
        let bytes = |buffers: &[Buffer]| buffers.iter().map(Buffer::size).sum::<u64>();
        64 * crate::exec::MIB + 64 * bytes(&self.modules) + 8 * bytes(&self.libraries)
    }

    fn run(&self, library: &ToolFile) -> Result<Self::Output> {
        let api = load(library)?;
        // Our module goes first, because a `linkonce` kernel is dropped unless an earlier one uses it.
        let modules = self.keep_alive.iter().chain(&self.modules);
        let mut program = Program::new(api, &self.flags, modules)?;
        let mut log = String::new();
        if self.verifies {
            log = program.verify().map_err(|error| self.culprit(api, &error).unwrap_or(error))?;
        }
        if !self.compiles {
            return Ok((Bytes::new(), log));
        }
        self.libraries.iter().try_for_each(|library| program.add(library))?;
        if let Some(file) = &self.libdevice {
            program.add(&libdevice(file)?)?;
        }
        let (image, more) = program.compile()?;
        // A warning from both steps is told once.
        if more.contains(log.trim()) {
            log.clear();
        }
        append_log(&mut log, &more);
        Ok((image.into(), log))
    }

    fn run_in_host(self, library: ToolFile) -> Result<Self::Output> {
        on_deep_stack(move || self.run(&library))
    }
}

impl CompileJob {
    /// The error of the first module that fails alone, since most messages name none.
    fn culprit(&self, api: &Nvvm, error: &Error) -> Option<Error> {
        if error.kind() != ErrorKind::Rejected {
            return None;
        }
        self.modules.iter().filter(|module| !module.is_lazy).find_map(|module| {
            let error = Program::new(api, &self.flags, [module]).ok()?.verify().err()?;
            Some(error.with_input(&module.name))
        })
    }
}

fn libdevice(file: &ToolFile) -> Result<Buffer> {
    static READ: Memo<Buffer> = Memo::new();
    READ.get(file, || {
        let input = Input::read(&file.path)?;
        let (name, bytes) = (input.name(), input.bytes());
        if nvvm_ir::is_text(bytes) || Outline::read(bytes).is_err() {
            return Err(Error::bad_input("libdevice is cut or damaged")
                .with_input(name)
                .with_fix("install it again"));
        }
        Ok(Buffer::new(name, bytes, true))
    })
}

/// The statements that name a module's target, on one line.
pub(crate) fn target(layout: &str, triple: &str) -> String {
    format!("target datalayout = {} target triple = {}", quoted(layout), quoted(triple))
}

pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\5C").replace('"', "\\22").replace('\0', "\\00"))
}
