//! Changes to the prelude after a run in which the source missed something of the standard library.

use super::Toolkit;
use super::cccl::{PARTS, Part, REPLACING, declaration};
use super::texts::{END_OF_CCCL, OF_THE_HOST, ON_REQUEST, START_OF_REVISIONS, Standard};
use crate::tools::nvrtc::fault::fault;

/// What sources use most without its `#include`, as nvcc lets them, by our header that has it.
const SMALL: [(&str, &str); 3] = [
    ("limits", "numeric_limits"),
    ("utility", "min max clamp swap pair make_pair hash"),
    (
        "type_traits",
        "conditional conditional_t declval decay decay_t enable_if enable_if_t false_type \
         integral_constant is_arithmetic is_floating_point is_floating_point_v is_integral \
         is_integral_v is_same is_same_v is_signed is_unsigned remove_cv remove_reference true_type \
         underlying_type underlying_type_t",
    ),
];

/// NVRTC has built in nearly all of CUDA's functions, but these only in the header below.
const OF_DEPENDENT_LAUNCHES: [&str; 2] =
    ["cudaGridDependencySynchronize", "cudaTriggerProgrammaticLaunchCompletion"];
const HEADER_OF_LAUNCHES: &str = "cuda_device_runtime_api.h";

/// What host code uses most.
const ON_THE_HOST: &str = "cerr cin cout ifstream invalid_argument make_shared make_unique mt19937 \
    ofstream ostringstream runtime_error shared_ptr string stringstream to_string unique_ptr vector";

/// Why a source can't have something of the standard library.
pub(crate) enum Lack {
    /// It would come from this header, and there is no CCCL.
    Cccl(String),
    /// It would come from this header, which only a later CCCL has.
    NewerCccl(String),
    /// It exists only on the host.
    Host,
}

fn messages(log: &str) -> impl Iterator<Item = &str> {
    log.lines().filter_map(fault).map(|(.., message)| message)
}

/// The member that a message misses in `namespace`.
fn missed_in<'a>(namespace: &str, message: &'a str) -> Option<&'a str> {
    let rest = message.strip_prefix("namespace \"")?.strip_prefix(namespace)?;
    rest.strip_prefix("\" has no ")?.split('"').nth(1)
}

/// What a message misses without a namespace, as after `using namespace std`.
fn missed_bare(message: &str) -> Option<&str> {
    let undefined = || message.strip_prefix("identifier \"")?.strip_suffix("\" is undefined");
    undefined().or_else(|| message.strip_suffix(" is not a template"))
}

/// The part that has what a message misses. A bare name counts only if its header was included.
fn part_missed(message: &str, opened: &[&str]) -> Option<&'static Part> {
    // `<array>` has `begin` and its kin too.
    let is_included = |part: &&Part| {
        opened.contains(&part.header) || part.header == "iterator" && opened.contains(&"array")
    };
    let bare = || Part::having(missed_bare(message)?).filter(is_included);
    let is_complex = message.contains("incomplete type") && opened.contains(&"complex");
    missed_in("std", message)
        .or(is_complex.then_some("complex"))
        .and_then(Part::having)
        .or_else(bare)
}

/// Reads a header before the source.
pub(super) fn include(prelude: &mut String, directive: &str) {
    if !prelude.contains(directive) {
        let with_header = format!("{directive}{START_OF_REVISIONS}");
        *prelude = prelude.replacen(START_OF_REVISIONS, &with_header, 1);
    }
}

pub(crate) fn stands_on_cccl(prelude: &str) -> bool {
    PARTS.iter().any(|part| prelude.contains(&part.first_line()))
}

/// Gives the source each name that it missed, from our small headers where those have it.
pub(super) fn supply_names(prelude: &mut String, opened: &[&str], log: &str, toolkit: &Toolkit) {
    let mut wanted = Vec::new();
    for message in messages(log) {
        if let Some(name) = missed_in("cuda::std", message) {
            *prelude = prelude.replace(&declaration(name), "");
        }
        let name = missed_in("std", message).or_else(|| missed_bare(message)).unwrap_or_default();
        if OF_DEPENDENT_LAUNCHES.contains(&name) && toolkit.has(HEADER_OF_LAUNCHES) {
            include(prelude, &format!("#include <{HEADER_OF_LAUNCHES}>\n"));
        }
        let is_in = |header: &&Standard| {
            let has_name = |names: &str| names.split(' ').any(|known| known == name);
            SMALL.iter().any(|(small, names)| header.names.contains(small) && has_name(names))
        };
        match ON_REQUEST.iter().find(is_in) {
            Some(header) => include(prelude, header.forwarder),
            None => wanted.extend(part_missed(message, opened).map(|part| part.header)),
        }
    }
    if !wanted.is_empty() {
        wanted.extend(opened);
        add_parts(prelude, &wanted, toolkit, "1");
    }
}

/// Our small `pair`, `array` and traits lack some members and forms. CCCL's may be what a source wants.
pub(super) fn try_cccl(prelude: &mut String, opened: &[&str], log: &str, toolkit: &Toolkit) {
    let may_be_ours = |message: &str| {
        let names = ["pair", "array", "common_type", "make_signed", "make_unsigned", "_sequence"];
        message.contains("std::") && names.iter().any(|name| message.contains(name))
            || message.contains("std::complex")
            || message.contains("\"std::move\"")
    };
    let is_about_ours = log.lines().any(may_be_ours) && !log.contains("catastrophic error");
    if is_about_ours && !stands_on_cccl(prelude) {
        // For an earlier edition, CCCL 3 would only replace the source's error with its own.
        add_parts(prelude, opened, toolkit, "__cplusplus >= 201703L");
    }
}

fn add_parts(prelude: &mut String, headers: &[&str], toolkit: &Toolkit, condition: &str) {
    let mut text = String::new();
    for (index, part) in PARTS.iter().enumerate() {
        let is_wanted = index < REPLACING || headers.contains(&part.header);
        match part.file_in(toolkit) {
            Some(file) if is_wanted && !prelude.contains(&part.first_line()) => {
                text += &part.text(&file);
            }
            None if index < REPLACING => return,
            _ => {}
        }
    }
    if !text.is_empty() {
        let text = format!("#if {condition}\n{text}#endif\n{END_OF_CCCL}");
        *prelude = prelude.replacen(END_OF_CCCL, &text, 1);
    }
}

/// What the first fault of a run that can't be helped comes down to, if it is the standard library.
pub(crate) fn lack(message: &str, opened: &[&str], toolkit: &Toolkit) -> Option<Lack> {
    if let Some(part) = part_missed(message, opened) {
        let lack = if toolkit.has("cuda/std/type_traits") { Lack::NewerCccl } else { Lack::Cccl };
        return part.file_in(toolkit).is_none().then(|| lack(format!("cuda/std/{}", part.header)));
    }
    let name = missed_in("std", message).or_else(|| missed_bare(message))?;
    // Most of these headers have a type of their own name.
    let is_a_header = opened.contains(&name) && OF_THE_HOST.split_whitespace().any(|it| it == name);
    (is_a_header && !["bitset", "string_view"].contains(&name)
        || ON_THE_HOST.split(' ').any(|known| known == name))
    .then_some(Lack::Host)
}
