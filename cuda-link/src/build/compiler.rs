//! The compilers that a build could use, the one that discovery prefers first.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cuda_dyn::{Found, Search, catalog};

use super::cargo::Cargo;
use super::recipe::Recipe;
use super::sources::Source;
use crate::named_nvcc::{NAME_NVCC, named_nvcc};
use crate::{Error, ErrorKind, Result, Toolchain, Version, targets};

pub(super) struct Compiler {
    /// There is none for a build that needs none.
    pub(super) nvcc: Option<PathBuf>,
    pub(super) toolchain: Toolchain,
    /// A link for named targets does without it.
    pub(super) release: Result<Version>,
}

impl Compiler {
    /// There is at least one item. The search for more waits until one is asked for.
    pub(super) fn all(
        recipe: &Recipe,
        sources: &[Source],
        cargo: &Cargo,
    ) -> Box<dyn Iterator<Item = Result<Self>>> {
        if recipe.uses_nvcc() {
            cargo.watch_variables(&NAME_NVCC);
            cargo.watch_search_for(&[&catalog::NVCC]);
            return match named_nvcc() {
                Some(named) => Box::new([named.and_then(|nvcc| Self::of_nvcc(&nvcc))].into_iter()),
                None => Box::new(copies(&catalog::NVCC).map(|found| Self::of_nvcc(found?.path()))),
            };
        }
        cargo.watch_search_for(&[&catalog::NVRTC, &catalog::NVJITLINK]);
        let leader = targets::leader(sources.iter().any(Source::is_cuda));
        Box::new(copies(leader).enumerate().map(|(index, found)| {
            let release = found.and_then(|found| targets::release_of(&found));
            let toolchain = match &release {
                Ok(release) if index > 0 => Toolchain::of_release(*release),
                _ => Toolchain::default(),
            };
            Ok(Self { nvcc: None, toolchain, release })
        }))
    }

    fn of_nvcc(nvcc: &Path) -> Result<Self> {
        // Under `cuda-link exec` it is ours, and we would go through ourselves twice.
        #[cfg(target_os = "linux")]
        let nvcc = &crate::nvcc::behind(nvcc.into());
        let output = Command::new(nvcc).arg("--version").stdin(Stdio::null()).output();
        let output = output.map_err(|cause| Error::io("run", nvcc, &cause))?;
        let text = String::from_utf8_lossy(&output.stdout);
        let release = text
            .split_once(", release ")
            .and_then(|(_, rest)| rest.split(',').next()?.parse().ok());
        let Some(release) = release.filter(|&release| release >= Version::new(12, 0)) else {
            let message = format!("{} is no nvcc of CUDA 12.0 or later", nvcc.display());
            return Err(Error::new(ErrorKind::MissingLibrary, message)
                .with_log(&text)
                .with_fix("run `cuda-link install`"));
        };
        Ok(Self { nvcc: Some(nvcc.into()), toolchain: Toolchain::default(), release: Ok(release) })
    }
}

/// The copy that suits the driver, or the error that there is none, and then the others. Where the
/// user has chosen a file or a root, nothing outside it counts.
fn copies(component: &'static cuda_dyn::Component) -> impl Iterator<Item = Result<Found>> {
    let first = Search::new().find_set([component]).map(|[found]| found);
    let place =
        first.as_ref().ok().map(|first| (first.path().to_owned(), first.found_via().clone()));
    let counts = move |other: &Found| {
        place.as_ref().is_some_and(|(path, via)| {
            let is_chosen = via.as_str().starts_with("CUDA_DYN_");
            other.path() != path && (!is_chosen || other.found_via() == via)
        })
    };
    let others = std::iter::once_with(|| Search::new().find_all(component)).flatten();
    [first.map_err(Into::into)].into_iter().chain(others.filter(counts).map(Ok))
}
