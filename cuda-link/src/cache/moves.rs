//! Putting today's names and paths in a result that was made under others.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::renumbering::Renumbering;

/// What a cache can hold.
pub(crate) trait Stored:
    Serialize + DeserializeOwned + Clone + Send + Sync + 'static
{
    /// Updates each name and path in it. `None` if that can't be done for sure, which is a miss.
    fn relocate(&mut self, _: &Moves) -> Option<()> {
        Some(())
    }
}

/// The names and paths of one request. No key has them, so two with one key may differ here.
#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Labels {
    pub(crate) names: Vec<String>,
    /// Files and folders, all absolute.
    #[serde(with = "crate::any_path::list")]
    pub(crate) paths: Vec<PathBuf>,
}

/// Pairs of what something was called and what it is called now.
pub(crate) struct Moves {
    names: Vec<(String, String)>,
    paths: HashMap<PathBuf, PathBuf>,
    /// The names and the paths again, as they would stand in a log.
    words: Vec<(String, String)>,
    pub(crate) lines: Renumbering,
}

impl Moves {
    /// This fails if two inputs that shared a name no longer do, since a log could mean either.
    pub(crate) fn between(then: &Labels, now: &Labels) -> Option<Self> {
        let names = Vec::from_iter(then.names.iter().cloned().zip(now.names.iter().cloned()));
        let mut meanings = HashMap::new();
        names.iter().all(|(old, new)| *meanings.entry(old).or_insert(new) == new).then_some(())?;
        let paths = Vec::from_iter(then.paths.iter().cloned().zip(now.paths.iter().cloned()));
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let spelled = paths.iter().map(|(old, new)| (text(old), text(new)));
        let words = names.iter().cloned().chain(spelled).collect();
        Some(Self {
            words,
            names,
            lines: Renumbering::default(),
            paths: paths.into_iter().rev().collect(),
        })
    }

    /// Updates the name of an input, or of a member of one as in `libm.a(sin.o)`.
    pub(crate) fn name(&self, name: &mut String) {
        let fits = |(old, _): &&(String, String)| {
            name.strip_prefix(old).is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
        };
        let exact = self.names.iter().find(|(old, _)| old == name);
        let longest = || self.words.iter().rev().filter(fits).max_by_key(|(old, _)| old.len());
        if let Some((old, new)) = exact.or_else(longest) {
            name.replace_range(..old.len(), new);
        }
    }

    /// Updates the path of a tool or a header. The deepest folder counts, and of equals the first.
    pub(crate) fn path(&self, path: &mut PathBuf) {
        let moved = |old| Some((path.strip_prefix(old).ok()?, self.paths.get(old)?));
        if let Some((rest, new)) = path.ancestors().find_map(moved) {
            *path = if rest == Path::new("") { new.clone() } else { new.join(rest) };
        }
    }

    /// Updates a log. That fails if it has an old name that could also be a word or a number.
    pub(crate) fn text(&self, text: &mut String) -> Option<()> {
        let is_vague =
            |name: &str| !(name.contains(['.', '/', '\\']) && name.contains(char::is_alphabetic));
        let shows = |name: &str| text.match_indices(name).any(|(at, _)| is_word(text, at, name));
        if self.names.iter().any(|(old, new)| old != new && is_vague(old) && shows(old)) {
            return None;
        }
        *text = self.lines.log(&replace_words(text, &self.words))?;
        Some(())
    }

    pub(crate) fn texts<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) -> Option<()> {
        texts.into_iter().try_for_each(|text| self.text(text))
    }
}

/// Whether the `word` at `at` is a whole name, a whole path, or the folders that a path starts with.
fn is_word(text: &str, at: usize, word: &str) -> bool {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
    let (before, after) = (&text[..at], &text[at + word.len()..]);
    let is_separator = |letter: char| "/\\".contains(letter);
    let is_folder = Path::new(word).has_root();
    !before.ends_with(|letter| is_in_name(letter) || is_separator(letter) || letter == '.')
        && !after.strip_prefix('.').unwrap_or(after).starts_with(is_in_name)
        && (is_folder || !after.starts_with(is_separator))
}

/// Replaces whole names and paths, all at once. The longest counts, and of equals the first.
pub(crate) fn replace_words(text: &str, pairs: &[(String, String)]) -> String {
    let places = pairs.iter().filter(|(old, _)| !old.is_empty()).flat_map(|pair| {
        let starts = text.match_indices(&pair.0).map(|(at, _)| at);
        starts.filter(|&at| is_word(text, at, &pair.0)).map(move |at| (at, pair))
    });
    let mut places = Vec::from_iter(places);
    places.sort_by_key(|(at, (old, _))| (*at, std::cmp::Reverse(old.len())));
    let (mut replaced, mut done) = (String::new(), 0);
    for (at, (old, new)) in places {
        if let Some(between) = text.get(done..at) {
            replaced.extend([between, new]);
            done = at + old.len();
        }
    }
    replaced + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(names: &[&str], paths: &[&str]) -> Labels {
        let names = names.iter().map(|&name| name.into()).collect();
        Labels { names, paths: paths.iter().map(Into::into).collect() }
    }

    #[test]
    fn only_whole_names_and_paths_change_and_each_only_once() {
        let then = labels(&["a.ptx", "b.ptx", "k"], &["/p", "/p/cuda"]);
        let moves =
            Moves::between(&then, &labels(&["b.ptx", "a.ptx", "q"], &["/x", "/y"])).unwrap();
        let mut text = "a.ptx, b.ptx. data.ptx a.ptx.o /o/a.ptx /p/h.h /p/cuda/c.h /pp /o/p".into();
        moves.text(&mut text).unwrap();
        assert_eq!(text, "b.ptx, a.ptx. data.ptx a.ptx.o /o/a.ptx /x/h.h /y/c.h /pp /o/p");
        assert_eq!(moves.text(&mut "the kernel k spills".into()), None);

        let (mut name, mut path) = ("k(member.o)".into(), "/p/cuda/c.h".into());
        moves.name(&mut name);
        moves.path(&mut path);
        assert_eq!((&*name, &*path), ("q(member.o)", Path::new("/y/c.h")));
    }

    #[test]
    fn a_name_that_meant_two_inputs_cant_be_moved_apart() {
        assert!(Moves::between(&labels(&["a", "a"], &[]), &labels(&["b", "b"], &[])).is_some());
        assert!(Moves::between(&labels(&["a", "a"], &[]), &labels(&["a", "b"], &[])).is_none());
    }
}
