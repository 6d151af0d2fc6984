//! Reading a file within the limits.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::mpsc;

use super::Limits;
use crate::{Error, ErrorKind, Result};

pub(super) fn in_time(path: &Path, limits: &Limits) -> Result<Vec<u8>> {
    let Some(limit) = limits.read_time.filter(|_| !path.is_file()) else {
        return read(path, limits);
    };
    let ((reply, replies), file, limits) = (mpsc::channel(), path.to_owned(), limits.clone());
    let reader = std::thread::Builder::new().spawn(move || reply.send(read(&file, &limits)));
    reader.map_err(|cause| Error::io("read", path, &cause).or_shortage())?;
    replies.recv_timeout(limit).unwrap_or_else(|_| {
        Err(Error::new(ErrorKind::TimedOut, format!("it did not end within {limit:?}"))
            .with_input(path.to_string_lossy())
            .with_fix("raise the time limit, or see why its writer has stalled"))
    })
}

/// Reads a file, or a pipe or device, but no further than `limits` allows.
fn read(path: &Path, limits: &Limits) -> Result<Vec<u8>> {
    let failed = |cause| Error::io("read", path, &cause).or_shortage();
    let name = path.to_string_lossy();
    let file = File::open(path).map_err(failed)?;
    let size = file.metadata().map_err(failed)?.len();
    limits.check_size(&name, size)?;
    let mut bytes = Vec::new();
    bytes
        .try_reserve_exact(usize::try_from(size).unwrap_or(usize::MAX))
        .map_err(|_| failed(io::ErrorKind::OutOfMemory.into()))?;
    file.take(limits.input_size.saturating_add(1)).read_to_end(&mut bytes).map_err(failed)?;
    limits.check_size(&name, bytes.len() as u64)?;
    Ok(bytes)
}
