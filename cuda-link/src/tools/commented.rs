//! Finding the result of C++ that has only gained or lost lines of comment.
//!
//! Such a result is kept under the key of its very text, as any is. A pointer leads to it from the
//! text without those lines, and is followed only where no line that moved can be in the result.

use std::collections::HashSet;
use std::path::PathBuf;

use bytes::Bytes;

use crate::cache::{Key, Manifest, Renumbering, Roots, Stored, Watched};
use crate::exec::file::Digest;
use crate::format::clean_text;
use crate::format::preprocessor::{LineMacros, Uncommented};
use crate::input::Limits;
use crate::{Input, InputKind};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(super) struct Pointer {
    pub(super) manifest: Manifest,
    /// Stands for the headers, where the user's own are without their lines of comment.
    headers: Digest,
    /// The numbers of the lines of code in each source, and then in each of the user's headers.
    numbers: Vec<Vec<u32>>,
    pub(super) key: Key,
}

impl Stored for Pointer {}

/// The texts of one request.
pub(super) struct Texts<'a> {
    roots: &'a Roots,
    limits: &'a Limits,
    /// The sources and then the user's headers, each with its name in a log.
    own: Vec<(String, Uncommented)>,
    /// CUDA's headers, which nobody edits.
    others: Vec<PathBuf>,
}

pub(crate) fn uncommented(file: &Input) -> Option<Uncommented> {
    Some(Uncommented::of(&clean_text(file.name(), InputKind::CudaCpp, file.bytes()).ok()?))
}

impl<'a> Texts<'a> {
    pub(super) fn of(sources: &[Input], roots: &'a Roots, limits: &'a Limits) -> Option<Self> {
        let own = sources.iter().map(|source| Some((source.name().into(), uncommented(source)?)));
        Some(Self { roots, limits, own: own.collect::<Option<_>>()?, others: Vec::new() })
    }

    /// Stands for the sources, before any header is added.
    pub(super) fn digests(&self) -> Vec<Digest> {
        self.own.iter().map(|(_, file)| blake3::hash(&file.text).into()).collect()
    }

    /// Reads the headers, and gives what stands for them.
    fn add_headers(&mut self, manifest: &Manifest, watched: &Watched) -> Option<Digest> {
        let (mut watched, mut seen) = (watched.clone(), HashSet::new());
        let cudas = self.roots.folders(self.roots.cuda.clone());
        for place in manifest
            .places(&watched, self.roots)
            .into_iter()
            .filter(|place| seen.insert(place.path()))
        {
            let path = place.path();
            if cudas.contains(&place.root) {
                self.others.push(path);
                continue;
            }
            let file = uncommented(&self.roots.snapshot.content(&path, self.limits).ok()?.file)?;
            watched.set_digest(&path, blake3::hash(&file.text).into());
            self.own.push((path.to_string_lossy().into(), file));
        }
        Some(blake3::hash(&manifest.key(&watched, self.roots)?).into())
    }

    pub(super) fn pointer(mut self, watched: &Watched, key: Key) -> Option<Pointer> {
        let manifest = watched.manifest(self.roots);
        let headers = self.add_headers(&manifest, watched)?;
        let numbers = self.own.into_iter().map(|(_, file)| file.numbers).collect();
        Some(Pointer { manifest, headers, numbers, key })
    }

    /// How the lines have moved since the pointer's result, if that result still holds. `macros`
    /// has the definitions that are in no file.
    pub(super) fn since(
        mut self,
        pointer: &Pointer,
        watched: &Watched,
        macros: &[Bytes],
    ) -> Option<Renumbering> {
        (self.add_headers(&pointer.manifest, watched)? == pointer.headers).then_some(())?;
        let read = |path: &PathBuf| Some(self.roots.snapshot.content(path, self.limits).ok()?.file);
        let others: Vec<Input> = self.others.iter().map(read).collect::<Option<_>>()?;
        let others = others.iter().map(Input::bytes).chain(macros.iter().map(|text| &text[..]));
        let others = others.map(|text| clean_text("", InputKind::CudaCpp, text).ok());
        let others: Vec<_> = others.collect::<Option<_>>()?;
        let own = self.own.iter().map(|(_, file)| &file.text[..]);
        let macros =
            LineMacros::of(&Vec::from_iter(own.chain(others.iter().map(|text| &text[..]))))?;
        let moved = self.own.into_iter().zip(&pointer.numbers).map(|((name, file), then)| {
            let mut counting = file.numbers.iter().zip(then).take(macros.reach(&file.text));
            counting.all(|(now, then)| now == then).then(|| (name, then.clone(), file.numbers))
        });
        moved.collect::<Option<_>>().map(Renumbering)
    }
}
