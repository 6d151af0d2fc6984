//! NVIDIA's devices on the PCI bus: who drives the GPUs, and whether switches join them.

use std::fs;
use std::path::PathBuf;

use super::Machine;
use super::finding::{Finding, FindingId};

/// The first digits of two PCI classes.
const DISPLAY: &str = "0x03";
const OTHER_BRIDGE: &str = "0x0680";

impl Machine {
    fn nvidia_devices(&self, class: &str) -> Vec<PathBuf> {
        let mut devices = self.list("/sys/bus/pci/devices");
        devices.retain(|device| {
            let has = |file, start| {
                fs::read_to_string(device.join(file)).is_ok_and(|text| text.starts_with(start))
            };
            has("vendor", "0x10de") && has("class", class)
        });
        devices
    }

    pub(super) fn gpus_on_bus(&self) -> Vec<PathBuf> {
        self.nvidia_devices(DISPLAY)
    }

    /// Reports another kernel driver that holds every GPU. A few may be meant for guests.
    pub(super) fn other_kernel_driver(&self) -> Option<Finding> {
        let holder = |gpu: &PathBuf| {
            let name = fs::read_link(gpu.join("driver")).ok()?.file_name()?.to_str()?.to_owned();
            (name != "nvidia").then_some(name)
        };
        let gpus = self.gpus_on_bus();
        let name = gpus.iter().map(holder).collect::<Option<Vec<_>>>()?.into_iter().next()?;
        let address = gpus.first()?.file_name()?.display();
        let message =
            format!("the kernel driver {name} holds the GPU at {address}, so CUDA can't use it");
        let fix = match name.as_str() {
            "vfio-pci" | "pci-stub" => format!(
                "it is set aside for a virtual machine: use it there, or take its id out of {name}'s \
                 options and reboot"
            ),
            _ => format!(
                "on the host, put the line `blacklist {name}` in /etc/modprobe.d/nvidia.conf, rebuild \
                 the initramfs with `sudo update-initramfs -u` or `sudo dracut -f`, and reboot"
            ),
        };
        let install = if self.driver().is_some() { "" } else { "install NVIDIA's driver; " };
        Some(Finding::error(FindingId::OtherKernelDriver, message, format!("{install}{fix}")))
    }

    /// Explains errors 802 and 919. A container can't see whether Fabric Manager runs.
    pub(super) fn fabric_not_ready(&self, code: i32) -> Finding {
        let switches = self.nvidia_devices(OTHER_BRIDGE).len();
        let switches = switches.max(self.list("/proc/driver/nvidia-nvswitch/devices").len());
        let version = self.kernel_version().or(self.driver_version().map(Into::into));
        let message = format!(
            "the driver gives error {code} until the GPUs' NVLink fabric is up, which on an NVSwitch \
             host takes Fabric Manager"
        );
        let mut fix = format!(
            "on the host, install the Fabric Manager of exactly {}, and run \
             `sudo systemctl enable --now nvidia-fabricmanager`",
            version.map_or("the driver's version".into(), |version| format!("version {version}")),
        );
        let evidence = if switches > 0 {
            format!("{switches} NVSwitch devices are here")
        } else {
            fix += "; in a confidential virtual machine, attest the GPU and run \
                    `sudo nvidia-smi conf-compute -srs 1`";
            "no NVSwitch shows here, as in a virtual machine or on a newer board".into()
        };
        Finding::error(FindingId::FabricNotReady, message, fix).with_evidence([evidence])
    }
}
