//! Tables of lazily resolved functions.

mod function;
mod resolver;
mod table;

use std::ffi::{CStr, c_void};
use std::fmt;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

pub use self::function::Function;
pub use self::resolver::Resolver;
use crate::{Error, ErrorKind, Library};

/// How a table finds the function that it knows by some name.
type Lookup = fn(&dyn Resolver, &CStr) -> Option<NonNull<c_void>>;

/// A slot holds null until it is asked for, and then this or the function's address.
const ABSENT: usize = 1;

/// What is inside a [`table!`](crate::table). Only that macro may use it.
#[doc(hidden)]
pub struct Slots<const N: usize> {
    addresses: [AtomicPtr<c_void>; N],
    source: Source,
}

struct Source {
    resolver: Box<dyn Resolver>,
    lookup: Lookup,
}

impl<const N: usize> Slots<N> {
    pub fn new(resolver: Box<dyn Resolver>, lookup: Option<Lookup>) -> Self {
        let lookup = lookup.unwrap_or(|resolver, name| resolver.address(name));
        let addresses = [const { AtomicPtr::new(ptr::null_mut()) }; N];
        Self { addresses, source: Source { resolver, lookup } }
    }

    pub fn resolver(&self) -> &dyn Resolver {
        &*self.source.resolver
    }

    /// The error for a library that fails its table's check.
    pub fn refusal(&self, reason: &str) -> Error {
        let path = self.resolver().library().map(Library::path);
        let name = path.map_or("the library".into(), |path| path.to_string_lossy());
        let error = Error::new(ErrorKind::WrongChoice, format!("can't use {name}: {reason}"))
            .with_fix("load a release that this table fits, or use the table for this one".into());
        match path {
            Some(path) => error.with_path(path),
            None => error,
        }
    }

    /// The function in slot `index`, whose NUL-terminated name is `name`.
    ///
    /// # Safety
    ///
    /// `F` is a function pointer.
    #[inline(always)]
    pub unsafe fn get<F: Copy>(&self, index: usize, name: &str) -> Option<Function<'_, F>> {
        let slot = self.addresses.get(index)?;
        let address = slot.load(Ordering::Acquire);
        let address =
            if address.addr() > ABSENT { address } else { self.source.fill(slot, name)? };
        // SAFETY: `F` is a function pointer and the address is not null. The result borrows
        // `self`, which owns the resolver, and so the code.
        Some(unsafe { Function::new(std::mem::transmute_copy(&address)) })
    }
}

impl Source {
    /// Threads that race here each look the name up, and store the same answer.
    #[cold]
    fn fill(&self, slot: &AtomicPtr<c_void>, name: &str) -> Option<*mut c_void> {
        if slot.load(Ordering::Relaxed).addr() == ABSENT {
            return None;
        }
        let name = CStr::from_bytes_with_nul(name.as_bytes()).ok()?;
        let address = (self.lookup)(&*self.resolver, name).map(NonNull::as_ptr);
        slot.store(address.unwrap_or(ptr::without_provenance_mut(ABSENT)), Ordering::Release);
        address
    }
}

impl<const N: usize> fmt::Debug for Slots<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.resolver().library() {
            Some(library) => library.path().fmt(f),
            None => f.write_str("<resolver>"),
        }
    }
}
