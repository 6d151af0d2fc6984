//! The options of links and compiles. `table.rs` has one row for each, and all else follows from it.

mod choices;
#[cfg(feature = "cli")]
mod command;
mod float;
#[cfg(all(test, feature = "link"))]
mod page;
pub(crate) mod releases;
mod row;
mod table;
mod text;
mod values;

pub use self::choices::{Compression, CppStandard, FastCompile};
pub use self::float::FloatOptions;
pub use self::releases::{Backend, Feature};
pub(crate) use self::row::{Form, Route, Stage};
#[cfg(feature = "cli")]
pub(crate) use self::table::FLAGS;
pub(crate) use self::table::{Options, ROWS, Row, setter};
pub(crate) use self::text::{kernel_matches, names_a_file, option_name};
pub(crate) use self::values::Set;
use crate::{Error, Result};

/// Gives a builder with an `options` field these methods, and its command their flags.
macro_rules! setters {
    ($($name:tt),* $(,)?) => {
        pub(crate) const SETTERS: &[&str] = &[$(stringify!($name)),*];
        $($crate::options::setter!($name);)*

        #[cfg(feature = "cli")]
        pub(crate) fn with_options(self, options: Options) -> Self {
            Self { options, ..self }
        }
    };
}

pub(crate) use setters;

impl Options {
    /// The rows of the options that are set.
    pub(crate) fn rows(&self) -> impl Iterator<Item = &'static Row> {
        ROWS.iter().filter(|row| (row.is_set)(self))
    }

    /// The name of an option that is set and has a row of this kind.
    pub(crate) fn find(&self, is_wanted: impl Fn(&Row) -> bool) -> Option<&'static str> {
        self.rows().find(|row| is_wanted(row)).map(|row| row.name)
    }

    /// A copy in which all other options are unset.
    pub(crate) fn only(&self, is_wanted: impl Fn(&Row) -> bool) -> Self {
        let mut options = self.clone();
        self.rows().filter(|row| !is_wanted(row)).for_each(|row| (row.reset)(&mut options));
        options
    }

    /// The name of an option that is set, and whose row does not allow `route`.
    pub(crate) fn against(&self, route: Route) -> Option<&'static str> {
        self.find(|row| !row.routes.contains(&route))
    }

    /// The flags for the tool whose column of the table `spelling` picks.
    pub(crate) fn flags(&self, spelling: fn(&Row) -> &'static str) -> Vec<String> {
        let flags_of = |row: &'static Row| {
            let spell = move |word: String| match spelling(row).strip_suffix("{digits}") {
                Some(start) => start.to_owned() + &digits(&word),
                None => spelling(row).replace("{}", &word),
            };
            (row.words)(self).into_iter().map(spell)
        };
        self.rows().filter(|row| !spelling(row).is_empty()).flat_map(flags_of).collect()
    }

    /// Refuses values that no tool can honour, and options that would not show in `output`.
    pub(crate) fn check(&self, output: Form) -> Result<()> {
        for row @ &Row { name, range: (least, most), .. } in self.rows() {
            for word in (row.words)(self) {
                if word.is_empty() || word.contains('\0') {
                    return Err(Error::invalid(format!("{name} {word:?} is empty or holds a NUL")));
                }
                if word.parse().is_ok_and(|number| !(least..=most).contains(&number)) {
                    return Err(Error::invalid(format!(
                        "{name} must be {least} to {most}, not {word}"
                    )));
                }
            }
        }
        if self.debug && self.opt_level.is_some_and(|level| level > 0) {
            return Err(Error::invalid("debug needs opt_level 0; line_info goes with every level"));
        }
        let Some(row) = self.rows().find(|row| (row.shows_in)(self) > output) else {
            return Ok(());
        };
        let (why, fix) = match (row.shows_in)(self) {
            Form::Fatbin => {
                ("acts on a fatbin, so it takes effect only when one is emitted", "emit a fatbin")
            }
            Form::Cubin => (
                "shapes machine code, so it would not take effect in PTX or LTO-IR",
                "emit a cubin",
            ),
            _ => (
                "acts on the optimiser, so it would not take effect in LTO-IR",
                "emit PTX or a cubin",
            ),
        };
        let error = Error::invalid(format!("the option {} {why}", row.name));
        Err(error.with_fix(format!("{fix}, or give it to the link that does")))
    }

    pub(crate) fn float(&self) -> FloatOptions {
        let Self { ftz, prec_div, prec_sqrt, fma, .. } = *self;
        FloatOptions { ftz, prec_div, prec_sqrt, fma }
    }

    pub(crate) fn with_float(self, float: FloatOptions) -> Self {
        let FloatOptions { ftz, prec_div, prec_sqrt, fma } = float;
        Self { ftz, prec_div, prec_sqrt, fma, ..self }
    }

    /// Whether only named kernels or variables are to stay.
    pub(crate) fn trims(&self) -> bool {
        !self.kernel_used.is_empty() || !self.variable_used.is_empty()
    }

    pub(crate) fn trims_variables(&self) -> bool {
        self.remove_unused_variables || !self.variable_used.is_empty()
    }

    /// Whether `kernel_used` lets this kernel stay.
    pub(crate) fn uses_kernel(&self, kernel: &str) -> bool {
        self.kernel_used.is_empty()
            || self.kernel_used.iter().any(|pattern| kernel_matches(pattern, kernel))
    }

    /// Whether text for a linker, `ptxas` or libNVVM names a file, whose content no key would cover.
    pub(crate) fn names_a_file(&self) -> bool {
        let lists =
            [&self.ptxas_option, &self.nvvm_option, &self.raw_option, &self.option_if_supported];
        lists.into_iter().flatten().any(|option| names_a_file(option))
    }
}

fn digits(word: &str) -> String {
    match word.parse::<bool>() {
        Ok(on) => u8::from(on).to_string(),
        Err(_) => word.split('.').take(2).collect(),
    }
}

#[test]
fn flags_and_routes_come_from_the_rows() {
    let options = Options { debug: true, ftz: Some(false), ..Options::default() };
    assert_eq!(options.flags(|row| row.nvvm), ["-ftz=0", "-g"]);
    assert_eq!(options.only(|row| row.stage == Stage::Ir).flags(|row| row.nvrtc), ["-ftz=false"]);
    assert_eq!(options.against(Route::Modules), None);
    assert_eq!(options.against(Route::Shares), Some("debug"));
}
