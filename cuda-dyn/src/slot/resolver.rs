//! Where a table's functions come from.

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;

use crate::Library;

/// A source of functions for a [`table!`](crate::table): a [`Library`], or a closure or type of
/// your own, such as a test's fakes.
///
/// A table owns its resolver, and remembers each answer.
pub trait Resolver: Send + Sync + 'static {
    /// The address of the function with exactly this name.
    fn address(&self, name: &CStr) -> Option<NonNull<c_void>>;

    /// The names that start with `prefix`, as far as they can be listed.
    fn exports(&self, prefix: &str) -> Vec<String> {
        let _ = prefix;
        Vec::new()
    }

    /// The library that holds the functions, if there is one.
    fn library(&self) -> Option<&Library> {
        None
    }
}

impl Resolver for Library {
    fn address(&self, name: &CStr) -> Option<NonNull<c_void>> {
        Library::address(self, name)
    }

    fn exports(&self, prefix: &str) -> Vec<String> {
        Library::exports(self, prefix).map(String::from).collect()
    }

    fn library(&self) -> Option<&Library> {
        Some(self)
    }
}

impl<F> Resolver for F
where
    F: Fn(&CStr) -> Option<NonNull<c_void>> + Send + Sync + 'static,
{
    fn address(&self, name: &CStr) -> Option<NonNull<c_void>> {
        self(name)
    }
}
