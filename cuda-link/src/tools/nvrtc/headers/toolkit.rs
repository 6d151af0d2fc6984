//! The folders of CUDA's own headers.

use std::path::{Path, PathBuf};

use crate::exec::temporary::private_folders;
use crate::tools::nvrtc::calls::InstallHeadersJob;
use crate::tools::nvrtc::probe;
use crate::tools::{Executor, Role, Tool};
use crate::{Cache, ErrorKind, Result, Version};

/// From this release NVRTC can unpack the headers that device code needs, CCCL among them.
pub(crate) const BUNDLES_HEADERS: Version = Version::new(13, 3);

pub(crate) struct Toolkit {
    pub(crate) folders: Vec<PathBuf>,
}

impl Toolkit {
    /// The installed headers. What is missing, or from another release, comes from NVRTC's bundle.
    pub(crate) fn find(nvrtc: &Tool, executor: &Executor) -> Result<Self> {
        let release = probe::release(nvrtc, executor)?;
        let is_same_release = |other: Version| other.without_patch() == release.without_patch();
        let (mut folders, mut is_complete, mut suits) = (Vec::new(), true, true);
        // Each part is known by a header that lies this deep in its folder.
        for (role, depth) in [(Role::Headers, 1), (Role::CrtHeaders, 2), (Role::Cccl, 2)] {
            match executor.tool(role) {
                Ok(tool) => {
                    let folder = tool.file.path.ancestors().nth(depth).map(Path::to_path_buf);
                    folders.extend(folder.filter(|folder| !folders.contains(folder)));
                    suits &=
                        role != Role::Headers || tool.found.release().is_none_or(is_same_release);
                }
                Err(error) if error.kind() == ErrorKind::MissingLibrary => is_complete = false,
                Err(error) => return Err(error),
            }
        }
        if release >= BUNDLES_HEADERS && !(is_complete && suits) {
            let bundle = bundle(nvrtc, release, executor)?.into_iter();
            let at = if suits { folders.len() } else { 0 };
            folders.splice(at..at, bundle.flat_map(|root| [root.clone(), root.join("cccl")]));
        }
        Ok(Self { folders })
    }

    pub(super) fn has(&self, header: &str) -> bool {
        self.folders.iter().any(|folder| folder.join(header).is_file())
    }

    /// Whether it has all of `crt/`, and not just the part that NVRTC bundles.
    pub(super) fn has_crt(&self) -> bool {
        self.has("crt/host_config.h")
    }
}

/// The folder of the bundle, beside the cache's entries. `None` if there is no room for it.
fn bundle(nvrtc: &Tool, release: Version, executor: &Executor) -> Result<Option<PathBuf>> {
    let users = Cache::user();
    let Some(root) = executor.runner.cache.as_ref().and_then(Cache::path).or(users.path()) else {
        return Ok(None);
    };
    let folder = root.join("headers").join(release.to_string());
    // NVRTC writes this file last.
    if folder.join(".nvrtc_headers_version").is_file() {
        return Ok(Some(folder));
    }
    let has_room = private_folders().recursive(true).create(&folder).is_ok();
    let unpack = || executor.run(&nvrtc.file, InstallHeadersJob { folder: folder.clone() });
    match has_room.then(unpack) {
        Some(Ok(_)) => return Ok(Some(folder)),
        Some(Err(error)) if error.kind() != ErrorKind::Rejected => return Err(error),
        _ => executor.note_fault(),
    }
    Ok(None)
}
