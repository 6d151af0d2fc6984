//! The troubleshooting page and the finding ids stay in step.

use std::collections::BTreeSet;

use cuda_link::doctor::FindingId;

const PAGE: &str = include_str!("../../../docs/troubleshooting.md");

#[test]
fn the_page_has_one_row_for_each_id_and_for_nothing_else() {
    let rows = PAGE.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` | "));
    let mut listed = Vec::from_iter(rows.map(|(id, _)| id));
    listed.sort_unstable();
    let ids = BTreeSet::from_iter(FindingId::ALL.iter().map(|id| id.as_str()));
    assert_eq!(ids.len(), FindingId::ALL.len());
    assert_eq!(listed, Vec::from_iter(ids));
}

#[test]
fn the_page_has_a_heading_for_each_code_that_is_explained() {
    let search = crate::stage::Stage::empty().search();
    for code in (0..1000).filter(|&code| cuda_link::driver::explain_with(code, &search).is_some()) {
        let names_it =
            |line: &str| line.split([' ', ',', ':']).any(|word| word == code.to_string());
        assert!(PAGE.lines().any(|line| line.starts_with("### ") && names_it(line)), "{code}");
    }
}
