//! What the live checks ask of the driver and NVML, in a worker.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use cuda_dyn::{Search, catalog};

use super::Gpu;
use super::modes::Modes;
use crate::driver::sys::{CUdevice, CUresult};
use crate::driver::{Context, Driver, checked};
use crate::exec::{Answer, Job, ToolFile, answer};
use crate::system::Session;
use crate::{ErrorKind, Result, Version};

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
    let count = driver.device_count()?;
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
        // Ending a context takes as long as making one.
        std::mem::forget(Context::enter(driver)?);
        let image = [&self.image[..], &[0]].concat();
        let (image, name) = (image.as_ptr().cast(), c"answer".as_ptr());
        let (mut module, mut kernel) = (null_mut(), null_mut());
        let (mut address, mut value, size) = (0, 0_u32, size_of::<u32>());
        // SAFETY: a context is current, and each call gets only what an earlier one made with
        // success. The image is the doctor's own, and ends with a NUL. Its kernel takes one
        // pointer, and stores four bytes there.
        unsafe {
            checked!(
                driver,
                "load the code",
                cuModuleLoadDataEx(&mut module, image, 0, null_mut(), null_mut())
            )?;
            checked!(driver, "find the kernel", cuModuleGetFunction(&mut kernel, module, name))?;
            checked!(driver, "allocate memory", cuMemAlloc_v2(&mut address, size))?;
            let mut arguments = [(&raw mut address).cast::<c_void>()];
            let (stream, arguments, extra) = (null_mut(), arguments.as_mut_ptr(), null_mut());
            checked!(
                driver,
                "launch the kernel",
                cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, extra)
            )?;
            let result = (&raw mut value).cast();
            checked!(driver, "run the kernel", cuMemcpyDtoH_v2(result, address, size))?;
        }
        Ok(value)
    }
}

/// Starts NVML and lists the GPUs.
#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct NvmlJob;

impl Job for NvmlJob {
    type Output = Vec<(Gpu, Modes)>;
    const NAME: &'static str = "doctor: nvml";

    fn run(&self, library: &ToolFile) -> Result<Self::Output> {
        // SAFETY: discovery chose this file as NVML, in the parent.
        let search = unsafe { Search::new().file(&catalog::NVML, &library.path) };
        let devices = Session::open_with(&search)?.devices()?;
        // A scheduler may allow one GPU of several, but a lost one is a fault.
        let is_any_usable = devices.iter().any(Result::is_ok);
        let mut gpus = Vec::new();
        for (index, device) in (0..).zip(devices) {
            let device = match device {
                Err(error) if is_any_usable && error.kind() == ErrorKind::NoPermission => continue,
                device => device?,
            };
            // NVML remembers a lost GPU's name, but has to ask it about its memory.
            if let Err(error) = device.memory()
                && error.kind() == ErrorKind::GpuLost
            {
                return Err(error.prefixed(&format!("the GPU with the index {index}")));
            }
            let gpu = Gpu { name: device.name().ok(), arch: device.compute_capability().ok() };
            gpus.push((gpu, Modes::of(index, &device)));
        }
        Ok(gpus)
    }
}
