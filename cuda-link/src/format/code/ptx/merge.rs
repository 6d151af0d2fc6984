//! One module from the kernels of several that `cicc` made of one source.
//!
//! The text depends only on the kernels and variables, not on which module gave each. So a source
//! that was compiled whole gives the same text as one that was divided. It follows the compiler's
//! own order and numbers as far as those can be known.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Write;

use memchr::memmem;

use super::fragment::{Fragment, Gap, Literal, Numbering, literal_stem};
use super::lines::NewLineTables;
use super::outline::{Item, ItemKind, Outline};
use crate::format::Linkage;

/// A module, and the kernels to take from it.
pub(crate) type Part<'a> = (&'a Outline, HashSet<&'a str>);

/// A function or variable that goes into the result.
struct Entity<'a> {
    item: &'a Item,
    fragment: Fragment<'a>,
    uses: Vec<&'a str>,
    /// Whether a kernel of its part uses it. The optimiser may raise a variable's alignment then.
    is_used: bool,
}

type Entities<'a> = BTreeMap<&'a str, Entity<'a>>;

/// `position` tells where the source has a name. The error says why there can be no such text.
pub(crate) fn merge(
    parts: &[Part],
    position: &dyn Fn(&str) -> Option<usize>,
) -> Result<Vec<u8>, String> {
    let mut entities = Entities::new();
    parts.iter().try_for_each(|part| gather(part, &mut entities))?;
    let header = parts.first().and_then(|(outline, _)| header(outline)).ok_or(UNKNOWN)?;
    if parts.iter().any(|(outline, _)| self::header(outline) != Some(header)) {
        return Err("the shares have different headers".into());
    }
    let is_dynamic = |entity: &&Entity| entity.item.kind == ItemKind::Setting;
    let alignments = entities.values().filter(is_dynamic).map(|entity| {
        let mut words = entity.fragment.parts[0].0.split(|&byte| byte == b' ');
        words.find(|word| word == b".align").and(words.next())
    });
    if HashSet::<_>::from_iter(alignments).len() > 1 {
        return Err("the order of its arrays of dynamic shared memory matters".into());
    }
    Ok(write(header, &entities, position))
}

const UNKNOWN: &str = "its PTX has a form that is not known here";

/// The banner and the three directives that every module starts with.
fn header(outline: &Outline) -> Option<&[u8]> {
    let mut settings = outline.items.iter().filter(|item| item.kind == ItemKind::Setting);
    let end = settings.nth(2)?.range.end;
    settings.all(|item| !item.names.is_empty()).then(|| &outline.text.bytes()[..end])
}

fn gather<'a>((outline, kernels): &'a Part, entities: &mut Entities<'a>) -> Result<(), String> {
    let (items, numbering) = (&outline.items, Numbering::of(outline).ok_or(UNKNOWN)?);
    let is_own = |item: &Item| item.is_kernel() && kernels.contains(item.name());
    let uses = items
        .iter()
        .flat_map(|user| user.content.uses.iter().map(move |&used| (user, &items[used])));
    let named: HashSet<&str> =
        uses.filter(|(user, used)| user.names != used.names).map(|(_, used)| used.name()).collect();
    let is_kept_anyway = |item: &Item| match item.kind {
        ItemKind::Global | ItemKind::Constant => item.is_definition && literal_stem(item).is_none(),
        // One that nothing names is there because the source says `used`.
        ItemKind::Function => {
            item.is_definition && (item.linkage != Linkage::Local || !named.contains(item.name()))
        }
        _ => false,
    };
    let defined: HashSet<&str> =
        items.iter().filter(|item| item.is_definition).map(Item::name).collect();
    let is_entity = |item: &Item| {
        literal_stem(item).is_none() && (item.is_definition || !defined.contains(item.name()))
    };
    let mut seen = HashSet::new();
    for (is_used, is_root) in [(true, &is_own as &dyn Fn(&Item) -> bool), (false, &is_kept_anyway)]
    {
        let roots = (0..items.len()).filter(|&place| is_root(&items[place]));
        let mut pending = Vec::from_iter(roots.filter(|&place| seen.insert(place)));
        while let Some(item) = pending.pop().map(|place| &items[place]) {
            let used = || item.content.uses.iter().copied().filter(|&used| is_entity(&items[used]));
            pending.extend(used().filter(|&place| seen.insert(place)));
            let uses = used().map(|place| items[place].name()).filter(|name| *name != item.name());
            let names_a_kernel =
                |place: usize| items[place].is_kernel() && items[place].names != item.names;
            if item.names.len() != 1 || used().any(names_a_kernel) {
                return Err(format!("{} names a kernel, or is several variables", item.name()));
            }
            let fragment = numbering.fragment(item).ok_or(UNKNOWN)?;
            match entities.get(item.name()) {
                Some(known) if known.is_used && !is_used => {}
                Some(known) if known.is_used == is_used && known.fragment != fragment => {
                    return Err(format!("{} differs between the shares", item.name()));
                }
                _ => {
                    let entity = Entity { item, fragment, uses: uses.collect(), is_used };
                    entities.insert(item.name(), entity);
                }
            }
        }
    }
    Ok(())
}

fn write(header: &[u8], entities: &Entities, position: &dyn Fn(&str) -> Option<usize>) -> Vec<u8> {
    let sorted = |wanted: &dyn Fn(&Item) -> bool| {
        let mut found = Vec::from_iter(entities.values().filter(|entity| wanted(entity.item)));
        found.sort_by_cached_key(|entity| position(entity.item.name()).unwrap_or(usize::MAX));
        found
    };
    let functions = sorted(&|item| item.is_code() && item.is_definition);
    let mut writer = Writer::default();
    for variable in
        sorted(&|item| !item.is_code() && item.is_definition && position(item.name()).is_some())
    {
        writer.declare(variable, entities);
    }
    for function in &functions {
        writer.declare(function, entities);
    }
    for entity in entities.values() {
        writer.declare(entity, entities);
    }

    let mut text = [header, b"\n\n", &writer.prototypes.concat()].concat();
    text.append(&mut writer.variables);
    text.push(b'\n');
    for (number, function) in functions.iter().enumerate() {
        writer.fill(&function.fragment, number, &mut text);
        text.push(b'\n');
    }
    writer.lines.finish(&mut text);
    text
}

#[derive(Default)]
struct Writer<'a> {
    declared: HashSet<&'a str>,
    prototypes: Vec<Vec<u8>>,
    variables: Vec<u8>,
    literals: HashMap<&'a Literal, String>,
    lines: NewLineTables<'a>,
    calls: u32,
}

impl<'a> Writer<'a> {
    /// Declares an entity, after the data that it uses. A function needs only a prototype.
    fn declare(&mut self, entity: &'a Entity, entities: &'a Entities) {
        let Entity { item, fragment, uses, .. } = entity;
        if !self.declared.insert(item.name()) {
            return;
        }
        let used = uses.iter().filter_map(|name| entities.get(name));
        used.filter(|used| !used.item.is_code()).for_each(|used| self.declare(used, entities));
        for (_, gap) in &fragment.parts {
            if let Some(Gap::Literal(literal)) = gap {
                self.declare_literal(literal);
            }
        }
        let start = fragment.parts[0].0;
        if item.kind == ItemKind::Function {
            let head = memmem::find(start, b"\n{").map(|end| [&start[..end], b"\n;"].concat());
            self.prototypes.push([&head.unwrap_or(start.into())[..], b"\n"].concat());
        } else if !item.is_code() {
            let mut text = std::mem::take(&mut self.variables);
            self.fill(fragment, 0, &mut text);
            text.push(b'\n');
            self.variables = text;
        }
    }

    fn declare_literal(&mut self, literal: &'a Literal) {
        if !self.literals.contains_key(literal) {
            let name = format!("{}${}", literal.stem, self.literals.len());
            let [before, after] = &literal.around;
            self.variables.extend([before, name.as_bytes(), after, b"\n"].concat());
            self.literals.insert(literal, name);
        }
    }

    fn fill(&mut self, fragment: &'a Fragment, function: usize, text: &mut Vec<u8>) {
        let first_call = self.calls;
        for (before, gap) in &fragment.parts {
            text.extend_from_slice(before);
            let _ = match gap {
                None => Ok(()),
                Some(Gap::Function) => write!(text, "{function}"),
                Some(Gap::Call(call)) => {
                    self.calls = self.calls.max(first_call + call + 1);
                    write!(text, "{}", first_call + call)
                }
                Some(Gap::Literal(literal)) => {
                    write!(text, "{}", self.literals.get(literal).map_or("", String::as_str))
                }
                Some(Gap::Line(reference)) => {
                    self.lines.refer(*reference, text);
                    Ok(())
                }
            };
        }
    }
}
