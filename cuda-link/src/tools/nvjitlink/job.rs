//! One link through nvJitLink.

use std::ffi::{CString, c_char};
use std::ptr;

use bytes::Bytes;
use cuda_dyn::Function;
use nvjitlink_sys::{NvJitLink, nvJitLinkHandle, nvJitLinkInputType, nvJitLinkResult};

use super::lanes::Lanes;
use crate::error::require;
use crate::exec::{Answer, Job, Loaded, Memo, ToolFile, answer};
use crate::format::InputKind;
use crate::options::Form;
use crate::options::releases::{Releases, since};
use crate::tools::exchange::{Buffer, Output, alias, c_text, unknown_kind};
use crate::tools::{Executor, Tool};
use crate::{Error, ErrorKind, Result, Version};

pub(crate) const JOBS: &[Answer] = &[answer::<NvJitLinkJob>, answer::<LoadJob>];

/// A failed link may keep a global lock.
const LOCK_LEAKS: Releases = since(12, 3);

/// Whether the library can be loaded where the jobs run.
pub(crate) fn loads(library: &ToolFile, executor: &Executor) -> bool {
    static LOADS: Memo<()> = Memo::new();
    LOADS.get(library, || executor.run(library, LoadJob).map(drop)).is_ok()
}

#[derive(serde::Serialize, serde::Deserialize)]
struct LoadJob;

impl Job for LoadJob {
    type Output = ();
    const NAME: &'static str = "nvjitlink load";

    fn run(&self, library: &ToolFile) -> Result<()> {
        NvJitLinkJob::load(library).map(drop)
    }
}

/// The release of a library that has every function that a link needs. Does not load it.
pub(crate) fn release(library: &Tool, output: Form) -> Result<Version> {
    let result = match output {
        Form::Cubin | Form::Fatbin => ["GetLinkedCubin", "GetLinkedCubinSize"],
        Form::Ptx => ["GetLinkedPtx", "GetLinkedPtxSize"],
        // The table of features tells better why this one is absent.
        Form::LtoIr => ["Create"; 2],
    };
    let exports = library.found.file().into_iter().flat_map(|file| file.exports());
    let functions =
        exports.filter_map(|name| name.trim_start_matches('_').strip_prefix("nvJitLink"));
    let functions: Vec<_> = functions.filter_map(|name| name.split('_').next()).collect();
    let mut needed = ["Create", "AddData", "Complete", "Destroy"].into_iter().chain(result);
    let error = match (needed.find(|name| !functions.contains(name)), library.found.release()) {
        (None, Some(release)) => return Ok(release),
        (Some(name), _) => Error::missing_function(&format!("nvJitLink{name}")),
        (None, None) => Error::new(ErrorKind::MissingFunction, "nvJitLink's release is unknown"),
    };
    Err(library.blame(error.with_fix("install nvJitLink again")))
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct NvJitLinkJob {
    /// What the flags were chosen for.
    pub(crate) release: Version,
    pub(crate) flags: Vec<String>,
    pub(crate) code: Vec<Bytes>,
    pub(crate) output: Form,
}

struct Api {
    api: NvJitLink,
    lanes: Lanes,
}

impl NvJitLinkJob {
    fn load(library: &ToolFile) -> Result<&'static Api> {
        static LOADED: Loaded<Api> = Loaded::new();
        // SAFETY: discovery chose this file as nvJitLink.
        let table = |library| unsafe { NvJitLink::new(library) };
        LOADED.get(library, |library| Api { api: table(library), lanes: Lanes::default() })
    }

    /// The smallest link that takes nvJitLink's global lock.
    fn probe(&self) -> Self {
        let ptx = b".version 8.0\n.target sm_75\n.address_size 64\n".to_vec();
        let no_cache = self.flags.iter().filter(|flag| *flag == "-no-cache").cloned();
        let flags = std::iter::once("-arch=sm_90".into()).chain(no_cache).collect();
        Self { release: self.release, flags, code: vec![ptx.into()], output: Form::Cubin }
    }
}

impl Job for NvJitLinkJob {
    type Output = Output;
    const NAME: &'static str = "nvjitlink";

    fn expected_memory(&self) -> u64 {
        crate::tools::exchange::memory_to_link(&self.code)
    }

    /// With this option nvJitLink corrupts its heap, and crashes in a process that links again.
    fn needs_own_process(&self) -> bool {
        self.flags.iter().any(|flag| flag.starts_with("-split-compile-extended="))
    }

    fn run(&self, library: &ToolFile) -> Result<Output> {
        let mut link = Link {
            api: &Self::load(library)?.api,
            handle: ptr::null_mut(),
            flags: Vec::new(),
            buffers: Vec::new(),
        };
        let image = link.create(&self.flags).and_then(|()| {
            self.code.iter().try_for_each(|code| link.add(code))?;
            link.complete(self.output)
        });
        let (error_log, info_log) = link.logs();
        match image {
            Ok(image) => {
                Ok(Output { image: image.into(), info_log, error_log, ..Output::default() })
            }
            Err(error) => Err(error.with_log(&error_log).with_log(&info_log)),
        }
    }

    fn run_in_host(self, library: ToolFile) -> Result<Output> {
        let Api { api, lanes } = Self::load(&library)?;
        if let Some(loaded) = api.release().filter(|loaded| *loaded != self.release) {
            let message = format!(
                "the file was replaced after this process loaded nvJitLink {loaded} from it"
            );
            return Err(
                Error::unsupported(message).with_fix("restart the program, or use a worker")
            );
        }
        let probe = LOCK_LEAKS.contains(self.release).then(|| self.probe());
        let file = library.clone();
        lanes.run(
            move || self.run(&library),
            move || drop(probe.as_ref().map(|probe| probe.run(&file))),
        )
    }
}

/// A handle, with everything that it may borrow.
struct Link<'a> {
    api: &'a NvJitLink,
    handle: nvJitLinkHandle,
    flags: Vec<CString>,
    buffers: Vec<Buffer>,
}

type GetSize<'a> =
    Function<'a, unsafe extern "C" fn(nvJitLinkHandle, *mut usize) -> nvJitLinkResult>;
type Get<'a, T> = Function<'a, unsafe extern "C" fn(nvJitLinkHandle, *mut T) -> nvJitLinkResult>;

fn check(result: nvJitLinkResult, kind: ErrorKind, what: &str) -> Result<()> {
    if result == nvJitLinkResult::NVJITLINK_SUCCESS {
        return Ok(());
    }
    let message = format!("nvJitLink {what} (error {})", result.0);
    Err(Error::new(kind, message).with_code(result.0.cast_signed()))
}

impl Link<'_> {
    fn create(&mut self, flags: &[String]) -> Result<()> {
        // Without it the handle could not be freed.
        require!(self.api, nvJitLinkDestroy)?;
        let create = require!(self.api, nvJitLinkCreate)?;
        let invalid = |why| Error::invalid(why);
        let flags = flags.iter().map(|flag| CString::new(&**flag));
        self.flags =
            flags.collect::<Result<_, _>>().map_err(|_| invalid("an option holds a NUL"))?;
        let mut pointers: Vec<*const c_char> =
            self.flags.iter().map(|flag| flag.as_ptr()).collect();
        let count = u32::try_from(pointers.len()).map_err(|_| invalid("too many options"))?;
        // SAFETY: `pointers` holds `count` C strings, which `self` keeps as long as the handle.
        let result = unsafe { create.call(&mut self.handle, count, pointers.as_mut_ptr()) };
        check(result, ErrorKind::InvalidArgument, "refused the options")
    }

    fn add(&mut self, code: &[u8]) -> Result<()> {
        let add = require!(self.api, nvJitLinkAddData)?;
        let index = self.buffers.len();
        self.buffers.push(Buffer::new(index, code));
        let Buffer { kind, name, bytes } = &mut self.buffers[index];
        let is_unknown = *kind == InputKind::Unknown;
        let kind = match kind {
            InputKind::Ptx => nvJitLinkInputType::NVJITLINK_INPUT_PTX,
            InputKind::Cubin => nvJitLinkInputType::NVJITLINK_INPUT_CUBIN,
            InputKind::Fatbin => nvJitLinkInputType::NVJITLINK_INPUT_FATBIN,
            InputKind::Object => nvJitLinkInputType::NVJITLINK_INPUT_OBJECT,
            InputKind::Archive => nvJitLinkInputType::NVJITLINK_INPUT_LIBRARY,
            InputKind::LtoIr => nvJitLinkInputType::NVJITLINK_INPUT_LTOIR,
            InputKind::NvvmIr | InputKind::CudaCpp | InputKind::TileIr | InputKind::Unknown => {
                nvJitLinkInputType::NVJITLINK_INPUT_ANY
            }
        };
        let data = bytes.as_mut_ptr().cast();
        // SAFETY: the handle is live and not yet complete. The bytes are writable, have a NUL
        // after them, and like the name stay in place as long as the handle.
        let result = unsafe { add.call(self.handle, kind, data, code.len(), name.as_ptr()) };
        check(result, ErrorKind::Rejected, "rejected this input").map_err(|error| {
            if is_unknown { unknown_kind() } else { error }.with_input(alias(index))
        })
    }

    fn complete(&mut self, output: Form) -> Result<Vec<u8>> {
        let api = self.api;
        // SAFETY: the handle is live, and every input was added without an error.
        let result = unsafe { require!(api, nvJitLinkComplete)?.call(self.handle) };
        check(result, ErrorKind::Rejected, "could not link the inputs")?;
        let image = match output {
            Form::Cubin | Form::Fatbin => self.read(
                require!(api, nvJitLinkGetLinkedCubinSize)?,
                require!(api, nvJitLinkGetLinkedCubin)?,
            ),
            Form::LtoIr => self.read(
                require!(api, nvJitLinkGetLinkedLTOIRSize)?,
                require!(api, nvJitLinkGetLinkedLTOIR)?,
            ),
            Form::Ptx => self
                .read(
                    require!(api, nvJitLinkGetLinkedPtxSize)?,
                    require!(api, nvJitLinkGetLinkedPtx)?,
                )
                .map(|ptx| c_text(&ptx).into_bytes()),
        };
        image.map_err(|error| {
            error.with_fix("check that an input has a kernel: LTO removes all else")
        })
    }

    /// The error log and the info log. A handle whose creation failed has them too.
    fn logs(&self) -> (String, String) {
        let api = self.api;
        let log = |size: Option<GetSize>, get: Option<Get<c_char>>| {
            let (size, get) = size.zip(get).filter(|_| !self.handle.is_null())?;
            self.read(size, get).ok().map(|log| c_text(&log))
        };
        (
            log(api.nvJitLinkGetErrorLogSize(), api.nvJitLinkGetErrorLog()).unwrap_or_default(),
            log(api.nvJitLinkGetInfoLogSize(), api.nvJitLinkGetInfoLog()).unwrap_or_default(),
        )
    }

    /// `get` must be the function whose output `get_size` measures, and the handle must be live.
    fn read<T>(&self, get_size: GetSize, get: Get<T>) -> Result<Vec<u8>> {
        let check =
            |result| check(result, ErrorKind::BadOutput, "reported success, but has no result");
        let mut size = 0;
        // SAFETY: the handle is live.
        check(unsafe { get_size.call(self.handle, &mut size) })?;
        // One more, because releases differ on whether a text's size counts its NUL.
        let mut bytes = vec![0_u8; size.saturating_add(1)];
        if size > 0 {
            // SAFETY: the handle is live, and the buffer has the size that it asked for.
            check(unsafe { get.call(self.handle, bytes.as_mut_ptr().cast()) })?;
        }
        bytes.truncate(size);
        Ok(bytes)
    }
}

impl Drop for Link<'_> {
    fn drop(&mut self) {
        if let Some(destroy) = self.api.nvJitLinkDestroy().filter(|_| !self.handle.is_null()) {
            // SAFETY: the handle is live and is not used again. One whose creation failed can be
            // destroyed because our flags have `-arch` first and `-lto` last.
            unsafe { destroy.call(&mut self.handle) };
        }
    }
}
