//! The signatures in a cubin. nvJitLink tells of a mismatch only on stderr, and may then succeed.

use std::collections::HashMap;

use super::{Cubin, number};
use crate::format::{Signature, Type};

/// Longer prototypes are left to the linker.
const LONGEST: usize = 512;

/// Each record is a symbol's index, and the offset of its prototype among the names.
pub(super) fn signatures(cubin: &Cubin) -> HashMap<String, Signature> {
    let names = cubin.data(b".strtab");
    let read = |record: &[u8]| {
        let symbol = cubin.symbols.get(number::<4>(record, 0)? as usize)?;
        let rest = names.get(number::<4>(record, 4)? as usize..)?;
        let text = &rest[..rest.iter().take(LONGEST).position(|&byte| byte == 0)?];
        Some((symbol.text(), parse(str::from_utf8(text).ok()?)?))
    };
    cubin.data(b".nv.prototype").chunks(8).take(cubin.symbols.len()).filter_map(read).collect()
}

/// Reads `#vilb20`: the result, and then each parameter.
fn parse(text: &str) -> Option<Signature> {
    let (mut rest, mut types) = (text.strip_prefix('#')?, Vec::new());
    while let Some((letter, after)) = rest.split_at_checked(1) {
        rest = after.trim_start_matches(|next: char| next.is_ascii_digit());
        types.push(match (letter, &after[..after.len() - rest.len()]) {
            ("v", "") => None,
            ("i", "") => Some(Type::Untyped(32)),
            ("l", "") => Some(Type::Untyped(64)),
            ("b", bytes) => Some(Type::Bytes(bytes.parse().ok()?)),
            _ => return None,
        });
    }
    let (&result, parameters) = types.split_first().filter(|_| rest.is_empty())?;
    Some(Signature::new(result, parameters.iter().copied().collect::<Option<_>>()?))
}

#[test]
fn a_prototype_is_read_whole_or_not_at_all() {
    let shown = |text| parse(text).map(|signature| signature.to_string());
    assert_eq!(shown("#vilb20").unwrap(), "void (.b32, .b64, .b8[20])");
    assert_eq!(shown("#b1").unwrap(), ".b8[1] ()");
    assert_eq!(["", "#", "#ix", "#ib", "#i4", "#iv", "#i\u{e9}"].map(shown), [const { None }; 7]);
}
