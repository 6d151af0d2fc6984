//! Why two modules can't share one LTO link, and what the user can do about it.

use crate::FloatOptions;

pub(super) fn spell_floats(float: FloatOptions) -> String {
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
