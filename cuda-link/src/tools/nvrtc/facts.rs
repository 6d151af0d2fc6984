//! What compiling C++ tells beyond the code.

use std::path::PathBuf;

use crate::cache::Moves;

/// What compiling some sources has told of them.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct SourceFacts {
    /// Each expression, with its name in the code.
    pub(crate) real_names: Vec<(String, String)>,
    #[serde(with = "crate::any_path::list")]
    pub(crate) included_files: Vec<PathBuf>,
}

impl SourceFacts {
    pub(crate) fn real_name(&self, expression: &str) -> Option<&str> {
        let letters = |text: &str| text.replace(char::is_whitespace, "");
        let is_wanted = |(known, _): &&(String, String)| letters(known) == letters(expression);
        self.real_names.iter().find(is_wanted).map(|(_, name)| &**name)
    }

    pub(crate) fn relocate(&mut self, moves: &Moves) {
        self.included_files.iter_mut().for_each(|file| moves.path(file));
        self.included_files.sort();
    }

    pub(crate) fn add(&mut self, more: &Self) {
        let new = more.real_names.iter().filter(|name| !self.real_names.contains(name));
        self.real_names.extend(Vec::from_iter(new.cloned()));
        self.included_files.extend_from_slice(&more.included_files);
        self.included_files.sort();
        self.included_files.dedup();
    }
}
