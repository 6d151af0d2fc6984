//! A function, variable or type of the listing, without what its place in the file gave it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::markers::Marker;
use super::statement::{Form, Statement, is_tag_word};
use super::tokens::{Tokens, is_name};
use crate::bulk;
use crate::format::preprocessor::is_in_word;
use crate::format::replace;

/// The listing writes every NaN with one of these, whatever its sign and payload.
const NAN: &[u8] = b"__builtin_nan";

/// The start of a local variable's name. Its line and column follow.
const LOCAL: &[u8] = b"__cuda_local_var_";

/// Some lines of one file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    /// The file's name as markers spell it.
    pub(crate) file: Box<[u8]>,
    pub(crate) lines: RangeInclusive<usize>,
}

/// What the front end puts into private names to make them unique in a program. It comes from the
/// source's path and the first symbol that it exports.
#[derive(Clone, Default)]
pub(crate) struct ModuleId(Vec<[String; 2]>);

impl ModuleId {
    pub(crate) fn new(id: &str) -> Self {
        let pair = |stem: &str| {
            let own = format!("{stem}{id}");
            [format!("{}{own}", own.len()), format!("{}{stem}_cuda_link", stem.len() + 10)]
        };
        Self(vec![pair("_GLOBAL__N_"), pair("_INTERNAL")])
    }

    /// The text as a file of any name would have it.
    pub(crate) fn remove<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        self.swap(text, 0)
    }

    pub(crate) fn restore<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        self.swap(text, 1)
    }

    fn swap<'t>(&self, text: &'t [u8], old: usize) -> Cow<'t, [u8]> {
        self.0.iter().fold(text.into(), |text, pair| {
            let (old, new) = (pair[old].as_bytes(), pair[1 - old].as_bytes());
            if bulk::find(&text, old).is_some() { replace(&text, old, new).into() } else { text }
        })
    }
}

#[derive(Default)]
pub(crate) struct Entity {
    pub(crate) name: String,
    /// Stands for its text, but for the numbers in names. `uses` tells what those names are.
    pub(crate) digest: [u8; 32],
    /// The entities that it names, in the order of their first mention.
    pub(crate) uses: Vec<usize>,
    /// Where a function's definition is. Includes can spread it over several files.
    pub(crate) spans: Vec<Span>,
    /// Whether it has a constant that the listing does not spell exactly.
    pub(crate) has_nan: bool,
    /// Whether it is an empty struct with an alignment. A struct that derives from it, or has it
    /// as a member without an address, is listed with neither it nor that alignment.
    pub(crate) aligns_unseen: bool,
    pub(crate) is_struct: bool,
    pub(crate) is_kernel: bool,
    pub(crate) is_shared: bool,
    /// Whether the file's PTX has it even if it is unused, while a copy may never instantiate it.
    pub(crate) is_kept: bool,
    /// Whether it is a function with a body, or a variable.
    pub(crate) is_defined: bool,
    /// Whether it is a function that gives no code unless something calls it.
    pub(super) is_droppable: bool,
    /// Whether the optimiser treats it by all its users.
    pub(super) binds: bool,
    /// Whether it is a function of the maths library that has doubles.
    pub(super) is_double_maths: bool,
    /// The alignment of a variable as it is declared, where that is plain to see.
    pub(super) alignment: Option<u64>,
    /// The statement that defines a function, or first declares a variable.
    pub(super) position: usize,
}

/// The statements of each entity, and the entity that each name means.
pub(super) struct Scope<'a> {
    text: &'a [u8],
    statements: &'a [Statement<'a>],
    pub(super) members: Vec<Vec<usize>>,
    /// Each name is with whether it is a tag.
    names: HashMap<(bool, &'a [u8]), usize>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(text: &'a [u8], statements: &'a [Statement<'a>]) -> Self {
        let (mut members, mut names) = (Vec::<Vec<usize>>::new(), HashMap::new());
        // A type's first mention says nothing, and is there if any neighbour needs it.
        let telling =
            |(_, found): &(usize, &Statement)| found.form != Form::Tag || found.is_definition;
        for (place, statement) in statements.iter().enumerate().filter(telling) {
            let key = (statement.form == Form::Tag, statement.name);
            let entity = *names.entry(key).or_insert(members.len());
            members.resize_with(members.len().max(entity + 1), Vec::new);
            members[entity].push(place);
            names.extend(
                statement.enumerators(text).into_iter().map(|name| ((false, name), entity)),
            );
        }
        Self { text, statements, members, names }
    }

    fn first(&self, entity: usize) -> &Statement<'a> {
        &self.statements[self.members[entity][0]]
    }

    pub(super) fn read(&self, places: &[usize], id: &ModuleId) -> Entity {
        let own = || places.iter().map(|&place| &self.statements[place]);
        let defining = places.iter().find(|&&place| self.statements[place].is_definition);
        let (first, main) = (&self.statements[places[0]], defining.unwrap_or(&places[0]));
        let head = Vec::from_iter(own().flat_map(|statement| statement.head(self.text)));
        let has = |word: &str| head.contains(&word.as_bytes());
        let mut entity = Entity {
            name: String::from_utf8_lossy(first.name).into(),
            position: if first.form == Form::Function { *main } else { places[0] },
            ..Entity::default()
        };
        match first.form {
            Form::Function => {
                entity.is_defined = defining.is_some();
                entity.is_kernel = entity.is_defined && has("__global__");
                entity.binds = entity.is_kernel || entity.is_defined && has("__noinline__");
                entity.is_kept = entity.is_defined && has("__used__");
                entity.is_droppable =
                    has("static") && has("__inline__") && !entity.binds && !entity.is_kept;
                let mut tokens = Tokens::from(&self.text[..first.range.end], first.range.start);
                entity.is_double_maths = !entity.is_defined && tokens.any(|word| word == b"double");
            }
            Form::Variable => {
                entity.is_defined = !has("extern") || defining.is_some();
                entity.is_shared = has("__shared__");
                // Only a mangled name can be a template's, and a function's variable comes with the function.
                let may_be_instance =
                    first.name.starts_with(b"_Z") && !first.name.starts_with(b"_ZZ");
                entity.is_kept = entity.is_defined
                    && may_be_instance
                    && (has("__device__") || has("__constant__"));
                entity.binds = entity.is_shared && entity.is_defined || self.is_state(first);
                entity.alignment = self.alignment(first, 0);
            }
            Form::Tag => {
                entity.is_struct = !has("enum");
                let tokens = Tokens::from(&self.text[..first.range.end], first.range.start);
                let has_word = |word: &str| tokens.clone().any(|token| token == word.as_bytes());
                entity.aligns_unseen = has_word("__aligned__") && first.is_empty(self.text);
            }
            Form::Typedef => {}
        }
        let mut text = Vec::new();
        own().for_each(|statement| self.spell(statement, &mut entity, &mut text));
        entity.digest = blake3::hash(&id.remove(&text)).into();
        entity
    }

    /// Adds the statement's tokens to `spelt`, and what they tell to `entity`.
    fn spell(&self, statement: &Statement, entity: &mut Entity, spelt: &mut Vec<u8>) {
        let is_type = matches!(statement.form, Form::Tag | Form::Typedef);
        let has_span = statement.form == Form::Function && statement.is_definition;
        let mut seen: HashMap<usize, usize> = entity.uses.iter().copied().zip(0..).collect();
        let (mut locals, mut previous, mut end) = (HashMap::new(), [&b""[..]; 2], 0);
        let mut tokens = Tokens::from(&self.text[..statement.range.end], statement.range.start);
        let mut first_marker = None;
        while let Some(token) = tokens.next() {
            if token[0] == b'#' {
                match Marker::parse(token) {
                    Some(marker) if previous[1].is_empty() => first_marker = Some(marker),
                    Some(marker) if has_span => add_line(&mut entity.spans, &marker),
                    Some(_) => {}
                    None if token.starts_with(b"#if") || token.starts_with(b"#endif") => {}
                    None if token.starts_with(b"#include") => {}
                    None => spelt.extend([b"\n", token, b"\n"].concat()),
                }
                continue;
            }
            if let Some(marker) = first_marker.take().filter(|_| has_span) {
                add_line(&mut entity.spans, &marker);
            }
            // The listing breaks long lines, so only a blank between two marks can count.
            let start = tokens.offset() - token.len();
            let is_mark = |token: &[u8]| matches!(token, [b'+' | b'-' | b'&' | b'|' | b'<' | b'>']);
            if !(start == end && is_mark(token) && is_mark(previous[1])) {
                spelt.push(b' ');
            }
            let is_member = previous[1] == b"." || previous == [b"-", b">"] && start == end;
            let used = (is_name(token) && !is_member)
                .then(|| self.names.get(&(is_tag_word(previous[1]), token)))
                .flatten()
                // A member may have the name of a function.
                .filter(|&&used| {
                    !is_type || matches!(self.first(used).form, Form::Tag | Form::Typedef)
                });
            let ordinal = used.map(|&used| {
                *seen.entry(used).or_insert_with(|| {
                    entity.uses.push(used);
                    entity.uses.len() - 1
                })
            });
            match ordinal {
                _ if !is_numbered(token) => spelt.extend_from_slice(token),
                Some(ordinal) => spelt.extend(format!("@{ordinal}").bytes()),
                None => {
                    let next = locals.len();
                    spelt.extend(format!("`{}", locals.entry(token).or_insert(next)).bytes());
                    // A constant table in a function is named after its variable.
                    let name = token.strip_prefix(LOCAL).unwrap_or_default();
                    spelt.extend(name.iter().skip_while(|byte| !byte.is_ascii_alphabetic()));
                }
            }
            entity.has_nan |= token.starts_with(NAN);
            (previous, end) = ([previous[1], token], tokens.offset());
        }
    }

    /// Whether it is a variable that kernels may write, or reach another through. In a module with
    /// only its readers, the optimiser would take it for a constant.
    fn is_state(&self, variable: &Statement) -> bool {
        let head = Vec::from_iter(variable.head(self.text));
        let is_constant = head.contains(&&b"const"[..]) && !head.contains(&&b"*"[..]);
        let is_in_function = variable.name.starts_with(b"_ZZ");
        // Only the host writes `__constant__` data, and it can't name what is in a function.
        let is_writable = head.contains(&&b"__device__"[..]) || is_in_function;
        is_writable && !is_constant && !is_numbered(variable.name)
    }

    /// It may be too small, which is safe, but never too large.
    fn alignment(&self, statement: &Statement, depth: usize) -> Option<u64> {
        let tokens = Tokens::from(&self.text[..statement.range.end], statement.range.start);
        let tokens = Vec::from_iter(tokens.take_while(|token| token != b"="));
        let mut largest = 1;
        for (at, &token) in tokens.iter().enumerate().filter(|(_, token)| **token != statement.name)
        {
            let is_tag = at > 0 && is_tag_word(tokens[at - 1]);
            let named = self.names.get(&(is_tag, token)).map(|&used| self.first(used));
            largest = largest.max(match (token, named) {
                (b"*" | b":" | b"__packed__" | b"__mode__", _) => return None,
                _ if token.starts_with(b"#pragma") || depth > 8 => return None,
                // A typedef can lower it.
                (b"__aligned__", _) if statement.form == Form::Typedef => return None,
                (b"__aligned__", _) => str::from_utf8(tokens.get(at + 2)?).ok()?.parse().ok()?,
                (_, Some(used)) if matches!(used.form, Form::Tag | Form::Typedef) => {
                    self.alignment(used, depth + 1)?
                }
                (b"long" | b"double", _) => 8,
                (b"short", _) => 2,
                (b"int" | b"float", _) => 4,
                (b"unsigned", _) if !matches!(*tokens.get(at + 1)?, b"char" | b"short") => 4,
                _ => 1,
            });
        }
        Some(largest)
    }
}

fn add_line(spans: &mut Vec<Span>, Marker { file, line, .. }: &Marker) {
    match spans.iter_mut().find(|span| *span.file == **file) {
        Some(Span { lines, .. }) => *lines = *lines.start().min(line)..=*lines.end().max(line),
        None => spans.push(Span { file: (*file).into(), lines: *line..=*line }),
    }
}

/// Whether the front end made this name from a count or a line.
pub(super) fn is_numbered(name: &[u8]) -> bool {
    match name {
        [b'_', b'_', b'T' | b'C' | b'E' | b'V', number @ ..] => {
            !number.is_empty() && number.iter().all(u8::is_ascii_digit)
        }
        _ => name.starts_with(LOCAL) && name.iter().copied().all(is_in_word),
    }
}
