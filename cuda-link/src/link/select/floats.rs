//! Float options belong to the module that they were given for, but an LTO link has one set.

use super::Module;
use crate::link::request::Request;
use crate::tools::nvjitlink::raw;
use crate::{Error, FloatOptions, Result};

fn spell_floats(float: FloatOptions) -> String {
    let flags = Vec::from_iter(float.flags());
    if flags.is_empty() { "the default ones".into() } else { flags.join(" ") }
}

/// Two modules that one LTO link can't hold, because their float options differ.
#[derive(Clone, Debug)]
pub(crate) struct FloatClash {
    /// The one that goes without LTO.
    pub(super) module: String,
    pub(crate) reason: String,
    /// How to make all the IR agree.
    pub(crate) fix: String,
}

impl FloatClash {
    /// `all` has the options of each module of the link.
    pub(crate) fn new(
        (module, own): (&str, FloatOptions),
        (other, others): (&str, FloatOptions),
        all: impl Iterator<Item = FloatOptions>,
    ) -> Self {
        let reason = format!(
            "one LTO link has one set of float options, but {module} has {} and {other} has {}",
            spell_floats(own),
            spell_floats(others)
        );
        let wanted = all.fold(FloatOptions::new(), FloatOptions::or);
        let flags = Vec::from_iter(wanted.settings().map(|(name, on)| format!("--{name}={on}")));
        let is_fast = wanted == FloatOptions::fast().without_defaults();
        let method = if is_fast { "float(FloatOptions::fast())" } else { "float" };
        let fix = format!("to give them to all the IR, also set `{method}`: {}", flags.join(" "));
        Self { module: module.into(), reason, fix }
    }
}

/// What the module's LTO-IR must be optimised with, in a link that is `asked` for these options.
pub(super) fn for_lto_ir(module: &Module, asked: FloatOptions) -> Option<FloatOptions> {
    Some(module.picked.lto_ir?.float.or(asked).without_defaults())
}

/// Leaves LTO-IR only to modules that agree. The others join as their PTX or cubin.
pub(super) fn keep_apart(modules: &mut [Module], request: Request) -> Result<Vec<FloatClash>> {
    let asked = raw::lto_floats(request.options);
    let with_ir = modules.iter().filter_map(|module| Some((module, for_lto_ir(module, asked)?)));
    // LTO can call into other code, but removes what only other code calls. So it goes to a
    // module with kernels, unless another one has no other form.
    let leader = with_ir.min_by_key(|(module, _)| (!module.is_only_ir(), !module.has_kernels()));
    let Some((leader, agreed)) = leader else { return Ok(Vec::new()) };
    let leader = leader.name.clone();
    let all = Vec::from_iter(modules.iter().filter_map(|module| for_lto_ir(module, asked)));
    let mut clashes = Vec::new();
    for module in modules {
        let Some(own) = for_lto_ir(module, asked).filter(|&own| own != agreed) else {
            continue;
        };
        let clash = FloatClash::new((&module.name, own), (&leader, agreed), all.iter().copied());
        if request.emit.is_ir() || !module.drop_lto_ir()? {
            return Err(Error::invalid(clash.reason)
                .with_input(&module.name)
                .with_fix(format!("{}; or link one as PTX into a cubin", clash.fix)));
        }
        clashes.push(clash);
    }
    Ok(clashes)
}

/// Refuses to undo an option that a module was compiled with.
pub(super) fn check_own(modules: &[Module], asked: FloatOptions) -> Result<()> {
    let is_undone = |module: &&Module| module.float().or(asked) != asked.or(module.float());
    let Some(module) = modules.iter().find(is_undone) else { return Ok(()) };
    let (own, asked) = (spell_floats(module.float()), spell_floats(asked));
    Err(Error::invalid(format!("it was compiled with {own}, which {asked} can't undo"))
        .with_input(&module.name)
        .with_fix("compile it again, or leave that float option out of the link"))
}
