//! A link that is divided by kernel keeps each kernel's lines.

use std::collections::BTreeSet;
use std::process::Command;

use tests::{heavy_kernels, kernel_shapes, release};

use crate::support::{linker, need};

/// Each row of the cubin's line table, as binutils reads it: a file, a line and an offset.
fn rows(cubin: &[u8]) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, cubin).unwrap();
    let mut readelf = Command::new("readelf");
    let output = readelf.args(["--wide", "--debug-dump=decodedline"]).arg(file.path()).output();
    let text = String::from_utf8(output.unwrap().stdout).unwrap();
    let row = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
        [file, line, offset, ..] if line.parse::<u32>().is_ok() => {
            Some(format!("{file}:{line} {offset}"))
        }
        _ => None,
    };
    let mut rows = Vec::from_iter(text.lines().filter_map(row));
    rows.sort();
    rows
}

#[test]
fn divided_links_have_the_kernels_and_line_tables_of_whole_ones() {
    for release in ["12.9", "13.0", "13.5"].into_iter().filter_map(release) {
        for options in [&["-lineinfo"][..], &["-lineinfo", "-dlto"]] {
            let base =
                linker(&release).line_info(true).input(need!(heavy_kernels("stateless", options)));
            let (divided, whole) = (base.link().unwrap(), base.split(false).link().unwrap());
            assert!(divided.plan().is_split(), "{options:?} with {}: {divided:?}", release.name);
            assert_eq!(kernel_shapes(divided.bytes()), kernel_shapes(whole.bytes()));
            let (ours, theirs) = (rows(divided.bytes()), rows(whole.bytes()));
            assert!(theirs.len() > 50, "{theirs:?}");
            // LTO may put a kernel's instructions in another order, and so at other offsets.
            let comparable = |rows: Vec<String>| match options.contains(&"-dlto") {
                true => Vec::from_iter(BTreeSet::from_iter(
                    rows.iter().filter_map(|row| Some(row.split_once(' ')?.0.into())),
                )),
                false => rows,
            };
            assert_eq!(comparable(ours), comparable(theirs), "{options:?} with {}", release.name);
        }
    }
}
