//! Checks before and after a link. None of them depends on the backend.

#![forbid(unsafe_code)]

mod choose;
mod explain;
mod resolve;
mod signatures;
mod survey;
#[cfg(test)]
mod tests;
mod verify;
pub(crate) mod warnings;

pub(crate) use explain::{explain, lacks_device_runtime, log_failure, unresolved_in_lto};
pub(crate) use signatures::wrong_calls;
pub(crate) use survey::{Named, Part, Survey, is_system_call, survey};
pub(crate) use verify::{matches, moved_constants, verify, verify_linked};

/// A symbol for a message: `twice(int)` with its mangled name beside it.
fn spell(symbol: &str) -> String {
    match crate::link::format::demangle(symbol) {
        readable if readable == symbol => format!("`{symbol}`"),
        readable => format!("`{readable}` ({symbol})"),
    }
}

/// The first few of `items`, and how many more there are.
pub(crate) fn some_of(mut items: impl Iterator<Item = String>) -> String {
    let mut text = items.by_ref().take(20).collect::<Vec<_>>().join(", ");
    if let more @ 1.. = items.count() {
        text += &format!(" and {more} more");
    }
    text
}
