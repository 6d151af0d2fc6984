//! The top level of an IR module: its target, and what it defines and needs.
//!
//! libNVVM tells none of this, and drops some kernels without a word.

#![forbid(unsafe_code)]

mod bitcode;
mod bitstream;
#[cfg(test)]
mod tests;
mod text;

use crate::engine::input::Signature;
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Outline {
    /// Empty if the module has none.
    pub(super) layout: String,
    pub(super) triple: String,
    /// `None` for bitcode in a form that we don't know.
    pub(crate) globals: Option<Vec<Global>>,
    /// Whether it has an `@llvm.used` outside the usual section. Lists merge only within one.
    pub(super) has_bare_used_list: bool,
    pub(super) has_opaque_pointers: bool,
}

/// A function or variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Global {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) binding: Binding,
    /// Whether `@llvm.used` or `@llvm.compiler.used` lists it.
    pub(super) is_pinned: bool,
    /// For a function with a fixed number of parameters.
    pub(crate) signature: Option<Signature>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Kernel,
    Function,
    /// With its address space.
    Variable(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binding {
    Strong,
    Weak,
    Local,
    Undefined,
    /// Neither offered to other modules nor needed from them, such as dynamic shared memory.
    Neither,
}

/// The address space of shared memory.
pub(super) const SHARED: u64 = 3;
const USED_LIST: &str = "llvm.used";
const COMPILER_USED_LIST: &str = "llvm.compiler.used";
const ANNOTATIONS: &[u8] = b"nvvm.annotations";
const KERNEL_KEY: &[u8] = b"kernel";
const KERNEL_ATTRIBUTE: &[u8] = b"nvvm.kernel";

pub(super) fn is_text(bytes: &[u8]) -> bool {
    bitcode::unwrapped(bytes).is_none()
}

impl Outline {
    /// Reads bitcode, or cleaned text. Faults in text are left for libNVVM, which can place them.
    pub(crate) fn read(bytes: &[u8]) -> Result<Self> {
        let mut outline = match bitcode::unwrapped(bytes) {
            None => text::read(bytes),
            Some(stream) => bitcode::read(stream).ok_or_else(|| {
                Error::new(ErrorKind::InvalidInput, "cut or damaged bitcode")
                    .with_fix("build or copy the file again, in binary mode")
            })?,
        };
        // Text gives a nameless global a number. No other module can refer to it.
        if let Some(globals) = &mut outline.globals {
            globals.retain(|global| !global.name.bytes().all(|byte| byte.is_ascii_digit()));
        }
        Ok(outline)
    }

    pub(super) fn globals(&self) -> &[Global] {
        self.globals.as_deref().unwrap_or_default()
    }
}

impl Global {
    pub(super) fn is_defined(&self) -> bool {
        !matches!(self.binding, Binding::Undefined | Binding::Neither)
    }

    /// Whether it is a function that libNVVM may drop when its own module does not call it.
    pub(crate) fn is_weak_function(&self) -> bool {
        self.kind == Kind::Function && self.binding == Binding::Weak
    }

    /// Whether it is a function that libdevice may have.
    pub(crate) fn is_from_libdevice(&self) -> bool {
        self.binding == Binding::Undefined
            && self.kind == Kind::Function
            && self.name.starts_with("__nv_")
    }

    /// Whether the compiler itself gives it its meaning.
    #[cfg(feature = "link")]
    pub(crate) fn is_built_in(&self) -> bool {
        self.name.starts_with("llvm.") || self.name.starts_with("__nvvm_")
    }
}
