//! What the compiler's PTX says of a kernel or variable, beyond what it uses.

use std::collections::{HashMap, HashSet};

use super::outline::{Item, Outline};
use super::tokens::Tokens;
use crate::bulk;

/// The directives that stand for `__maxnreg__`, `__cluster_dims__`, `__block_size__` and the third
/// value of `__launch_bounds__`.
const OF_ATTRIBUTES: [&str; 6] = [
    ".maxnreg",
    ".explicitcluster",
    ".reqnctapercluster",
    ".maxclusterrank",
    ".reqntid",
    ".blocksareclusters",
];

fn number<T: std::str::FromStr>(token: Option<&[u8]>) -> Option<T> {
    str::from_utf8(token?).ok()?.parse().ok()
}

impl Outline {
    pub(crate) fn text_of(&self, item: &Item) -> &[u8] {
        &self.text.bytes()[item.range.clone()]
    }

    /// The lines of a kernel's head that stand for attributes which the front end does not list.
    pub(crate) fn directives(&self, kernel: &Item) -> Vec<u8> {
        let lines = self.text_of(kernel).split(|&byte| byte == b'\n');
        let is_wanted =
            |line: &&[u8]| OF_ATTRIBUTES.iter().any(|name| line.starts_with(name.as_bytes()));
        Vec::from_iter(lines.take_while(|line| line != b"{").filter(is_wanted)).concat()
    }

    pub(crate) fn alignment(&self, variable: &Item) -> u64 {
        let mut tokens = Tokens::new(self.text_of(variable));
        number(tokens.find(|token| token == b".align").and_then(|_| tokens.next())).unwrap_or(1)
    }
}

/// The number and the name of each file that line information refers to.
pub(crate) fn source_files(ptx: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    after(ptx, ".file\t").filter_map(|mut tokens| {
        let (file, quoted) = (number(tokens.next())?, tokens.next()?);
        Some((file, quoted.get(1..quoted.len() - 1)?))
    })
}

fn after<'a>(ptx: &'a [u8], word: &'static str) -> impl Iterator<Item = Tokens<'a>> {
    bulk::find_iter(ptx, word).map(move |at| Tokens::new(&ptx[at + word.len()..]))
}

/// The lines of each file that line information names.
pub(crate) fn source_lines(ptx: &[u8]) -> Option<Vec<(&[u8], HashSet<usize>)>> {
    let files = source_files(ptx).map(|(number, name)| (number, (name, HashSet::new())));
    let mut files = HashMap::<_, _>::from_iter(files);
    for mut tokens in after(ptx, ".loc\t").chain(after(ptx, "inlined_at ")) {
        files.get_mut(&number(tokens.next())?)?.1.insert(number(tokens.next())?);
    }
    Some(files.into_values().collect())
}
