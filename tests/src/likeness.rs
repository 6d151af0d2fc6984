//! Comparing the kernels in two objects, without the code under test.

use std::collections::BTreeMap;
use std::io::Read;

use object::{Object, ObjectSection};

use crate::cubin::{KernelImage, kernel_images};

const CUBIN: u64 = 2;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;

/// How the kernels of our build compare with those of nvcc's.
#[derive(Clone, Debug, Default)]
pub struct Likeness {
    /// How many nvcc made, over all targets.
    pub kernels: usize,
    /// How many of ours have the very same instructions.
    pub identical: usize,
    /// Those that one lacks, or whose registers, stack, shared memory or code size differ.
    pub unlike: Vec<String>,
}

/// The fatbin in an object of nvcc's, unless it is one itself.
fn fatbin_of(object: &[u8]) -> &[u8] {
    let Ok(file) = object::File::parse(object) else { return object };
    let section =
        [".nv_fatbin", "__nv_relfatbin"].into_iter().find_map(|name| file.section_by_name(name));
    section.and_then(|section| section.data().ok()).expect("a fatbin")
}

fn cubins(fatbin: &[u8]) -> Vec<Vec<u8>> {
    let (mut rest, mut cubins) = (&fatbin[16..], Vec::new());
    while rest.len() >= 64 {
        let field = |at: usize, bytes: usize| {
            rest[at..at + bytes].iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte))
        };
        let [header, stored, packed, unpacked] =
            [field(4, 4), field(8, 8), field(16, 4), field(56, 8)].map(|size| size as usize);
        let (payload, mut cubin) = (&rest[header..header + stored], Vec::new());
        match field(40, 8) & (LZ4 | ZSTD) {
            _ if field(0, 2) != CUBIN => {}
            LZ4 => cubin = lz4_flex::decompress(&payload[..packed], unpacked).expect("LZ4"),
            ZSTD => {
                _ = ruzstd::decoding::StreamingDecoder::new(payload)
                    .expect("Zstandard")
                    .read_to_end(&mut cubin)
            }
            _ => cubin = payload.into(),
        }
        cubins.extend((!cubin.is_empty()).then_some(cubin));
        rest = &rest[header + stored..];
    }
    cubins
}

/// A mangled name without its anonymous namespace, which nvcc may name at random.
fn steady(name: &str) -> String {
    let Some((before, _)) = name.split_once("_GLOBAL__N_") else { return name.into() };
    let start = before.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let length: usize = before[start.len()..].parse().unwrap_or(0);
    format!("{start}{}", name.get(before.len() + length..).unwrap_or_default())
}

impl Likeness {
    /// Compares two objects.
    pub fn of_objects(ours: &[u8], theirs: &[u8]) -> Self {
        let kernels = |object| -> BTreeMap<(usize, String), KernelImage> {
            let images = cubins(fatbin_of(object))
                .into_iter()
                .map(|cubin| kernel_images(&cubin))
                .enumerate();
            images
                .flat_map(|(target, all)| {
                    all.into_iter().map(move |(name, image)| ((target, steady(&name)), image))
                })
                .collect()
        };
        let (ours, theirs) = (kernels(ours), kernels(theirs));
        let shape = |all: &BTreeMap<_, KernelImage>, name| {
            all.get(name).map(|image| (image.resources(), image.shared_bytes, image.code.len()))
        };
        let names = theirs.keys().chain(ours.keys().filter(|name| !theirs.contains_key(*name)));
        Self {
            kernels: theirs.len(),
            identical: theirs
                .iter()
                .filter(|(name, image)| ours.get(name).is_some_and(|own| own.code == image.code))
                .count(),
            unlike: names
                .filter(|name| shape(&ours, name) != shape(&theirs, name))
                .map(|(_, name)| name.clone())
                .collect(),
        }
    }

    /// Adds those of another pair.
    #[must_use]
    pub fn and(self, more: Self) -> Self {
        let unlike = [self.unlike, more.unlike].concat();
        Self {
            kernels: self.kernels + more.kernels,
            identical: self.identical + more.identical,
            unlike,
        }
    }
}

impl std::fmt::Display for Likeness {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { kernels, identical, unlike } = self;
        write!(
            f,
            "Of {kernels} kernels, {identical} have nvcc's very instructions, and {} differ in registers, stack or size.",
            unlike.len()
        )?;
        unlike.iter().take(5).try_for_each(|name| write!(f, " {name:.80}"))
    }
}
