//! A machine staged as a folder tree.

use std::fs;
use std::path::{Path, PathBuf};

use cuda_dyn::{Component, Environment, FoundVia, Platform, Search};

use crate::fake;

pub(crate) struct Machine {
    folder: tempfile::TempDir,
    environment: Environment,
}

pub(crate) fn via(variable: &str) -> FoundVia {
    FoundVia::Variable(variable.into())
}

impl Machine {
    pub(crate) fn new(platform: Platform) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { environment: Environment::staged(platform, folder.path()), folder }
    }

    pub(crate) fn linux() -> Self {
        Self::new(Platform::LINUX_X86_64)
    }

    pub(crate) fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(path)
    }

    /// Sets a variable to some of this machine's paths.
    pub(crate) fn set(&mut self, variable: &str, paths: &[&str]) {
        let paths: Vec<_> = paths.iter().map(|path| self.path(path).into_os_string()).collect();
        let separator = if self.environment.platform().is_windows() { ";" } else { ":" };
        self.set_text(variable, paths.join(separator.as_ref()));
    }

    pub(crate) fn set_text(&mut self, variable: &str, value: impl Into<std::ffi::OsString>) {
        self.environment = self.environment.clone().with_variable(variable, value);
    }

    pub(crate) fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        #[cfg(unix)]
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        path
    }

    #[cfg(unix)]
    pub(crate) fn link(&self, path: &str, target: impl AsRef<Path>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, &path).unwrap();
        path
    }

    /// Adds a file that passes for whatever its name says, of release 13.0.
    pub(crate) fn add(&self, path: impl AsRef<Path>) -> PathBuf {
        self.add_as(path, self.environment.platform(), "13.0")
    }

    pub(crate) fn add_release(&self, path: &str, release: &str) -> PathBuf {
        self.add_as(path, self.environment.platform(), release)
    }

    pub(crate) fn add_as(
        &self,
        path: impl AsRef<Path>,
        platform: Platform,
        release: &str,
    ) -> PathBuf {
        let name = path.as_ref().file_name().unwrap().to_str().unwrap();
        let create = format!("__nvJitLinkCreate_{}", release.replace('.', "_"));
        let exports = [&create, "nvvmVersion", "cudaFree", "nvrtcVersion", "cuInit", "nvmlInit_v2"];
        let bytes = match name {
            "libdevice.10.bc" => b"BC\xc0\xde".to_vec(),
            "libcudadevrt.a" | "cudadevrt.lib" => b"!<arch>\n".to_vec(),
            _ => fake::library(platform, name, &exports),
        };
        let banner = format!("Cuda compilation tools, release {release}, V{release}.7\0");
        self.write(&path, [bytes, banner.into_bytes()].concat())
    }

    pub(crate) fn search(&self) -> Search {
        // SAFETY: the only staged files that tests load are NVIDIA's and our own stand-ins.
        unsafe { Search::in_environment(self.environment.clone()) }
    }

    /// Adds each file, and checks that each is found, and is beside the first.
    #[track_caller]
    pub(crate) fn check_install(&self, via: &FoundVia, root: &str, files: &[(Component, &str)]) {
        let paths: Vec<_> =
            files.iter().map(|(_, file)| self.add(Path::new(root).join(file))).collect();
        let first = self.search().find(&files[0].0).unwrap();
        for ((component, _), path) in files.iter().zip(&paths) {
            let found = self.search().find(component).unwrap();
            assert_eq!((found.path(), found.found_via()), (path.as_path(), via));
            assert_eq!(first.beside(component).unwrap().path(), path);
            assert_eq!(found.beside(&files[0].0).unwrap().path(), paths[0]);
        }
    }
}
