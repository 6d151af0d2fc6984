//! The libraries that jobs have loaded. They stay for the life of the process.

use std::any::Any;
use std::sync::Mutex;

use cuda_dyn::Library;

use crate::Result;
use crate::sync::lock;
use crate::toolchain::ToolFile;

static LOADED: Mutex<Vec<(ToolFile, &'static (dyn Any + Send + Sync))>> = Mutex::new(Vec::new());

/// What `make` built from that library, the first time that it was asked for.
pub(crate) fn get<T: Send + Sync>(
    file: &ToolFile,
    make: impl FnOnce(Library) -> T,
) -> Result<&'static T> {
    let mut loaded = lock(&LOADED);
    // The loader gives one copy for every path to a file, and that copy's state is ours to guard.
    let same = loaded.iter().filter(|(known, _)| known.path == file.path || known.loads_as(file));
    if let Some(value) = same.filter_map(|&(_, value)| value.downcast_ref()).next() {
        return Ok(value);
    }
    // SAFETY: a job's file comes from discovery, here or in the parent, and so is trusted.
    let value = Box::leak(Box::new(make(unsafe { Library::open(&file.path) }?)));
    loaded.push((file.clone(), value));
    Ok(value)
}

/// Whether this process runs an earlier file from the same path.
pub(crate) fn has_other_than(file: &ToolFile) -> bool {
    lock(&LOADED).iter().any(|(known, _)| known.path == file.path && !known.loads_as(file))
}
