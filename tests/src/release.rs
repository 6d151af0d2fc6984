//! The CUDA releases that `cargo xtask fetch` unpacked.

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};
use std::process::Command;

use cuda_dyn::{Search, Version};
use cuda_link::{Input, Toolchain};

/// Every release under test, oldest first.
pub const RELEASES: [&str; 15] = [
    "12.0", "12.1", "12.2", "12.3", "12.4", "12.5", "12.6", "12.8", "12.9", "13.0", "13.1", "13.2",
    "13.3", "13.4", "13.5",
];

/// One release's unpacked wheels.
#[derive(Clone, Debug)]
pub struct Release {
    /// As in `"12.9"`.
    pub name: &'static str,
    /// The name as numbers.
    pub version: Version,
    /// The folder that holds `nvidia/`, fit for `CUDA_DYN_ROOT`.
    pub root: PathBuf,
}

/// Where `cargo xtask` keeps what it downloads.
pub fn downloads() -> PathBuf {
    std::env::var_os("CUDA_LINK_DOWNLOADS").map_or(crate::folder().join("../.cuda"), Into::into)
}

pub(crate) fn root(name: &str) -> PathBuf {
    downloads().join(format!("{OS}-{ARCH}")).join(name)
}

/// The named release. If it was not fetched or is left out, says that the test is skipped.
pub fn release(name: &'static str) -> Option<Release> {
    among(&[name]).pop()
}

/// Every fetched release. Says which ones are skipped.
pub fn releases() -> Vec<Release> {
    among(&RELEASES)
}

/// The oldest and newest release of each major.
pub fn some_releases() -> Vec<Release> {
    among(&["12.0", "12.9", "13.0", "13.5"])
}

fn among(names: &[&'static str]) -> Vec<Release> {
    let only = std::env::var("CUDA_LINK_TEST_RELEASE").ok();
    let (chosen, left_out): (Vec<_>, Vec<_>) =
        names.iter().copied().partition(|name| only.as_ref().is_none_or(|only| only == name));
    if let Some(only) = only.filter(|_| !left_out.is_empty()) {
        let left_out = left_out.join(", ");
        crate::skip_unless_strict(&format!("this run takes only CUDA {only}, and not {left_out}"));
    }
    chosen.into_iter().filter_map(fetched).collect()
}

/// The named release, even in a run that tests only another one.
pub(crate) fn fetched(name: &'static str) -> Option<Release> {
    let Ok(root) = std::path::absolute(root(name)).and_then(|root| root.metadata().map(|_| root))
    else {
        crate::skip_unless_strict(&format!(
            "CUDA {name} is absent: run `cargo xtask fetch {name}`"
        ));
        return None;
    };
    let (major, minor) = name.split_once('.').expect("a release is major.minor");
    let version = Version::new(major.parse().expect("a number"), minor.parse().expect("a number"));
    Some(Release { name, version, root })
}

impl Release {
    /// A toolchain of this release alone.
    pub fn toolchain(&self) -> Toolchain {
        // SAFETY: the folder holds NVIDIA's wheels.
        Toolchain::new(&unsafe { Search::new().root(&self.root) })
    }

    /// A copy in `root` of what a link of C++ needs, with new times and inodes. For CUDA 13.
    pub fn copy_to(&self, root: &Path) -> Self {
        let parts = "bin/ptxas include lib/libcudadevrt.a lib/libnvJitLink.so.13 lib/libnvfatbin.so.13 \
            lib/libnvrtc.so.13 lib/libnvrtc-builtins.so.*";
        let (from, to) = (self.file("", ""), root.join("nvidia/cu13"));
        std::fs::create_dir_all(&to).expect("a folder");
        let mut copy = Command::new("sh");
        copy.current_dir(from).args(["-c", &format!("cp -R --parents {parts} \"$0\"")]).arg(to);
        assert!(copy.status().expect("a shell").success());
        Self { root: root.into(), ..self.clone() }
    }

    /// The Linux nvJitLink library, for tests that call it without discovery.
    pub fn nvjitlink(&self) -> PathBuf {
        self.file("nvjitlink/lib/libnvJitLink.so.12", "lib/libnvJitLink.so.13")
    }

    /// The Linux libNVVM library.
    pub fn nvvm(&self) -> PathBuf {
        self.file("cuda_nvcc/nvvm/lib64/libnvvm.so", "lib/libnvvm.so.4")
    }

    /// libdevice.
    pub fn libdevice(&self) -> PathBuf {
        self.file("cuda_nvcc/nvvm/libdevice/libdevice.10.bc", "nvvm/libdevice/libdevice.10.bc")
    }

    /// NVSHMEM's bitcode, which is fetched with CUDA 13.5.
    pub fn nvshmem(&self) -> PathBuf {
        self.root.join("nvidia/nvshmem/lib/libnvshmem_device.bc")
    }

    /// The Linux `ptxas`.
    pub fn ptxas(&self) -> PathBuf {
        self.file("cuda_nvcc/bin/ptxas", "bin/ptxas")
    }

    /// The cubin that plain `ptxas` makes with these flags.
    pub fn run_ptxas(&self, flags: &[&str], ptx: &Input) -> Vec<u8> {
        let folder = tempfile::tempdir().expect("a temporary folder");
        std::fs::write(folder.path().join("in.ptx"), ptx.bytes()).expect("room for the PTX");
        let mut ptxas = Command::new(self.ptxas());
        ptxas.current_dir(folder.path()).args(["in.ptx", "-o", "out.cubin"]).args(flags);
        let output = ptxas.output().expect("ptxas");
        assert!(output.status.success(), "{output:?}");
        std::fs::read(folder.path().join("out.cubin")).expect("its cubin")
    }

    /// A file by its path under `nvidia/` in CUDA 12, and under `nvidia/cu13/` in CUDA 13.
    pub fn file(&self, in_12: &str, in_13: &str) -> PathBuf {
        match self.version.major() {
            12 => self.root.join("nvidia").join(in_12),
            _ => self.root.join("nvidia/cu13").join(in_13),
        }
    }
}
