//! Whether the process can reach a GPU: the kernel module, the device nodes and what hides them.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Machine;
use super::finding::{Finding, FindingId};

/// What Linux returns when a control group, and not a file's mode, forbids a device.
const EPERM: i32 = 1;

impl Machine {
    /// What keeps this process from the GPUs. Ask only if the driver has not started, because
    /// starting makes the missing nodes.
    pub(crate) fn access(&self) -> Vec<Finding> {
        let is_jetson = || self.path("/etc/nv_tegra_release").exists();
        if self.driver().is_none() || !self.is_native_linux() || is_jetson() {
            return Vec::new();
        }
        if let Some(finding) = self.other_kernel_driver() {
            return vec![finding];
        }
        let is_gpu = |node: &PathBuf| {
            let number = node.file_name().and_then(|name| name.to_str()?.strip_prefix("nvidia"));
            number.is_some_and(|number| number.parse::<u32>().is_ok())
        };
        let mut gpus = Vec::from_iter(self.list("/dev").into_iter().filter(is_gpu));
        let control = self.path("/dev/nvidiactl");
        // A sandbox may show nodes and no module. The control node proves nothing: the driver
        // makes it even where there is no GPU.
        if self.kernel_version().is_none() && gpus.is_empty() {
            return vec![self.no_module()];
        }
        if gpus.is_empty() {
            gpus.push(self.path("/dev/nvidia0"));
        }
        // A scheduler may allow one GPU of several, and one is enough.
        let gpu = gpus.iter().map(|node| self.node(node)).collect::<Option<Vec<_>>>();
        let gpu = gpu.and_then(|findings| findings.into_iter().next());
        let first =
            self.node(&control).or(gpu).or_else(|| self.node(&self.path("/dev/nvidia-uvm")));
        Vec::from_iter(first)
    }

    fn no_module(&self) -> Finding {
        let Some(gpu) = self.gpus_on_bus().into_iter().next() else {
            let message = "the driver's library is here, but no kernel module and no NVIDIA GPU";
            let fix = "to run code, use a machine with a GPU";
            return Finding::info(FindingId::NoGpu, message, fix);
        };
        let address = gpu.file_name().unwrap_or_default().display();
        let message = format!("there is an NVIDIA GPU at {address}, but no kernel module for it");
        let fix = "run `sudo modprobe nvidia` on the host; if that fails, `sudo dmesg` says why";
        Finding::error(FindingId::ModuleNotLoaded, message, fix)
    }

    fn node(&self, node: &Path) -> Option<Finding> {
        let cause = File::options().read(true).write(true).open(node).err()?;
        let shown = node.display();
        let finding = match cause.kind() {
            ErrorKind::NotFound => {
                let fix = match self.is_container() {
                    true => "start the container again with a GPU, as with `docker run --gpus all`",
                    false => "run `sudo nvidia-modprobe -c 0 && sudo nvidia-modprobe -u -c 0`",
                };
                Finding::error(FindingId::DeviceAbsent, format!("{shown} does not exist"), fix)
            }
            ErrorKind::PermissionDenied if cause.raw_os_error() == Some(EPERM) => {
                let message = format!("{shown} exists, but the control group denies access to it");
                let fix = "ask the scheduler for a GPU, or restart the container; naming each node \
                           with `--device` keeps it through `systemctl daemon-reload`";
                Finding::error(FindingId::DeviceDenied, message, fix)
            }
            ErrorKind::PermissionDenied => {
                let message = format!("{shown} exists, but this user is denied access to it");
                let fix = format!(
                    "join its group with `sudo usermod -aG \"$(stat -c %G {shown})\" \"$USER\"`, \
                     and log in again"
                );
                Finding::error(FindingId::DeviceDenied, message, fix)
            }
            _ => return None,
        };
        Some(finding.at(node))
    }

    /// With `sees_none`, the driver found no GPU and nothing else explains it.
    pub(crate) fn hidden_gpus(&self, sees_none: bool) -> Option<Finding> {
        let value = self.variable("CUDA_VISIBLE_DEVICES").filter(|_| self.driver().is_some())?;
        let value = value.to_string_lossy();
        // The driver reads the list up to the first entry that names no GPU.
        let first = value.split(',').next().unwrap_or_default().trim();
        let may_name_one = first.starts_with(|first: char| first.is_ascii_digit())
            || ["GPU-", "MIG-"].iter().any(|prefix| first.starts_with(prefix));
        let effect = match (may_name_one, sees_none) {
            (false, _) => "hides every GPU, so CUDA gives error 100",
            (true, true) => "limits what the driver sees, and it sees no GPU",
            (true, false) => return None,
        };
        let message = format!("CUDA_VISIBLE_DEVICES={value:?} {effect}");
        let fix = "run `unset CUDA_VISIBLE_DEVICES`, or set it to a GPU's number, from 0";
        Some(Finding::warning(FindingId::GpusHidden, message, fix))
    }

    /// Whether the machine has been suspended. Ask only after error 999: most machines resume well.
    pub(super) fn suspended(&self) -> Option<Finding> {
        let count: u64 = self.read("/sys/power/suspend_stats/success")?.trim().parse().ok()?;
        let message = "the driver gives error 999, and the machine has been suspended since it \
                       started, which is known to leave the module nvidia_uvm in that state";
        let fix =
            "end every CUDA program, then run `sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm`";
        let evidence = format!("/sys/power/suspend_stats/success is {count}");
        (count > 0)
            .then(|| Finding::error(FindingId::Suspended, message, fix).with_evidence([evidence]))
    }
}
