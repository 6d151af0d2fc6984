//! The modules of one compile: checks before libNVVM sees them, and of its result.

use std::collections::{HashMap, HashSet};

use super::Emit;
use super::adapt::Needs;
use super::calls::{Buffer, target};
use crate::format::nvvm_ir::{Binding, DATA_LAYOUT, Global, Kind, Outline, is_text};
use crate::format::wrong_signature;
use crate::input::{InputKind, sniff};
use crate::{Error, ErrorKind, Input, Result};

pub(super) struct Source {
    /// Text has been adapted, and so has the target in the outline.
    pub(super) input: Input,
    pub(super) outline: Outline,
    pub(super) is_lazy: bool,
    needs: Needs,
}

impl Source {
    fn read(input: &Input, is_lazy: bool) -> Result<Self> {
        if input.kind() != InputKind::NvvmIr {
            let message = format!("expected NVVM IR, but its kind is {}", input.kind());
            return Err(Error::bad_input(message)
                .with_fix("pass LLVM text or bitcode; other kinds of GPU code go to a link"));
        }
        let mut input = input.cleaned()?;
        let mut outline = Outline::read(input.bytes())?;
        if is_lazy && is_text(input.bytes()) {
            let message = "libNVVM takes a library only as bitcode";
            return Err(Error::bad_input(message)
                .with_fix("assemble it with llvm-as, or pass it as an input"));
        }
        let needs = if is_lazy { Needs::default() } else { Needs::of(input.bytes(), &outline) };
        needs.retarget(&mut outline);
        if is_text(input.bytes())
            && let Some(text) =
                needs.rewrite(input.bytes(), &target(&outline.layout, &outline.triple))
        {
            input = Input::new(input.name(), text);
        }
        // From CUDA 12.8, verifying such a module for `compute_100` aborts the process.
        if outline.layout.is_empty() && !is_lazy {
            return Err(Error::bad_input("the module has no data layout").with_fix(layout_fix()));
        }
        Ok(Self { input, outline, is_lazy, needs })
    }

    pub(super) fn is_bitcode(&self) -> bool {
        !is_text(self.input.bytes())
    }

    /// Whether it is bitcode that goes lazily behind a module of ours. libNVVM then asks no version
    /// or layout of it.
    pub(super) fn is_behind_head(&self) -> bool {
        self.is_bitcode() && self.needs.any()
    }

    pub(super) fn is_added_lazily(&self) -> bool {
        self.is_lazy || self.is_behind_head()
    }

    /// Whether it shows signs of a compiler that is built on upstream LLVM.
    pub(super) fn is_upstream(&self) -> bool {
        self.is_bitcode() || !self.outline.producer.is_empty()
    }

    pub(super) fn buffer(&self, is_lazy: bool) -> Buffer {
        let (name, input) = (self.input.name(), &self.input);
        match self.is_bitcode() {
            true => Buffer::of_bitcode(name, input.shared_bytes(), is_lazy),
            false => Buffer::new(name, input.bytes(), is_lazy).lacking_version(self.needs.version),
        }
    }
}

pub(super) struct Sources(pub(super) Vec<Source>);

impl Sources {
    pub(super) fn read(inputs: &[(Input, bool)]) -> Result<Self> {
        let sources = inputs.iter().map(|(input, is_lazy)| {
            Source::read(input, *is_lazy).map_err(|error| error.with_input(input.name()))
        });
        let sources = Self(sources.collect::<Result<_>>()?);
        sources.check_duplicates()?;
        Ok(sources)
    }

    /// The modules to verify, and the libraries.
    pub(super) fn buffers(&self) -> (Vec<Buffer>, Vec<Buffer>) {
        let of = |is_library| {
            let sources = self.0.iter().filter(|source| source.is_lazy == is_library);
            sources.map(|source| source.buffer(source.is_added_lazily())).collect()
        };
        (of(false), of(true))
    }

    pub(super) fn adaptations(&self) -> impl Iterator<Item = String> {
        let describe = |source: &Source| {
            Some(format!("{}: {}", source.input.name(), source.needs.describe()?))
        };
        self.0.iter().filter_map(describe)
    }

    pub(super) fn globals(&self) -> impl Iterator<Item = (&Source, &Global)> {
        self.0
            .iter()
            .flat_map(|source| source.outline.globals().iter().map(move |global| (source, global)))
    }

    /// The globals of the modules that are no libraries.
    pub(super) fn own_globals(&self) -> impl Iterator<Item = (&Source, &Global)> {
        self.globals().filter(|(source, _)| !source.is_lazy)
    }

    pub(super) fn kernels(&self) -> impl Iterator<Item = (&Source, &Global)> {
        self.own_globals().filter(|(_, global)| global.kind == Kind::Kernel && global.is_defined())
    }

    pub(super) fn kernel_names(&self) -> Vec<String> {
        distinct(self.kernels().map(|(_, kernel)| &kernel.name))
    }

    /// The modules whose symbols we can't read.
    pub(super) fn unknown(&self) -> impl Iterator<Item = &Source> {
        self.0.iter().filter(|source| source.outline.globals.is_none())
    }

    fn check_duplicates(&self) -> Result<()> {
        let mut owners = HashMap::new();
        let strong = self.own_globals().filter(|(_, global)| global.binding == Binding::Strong);
        for (source, Global { name, .. }) in strong {
            // Within one module, libNVVM's own message has the line.
            let first = owners.insert(name, source).filter(|first| !std::ptr::eq(*first, source));
            if let Some(first) = first {
                let (first, second) = (first.input.name(), source.input.name());
                let message = format!("{name} is defined in both {first} and {second}");
                return Err(Error::new(ErrorKind::DuplicateSymbol, message)
                    .with_input(second)
                    .with_fix("compile one of them only, or make the symbol internal or weak"));
            }
        }
        Ok(())
    }

    /// Each function that a module declares in one way and another defines in another way, with
    /// the first of the two. libNVVM would join them without a word.
    pub(super) fn wrong_calls<'a>(
        &'a self,
        libdevice: &'a [Global],
    ) -> impl Iterator<Item = (&'a Input, &'a str, Error)> {
        let mut definers = HashMap::new();
        for (source, global) in self.globals() {
            let source = source.input.name();
            match global.binding {
                Binding::Strong => drop(definers.insert(&global.name, (source, global))),
                Binding::Weak => drop(definers.entry(&global.name).or_insert((source, global))),
                _ => {}
            }
        }
        for function in libdevice {
            definers.entry(&function.name).or_insert(("libdevice", function));
        }
        let needs = self.own_globals().filter(|(_, need)| need.binding == Binding::Undefined);
        needs.filter_map(move |(caller, need)| {
            let (definer, function) = definers.get(&need.name)?;
            let (expected, found) = (need.signature.as_ref()?, function.signature.as_ref()?);
            let (caller, name) = (&caller.input, &*need.name);
            let error = || wrong_signature(name, (caller.name(), expected), (definer, found));
            (!expected.fits(found)).then(|| (caller, name, error()))
        })
    }

    /// A function that is left for libdevice to define, and the module that wants it.
    pub(super) fn libdevice_user(&self) -> Option<(&str, &str)> {
        let offered = self.globals().filter(|(_, global)| global.is_exported());
        let offered: HashSet<&String> = offered.map(|(_, global)| &global.name).collect();
        let (source, function) = self
            .globals()
            .find(|(_, global)| global.is_from_libdevice() && !offered.contains(&global.name))?;
        Some((&function.name, source.input.name()))
    }

    /// Checks that `image` is of the right kind and, where that can be seen, has every kernel.
    pub(super) fn check_result(&self, emit: Emit, image: &[u8]) -> Result<()> {
        let kind = if emit == Emit::Ptx { InputKind::Ptx } else { InputKind::LtoIr };
        if sniff(image) != kind {
            let message = format!("libNVVM reported success, but its output is not {kind}");
            return Err(Error::bad_output(message));
        }
        if emit == Emit::LtoIr {
            return Ok(());
        }
        const ENTRY: &[u8] = b".entry ";
        let entries = memchr::memmem::find_iter(image, ENTRY).filter_map(|at| {
            let ends_name = |byte: &u8| *byte == b'(' || byte.is_ascii_whitespace();
            image.get(at + ENTRY.len()..)?.split(ends_name).next()
        });
        let entries: HashSet<&[u8]> = entries.collect();
        // An internal name with such a mark is spelt another way in PTX.
        let is_renamed = |kernel: &Global| kernel.name.contains(['.', '-', '@']);
        let is_lost =
            |kernel: &Global| !entries.contains(kernel.name.as_bytes()) && !is_renamed(kernel);
        let missing = self.kernels().find(|(_, kernel)| is_lost(kernel));
        missing.map_or(Ok(()), |(source, kernel)| Err(lost(source, kernel)))
    }
}

pub(super) fn layout_fix() -> String {
    format!("give the module the line `target datalayout = \"{DATA_LAYOUT}\"`")
}

pub(super) fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.filter(|&name| seen.insert(name)).cloned().collect()
}

pub(super) fn lost(source: &Source, kernel: &Global) -> Error {
    let name = &kernel.name;
    let error = if kernel.binding == Binding::Local && !kernel.is_pinned {
        let message = format!("the kernel {name} is internal, so libNVVM would drop it");
        Error::bad_input(message).with_fix("give it external linkage, or list it in @llvm.used")
    } else {
        let message = format!("libNVVM reported success, but {name} is no kernel in its output");
        Error::bad_output(message)
            .with_fix("mark it as a kernel in !nvvm.annotations, which every release reads")
    };
    error.with_input(source.input.name())
}
