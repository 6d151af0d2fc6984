//! Writing a result where the user asked for it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use crate::exec::os;
use crate::{Error, Result};

/// Writes a file that appears whole or not at all, wherever a rename can put it in place.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    write(path, bytes).map_err(|cause| Error::io("write", path, &cause))
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    use io::ErrorKind::{CrossesDevices, PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    let path = match destination(path)? {
        Destination::File(path) => path,
        // Opening these again would lose the place that the shell has reached in the file.
        Destination::Descriptor(1) => return write_and_flush(io::stdout().lock(), bytes),
        Destination::Descriptor(2) => return write_and_flush(io::stderr().lock(), bytes),
        Destination::Descriptor(_) => {
            return File::options().append(true).open(path)?.write_all(bytes);
        }
    };
    let Ok(old) = fs::metadata(&path) else { return replace(&path, bytes, None) };
    // A rename would put a plain file in place of `/dev/null` or a pipe, or split a hard link.
    if !old.is_file() {
        return fs::write(&path, bytes);
    } else if os::has_other_names(&old) {
        return overwrite(&path, bytes);
    }
    replace(&path, bytes, Some(old.permissions())).or_else(|cause| match cause.kind() {
        // The file is a mount point, or only the file and not its folder is ours to write.
        ResourceBusy | CrossesDevices | PermissionDenied | ReadOnlyFilesystem => {
            overwrite(&path, bytes)
        }
        _ => Err(cause),
    })
}

/// Writes in place, and puts the older bytes back if that fails.
fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    let old_length = file.metadata()?.len();
    let (head, tail) = bytes.split_at(old_length.min(bytes.len() as u64) as usize);
    let mut old_head = Vec::new();
    match File::open(path) {
        Ok(old) => _ = old.take(head.len() as u64).read_to_end(&mut old_head)?,
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {}
        Err(cause) => return Err(cause),
    }
    // The tail needs new room, so a full disk shows before any older byte is touched.
    let written = write_at(&mut file, old_length, tail)
        .and_then(|()| write_at(&mut file, 0, head))
        .and_then(|()| file.set_len(bytes.len() as u64));
    if written.is_err() {
        let _ = file.set_len(old_length);
        let _ = write_at(&mut file, 0, &old_head);
    }
    written
}

fn write_at(file: &mut File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, Unsupported};
    file.seek(io::SeekFrom::Start(offset))?;
    file.write_all(bytes)?;
    // A network file system tells of a full disk only when it is asked to store the bytes.
    match file.sync_data() {
        Err(cause) if matches!(cause.kind(), InvalidInput | Unsupported) => Ok(()),
        result => result,
    }
}

fn write_and_flush(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    stream.write_all(bytes).and_then(|()| stream.flush())
}

enum Destination {
    File(PathBuf),
    /// This process has the file open already, as `/dev/stdout` and `/dev/fd/3` name them.
    Descriptor(u32),
}

/// Whether `path` leads to a file that is already open, as `/dev/stdout` does.
pub fn is_descriptor(path: &Path) -> bool {
    matches!(destination(path), Ok(Destination::Descriptor(_)))
}

/// Where a plain write to `path` would go, through symbolic links whose target may not exist yet.
fn destination(path: &Path) -> io::Result<Destination> {
    const MOST_LINKS: usize = 40;
    let descriptors = fs::canonicalize("/proc/self/fd").ok();
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let (Ok(target), Some(folder)) = (fs::read_link(&path), path.parent()) else {
            return Ok(Destination::File(path));
        };
        let number = path.file_name().and_then(|name| name.to_str()?.parse().ok());
        if let Some(number) = number.filter(|_| fs::canonicalize(folder).ok() == descriptors) {
            return Ok(Destination::Descriptor(number));
        }
        path = folder.join(target);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

fn replace(path: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> io::Result<()> {
    // tempfile's own way to create the draft would let only its owner read the result.
    let (folder, create) = (path.parent().unwrap_or(path), |draft: &Path| File::create_new(draft));
    let mut draft = tempfile::Builder::new().prefix(".cuda-link-").make_in(folder, create)?;
    permissions.map_or(Ok(()), |permissions| draft.as_file().set_permissions(permissions))?;
    draft.as_file_mut().write_all(bytes)?;
    Ok(draft.into_temp_path().persist(path)?)
}

/// What a result with an `image` offers. The first line of `bytes` says what it can be.
macro_rules! image_methods {
    ($(#[$about:meta])*) => {
        $(#[$about])*
        pub fn bytes(&self) -> &[u8] {
            &self.image
        }

        /// Gives up the bytes. With cudarc: `context.load_module(Ptx::from_binary(bytes))`.
        pub fn into_bytes(self) -> Vec<u8> {
            self.image.into()
        }

        /// The result as an input to later links, which is how a module is compiled only once.
        pub fn into_input(self, name: impl Into<String>) -> $crate::Input {
            $crate::Input::shared(name.into(), self.image)
        }

        /// Writes a file that appears whole or not at all. A device, a descriptor such as
        /// `/dev/stdout`, a hard link and a file that can't be replaced are written in place.
        ///
        /// # Errors
        ///
        /// [`ErrorKind::Io`](crate::ErrorKind::Io). An older file then still has its bytes.
        pub fn write(&self, path: impl AsRef<std::path::Path>) -> $crate::Result<()> {
            $crate::output::write_whole(path.as_ref(), self.bytes())
        }

        /// Whether the result came from the cache.
        pub fn is_cached(&self) -> bool {
            self.is_cached
        }
    };
}

pub(crate) use image_methods;
