//! Telling the kind of an input from its first bytes.

use std::fmt;

use super::encoding::Encoding;

pub(crate) const FATBIN_MAGIC: &[u8] = b"\x50\xed\x55\xba";
pub(crate) const TILE_IR_MAGIC: &[u8] = b"\x7fTileIR\0";
const ELF_MACHINE_CUDA: &[u8] = &[190, 0];

/// The kind of an input, judged by its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum InputKind {
    /// PTX assembly.
    Ptx,
    /// Machine code for one architecture.
    Cubin,
    /// One module as several cubins, PTX texts or LTO-IR images.
    Fatbin,
    /// A host object, ELF or COFF, which may carry fatbins.
    Object,
    /// A static library.
    Archive,
    /// NVIDIA's opaque IR for link-time optimisation.
    LtoIr,
    /// NVVM IR, as text or bitcode.
    #[serde(rename = "nvvm_ir")]
    NvvmIr,
    /// Nothing that this crate recognises.
    Unknown,
    /// CUDA C++. Its content can't tell, so it is known by a name that ends in `.cu`.
    #[serde(rename = "cuda_cpp")]
    CudaCpp,
    /// The bytecode of Tile IR, as cuTile writes it.
    #[serde(rename = "tile_ir")]
    TileIr,
}

impl fmt::Display for InputKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ptx => "PTX",
            Self::Cubin => "cubin",
            Self::Fatbin => "fatbin",
            Self::Object => "object",
            Self::Archive => "archive",
            Self::LtoIr => "LTO-IR",
            Self::NvvmIr => "NVVM IR",
            Self::CudaCpp => "CUDA C++",
            Self::TileIr => "Tile IR",
            Self::Unknown => "unknown",
        })
    }
}

pub(crate) fn sniff(bytes: &[u8]) -> InputKind {
    match bytes {
        [0x7f, b'E', b'L', b'F', ..] if bytes.get(18..20) == Some(ELF_MACHINE_CUDA) => {
            InputKind::Cubin
        }
        [0x7f, b'E', b'L', b'F', ..] => InputKind::Object,
        [0xed, 0x43, 0x4e, 0x7f, ..] => InputKind::LtoIr,
        // COFF for x86-64 or Arm64, and its "big object" form.
        [0x64, 0x86 | 0xaa, ..] | [0, 0, 0xff, 0xff, 2, 0, ..] => InputKind::Object,
        _ if bytes.starts_with(FATBIN_MAGIC) => InputKind::Fatbin,
        _ if bytes.starts_with(b"!<arch>\n") || bytes.starts_with(b"!<thin>\n") => {
            InputKind::Archive
        }
        _ if bytes.starts_with(TILE_IR_MAGIC) => InputKind::TileIr,
        _ if is_bitcode(bytes) => InputKind::NvvmIr,
        _ => sniff_text(Encoding::of(bytes).units(bytes).map(|unit| unit.min(0x80) as u8)),
    }
}

pub(crate) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}

/// Judges by the first token that is not a comment in either language.
fn sniff_text(mut text: impl Iterator<Item = u8>) -> InputKind {
    let first = loop {
        match text.next() {
            Some(b' ' | b'\t'..=b'\r' | 0x80) => {}
            Some(b';' | b'#') => skip_line(&mut text),
            Some(b'/') => match text.next() {
                Some(b'/') => skip_line(&mut text),
                Some(b'*') => {
                    let mut previous = 0;
                    text.find(|&byte| {
                        std::mem::replace(&mut previous, byte) == b'*' && byte == b'/'
                    });
                }
                _ => return InputKind::Unknown,
            },
            Some(byte) => break byte,
            None => return InputKind::Unknown,
        }
    };
    let word = text.take(20).take_while(|&byte| byte.is_ascii_alphabetic() || byte == b'_');
    let word: Vec<u8> = std::iter::once(first).chain(word).collect();
    match &word[..] {
        b".version" | b".target" | b".address_size" | b".visible" | b".extern" | b".weak"
        | b".entry" | b".func" => InputKind::Ptx,
        b"target"
        | b"source_filename"
        | b"define"
        | b"declare"
        | b"attributes"
        | b"module"
        | [b'@' | b'%' | b'!' | b'$', ..] => InputKind::NvvmIr,
        _ => InputKind::Unknown,
    }
}

fn skip_line(text: &mut impl Iterator<Item = u8>) {
    text.find(|byte| matches!(byte, b'\n' | b'\r'));
}
