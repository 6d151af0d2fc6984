//! What a set of inputs adds up to, for one architecture.

use std::collections::HashSet;

use super::Module;
use super::floats::{self, FloatClash, for_lto_ir};
use super::images::pick;
use super::provided::is_from_device_runtime;
use super::resolve::resolve;
use crate::format::{Linkage, Parsed, Symbol};
use crate::link::request::{Emit, Request};
use crate::options::Options;
use crate::{Arch, Error, ErrorKind, FloatOptions, Input, Result};

/// Modules that are fit to link together.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    pub(crate) modules: Vec<Module>,
    pub(crate) lto: bool,
    pub(crate) has_device_runtime: bool,
    /// The archive members that were left out and the modules that go without LTO, and why.
    pub(crate) warnings: Vec<String>,
    pub(crate) float_clash: Option<FloatClash>,
    pub(super) undefined: Vec<(String, String)>,
}

fn usable_modules(
    origin: usize,
    parsed: &Parsed,
    arch: Arch,
    warnings: &mut Vec<String>,
) -> Result<Vec<Module>> {
    let (mut modules, mut first_misfit) = (Vec::new(), None);
    for unit in parsed.units.iter() {
        let name = unit.name(parsed.input.name());
        let in_archive = unit.member.is_some();
        match pick(unit, arch) {
            Ok(None) => {}
            // The host program registers such code itself, and no other module can call it.
            _ if in_archive && unit.is_whole_program => {
                warnings.push(format!("{name} was left out: it was compiled without -rdc=true"));
            }
            Ok(Some(picked)) => modules.push(Module::new((origin, &parsed.input), unit, picked)),
            Err(error) if in_archive && error.kind() == ErrorKind::WrongArch => {
                warnings.push(format!("{name} was left out: {}", error.message()));
                first_misfit.get_or_insert(error.with_input(name));
            }
            Err(error) => return Err(error.with_input(name)),
        }
    }
    first_misfit.filter(|_| modules.is_empty()).map_or(Ok(modules), Err)
}

fn no_device_code(inputs: &[Parsed], warnings: &[String]) -> Error {
    let error = Error::bad_input("there is no device code to link")
        .with_log(&warnings.join("\n"))
        .with_fix("pass PTX, cubins or LTO-IR, or objects that nvcc compiled with -rdc=true");
    match inputs {
        [only] => error.with_input(only.input.name()),
        _ => error,
    }
}

impl Selection {
    /// The modules of `inputs` for `arch`, as a link without LTO reads them.
    pub(crate) fn new(inputs: &[Parsed], arch: Arch) -> Result<Self> {
        let (mut modules, mut warnings) = (Vec::new(), Vec::new());
        for (origin, parsed) in inputs.iter().enumerate() {
            modules.extend(usable_modules(origin, parsed, arch.to_real(), &mut warnings)?);
        }
        if modules.is_empty() {
            return Err(no_device_code(inputs, &warnings));
        }
        let undefined = resolve(&mut modules, &mut warnings)?;
        Ok(Self { modules, warnings, undefined, ..Self::default() })
    }

    /// Turns LTO on if the modules or the request call for it.
    pub(crate) fn with_lto_decided(mut self, request: Request) -> Result<Self> {
        let refuse = |message: &str, fix: &str| Err(Error::invalid(message).with_fix(fix));
        let make_ir = "compile with `-dlto`, or pass NVVM IR";
        match request.options.lto {
            _ if request.emit.is_ir() && !self.all_lto_ir() => {
                refuse("to emit PTX or LTO-IR, every input must be LTO-IR or NVVM IR", make_ir)
            }
            Some(true) if !self.has_lto_ir() => {
                refuse("lto is on, but no input has LTO-IR", make_ir)
            }
            Some(false) if self.needs_lto() => {
                refuse("lto is off, but an input has only LTO-IR", "leave lto unset")
            }
            _ => Ok(()),
        }?;
        self.lto = self.needs_lto() || request.prefers_lto() && self.has_lto_ir();
        if self.lto {
            let clashes = floats::keep_apart(&mut self.modules, request)?;
            clashes.into_iter().for_each(|clash| self.note_clash(clash));
        }
        for module in &mut self.modules {
            module.is_ir = self.lto && module.picked.lto_ir.is_some();
        }
        floats::check_own(&self.modules, request.options.float())?;
        Ok(self)
    }

    /// Warns that a module goes without LTO, and remembers why for the errors that follow from that.
    pub(crate) fn note_clash(&mut self, clash: FloatClash) {
        let FloatClash { module, reason, fix } = &clash;
        self.warnings.push(format!("{module} is linked without LTO: {reason} (fix: {fix})"));
        self.float_clash.get_or_insert(clash);
    }

    /// The name and options of each module that has LTO-IR, in a link that is `asked` for these.
    pub(crate) fn lto_floats(
        &self,
        asked: FloatOptions,
    ) -> impl Iterator<Item = (&str, FloatOptions)> {
        self.modules().filter_map(move |module| Some((&*module.name, for_lto_ir(module, asked)?)))
    }

    pub(crate) fn modules(&self) -> std::slice::Iter<'_, Module> {
        self.modules.iter()
    }

    /// Whether the result is the LTO-IR of a lone source, which needs no linking.
    pub(crate) fn is_passed_on(&self, request: Request) -> bool {
        request.emit == Emit::LtoIr
            && self.modules.len() == 1
            && request.is_source(0)
            && !request.options.nvvm_latest
    }

    /// `options`, with the float options that the LTO-IR brings along.
    pub(crate) fn with_own_floats(&self, options: &Options) -> Options {
        let own = self.modules().find(|module| module.is_ir).map(Module::float);
        options.clone().with_float(own.unwrap_or_default().or(options.float()))
    }

    /// The code of the modules that go through LTO.
    pub(crate) fn lto_ir(&self) -> Vec<Input> {
        self.modules().filter(|module| module.is_ir).map(Module::code).collect()
    }

    /// Whether some module is there only as LTO-IR.
    pub(crate) fn needs_lto(&self) -> bool {
        self.modules().any(Module::is_only_ir)
    }

    pub(crate) fn has_lto_ir(&self) -> bool {
        self.modules().any(|module| module.picked.lto_ir.is_some())
    }

    pub(crate) fn all_lto_ir(&self) -> bool {
        self.modules().all(|module| module.picked.lto_ir.is_some())
    }

    /// Whether some module's symbols are unknown.
    pub(crate) fn has_opaque_code(&self) -> bool {
        self.modules().any(|module| module.picked.code.symbols.is_none())
    }

    /// The readable module that has the strong definition of `name`.
    pub(crate) fn definer_of(&self, name: &str) -> Option<&str> {
        let defines = |symbol: &Symbol| symbol.linkage == Linkage::Strong && symbol.name == name;
        self.modules()
            .find(|module| module.symbols().iter().any(defines))
            .map(|module| &*module.name)
    }

    /// The functions that compiled code calls, that none defines, and that the device runtime may.
    pub(crate) fn device_runtime_calls(&self) -> HashSet<&str> {
        let open =
            self.undefined().map(|(name, _)| name).filter(|name| is_from_device_runtime(name));
        let open: HashSet<&str> = open.collect();
        let needs = self.modules().filter(|module| !module.is_only_ir()).flat_map(Module::needs);
        needs.map(Symbol::name).filter(|name| open.contains(name)).collect()
    }

    /// The kernels that the result must hold.
    pub(crate) fn kernels(&self) -> impl Iterator<Item = &str> {
        self.modules().flat_map(Module::kernels)
    }

    /// Each symbol that no readable module defines, and a module that uses it. This is no fault
    /// where only dead code uses it, or opaque code defines it.
    pub(crate) fn undefined(&self) -> impl Iterator<Item = (&str, &str)> {
        self.undefined.iter().map(|(name, user)| (name.as_str(), user.as_str()))
    }
}
