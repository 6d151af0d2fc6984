//! The search order.

use std::path::{Path, PathBuf};

use super::layout::Root;
use super::loader::Origin;
use super::place::{Location, Place};
use super::python::{Python, system_sites};
use super::{loader, pattern};
use crate::component::Kind;
use crate::{Candidate, Component, Environment, FoundVia, Search, catalog, process};

const TOOLKIT_VARIABLES: [&str; 4] = ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CUDA_TOOLKIT_PATH"];

impl Search {
    /// The name of each environment variable that can steer a search of this machine for a part of
    /// the [`catalog`]. A build script should watch them.
    pub fn variables() -> Vec<String> {
        let of_system: &[&str] = match cfg!(windows) {
            true => &["SystemDrive", "SystemRoot", "ProgramFiles", "APPDATA", "LOCALAPPDATA"],
            false => {
                &["LD_LIBRARY_PATH", "HOME", "PYTHONUSERBASE", "PYENV_VERSION", "XDG_DATA_HOME"]
            }
        };
        let common = ["CUDA_DYN_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX", "PATH", "PYTHONPATH"];
        let names = [&common[..], &TOOLKIT_VARIABLES, of_system];
        let components = catalog::ALL.iter().chain([&catalog::NVRTC_BUILTINS]);
        names
            .concat()
            .into_iter()
            .map(Into::into)
            .chain(components.map(Component::variable))
            .collect()
    }
}

impl Place {
    /// The files here that match a name, usable or not.
    pub(super) fn candidates(&self, environment: &Environment, name: &str) -> Vec<Candidate> {
        let ignore_case = environment.platform().windows;
        let paths = match &self.location {
            Location::Folder(folder) => pattern::list(folder, name, ignore_case),
            Location::LoaderCache => loader::cached(environment, name),
            Location::Process => {
                let is_named = |path: &PathBuf| {
                    let file = path.file_name().unwrap_or_default();
                    pattern::matches(name, file.as_encoded_bytes(), ignore_case)
                };
                let loaded = process::loaded_libraries().into_iter().filter(is_named);
                loaded.filter_map(|path| std::path::absolute(path).ok()).collect()
            }
        };
        paths.into_iter().map(|path| Candidate { path, via: self.via.clone() }).collect()
    }

    /// The folder or file to name in a list of what was searched.
    pub(super) fn path(&self, environment: &Environment) -> Option<PathBuf> {
        match &self.location {
            Location::Folder(folder) => Some(folder.clone()),
            Location::LoaderCache => Some(environment.path("/etc/ld.so.cache")),
            Location::Process => None,
        }
    }
}

/// Where to look for one component on one machine.
#[derive(Clone, Copy)]
pub(crate) struct Places<'a> {
    pub(crate) environment: &'a Environment,
    pub(crate) component: &'a Component,
    /// Whether the places count that no variable leads straight to.
    pub(crate) is_thorough: bool,
}

type Step<'a> = fn(Places<'a>) -> Vec<Place>;

impl<'a> Places<'a> {
    /// Every place but the explicit choices. A step reads the disk only when it is reached.
    pub(super) fn in_order(self) -> impl Iterator<Item = Place> + 'a {
        let mut steps: Vec<Step<'a>> = match self.component.kind {
            // The rest of the process gets its driver from the loader, and we must get the same.
            Kind::DriverLibrary => vec![Self::loaded, Self::driver, Self::own_run_path],
            _ => vec![
                Self::loaded,
                Self::virtual_environment,
                Self::conda,
                Self::toolkit_variables,
                Self::loader,
                Self::default_roots,
                Self::site_packages,
            ],
        };
        let direct = steps.len();
        if self.is_thorough && self.component.kind != Kind::DriverLibrary {
            let more: [Step<'a>; 6] = [
                Self::own_run_path,
                Self::beside_program,
                Self::python_path,
                Self::pythons,
                Self::installs_on_path,
                Self::installed,
            ];
            steps.extend(more);
        }
        steps.into_iter().enumerate().flat_map(move |(index, step)| {
            step(self)
                .into_iter()
                .map(move |place| Place { is_last_resort: index >= direct, ..place })
        })
    }

    pub(crate) fn in_roots(self, roots: &[Root], via: &FoundVia) -> Vec<Place> {
        let platform = self.environment.platform();
        Place::folders(roots.iter().flat_map(|root| root.folders(self.component, platform)), via)
    }

    /// A chosen root may also be the very folder that holds the files.
    pub(super) fn in_chosen_root(self, root: &Path, via: &FoundVia) -> Vec<Place> {
        let mut roots = Root::all_in(root);
        if let Some(site_packages) = root.parent().filter(|_| root.ends_with("nvidia")) {
            roots.extend(Root::wheels_in(site_packages));
        }
        [self.in_roots(&roots, via), Place::folders([root.into()], via)].concat()
    }

    fn in_variable(self, name: &str, roots: fn(&Path) -> Vec<Root>) -> Vec<Place> {
        let roots = self.environment.folder(name).map(|prefix| roots(&prefix)).unwrap_or_default();
        self.in_roots(&roots, &FoundVia::Variable(name.into()))
    }

    fn loaded(self) -> Vec<Place> {
        let applies = self.environment.is_this_process && self.component.is_library();
        let place = Place::new(Location::Process, FoundVia::AlreadyLoaded);
        applies.then_some(place).into_iter().collect()
    }

    fn virtual_environment(self) -> Vec<Place> {
        self.in_variable("VIRTUAL_ENV", Root::wheels_of_python)
    }

    fn conda(self) -> Vec<Place> {
        self.in_variable("CONDA_PREFIX", Root::all_in)
    }

    fn toolkit_variables(self) -> Vec<Place> {
        TOOLKIT_VARIABLES.iter().flat_map(|name| self.in_variable(name, Root::all_in)).collect()
    }

    /// After the loader's places comes the rest of each install on its path, because that path
    /// lists neither libNVVM's folder nor libdevice's.
    fn loader(self) -> Vec<Place> {
        let Self { environment, component, .. } = self;
        let name = loader::path_variable(environment);
        let own = component.is_library().then(|| loader::places(environment, Origin::LeftOut));
        let listed = loader::listed(environment, Origin::LeftOut);
        [own.unwrap_or_default(), self.around(&listed, &FoundVia::Variable(name.into()))].concat()
    }

    /// The installs that have their libraries in these folders.
    fn around(self, folders: &[PathBuf], via: &FoundVia) -> Vec<Place> {
        let platform = self.environment.platform();
        let around = |folder: &PathBuf| Root::around(folder, &catalog::CUDART, platform);
        self.in_roots(&Vec::from_iter(folders.iter().map(around)), via)
    }

    fn in_and_around(self, folders: Vec<PathBuf>, via: &FoundVia) -> Vec<Place> {
        let is_ours = self.component.kind != Kind::DriverLibrary;
        let around = if is_ours { self.around(&folders, via) } else { Vec::new() };
        let own = folders.into_iter().filter(|_| self.component.is_library());
        [Place::folders(own, via), around].concat()
    }

    fn own_run_path(self) -> Vec<Place> {
        self.in_and_around(loader::own_run_path(self.environment), &FoundVia::RunPath)
    }

    /// What `$ORIGIN` leads to in the loader's variable.
    fn beside_program(self) -> Vec<Place> {
        let via = FoundVia::Variable(loader::path_variable(self.environment).into());
        self.in_and_around(loader::listed(self.environment, Origin::Expanded), &via)
    }

    fn in_sites(self, folders: &[PathBuf], via: &FoundVia) -> Vec<Place> {
        self.in_roots(&Vec::from_iter(folders.iter().flat_map(|site| Root::wheels_in(site))), via)
    }

    fn python_path(self) -> Vec<Place> {
        let name = "PYTHONPATH";
        self.in_sites(&self.environment.folders(name), &FoundVia::Variable(name.into()))
    }

    fn pythons(self) -> Vec<Place> {
        let pythons = Python::all(self.environment);
        pythons
            .flat_map(|python| self.in_sites(&python.import_path(self.environment), &python.via))
            .collect()
    }

    /// Toolkits, known by a compiler or a link to one, and conda prefixes.
    fn installs_on_path(self) -> Vec<Place> {
        let platform = self.environment.platform();
        let mut roots = Vec::new();
        for folder in self.environment.program_folders() {
            for program in [catalog::NVCC, catalog::PTXAS] {
                let real = folder.join(program.file_names(platform).concat()).canonicalize().ok();
                let real =
                    real.as_deref().and_then(Path::parent).filter(|bin| bin.ends_with("bin"));
                roots.extend(real.map(|bin| Root::around(bin, &program, platform)));
            }
            let conda = folder.parent().filter(|prefix| prefix.join("conda-meta").is_dir());
            roots.extend(conda.into_iter().flat_map(Root::all_in));
        }
        self.in_roots(&roots, &FoundVia::Variable("PATH".into()))
    }

    fn installed(self) -> Vec<Place> {
        let folder = self.environment.folder_of_installs();
        let releases = folder.map(|folder| pattern::list(&folder, "*", false));
        self.in_sites(&releases.unwrap_or_default(), &FoundVia::Installed)
    }

    fn default_roots(self) -> Vec<Place> {
        let environment = self.environment;
        let trees = if environment.platform().windows {
            pattern::expand(&environment.program_files(), "NVIDIA GPU Computing Toolkit/CUDA/v*")
        } else {
            let sdk = match loader::triple(environment) {
                "aarch64-linux-gnu" => "opt/nvidia/hpc_sdk/Linux_aarch64",
                _ => "opt/nvidia/hpc_sdk/Linux_x86_64",
            };
            let (sdk_cuda, sdk_maths) = (format!("{sdk}/*/cuda/*"), format!("{sdk}/*/math_libs/*"));
            let roots = ["usr/local/cuda", "usr/local/cuda-*", "opt/cuda", "opt/cuda-*"];
            let roots = roots.into_iter().chain([&sdk_cuda, &sdk_maths, "usr", "usr/lib/cuda"]);
            roots.flat_map(|root| pattern::expand(&environment.path("/"), root)).collect()
        };
        let roots: Vec<_> = trees.into_iter().map(Root::Tree).collect();
        self.in_roots(&roots, &FoundVia::DefaultRoot)
    }

    fn site_packages(self) -> Vec<Place> {
        let active = self.environment.folder("VIRTUAL_ENV");
        // Such an environment has an order of its own for them, which `pythons` follows.
        if active.is_some_and(|prefix| Python::at(&prefix, FoundVia::SitePackages).shares_sites()) {
            return Vec::new();
        }
        self.in_sites(&system_sites(self.environment), &FoundVia::SitePackages)
    }

    /// The loader's places, and those that an installer should have told the loader about.
    fn driver(self) -> Vec<Place> {
        let environment = self.environment;
        let mut places = loader::places(environment, Origin::Expanded);
        let defaults = |folders: &[&str]| {
            Place::folders(folders.iter().map(|at| environment.path(at)), &FoundVia::DefaultRoot)
        };
        if environment.platform().windows {
            let old_nvml = environment.program_files().join("NVIDIA Corporation").join("NVSMI");
            places.extend(Place::folders([old_nvml], &FoundVia::DefaultRoot));
            return places;
        }
        // Under WSL only Windows' driver works, though a native package may be first in the cache.
        let cache = places.iter().position(|place| place.location == Location::LoaderCache);
        let cache = cache.unwrap_or(0);
        places.splice(cache..cache, defaults(&["/usr/lib/wsl/lib"]));
        let libraries = format!("/usr/lib/{}", loader::triple(environment));
        places.extend(defaults(&[
            "/run/opengl-driver/lib",
            "/usr/local/nvidia/lib64",
            "/usr/local/nvidia/lib",
            &format!("{libraries}/nvidia/current"),
            &format!("{libraries}/nvidia"),
            &format!("{libraries}/tegra"),
        ]));
        places
    }
}
