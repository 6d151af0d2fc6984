//! Changes to the prelude after a run in which it got in the source's way.
//!
//! The prelude is the only state. Each change adds or replaces a line that no later one takes back,
//! so the runs end.

use std::path::Path;

use super::texts::{
    IMPLIED, ON_REQUEST, PLAIN, START_OF_HEADERS, START_OF_REVISIONS, all_headers, defines_macro,
    has_word, is_in_word,
};
use super::{Toolkit, libraries, missed};
use crate::tools::nvrtc::fault::fault;
use crate::tools::nvrtc::mistyped::MISTYPED;

/// Parts of the messages for a name that is declared twice.
const OF_A_CLASH: &[&str] =
    &["redeclaration", "already been declared", "is ambiguous", "incompatible with", "conflicts"];

/// The prelude for another run, if the failed run that `opened` these headers needs one. A file is
/// given by its path, and a stand-in by its name.
pub(crate) fn revised_prelude(
    prelude: &str,
    opened: &[&str],
    log: &str,
    toolkit: &Toolkit,
) -> Option<String> {
    if is_plain(prelude) {
        return None;
    }
    let mut revised = prelude.to_owned();
    MISTYPED.iter().for_each(|function| rename_calls(&mut revised, function, log));
    include_early(&mut revised, log);
    missed::supply_names(&mut revised, opened, log, toolkit);
    if revised == prelude {
        give_up_names(&mut revised, log);
    }
    if revised == prelude {
        missed::try_cccl(&mut revised, opened, log, toolkit);
    }
    if revised == prelude && plain_may_compile(opened, log) {
        revised.insert_str(0, &plain_lines());
    }
    (revised != prelude).then_some(revised)
}

/// Whether it leaves our headers out. That is the last resort.
pub(crate) fn is_plain(prelude: &str) -> bool {
    prelude.starts_with(&plain_lines())
}

fn plain_lines() -> String {
    format!(
        "#define {PLAIN}\n#warning \"the source does not compile with the standard headers and types \
         that nvcc gives it, so it is compiled without them, as by plain NVRTC\"\n"
    )
}

fn insert(prelude: &mut String, after: &str, line: &str) {
    *prelude = prelude.replacen(after, &format!("{after}{line}"), 1);
}

/// Adds `line` after our headers, unless it was added before. Tells whether it was new.
fn add(prelude: &mut String, line: &str) -> bool {
    let is_new = !prelude.rsplit(START_OF_REVISIONS).next().is_some_and(|end| end.contains(line));
    if is_new {
        insert(prelude, START_OF_REVISIONS, line);
    }
    is_new
}

fn renaming_calls(function: &str) -> String {
    let definition = format!("#define {function}(...) __cuda_link_{function}(__VA_ARGS__)");
    format!("#if __cplusplus >= 201103L\n{definition}\n#endif\n")
}

/// Spares a run where `source` does nothing with a name such as `isnan` but call the global function.
/// `headers` are the files that it may include.
pub(crate) fn foreseen_prelude(prelude: &str, source: &[u8], headers: &[&Path]) -> Option<String> {
    let has_caller = headers.iter().any(|file| libraries::classifies_floats(file));
    let mut revised = prelude.to_owned();
    // Whether a call of `pow` needs it depends on the types of its arguments.
    for function in MISTYPED.into_iter().filter(|function| *function != "pow") {
        let is_call = |at: usize| {
            let (before, after) = source.split_at(at);
            let before = before.trim_ascii_end();
            let starts_operand = |last: &u8| b"(,=!&|?".contains(last);
            after.get(function.len()) == Some(&b'(')
                && (before.ends_with(b"return") || before.last().is_some_and(starts_operand))
        };
        let mut uses = memchr::memmem::find_iter(source, function).peekable();
        if (has_caller || uses.peek().is_some()) && uses.all(is_call) {
            add(&mut revised, &renaming_calls(function));
        }
    }
    (revised != prelude).then_some(revised)
}

/// Sends the calls of a mistyped function to our overloads, by the mildest macro that works.
fn rename_calls(prelude: &mut String, function: &str, log: &str) {
    let ours = format!("__cuda_link_{function}");
    let of_calls = renaming_calls(function);
    // This one also follows a `using`, but it changes the names that macros paste together.
    let of_all_uses = format!("#define {function} {ours}\n");
    // The source undefines the macro, so NVRTC's function has to do.
    let of_nothing = format!(
        "namespace __cuda_link {{ template <> struct __check_{function}<int> {{}}; }}\n\
         #warning \"{function} has NVRTC's type and not nvcc's, as the source undefines it; \
         call std::{function}\"\n"
    );
    let reaches_nvrtcs = log.contains(&format!("NVRTC's {function} has another type"));
    if prelude.contains(&of_calls) {
        if has_word(log, function) || has_word(log, &ours) {
            *prelude = prelude.replace(&of_calls, &of_all_uses);
        }
    } else if reaches_nvrtcs && prelude.contains(&of_all_uses) {
        *prelude = prelude.replace(&of_all_uses, &of_nothing);
    } else if reaches_nvrtcs && !prelude.contains(&of_nothing) {
        add(prelude, &of_calls);
    }
}

/// Reads a header that failed before the source, whose macros then can't reach into it.
fn include_early(prelude: &mut String, log: &str) {
    for header in ON_REQUEST {
        let has_failed =
            log.lines().filter_map(fault).any(|(file, ..)| file == header.private_name);
        if has_failed {
            missed::include(prelude, header.forwarder);
        }
    }
}

/// Leaves each of our macros and types to a source that declares something of that name.
fn give_up_names(prelude: &mut String, log: &str) {
    let lines = Vec::from_iter(log.lines());
    for (at, line) in lines.iter().enumerate() {
        let Some((.., message)) = fault(line) else { continue };
        let quoted = message.split('"').skip(1).step_by(2).flat_map(|text| text.split(' '));
        let is_clash = OF_A_CLASH.iter().any(|part| message.contains(part));
        for name in quoted.filter(|name| is_clash && is_our_type(name)) {
            if add(prelude, &format!("#undef {name}\n")) {
                insert(prelude, START_OF_HEADERS, &format!("#define {name} __cuda_link_{name}\n"));
            }
        }
        let shown = lines.get(at + 1).zip(lines.get(at + 2));
        let marked = shown.and_then(|(line, marks)| marked_word(line, marks));
        let is_our_macro = |name: &&str| IMPLIED.iter().any(|ours| defines_macro(ours.text, name));
        if let Some(name) = marked.filter(|_| message.starts_with("expected ")).filter(is_our_macro)
        {
            add(prelude, &format!("#undef {name}\n"));
        }
    }
}

fn is_our_type(name: &str) -> bool {
    let (lines, end) = (all_headers().flat_map(|header| header.text.lines()), format!(" {name};"));
    lines.into_iter().any(|line| line.starts_with("typedef ") && line.ends_with(&end))
}

/// The word of `line` that starts above the caret in `marks`.
fn marked_word<'a>(line: &'a str, marks: &str) -> Option<&'a str> {
    let column = marks.strip_suffix('^')?.chars().count();
    let (start, _) = line.char_indices().nth(column)?;
    line[start..].split(|letter| !is_in_word(letter)).next()
}

/// Whether plain NVRTC could take the source. It lacks every standard header.
fn plain_may_compile(opened: &[&str], log: &str) -> bool {
    let includes_ours = all_headers().any(|header| {
        opened.contains(&header.private_name)
            && header.names.iter().any(|name| opened.contains(name))
    });
    let mut messages = log.lines().filter_map(fault).map(|(.., message)| message);
    // A source that refuses what it sees, by an assertion or an `#error`, does so with nvcc too.
    let may_be_ours = |message: &str| !message.starts_with("static assertion failed");
    !includes_ours
        && !log.contains("catastrophic error")
        && messages.next().is_some_and(may_be_ours)
}
