//! What a row of the table says, and the macro that turns rows into code.

use super::Feature;
use crate::driver::sys::CUjit_option;

/// All that is known of one option. What a row leaves out is taken from [`Row::BLANK`].
pub(crate) struct Row<Options> {
    pub(crate) name: &'static str,
    /// The builders' method that sets it, where that has another name.
    pub(crate) method: &'static str,
    /// The first line of its documentation.
    pub(crate) about: &'static str,
    pub(crate) stage: Stage,
    /// The earliest form of code that it changes. Asking for an earlier one is an error.
    pub(crate) shows_in: fn(&Options) -> Form,
    /// The routes that keep its meaning. With any other, the link takes the plain way.
    pub(crate) routes: &'static [Route],
    /// What a backend's release must have for it, in a link with or without LTO.
    pub(crate) needs: fn(&Options, bool) -> Option<Feature>,
    /// The least and the most that a number may be.
    pub(crate) range: (u32, u32),
    /// The command's flag as `--help` shows it. Further long names are aliases.
    pub(crate) command: &'static str,
    /// The command's help, where `about` won't do.
    pub(crate) help: &'static str,
    /// The flag for each tool, which is empty if it has none. `{}` stands for the value, and
    /// `{digits}` for the value in digits alone: `1` for `true`, and `90` for `9.0`.
    pub(crate) nvrtc: &'static str,
    pub(crate) nvvm: &'static str,
    pub(crate) nvjitlink: &'static str,
    pub(crate) ptxas: &'static str,
    pub(crate) tileiras: &'static str,
    pub(crate) driver: Option<CUjit_option>,
    /// Whether its value differs from the default.
    pub(crate) is_set: fn(&Options) -> bool,
    /// What stands for `{}` once it is set. A tool gets the flag once for each word.
    pub(crate) words: fn(&Options) -> Vec<String>,
    pub(crate) reset: fn(&mut Options),
}

impl<Options> Row<Options> {
    /// A row that names no route gets none, so a new option is never taken for a safe one.
    pub(super) const BLANK: Self = Self {
        name: "",
        method: "",
        about: "",
        stage: Stage::Work,
        shows_in: |_| Form::LtoIr,
        routes: &[],
        needs: |_, _| None,
        range: (0, u32::MAX),
        command: "",
        help: "",
        nvrtc: "",
        nvvm: "",
        nvjitlink: "",
        ptxas: "",
        tileiras: "",
        driver: None,
        is_set: |_| false,
        words: |_| Vec::new(),
        reset: |_| (),
    };

    /// Whether one of these methods of a builder sets it.
    pub(crate) fn is_set_by(&self, methods: &[&str]) -> bool {
        methods.contains(&self.name) || methods.contains(&self.method)
    }
}

/// What an option acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// How CUDA C++ is read.
    Cpp,
    /// How NVVM IR is read.
    NvvmIr,
    /// IR, in a front end or else in LTO. PTX has such options built in.
    Ir,
    /// LTO, which the option therefore turns on.
    Lto,
    /// IR and PTX. The user is warned of each input that is a cubin already.
    Compile,
    /// IR and PTX, where a cubin beside them that lacks the option is no surprise.
    CompileIfAny,
    /// A whole link.
    Link,
    /// A fatbin, and none of its images.
    Fatbin,
    /// The tool that the builder drives, and no front end of a link.
    Tool,
    /// How the work is done or logged.
    Work,
}

/// The forms that code takes, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, serde::Serialize, serde::Deserialize)]
pub(crate) enum Form {
    LtoIr,
    Ptx,
    Cubin,
    Fatbin,
}

/// A way to do a link other than the plain one, which is a single call of nvJitLink.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// `ptxas` compiles modules side by side, as whole programs where they can be.
    Modules,
    /// `ptxas` compiles the kernels of one module side by side.
    Kernels,
    /// Several LTO links each optimise a share of the kernels.
    Shares,
    /// CUDA C++ becomes LTO-IR although nothing asks for LTO, so that it can be shared out.
    CppAsLtoIr,
    /// The driver links.
    Driver,
    /// `tileiras` assembles Tile IR.
    Tile,
}

/// Makes [`Options`], `ROWS`, `FLAGS`, and the macro `setter`, which writes the method for one row.
macro_rules! options {
    ($(
        #[doc = $about:literal] $(#[$attribute:meta])*
        $name:ident($($argument:ident: $argument_type:ty),*): $type:ty {
            $($column:ident: $entry:expr,)*
        }
    )*) => {
        /// The value of every option. A field has the name of the method that sets it.
        #[derive(Clone, Debug, Default, serde::Serialize)]
        pub(crate) struct Options {
            $(pub(crate) $name: $type,)*
        }

        pub(crate) type Row = super::row::Row<Options>;

        pub(crate) static ROWS: &[Row] = &[$(Row {
            name: stringify!($name),
            about: $about,
            is_set: |options| options.$name != <$type>::default(),
            words: |options| super::values::Words::words(&options.$name),
            reset: |options| options.$name = Default::default(),
            $($column: $entry,)*
            ..Row::BLANK
        }),*];

        /// For each row, what completes the command's flag and what reads it.
        #[cfg(feature = "cli")]
        #[allow(clippy::type_complexity)]
        pub(crate) static FLAGS: &[(fn(clap::Arg, (u32, u32)) -> clap::Arg, fn(&mut Options, &clap::ArgMatches))] = &[$((
            <$type as super::command::Flag>::describe,
            |options, given| super::command::Flag::read(&mut options.$name, given, stringify!($name)),
        )),*];

        macro_rules! setter {
            $(($name) => {
                #[doc = $about] $(#[$attribute])*
                pub fn $name(mut self, $($argument: $argument_type),*) -> Self {
                    $crate::options::Set::set(&mut self.options.$name, ($($argument),*));
                    self
                }
            };)*
            (float) => {
                /// Sets how floating-point arithmetic is compiled.
                ///
                /// `fma` acts on IR and PTX. The others act on IR alone, because PTX has them built in.
                pub fn float(mut self, options: $crate::FloatOptions) -> Self {
                    self.options = self.options.with_float(options);
                    self
                }
            };
            (headers) => {
                /// Adds several headers, such as a set that is embedded with `include_str!`.
                pub fn headers(
                    self,
                    headers: impl IntoIterator<Item = (impl Into<String>, impl AsRef<[u8]>)>,
                ) -> Self {
                    headers.into_iter().fold(self, |builder, (name, text)| builder.header(name, text))
                }
            };
        }

        pub(crate) use setter;
    };
}

pub(super) use options;
