//! Learning a file's CUDA release without loading it.

use std::fs;
use std::path::{Path, PathBuf};

use memchr::memmem;

use crate::component::{Kind, Wheel};
use crate::inspect::reader::{Reader, read_text};
use crate::inspect::{Image, version_in_name};
use crate::{Found, Need, Version, catalog};

impl Found {
    /// The CUDA release that the file belongs to, learnt without loading it, and remembered.
    ///
    /// nvJitLink's comes from its exports, and has two numbers. For the others, the file's name,
    /// its description or its package usually tells. If none does, the file is scanned, which takes
    /// tens of milliseconds. The driver's libraries have no release, but a
    /// [driver version](crate::LibraryFile::driver_version).
    pub fn release(&self) -> Option<Version> {
        *self.0.release.get_or_init(|| Box::new(of(self)))
    }

    /// The major number is known for more files than the release is, and often at less cost.
    pub(crate) fn major(&self) -> Option<u32> {
        let soname = self.file().filter(|_| self.component().release_in_name);
        let number = soname.and_then(|file| file.soname()?.split_once(".so.")?.1.parse().ok());
        number.or_else(|| self.release().map(Version::major))
    }

    pub(crate) fn meets(&self, need: Need) -> bool {
        match need {
            Need::Symbol(name) => self.file().is_some_and(|file| file.exports().any(|n| n == name)),
            Need::Major(major) => self.major() == Some(major),
            Need::AtLeast(lowest) => {
                // Two numbers can't show that a third is high enough, but a scan may.
                let release = self.release().map(|release| match release.patch() {
                    None if release < lowest && release == lowest.without_patch() => {
                        scan(self.real_path()).unwrap_or(release)
                    }
                    _ => release,
                });
                let release = release.or_else(|| Some(Version::new(self.major()?, 0)));
                release.is_some_and(|release| release >= lowest)
            }
        }
    }
}

/// Tries the sources from the cheapest and surest to the dearest.
fn of(found: &Found) -> Option<Version> {
    let (component, path) = (found.component(), found.real_path());
    if component.kind == Kind::DriverLibrary {
        return None;
    }
    let root = found.root_of(path);
    let has_banner = matches!(component.kind, Kind::Library | Kind::Program);
    from_exports(found)
        .or_else(|| from_description(found))
        .or_else(|| {
            version_in_name(path).filter(|_| component.release_in_name).and_then(Version::parse)
        })
        .or_else(|| (*component == catalog::HEADERS).then(|| from_runtime_header(path))?)
        .or_else(|| from_wheel(path, component.wheel?))
        .or_else(|| from_toolkit(root.path()))
        .or_else(|| from_conda(root.path()))
        .or_else(|| has_banner.then(|| scan(path))?)
}

fn from_exports(found: &Found) -> Option<Version> {
    let prefix = found.component().release_export?;
    let suffixes = found.file()?.exports().filter_map(|name| name.strip_prefix(prefix));
    suffixes.filter_map(|suffix| Version::parse(&suffix.replace('_', "."))).max()
}

fn from_description(found: &Found) -> Option<Version> {
    match found.file() {
        Some(file) => Version::parse(file.image.described_version.as_ref()?),
        None if found.component().kind == Kind::Program => {
            let image = Image::read(&Reader::open(found.path(), "a program").ok()?, "a program");
            Version::parse(&image.ok()?.described_version?)
        }
        None => None,
    }
}

/// Reads the `#define CUDART_VERSION 12090` of the header beside this one.
fn from_runtime_header(header: &Path) -> Option<Version> {
    let file = Reader::open(&header.with_file_name("cuda_runtime_api.h"), "a header").ok()?;
    let start = String::from_utf8_lossy(&file.read_up_to(0, 32 << 10).ok()?).into_owned();
    let value = start.split_once("#define CUDART_VERSION")?.1.split_whitespace().next()?;
    value.parse().ok().map(Version::from_cuda_number)
}

/// The version of the installed wheel whose record lists this file at its present size.
fn from_wheel(file: &Path, wheel: Wheel) -> Option<Version> {
    let site_packages = file.ancestors().find(|folder| folder.ends_with("nvidia"))?.parent()?;
    let listed = file.strip_prefix(site_packages).ok()?.to_str()?.replace('\\', "/") + ",";
    let size = format!(",{}", file.metadata().ok()?.len());
    let packages = [12, 13].map(|major| wheel.package_for(major));
    let ours = installed_wheels(site_packages).filter(|(package, ..)| packages.contains(package));
    only(ours.filter_map(|(_, version, records)| {
        let record = read_text(&records.join("RECORD"))?;
        record
            .lines()
            .any(|line| line.starts_with(&listed) && line.ends_with(&size))
            .then_some(version)
    }))
}

/// Each of NVIDIA's packages in a folder, with its version and the folder of its records.
pub(super) fn installed_wheels(
    site_packages: &Path,
) -> impl Iterator<Item = (String, Version, PathBuf)> + use<> {
    fs::read_dir(site_packages).into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name();
        let stem =
            name.to_str()?.strip_suffix(".dist-info").filter(|stem| stem.starts_with("nvidia_"))?;
        let (package, version) = stem.split_once('-')?;
        Some((package.replace('_', "-"), Version::parse(version)?, entry.path()))
    })
}

/// A toolkit's `version.json` starts with `"cuda" : { "name" : ..., "version" : "12.9.1" }`.
fn from_toolkit(root: &Path) -> Option<Version> {
    let text = read_text(&root.join("version.json"))?;
    let value = text.split_once("\"cuda\"")?.1.split_once("\"version\"")?.1.split('"').nth(1)?;
    // The third number is the toolkit's, and no component's.
    Version::parse(value).map(Version::without_patch)
}

/// conda holds all of a prefix's CUDA packages to the release of `cuda-version`.
pub(super) fn from_conda(prefix: &Path) -> Option<Version> {
    only(fs::read_dir(prefix.join("conda-meta")).ok()?.flatten().filter_map(|entry| {
        let name = entry.file_name();
        Version::parse(name.to_str()?.strip_prefix("cuda-version-")?.split_once('-')?.0)
    }))
}

/// Looks for the `release 12.9, V12.9.86` that NVIDIA's compilers print.
fn scan(path: &Path) -> Option<Version> {
    const BLOCK: u64 = 256 << 10;
    const LONGEST_BANNER: u64 = 64;
    let file = Reader::open(path, "a file").ok()?;
    let finder = memmem::Finder::new(", release ");
    // The scan starts at the end, because constants follow the code.
    (0..file.len().div_ceil(BLOCK)).rev().find_map(|index| {
        let block = file.read_up_to(index * BLOCK, BLOCK + LONGEST_BANNER).ok()?;
        finder.find_iter(&block).find_map(|at| {
            let banner = block.get(at + finder.needle().len()..)?;
            let is_part = |byte: &u8| byte.is_ascii_digit() || b"., V".contains(byte);
            let banner = banner.get(..banner.iter().position(|byte| !is_part(byte))?)?;
            Version::parse(str::from_utf8(banner).ok()?.split_once(", V")?.1.trim_end())
        })
    })
}

/// Records that disagree are leftovers of an upgrade, and prove nothing.
fn only(mut versions: impl Iterator<Item = Version>) -> Option<Version> {
    versions.next().filter(|first| versions.all(|other| other == *first))
}
