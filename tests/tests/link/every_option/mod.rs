//! Every option that the help of `link` and `compile` shows takes effect on every route, or is refused.

mod effects;
mod stage;
mod table;

use std::collections::BTreeSet;

use self::stage::{Run, Stage};
use self::table::{ALREADY_SO, Effect, OPTIONS};
use crate::support::need;

/// How `compile` refuses any flag for C++ where there is none.
const FOR_CPP: &str = "a flag for CUDA C++";

/// The long names in the command's help.
fn options_of(verb: &str) -> BTreeSet<String> {
    let help = tests::python::printed(tests::command().args([verb, "--help"]));
    let name = |line: &str| {
        let (short, long) = line.trim_start().split_once("--")?;
        let is_heading = short.is_empty() || short.starts_with('-') && short.len() == "-x, ".len();
        is_heading.then(|| long.split([' ', '[']).next().unwrap().to_owned())
    };
    help.lines().filter(|line| !line.starts_with("          ")).filter_map(name).collect()
}

/// Tries each option on each route. Gives the names of those that took effect somewhere.
fn try_all(stage: &Stage, verb: &str, routes: &[(&str, &str)]) -> BTreeSet<&'static str> {
    let (shown, mut effective, mut faults) = (options_of(verb), BTreeSet::new(), Vec::new());
    for &(words, route) in routes {
        let plain = stage.run(words);
        if plain.output.is_err() || plain.route() != route {
            faults.push(format!("{words} is {:?}: {:?}", plain.route(), plain.output.err()));
            continue;
        }
        for (name, effect, other_words) in OPTIONS.iter().filter(|row| shown.contains(row.0)) {
            let with = |value: &str| stage.run(&format!("{words} --{name}{value}"));
            let is_already_so = |value| ALREADY_SO.contains(&&*format!("{words} --{name}{value}"));
            let mut judge = |value: &'static str, run: &Run, differs: bool| match &run.output {
                Ok(_) if is_already_so(value) => assert!(!differs, "{words} --{name}{value}"),
                Ok(_) if differs => drop(effective.insert(*name)),
                Ok(_) => faults.push(format!("{words} --{name}{value} changes nothing")),
                Err(error) => {
                    let error = error.to_lowercase().replace('_', "-");
                    let names_it =
                        |word: &&str| error.contains(&word.to_lowercase().replace('_', "-"));
                    if !other_words.iter().chain([name, &FOR_CPP]).any(names_it) {
                        faults.push(format!("{words} --{name}{value} fails unnamed: {error}"));
                    }
                }
            };
            match effect {
                // The route's own words have it, and their effect is the route.
                Effect::Code([""]) if words.contains(&format!("--{name}")) => {}
                Effect::Code(values) => {
                    for value in *values {
                        let run = with(value);
                        judge(value, &run, run.code() != plain.code());
                    }
                }
                Effect::Flags(value) => {
                    let run = with(value);
                    judge(value, &run, run.flags() != plain.flags() || run.code() != plain.code());
                }
                Effect::Route(values) => {
                    let runs = values.map(with);
                    for (value, run) in values.iter().zip(&runs) {
                        judge(value, run, runs[0].route() != runs[1].route());
                    }
                }
                Effect::Other(_) => {}
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    effective
}

/// No option passes by being refused everywhere.
fn check_command(verb: &str, routes: &[(&str, &str)]) {
    let stage = need!(Stage::new("13.0"));
    let (shown, effective) = (options_of(verb), try_all(&stage, verb, routes));
    let compared = OPTIONS.iter().filter(|(_, effect, _)| !matches!(effect, Effect::Other(_)));
    let compared = compared.map(|row| row.0).filter(|name| shown.contains(*name));
    assert_eq!(effective, compared.collect());
}

#[test]
fn the_table_has_exactly_the_options_of_the_help() {
    let shown = &options_of("link") | &options_of("compile");
    assert_eq!(shown, OPTIONS.iter().map(|row| row.0.to_owned()).collect());
}

#[test]
fn each_option_of_link_changes_each_route_or_is_refused() {
    check_command("link", table::LINK_ROUTES);
}

#[test]
fn each_option_of_compile_changes_each_route_or_is_refused() {
    check_command("compile", table::COMPILE_ROUTES);
}

#[test]
fn each_option_reaches_the_driver_or_is_refused() {
    let stage = need!(Stage::new("13.0").and_then(Stage::with_driver));
    assert!(try_all(&stage, "link", table::DRIVER_ROUTES).contains("max-registers"));
}

#[test]
fn each_option_changes_tile_ir_or_is_refused() {
    assert!(try_all(&need!(Stage::new("13.5")), "link", table::TILE_ROUTES).contains("line-info"));
}

#[test]
fn the_other_options_have_their_effects() {
    for verb in ["link", "compile"] {
        let (stage, shown) = (need!(Stage::new("13.0")), options_of(verb));
        for (_, effect, _) in OPTIONS.iter().filter(|row| shown.contains(row.0)) {
            if let Effect::Other(check) = effect {
                check(&stage, verb);
            }
        }
    }
}
