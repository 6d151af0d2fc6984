//! Keeps the table in `docs/options.md` equal to the rows.

use super::{ROWS, Row};
use crate::link::Linker;
use crate::{nvrtc, nvvm};

const HEAD: &str =
    "| Method | Flag | Builders | What it does | Acts on | NVIDIA's flags | Routes |\n";

/// The row's line, unless no builder offers it.
fn line(row: &Row) -> Option<String> {
    let builders = [
        ("link", Linker::SETTERS),
        ("nvrtc", nvrtc::Compiler::SETTERS),
        ("nvvm", nvvm::Compiler::SETTERS),
    ];
    let builders = builders.iter().filter(|(_, methods)| row.is_set_by(methods));
    let builders = Vec::from_iter(builders.map(|&(name, _)| name)).join(", ");
    let tools = ["NVRTC", "libNVVM", "nvJitLink", "ptxas", "tileiras"].into_iter();
    let flags = tools.zip([row.nvrtc, row.nvvm, row.nvjitlink, row.ptxas, row.tileiras]);
    let flags = flags.filter(|(_, flag)| !flag.is_empty());
    let flags = flags.map(|(tool, flag)| format!("{tool} `{}`", flag.replace("{digits}", "{}")));
    let cells = [
        format!("`{}`", if row.method.is_empty() { row.name } else { row.method }),
        format!("`{}`", row.command).replace("``", ""),
        builders.clone(),
        row.about.trim().into(),
        format!("{:?}", row.stage),
        Vec::from_iter(flags).join(", "),
        format!("{:?}", row.routes).replace(['[', ']'], ""),
    ];
    (!builders.is_empty()).then(|| format!("| {} |\n", cells.join(" | ")))
}

#[test]
fn the_page_has_every_row() {
    let page = expect_test::expect_file!["../../../docs/options.md"];
    let text = page.data();
    let (prose, _) = text.split_once(HEAD).unwrap();
    let lines = String::from_iter(ROWS.iter().filter_map(line));
    page.assert_eq(&format!("{prose}{HEAD}{}|\n{lines}", "|---".repeat(7)));
}
