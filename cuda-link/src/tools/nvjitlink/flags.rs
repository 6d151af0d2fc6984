//! nvJitLink's flags: those of the table, and what its quirks make of them.

use super::raw;
use crate::options::releases::{Releases, since};
use crate::options::{Backend, Feature, Form, Options, option_name};
use crate::tools::ptxas;
use crate::{Arch, Version};

/// `-O` works together with `-lto`.
const OPT_LEVEL_WITH_LTO: Releases = since(12, 3);

/// What one call of a linker is to do with its inputs.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub(crate) arch: Arch,
    pub(crate) options: &'a Options,
    pub(crate) output: Form,
    pub(crate) lto: bool,
    /// How many threads should compile PTX, if the caller has not said.
    pub(crate) threads: Option<usize>,
}

pub(crate) fn may_use_driver_cache(options: &Options, release: Version) -> bool {
    options.driver_cache == Some(true)
        || !Backend::NvJitLink.supports(Feature::NoDriverCache, release)
}

pub(crate) fn flags(call: Call, release: Version) -> Vec<String> {
    let Call { arch, output, lto, threads, .. } = call;
    let (asked, mut options) = (call.options, call.options.clone());
    let mut flags = vec![format!("-arch={arch}")];
    // Most releases refuse `-O1` and `-O2`.
    if let Some(level) = options.opt_level.take_if(|level| matches!(level, 1 | 2)) {
        flags.push(format!("-Xptxas=-O{level}"));
    } else if let Some(level) =
        options.opt_level.take_if(|_| lto && !OPT_LEVEL_WITH_LTO.contains(release))
    {
        flags.extend([format!("-Xnvvm=-opt={level}"), format!("-Xptxas=-O{level}")]);
    }
    // Its own `-fma=0` and `-split-compile` do not reach PTX inputs.
    flags.extend((asked.fma == Some(false)).then(|| "-Xptxas=--fmad=false".into()));
    if let Some(threads) = options.split_compile.take_if(|_| !lto) {
        flags.push(format!("-Xptxas=--split-compile={threads}"));
    } else if output == Form::Cubin && ptxas::leaves_threads_to_us(asked, release) {
        flags.extend(threads.map(|count| format!("-Xptxas={}", ptxas::threads_flag(count))));
    }
    // Naming only variables would remove every kernel that is not in IR.
    if asked.trims() && asked.kernel_used.is_empty() {
        options.kernel_used.push("*".into());
    }
    // LTO would fold each variable that is not named to its initial value.
    if lto && asked.trims() && !asked.trims_variables() {
        options.variable_used.push("*".into());
    }
    options.remove_unused_variables &= asked.variable_used.is_empty();
    // The LTO compiler refuses a float option that is also passed through.
    let is_passed = |flag| raw::for_lto(asked).any(|text| option_name(text) == option_name(flag));
    let options = options.only(|row| !(row.method == "float" && is_passed(row.nvjitlink)));
    flags.extend(options.flags(|row| row.nvjitlink));
    let switches = [
        (!may_use_driver_cache(asked, release), "-no-cache"),
        // It ends the link before machine code is made, for LTO-IR too.
        (output < Form::Cubin, "-ptx"),
        // Up to 12.6, a handle that fails on an option after `-lto` crashes when destroyed.
        (lto, "-lto"),
    ];
    flags.extend(switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.into()));
    flags
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn options() -> impl Strategy<Value = Options> {
        let text = prop_oneof!["-{0,2}(r|lto|ptx|arch|v|x)(=.{0,3})?", ".{0,4}", "a\0"];
        let texts = || prop::collection::vec(text.clone(), 0..2);
        let numbers = [(); 3].map(|()| prop::option::of(0..5_u32));
        (texts(), texts(), texts(), numbers, any::<[Option<bool>; 2]>()).prop_map(
            |(raw_option, ptxas_option, kernel_used, numbers, [fma, ftz])| Options {
                raw_option,
                ptxas_option,
                kernel_used,
                opt_level: numbers[0],
                max_registers: numbers[1],
                split_compile: numbers[2],
                fma,
                ftz,
                ..Options::default()
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn valid_options_never_get_past_the_guards(options in options(), lto: bool, minor in 0..10_u32) {
            if options.check(Form::Cubin).and_then(|()| raw::check(&options)).is_err() {
                return Ok(());
            }
            let call = Call { arch: Arch::SM_90, options: &options, output: Form::Cubin, lto, threads: None };
            let flags = flags(call, Version::new(12, minor));
            let count = |wanted: &str| flags.iter().filter(|flag| flag.split('=').next() == Some(wanted)).count();
            prop_assert_eq!([count("-arch"), count("-r"), count("-O1"), count("-O2")], [1, 0, 0, 0]);
            prop_assert_eq!(count("-lto"), usize::from(lto));
            prop_assert_eq!(flags.last().unwrap() == "-lto", lto);
            prop_assert!(flags.iter().all(|flag| !flag.contains('\0')));
            prop_assert_eq!(count("-kernels-used"), options.kernel_used.len());
            prop_assert_eq!(flags.contains(&"-ftz=0".into()), options.ftz == Some(false));
        }
    }
}
