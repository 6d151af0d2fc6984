//! A backend's library, and one call of it.

use super::culink::{self, CuLinkJob, driver_release};
use super::exchange::{Output, locate, restore_names};
use super::nvjitlink::{NvJitLinkJob, nvjitlink_release};
use crate::engine::{Executor, Recipe, Role, ToolFile, Wire, note};
use crate::error::append_log;
use crate::link::request::{Backend, Emit, Feature, Request, Settings, flags};
use crate::link::select::{Module, Selection};
use crate::{Error, ErrorKind, Input, Result, Version};

pub(crate) struct Library {
    pub(crate) backend: Backend,
    pub(crate) file: ToolFile,
    pub(crate) release: Version,
}

impl Library {
    pub(crate) fn find(backend: Backend, emit: Emit, executor: &Executor) -> Result<Self> {
        let tool =
            executor.tool(if backend == Backend::Driver { Role::Driver } else { Role::Linker })?;
        let release = match backend {
            Backend::Driver => driver_release(&tool.file, executor)?,
            _ => nvjitlink_release(&tool, emit)?,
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

    /// The IR as unoptimised PTX, at a small part of a link's cost. `None` if it has no kernel.
    pub(crate) fn listing(
        &self,
        request: Request,
        selection: &Selection,
        executor: &Executor,
    ) -> Result<Option<Input>> {
        let settings = &Settings {
            emit: Emit::Ptx,
            kernels_used: request.settings.kernels_used.clone(),
            nvvm_options: vec!["-opt=0".into()],
            nvvm_latest: request.settings.nvvm_latest,
            driver_cache: request.settings.driver_cache,
            ..Settings::default()
        };
        let inputs = &Vec::from_iter(selection.modules().filter(|it| it.is_ir).map(Module::code));
        match self.optimise(Request { inputs, settings, ..request }, executor) {
            Err(error) if error.kind() == ErrorKind::BadOutput => Ok(None),
            output => Ok(Some(Input::shared("the IR as PTX".into(), output?.image))),
        }
    }

    /// One LTO link that is a part of the work, through the cache.
    pub(crate) fn optimise(&self, request: Request, executor: &Executor) -> Result<Output> {
        let recipe = || {
            let flags =
                flags::for_nvjitlink(request.arch, request.settings, self.release, true, None);
            let digests = Vec::from_iter(request.inputs.iter().map(Input::digest));
            Some(Recipe {
                request: (("lto".to_owned(), flags), digests).encode(),
                names: request.inputs.iter().map(|input| input.name().into()).collect(),
                tools: vec![self.file.clone()],
                ..Recipe::default()
            })
        };
        Ok(executor.cached(recipe, || self.call(request, true, None, executor))?.value)
    }

    /// Links the request's inputs as they are. `threads` are for what it has to compile itself.
    pub(super) fn call(
        &self,
        Request { arch, inputs, settings, .. }: Request,
        lto: bool,
        threads: Option<u32>,
        executor: &Executor,
    ) -> Result<Output> {
        let (library, release) = (&self.file, self.release);
        executor.note_use(library);
        let code = inputs.iter().map(Input::shared_bytes).collect();
        let result = match self.backend {
            Backend::Driver => {
                let (options, logs_time) = (culink::options(arch, settings), settings.time);
                let threads = threads.unwrap_or(1);
                executor.run(library, CuLinkJob { options, logs_time, code, threads })
            }
            _ => {
                let flags = flags::for_nvjitlink(arch, settings, release, lto, threads);
                note!("calling nvJitLink", flags = flags.join(" "));
                executor.run(library, NvJitLinkJob { release, flags, code, emit: settings.emit })
            }
        };
        let (mut output, printed) = result.map_err(|error| match error.kind() {
            ErrorKind::Crashed if settings.split_compile_extended.is_some() => locate(
                error, inputs,
            )
            .with_fix("leave out split_compile_extended, which crashes on some sound inputs"),
            _ => locate(error, inputs),
        })?;
        append_log(&mut output.info_log, &printed);
        for log in [&mut output.info_log, &mut output.error_log] {
            *log = restore_names(log, inputs);
        }
        Ok(output)
    }
}
