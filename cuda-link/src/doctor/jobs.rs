//! What the live checks ask of the driver and NVML, in a worker.

use std::ffi::{CStr, c_void};
use std::ptr;

use cuda_dyn::{Search, catalog};

use super::Gpu;
use super::modes::Modes;
use crate::driver::sys::{CUdevice, CUfunction, CUmodule, CUresult};
use crate::driver::{Context, Driver};
use crate::error::require;
use crate::exec::{Answer, Job, ToolFile, answer};
use crate::system::{Device, Session};
use crate::{Error, ErrorKind, Result, Version};

pub(crate) const JOBS: &[Answer] = &[answer::<StartJob>, answer::<RunJob>, answer::<NvmlJob>];

/// Asks the driver for its CUDA version, then starts it and lists the GPUs.
#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct StartJob;

impl Job for StartJob {
    /// A driver that does not start may still tell its version.
    type Output = (Option<Version>, Result<Vec<Gpu>>);
    const NAME: &'static str = "doctor: start";

    fn run(&self, library: &ToolFile) -> Result<Self::Output> {
        let driver = Driver::from_file(library)?;
        Ok((driver.release().ok(), gpus(driver)))
    }
}

fn gpus(driver: &Driver) -> Result<Vec<Gpu>> {
    driver.init()?;
    let mut count = 0;
    // SAFETY: it writes one integer.
    let result = unsafe { require!(driver.api, cuDeviceGetCount)?.call(&mut count) };
    driver.check(result, "count the GPUs")?;
    if count <= 0 {
        driver.check(CUresult::CUDA_ERROR_NO_DEVICE, "find a GPU")?;
    }
    let gpu = |device| Gpu { name: name(driver, device), arch: driver.arch(device).ok() };
    (0..count).map(|ordinal| driver.device(ordinal).map(gpu)).collect()
}

fn name(driver: &Driver, device: CUdevice) -> Option<String> {
    let mut name = [0_u8; 256];
    // SAFETY: the buffer is longer than the length given, and it checks the device.
    let result =
        unsafe { driver.api.cuDeviceGetName()?.call(name.as_mut_ptr().cast(), 255, device) };
    let name =
        CStr::from_bytes_until_nul(&name).ok().filter(|_| result == CUresult::CUDA_SUCCESS)?;
    Some(name.to_string_lossy().into_owned())
}

/// Loads PTX or a cubin as any program would, and runs its kernel `answer`.
#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct RunJob {
    pub(super) image: Vec<u8>,
}

impl Job for RunJob {
    /// What the kernel stored.
    type Output = u32;
    const NAME: &'static str = "doctor: run";

    /// The module and the memory end with the process, which no one else uses.
    fn run(&self, library: &ToolFile) -> Result<u32> {
        let driver = Driver::from_file(library)?;
        let api = &driver.api;
        // Ending a context takes as long as making one.
        std::mem::forget(Context::enter(driver)?);
        let image = [&self.image[..], &[0]].concat();
        let (mut module, mut kernel): (CUmodule, CUfunction) = (ptr::null_mut(), ptr::null_mut());
        let (mut address, mut value) = (0, 0_u32);
        // SAFETY: a context is current, and each call gets only what an earlier one made with
        // success. The image is the doctor's own, and ends with a NUL. Its kernel takes one
        // pointer, and stores four bytes there.
        unsafe {
            let load = require!(api, cuModuleLoadDataEx)?;
            let loaded =
                load.call(&mut module, image.as_ptr().cast(), 0, ptr::null_mut(), ptr::null_mut());
            driver.check(loaded, "load the code")?;
            let found =
                require!(api, cuModuleGetFunction)?.call(&mut kernel, module, c"answer".as_ptr());
            driver.check(found, "find the kernel")?;
            let allocated = require!(api, cuMemAlloc_v2)?.call(&mut address, size_of_val(&value));
            driver.check(allocated, "allocate memory")?;
            let mut arguments = [(&raw mut address).cast::<c_void>()];
            let (stream, arguments, extra) =
                (ptr::null_mut(), arguments.as_mut_ptr(), ptr::null_mut());
            let launch = require!(api, cuLaunchKernel)?;
            let launched = launch.call(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, extra);
            driver.check(launched, "launch the kernel")?;
            let copy = require!(api, cuMemcpyDtoH_v2)?;
            let copied = copy.call((&raw mut value).cast(), address, size_of_val(&value));
            driver.check(copied, "run the kernel")?;
        }
        Ok(value)
    }
}

/// Starts NVML and lists the GPUs.
#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct NvmlJob;

impl Job for NvmlJob {
    /// Each with its index and its modes.
    type Output = Vec<(Gpu, (u32, Modes))>;
    const NAME: &'static str = "doctor: nvml";

    fn run(&self, library: &ToolFile) -> Result<Self::Output> {
        // SAFETY: discovery chose this file as NVML, in the parent.
        let search = unsafe { Search::new().file(&catalog::NVML, &library.path) };
        let devices = Session::open_with(&search)?.devices()?;
        // A scheduler may allow one GPU of several, but a lost one is a fault.
        let is_denied = |error: &Error| error.kind() == ErrorKind::NoPermission;
        let is_any_usable = devices.iter().any(Result::is_ok);
        let devices = (0..)
            .zip(devices)
            .filter(|(_, it)| !(is_any_usable && it.as_ref().is_err_and(is_denied)));
        let gpu = |it: &Device| Gpu { name: it.name().ok(), arch: it.compute_capability().ok() };
        let describe = |(index, device): (u32, Result<Device>)| {
            let device = device?;
            // NVML remembers a lost GPU's name, but has to ask it about its memory.
            match device.memory() {
                Err(error) if error.kind() == ErrorKind::GpuLost => {
                    Err(error.prefixed(&format!("the GPU with the index {index}")))
                }
                _ => Ok((gpu(&device), (index, Modes::of(&device)))),
            }
        };
        devices.map(describe).collect()
    }
}
