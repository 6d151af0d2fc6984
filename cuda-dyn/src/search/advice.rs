//! What to install, so that the parts work with each other and with the driver.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::layout::Root;
use super::place::Place;
use super::python::Python;
use super::release::{from_conda, installed_wheels};
use super::walk::Scope;
use crate::catalog::{
    self, CCCL, CRT_HEADERS, CUDART, HEADERS, NVFATBIN, NVJITLINK, NVRTC, NVVM, PTXAS, TILEIRAS,
};
use crate::component::Kind;
use crate::{Component, FoundVia, Search, Version};

/// These turn code into kernels. pip would take the newest of each that `ptxas`' wheel depends on.
const WORKING_SET: [Component; 8] =
    [NVJITLINK, NVRTC, PTXAS, NVVM, CRT_HEADERS, HEADERS, CCCL, NVFATBIN];

const CONDA_PACKAGES: [&str; 4] = ["cuda-version", "cuda-nvcc-impl", "cuda-nvrtc", "libnvjitlink"];

/// The release that came with each driver branch, whose PTX that driver reads. Newest first.
const DRIVER_RELEASES: [(u32, Version); 12] = [
    (595, Version::new(13, 2)),
    (590, Version::new(13, 1)),
    (580, Version::new(13, 0)),
    (575, Version::new(12, 9)),
    (570, Version::new(12, 8)),
    (560, Version::new(12, 6)),
    (555, Version::new(12, 5)),
    (550, Version::new(12, 4)),
    (545, Version::new(12, 3)),
    (535, Version::new(12, 2)),
    (530, Version::new(12, 1)),
    (0, Version::new(12, 0)),
];

/// This release's code runs on the most drivers of the newest major release.
const WITHOUT_DRIVER: Version = Version::new(13, 0);
const FIRST_NVFATBIN: Version = Version::new(12, 4);
const FIRST_TILEIRAS: Version = Version::new(13, 1);
/// Earlier wheels are yanked as broken. This one works with their releases.
const FIRST_CCCL: Version = Version::new(12, 6);
/// From here on, CCCL's wheel has numbers of its own.
const CCCL_PARTS_WAYS: Version = Version::new(13, 3);

/// The wheels of the environment that pip would install into.
struct Installed {
    wheels: Vec<(String, Version)>,
    pip: &'static str,
    /// Whether the chosen root is no environment. pip can't add to such a folder.
    is_unpacked: bool,
}

impl Installed {
    fn advice(&self, arguments: &str) -> String {
        match self.is_unpacked {
            true => format!(
                "run `pip install --target cuda {arguments}`, and set CUDA_DYN_ROOT to that folder"
            ),
            false => format!("run `{} install {arguments}`", self.pip),
        }
    }

    fn release(&self, component: &Component, major: u32) -> Option<Version> {
        let package = component.wheel?.package_for(major);
        let is_wanted =
            |(name, release): &&(String, Version)| *name == package && release.major() == major;
        self.wheels.iter().find(is_wanted).map(|(_, release)| release.without_patch())
    }

    /// nvJitLink leads, because no compiler may be newer. Without it, the newest compiler does.
    fn leading_release(&self, major: u32) -> Option<Version> {
        let of = |component: &Component| self.release(component, major);
        of(&NVJITLINK).or([NVRTC, NVVM, PTXAS].iter().filter_map(of).max()).or(of(&CUDART))
    }

    /// An older compiler stays, since PyTorch and its like insist on their own.
    fn suits(&self, component: &Component, release: Version) -> bool {
        self.release(component, release.major()).is_some_and(|installed| match component {
            _ if *component == NVFATBIN => true,
            _ if [NVJITLINK, PTXAS].contains(component) => installed == release,
            _ => installed <= release,
        })
    }
}

impl Search {
    /// How to install a component, as words that hold one command, such as
    /// ``run `pip install "nvidia-nvvm==13.0.*"` ``.
    ///
    /// The command pins one CUDA release: `release`, or else the one that fits the installed wheels
    /// and the driver. It also brings whatever else linking and compiling lack in that release. Where
    /// `cuda-link install` would do as well, that follows.
    pub fn how_to_install(&self, component: &Component, release: Option<Version>) -> String {
        let wheel = match (component.kind, component.wheel) {
            (Kind::DriverLibrary, _) => {
                return "install NVIDIA's driver; in a container, start it with GPU access".into();
            }
            (_, None) => return "install a CUDA toolkit".into(),
            (_, Some(wheel)) => wheel,
        };
        // Other crates' libraries have numbers of their own.
        if !catalog::toolkit().chain([&catalog::NVRTC_BUILTINS]).any(|known| known == component) {
            let [new, old] = [13, 12].map(|major| wheel.package_for(major));
            return format!("run `pip install {new}` (CUDA 13) or `pip install {old}` (CUDA 12)");
        }
        let linker = self.usable(&NVJITLINK).ok().and_then(|mut copies| copies.next());
        let root = linker.as_ref().map(|linker| linker.root_of(linker.path()));
        // conda's packages come before wheels.
        if let Some(of_prefix) =
            root.and_then(|root| from_conda(root.path())).filter(|_| *component != TILEIRAS)
        {
            // Where nvJitLink has run ahead of the prefix, the rest should not follow it.
            let of_linker = linker.and_then(|linker| linker.release()).map(Version::without_patch);
            let wanted =
                release.map(Version::without_patch).filter(|&wanted| Some(wanted) != of_linker);
            return conda_advice(wanted.unwrap_or(of_prefix));
        }
        let via = linker.as_ref().map(|linker| linker.found_via().clone());
        let installed = self.installed();
        let fitting = self.fitting_release(&installed, linker.and_then(|linker| linker.release()));
        let release = release.map_or(fitting, Version::without_patch);
        if *component == catalog::NVCC && release.major() < 13 {
            return format!(
                "the wheels of CUDA 12 have no nvcc: install a toolkit, or run \
                 `conda install -c conda-forge cuda-nvcc cuda-version={release}`"
            );
        }
        if via == Some(FoundVia::Installed) {
            return match *component == TILEIRAS {
                true => format!(
                    "run `cuda-link install {} --with tileiras`",
                    release.max(FIRST_TILEIRAS)
                ),
                false => format!("run `cuda-link install {release}`"),
            };
        }
        if *component == TILEIRAS {
            let needed = release.max(fitting).max(FIRST_TILEIRAS);
            let (pins, pip) =
                (pins((component, needed), WORKING_SET.iter(), needed), installed.pip);
            return match [13, 12].into_iter().find_map(|major| installed.leading_release(major)) {
                // It needs a libNVVM and a `ptxas` of its own release.
                Some(present) if present < needed => format!(
                    "leave CUDA {present}'s wheels as they are: run `{pip} install --target tile {pins}`, \
                     and set CUDA_DYN_TILEIRAS to the file tile/nvidia/cu13/bin/{}",
                    TILEIRAS.file_names(self.environment.platform()).concat()
                ),
                _ => installed.advice(&pins),
            };
        }
        // Headers go with a compiler, which may be older than the rest. CUDA 12 has `crt/` with `ptxas`.
        let is_header = component.kind == Kind::Header;
        let leading = installed.leading_release(release.major()).filter(|_| is_header);
        let of_set = leading.map_or(release, |leading| leading.max(release));
        let release =
            if *component == CRT_HEADERS && release.major() == 12 { of_set } else { release };
        let others: &[_] = if *component == CUDART { &[] } else { &WORKING_SET };
        let lacking =
            others.iter().filter(|other| installed.is_unpacked || !installed.suits(other, of_set));
        let pins = pins((component, release), lacking, of_set);
        // pip believes its records, and not the files.
        let with_pip = match installed.release(component, release.major()) == Some(release)
            && !installed.is_unpacked
        {
            true => installed.advice(&format!("--force-reinstall --no-deps {pins}")),
            false => installed.advice(&pins),
        };
        // What that command brings is searched last, so it helps only where nothing comes before it.
        let is_alone = via.is_none() && installed.wheels.is_empty()
            || *component == catalog::NVCC && self.find_all(component).is_empty();
        match is_alone && self.chosen_root(component).is_none() {
            true => format!("{with_pip} or, with no Python, `cuda-link install {release}`"),
            false => with_pip,
        }
    }

    fn installed(&self) -> Installed {
        let mut is_unpacked = false;
        let (folders, is_uv) = match self.chosen_root(&NVJITLINK) {
            Some(root) => {
                let python = Python::at(&root.path, root.via);
                is_unpacked = python.sites.is_empty();
                ([python.sites.clone(), vec![root.path]].concat(), python.is_made_by_uv())
            }
            None => {
                let python = Python::all(&self.environment).find(|python| !python.sites.is_empty());
                python
                    .map(|python| (python.import_path(&self.environment), python.is_made_by_uv()))
                    .unwrap_or_default()
            }
        };
        let wheels = folders.iter().flat_map(|folder| installed_wheels(folder));
        let wheels = wheels.map(|(package, release, _)| (package, release)).collect();
        Installed { wheels, pip: if is_uv { "uv pip" } else { "pip" }, is_unpacked }
    }

    fn fitting_release(&self, installed: &Installed, linker: Option<Version>) -> Version {
        let branch = self.driver_branch();
        let runs = |major: &u32| branch.is_none() || branch >= catalog::lowest_driver(*major);
        let drivers = || DRIVER_RELEASES.iter().find(|(first, _)| branch >= Some(*first));
        let present =
            [13, 12].into_iter().filter(runs).find_map(|major| installed.leading_release(major));
        let linker = linker.map(Version::without_patch).filter(|linker| runs(&linker.major()));
        present
            .or(linker)
            .or_else(|| drivers().map(|(_, release)| *release))
            .unwrap_or(WITHOUT_DRIVER)
    }

    /// A virtual environment here that has the component. It is never used unasked, because anyone
    /// may have written the working directory.
    pub(super) fn inactive_environment(&self, component: &Component) -> Option<PathBuf> {
        let here = self.environment.is_this_process.then(std::env::current_dir)?.ok()?;
        [".venv", "venv"].into_iter().map(|name| here.join(name)).find(|prefix| {
            let roots = Root::wheels_of_python(prefix);
            let places: Vec<Place> =
                self.places(component).in_roots(&roots, &FoundVia::SitePackages);
            self.walk(component, Scope::Machine, Box::new(places.into_iter())).next().is_some()
        })
    }
}

/// Each package has a pin, because `cuda-version` alone lets a later nvJitLink in.
fn conda_advice(release: Version) -> String {
    let packer = (release >= FIRST_NVFATBIN).then_some("libnvfatbin");
    let pins = CONDA_PACKAGES.into_iter().chain(packer).map(|name| format!("{name}={release}"));
    format!("run `conda install -c conda-forge {}`", Vec::from_iter(pins).join(" "))
}

/// The arguments for pip, each package once. `wanted` has a release of its own.
fn pins<'a>(
    wanted: (&'a Component, Version),
    others: impl Iterator<Item = &'a Component>,
    release: Version,
) -> String {
    let pin = |(component, release): (&Component, Version)| {
        let series = match component {
            _ if *component == NVFATBIN => release.max(FIRST_NVFATBIN).to_string(),
            _ if *component == CCCL && release >= CCCL_PARTS_WAYS => release.major().to_string(),
            _ if *component == CCCL => release.max(FIRST_CCCL).to_string(),
            _ => release.to_string(),
        };
        Some((component.wheel?.package_for(release.major()), series))
    };
    let pins =
        BTreeMap::from_iter(others.map(|other| (other, release)).chain([wanted]).filter_map(pin));
    Vec::from_iter(pins.iter().map(|(package, series)| format!("\"{package}=={series}.*\"")))
        .join(" ")
}
