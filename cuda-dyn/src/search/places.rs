//! The search order.

use std::path::{Path, PathBuf};

use super::layout::Root;
use super::place::{Location, Place};
use super::{loader, pattern};
use crate::component::Kind;
use crate::{Candidate, Component, Environment, FoundVia, Search, catalog, process};

const TOOLKIT_VARIABLES: [&str; 4] = ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CUDA_TOOLKIT_PATH"];

impl Search {
    /// The name of each environment variable that can steer a search of this machine for a part of
    /// the [`catalog`]. A build script should watch them.
    pub fn variables() -> Vec<String> {
        let of_system: &[&str] = match cfg!(windows) {
            true => {
                &["PATH", "SystemDrive", "SystemRoot", "ProgramFiles", "APPDATA", "LOCALAPPDATA"]
            }
            false => &["LD_LIBRARY_PATH", "HOME", "PYTHONUSERBASE"],
        };
        let names =
            [&["CUDA_DYN_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX"][..], &TOOLKIT_VARIABLES, of_system];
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
}

type Step<'a> = fn(Places<'a>) -> Vec<Place>;

impl<'a> Places<'a> {
    /// Every place but the explicit choices. A step reads the disk only when it is reached.
    pub(super) fn in_order(self) -> impl Iterator<Item = Place> + 'a {
        let steps: Vec<Step<'a>> = match self.component.kind {
            // The rest of the process gets its driver from the loader, and we must get the same.
            Kind::DriverLibrary => vec![Self::loaded, Self::driver],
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
        steps.into_iter().flat_map(move |step| step(self))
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
        let place = Place { location: Location::Process, via: FoundVia::AlreadyLoaded };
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

    /// Then the rest of each install on the loader's path, which lists neither libNVVM's folder
    /// nor libdevice's.
    fn loader(self) -> Vec<Place> {
        let Self { environment, component } = self;
        let name = loader::path_variable(environment);
        let around =
            |folder: &PathBuf| Root::around(folder, &catalog::CUDART, environment.platform());
        let roots: Vec<_> = environment.folders(name).iter().map(around).collect();
        let own = if component.is_library() { loader::places(environment) } else { Vec::new() };
        [own, self.in_roots(&roots, &FoundVia::Variable(name.into()))].concat()
    }

    fn default_roots(self) -> Vec<Place> {
        let environment = self.environment;
        let trees = if environment.platform().windows {
            pattern::expand(&self.program_files(), "NVIDIA GPU Computing Toolkit/CUDA/v*")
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
        let environment = self.environment;
        let roots: Vec<_> = if environment.platform().windows {
            let pythons = [
                (environment.folder("APPDATA"), "Python/Python*/site-packages"),
                (environment.folder("LOCALAPPDATA"), "Programs/Python/Python*/Lib/site-packages"),
                (Some(self.program_files()), "Python*/Lib/site-packages"),
            ];
            let folders =
                pythons.iter().filter_map(|(base, at)| Some(pattern::expand(base.as_ref()?, at)));
            folders.flatten().flat_map(|folder| Root::wheels_in(&folder)).collect()
        } else {
            let home = environment.folder("HOME").map(|home| home.join(".local"));
            let user = environment.folder("PYTHONUSERBASE").or(home);
            let prefixes =
                user.into_iter().chain(["/usr/local", "/usr"].map(|at| environment.path(at)));
            prefixes.flat_map(|prefix| Root::wheels_of_python(&prefix)).collect()
        };
        self.in_roots(&roots, &FoundVia::SitePackages)
    }

    /// The loader's places, and those that an installer should have told the loader about.
    fn driver(self) -> Vec<Place> {
        let environment = self.environment;
        let mut places = loader::places(environment);
        let defaults = |folders: &[&str]| {
            Place::folders(folders.iter().map(|at| environment.path(at)), &FoundVia::DefaultRoot)
        };
        if environment.platform().windows {
            let old_nvml = self.program_files().join("NVIDIA Corporation").join("NVSMI");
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

    fn program_files(self) -> PathBuf {
        self.environment.folder("ProgramFiles").unwrap_or(self.environment.path("Program Files"))
    }
}
