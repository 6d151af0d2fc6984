//! The top level of an IR module: its target, and what it defines and needs.
//!
//! libNVVM tells none of this, and drops some kernels without a word.

mod bitcode;
mod bitstream;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use self::text::head_statements;
use super::{Signature, Type};
use crate::{Error, Result};

/// What an IR module declares, without the bodies of its functions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Outline {
    /// The data layout, which is empty if the module has none.
    pub(crate) layout: String,
    pub(crate) triple: String,
    /// The functions and variables, or `None` for bitcode in a form that we don't know.
    pub(crate) globals: Option<Vec<Global>>,
    /// The functions that bitcode in such a form defines. libdevice is an example.
    pub(crate) old_functions: Vec<Global>,
    /// Whether it has an `@llvm.used` outside the usual section. Lists merge only within one.
    pub(crate) has_bare_used_list: bool,
    pub(crate) has_opaque_pointers: bool,
    /// Whether bitcode has attributes of a form that came after LLVM 7, such as `byval(T)`.
    pub(crate) has_newer_attributes: bool,
    /// Whether it has `!nvvmir.version`, which only NVIDIA's compilers write.
    pub(crate) has_version: bool,
    /// Whether text names its target after something else, which only the older NVVM allows.
    pub(crate) has_late_target: bool,
    /// The bits of its widest integer, if that has more than 64.
    pub(crate) widest_integer: u32,
    /// What wrote it, if it says: for bitcode as in `LLVM19.1.7`, and for text the compiler.
    pub(crate) producer: String,
}

/// A function or variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Global {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) binding: Binding,
    /// Whether `@llvm.used` or `@llvm.compiler.used` lists it.
    pub(crate) is_pinned: bool,
    /// Only a function with a fixed number of parameters has a signature.
    pub(crate) signature: Option<Signature>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Kernel,
    Function,
    /// A variable in this address space.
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
pub(crate) const SHARED: u64 = 3;
const USED_LIST: &str = "llvm.used";
const COMPILER_USED_LIST: &str = "llvm.compiler.used";
const ANNOTATIONS: &[u8] = b"nvvm.annotations";
const VERSION: &[u8] = b"nvvmir.version";
const KERNEL_KEY: &[u8] = b"kernel";
const KERNEL_ATTRIBUTE: &[u8] = b"nvvm.kernel";

/// The one data layout that every release takes for every architecture.
pub(crate) const DATA_LAYOUT: &str = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-\
                           f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64";
pub(crate) const TRIPLE: &str = "nvptx64-nvidia-cuda";
const LIBDEVICE_TRIPLE: &str = "nvptx64-nvidia-gpulibs";

impl Outline {
    /// Reads bitcode, or cleaned text. Faults in text are left for libNVVM, which can place them.
    pub(crate) fn read(bytes: &[u8]) -> Result<Self> {
        let mut outline = match bitcode::unwrapped(bytes) {
            None => text::read(bytes),
            Some(stream) => bitcode::read(stream).ok_or_else(|| {
                Error::bad_input("cut or damaged bitcode")
                    .with_fix("build or copy the file again, in binary mode")
            })?,
        };
        // Text gives a nameless global a number. No other module can refer to it.
        if let Some(globals) = &mut outline.globals {
            globals.retain(|global| !global.name.bytes().all(|byte| byte.is_ascii_digit()));
        }
        Ok(outline)
    }

    pub(crate) fn globals(&self) -> &[Global] {
        self.globals.as_deref().unwrap_or_default()
    }

    /// What a library offers.
    pub(crate) fn into_exports(self) -> impl Iterator<Item = Global> {
        self.globals.into_iter().flatten().chain(self.old_functions).filter(Global::is_exported)
    }

    /// The major release of the LLVM that wrote this bitcode.
    pub(crate) fn llvm_release(&self) -> Option<u32> {
        self.producer.strip_prefix("LLVM")?.split('.').next()?.parse().ok()
    }

    fn note_integer(&mut self, bits: u32) {
        if bits > 64 {
            self.widest_integer = self.widest_integer.max(bits);
        }
    }
}

impl Global {
    fn new(name: String, kind: Kind, binding: Binding, signature: Option<Signature>) -> Self {
        Self { name, kind, binding, is_pinned: false, signature }
    }

    pub(crate) fn is_defined(&self) -> bool {
        !matches!(self.binding, Binding::Undefined | Binding::Neither)
    }

    /// Whether other modules can use its definition.
    pub(crate) fn is_exported(&self) -> bool {
        matches!(self.binding, Binding::Strong | Binding::Weak)
    }

    pub(crate) fn is_weak_and_no_kernel(&self) -> bool {
        self.binding == Binding::Weak && self.kind != Kind::Kernel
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
    pub(crate) fn is_built_in(&self) -> bool {
        self.name.starts_with("llvm.") || self.name.starts_with("__nvvm_")
    }
}

pub(crate) fn is_text(bytes: &[u8]) -> bool {
    bitcode::unwrapped(bytes).is_none()
}

/// Whether this is NVIDIA's libdevice, which names a target of its own.
pub(crate) fn is_libdevice(bytes: &[u8]) -> bool {
    bitcode::unwrapped(bytes).and_then(bitcode::triple).as_deref() == Some(LIBDEVICE_TRIPLE)
}

/// Reads any bytes as a module, for the fuzzer.
#[cfg(fuzzing)]
pub fn fuzz(bytes: &[u8]) {
    if let Ok(outline) = Outline::read(bytes) {
        assert!(outline.globals().len() <= bytes.len() * 8);
    }
}
