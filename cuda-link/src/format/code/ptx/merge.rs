//! One module from the kernels of several that `cicc` made of one source.
//!
//! The text depends only on the kernels and variables, not on which module gave each. So a source
//! that was compiled whole gives the same text as one that was divided. It follows the compiler's
//! own order and numbers as far as those can be known.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Write;

use super::fragment::{Fragment, Gap, Literal, Numbering};
use super::lines::NewLineTables;
use super::outline::{Item, ItemKind, Outline};
use crate::bulk;
use crate::format::Linkage;

/// A module that kernels can be taken from.
pub(crate) struct Mergeable<'a> {
    outline: &'a Outline,
    header: &'a [u8],
    numbering: Numbering<'a>,
    defined: HashSet<&'a str>,
    /// The variables and functions that it has whether or not a kernel uses them.
    kept: Vec<usize>,
}

/// A module, and which of its kernels, variables and unused functions to take, by their names.
pub(crate) type Part<'a> = (&'a Mergeable<'a>, &'a dyn Fn(&str) -> bool);

/// A function or variable that goes into the result.
struct Entity<'a> {
    item: &'a Item,
    fragment: Fragment<'a>,
    uses: Vec<&'a str>,
}

type Entities<'a> = BTreeMap<&'a str, Entity<'a>>;

/// `position` tells where the source has a name. The error says why there can be no such text.
pub(crate) fn merge(
    parts: &[Part],
    position: &dyn Fn(&str) -> Option<usize>,
) -> Result<Vec<u8>, String> {
    let mut entities = Entities::new();
    parts.iter().try_for_each(|part| gather(part, &mut entities))?;
    let header = parts.first().ok_or(UNKNOWN)?.0.header;
    if parts.iter().any(|(module, _)| module.header != header) {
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

impl<'a> Mergeable<'a> {
    pub(crate) fn of(outline: &'a Outline) -> Result<Self, String> {
        let items = &outline.items;
        // The banner and three directives start every module.
        let mut settings = items.iter().filter(|item| item.kind == ItemKind::Setting);
        let header = &outline.text.bytes()[..settings.nth(2).ok_or(UNKNOWN)?.range.end];
        let numbering =
            Numbering::of(outline).filter(|_| settings.all(|item| !item.names.is_empty()));
        let uses = items
            .iter()
            .flat_map(|user| user.content.uses.iter().map(move |&used| (user, &items[used])));
        let named: HashSet<&str> = uses
            .filter(|(user, used)| user.names != used.names)
            .map(|(_, used)| used.name())
            .collect();
        let is_kept = |item: &Item| match item.kind {
            ItemKind::Global | ItemKind::Constant => {
                item.literal_stem().is_none() && !item.is_table()
            }
            // One that nothing names is there because the source says `used`.
            ItemKind::Function => item.linkage != Linkage::Local || !named.contains(item.name()),
            _ => false,
        };
        let definitions = || (0..items.len()).filter(|&place| items[place].is_definition);
        Ok(Self {
            outline,
            header,
            numbering: numbering.ok_or(UNKNOWN)?,
            defined: definitions().map(|place| items[place].name()).collect(),
            kept: definitions().filter(|&place| is_kept(&items[place])).collect(),
        })
    }

    pub(crate) fn kept(&self) -> &[usize] {
        &self.kept
    }

    pub(crate) fn defines(&self, name: &str) -> bool {
        self.defined.contains(name)
    }
}

fn gather<'a>((module, is_wanted): &Part<'a>, entities: &mut Entities<'a>) -> Result<(), String> {
    let Mergeable { outline: outline @ Outline { items, .. }, numbering, defined, kept, .. } =
        module;
    let is_entity = |item: &Item| {
        item.literal_stem().is_none() && (item.is_definition || !defined.contains(item.name()))
    };
    let kernels = Vec::from_iter((0..items.len()).filter(|&place| items[place].is_kernel()));
    let mut seen = HashSet::new();
    for roots in [&kernels, kept] {
        let roots = roots.iter().copied().filter(|&place| is_wanted(items[place].name()));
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
            let fragment = numbering
                .fragment(item)
                .filter(|_| has_known_head(outline, item))
                .ok_or(UNKNOWN)?;
            let entity = Entity { item, fragment, uses: uses.collect() };
            match entities.get(item.name()) {
                Some(known) if known.fragment != entity.fragment => {
                    return Err(format!("{} differs between the shares", item.name()));
                }
                _ => _ = entities.insert(item.name(), entity),
            }
        }
    }
    Ok(())
}

/// Whether we know, of each directive of a function, if its prototype has that too.
fn has_known_head(outline: &Outline, item: &Item) -> bool {
    let lines = outline.text_of(item).split(|&byte| byte == b'\n').skip(1);
    let mut directives =
        lines.take_while(|line| line != b"{").filter(|line| line.starts_with(b"."));
    let is_known = |line: &[u8]| {
        [".noreturn", ".local_maxnreg"].iter().any(|name| line.starts_with(name.as_bytes()))
    };
    item.kind != ItemKind::Function || directives.all(is_known)
}

fn write(header: &[u8], entities: &Entities, position: &dyn Fn(&str) -> Option<usize>) -> Vec<u8> {
    let sorted = |wanted: &dyn Fn(&Item) -> bool| {
        let mut found = Vec::from_iter(entities.values().filter(|entity| wanted(entity.item)));
        found.sort_by_cached_key(|entity| position(entity.item.name()).unwrap_or(usize::MAX));
        found
    };
    let functions = sorted(&|item| item.is_code() && item.is_definition);
    let mut writer = Writer::default();
    let variables = sorted(&|item| !item.is_code() && position(item.name()).is_some());
    let variables = variables.into_iter().map(|variable| (variable.item.name(), Some(variable)));
    let demoted = functions.iter().flat_map(|function| demoted(&function.fragment));
    let mut variables = Vec::from_iter(variables.chain(demoted.map(|name| (name, None))));
    variables.sort_by_cached_key(|(name, _)| position(name));
    for (name, variable) in variables {
        match variable {
            Some(variable) => writer.declare(variable, entities),
            None => writer.variables.extend(format!("// {name} has been demoted\n").bytes()),
        }
    }
    for function in &functions {
        writer.declare(function, entities);
    }
    for entity in entities.values() {
        writer.declare(entity, entities);
    }

    let announcement = |function: &Entity| match function.item.linkage {
        Linkage::Strong => format!("\t// .globl\t{}\n", function.item.name()),
        _ => String::new(),
    };
    let first = functions.first().map(|first| announcement(first)).unwrap_or_default();
    let mut text = [header, b"\n\n", first.as_bytes(), &writer.prototypes.concat()].concat();
    text.append(&mut writer.variables);
    text.push(b'\n');
    for (number, function) in functions.iter().enumerate() {
        text.extend(announcement(function).bytes().filter(|_| number > 0));
        writer.fill(&function.fragment, number, &mut text);
        text.push(b'\n');
    }
    // The compiler for targets before sm_100 ends with a blank line.
    text.extend(bulk::find(header, b"NVVM 7.").map(|_| b'\n'));
    writer.lines.finish(&mut text);
    text
}

/// The declaration of the function that has this head. Only its definition may limit its registers.
fn prototype(head: &[u8]) -> Option<Vec<u8>> {
    let mut lines =
        head.split(|&byte| byte == b'\n').filter(|line| !line.starts_with(b".local_maxnreg"));
    let first = lines.next()?;
    let (name, bracket) = first.split_at(memchr::memrchr(b'(', first)?);
    Some(Vec::from_iter([name, bracket].into_iter().chain(lines).chain([&b";"[..]])).join(&b'\n'))
}

/// The arrays of shared memory that the compiler has moved into a function.
fn demoted<'a>(function: &Fragment<'a>) -> Vec<&'a str> {
    const BEFORE: &[u8] = b"// demoted variable\n";
    let name = |rest: &'a [u8]| {
        let declaration = &rest[..memchr::memchr2(b'[', b';', rest)?];
        str::from_utf8(declaration.rsplit(|&byte| byte == b' ').next()?).ok()
    };
    let texts = function.parts.iter().map(|(text, _)| *text);
    let rests = texts.flat_map(|text| bulk::find_iter(text, BEFORE).map(|at| &text[at..]));
    rests.filter_map(name).collect()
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
            let head = bulk::find(start, b"\n{").and_then(|end| prototype(&start[..end]));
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
            let name = match (
                literal.stem,
                self.literals.keys().filter(|other| other.stem == literal.stem).count(),
            ) {
                (stem @ "__unnamed_", count) => format!("{stem}{}", count + 1),
                (stem, 0) => stem.into(),
                (stem, count) => format!("{stem}${count}"),
            };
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
