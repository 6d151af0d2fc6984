//! What `link` and `compile` tell of CUDA C++.

use std::path::PathBuf;

use serde_json::Value;

use crate::output::{self, Output};

/// Tells the name in the code of each of `expressions`, and adds those and the headers to `json`.
pub(crate) fn describe<'a>(
    json: &mut Value,
    expressions: &[String],
    real_name: impl Fn(&str) -> Option<&'a str>,
    headers: &[PathBuf],
    output: &Output,
) {
    let names = expressions.iter().filter_map(|text| Some((text, real_name(text)?)));
    names.clone().for_each(|(text, name)| output.remark(&format!("{text} is {name}")));
    json["real_names"] = names.collect();
    json["included_files"] = headers.iter().map(|file| output::path(file)).collect();
}
