//! A linker's library, be it nvJitLink or the driver, and one call of it.

use super::culink::{self, CuLinkJob, driver_release};
use super::exchange::{Output, locate, restore_names};
use super::nvjitlink::{self, Call, NvJitLinkJob};
use super::{Executor, KeyParts, Role};
use crate::error::append_log;
use crate::exec::{ToolFile, note};
use crate::options::{Backend, Feature, Form, Options};
use crate::{Arch, Error, ErrorKind, Input, Result, Version};

pub(crate) struct Library {
    pub(crate) backend: Backend,
    pub(crate) file: ToolFile,
    pub(crate) release: Version,
}

impl Library {
    pub(crate) fn find(backend: Backend, output: Form, executor: &Executor) -> Result<Self> {
        let tool =
            executor.tool(if backend == Backend::Driver { Role::Driver } else { Role::Linker })?;
        let release = match backend {
            Backend::Driver => driver_release(&tool.file, executor)?,
            _ => nvjitlink::release(&tool, output)?,
        };
        Ok(Self { backend, file: tool.file, release })
    }

    pub(crate) fn supports(&self, feature: Feature) -> bool {
        self.backend.supports(feature, self.release)
    }

    /// Names this file and its release in `error`.
    pub(crate) fn blame(&self, error: Error) -> Error {
        error.with_library(&self.file.path, Some(self.release))
    }

    /// LTO-IR as unoptimised PTX, at a small part of a link's cost. `None` if it has no kernel.
    pub(crate) fn listing(
        &self,
        arch: Arch,
        options: &Options,
        lto_ir: &[Input],
        executor: &Executor,
    ) -> Result<Option<Input>> {
        let options = &Options {
            kernel_used: options.kernel_used.clone(),
            nvvm_option: vec!["-opt=0".into()],
            nvvm_latest: options.nvvm_latest,
            driver_cache: options.driver_cache,
            ..Options::default()
        };
        match self.optimise(arch, options, lto_ir, executor) {
            Err(error) if error.kind() == ErrorKind::BadOutput => Ok(None),
            output => Ok(Some(Input::shared("the IR as PTX".into(), output?.image))),
        }
    }

    /// One LTO link to PTX, through the cache.
    pub(crate) fn optimise(
        &self,
        arch: Arch,
        options: &Options,
        lto_ir: &[Input],
        executor: &Executor,
    ) -> Result<Output> {
        let call = Call { arch, options, output: Form::Ptx, lto: true, threads: None };
        let parts = || {
            let digests = Vec::from_iter(lto_ir.iter().map(Input::digest));
            let request = ("lto", nvjitlink::flags(call, self.release), digests);
            Some(KeyParts::new(&request, vec![self.file.clone()])?.naming(lto_ir))
        };
        Ok(executor.cached(parts, || self.link(call, lto_ir, executor))?.value)
    }

    /// Links the inputs as they are.
    pub(crate) fn link(&self, call: Call, inputs: &[Input], executor: &Executor) -> Result<Output> {
        let (library, release, options) = (&self.file, self.release, call.options);
        executor.note_use(library);
        let code = inputs.iter().map(Input::shared_bytes).collect();
        let result = if self.backend == Backend::Driver {
            let (logs_time, threads) = (options.time, call.threads.unwrap_or(1));
            let options = culink::options(call.arch, options);
            executor.run(library, CuLinkJob { options, logs_time, code, threads })
        } else {
            let flags = nvjitlink::flags(call, release);
            note!("calling nvJitLink", flags = flags.join(" "));
            executor.run(library, NvJitLinkJob { release, flags, code, output: call.output })
        };
        let (mut output, printed) = result.map_err(|error| {
            let error = locate(error, inputs);
            if error.kind() != ErrorKind::Crashed || options.split_compile_extended.is_none() {
                return error;
            }
            error.with_fix("leave out split_compile_extended, which crashes on some sound inputs")
        })?;
        append_log(&mut output.info_log, &printed);
        for log in [&mut output.info_log, &mut output.error_log] {
            *log = restore_names(log, inputs);
        }
        Ok(output)
    }
}
