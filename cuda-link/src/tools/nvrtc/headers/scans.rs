//! The scans of the headers that this process has read lately. CUB's take up megabytes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::standard;
use crate::exec::Shared;
use crate::format::preprocessor::Scan;
use crate::input::clean_text;
use crate::{Input, InputKind, Result};

const MOST_BYTES: usize = 64 << 20;

#[derive(Default)]
struct Recent {
    /// The key is the hash of the file's content, and its path.
    scans: BTreeMap<([u8; 32], PathBuf), Arc<Scan>>,
    bytes: usize,
}

static RECENT: Shared<Recent> = Shared::new(Recent { scans: BTreeMap::new(), bytes: 0 });

pub(super) fn of_text(name: &str, text: &[u8]) -> Result<Arc<Scan>> {
    Ok(Arc::new(Scan::new(clean_text(name, InputKind::CudaCpp, text)?.into_owned())))
}

pub(super) fn of_file(path: &Path, file: &Input) -> Result<Arc<Scan>> {
    let key = (file.digest(), path.into());
    if let Some(scan) = RECENT.lock().scans.get(&key) {
        return Ok(scan.clone());
    }
    let text = clean_text(file.name(), InputKind::CudaCpp, file.bytes())?;
    let text = standard::mended(path, &text).unwrap_or_else(|| text.into_owned());
    let scan = Arc::new(Scan::new(text));
    let mut recent = RECENT.lock();
    recent.bytes += scan.text.len();
    recent.scans.insert(key, scan.clone());
    if recent.bytes > MOST_BYTES {
        *recent = Recent::default();
    }
    Ok(scan)
}
