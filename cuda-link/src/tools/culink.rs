//! `cuLink`, the driver's linker.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::ptr;
use std::time::Instant;

use bytes::Bytes;

use super::exchange::{Buffer, Output, alias, c_text, unknown_kind};
use super::{Executor, Tool};
use crate::arch::Features;
use crate::driver::sys::{CUjit_option, CUjitInputType, CUlinkState, CUresult};
use crate::driver::{Context, Driver};
use crate::error::{append_log, require};
use crate::exec::{Answer, Job, Memo, ToolFile, answer, cores};
use crate::format::{InputKind, sniff};
use crate::options::{Options, Row};
use crate::{Arch, Error, ErrorKind, Result, Version};

pub(crate) const JOBS: &[Answer] = &[answer::<CuLinkJob>, answer::<DriverReleaseJob>];

const LOG_BYTES: usize = 1 << 20;

/// Whether the driver's name shows that it loads the cubins of this major release. That spares loading it.
pub(crate) fn surely_loads(driver: &Tool, major: u32) -> bool {
    let version = driver.found.file().and_then(|file| file.driver_version());
    let branch = version.and_then(|version| version.split('.').next()?.parse().ok());
    let lowest = cuda_dyn::catalog::lowest_driver(major);
    branch.zip(lowest).is_some_and(|(branch, lowest): (u32, _)| branch >= lowest)
}

/// The newest CUDA that the driver runs. Loads it, but does not initialise it.
pub(crate) fn driver_release(driver: &ToolFile, executor: &Executor) -> Result<Version> {
    static RELEASES: Memo<Version> = Memo::new();
    let ask = || Ok(executor.run(driver, DriverReleaseJob)?.0);
    RELEASES.get(driver, ask).map_err(|error: Error| error.with_library(&driver.path, None))
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct DriverReleaseJob;

impl Job for DriverReleaseJob {
    type Output = Version;
    const NAME: &'static str = "driver release";

    fn run(&self, library: &ToolFile) -> Result<Version> {
        Driver::from_file(library)?.release()
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct CuLinkJob {
    /// Each `CUjit_option`, and its value.
    pub(crate) options: Vec<(u32, u32)>,
    pub(crate) logs_time: bool,
    pub(crate) code: Vec<Bytes>,
    pub(crate) threads: usize,
}

impl Job for CuLinkJob {
    type Output = Output;
    const NAME: &'static str = "culink";

    fn expected_memory(&self) -> u64 {
        super::exchange::memory_to_link(&self.code)
    }

    fn run(&self, library: &ToolFile) -> Result<Output> {
        let driver = Driver::from_file(library)?;
        // cudarc, for one, leaves a context current after it has destroyed it.
        let dead =
            [CUresult::CUDA_ERROR_CONTEXT_IS_DESTROYED, CUresult::CUDA_ERROR_INVALID_CONTEXT];
        let is_dead =
            |error: &Error| dead.iter().any(|code| error.code() == Some(code.0.cast_signed()));
        match self.link_in(driver, Context::enter(driver)?) {
            Err(error) if is_dead(&error) => self.link_in(driver, Context::primary(driver)?),
            result => result,
        }
    }
}

impl CuLinkJob {
    fn link_in(&self, driver: &Driver, context: Context) -> Result<Output> {
        // Even a link of cubins needs the PTX compiler's library, and one miss spoils the process.
        let mended = driver.mend_jit()?;
        let start = Instant::now();
        let module_logs = self.fill_drivers_cache(driver, &context)?;
        let mut link = Link::new(driver);
        let image = link.create(&self.options).and_then(|()| {
            self.code.iter().enumerate().try_for_each(|(index, code)| link.add(index, code))?;
            link.complete()
        });
        let (error_log, mut info_log) = link.finish();
        for log in module_logs {
            if !info_log.contains(&log) {
                append_log(&mut info_log, &log);
            }
        }
        if let Some(file) = mended {
            append_log(&mut info_log, &format!("opened {} for the driver\n", file.display()));
        }
        if self.logs_time {
            append_log(&mut info_log, &format!("linked in {:.1?}\n", start.elapsed()));
        }
        // The driver can report success with errors in its log.
        let is_error = |line: &str| line.contains("error   :") || line.contains("fatal   :");
        match image {
            Ok(_) if error_log.lines().any(is_error) => {
                Err(Error::new(ErrorKind::Rejected, "the driver could not link the inputs")
                    .with_log(&error_log))
            }
            Ok(image) => {
                Ok(Output { image: image.into(), info_log, error_log, ..Output::default() })
            }
            Err(error) => Err(error.with_log(&error_log).with_log(&info_log)),
        }
    }

    /// One link state compiles its modules in turn, but takes each from the driver's cache if it
    /// is there. So each gets a state of its own first, on a thread. Returns their logs.
    fn fill_drivers_cache(&self, driver: &Driver, context: &Context) -> Result<Vec<String>> {
        let ptx = Vec::from_iter(
            self.code.iter().enumerate().filter(|(_, code)| sniff(code) == InputKind::Ptx),
        );
        let has_cache = std::env::var_os("CUDA_CACHE_DISABLE").is_none_or(|value| value != "1");
        if self.threads < 2 || ptx.len() < 2 || !has_cache {
            return Ok(Vec::new());
        }
        cores::map_largest_first(&ptx, self.threads, &|(_, code)| code.len(), |&(index, code)| {
            let _context = context.enter_here()?;
            let mut link = Link::new(driver);
            let result = link.create(&self.options).and_then(|()| link.add(index, code));
            let (error_log, info_log) = link.finish();
            result.map_err(|error| error.with_log(&error_log).with_log(&info_log))?;
            Ok(info_log)
        })
    }
}

pub(crate) fn options(arch: Arch, options: &Options) -> Vec<(u32, u32)> {
    let suffix = match arch.features() {
        Features::Baseline => 0,
        Features::Specific => 0x1_0000,
        Features::Family => 0x2_0000,
    };
    let number = |row: &Row| Some((row.driver?.0, (row.words)(options).first()?.parse().ok()?));
    let target = (CUjit_option::CU_JIT_TARGET.0, arch.number().saturating_add(suffix));
    [target].into_iter().chain(BTreeSet::from_iter(options.rows().filter_map(number))).collect()
}

/// A link state, with everything that the driver borrows and writes to until it is destroyed.
struct Link<'a> {
    driver: &'a Driver,
    state: CUlinkState,
    options: Vec<CUjit_option>,
    values: Vec<*mut c_void>,
    error_log: Vec<u8>,
    info_log: Vec<u8>,
    buffers: Vec<Buffer>,
}

impl<'a> Link<'a> {
    fn new(driver: &'a Driver) -> Self {
        let (options, values, buffers) = Default::default();
        let (error_log, info_log) = (vec![0; LOG_BYTES], vec![0; LOG_BYTES]);
        Self { driver, state: ptr::null_mut(), options, values, error_log, info_log, buffers }
    }

    /// Codes that blame the code become [`ErrorKind::Rejected`]; the rest blame the machine.
    fn check(&self, result: CUresult, action: &str) -> Result<()> {
        let kind = match result {
            CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => ErrorKind::InputTooNew,
            CUresult::CUDA_ERROR_JIT_COMPILER_NOT_FOUND
            | CUresult::CUDA_ERROR_JIT_COMPILATION_DISABLED => ErrorKind::Driver,
            _ if self.state.is_null() => ErrorKind::Driver,
            _ => ErrorKind::Rejected,
        };
        self.driver.check(result, action).map_err(|error| error.with_kind(kind))
    }

    fn create(&mut self, numbers: &[(u32, u32)]) -> Result<()> {
        require!(self.driver.api, cuLinkDestroy)?;
        let create = require!(self.driver.api, cuLinkCreate_v2)?;
        let number = ptr::without_provenance_mut;
        let logs = [
            (CUjit_option::CU_JIT_ERROR_LOG_BUFFER, self.error_log.as_mut_ptr().cast()),
            (CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, number(LOG_BYTES)),
            (CUjit_option::CU_JIT_INFO_LOG_BUFFER, self.info_log.as_mut_ptr().cast()),
            (CUjit_option::CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, number(LOG_BYTES)),
        ];
        let numbers =
            numbers.iter().map(|&(option, value)| (CUjit_option(option), number(value as usize)));
        (self.options, self.values) = logs.into_iter().chain(numbers).unzip();
        let (options, values) = (self.options.as_mut_ptr(), self.values.as_mut_ptr());
        let mut state = ptr::null_mut();
        // SAFETY: a context is current. Both arrays have this length and each value has its
        // option's type. They and the logs stay in place as long as the state.
        let result = unsafe { create.call(self.options.len() as u32, options, values, &mut state) };
        self.check(result, "start a link")?;
        self.state = state;
        Ok(())
    }

    fn add(&mut self, index: usize, code: &[u8]) -> Result<()> {
        let add = require!(self.driver.api, cuLinkAddData_v2)?;
        let place = self.buffers.len();
        self.buffers.push(Buffer::new(index, code));
        let Buffer { kind, name, bytes } = &mut self.buffers[place];
        let size = code.len() + usize::from(*kind == InputKind::Ptx);
        let kind = match kind {
            InputKind::Ptx => CUjitInputType::CU_JIT_INPUT_PTX,
            InputKind::Cubin => CUjitInputType::CU_JIT_INPUT_CUBIN,
            InputKind::Fatbin => CUjitInputType::CU_JIT_INPUT_FATBINARY,
            InputKind::Object => CUjitInputType::CU_JIT_INPUT_OBJECT,
            InputKind::Archive => CUjitInputType::CU_JIT_INPUT_LIBRARY,
            // LTO-IR would give error 221, and spoil the process.
            _ => return Err(unknown_kind().with_input(alias(index))),
        };
        let (data, name) = (bytes.as_mut_ptr().cast(), name.as_ptr());
        // SAFETY: the state is live. The bytes are writable and, with their NUL, at least `size`
        // long. They and the name stay in place as long as the state.
        let result = unsafe {
            add.call(self.state, kind, data, size, name, 0, ptr::null_mut(), ptr::null_mut())
        };
        self.check(result, "take this input").map_err(|error| error.with_input(alias(index)))
    }

    fn complete(&mut self) -> Result<Vec<u8>> {
        let complete = require!(self.driver.api, cuLinkComplete)?;
        let (mut cubin, mut size) = (ptr::null_mut(), 0);
        // SAFETY: the state is live.
        self.check(unsafe { complete.call(self.state, &mut cubin, &mut size) }, "link the inputs")?;
        if cubin.is_null() {
            return Err(Error::bad_output("the driver reported success, but has no result"));
        }
        // SAFETY: the driver says that `size` bytes are there, and keeps them as long as the state.
        Ok(unsafe { std::slice::from_raw_parts(cubin.cast::<u8>(), size) }.to_vec())
    }

    /// The error log and the info log, once the driver can no longer write to them.
    fn finish(mut self) -> (String, String) {
        self.destroy();
        (c_text(&self.error_log), c_text(&self.info_log))
    }

    fn destroy(&mut self) {
        let state = std::mem::replace(&mut self.state, ptr::null_mut());
        if let Some(destroy) = self.driver.api.cuLinkDestroy().filter(|_| !state.is_null()) {
            // SAFETY: the state is live and is not used again.
            unsafe { destroy.call(state) };
        }
    }
}

impl Drop for Link<'_> {
    fn drop(&mut self) {
        self.destroy();
    }
}
