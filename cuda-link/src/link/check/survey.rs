//! What a set of inputs adds up to, for one architecture.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::choose::{Choice, Form, choose};
use super::resolve::{Candidate, resolve};
use crate::link::format::{
    Image, InputKind, Linkage, Parsed, PtxFacts, Signature, Stamp, Symbol, Unit, releases,
};
use crate::{Arch, Error, ErrorKind, Result, Version};

pub(crate) struct Named<'a> {
    pub(crate) name: &'a str,
    pub(crate) parsed: &'a Parsed,
}

/// One module to hand to the backend.
///
/// Containers are not handed over whole: nvJitLink links unused archive members, reads only the
/// first fatbin of an object, and ignores code that was compiled without `-rdc`.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub(crate) name: String,
    /// Any kind but an object or an archive.
    pub(crate) kind: InputKind,
    range: Range<usize>,
    replacement: Option<Arc<[u8]>>,
    in_archive: bool,
    choice: Choice,
}

impl Part {
    /// Its bytes, given those that were parsed.
    pub(crate) fn bytes<'a>(&'a self, input: &'a [u8]) -> &'a [u8] {
        self.replacement.as_deref().or(input.get(self.range.clone())).unwrap_or_default()
    }

    fn new(name: String, unit: &Unit, choice: Choice) -> Self {
        Self {
            name,
            kind: if choice.extracted.is_some() { InputKind::Ptx } else { unit.kind },
            range: unit.range.clone(),
            replacement: choice.extracted.clone().or_else(|| unit.cleaned.clone()),
            in_archive: unit.member.is_some(),
            choice,
        }
    }

    /// Whether a link reads it as LTO-IR.
    pub(crate) fn is_ir(&self, lto: bool) -> bool {
        lto && self.choice.lto_ir.is_some()
    }

    /// Whether a link reads it as finished machine code.
    pub(crate) fn is_compiled(&self, lto: bool) -> bool {
        !self.is_ir(lto) && self.choice.plain.is_some_and(|form| form.is_cubin)
    }

    /// What its PTX tells, if a link reads it as PTX that we can read too.
    pub(crate) fn ptx(&self, lto: bool) -> Option<&PtxFacts> {
        self.choice.code.ptx.as_deref().filter(|_| !self.is_ir(lto))
    }

    /// The PTX that a link would take from its fatbin.
    pub(crate) fn unpack_ptx(&self) -> Result<Option<Vec<u8>>> {
        self.choice.packed_ptx.as_ref().map_or(Ok(None), Image::unpack)
    }

    pub(crate) fn symbols(&self) -> &[Symbol] {
        self.choice.code.symbols.as_deref().unwrap_or_default()
    }

    pub(crate) fn has_kernels(&self) -> bool {
        self.symbols().iter().any(Symbol::is_defined_kernel)
    }

    /// Whether it is there only as LTO-IR, whose declarations need not be in use.
    pub(crate) fn is_only_ir(&self) -> bool {
        self.choice.lto_ir.is_some() && self.choice.plain.is_none()
    }

    pub(super) fn signature_of(&self, function: &str) -> Option<&Signature> {
        self.choice.code.signatures.get(function)
    }

    /// The static kernels of a library are its own affair.
    pub(super) fn kernels(&self) -> impl Iterator<Item = &str> {
        let kernels = self.symbols().iter().filter(|symbol| symbol.is_defined_kernel());
        let kept = kernels.filter(|kernel| !self.in_archive || kernel.linkage != Linkage::Local);
        kept.map(Symbol::name)
    }
}

/// Inputs that are fit to link together.
#[derive(Clone, Debug)]
pub(crate) struct Survey {
    arch: Arch,
    /// For each input.
    parts: Vec<Vec<Part>>,
    undefined: Vec<(String, String)>,
    warnings: Vec<String>,
}

pub(crate) fn survey(inputs: &[Named], arch: Arch) -> Result<Survey> {
    let mut warnings = Vec::new();
    let parts = inputs.iter().map(|input| usable_parts(input, arch, &mut warnings));
    let mut parts = parts.collect::<Result<Vec<_>>>()?;

    let candidates: Vec<Candidate> = (parts.iter().flatten())
        .map(|part| Candidate {
            name: &part.name,
            symbols: part.symbols(),
            in_archive: part.in_archive,
        })
        .collect();
    if candidates.is_empty() {
        return Err(no_device_code(inputs, &warnings));
    }
    let resolution = resolve(&candidates)?;
    warnings.extend(resolution.warnings);
    let undefined = resolution.undefined.into_iter().filter(|(name, _)| !is_from_driver(name));
    let undefined = undefined.map(|(name, user)| (name.to_owned(), user.to_owned())).collect();
    let mut is_linked = resolution.is_linked.into_iter();
    for parts in &mut parts {
        parts.retain(|_| is_linked.next() == Some(true));
    }
    Ok(Survey { arch, parts, undefined, warnings })
}

fn usable_parts(input: &Named, arch: Arch, warnings: &mut Vec<String>) -> Result<Vec<Part>> {
    let (mut parts, mut first_misfit) = (Vec::new(), None);
    for unit in input.parsed.units.iter() {
        let name = unit.name(input.name);
        let in_archive = unit.member.is_some();
        match choose(unit, arch) {
            Ok(None) => {}
            // The host program registers such code itself, and no other module can call it.
            _ if in_archive && unit.is_whole_program => {
                warnings.push(format!("{name} was left out: it was compiled without -rdc=true"));
            }
            Ok(Some(choice)) => parts.push(Part::new(name, unit, choice)),
            Err(error) if in_archive && error.kind() == ErrorKind::WrongArch => {
                warnings.push(format!("{name} was left out: {}", error.message()));
                first_misfit.get_or_insert(error.with_input(name));
            }
            Err(error) => return Err(error.with_input(name)),
        }
    }
    first_misfit.filter(|_| parts.is_empty()).map_or(Ok(parts), Err)
}

fn no_device_code(inputs: &[Named], warnings: &[String]) -> Error {
    let error = Error::new(ErrorKind::InvalidInput, "there is no device code to link")
        .with_log(&warnings.join("\n"))
        .with_fix("pass PTX, cubins or LTO-IR, or objects that nvcc compiled with -rdc=true");
    match inputs {
        [only] => error.with_input(only.name),
        _ => error,
    }
}

/// What the driver supplies when it loads a cubin.
fn is_from_driver(name: &str) -> bool {
    let is_runtime_call = name.strip_prefix("cnp").is_some_and(starts_a_word);
    is_system_call(name)
        || matches!(name, "vfprintf" | "__profile")
        || name.starts_with("__cuda_syscall")
        || is_runtime_call
}

/// The driver's functions that whole-program code is known to call well.
pub(crate) fn is_system_call(name: &str) -> bool {
    matches!(name, "vprintf" | "malloc" | "free" | "__assertfail")
}

/// What `libcudadevrt.a` may define. The driver has the graph calls.
pub(super) fn is_from_device_runtime(name: &str) -> bool {
    let is_api = name.strip_prefix("cuda").is_some_and(starts_a_word);
    name.starts_with("__cudaCDP") || (is_api && !name.starts_with("cudaGraph"))
}

fn starts_a_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_uppercase())
}

impl Survey {
    /// What to hand to the backend for this input.
    pub(crate) fn parts(&self, index: usize) -> &[Part] {
        self.parts.get(index).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn all_parts(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().flatten()
    }

    /// Whether some module is there only as LTO-IR.
    pub(crate) fn needs_lto(&self) -> bool {
        self.all_parts().any(Part::is_only_ir)
    }

    pub(crate) fn has_lto_ir(&self) -> bool {
        self.all_parts().any(|part| part.choice.lto_ir.is_some())
    }

    pub(crate) fn all_lto_ir(&self) -> bool {
        self.all_parts().all(|part| part.choice.lto_ir.is_some())
    }

    /// Whether some module's symbols are unknown.
    pub(crate) fn has_opaque_code(&self) -> bool {
        self.all_parts().any(|part| part.choice.code.symbols.is_none())
    }

    /// The readable module that has the strong definition of `name`.
    pub(super) fn definer_of(&self, name: &str) -> Option<&str> {
        let defines = |symbol: &Symbol| symbol.linkage == Linkage::Strong && symbol.name == name;
        self.all_parts().find(|part| part.symbols().iter().any(defines)).map(|part| &*part.name)
    }

    /// The functions that compiled code calls, that none defines, and that the device runtime may.
    pub(crate) fn device_runtime_calls(&self) -> HashSet<&str> {
        let open = self.undefined().map(|(name, _)| name).filter(|it| is_from_device_runtime(it));
        let open: HashSet<&str> = open.collect();
        let symbols = self.all_parts().filter(|part| !part.is_only_ir()).flat_map(Part::symbols);
        let needed = symbols.filter(|symbol| symbol.linkage == Linkage::Undefined);
        needed.map(Symbol::name).filter(|name| open.contains(name)).collect()
    }

    /// The kernels that the result must hold.
    pub(crate) fn kernels(&self) -> impl Iterator<Item = &str> {
        self.all_parts().flat_map(Part::kernels)
    }

    /// Each symbol that no readable module defines, and a module that uses it. This is no fault
    /// where only dead code uses it, or opaque code defines it.
    pub(crate) fn undefined(&self) -> impl Iterator<Item = (&str, &str)> {
        self.undefined.iter().map(|(name, user)| (name.as_str(), user.as_str()))
    }

    /// The archive members that were left out, and why.
    pub(crate) fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Refuses what an nvJitLink or a driver of the release `reader` surely can't read.
    pub(crate) fn readable_by(&self, reader: Version, lto: bool) -> Result<()> {
        self.all_parts().try_for_each(|part| {
            let Choice { plain, lto_ir, .. } = part.choice;
            let form = if lto { lto_ir.or(plain) } else { plain.or(lto_ir) };
            let checked = form.map_or(Ok(()), |form| check_form(form, reader, self.arch));
            checked.map_err(|error| error.with_input(&part.name))
        })
    }
}

fn check_form(form: Form, reader: Version, target: Arch) -> Result<()> {
    let reader = reader.without_patch();
    if let Some(stamp) = form.stamp.filter(|&stamp| releases::is_too_new(stamp, reader)) {
        return Err(too_new(stamp, reader));
    }
    if form.is_zstd && reader < releases::READS_ZSTD {
        let message = format!("it is compressed with Zstandard, which CUDA {reader} can't read");
        return Err(Error::new(ErrorKind::InputTooNew, message).with_fix(format!(
            "link with CUDA {} or later, or compile it with --compress-mode=speed",
            releases::READS_ZSTD
        )));
    }
    match form.across_tegra.filter(|_| reader < releases::MIXES_TEGRA_CUBINS) {
        Some(arch) => {
            let message = format!("CUDA {reader} can't link a cubin for {arch} as {target}");
            Err(Error::new(ErrorKind::WrongArch, message)
                .with_fix(format!("compile it for {target}")))
        }
        None => Ok(()),
    }
}

fn too_new(stamp: Stamp, reader: Version) -> Error {
    let needed = match releases::first_to_read(stamp) {
        Some(release) => format!("CUDA {release} or later"),
        None => format!("a CUDA newer than {}", releases::NEWEST),
    };
    let what = match stamp {
        Stamp::Ptx(version) => format!("PTX {version}"),
        Stamp::LtoIr(_) => "this LTO-IR".to_owned(),
        Stamp::Cubin(_) => "this cubin".to_owned(),
    };
    let mut message = format!("{what} needs {needed}, but the linker is from CUDA {reader}");
    if let (Stamp::Ptx(_), Some(highest)) = (stamp, releases::highest_ptx(reader)) {
        message += &format!(", which reads up to PTX {highest}");
    }
    Error::new(ErrorKind::InputTooNew, message).with_fix(format!(
        "link with the nvJitLink of {needed}, or compile the input with CUDA {reader} or older"
    ))
}
