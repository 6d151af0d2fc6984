//! NVRTC only warns where it ignores an attribute after a type's `}`, and nvcc's layout is another.

use crate::{Error, Result};

/// With these, the attribute either shapes no layout or comes before a type, where nvcc ignores it too.
const HARMLESS: [&str; 8] =
    ["deprecated", "may_alias", "unused", "visibility", "class ", "enum ", "struct ", "union "];

/// Refuses a compile whose `log` tells of such an attribute. `line_of` gives a line of a file.
pub(super) fn check(log: &str, line_of: &dyn Fn(&str, u32) -> Option<String>) -> Result<()> {
    let text = |file, line| line_of(file, line).unwrap_or_default();
    let mut ignored = log.lines().filter_map(ignored_attribute);
    let found = ignored.find(|&(file, line)| {
        may_shape_a_type(&text(file, line.saturating_sub(1)), &text(file, line))
    });
    found.map_or(Ok(()), |(file, line)| {
        let message = "NVRTC ignores this attribute, so the type may not have nvcc's layout";
        let error = Error::unsupported(message).with_input(file).with_position(line, None);
        Err(error.with_log(log).with_fix("write the attribute right after `struct`"))
    })
}

/// The file and line that this line of a log names, if it is such a warning.
fn ignored_attribute(line: &str) -> Option<(&str, u32)> {
    let (place, warning) = line.split_once("): warning #")?;
    let (file, number) = place.rsplit_once('(')?;
    let is_ignored = warning.starts_with("1866-") || warning.starts_with("1835-");
    Some((file, number.parse().ok().filter(|_| is_ignored)?))
}

/// A macro may hide which attribute it is, so any after a `}` counts unless it is plainly harmless.
fn may_shape_a_type(line_before: &str, line: &str) -> bool {
    let after = line.rsplit_once('}').map(|(_, after)| after);
    let after = after.filter(|after| !after.trim_start().starts_with(';'));
    after.or(line_before.trim_end().ends_with('}').then_some(line)).is_some_and(|after| {
        let has = |word: &&str| after.contains(word);
        ["aligned", "packed"].iter().any(has) || !HARMLESS.iter().any(has)
    })
}
