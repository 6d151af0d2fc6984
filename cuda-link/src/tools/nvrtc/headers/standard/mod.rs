//! Our own small versions of the standard headers, of which NVRTC has none, and the prelude that
//! gives a source what nvcc gives it without an `#include`.

mod cccl;
mod libraries;
mod mends;
mod missed;
mod revisions;
mod texts;

pub(crate) use self::libraries::is_in;
pub(super) use self::mends::mended;
pub(crate) use self::missed::{Lack, lack, stands_on_cccl};
pub(crate) use self::revisions::{foreseen_prelude, is_plain, revised_prelude};
use self::texts::{
    END_OF_CCCL, IMPLIED, OF_THE_HOST, PLAIN, START_OF_HEADERS, START_OF_REVISIONS, all_headers,
    defines_macro, has_word,
};
use super::Toolkit;
use crate::options::Options;
use crate::tools::nvrtc::Settings;

/// NVRTC has built in what device code takes from these.
const BUILT_IN: &[&str] = &["initializer_list", "new", "stdbool.h"];

/// NVRTC has these built in too, but CUDA's own files are used where they are complete.
const OF_THE_RUNTIME: &[&str] =
    &["cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h", "device_functions.h"];

const DEVICE_RUNTIME: &str = "cuda_runtime_api.h";

/// The name and the text of each header that we stand in for.
pub(crate) fn stand_ins(toolkit: &Toolkit) -> Vec<(&'static str, &'static str)> {
    let mut all = Vec::new();
    for header in all_headers() {
        all.push((header.private_name, header.text));
        all.extend(header.names.iter().map(|&name| (name, header.forwarder)));
    }
    let has_crt = toolkit.has_crt();
    let lacking = OF_THE_RUNTIME.iter().filter(|name| !(has_crt && toolkit.has(name)));
    let empty =
        BUILT_IN.iter().chain(lacking).chain(Some(&"cuda.h").filter(|name| !toolkit.has(name)));
    all.extend(empty.copied().chain(hollow()).map(|name| (name, "")));
    all
}

/// The headers that have no text. Those of CCCL get theirs in the prelude, once a source needs it.
fn hollow() -> impl Iterator<Item = &'static str> {
    let has_text = |name: &&str| all_headers().any(|header| header.names.contains(name));
    let of_cccl = cccl::PARTS.iter().map(|part| part.header).filter(move |name| !has_text(name));
    of_cccl.chain(OF_THE_HOST.split_whitespace())
}

/// Whether this stand-in may lack all that a source wants of it. `__has_include` denies it then.
pub(crate) fn is_makeshift(name: &str) -> bool {
    let only_declares =
        |header: &&texts::Standard| matches!(header.names, ["complex" | "iosfwd", ..]);
    hollow().any(|hollow| hollow == name)
        || all_headers().filter(only_declares).any(|header| header.names.contains(&name))
}

/// What comes before the source.
pub(crate) fn prelude(settings: &Settings, source: &[u8], toolkit: &Toolkit) -> String {
    let in_the_way = macros_in_the_way(&settings.options);
    let undefine = |(name, _): &&(String, _)| format!("#undef {}\n", without_parameters(name));
    let mut prelude = String::from_iter(in_the_way.iter().map(undefine));
    prelude += &data_model(&settings.options);
    // Mended headers call some functions in this namespace.
    prelude += &format!("#ifdef {PLAIN}\n#define __CUDA_LINK_STD\n#else\n");
    prelude += "#define __CUDA_LINK_STD ::std\n";
    prelude += START_OF_HEADERS;
    prelude += include_str!("../include/compiler.h");
    prelude.extend(IMPLIED.iter().map(|header| header.text));
    prelude += END_OF_CCCL;
    prelude += START_OF_REVISIONS;
    // A `main` clashes with this, and so is refused as host code.
    prelude += "#endif\nnamespace main {}\n";
    if settings.stands_alone {
        prelude += "#undef __CUDACC_RDC__\n";
    }
    prelude.extend(in_the_way.iter().map(|(name, value)| format!("#define {name} {value}\n")));
    let launches = launches_kernels(source) && toolkit.has(DEVICE_RUNTIME) && toolkit.has_crt();
    let names = settings.options.pre_include.iter().map(String::as_str);
    let names = launches.then_some(DEVICE_RUNTIME).into_iter().chain(names);
    prelude.extend(names.map(|name| format!("#include <{name}>\n")));
    prelude
}

fn data_model(options: &Options) -> String {
    let model = crate::tools::nvrtc::DataModel::of(options);
    let mut text = format!("#define __CUDA_LINK_ARM {}\n", u8::from(model.is_arm_linux));
    text += include_str!("../include/data_model.h");
    if model.is_windows && !cfg!(windows) {
        text += include_str!("../include/narrow_long.h");
    }
    text
}

/// The caller's macros that have the name of something that our headers declare, such as `uint`.
/// They are suspended while those are read. A macro that we define too becomes ours, as with nvcc.
fn macros_in_the_way(options: &Options) -> Vec<&(String, String)> {
    let is_declared = |name: &str| {
        let mut texts = all_headers().map(|header| header.text);
        !name.starts_with('_')
            && name != "NDEBUG"
            && !IMPLIED.iter().any(|header| defines_macro(header.text, name))
            && texts.any(|text| has_word(text, name))
    };
    options.define.0.iter().filter(|(name, _)| is_declared(without_parameters(name))).collect()
}

fn without_parameters(name: &str) -> &str {
    name.split('(').next().unwrap_or(name).trim()
}

pub(crate) fn launches_kernels(source: &[u8]) -> bool {
    memchr::memmem::find(source, b"<<<").is_some()
}
