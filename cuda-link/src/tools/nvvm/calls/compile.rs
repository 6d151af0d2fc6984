//! One program through libNVVM.

use std::fmt::Write;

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
    pub(crate) keep_alive: Option<KeepAlive>,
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
        let keep_alive = self.keep_alive.as_ref().map(KeepAlive::module);
        // Our module goes first, because a `linkonce` kernel is dropped unless an earlier one uses it.
        let mut program = Program::new(api, &self.flags, keep_alive.iter().chain(&self.modules))?;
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

/// A module that lists other modules' globals in `@llvm.used`, so that nothing removes them.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct KeepAlive {
    pub(crate) layout: String,
    pub(crate) triple: String,
    pub(crate) functions: Vec<String>,
    /// The name and the address space of each variable.
    pub(crate) variables: Vec<(String, u64)>,
    pub(crate) has_section: bool,
}

impl KeepAlive {
    fn module(&self) -> Buffer {
        let (mut body, mut items) = (String::new(), Vec::new());
        // Linking gives each declaration its real type. Sizes must agree, unless one is 0.
        for name in self.functions.iter().map(|name| quoted(name)) {
            let _ = writeln!(body, "declare void @{name}()");
            items.push(format!("i8* bitcast (void ()* @{name} to i8*)"));
        }
        for (name, space) in self.variables.iter().map(|(name, space)| (quoted(name), space)) {
            let _ = writeln!(body, "@{name} = external addrspace({space}) global [0 x i8]");
            let cast = if *space == 0 { "bitcast" } else { "addrspacecast" };
            items.push(format!("i8* {cast} ([0 x i8] addrspace({space})* @{name} to i8*)"));
        }
        let section = if self.has_section { ", section \"llvm.metadata\"" } else { "" };
        let (count, items) = (items.len(), items.join(", "));
        let _ = write!(body, "@llvm.used = appending global [{count} x i8*] [{items}]{section}");
        Buffer::of_ours(&target(&self.layout, &self.triple), &body)
    }
}

/// The statements that name a module's target, on one line.
pub(crate) fn target(layout: &str, triple: &str) -> String {
    format!("target datalayout = {} target triple = {}", quoted(layout), quoted(triple))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\5C").replace('"', "\\22").replace('\0', "\\00"))
}
