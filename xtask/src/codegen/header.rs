//! What bindgen does not tell about a header: its macros, and which names are typedefs.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

/// The text of the named headers, without comments or continued lines.
pub(super) fn read(names: &[&str], includes: &[PathBuf]) -> Result<String> {
    let mut text = String::new();
    for name in names {
        let bytes = includes.iter().find_map(|folder| fs::read(folder.join(name)).ok());
        text += &String::from_utf8_lossy(&bytes.with_context(|| format!("{name} is missing"))?);
    }
    Ok(without_comments(&text.replace("\r\n", "\n").replace("\\\n", " ")))
}

fn without_comments(mut text: &str) -> String {
    let mut code = String::new();
    while let Some((before, after)) = text.split_once('/') {
        code += before;
        text = if let Some(comment) = after.strip_prefix('*') {
            comment.split_once("*/").map_or("", |(_, rest)| rest)
        } else if after.starts_with('/') {
            after.find('\n').map_or("", |end| &after[end..])
        } else {
            code.push('/');
            after
        };
    }
    code + text
}

/// The name and body of each macro that has a body and no parameters.
pub(super) fn macros(code: &str) -> impl Iterator<Item = (&str, &str)> {
    code.lines().filter_map(|line| {
        let definition = line.trim().strip_prefix('#')?.trim().strip_prefix("define")?;
        let (name, body) = definition.trim().split_once(char::is_whitespace)?;
        (!name.contains('(')).then_some((name, body.trim()))
    })
}

/// The names that follow a closing brace, as in `typedef struct { .. } name;`.
pub(super) fn names_after_braces(code: &str) -> impl Iterator<Item = &str> {
    code.split('}').skip(1).filter_map(|rest| Some(rest.split_once(';')?.0.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn macros_lose_their_comments() {
        let code = without_comments(
            "#define A (4/2) // two\n/* #define B 1\n*/ # define C 3 /* c */\n#define D(x) x\n#define E\n",
        );
        assert_eq!(macros(&code).collect::<Vec<_>>(), [("A", "(4/2)"), ("C", "3")]);
    }
}
