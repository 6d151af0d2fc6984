//! Keeps the table in `docs/support.md` equal to the data that the linker decides by.

use cuda_link::Version;
use cuda_link::link::{Backend, Feature};
use tests::RELEASES;

fn releases(backend: Backend, feature: Feature) -> String {
    let has = |name: &&str| {
        let (major, minor) = name.split_once('.').unwrap();
        backend.supports(feature, Version::new(major.parse().unwrap(), minor.parse().unwrap()))
    };
    let mut from_first = RELEASES.into_iter().skip_while(|name| !has(name));
    let Some(first) = from_first.next() else { return "no".into() };
    from_first
        .filter(|name| !has(name))
        .fold(format!("from {first}"), |text, gap| format!("{text}, not {gap}"))
}

#[test]
fn the_support_page_has_the_linkers_own_table() {
    let row = |&feature| {
        let [nvjitlink, driver] =
            [Backend::NvJitLink, Backend::Driver].map(|backend| releases(backend, feature));
        format!("| `{feature:?}` | {nvjitlink} | {driver} |\n")
    };
    let table: String = Feature::ALL.iter().map(row).collect();
    let page = std::fs::read_to_string(tests::folder().join("../docs/support.md")).unwrap();
    assert!(
        page.contains(&format!("|---|---|---|\n{table}\n")),
        "docs/support.md should have:\n{table}"
    );
}
