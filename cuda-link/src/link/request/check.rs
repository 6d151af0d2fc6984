//! Refusing a request that no backend could honour, before any input is read.

use super::{Emit, Request};
use crate::format::nvvm_ir::is_libdevice;
use crate::options::Stage;
use crate::targets::check_distinct;
use crate::tools::nvjitlink::raw;
use crate::{Error, InputKind, Result};

impl Request<'_> {
    pub(crate) fn check(self) -> Result<()> {
        let Self { arch, options, emit, .. } = self;
        options.check(emit.form())?;
        raw::check(options)?;
        if arch.is_virtual() && !emit.is_ir() && emit != Emit::Fatbin {
            return Err(Error::invalid(format!("a cubin can't be made for the virtual {arch}"))
                .with_fix(format!("link for {}, or emit PTX", arch.to_real())));
        }
        if let Some(contradiction) = self.contradiction() {
            return Err(Error::invalid(contradiction));
        }
        check_distinct(&[&[arch], &options.also_for[..]].concat())?;
        self.check_languages()?;
        self.check_libraries()
    }

    fn contradiction(self) -> Option<&'static str> {
        let Self { options, emit, .. } = self;
        let has_raw_option = !options.raw_option.is_empty();
        let is_relocatable = emit == Emit::Relocatable;
        Some(if options.lto == Some(false) && !options.keep_lto_ir.is_empty() {
            "keeping LTO-IR needs lto"
        } else if options.lto == Some(false) && emit.is_ir() {
            "emitting PTX or LTO-IR needs lto"
        } else if options.split_compile.and(options.split_compile_extended).is_some() {
            "split_compile and split_compile_extended exclude each other"
        } else if emit == Emit::LtoIr && has_raw_option {
            "LTO-IR is not optimised yet, so raw_option would not take effect in it"
        } else if emit.is_ir() && options.relocatable_code {
            "relocatable_code shapes machine code, so it would not take effect in PTX or LTO-IR"
        } else if is_relocatable && options.split == Some(false) {
            "a relocatable cubin always comes from ptxas, so split can't be off"
        } else if is_relocatable && (options.lto == Some(true) || options.trims() || has_raw_option)
        {
            "lto, kernel_used, variable_used and raw_option act on a whole link, so they would not \
             take effect in a relocatable cubin"
        } else if options.child_processes.is_off && self.must_split() {
            "a split link or a relocatable cubin needs ptxas, but child processes are forbidden"
        } else {
            return None;
        })
    }

    /// Refuses an option for a language that no input has.
    fn check_languages(self) -> Result<()> {
        let idle = |stage, kind: InputKind| {
            let name = self.options.find(|row| row.stage == stage)?;
            let message = format!("the option {name} can't take effect: no input is {kind}");
            (!self.inputs.is_empty() && !self.has(kind)).then(|| Error::invalid(message))
        };
        let for_cpp = idle(Stage::Cpp, InputKind::CudaCpp)
            .map(|error| error.with_fix("end a source's name in `.cu`, or use `Input::cuda_cpp`"));
        let for_ir = idle(Stage::NvvmIr, InputKind::NvvmIr).filter(|_| self.libraries.is_empty());
        for_cpp.or(for_ir).map_or(Ok(()), Err)
    }

    fn check_libraries(self) -> Result<()> {
        let mut libraries = self.libraries.iter();
        if self.emit == Emit::Relocatable
            && !libraries.clone().all(|library| is_libdevice(library.bytes()))
        {
            return Err(Error::invalid(
                "a library joins a whole link, and not a relocatable cubin",
            )
            .with_fix("give it to the later link"));
        }
        let Some(library) = libraries.find(|library| library.kind() != InputKind::NvvmIr) else {
            return Ok(());
        };
        let message = format!("a library must be bitcode, but its kind is {}", library.kind());
        Err(Error::bad_input(message).with_input(library.name()).with_fix("pass it as an input"))
    }
}
