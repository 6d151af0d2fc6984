//! The folder of installed releases. A release appears in it whole, or not at all.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use cuda_dyn::{Environment, Platform};

use super::{Index, Progress, Wheel, pins};
use crate::{Error, ErrorKind, Result, Version};

/// A folder with one folder for each release.
#[derive(Debug)]
pub struct Installs {
    folder: PathBuf,
    platform: Platform,
}

/// One release in it.
#[derive(Debug)]
pub struct Installed {
    /// Its two numbers.
    pub release: Version,
    /// What `CUDA_DYN_ROOT` would name.
    pub path: PathBuf,
    /// The wheels of which no file is missing.
    pub wheels: Vec<Wheel>,
    /// Their size.
    pub bytes: u64,
}

impl Installs {
    /// The one that discovery searches.
    ///
    /// # Errors
    ///
    /// If the user has no home.
    pub fn user() -> Result<Self> {
        let homeless = || {
            let variable = if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_DATA_HOME" };
            Error::invalid("there is no home to install into")
                .with_fix(format!("set {variable} to a folder's full path, now and for builds"))
        };
        Ok(Self::at(
            Environment::current().folder_of_installs().ok_or_else(homeless)?,
            Platform::HOST,
        ))
    }

    /// Any other, for the wheels of any platform.
    pub fn at(folder: PathBuf, platform: Platform) -> Self {
        Self { folder, platform }
    }

    /// The releases that are there, oldest first.
    pub fn list(&self) -> Vec<Installed> {
        let all = pins::releases().into_iter().map(|release| self.describe(release));
        all.filter(|installed| installed.path.is_dir()).collect()
    }

    fn path(&self, release: Version) -> PathBuf {
        self.folder.join(release.to_string())
    }

    /// Discovery passes over this name. Whole downloads stay in it until they are installed.
    fn work_folder(&self, release: Version) -> PathBuf {
        self.folder.join(format!(".{release}.work"))
    }

    fn describe(&self, release: Version) -> Installed {
        let mut this =
            Installed { release, path: self.path(release), wheels: Vec::new(), bytes: 0 };
        for (_, wheel) in pins::rows().filter(|row| row.0 == release && row.1.is_for(self.platform))
        {
            if let Some(bytes) = size_if_whole(&wheel, &this.path) {
                this.bytes += bytes;
                this.wheels.push(wheel);
            }
        }
        this
    }

    /// Adds those of `parts` that are missing or damaged. It needs no network if none is.
    ///
    /// # Errors
    ///
    /// If a part is not pinned, can't be fetched or has another hash, or the folder can't be written.
    pub fn install(
        &self,
        release: Version,
        parts: &[&str],
        tell: &dyn Fn(Progress),
    ) -> Result<Installed> {
        let (path, work) = (self.path(release), self.work_folder(release));
        let mut wheels = Wheel::of(release, self.platform, parts)?;
        wheels.retain(|wheel| size_if_whole(wheel, &path).is_none());
        if wheels.is_empty() {
            return Ok(self.describe(release));
        }
        let _lock = self.lock(release, tell)?;
        // Whoever held the lock may have brought them.
        wheels.retain(|wheel| size_if_whole(wheel, &path).is_none());
        let (index, unpacked) = (Index::from_variables()?, work.join("unpacked"));
        let unwritten = |cause: io::Error| unwritable(&work, &cause);
        remove_if_there(&unpacked)
            .and_then(|()| fs::create_dir_all(&unpacked))
            .map_err(unwritten)?;
        for wheel in wheels.iter().filter(|wheel| !work.join(wheel.file).exists()) {
            index.download(wheel, &work.join(wheel.file), tell)?;
        }
        for wheel in &wheels {
            tell(Progress::Unpacking(wheel));
            let file = work.join(wheel.file);
            // The next run must not stumble over the same file.
            unpack(&file, &unpacked)
                .inspect_err(|_| drop(fs::remove_file(&file)))
                .map_err(unwritten)?;
        }
        move_into(&unpacked, &path).and_then(|()| fs::remove_dir_all(&work)).map_err(unwritten)?;
        Ok(self.describe(release))
    }

    /// Removes a release, and what an interrupted install has left of it.
    ///
    /// # Errors
    ///
    /// If there is neither, or a file can't be removed.
    pub fn remove(&self, release: Version, tell: &dyn Fn(Progress)) -> Result<Installed> {
        let (installed, work) = (self.describe(release), self.work_folder(release));
        if !installed.path.exists() && !work.exists() {
            let message = format!("CUDA {release} is not in {}", self.folder.display());
            return Err(
                Error::new(ErrorKind::NotFound, message).with_fix("see `cuda-link install --list`")
            );
        }
        let _lock = self.lock(release, tell)?;
        let remove = || {
            remove_if_there(&work)?;
            if installed.path.exists() {
                fs::rename(&installed.path, &work)?;
            }
            remove_if_there(&work)
        };
        remove().map_err(|cause| Error::io("remove", &installed.path, &cause))?;
        Ok(installed)
    }

    /// The system releases it if we are killed.
    fn lock(&self, release: Version, tell: &dyn Fn(Progress)) -> Result<File> {
        let lock = || {
            fs::create_dir_all(&self.folder)?;
            let file = File::create(self.folder.join(format!(".{release}.lock")))?;
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                tell(Progress::Waiting(self.path(release)));
            }
            file.lock().map(|()| file)
        };
        lock().map_err(|cause| unwritable(&self.folder, &cause))
    }
}

fn unwritable(folder: &Path, cause: &io::Error) -> Error {
    Error::io("write in", folder, cause)
        .with_fix("make room, or set XDG_DATA_HOME to another folder")
}

/// Each line of a wheel's record has a file, its hash and its size.
fn size_if_whole(wheel: &Wheel, folder: &Path) -> Option<u64> {
    let record = fs::read_to_string(folder.join(wheel.records()).join("RECORD")).ok()?;
    let size = |line: &str| {
        let (file, size) = (line.split(',').next()?, line.rsplit(',').next()?);
        let found = folder.join(file).metadata().ok()?.len();
        size.parse().ok().is_none_or(|size: u64| size == found).then_some(found)
    };
    record
        .lines()
        .filter(|line| line.starts_with("nvidia/"))
        .map(size)
        .sum::<Option<u64>>()
        .filter(|&bytes| bytes > 0)
}

/// As with pip, the umask says who may use the files. `extract` would keep other users out.
fn unpack(wheel: &Path, folder: &Path) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(File::open(wheel)?)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let Some(name) = entry.enclosed_name().filter(|_| entry.is_file()) else { continue };
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let mut options = File::options();
        #[cfg(unix)]
        if entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0) {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o777);
        }
        io::copy(&mut entry, &mut options.write(true).create(true).truncate(true).open(path)?)?;
    }
    Ok(())
}

fn remove_if_there(folder: &Path) -> io::Result<()> {
    if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) }
}

/// Wheels share folders. Each file, and each folder that is new, moves in one step.
fn move_into(from: &Path, to: &Path) -> io::Result<()> {
    if !(from.is_dir() && to.is_dir()) {
        return fs::rename(from, to);
    }
    let entries: Vec<_> = from.read_dir()?.collect::<io::Result<_>>()?;
    entries.iter().try_for_each(|entry| move_into(&entry.path(), &to.join(entry.file_name())))
}
