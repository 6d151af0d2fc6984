//! Some items of a module, written as a module of their own.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::lines::{LineTables, NewLineTables};
use super::outline::{FRESH_NAME, Item, ItemKind, Outline};
use super::tokens::{NameFilter, Tokens};
use crate::bulk;
use crate::format::Linkage;

/// A part of a PTX module that can be compiled alone, such as one kernel with all that it uses.
#[derive(Clone, Debug)]
pub(crate) struct Excerpt {
    outline: Arc<Outline>,
    /// Indexes into the outline's items, ascending.
    places: Vec<usize>,
}

/// For each line of a text that we wrote, where it starts in its module.
pub(crate) struct Lines<'a> {
    source: &'a [u8],
    origins: Vec<usize>,
}

impl Lines<'_> {
    /// The line of the module. Both count from 1.
    pub(crate) fn original(&self, line: usize) -> Option<usize> {
        let origin = *self.origins.get(line.checked_sub(1)?)?;
        Some(bulk::memchr_iter(b'\n', &self.source[..origin]).count() + 1)
    }
}

impl Excerpt {
    /// An excerpt of the items at `places`, and of all items that act on every kernel.
    pub(crate) fn new(outline: &Arc<Outline>, places: impl IntoIterator<Item = usize>) -> Self {
        let is_setting = |&place: &usize| outline.items[place].kind == ItemKind::Setting;
        let settings = (0..outline.items.len()).filter(is_setting);
        let mut places = Vec::from_iter(settings.chain(places));
        places.sort_unstable();
        places.dedup();
        places.retain(|&place| !outline.items[place].is_line_table());
        Self { outline: outline.clone(), places }
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = &Item> + Clone {
        self.places.iter().map(|&place| &self.outline.items[place])
    }

    /// The module's text without the other items. Every line keeps its number.
    pub(crate) fn in_place(&self) -> Vec<u8> {
        let (source, mut text, mut end) = (self.outline.text.bytes(), Vec::new(), 0);
        let tables = self.outline.items.iter().filter(|item| item.is_line_table());
        let mut items = Vec::from_iter(self.items().chain(tables));
        items.sort_by_key(|item| item.range.start);
        for item in items {
            let lines = bulk::memchr_iter(b'\n', &source[end..item.range.start]).count();
            text.extend(std::iter::repeat_n(b'\n', lines).chain(*b" "));
            text.extend_from_slice(&source[item.range.clone()]);
            end = item.range.end;
        }
        text.push(b'\n');
        text
    }

    /// A text that does not change with the rest of the module: it has no comments, and its labels,
    /// literals and source files are numbered in the order of their use.
    pub(crate) fn canonical(&self) -> (Vec<u8>, Lines<'_>) {
        let (items, source) = (&self.outline.items, self.outline.text.bytes());
        let mut count = 0..;
        let mut fresh = || format!("{FRESH_NAME}{}", count.next().unwrap_or(0_u64));
        let (mut writer, mut literals) = (Writer::default(), HashMap::new());
        let tables = LineTables::of(&self.outline);
        for item in self.items().filter(|item| item.kind != ItemKind::Literal) {
            let mut names = HashMap::new();
            let used = item.content.uses.iter().map(|&place| &items[place]);
            for literal in used.filter(|used| used.kind == ItemKind::Literal) {
                let old = literal.name().as_bytes();
                let new = literals.entry(old).or_insert_with(|| {
                    let new = fresh();
                    writer.write(source, &tables, literal, &HashMap::from([(old, new.clone())]));
                    new
                });
                names.insert(old, new.clone());
            }
            for name in &item.content.private_names {
                names.entry(&source[name.clone()]).or_insert_with(&mut fresh);
            }
            writer.write(source, &tables, item, &names);
        }
        let origins = std::mem::take(&mut writer.origins);
        (writer.finish(), Lines { source, origins })
    }
}

/// One module, of `parts` that one compiler made of the `whole` program, and that share no state.
/// `rest` has the variables that only the host uses, and may repeat those that they point to.
///
/// The compiler may give one name to different things in two parts, so each part keeps its own
/// under a new name. `None` if a name can't be told apart in that way.
pub(crate) fn join(whole: &Outline, parts: &[Excerpt], rest: Option<&Excerpt>) -> Option<Vec<u8>> {
    let all = Vec::from_iter(parts.iter().chain(rest));
    let tables = Vec::from_iter(all.iter().map(|part| LineTables::of(&part.outline)));
    let (mut writer, mut taken) = (Writer::default(), HashSet::new());
    let mut write = |index: usize, item: &Item, names: &HashMap<&[u8], String>| {
        writer.write(all[index].outline.text.bytes(), &tables[index], item, names);
    };
    let first = parts.first()?;
    for directive in first.items().filter(|item| item.names.is_empty()) {
        write(0, directive, &HashMap::new());
    }
    // The order of the arrays of dynamic shared memory decides where `ptxas` puts them.
    let settings = whole.items.iter().filter(|item| item.kind == ItemKind::Setting);
    for array in settings.filter(|item| !item.names.is_empty()) {
        let numbered = parts.iter().zip(0..);
        let mut items =
            numbered.flat_map(|(part, index)| part.items().map(move |item| (index, item)));
        if let Some((index, item)) = items.find(|(_, item)| item.names == array.names) {
            write(index, item, &HashMap::new());
            taken.extend(&item.names);
        }
    }

    for (index, part) in all.iter().enumerate() {
        let mut names = HashMap::new();
        for item in part.items().filter(|item| item.is_definition) {
            let is_state = matches!(item.kind, ItemKind::Global | ItemKind::Constant);
            for name in item.names.iter().filter(|name| taken.contains(name)) {
                match (is_state, index == parts.len()) {
                    (true, true) if !item.is_unnamed() => continue,
                    (true, true) => return None,
                    (true, false) if item.linkage != Linkage::Local => return None,
                    _ => names.insert(name.as_bytes(), format!("{name}$share{index}")),
                };
            }
        }
        let is_new = |name: &String| !taken.contains(name) || names.contains_key(name.as_bytes());
        let new = part.items().filter(|item| item.names.first().is_some_and(is_new));
        new.for_each(|item| write(index, item, &names));
        taken.extend(part.items().flat_map(|item| &item.names));
    }
    Some(writer.finish())
}

#[derive(Default)]
struct Writer<'a> {
    text: Vec<u8>,
    origins: Vec<usize>,
    tables: NewLineTables<'a>,
}

impl<'a> Writer<'a> {
    fn finish(mut self) -> Vec<u8> {
        self.tables.finish(&mut self.text);
        self.text
    }

    /// Writes its tokens, with one blank or newline for whatever parts them, and these new `names`.
    fn write(
        &mut self,
        source: &'a [u8],
        old: &LineTables<'a>,
        item: &Item,
        names: &HashMap<&[u8], String>,
    ) {
        let (Self { text, origins, tables }, mut previous) = (self, &b""[..]);
        let mut filter = NameFilter::default();
        names.keys().for_each(|name| filter.add(name));
        let (mut tokens, mut end) = (Tokens::within(source, item.range.clone()), item.range.start);
        origins.push(end);
        while let Some(token) = tokens.next() {
            let start = tokens.offset() - token.len();
            if start > end && bulk::memchr(b'\n', &source[end..start]).is_some() {
                text.push(b'\n');
                origins.push(start);
            } else if start > end {
                text.push(b' ');
            }
            let may_be_name = filter.may_have(token) && !tokens.touches(b'.');
            let name = may_be_name.then(|| names.get(token)).flatten();
            match old.reference(previous, token) {
                Some(reference) => tables.refer(reference, text),
                None => text.extend_from_slice(name.map_or(token, String::as_bytes)),
            }
            (end, previous) = (tokens.offset(), token);
        }
        text.push(b'\n');
    }
}
