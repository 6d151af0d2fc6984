//! Options as nvJitLink and `ptxas` spell them.

use super::{Backend, Feature, Settings, feature};
use crate::engine::options::option_name;
use crate::{Arch, InputKind, Version};

/// What `ptxas` writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Whole-program code, ready to load.
    Finished,
    /// Whole-program code, to be linked.
    Extensible,
    Relocatable,
}

/// Collects the flags whose options are set.
#[derive(Default)]
struct Flags(Vec<String>);

impl Flags {
    fn switch(&mut self, flag: &str, on: bool) -> &mut Self {
        self.values(flag, on.then_some(""))
    }

    fn values<T: std::fmt::Display>(
        &mut self,
        prefix: &str,
        values: impl IntoIterator<Item = T>,
    ) -> &mut Self {
        self.0.extend(values.into_iter().map(|value| format!("{prefix}{value}")));
        self
    }
}

/// What both spell alike.
fn common(arch: Arch, settings: &Settings) -> Flags {
    let mut flags = Flags::default();
    flags
        .values("-arch=", [arch])
        .values("-maxrregcount=", settings.max_registers)
        .switch("-g", settings.debug)
        .switch("-lineinfo", settings.line_info)
        .values("-Ofc=", settings.fast_compile.map(|level| level.name()));
    flags
}

/// What only the PTX compiler knows. `threads` is for its own `--split-compile`.
fn machine_code(settings: &Settings, threads: Option<u32>) -> Flags {
    let mut flags = Flags::default();
    flags
        // nvJitLink's own `-fma=0` does not reach PTX inputs.
        .switch("--fmad=false", settings.all_floats().fma == Some(false))
        .switch("--device-stack-protector=true", settings.stack_protector)
        .values("--split-compile=", threads)
        .values("", &settings.ptxas_options);
    flags
}

/// The flags that make `ptxas` compile a module with the link's options.
pub(crate) fn for_ptxas(arch: Arch, settings: &Settings, mode: Mode) -> Vec<String> {
    let mut flags = common(arch, settings);
    flags
        .switch("-c", mode == Mode::Relocatable)
        .switch("-ewp", mode == Mode::Extensible)
        .values("-O", settings.opt_level)
        .switch("-v", settings.verbose)
        .values("", machine_code(settings, settings.split_compile).0);
    flags.0
}

/// What a fatbin notes beside an image of this kind, for whoever compiles it later.
pub(crate) fn for_later(kind: InputKind, settings: &Settings) -> Vec<String> {
    let mut flags = Flags::default();
    flags.switch("-g", settings.debug).switch("-lineinfo", settings.line_info);
    match kind {
        InputKind::Ptx => flags
            .values("-maxrregcount=", settings.max_registers)
            .values("-O", settings.opt_level)
            .values("", machine_code(settings, None).0),
        _ => flags
            .values("-O", settings.opt_level.filter(|level| matches!(level, 0 | 3)))
            .values("", [settings.all_floats().line()]),
    };
    flags.0
}

/// Whether we may add the PTX compiler's `--split-compile`. Never do so for relocatable code,
/// whose register counts it raises.
pub(crate) fn leaves_threads_to_us(settings: &Settings, release: Version) -> bool {
    let mut passed_through = settings.ptxas_options.iter().chain(&settings.raw_options);
    settings.split_compile_extended.is_none()
        && Backend::NvJitLink.supports(Feature::SplitCompilePtx, release)
        && !passed_through.any(|it| it.contains("split-compile"))
}

/// A count of threads for the PTX compiler that gives the same bytes as any other that we pass.
/// One thread gives other bytes, and so would a second digit in the cubin's note of its options.
pub(crate) fn steady_threads(wanted: u32) -> u32 {
    wanted.clamp(2, 9)
}

pub(crate) fn may_use_driver_cache(settings: &Settings, release: Version) -> bool {
    settings.driver_cache == Some(true)
        || !Backend::NvJitLink.supports(Feature::NoDriverCache, release)
}

/// `ptx_threads` is how many threads the PTX compiler should use, if the caller has not said.
pub(crate) fn for_nvjitlink(
    arch: Arch,
    settings: &Settings,
    release: Version,
    lto: bool,
    ptx_threads: Option<u32>,
) -> Vec<String> {
    let mut flags = common(arch, settings);
    match settings.opt_level {
        // Most releases refuse `-O1` and `-O2`.
        Some(level @ (1 | 2)) => flags.values("-Xptxas=-O", [level]),
        Some(level) if lto && !feature::OPT_LEVEL_WITH_LTO.contains(release) => {
            flags.values("-Xnvvm=-opt=", [level]).values("-Xptxas=-O", [level])
        }
        level => flags.values("-O", level),
    };
    let is_ours_to_set = !settings.emit.is_ir() && leaves_threads_to_us(settings, release);
    let ptx_threads = ptx_threads.filter(|_| is_ours_to_set).map(steady_threads);
    let (lto_threads, ptx_threads) = match settings.split_compile {
        Some(_) if lto => (settings.split_compile, ptx_threads),
        threads => (None, threads.or(ptx_threads)),
    };
    // The LTO compiler refuses a repeated option.
    let is_passed =
        |flag: &String| settings.passed_to_lto().any(|text| option_name(text) == option_name(flag));
    flags
        .values("", settings.all_floats().flags().filter(|flag| !is_passed(flag)))
        .values("-kernels-used=", &settings.kernels_used)
        .values("-variables-used=", &settings.variables_used)
        // Naming only variables would remove every kernel that is not in IR.
        .switch("-kernels-used=*", settings.trims() && settings.kernels_used.is_empty())
        // LTO would fold each variable that is not named to its initial value.
        .switch("-variables-used=*", lto && settings.trims() && !settings.trims_variables())
        .switch(
            "-optimize-unused-variables",
            settings.remove_unused_variables && settings.variables_used.is_empty(),
        )
        .values("-Xptxas=", machine_code(settings, ptx_threads).0)
        .values("-Xnvvm=", &settings.nvvm_options)
        .values("-split-compile=", lto_threads)
        .values("-split-compile-extended=", settings.split_compile_extended)
        .values("-jump-table-density=", settings.jump_table_density)
        .switch("-nvvm-latest", settings.nvvm_latest)
        .switch("-no-cache", !may_use_driver_cache(settings, release))
        .switch("-verbose", settings.verbose)
        .switch("-time", settings.time)
        .values("", &settings.raw_options)
        // For LTO-IR too: it ends the link before machine code is made.
        .switch("-ptx", settings.emit.is_ir())
        // Last: up to 12.6, a handle that fails on an option after `-lto` crashes when destroyed.
        .switch("-lto", lto);
    flags.0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::FloatOptions;

    fn settings() -> impl Strategy<Value = Settings> {
        let text = prop_oneof!["-{0,2}(r|lto|ptx|arch|v|x)(=.{0,3})?", ".{0,4}", "a\0"];
        let texts = || prop::collection::vec(text.clone(), 0..2);
        let numbers = [(); 3].map(|()| prop::option::of(0..5_u32));
        (texts(), texts(), texts(), numbers, any::<[Option<bool>; 2]>()).prop_map(
            |(raw_options, ptxas_options, kernels_used, numbers, [fma, ftz])| Settings {
                raw_options,
                ptxas_options,
                kernels_used,
                opt_level: numbers[0],
                max_registers: numbers[1],
                split_compile: numbers[2],
                float: FloatOptions { fma, ftz, ..FloatOptions::new() },
                ..Settings::default()
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn valid_options_never_get_past_the_guards(settings in settings(), lto: bool, minor in 0..10_u32) {
            if settings.validate(Arch::SM_90).is_err() {
                return Ok(());
            }
            let flags = for_nvjitlink(Arch::SM_90, &settings, Version::new(12, minor), lto, None);
            let count = |wanted: &str| flags.iter().filter(|flag| flag.split('=').next() == Some(wanted)).count();
            prop_assert_eq!([count("-arch"), count("-r"), count("-O1"), count("-O2")], [1, 0, 0, 0]);
            prop_assert_eq!(count("-lto"), usize::from(lto));
            prop_assert_eq!(flags.last().unwrap() == "-lto", lto);
            prop_assert!(flags.iter().all(|flag| !flag.contains('\0')));
            prop_assert_eq!(count("-kernels-used"), settings.kernels_used.len());
            prop_assert_eq!(flags.contains(&"-ftz=0".into()), settings.float.ftz == Some(false));
        }
    }
}
