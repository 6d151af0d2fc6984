//! Checking what a backend calls a success.

use std::collections::HashSet;

use super::{Survey, some_of, spell};
use crate::format::{Code, InputKind, Symbol, sniff};
use crate::{Error, ErrorKind, Result};

/// Whether nvJitLink keeps `kernel` for this pattern, which has a `*` at each end implied.
pub(crate) fn matches(pattern: &str, kernel: &str) -> bool {
    pattern.split('*').try_fold(kernel, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

/// Checks that `output` is well-formed and has every kernel, or all that match a `used` pattern.
pub(crate) fn verify(survey: &Survey, output: &[u8], used: &[String]) -> Result<()> {
    let bad = |why: String| {
        Error::new(ErrorKind::BadOutput, format!("the linker reported success, but {why}"))
    };
    let kind = sniff(output);
    if !matches!(kind, InputKind::Cubin | InputKind::Ptx | InputKind::LtoIr) {
        return Err(bad(format!("its {} bytes of output are not device code", output.len())));
    }
    let code = Code::read(kind, output)
        .map_err(|error| bad(format!("its output is unsound ({})", error.message())))?;
    let Some(symbols) = code.symbols else { return Ok(()) };

    let kernels = symbols.iter().filter(|symbol| symbol.is_defined_kernel());
    let present: HashSet<&str> = kernels.map(Symbol::name).collect();
    let is_wanted =
        |kernel: &str| used.is_empty() || used.iter().any(|pattern| matches(pattern, kernel));
    let is_lost = |kernel: &&str| !present.contains(kernel) && is_wanted(kernel);
    let Some(part) = survey.all_parts().find(|part| part.kernels().any(|name| is_lost(&name)))
    else {
        return Ok(());
    };
    let lost = some_of(survey.kernels().filter(is_lost).map(spell));
    Err(bad(format!("these kernels are not in its output: {lost}"))
        .with_input(&part.name)
        .with_fix("build the input again, or link with another CUDA release"))
}
