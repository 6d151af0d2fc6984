//! The four options for floating-point arithmetic, which a module carries with it.

use super::option_name;

/// How floating-point arithmetic is compiled. What is not set keeps CUDA's default.
///
/// ```
/// let exact = cuda_link::FloatOptions::new().fma(false);
/// assert_ne!(exact, cuda_link::FloatOptions::fast());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct FloatOptions {
    pub(crate) ftz: Option<bool>,
    pub(crate) prec_div: Option<bool>,
    pub(crate) prec_sqrt: Option<bool>,
    pub(crate) fma: Option<bool>,
}

impl FloatOptions {
    /// Nothing set.
    pub const fn new() -> Self {
        Self { ftz: None, prec_div: None, prec_sqrt: None, fma: None }
    }

    const DEFAULTS: Self = Self::new().ftz(false).prec_div(true).prec_sqrt(true).fma(true);

    /// Flushed denormals, approximate division and square root, and fused multiply-add.
    pub const fn fast() -> Self {
        Self::new().ftz(true).prec_div(false).prec_sqrt(false).fma(true)
    }

    /// Whether single-precision denormals become zero. CUDA's default is `false`.
    pub const fn ftz(self, on: bool) -> Self {
        Self { ftz: Some(on), ..self }
    }

    /// Whether single-precision division rounds as IEEE 754 asks. CUDA's default is `true`.
    #[doc(alias = "prec-div")]
    pub const fn prec_div(self, on: bool) -> Self {
        Self { prec_div: Some(on), ..self }
    }

    /// Whether single-precision square root rounds as IEEE 754 asks. CUDA's default is `true`.
    #[doc(alias = "prec-sqrt")]
    pub const fn prec_sqrt(self, on: bool) -> Self {
        Self { prec_sqrt: Some(on), ..self }
    }

    /// Whether a multiply and an add may fuse into one rounding. CUDA's default is `true`.
    #[doc(alias = "fmad")]
    pub const fn fma(self, on: bool) -> Self {
        Self { fma: Some(on), ..self }
    }

    /// These options, with those of `other` for what is not set here.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            ftz: self.ftz.or(other.ftz),
            prec_div: self.prec_div.or(other.prec_div),
            prec_sqrt: self.prec_sqrt.or(other.prec_sqrt),
            fma: self.fma.or(other.fma),
        }
    }

    /// Only the options that change CUDA's defaults. Two such sets are equal if they mean the same.
    pub(crate) fn without_defaults(self) -> Self {
        let changed = |value: Option<bool>, default| value.filter(|_| value != default);
        Self {
            ftz: changed(self.ftz, Self::DEFAULTS.ftz),
            prec_div: changed(self.prec_div, Self::DEFAULTS.prec_div),
            prec_sqrt: changed(self.prec_sqrt, Self::DEFAULTS.prec_sqrt),
            fma: changed(self.fma, Self::DEFAULTS.fma),
        }
    }

    /// What these flags of any of NVIDIA's compilers change.
    pub(crate) fn of_flags(flags: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let (mut named, mut implied) = (Self::new(), Self::new());
        for flag in flags {
            let value = match flag.as_ref().trim().rsplit(['=', ' ']).next() {
                Some("1" | "true") => Some(true),
                Some("0" | "false") => Some(false),
                _ => None,
            };
            match option_name(flag.as_ref()) {
                "ftz" => named.ftz = value,
                "prec-div" | "prec_div" => named.prec_div = value,
                "prec-sqrt" | "prec_sqrt" => named.prec_sqrt = value,
                "fma" | "fmad" => named.fma = value,
                "use_fast_math" => implied = Self::fast(),
                _ => {}
            }
        }
        named.or(implied).without_defaults()
    }

    /// What a line of flags changes, such as the one that nvcc notes beside an image of a fatbin.
    pub(crate) fn of_line(line: &[u8]) -> Self {
        Self::of_flags(String::from_utf8_lossy(line).trim_end_matches('\0').split(" -"))
    }

    /// All four options, as nvcc notes them beside LTO-IR for nvlink to compare.
    pub(crate) fn line(self) -> String {
        let Self { ftz, prec_div, prec_sqrt, fma } = self.or(Self::DEFAULTS);
        let [ftz, prec_div, prec_sqrt, fma] =
            [ftz, prec_div, prec_sqrt, fma].map(|value| u8::from(value == Some(true)));
        format!("-ftz={ftz} -prec_div={prec_div} -prec_sqrt={prec_sqrt} -fmad={fma}")
    }

    /// The options that are set, under the names that nvJitLink and libNVVM both use.
    pub(crate) fn settings(self) -> impl Iterator<Item = (&'static str, bool)> {
        let Self { ftz, prec_div, prec_sqrt, fma } = self;
        [("ftz", ftz), ("prec-div", prec_div), ("prec-sqrt", prec_sqrt), ("fma", fma)]
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
    }

    /// The flags for nvJitLink or libNVVM, which take only `0` and `1`.
    pub(crate) fn flags(self) -> impl Iterator<Item = String> {
        self.settings().map(|(name, on)| format!("-{name}={}", u8::from(on)))
    }
}

#[test]
fn float_options_are_read_in_each_compilers_spelling() {
    let unfused = FloatOptions::new().fma(false);
    for line in ["--compile-only  --fmad false \0", "-fma=0", "-O3 --fmad=false", &unfused.line()] {
        assert_eq!(FloatOptions::of_line(line.as_bytes()), unfused, "{line}");
    }
    let flags = ["-prec-div=true", "--use_fast_math", "-DA=1 -fmad=false"];
    assert_eq!(FloatOptions::of_flags(flags), FloatOptions::new().ftz(true).prec_sqrt(false));
}
