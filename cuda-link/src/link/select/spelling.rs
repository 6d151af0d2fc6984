//! Symbols and lists of them, as messages have them.

use crate::format::demangle;

/// A symbol for a message: `twice(int)` with its mangled name beside it.
pub(crate) fn spell(symbol: &str) -> String {
    match demangle(symbol) {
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

/// A variable's name without the scope that NVRTC makes up for a private one, which may differ from
/// one compile of a source to the next.
pub(crate) fn steady_name(name: &str) -> String {
    let readable = demangle(name);
    let scopes = readable.split("::").filter(|scope| !scope.starts_with("_INTERNAL_"));
    Vec::from_iter(scopes).join("::")
}
