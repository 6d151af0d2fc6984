//! What `link` and `compile` tell of CUDA C++.

use std::path::PathBuf;

use serde_json::Value;

use crate::output::{self, Output};

/// Expressions, each with its name in the code.
type Names<'a> = Vec<(&'a str, &'a str)>;

pub(crate) fn real_names<'a>(
    expressions: &'a [String],
    find: impl Fn(&str) -> Option<&'a str>,
) -> Names<'a> {
    expressions.iter().filter_map(|expression| Some((&**expression, find(expression)?))).collect()
}

pub(crate) fn show(names: &Names, output: &Output) {
    for (expression, name) in names.iter().filter(|_| !output.is_json()) {
        output.note(&format!("{expression} is {name}"));
    }
}

pub(crate) fn described(mut json: Value, names: &Names, files: &[PathBuf]) -> Value {
    json["real_names"] = names.iter().copied().collect();
    json["included_files"] = files.iter().map(|file| output::path(file)).collect();
    json
}
