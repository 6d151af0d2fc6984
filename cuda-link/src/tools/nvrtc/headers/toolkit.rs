//! The folders of CUDA's own headers.

use std::path::{Path, PathBuf};

use super::bundle::bundle;
use crate::tools::nvrtc::probe;
use crate::tools::{Executor, Role, Tool};
use crate::{ErrorKind, Result, Version};

/// From this release NVRTC can unpack the headers that device code needs, CCCL among them.
pub(crate) const BUNDLES_HEADERS: Version = Version::new(13, 3);

/// The wheels that have headers for device code, or that such code includes for their types.
const LIBRARIES: [&str; 6] = ["cublas", "cufft", "curand", "cusolver", "cusparse", "nvtx"];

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
        folders.extend(
            folders
                .first()
                .map(|runtime| Vec::from_iter(of_other_wheels(runtime)))
                .unwrap_or_default(),
        );
        if release >= BUNDLES_HEADERS && !(is_complete && suits) {
            let bundle = bundle(nvrtc, release, executor)?.into_iter();
            let at = if suits { folders.len() } else { 0 };
            folders.splice(at..at, bundle.flat_map(|root| [root.clone(), root.join("cccl")]));
        }
        Ok(Self { folders })
    }

    pub(crate) fn has(&self, header: &str) -> bool {
        self.folders.iter().any(|folder| folder.join(header).is_file())
    }

    /// Whether it has all of `crt/`, and not just the part that NVRTC bundles.
    pub(super) fn has_crt(&self) -> bool {
        self.has("crt/host_config.h")
    }
}

/// In CUDA 12 each wheel has an `include` of its own. From 13 on they share one.
fn of_other_wheels(runtime: &Path) -> impl Iterator<Item = PathBuf> {
    let nvidia =
        runtime.ancestors().nth(2).filter(|_| runtime.ends_with("nvidia/cuda_runtime/include"));
    let all = nvidia
        .into_iter()
        .flat_map(|nvidia| LIBRARIES.map(|name| nvidia.join(name).join("include")));
    all.filter(|folder| folder.is_dir())
}
