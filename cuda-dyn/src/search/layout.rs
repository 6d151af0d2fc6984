//! Where each kind of install keeps each kind of file.

use std::path::{Path, PathBuf};

use super::pattern::expand;
use crate::component::{Kind, Wheel};
use crate::platform::Processor;
use crate::{Component, Platform};

/// The site-packages folders of a virtual environment, a conda prefix or a system.
const SITE_PACKAGES: [&str; 5] = [
    "lib/python*/site-packages",
    "lib/python*t/site-packages",
    "lib/python*/dist-packages",
    "lib64/python*/site-packages",
    "Lib/site-packages",
];

pub(super) fn site_packages_of(prefix: &Path) -> Vec<PathBuf> {
    SITE_PACKAGES.iter().flat_map(|at| expand(prefix, at)).collect()
}

/// The folder of one install.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    /// A toolkit, a conda prefix, `/usr`, or the `nvidia/cu13` of wheels.
    Tree(PathBuf),
    /// The `nvidia` folder of CUDA 12's wheels, in which each wheel has a tree of its own.
    Wheels12(PathBuf),
}

impl Root {
    pub(crate) fn path(&self) -> &Path {
        let (Self::Tree(path) | Self::Wheels12(path)) = self;
        path
    }

    /// The install that has a `component` in `folder`.
    pub(crate) fn around(folder: &Path, component: &Component, platform: Platform) -> Self {
        let above = |subfolder: &&str| folder.ancestors().nth(subfolder.split('/').count());
        let known = subfolders(component.kind, platform).into_iter();
        let trees = known.filter(|subfolder| folder.ends_with(subfolder)).filter_map(|s| above(&s));
        let tree = trees.min_by_key(|tree| tree.as_os_str().len()).unwrap_or(folder);
        let is_wheel = component.wheel.is_some_and(|wheel| tree.ends_with(wheel.folder_12));
        match tree.parent() {
            Some(nvidia) if is_wheel && nvidia.ends_with("nvidia") => Self::Wheels12(nvidia.into()),
            _ => Self::Tree(tree.into()),
        }
    }

    /// Every install in a folder that someone named: a toolkit, the HPC SDK, a conda prefix, a
    /// virtual environment or unpacked wheels.
    pub(crate) fn all_in(prefix: &Path) -> Vec<Self> {
        let nested = ["", "Library", "cuda/*", "math_libs/*"].iter();
        let mut roots: Vec<_> = nested.flat_map(|at| expand(prefix, at)).map(Self::Tree).collect();
        roots.extend(Self::wheels_in(prefix));
        roots.extend(Self::wheels_of_python(prefix));
        roots
    }

    pub(crate) fn wheels_of_python(prefix: &Path) -> Vec<Self> {
        site_packages_of(prefix).iter().flat_map(|folder| Self::wheels_in(folder)).collect()
    }

    /// The newest comes first. Each major release is an install of its own, so none are mixed.
    pub(crate) fn wheels_in(site_packages: &Path) -> Vec<Self> {
        let newer = expand(site_packages, "nvidia/cu*").into_iter().map(Self::Tree);
        newer.chain(expand(site_packages, "nvidia").into_iter().map(Self::Wheels12)).collect()
    }

    /// The folder that these wheels were installed into, if they are wheels.
    pub(super) fn site_packages(&self) -> Option<&Path> {
        self.path().ancestors().take(2).find(|folder| folder.ends_with("nvidia"))?.parent()
    }

    /// The part of the same install that lies in another folder of Python's path.
    pub(super) fn in_other(&self, site_packages: &Path) -> Option<Self> {
        let path = site_packages.join(self.path().strip_prefix(self.site_packages()?).ok()?);
        Some(if matches!(self, Self::Tree(_)) { Self::Tree(path) } else { Self::Wheels12(path) })
    }

    /// Where this install would have the component. The folders need not exist.
    pub(crate) fn folders(&self, component: &Component, platform: Platform) -> Vec<PathBuf> {
        let tree = match (self, component.wheel.filter(Wheel::has_plain_folder)) {
            (Self::Tree(tree), _) => tree.clone(),
            (Self::Wheels12(nvidia), Some(wheel)) => nvidia.join(wheel.folder_12),
            (Self::Wheels12(_), None) => return Vec::new(),
        };
        let join =
            |subfolder: &str| subfolder.split('/').fold(tree.clone(), |at, part| at.join(part));
        subfolders(component.kind, platform).into_iter().map(join).collect()
    }
}

/// Where the headers that stand for the runtime, the compiler and CCCL lie.
macro_rules! include_folders {
    ($base:literal) => {
        &[
            concat!($base, "include"),
            concat!($base, "include/crt"),
            concat!($base, "include/cccl/cub"),
            concat!($base, "include/cub"),
        ]
    };
}

const INCLUDE: &[&str] = include_folders!("");

/// The folders of a tree that may hold a kind of file, best first.
fn subfolders(kind: Kind, platform: Platform) -> Vec<&'static str> {
    let arm = platform.processor == Processor::Aarch64;
    let groups: &[&[&str]] = match (kind, platform.windows) {
        (Kind::Program, false) => &[&["bin", "lib/nvidia-cuda-toolkit/bin"]],
        (Kind::Program, true) => &[&["bin"]],
        (Kind::Bitcode, false) => &[
            &["nvvm/libdevice"],
            // Debian has it here.
            &["lib/cuda/nvvm/libdevice", "lib/nvidia-cuda-toolkit/libdevice"],
            // Old conda packages have it here.
            &["lib"],
        ],
        (Kind::Bitcode, true) => &[&["nvvm/libdevice", "bin"]],
        (Kind::Header, false) if arm => &[
            INCLUDE,
            include_folders!("targets/sbsa-linux/"),
            include_folders!("targets/aarch64-linux/"),
        ],
        (Kind::Header, false) => &[INCLUDE, include_folders!("targets/x86_64-linux/")],
        // The second is conda's.
        (Kind::Header, true) => {
            &[INCLUDE, &["include/targets/x64/cub", "include/targets/x64/cccl/cub"]]
        }
        (Kind::Archive, true) if arm => &[&["lib/arm64", "lib"]],
        (Kind::Archive, true) => &[&["lib/x64", "lib"]],
        (_, true) if arm => &[&["bin/arm64", "bin", "nvvm/bin/arm64", "nvvm/bin"]],
        (_, true) => &[&["bin/x64", "bin/x86_64", "bin", "nvvm/bin/x64", "nvvm/bin"]],
        (_, false) if arm => &[
            &["lib64", "lib", "targets/sbsa-linux/lib", "targets/aarch64-linux/lib", "nvvm/lib64"],
            &["lib/aarch64-linux-gnu", "lib/aarch64-linux-gnu/nvidia/current"],
        ],
        (_, false) => &[
            &["lib64", "lib", "targets/x86_64-linux/lib", "nvvm/lib64"],
            &["lib/x86_64-linux-gnu", "lib/x86_64-linux-gnu/nvidia/current"],
        ],
    };
    groups.concat()
}
