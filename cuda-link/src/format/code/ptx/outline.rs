//! A PTX module as a list of items, each with the others that it uses.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::tokens::{NameFilter, Token, Tokens, follows_closely, is_name, text_of};
use crate::Input;
use crate::bulk;
use crate::exec::cores;
use crate::format::Linkage;

/// What an excerpt's own names start with.
pub(super) const FRESH_NAME: &str = "$cut";

/// How compilers name data that no one writes and whose address means nothing. Strings have only a
/// number after these.
const STRINGS: [&str; 2] = ["$str", "_$_str"];
const TABLES: [&str; 3] = ["__cudart_", "__const_$_", "__PRETTY_FUNCTION__"];

/// LLVM numbers every variable without a name so, and `assert` puts its function's name in one.
const UNNAMED: &str = "__unnamed_";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ItemKind {
    /// What acts on every kernel: the header, a pragma, or dynamic shared memory with its alignment.
    Setting,
    Kernel,
    Function,
    /// A variable in global memory, or a texture.
    Global,
    /// A string or a table of the compiler's. Each user may have a copy.
    Literal,
    Constant,
    Shared,
    /// A `.file` directive, which line information refers to by its number.
    File,
    /// The section with the names of the inlined functions that line information mentions.
    InlinedNames,
}

/// One statement at the top level of a PTX module: a kernel or function with its body, a
/// declaration of variables, or a directive such as `.target`.
#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub(crate) kind: ItemKind,
    pub(crate) linkage: Linkage,
    pub(crate) is_definition: bool,
    pub(crate) names: Vec<String>,
    pub(crate) content: Content,
    pub(super) range: Range<usize>,
    /// Where its body or its initial value starts.
    body: usize,
}

/// What reading an item to its end tells.
#[derive(Clone, Debug, Default)]
pub(crate) struct Content {
    /// The items that it names, in the order of their first mention.
    pub(crate) uses: Vec<usize>,
    /// A size that comments and renumbered labels don't change.
    pub(crate) tokens: usize,
    pub(crate) has_own_globals: bool,
    pub(crate) has_own_constants: bool,
    /// Whether it takes a function's address, or calls through one.
    pub(crate) uses_pointers: bool,
    pub(crate) has_branches: bool,
    /// Its labels and variables whose names a compiler may have numbered.
    pub(super) private_names: Vec<Range<usize>>,
}

/// A PTX module as the list of its [`Item`]s, each of which knows the others that it uses. It is
/// what lets us cut a module by kernel.
#[derive(Debug)]
pub(crate) struct Outline {
    pub(super) text: Input,
    pub(crate) items: Vec<Item>,
}

impl Outline {
    /// Gives `None` if the text has debug information, or anything that we don't understand.
    pub(crate) fn read(text: &Input, threads: usize) -> Option<Self> {
        let bytes = text.bytes();
        let (mut tokens, mut items) = (Tokens::new(bytes), Vec::new());
        while let Some(first) = tokens.next() {
            items.push(Item::read(first, &mut tokens)?);
        }
        if tokens.is_irregular || bulk::find(bytes, FRESH_NAME.as_bytes()).is_some() {
            return None;
        }
        let scope = Scope::of(&items)?;
        let contents = cores::map(&items, threads, |item| Ok(scope.read(item, bytes))).ok()?;
        items.iter_mut().zip(contents).for_each(|(item, content)| item.content = content);
        demote_doubtful_literals(&mut items);
        Some(Self { text: text.clone(), items })
    }
}

/// An unnamed variable may be written to, unless only `assert` uses it. An unused literal would
/// reach no piece.
fn demote_doubtful_literals(items: &mut [Item]) {
    let mut is_sure = vec![None; items.len()];
    for (user, item) in items.iter().enumerate() {
        let uses = || item.content.uses.iter().copied().filter(|&used| used != user);
        let asserts = uses().any(|used| items[used].name() == "__assertfail");
        for used in uses() {
            *is_sure[used].get_or_insert(true) &= asserts || !items[used].is_unnamed();
        }
    }
    for (item, is_sure) in items.iter_mut().zip(is_sure) {
        if item.kind == ItemKind::Literal && is_sure != Some(true) {
            item.kind = ItemKind::Global;
        }
    }
}

impl Item {
    pub(crate) fn is_kernel(&self) -> bool {
        self.kind == ItemKind::Kernel && self.is_definition
    }

    pub(crate) fn name(&self) -> &str {
        self.names.first().map_or("", String::as_str)
    }

    /// Whether its name is only a number, which another module gives to something else.
    pub(crate) fn is_unnamed(&self) -> bool {
        self.name().starts_with(UNNAMED)
    }

    /// Whether it is one of the compiler's own tables, which nothing but code can name.
    pub(crate) fn is_table(&self) -> bool {
        TABLES.iter().any(|prefix| self.name().starts_with(prefix))
    }

    pub(crate) fn has_constants(&self) -> bool {
        self.kind == ItemKind::Constant || self.content.has_own_constants
    }

    /// Whether it is one of the tables that line information refers to.
    pub(crate) fn is_line_table(&self) -> bool {
        matches!(self.kind, ItemKind::File | ItemKind::InlinedNames)
    }

    pub(super) fn is_code(&self) -> bool {
        matches!(self.kind, ItemKind::Kernel | ItemKind::Function)
    }

    /// Finds the end of the item that starts with `first`, and what it declares.
    fn read<'a>(first: Token<'a>, tokens: &mut Tokens<'a>) -> Option<Self> {
        let start = tokens.offset() - first.len();
        let linkage = match first {
            b".visible" => Linkage::Strong,
            b".weak" | b".common" => Linkage::Weak,
            b".extern" => Linkage::Undefined,
            _ => Linkage::Local,
        };
        let directive = if linkage == Linkage::Local { first } else { tokens.next()? };
        let (names, content) = Default::default();
        let (kind, is_definition) = (ItemKind::Setting, linkage != Linkage::Undefined);
        let mut item = Self { kind, linkage, is_definition, names, content, range: 0..0, body: 0 };
        match directive {
            b".version" | b".address_size" => tokens.next().map(drop),
            b".target" | b".pragma" => skip_list(tokens, directive == b".pragma"),
            b".file" => {
                item.kind = ItemKind::File;
                // A time and a size may follow the name.
                tokens.nth(1)?;
                while tokens.accept(b",") {
                    tokens.next()?;
                }
                Some(())
            }
            b".section" => {
                item.kind = ItemKind::InlinedNames;
                (tokens.accept(b".debug_str") && tokens.accept(b"{") && tokens.skip_block())
                    .then_some(())
            }
            b".entry" => item.read_function(ItemKind::Kernel, tokens),
            b".func" => item.read_function(ItemKind::Function, tokens),
            b".global" => item.read_variables(ItemKind::Global, tokens),
            b".const" => item.read_variables(ItemKind::Constant, tokens),
            b".shared" if is_definition => item.read_variables(ItemKind::Shared, tokens),
            b".shared" => item.read_variables(ItemKind::Setting, tokens),
            _ => None,
        }?;
        item.range = start..tokens.offset();
        Some(item)
    }

    fn read_function(&mut self, kind: ItemKind, tokens: &mut Tokens) -> Option<()> {
        self.kind = kind;
        loop {
            match tokens.next()? {
                b"(" => tokens.enclosed(*b"()", drop).ok()?,
                b".pragma" => skip_list(tokens, true)?,
                end @ (b";" | b"{") => {
                    (self.is_definition, self.body) = (end == b"{", tokens.offset());
                    let is_sound = self.linkage != Linkage::Undefined || !self.is_definition;
                    let is_sound = is_sound && self.names.len() == 1;
                    return (is_sound && (end == b";" || tokens.skip_block())).then_some(());
                }
                name if is_name(name) => self.names.push(text_of(name)),
                _ => {}
            }
        }
    }

    fn read_variables(&mut self, kind: ItemKind, tokens: &mut Tokens) -> Option<()> {
        (self.kind, self.body) = (kind, tokens.offset());
        let (mut expects_name, mut has_value, mut is_text) = (true, false, true);
        let mut is_bytes = false;
        loop {
            match tokens.next()? {
                b";" => break,
                b"," => expects_name = true,
                b"=" => has_value = true,
                b".b8" => is_bytes = true,
                b"(" => tokens.enclosed(*b"()", drop).ok()?,
                b"{" => tokens.enclosed(*b"{}", |token| is_text &= is_of_text(token)).ok()?,
                // Textures of one name merge in a link.
                b".texref" | b".surfref" | b".samplerref" => self.linkage = Linkage::Weak,
                // `v<3>` declares names that it does not spell.
                b"<" => return None,
                name if expects_name && is_name(name) => {
                    expects_name = false;
                    self.names.push(text_of(name));
                }
                _ => is_text &= !has_value,
            }
        }
        let is_number =
            |rest: &str| rest.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'$' | b'_'));
        let is_literal =
            STRINGS.iter().any(|prefix| self.name().strip_prefix(prefix).is_some_and(is_number))
                || self.is_table()
                || self.is_unnamed() && is_text;
        let is_private = (kind, self.linkage) == (ItemKind::Global, Linkage::Local);
        if is_literal && is_private && has_value && is_bytes && self.names.len() == 1 {
            self.kind = ItemKind::Literal;
        }
        (!self.names.is_empty()).then_some(())
    }
}

/// Whether this token could be in the bytes of a C string.
fn is_of_text(token: Token) -> bool {
    let byte = || str::from_utf8(token).ok()?.parse::<u8>().ok();
    token == b"," || byte().is_some_and(|byte| byte.is_ascii_graphic() || byte == b' ')
}

/// Skips `sm_90, texmode_unified`. `None` for the `debug` target.
fn skip_list(tokens: &mut Tokens, has_semicolon: bool) -> Option<()> {
    while tokens.next().filter(|word| word != b"debug").map(|_| tokens.accept(b","))? {}
    (!has_semicolon || tokens.accept(b";")).then_some(())
}

/// The names at the top level.
struct Scope<'a> {
    items: &'a [Item],
    /// A function has an item for each prototype too.
    places: HashMap<&'a [u8], Vec<usize>>,
    filter: NameFilter,
}

impl<'a> Scope<'a> {
    /// Gives `None` if a name is defined twice.
    fn of(items: &'a [Item]) -> Option<Self> {
        let mut scope = Self { items, places: HashMap::new(), filter: NameFilter::default() };
        let mut defined = HashSet::new();
        for (index, item) in items.iter().enumerate() {
            for name in item.names.iter().map(String::as_bytes) {
                scope.filter.add(name);
                scope.places.entry(name).or_default().push(index);
                (!item.is_definition || defined.insert(name)).then_some(())?;
            }
        }
        Some(scope)
    }

    fn read(&self, item: &Item, text: &[u8]) -> Content {
        let mut tokens = Tokens::within(text, item.range.clone());
        let (mut content, mut seen) = (Content::default(), HashSet::new());
        let (mut in_call, mut declares_private, mut previous) = (false, false, &b""[..]);
        while let Some(token) = tokens.next() {
            content.tokens += 1;
            let in_body = tokens.offset() > item.body;
            let places = self.filter.may_have(token).then(|| self.places.get(token)).flatten();
            match (token, places) {
                (b";", _) => (in_call, declares_private) = (false, false),
                (b"call", _) => in_call = true,
                (b"bra", None) => content.has_branches = true,
                (b".callprototype" | b".calltargets", _) => content.uses_pointers = true,
                // In an instruction such as `ld.shared`, the space touches the word before it.
                (b".global" | b".const" | b".shared" | b".local", _)
                    if item.is_code() && in_body && !follows_closely(previous, token) =>
                {
                    content.has_own_globals |= token == b".global";
                    content.has_own_constants |= token == b".const";
                    declares_private = matches!(token, b".shared" | b".local");
                    declares_private &= previous != b".extern";
                }
                (_, Some(places)) => {
                    let is_code = places.iter().any(|&place| self.items[place].is_code());
                    // A kernel may be called `add`, and `add.f32` does not mean it.
                    if !(is_code && tokens.touches(b'.')) {
                        content.uses_pointers |= is_code && in_body && !in_call;
                        content.uses.extend(places.iter().filter(|&&place| seen.insert(place)));
                    }
                }
                _ if may_be_numbered(token) => {
                    let starts_statement = matches!(previous, b";" | b"{" | b"}" | b":");
                    let is_variable = declares_private && !tokens.touches(b'<');
                    if is_variable || starts_statement && tokens.clone().accept(b":") {
                        content.private_names.push(tokens.offset() - token.len()..tokens.offset());
                    }
                }
                _ => {}
            }
            previous = token;
        }
        content
    }
}

/// Whether it is a name that no instruction or register has.
fn may_be_numbered(token: Token) -> bool {
    match token {
        [b'$' | b'_', _, ..] => true,
        [first, .., last] => first.is_ascii_alphabetic() && last.is_ascii_digit(),
        _ => false,
    }
}
