//! The names of processes, whose ids may be those of a container's host.

use std::fs;
use std::path::Path;

use super::Session;
use super::call::read_text;
use crate::{Error, ErrorKind, Result};

/// Linux gives the host's namespace of process ids this fixed number.
const HOST_NAMESPACE: &str = "pid:[4026531836]";

impl Session {
    /// The program that the process with this id runs, among the processes that the caller sees.
    ///
    /// In a container, a [`Process::pid`](super::Process::pid) may be the host's, and an unrelated
    /// process may have that id here. Give such an id to
    /// [`gpu_process_name`](Self::gpu_process_name) instead.
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemGetProcessName")]
    pub fn process_name(&self, pid: u32) -> Result<String> {
        // SAFETY: the buffer has that length.
        let fill =
            |buffer, length| unsafe { call!(self, nvmlSystemGetProcessName(pid, buffer, length)) };
        Ok(read_text::<1024>("nvmlSystemGetProcessName", fill)?)
    }

    /// The program of a process that NVML has listed as a user of a GPU.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] in a container, unless the local process with that id has a GPU
    /// open. Otherwise as for [`process_name`](Self::process_name).
    pub fn gpu_process_name(&self, pid: u32) -> Result<String> {
        if self.is_in_container() && !self.has_gpu_open(pid) {
            let message = format!(
                "not found: no process {pid} in this container is seen to use a GPU, so the id \
                 may be the host's"
            );
            let fix = "share the host's process ids with the container, as `--pid=host` does";
            return Err(Error::new(ErrorKind::NotFound, message).with_fix(fix));
        }
        self.process_name(pid)
    }

    fn is_in_container(&self) -> bool {
        let path = |path| self.environment().path(path);
        match fs::read_link(path("/proc/self/ns/pid")) {
            Ok(namespace) => namespace != Path::new(HOST_NAMESPACE),
            Err(_) => path("/.dockerenv").exists() || path("/run/.containerenv").exists(),
        }
    }

    fn has_gpu_open(&self, pid: u32) -> bool {
        let process = self.environment().path(format!("/proc/{pid}"));
        if pid == std::process::id() {
            // NVML itself has opened the GPUs here, but only CUDA maps this file.
            let maps = fs::read(process.join("maps")).unwrap_or_default();
            return String::from_utf8_lossy(&maps).contains("/dev/nvidia-uvm");
        }
        let files = fs::read_dir(process.join("fd")).into_iter().flatten().flatten();
        let mut targets = files.filter_map(|file| fs::read_link(file.path()).ok());
        // WSL reaches its GPUs through /dev/dxg.
        let is_gpu = |path: &str| path.starts_with("/dev/nvidia") || path == "/dev/dxg";
        targets.any(|target| target.to_str().is_some_and(is_gpu))
    }
}
