//! Files with the headers and exports of a library for any platform, and no code.

use cuda_dyn::Platform;

pub(crate) fn library(platform: Platform, soname: &str, exports: &[&str]) -> Vec<u8> {
    let is_arm = [Platform::LINUX_AARCH64, Platform::WINDOWS_AARCH64].contains(&platform);
    match platform.is_windows() {
        true => pe(if is_arm { 0xaa64 } else { 0x8664 }, exports),
        false => elf(if is_arm { 183 } else { 62 }, soname, exports),
    }
}

/// Little-endian fields, each with its width.
fn fields(fields: &[(usize, usize)]) -> Vec<u8> {
    fields.iter().flat_map(|&(width, value)| value.to_le_bytes().into_iter().take(width)).collect()
}

/// The names with a NUL after each, and where each starts.
fn string_table(names: &[&str]) -> (Vec<u8>, Vec<usize>) {
    let mut table = vec![0];
    let offsets = names.iter().map(|name| {
        let offset = table.len();
        table.extend(name.bytes().chain([0]));
        offset
    });
    let offsets = offsets.collect();
    (table, offsets)
}

fn elf(machine: usize, soname: &str, exports: &[&str]) -> Vec<u8> {
    let (strings, offsets) = string_table(&[&[soname], exports].concat());
    let mut symbols = vec![0; 24];
    for &name in &offsets[1..] {
        symbols.extend(fields(&[(4, name), (2, 0x12), (2, 1), (8, 0), (8, 0)]));
    }
    let (dynamic_at, dynamic_size) = (64 + 2 * 56, 6 * 16);
    let hash_at = dynamic_at + dynamic_size;
    let strings_at = hash_at + 8 + symbols.len();
    let tags = [4, hash_at, 6, hash_at + 8, 5, strings_at, 10, strings.len(), 14, offsets[0], 0, 0];
    let segment = |kind, at, size| fields(&[kind, at, at, at, size, size, 8].map(|n| (8, n)));
    [
        b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec(),
        fields(&[(2, 3), (2, machine), (4, 1), (8, 0), (8, 64), (8, 0), (4, 0)]),
        fields(&[64, 56, 2, 64, 0, 0].map(|n| (2, n))),
        segment(1, 0, strings_at + strings.len()),
        segment(2, dynamic_at, dynamic_size),
        fields(&tags.map(|n| (8, n))),
        fields(&[(4, 0), (4, exports.len() + 1)]),
        symbols,
        strings,
    ]
    .concat()
}

fn pe(machine: usize, exports: &[&str]) -> Vec<u8> {
    const ADDRESS: usize = 0x1000;
    let (strings, offsets) = string_table(exports);
    let (count, names_at) = (exports.len(), ADDRESS + 40);
    let ordinals_at = names_at + 4 * count;
    let strings_at = ordinals_at + 2 * count;
    let mut section = fields(&[0, 0, 0, 0, 0, 0, count, 0, names_at, ordinals_at].map(|n| (4, n)));
    section.extend(offsets.iter().flat_map(|offset| fields(&[(4, strings_at + offset)])));
    section.extend((0..count).flat_map(|ordinal| fields(&[(2, ordinal)])));
    section.extend(strings);
    let (size, section_at) = (section.len(), 64 + 24 + 240 + 40);
    [
        [&b"MZ"[..], &[0; 58], &fields(&[(4, 64)]), b"PE\0\0"].concat(),
        fields(&[(2, machine), (2, 1), (4, 0), (8, 0), (2, 240), (2, 0x2022)]),
        [fields(&[(2, 0x20b)]), vec![0; 106]].concat(),
        [fields(&[(4, 16), (4, ADDRESS), (4, size)]), vec![0; 120]].concat(),
        fields(&[(8, 0), (4, size), (4, ADDRESS), (4, size), (4, section_at), (8, 0), (8, 0)]),
        section,
    ]
    .concat()
}
