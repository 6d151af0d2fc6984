//! As much of C++'s preprocessor as it takes to know which headers a source asks for.
//!
//! NVRTC still does the preprocessing. Nothing here reads a file or decides an `#if`.

mod comments;
mod lines;
mod macros;
mod scan;

pub(crate) use self::comments::{LineMacros, Uncommented};
pub(crate) use self::lines::{HeaderName, Joiner, is_in_word, operand_of, words};
pub(crate) use self::macros::{
    Condition, definition_in_flag, expand, split_definition, undefined_by_flag,
};
pub(crate) use self::scan::{Directive, Scan};
