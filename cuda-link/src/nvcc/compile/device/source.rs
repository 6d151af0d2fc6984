//! The preprocessed source of one target, and what the keys of all its kernels have in common.

use std::sync::OnceLock;

use crate::Version;
use crate::exec::file::Digest;
use crate::format::cpp::{Hints, KernelBodies, Preprocessed, Sketch, digest_without_lines};
use crate::nvcc::compile::unit::Unit;
use crate::nvcc::identity::digest;
use crate::nvcc::plan::{Step, Words};
use crate::nvcc::session::working_folder;

/// The releases with which `tests/inputs/nvcc/edits.txt` has been tried. Another may shape a kernel
/// by something that its listing lacks.
const TESTED: [(u32, &[u32]); 2] = [(12, &[0, 1, 2, 4, 6, 8, 9]), (13, &[0, 1, 2, 3, 4, 5])];

/// Flags of `cicc` whose value is the name of a file.
const NAMING_FILES: [&str; 9] = [
    "--gen_c_file_name",
    "--gen_device_file_name",
    "--include_file_name",
    "--module_id_file_name",
    "--orig_src_file_name",
    "--orig_src_path_name",
    "--stub_file_name",
    "--frandom-seed",
    "-o",
];

pub(super) struct Source<'a> {
    pub(super) step: &'a Step,
    pub(super) unit: &'a Unit<'a>,
    pub(super) text: &'a Preprocessed<'a>,
    /// Stands for the text, to the last byte.
    pub(super) digest: Digest,
    pub(super) bodies: KernelBodies<'a>,
    /// One for each of the bodies.
    pub(super) sketches: Vec<Sketch>,
    pub(super) hints: Hints<'a>,
    /// Whether the kernels have line information.
    pub(super) keeps_lines: bool,
    /// Why the kernels in the cache turned out to be of no use.
    pub(super) setback: OnceLock<String>,
    whole: OnceLock<Digest>,
}

fn is_tested(release: Version) -> bool {
    TESTED
        .iter()
        .any(|(major, minors)| release.major() == *major && minors.contains(&release.minor()))
}

impl<'a> Source<'a> {
    pub(super) fn new(
        step: &'a Step,
        unit: &'a Unit,
        text: &'a Preprocessed,
        digest: Digest,
    ) -> Self {
        let keeps_lines = step.words.has("-generate-line-info");
        let (bodies, hints) = (KernelBodies::find(text, keeps_lines), Hints::of(text));
        Self {
            step,
            unit,
            text,
            digest,
            sketches: bodies.sketches(),
            bodies,
            hints,
            keeps_lines,
            setback: OnceLock::new(),
            whole: OnceLock::new(),
        }
    }

    /// What makes the key of every kernel cover the whole file, if anything does.
    pub(super) fn unaccounted(&self) -> Option<String> {
        match self.unit.session.release {
            Some(release) if is_tested(release) => {
                self.hints.unknown.as_ref().map(|what| format!("it has {what}"))
            }
            _ => Some("this release of nvcc is not tested".into()),
        }
    }

    /// Stands for the whole file, but for line numbers that can't matter.
    pub(super) fn whole(&self) -> Digest {
        let without_lines = || digest_without_lines(self.text.bytes());
        *self.whole.get_or_init(|| {
            (!self.keeps_lines).then(without_lines).flatten().unwrap_or(self.digest)
        })
    }

    /// Stands for the flags, and all else that acts on every kernel.
    pub(super) fn common(&self) -> Digest {
        let (mut words, mut flags) = (self.step.words.iter().skip(1), Vec::new());
        while let Some(word) = words.next() {
            match word.as_str() {
                flag if NAMING_FILES.contains(&flag) => drop(words.next()),
                "--gen_module_id_file" => {}
                _ => flags.extend((*word != self.step.operand).then_some(word)),
            }
        }
        // Line information names each file by its full path.
        let folder = self.keeps_lines.then(working_folder);
        let whole = self.unaccounted().map(|_| self.whole());
        digest(&(flags, folder, &self.hints.built_in_types, whole))
    }
}

#[test]
fn a_release_is_tested_only_if_it_is_listed() {
    let releases = [(12, 0), (13, 5), (12, 3), (13, 6), (14, 0)];
    assert_eq!(
        releases.map(|(major, minor)| is_tested(Version::new(major, minor))),
        [true, true, false, false, false]
    );
}
