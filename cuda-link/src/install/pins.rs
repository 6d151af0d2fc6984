//! The wheels that make up each release, and their hashes. `cargo xtask pin` writes the table.

use cuda_dyn::Platform;

use crate::{Error, Result, Version};

/// Each line has a release, a part, a file's name and its SHA-256.
const TABLE: &str = include_str!("wheels.lock");

/// The parts that turn code into kernels. CUDA 12 has `crt` and `nvvm` within `nvcc`.
pub const WORKING_SET: &[&str] =
    &["cccl", "crt", "nvcc", "nvfatbin", "nvjitlink", "nvrtc", "nvvm", "runtime"];

/// The parts that can be added.
pub const LIBRARIES: &[&str] = &["cublas", "cufft", "curand", "cusolver", "cusparse", "tileiras"];

/// A part, and another that it loads.
const NEEDS: [(&str, &str); 2] = [("cusolver", "cublas"), ("cusolver", "cusparse")];

/// One of NVIDIA's files on the package index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wheel {
    /// Our name for what it has, such as `nvrtc`.
    pub part: &'static str,
    /// The name of its file.
    pub file: &'static str,
    pub(super) sha256: &'static str,
}

pub(super) fn rows() -> impl Iterator<Item = (Version, Wheel)> {
    TABLE.lines().filter_map(|line| match Vec::from_iter(line.split_whitespace())[..] {
        [release, part, file, sha256] => {
            Some((release.parse().ok()?, Wheel { part, file, sha256 }))
        }
        _ => None,
    })
}

/// The releases that can be installed, oldest first.
pub fn releases() -> Vec<Version> {
    let mut all = Vec::from_iter(rows().map(|(release, _)| release));
    all.dedup();
    all
}

impl Wheel {
    /// The wheels of these parts, and of those that they need.
    ///
    /// # Errors
    ///
    /// If the release or a part is not pinned for the platform.
    pub fn of(release: Version, platform: Platform, parts: &[&str]) -> Result<Vec<Self>> {
        let all = Vec::from_iter(rows().filter(|row| row.0 == release).map(|row| row.1));
        if all.is_empty() {
            let known = Vec::from_iter(releases().iter().map(Version::to_string)).join(", ");
            return Err(Error::invalid(format!("CUDA {release} can't be installed"))
                .with_fix(format!("choose from {known}")));
        }
        let needed = NEEDS.iter().filter(|(part, _)| parts.contains(part)).map(|(_, other)| other);
        let mut wheels = Vec::new();
        for part in std::collections::BTreeSet::from_iter(parts.iter().chain(needed)) {
            let of_part = Vec::from_iter(all.iter().filter(|wheel| wheel.part == *part));
            match of_part.iter().find(|wheel| wheel.is_for(platform)) {
                Some(&wheel) => wheels.push(wheel.clone()),
                None if of_part.is_empty() && WORKING_SET.contains(part) => {}
                None => {
                    let message = format!("CUDA {release} has no wheel of {part} for {platform}");
                    return Err(Error::unsupported(message).with_fix("choose a later release"));
                }
            }
        }
        Ok(wheels)
    }

    pub(super) fn is_for(&self, platform: Platform) -> bool {
        match platform {
            Platform::LINUX_X86_64 => self.file.ends_with("_x86_64.whl"),
            Platform::LINUX_AARCH64 => self.file.ends_with("_aarch64.whl"),
            Platform::WINDOWS_X86_64 => self.file.ends_with("-win_amd64.whl"),
            _ => false,
        }
    }

    /// Its project on the index, such as `nvidia-cuda-nvrtc`.
    pub fn package(&self) -> String {
        self.file.split('-').next().unwrap_or_default().replace('_', "-")
    }

    /// The folder in which it lists its own files.
    pub(super) fn records(&self) -> String {
        format!("{}.dist-info", Vec::from_iter(self.file.split('-').take(2)).join("-"))
    }
}

#[test]
fn every_release_has_its_working_set_and_libraries_bring_what_they_load() {
    assert_eq!(rows().count(), TABLE.lines().filter(|line| !line.starts_with('#')).count());
    for release in releases() {
        for platform in [Platform::LINUX_X86_64, Platform::WINDOWS_X86_64] {
            let wheels = Wheel::of(release, platform, WORKING_SET).unwrap();
            assert_eq!(wheels.len(), if release.major() == 12 { 6 } else { 8 }, "{release}");
        }
    }
    let of = |parts| Wheel::of(Version::new(13, 0), Platform::LINUX_AARCH64, parts);
    let parts = Vec::from_iter(of(&["cusolver"]).unwrap().into_iter().map(|wheel| wheel.part));
    assert_eq!(parts, ["cublas", "cusolver", "cusparse"]);
    assert!(of(&["tileiras"]).unwrap_err().message().contains("no wheel of tileiras"));
}
