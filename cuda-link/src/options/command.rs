//! The options as flags of the command.

use std::path::PathBuf;

use clap::builder::{BoolishValueParser, PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, value_parser};

use super::Backend;
use super::choices::Choice;
use super::values::{DefaultOn, Folders, Headers, Macros, Set};
use crate::{Arch, Version};

/// How the command line gives a value of this type.
pub(super) trait Flag {
    /// What clap makes of one occurrence of the flag.
    type Parsed: Clone + Send + Sync + 'static;

    fn describe(flag: Arg, range: (u32, u32)) -> Arg;

    fn take(&mut self, parsed: Self::Parsed);

    fn read(&mut self, matches: &ArgMatches, name: &str) {
        // A command has no flag for an option that its builders lack.
        let given = matches.try_get_many(name).ok().flatten().into_iter().flatten();
        given.cloned().for_each(|parsed| self.take(parsed));
    }
}

/// Implements [`Flag`] for types that take what clap has parsed as a builder's method would.
macro_rules! flags {
    ($($type:ty, $parsed:ty => |$flag:ident, $range:pat_param| $describe:expr;)*) => {$(
        impl Flag for $type {
            type Parsed = $parsed;

            fn describe($flag: Arg, $range: (u32, u32)) -> Arg {
                $describe
            }

            fn take(&mut self, parsed: $parsed) {
                self.set(parsed);
            }
        }
    )*};
}

flags! {
    bool, bool => |flag, _| flag.action(ArgAction::SetTrue);
    DefaultOn, bool => |flag, _| flag.action(ArgAction::SetFalse);
    // It reads `--flag`, `--flag=true` or `--flag=false`.
    Option<bool>, bool => |flag, _| {
        let flag = flag.value_name("BOOL").value_parser(BoolishValueParser::new());
        flag.hide_possible_values(true).num_args(0..=1).require_equals(true).default_missing_value("true")
    };
    Option<u32>, u32 => |flag, (least, most)| {
        flag.value_parser(value_parser!(u32).range(i64::from(least)..=i64::from(most)))
    };
    Option<Version>, Version => |flag, _| flag.value_parser(value_parser!(Version));
    Option<String>, String => |flag, _| flag;
    Vec<String>, String => |flag, _| repeated(flag);
    Vec<Arch>, Arch => |flag, _| repeated(flag).value_parser(value_parser!(Arch));
    Folders, PathBuf => |flag, _| repeated(flag).value_parser(value_parser!(PathBuf));
    Headers, (String, String) => |flag, _| flag;
    Macros, (String, String) => |flag, _| repeated(flag).value_parser(definition);
}

fn repeated(flag: Arg) -> Arg {
    let help = format!("{}; may be repeated", flag.get_help().cloned().unwrap_or_default());
    flag.action(ArgAction::Append).help(help)
}

fn definition(text: &str) -> Result<(String, String), std::convert::Infallible> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    Ok((name.into(), value.into()))
}

impl<T: Choice> Flag for Option<T> {
    type Parsed = Self;

    fn describe(flag: Arg, _: (u32, u32)) -> Arg {
        let short = |word: &'static str| word.strip_prefix("c++");
        let words = T::UNSET.into_iter().chain(T::WORDS.iter().map(|&(word, _)| word));
        let words = words.map(|word| PossibleValue::new(word).aliases(short(word)));
        flag.value_parser(PossibleValuesParser::new(words).map(move |given| {
            let is_given = |word| word == given || short(word) == Some(&given);
            T::WORDS.iter().find(|&&(word, _)| is_given(word)).map(|&(_, value)| value)
        }))
    }

    fn take(&mut self, parsed: Self) {
        *self = parsed;
    }
}

impl Choice for Backend {
    const WORDS: &[(&str, Self)] = &[("nvjitlink", Self::NvJitLink), ("driver", Self::Driver)];
    const UNSET: Option<&str> = Some("auto");
}
