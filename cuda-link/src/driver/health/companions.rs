//! The libraries that the driver loads by name when it first has to compile something.

use std::path::{Path, PathBuf};

use cuda_dyn::{Candidate, Component, Found, FoundVia, LibraryFile, Reason, catalog};

use super::finding::{Finding, FindingId, Severity};
use super::versions::version_of;
use super::{Machine, folder_of, loader};

pub(crate) struct Role {
    pub(crate) component: Component,
    stem: &'static str,
    /// Reads as in "so {effect}".
    effect: &'static str,
    absent: Severity,
    broken: Severity,
}

const fn role(
    component: Component,
    stem: &'static str,
    effect: &'static str,
    [absent, broken]: [Severity; 2],
) -> Role {
    Role { component, stem, effect, absent, broken }
}

const NEEDED: [Severity; 2] = [Severity::Error, Severity::Error];
const USUAL: [Severity; 2] = [Severity::Warning, Severity::Warning];
/// Healthy hosts lack these.
const RARE: [Severity; 2] = [Severity::Info, Severity::Warning];

static ROLES: [Role; 5] = [
    role(
        catalog::DRIVER_PTXJIT,
        "ptxjitcompiler",
        "the driver can't compile PTX (error 221, or a crash)",
        NEEDED,
    ),
    role(catalog::DRIVER_NVVM, "nvvm", "the driver can't compile LTO-IR itself", USUAL),
    role(
        catalog::DRIVER_NVVM70,
        "nvvm70",
        "the driver can't compile the older dialect of LTO-IR itself",
        RARE,
    ),
    role(
        catalog::DRIVER_GPUCOMP,
        "gpucomp",
        "the driver can't use its compilers' shared back end",
        USUAL,
    ),
    role(catalog::DRIVER_TILEIRAS, "tileiras", "the driver can't compile Tile IR", RARE),
];

/// What the PTX compiler exports, whatever its version.
const JIT_ENTRY: &str = "__cuda_CallJitEntryPoint";

/// The C library's parts, which every process has, wherever they lie.
const ALWAYS_LOADED: [&str; 8] =
    ["libc.", "libm.", "libdl.", "librt.", "libutil.", "libpthread.", "libgcc_s.", "ld-linux"];

pub(crate) enum Fault {
    Absent,
    Unusable(Reason),
    /// `None` for a file with no version in its name that differs from the right one.
    Version(Option<String>),
    Dependency(String),
}

/// What the driver gets when it asks for a name.
pub(crate) struct Companion {
    pub(crate) role: &'static Role,
    pub(crate) name: String,
    /// The file that answers to the name or, if none does, the first that was meant to.
    pub(crate) file: Option<(PathBuf, FoundVia)>,
    pub(crate) version: Option<String>,
    pub(crate) fault: Option<Fault>,
    /// A sound copy for this driver, wherever it lies.
    pub(crate) right: Option<LibraryFile>,
}

impl Machine {
    /// The companions that the driver in use names.
    pub(crate) fn companions(&self) -> Vec<Companion> {
        let names = if self.is_native_linux() { self.names() } else { &[] };
        let named = ROLES.iter().filter_map(|role| {
            let start = format!("libnvidia-{}.so.", role.stem);
            Some(self.companion(role, names.iter().find(|name| name.starts_with(&start))?))
        });
        named.collect()
    }

    pub(crate) fn companion_findings(&self, companions: &[Companion]) -> Vec<Finding> {
        companions.iter().filter_map(|companion| companion.finding(self)).collect()
    }

    /// The PTX compiler. While it is sound, the driver's file need not be read.
    pub(crate) fn jit(&self) -> Option<Companion> {
        self.driver().filter(|_| self.is_native_linux())?;
        let [role, ..] = &ROLES;
        let usual = self.companion(role, self.loader_name(&role.component));
        match usual.fault {
            None => Some(usual),
            Some(_) => self.companions().into_iter().find(|other| other.role.stem == role.stem),
        }
    }

    fn companion(&self, role: &'static Role, name: &str) -> Companion {
        let known = self.search.find_all(&role.component);
        let right = self.right_copy(role, name, &known);
        let judge = |path: &Path, via: &FoundVia| {
            let file = self.inspect(path);
            let version = file.as_ref().ok().and_then(LibraryFile::driver_version).map(Into::into);
            let fault = match file {
                Ok(file) => self.fault(role, &file, right.as_ref()),
                Err(reason) => Some(Fault::Unusable(reason)),
            };
            (Some((path.to_owned(), via.clone())), version, fault)
        };
        // A wrong copy in the process wins over every file. A right one says nothing of the files.
        let mut loaded = known.iter().filter(|found| *found.found_via() == FoundVia::AlreadyLoaded);
        let loaded = loaded.find(|found| found.file().and_then(LibraryFile::soname) == Some(name));
        let loaded = loaded.map(|found| judge(found.path(), found.found_via()));
        let (file, version, fault) =
            loaded.filter(|(.., fault)| fault.is_some()).unwrap_or_else(|| {
                let copies = self.copies(name);
                match copies.iter().find(|copy| copy.is_taken()).or(copies.first()) {
                    Some(copy) => judge(copy.path(), copy.found_via()),
                    None => (None, None, Some(Fault::Absent)),
                }
            });
        Companion { role, name: name.into(), file, version, fault, right }
    }

    fn fault(&self, role: &Role, file: &LibraryFile, right: Option<&LibraryFile>) -> Option<Fault> {
        let size = |file: &LibraryFile| file.real_path().metadata().map(|data| data.len()).ok();
        let is_jit = role.component == catalog::DRIVER_PTXJIT;
        match (file.driver_version(), self.driver_version()) {
            (Some(own), Some(driver)) if own != driver => Some(Fault::Version(Some(own.into()))),
            (None, _) if is_jit && !file.exports().any(|name| name == JIT_ENTRY) => {
                Some(Fault::Unusable(Reason::OtherLibrary(JIT_ENTRY)))
            }
            (None, _) if right.is_some_and(|right| size(right) != size(file)) => {
                Some(Fault::Version(None))
            }
            _ => self.missing_dependency(file).map(Fault::Dependency),
        }
    }

    fn missing_dependency(&self, file: &LibraryFile) -> Option<String> {
        let is_there = |name: &&str| {
            ALWAYS_LOADED.iter().any(|start| name.starts_with(start))
                || self.taken(name).is_some_and(|copy| copy.file.is_ok())
                // Its run path may lead to its own folder.
                || self.inspect(&folder_of(file.real_path()).join(name)).is_ok()
        };
        file.needed().find(|name| !is_there(name)).map(Into::into)
    }

    fn right_copy(&self, role: &Role, name: &str, known: &[Found]) -> Option<LibraryFile> {
        let version = self.driver_version()?;
        let beside = folder_of(self.driver_file()?.real_path()).join(self.full_name(role)?);
        let elsewhere = known.iter().filter(|found| version_of(found) == Some(version));
        let elsewhere = elsewhere.filter_map(|found| found.file().cloned());
        self.inspect(&beside).into_iter().chain(elsewhere).find(|file| {
            file.driver_version() == Some(version)
                && file.soname().is_none_or(|soname| soname == name)
                && self.missing_dependency(file).is_none()
        })
    }

    fn full_name(&self, role: &Role) -> Option<String> {
        Some(format!("libnvidia-{}.so.{}", role.stem, self.driver_version()?))
    }
}

impl Companion {
    /// What is wrong, as it reads after the file's name.
    pub(crate) fn problem(&self, machine: &Machine) -> Option<(FindingId, String)> {
        let driver = machine.driver_version().unwrap_or("of an unknown version");
        Some(match self.fault.as_ref()? {
            Fault::Absent | Fault::Unusable(Reason::Absent) => {
                (FindingId::CompanionAbsent, "is absent from the loader's places".into())
            }
            Fault::Unusable(Reason::Dangling(target)) => (
                FindingId::CompanionDangling,
                format!("is a dangling link to {}", target.display()),
            ),
            Fault::Unusable(Reason::WrongPlatform(platform)) => {
                (FindingId::CompanionWrongProcessor, format!("was built for {platform}"))
            }
            Fault::Unusable(reason) => {
                (FindingId::CompanionUnusable, format!("is unusable ({reason})"))
            }
            Fault::Version(Some(version)) => (
                FindingId::CompanionWrongVersion,
                format!("is for driver {version}, but the driver in use is {driver}"),
            ),
            Fault::Version(None) => {
                (FindingId::CompanionWrongVersion, format!("is not the file of driver {driver}"))
            }
            Fault::Dependency(name) => {
                (FindingId::CompanionLacksDependency, format!("needs {name}, which is missing"))
            }
        })
    }

    pub(crate) fn finding(&self, machine: &Machine) -> Option<Finding> {
        let (id, problem) = self.problem(machine)?;
        let driver = machine.driver()?.path();
        let expected = folder_of(driver).join(&self.name);
        let (subject, path) = match &self.file {
            Some((path, via)) => (format!("{} (via {via})", path.display()), path),
            None => (self.name.clone(), &expected),
        };
        let Role { effect, absent, broken, component, .. } = self.role;
        let severity = if id == FindingId::CompanionAbsent { absent } else { broken };
        let message = format!("{subject} {problem}, so {effect}");

        let evidence = match &self.right {
            Some(right) => vec![format!("the right file is {}", right.real_path().display())],
            None => {
                let (copies, version) =
                    (machine.search.find_all(component), machine.driver_version());
                let files = copies.iter().filter_map(Found::file);
                files
                    .filter(|file| file.driver_version().is_some_and(|own| Some(own) != version))
                    .map(|file| format!("{} is for another driver", file.real_path().display()))
                    .collect()
            }
        };
        let mut fix = self.fix(machine, &expected);
        if *severity == Severity::Info {
            fix.insert_str(0, "only if you need that, ");
        }
        Some(Finding::new(id, *severity, message, fix).at(path).with_evidence(evidence))
    }

    /// The right file belongs beside the driver, at `expected`: putting any other folder first
    /// could change which driver is used.
    fn fix(&self, machine: &Machine, expected: &Path) -> String {
        let folder = folder_of(expected);
        let Some(right) = &self.right else {
            if let Some(Fault::Dependency(name)) = &self.fault {
                return format!("install {name}");
            }
            // This one alone is shipped under its short name.
            let has_full_name = self.role.component != catalog::DRIVER_NVVM70;
            let file = machine.full_name(self.role).filter(|_| has_full_name);
            let file = file.unwrap_or(self.name.clone());
            let how = match machine.is_container() {
                true => "update the container toolkit or the image's compat package",
                false => "reinstall the driver with all of its packages",
            };
            return format!("{how}, so that {file} is in {}", folder.display());
        };
        let is_linked =
            machine.inspect(expected).is_ok_and(|file| file.real_path() == right.real_path());
        let candidates = machine.search.loader_candidates(&self.name);
        let is_ahead = candidates.iter().any(|other| folder_of(other.path()) != folder);
        let on_path = machine.search.loader_candidates(machine.loader_name(&catalog::DRIVER));
        let driver = on_path.iter().find(|driver| folder_of(driver.path()) == folder);
        let via = driver.map(Candidate::found_via);

        let mut commands = Vec::new();
        commands.extend((!is_linked).then(|| loader::link(right.real_path(), expected)));
        if is_linked || is_ahead || via.is_none() {
            commands.push(loader::put_first(folder));
        } else if via == Some(&FoundVia::LoaderCache) {
            commands.push("sudo ldconfig".into());
        }
        format!("run `{}`", commands.join(" && "))
    }
}
