//! The modules of one compile: checks before libNVVM sees them, and of its result.

use std::collections::{HashMap, HashSet};

use super::Emit;
use super::calls::{Buffer, KeepAlive};
use super::outline::{Binding, DATA_LAYOUT, Global, Kind, Outline, SHARED};
use crate::engine::input::{InputKind, sniff, wrong_signature};
use crate::{Error, ErrorKind, Input, Result};

pub(super) struct Source {
    pub(super) input: Input,
    pub(super) outline: Outline,
    is_lazy: bool,
}

impl Source {
    fn read(input: &Input, is_lazy: bool) -> Result<Self> {
        if input.kind() != InputKind::NvvmIr {
            let message = format!("expected NVVM IR, but its kind is {}", input.kind());
            return Err(Error::new(ErrorKind::InvalidInput, message)
                .with_fix("pass LLVM text or bitcode; other kinds of GPU code go to a link"));
        }
        let input = input.cleaned()?;
        let outline = Outline::read(input.bytes())?;
        // From CUDA 12.8, verifying such a module for `compute_100` aborts the process.
        if outline.layout.is_empty() && !is_lazy {
            return Err(Error::new(ErrorKind::InvalidInput, "the module has no data layout")
                .with_fix(layout_fix()));
        }
        Ok(Self { input, outline, is_lazy })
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

    pub(super) fn modules(&self) -> Vec<Buffer> {
        let module = |it: &Source| Buffer::new(it.input.name(), it.input.bytes(), it.is_lazy);
        self.0.iter().map(module).collect()
    }

    fn globals(&self) -> impl Iterator<Item = (&Source, &Global)> {
        self.0.iter().flat_map(|it| it.outline.globals().iter().map(move |global| (it, global)))
    }

    fn kernels(&self) -> impl Iterator<Item = (&Source, &Global)> {
        self.globals()
            .filter(|(source, it)| !source.is_lazy && it.kind == Kind::Kernel && it.is_defined())
    }

    pub(super) fn kernel_names(&self) -> Vec<String> {
        distinct(self.kernels().map(|(_, kernel)| &kernel.name))
    }

    /// The modules whose symbols we can't read.
    pub(super) fn unknown(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|it| it.outline.globals.is_none()).map(|it| it.input.name())
    }

    fn check_duplicates(&self) -> Result<()> {
        let mut owners = HashMap::new();
        let strong =
            self.globals().filter(|(source, it)| !source.is_lazy && it.binding == Binding::Strong);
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
    pub(super) fn wrong_calls(&self) -> impl Iterator<Item = (&Input, &str, Error)> {
        let mut definers = HashMap::new();
        for (source, global) in self.globals() {
            match global.binding {
                Binding::Strong => drop(definers.insert(&global.name, (source, global))),
                Binding::Weak => drop(definers.entry(&global.name).or_insert((source, global))),
                _ => {}
            }
        }
        let needs =
            self.globals().filter(|(it, need)| !it.is_lazy && need.binding == Binding::Undefined);
        needs.filter_map(move |(caller, need)| {
            let (definer, function) = definers.get(&need.name)?;
            let (expected, found) = (need.signature.as_ref()?, function.signature.as_ref()?);
            let (caller, name) = (&caller.input, &*need.name);
            let error =
                || wrong_signature(name, (caller.name(), expected), (definer.input.name(), found));
            (!expected.fits(found)).then(|| (caller, name, error()))
        })
    }

    /// A function that is left for libdevice to define, and the module that wants it.
    pub(super) fn libdevice_user(&self) -> Option<(&str, &str)> {
        let offered =
            self.globals().filter(|(_, it)| matches!(it.binding, Binding::Strong | Binding::Weak));
        let offered: HashSet<&String> = offered.map(|(_, it)| &it.name).collect();
        let (source, function) =
            self.globals().find(|(_, it)| it.is_from_libdevice() && !offered.contains(&it.name))?;
        Some((&function.name, source.input.name()))
    }

    /// libNVVM adds modules in order, and drops a `linkonce` function that no earlier one uses.
    fn used_only_after_their_definition(&self) -> HashSet<&String> {
        let mut first_binding = HashMap::new();
        let mut late = HashSet::new();
        for (_, global) in self.globals().filter(|(source, _)| !source.is_lazy) {
            let first = *first_binding.entry(&global.name).or_insert(global.binding);
            if (first, global.binding) == (Binding::Weak, Binding::Undefined) {
                late.insert(&global.name);
            }
        }
        late
    }

    /// What holds on to the kernels and weak symbols that would be dropped, and to what a link
    /// needs: `for_link` names functions, and kernels of other inputs.
    pub(super) fn keep_alive(
        &self,
        emit: Emit,
        for_link: Option<&[String]>,
    ) -> Result<Option<KeepAlive>> {
        let mut at_risk = Vec::new();
        for (source, kernel) in self.kernels().filter(|(_, kernel)| !kernel.is_pinned) {
            match (kernel.binding, emit) {
                // No other module can refer to it. In PTX we can see whether it stayed.
                (Binding::Local, Emit::LtoIr) => return Err(lost(source, kernel)),
                (Binding::Weak, _) | (_, Emit::LtoIr) => at_risk.push(&kernel.name),
                _ => {}
            }
        }
        // Without a kernel the program is a library, and its weak functions are for later links.
        let is_library = for_link.is_none() && self.kernels().next().is_none();
        let own = || self.globals().filter(|(source, it)| !source.is_lazy && !it.is_pinned);
        let used_too_late = self.used_only_after_their_definition();
        let offered = own().filter(|(_, it)| {
            it.is_weak_function() && (is_library || used_too_late.contains(&it.name))
        });
        at_risk.extend(offered.map(|(_, function)| &function.name));
        let functions = distinct(at_risk.into_iter().chain(for_link.unwrap_or_default()));

        let variables = |binding| {
            own().filter_map(move |(_, it)| match it.kind {
                Kind::Variable(space) if space != SHARED && it.binding == binding => {
                    Some((it.name.clone(), space))
                }
                _ => None,
            })
        };
        let weak = Vec::from_iter(variables(Binding::Weak));
        // Once anything is listed, LTO takes all else for its own, though the host may use it.
        let is_trimmed =
            emit == Emit::LtoIr && (for_link.is_some() || functions.len() + weak.len() > 0);
        let strong = variables(Binding::Strong).filter(|_| is_trimmed);
        let mut seen = HashSet::new();
        let variables = Vec::from_iter(strong.chain(weak).filter(|it| seen.insert(it.0.clone())));
        let first = self.0.iter().find(|source| !source.is_lazy);
        Ok(first.filter(|_| functions.len() + variables.len() > 0).map(|first| KeepAlive {
            layout: first.outline.layout.clone(),
            triple: first.outline.triple.clone(),
            functions,
            variables,
            has_section: !self.0.iter().any(|source| source.outline.has_bare_used_list),
        }))
    }

    /// Checks that `image` is of the right kind and, where that can be seen, has every kernel.
    pub(super) fn check_result(&self, emit: Emit, image: &[u8]) -> Result<()> {
        let kind = if emit == Emit::Ptx { InputKind::Ptx } else { InputKind::LtoIr };
        if sniff(image) != kind {
            let message = format!("libNVVM reported success, but its output is not {kind}");
            return Err(Error::new(ErrorKind::BadOutput, message));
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
        let is_lost = |it: &Global| !entries.contains(it.name.as_bytes()) && !is_renamed(it);
        let missing = self.kernels().find(|(_, kernel)| is_lost(kernel));
        missing.map_or(Ok(()), |(source, kernel)| Err(lost(source, kernel)))
    }
}

pub(super) fn layout_fix() -> String {
    format!("give the module the line `target datalayout = \"{DATA_LAYOUT}\"`")
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.filter(|&name| seen.insert(name)).cloned().collect()
}

fn lost(source: &Source, kernel: &Global) -> Error {
    let name = &kernel.name;
    let error = if kernel.binding == Binding::Local && !kernel.is_pinned {
        let message = format!("the kernel {name} is internal, so libNVVM would drop it");
        Error::new(ErrorKind::InvalidInput, message)
            .with_fix("give it external linkage, or list it in @llvm.used")
    } else {
        let message = format!("libNVVM reported success, but {name} is no kernel in its output");
        Error::new(ErrorKind::BadOutput, message)
            .with_fix("mark it as a kernel in !nvvm.annotations, which every release reads")
    };
    error.with_input(source.input.name())
}
