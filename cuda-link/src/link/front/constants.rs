//! Asking NVRTC whether a variable is constant. Neither PTX nor a cubin tells.

use crate::format::{InputKind, Linkage};
use crate::link::request::Request;
use crate::link::select::steady_name;
use crate::options::Stage;
use crate::tools::Executor;
use crate::tools::nvrtc::{Emit, Settings, flow};
use crate::{ErrorKind, Input, Result, format};

const KERNEL: &str = "__cuda_link_probe";

/// How the loads start that a compiler uses only for memory that no kernel writes.
const READ_ONLY_LOADS: [&str; 3] = ["ld.param.", "ld.const.", "ld.global.nc."];

/// Whether some source defines the variable with this [`steady_name`], and each that does lets
/// neither a kernel nor the host write it.
pub(crate) fn is_constant(name: &str, request: Request, executor: &Executor) -> Result<bool> {
    let sources = request.inputs.iter().filter(|input| input.kind() == InputKind::CudaCpp);
    let answers = sources.filter_map(|source| ask(source, name, request, executor).transpose());
    let answers = answers.collect::<Result<Vec<bool>>>()?;
    Ok(!answers.is_empty() && !answers.contains(&false))
}

/// `None` if the source has no definition that code at its end can name.
fn ask(source: &Input, name: &str, request: Request, executor: &Executor) -> Result<Option<bool>> {
    let spelling = name.replace("(anonymous namespace)::", "");
    let address = format!("&{spelling}");
    let mut options = request.options.only(|row| row.stage == Stage::Cpp);
    // In a whole program, `extern` would turn into a definition.
    (options.instantiate, options.relocatable_code) = (vec![address.clone()], true);
    let settings = &Settings { emit: Emit::Ptx, options, stands_alone: false };
    let source = &source.followed_by(&probe(&spelling));
    let compiled =
        match flow::compile(flow::Request { arch: request.arch, source, settings }, executor) {
            Err(error) if error.kind() == ErrorKind::Rejected => return Ok(None),
            compiled => compiled?.value,
        };
    let real_name = compiled.facts.real_name(&address).filter(|real| steady_name(real) == name);
    let symbols = format::read(InputKind::Ptx, compiled.bytes())?.symbols.unwrap_or_default();
    let mut needed = symbols.iter().filter(|symbol| symbol.linkage == Linkage::Undefined);
    if real_name.is_none_or(|real| needed.any(|symbol| symbol.name() == real)) {
        return Ok(None);
    }
    let ptx = String::from_utf8_lossy(compiled.bytes());
    let body =
        ptx.split_once(&format!(".entry {KERNEL}(")).and_then(|(_, rest)| rest.split_once("\n}"));
    Ok(Some(body.is_some_and(|(body, _)| {
        let mut loads = body.split_whitespace().filter(|word| word.starts_with("ld."));
        loads.all(|load| READ_ONLY_LOADS.iter().any(|start| load.starts_with(start)))
    })))
}

/// A kernel that reads a byte of the variable if its type is `const`, and else of writable memory.
/// The type does not show a `mutable` member, but the load that the compiler chooses does.
fn probe(variable: &str) -> String {
    format!(
        r#"

template <class __T> struct {KERNEL}_type {{ enum {{ __is_const = 0 }}; }};
template <class __T> struct {KERNEL}_type<const __T> {{ enum {{ __is_const = 1 }}; }};
template <class __T> struct {KERNEL}_type<const volatile __T> {{ enum {{ __is_const = 0 }}; }};
extern "C" __global__ void {KERNEL}(unsigned long long __out, int __at) {{
    const bool __is_const = {KERNEL}_type<decltype({variable})>::__is_const;
    *(char*)__out = (__is_const ? (const char*)&{variable} : (const char*)__out)[__at];
}}
"#
    )
}
