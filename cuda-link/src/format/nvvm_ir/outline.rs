//! What both readers tell of a module, and the names that they look for.

use crate::format::Signature;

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
pub(super) const USED_LIST: &str = "llvm.used";
pub(super) const COMPILER_USED_LIST: &str = "llvm.compiler.used";
pub(super) const ANNOTATIONS: &[u8] = b"nvvm.annotations";
pub(super) const VERSION: &[u8] = b"nvvmir.version";
pub(super) const KERNEL_KEY: &[u8] = b"kernel";
pub(super) const KERNEL_ATTRIBUTE: &[u8] = b"nvvm.kernel";

impl Outline {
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

    pub(super) fn note_integer(&mut self, bits: u32) {
        if bits > 64 {
            self.widest_integer = self.widest_integer.max(bits);
        }
    }
}

impl Global {
    pub(super) fn new(
        name: String,
        kind: Kind,
        binding: Binding,
        signature: Option<Signature>,
    ) -> Self {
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
