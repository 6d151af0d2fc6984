//! Precompiled headers. One is valid only in the process that made it, and NVRTC does not check
//! that its headers are unchanged.

use std::fs::File;
use std::sync::Arc;

use bytes::Bytes;
use nvrtc_sys::Nvrtc;

use super::program::{Unit, widen_heap};
use super::run::Run;
use crate::exec::{PerProcess, Temporary, ToolFile, encode, os};
use crate::format::listing::Listing;
use crate::format::preprocessor::operand_of;

/// Precompiling adds little to heavy headers, even if it is never used. For others it pays only
/// where many sources will follow.
const LIGHT_USES: u32 = 8;

/// CUB's precompiled header takes 180 MB of the temporary folder.
const MOST_STORED: usize = 3;
const MOST_COUNTED: usize = 32;

/// Libraries that take long to parse.
const HEAVY: [&str; 6] = ["cub/", "thrust/", "cuda/", "cutlass/", "cute/", "cooperative_groups"];

/// CUTLASS overflows NVRTC's own 256 MiB. Only the pages that are used take memory.
const HEAP_BYTES: usize = 1 << 30;

const QUIET: &str = "--pch-messages=false";

pub(super) struct Precompiled {
    /// The file has no name any more, and so goes with the process however that ends.
    file: File,
    pub(super) listing: Listing,
    pub(super) log: String,
}

/// When the headers that a source starts with are precompiled.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(crate) enum Precompiling {
    Never,
    AtOnce,
    IfOftenUsed,
}

impl Precompiling {
    pub(crate) fn for_source(text: &[u8]) -> Self {
        let opening = opening(text);
        let lines = opening.split(|&byte| byte == b'\n');
        let mut names = lines.filter_map(|line| operand_of(line, b"include")?.get(1..));
        let is_heavy = |name: &[u8]| HEAVY.iter().any(|start| name.starts_with(start.as_bytes()));
        if names.any(is_heavy) { Self::AtOnce } else { Self::IfOftenUsed }
    }
}

/// One way for sources to start.
struct Opening {
    key: blake3::Hash,
    uses: u32,
    precompiled: Option<Arc<Precompiled>>,
}

/// The opening that was used most recently comes last.
static OPENINGS: PerProcess<Vec<Opening>> = PerProcess::new(Vec::new());

/// The directives that a source starts with, up to its last `#include` before any code or `#if`.
fn opening(text: &[u8]) -> Vec<u8> {
    let (mut directives, mut end, mut rest) = (Vec::new(), 0, text.trim_ascii_start());
    loop {
        let closer: &[u8] = if rest.starts_with(b"/*") { b"*/" } else { b"\n" };
        let length = memchr::memmem::find(rest, closer).map_or(rest.len(), |at| at + closer.len());
        let (line, after) = rest.split_at(length);
        let is = |word: &str| operand_of(line, word.as_bytes()).is_some();
        let goes_on =
            line.ends_with(b"\\\n") || is("") && line.windows(2).any(|pair| pair == b"/*");
        if (is("include") || is("define")) && !goes_on {
            directives.extend(line);
            end = if is("include") { directives.len() } else { end };
        } else if goes_on || !(line.starts_with(b"/*") || line.starts_with(b"//")) {
            directives.truncate(end);
            return directives;
        }
        rest = after.trim_ascii_start();
    }
}

impl Precompiled {
    /// Finds or precompiles the headers that `unit` starts with, if that pays.
    pub(super) fn of(
        (api, library): (&Nvrtc, &ToolFile),
        (unit, headers): (&Unit, &[(String, Bytes)]),
        when: Precompiling,
    ) -> Option<Arc<Self>> {
        let uses_needed = match when {
            Precompiling::Never => return None,
            Precompiling::AtOnce => 1,
            Precompiling::IfOftenUsed => LIGHT_USES,
        };
        let text = opening(&unit.text);
        if !cfg!(target_os = "linux") || api.nvrtcGetPCHCreateStatus().is_none() {
            return None;
        }
        // Our prelude alone saves too little to be worth the heap's share of a limited address space.
        if text.is_empty() && os::limits_address_space() {
            return None;
        }
        // Each source has a seed of its own, which names nothing in the headers.
        let flags = unit.flags.iter().filter(|flag| !flag.starts_with("-frandom-seed=")).cloned();
        let mut key = blake3::Hasher::new();
        key.update(&encode(&(library, Vec::from_iter(flags), &text)).ok()?);
        for (name, text) in headers {
            key.update(&encode(&(name, text.len())).ok()?).update(text);
            if memchr::memmem::find(text, b"__BASE_FILE__").is_some() {
                key.update(unit.path.as_bytes());
            }
        }
        let key = key.finalize();
        let (uses, known) = count_use(key);
        if known.is_some() || uses != uses_needed {
            return known;
        }
        let unit = Unit { text: text.into(), expressions: Vec::new(), ..unit.clone() };
        let precompiled = Self::create(api, &unit, headers).map(Arc::new)?;
        remember(key, &precompiled);
        Some(precompiled)
    }

    fn create(api: &Nvrtc, unit: &Unit, headers: &[(String, Bytes)]) -> Option<Self> {
        if !os::limits_address_space() {
            widen_heap(api, HEAP_BYTES);
        }
        let scratch = Temporary::folder().ok()?;
        let path = scratch.path().join("headers.pch");
        let flags = [format!("--create-pch={}", path.to_str()?), QUIET.into()];
        let Run { program, outcome, listing } =
            Run::new(api, (unit, headers), &flags, &Listing::default()).ok()?;
        let findings = &listing.findings;
        // A header that includes the source would have read only its opening.
        let is_sound = findings.is_whole
            && findings.doubt.is_none()
            && findings.host_launcher.is_none()
            && !findings.opened.contains(&unit.path);
        let log = outcome.ok().filter(|_| is_sound && program.has_precompiled())?;
        Some(Self { file: File::open(path).ok()?, listing, log })
    }

    pub(super) fn flags(&self) -> Vec<String> {
        #[cfg(unix)]
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(&self.file);
        #[cfg(windows)]
        let descriptor = std::os::windows::io::AsRawHandle::as_raw_handle(&self.file).addr();
        vec![format!("--use-pch=/proc/self/fd/{descriptor}"), QUIET.into()]
    }
}

/// Counts one more use of an opening, and gives its count and its precompiled headers.
fn count_use(key: blake3::Hash) -> (u32, Option<Arc<Precompiled>>) {
    let mut openings = OPENINGS.lock();
    let known = openings.extract_if(.., |opening| opening.key == key).next();
    let (uses, precompiled) =
        known.map_or((1, None), |old| (old.uses.saturating_add(1), old.precompiled));
    if openings.len() == MOST_COUNTED {
        openings.remove(0);
    }
    openings.push(Opening { key, uses, precompiled: precompiled.clone() });
    (uses, precompiled)
}

fn remember(key: blake3::Hash, precompiled: &Arc<Precompiled>) {
    let mut openings = OPENINGS.lock();
    if let Some(opening) = openings.iter_mut().find(|opening| opening.key == key) {
        opening.precompiled = Some(precompiled.clone());
    }
    let stored = openings.iter_mut().rev().filter(|opening| opening.precompiled.is_some());
    stored.skip(MOST_STORED).for_each(|opening| opening.precompiled = None);
}

#[test]
fn an_opening_ends_at_its_last_include_before_code_or_a_condition() {
    for (text, expected) in [
        (
            "/* a\n#include <no> */ // b\n#define A\n #include <a>\n#define B\nint x;\n#include <b>\n",
            "#define A\n#include <a>\n",
        ),
        ("#include <a>\n#if A\n#include <b>\n#endif\n", "#include <a>\n"),
        ("#include <a>\n// \\\n#include <b>\n", "#include <a>\n"),
        ("#define A \\\n#include <b>\n", ""),
        ("#define A /*\n#include <b>\n*/", ""),
        ("", ""),
    ] {
        assert_eq!(opening(text.as_bytes()), expected.as_bytes(), "{text}");
    }
}
