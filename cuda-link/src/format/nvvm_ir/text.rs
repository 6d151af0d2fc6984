//! The outline of text IR. Function bodies are skipped.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::outline::{
    ANNOTATIONS, Binding, COMPILER_USED_LIST, Global, KERNEL_ATTRIBUTE, KERNEL_KEY, Kind, Outline,
    SHARED, USED_LIST, VERSION,
};
use crate::format::{Signature, Type};

type Token<'a> = &'a [u8];

pub(super) fn read(text: &[u8]) -> Outline {
    let mut reader = Reader::default();
    let mut tokens = Tokens(text).peekable();
    let (mut statement, mut depth, mut in_braces) = (Vec::<Token>::new(), 0, false);
    while let Some(token) = tokens.next() {
        if depth == 0 && starts_a_statement(token, tokens.peek().copied()) {
            reader.add(&statement);
            statement.clear();
        }
        reader.outline.has_opaque_pointers |= token == b"ptr";
        if let Type::Integer(bits) = type_named(token) {
            reader.outline.note_integer(bits);
        }
        if depth == 0 {
            in_braces = token == b"{";
        }
        if depth == 0 || !in_braces || !matches!(statement.first(), Some(&b"define")) {
            statement.push(token);
        }
        depth = depth_after(token, depth);
    }
    reader.add(&statement);
    reader.finish()
}

/// Where the `target` and `source_filename` statements are.
pub(crate) fn head_statements(text: &[u8]) -> Vec<Range<usize>> {
    let (mut tokens, mut found, mut start) = (Tokens(text), Vec::new(), None);
    while let Some(token) = tokens.next() {
        let end = text.len() - tokens.0.len();
        match token {
            b"target" | b"source_filename" => start = Some(end - token.len()),
            b"datalayout" | b"triple" | b"=" => {}
            [b'"', ..] => found.extend(start.take().map(|start| start..end)),
            _ => start = None,
        }
    }
    found
}

fn depth_after(token: Token, depth: usize) -> usize {
    match token {
        b"{" | b"(" | b"[" => depth + 1,
        b"}" | b")" | b"]" => depth.saturating_sub(1),
        _ => depth,
    }
}

fn starts_a_statement(token: Token, next: Option<Token>) -> bool {
    matches!(token, b"define" | b"declare" | b"attributes" | b"target")
        || matches!((token, next), (b"source_filename", Some(b"=")) | (b"module", Some(b"asm")))
        || matches!((token, next), ([b'@' | b'!' | b'%' | b'$', ..], Some(b"=")))
}

/// Statements refer to each other in any order, so they are put together at the end.
#[derive(Default)]
struct Reader<'a> {
    outline: Outline,
    /// Each global, with its attribute groups.
    globals: Vec<(Global, Vec<Token<'a>>)>,
    pinned: HashSet<String>,
    annotations: HashSet<Token<'a>>,
    /// Metadata nodes that call a function a kernel.
    kernel_nodes: Vec<(Token<'a>, String)>,
    kernel_groups: HashSet<Token<'a>>,
    has_body: bool,
    /// The first node of `!llvm.ident`, and every node that is one string.
    identity: Option<Token<'a>>,
    strings: HashMap<Token<'a>, Token<'a>>,
}

impl<'a> Reader<'a> {
    fn add(&mut self, statement: &[Token<'a>]) {
        match statement {
            [b"target" | b"source_filename", ..] => self.outline.has_late_target |= self.has_body,
            _ => self.has_body |= !statement.is_empty(),
        }
        match *statement {
            [b"target", b"datalayout", b"=", text, ..] => self.outline.layout = unquoted(text),
            [b"target", b"triple", b"=", text, ..] => self.outline.triple = unquoted(text),
            [b"define" | b"declare", ..] => self.add_function(statement),
            [b"attributes", group, ref rest @ ..] if has_kernel_attribute(rest) => {
                self.kernel_groups.insert(group);
            }
            [[b'@', name @ ..], b"=", ref rest @ ..] => self.add_variable(unquoted(name), rest),
            [[b'!', name @ ..], b"=", ref nodes @ ..] if name == ANNOTATIONS => {
                self.annotations.extend(nodes);
            }
            [[b'!', name @ ..], b"=", ..] if name == VERSION => self.outline.has_version = true,
            [b"!llvm.ident", b"=", _, b"{", node, ..] => self.identity = Some(node),
            [node, b"=", b"!", b"{", [b'!', string @ ..], b"}"] if string.starts_with(b"\"") => {
                self.strings.insert(node, string);
            }
            [node @ [b'!', ..], b"=", ref rest @ ..] if rest.windows(4).any(says_kernel) => {
                self.kernel_nodes.extend(names(rest).next().map(|name| (node, name)));
            }
            _ => {}
        }
    }

    fn add_function(&mut self, tokens: &[Token<'a>]) {
        let Some(name) = names(tokens).next() else { return };
        let is_convention =
            |pair: &[Token]| matches!(pair, [b"ptx_kernel" | b"cc71", _] | [b"cc", b"71"]);
        let is_kernel = has_kernel_attribute(tokens) || tokens.windows(2).any(is_convention);
        let kind = if is_kernel { Kind::Kernel } else { Kind::Function };
        let is_defined = matches!(tokens, [b"define", ..]);
        let external = if is_defined { Binding::Strong } else { Binding::Undefined };
        let global =
            Global::new(name, kind, binding(tokens).unwrap_or(external), signature(tokens));
        let groups = tokens.iter().copied().filter(|token| token.starts_with(b"#"));
        self.globals.push((global, groups.collect()));
    }

    fn add_variable(&mut self, name: String, tokens: &[Token]) {
        if name == USED_LIST || name == COMPILER_USED_LIST {
            self.pinned.extend(names(tokens));
        }
        if name == USED_LIST {
            self.outline.has_bare_used_list = !tokens.contains(&&b"section"[..]);
        }
        let ends_head = |token: &Token| matches!(*token, b"global" | b"constant" | b"alias");
        let head = tokens.split(ends_head).next().unwrap_or_default();
        let space = head.windows(3).find_map(|words| match words {
            [b"addrspace", b"(", number] => str::from_utf8(number).ok()?.parse().ok(),
            _ => None,
        });
        let binding = match binding(head) {
            Some(binding) => binding,
            None if !matches!(head, [b"external", ..]) => Binding::Strong,
            None if space == Some(SHARED) => Binding::Neither,
            None => Binding::Undefined,
        };
        // PTX has aliases of functions only.
        let is_alias = matches!(tokens.get(head.len()), Some(&b"alias"));
        let kind = if is_alias { Kind::Function } else { Kind::Variable(space.unwrap_or(0)) };
        self.globals.push((Global::new(name, kind, binding, None), Vec::new()));
    }

    fn finish(self) -> Outline {
        let listed = self.kernel_nodes.iter().filter(|(node, _)| self.annotations.contains(node));
        let annotated: HashSet<&String> = listed.map(|(_, name)| name).collect();
        let globals = self.globals.into_iter().map(|(mut global, groups)| {
            let has_attribute = groups.iter().any(|group| self.kernel_groups.contains(group));
            if global.kind == Kind::Function && (has_attribute || annotated.contains(&global.name))
            {
                global.kind = Kind::Kernel;
            }
            Global { is_pinned: self.pinned.contains(&global.name), ..global }
        });
        let producer = self.identity.and_then(|node| self.strings.get(node));
        let producer = producer.map(|string| unquoted(string)).unwrap_or_default();
        Outline { globals: Some(globals.collect()), producer, ..self.outline }
    }
}

/// Reads `define i32 @name(i32* %a, { i8, i8 } %b)`.
fn signature(tokens: &[Token]) -> Option<Signature> {
    let (before, after) = tokens.split_at(tokens.iter().position(|token| token.starts_with(b"@"))?);
    let [_, b"(", list @ ..] = after else { return None };
    // Each parameter's type, and whether a comma has ended the last one.
    let (mut parameters, mut is_ended, mut depth) = (Vec::new(), true, 0);
    for &token in list {
        match (token, parameters.last_mut()) {
            _ if depth > 0 => {}
            (b")", _) => break,
            (b"...", _) => return None,
            (b",", _) => is_ended = true,
            _ if is_ended => {
                parameters.push(type_named(token));
                is_ended = false;
            }
            (b"*", Some(last)) => *last = Type::Pointer,
            // What came before was inside a vector.
            (b">", Some(last)) => *last = Type::Other,
            _ => {}
        }
        depth = depth_after(token, depth);
    }
    let result = match *before.last()? {
        b"void" => None,
        // The bracket ends `ptr addrspace(1)`.
        b"*" | b")" => Some(Type::Pointer),
        word => Some(type_named(word)),
    };
    Some(Signature::new(result, parameters))
}

fn type_named(word: Token) -> Type {
    let bits = || str::from_utf8(word.strip_prefix(b"i")?).ok()?.parse().ok();
    match word {
        b"ptr" => Type::Pointer,
        b"float" => Type::Float(32),
        b"double" => Type::Float(64),
        _ => bits().map_or(Type::Other, Type::Integer),
    }
}

/// What a linkage other than `external` means.
fn binding(tokens: &[Token]) -> Option<Binding> {
    tokens.iter().find_map(|&token| match token {
        b"internal" | b"private" => Some(Binding::Local),
        b"weak" | b"weak_odr" | b"linkonce" | b"linkonce_odr" | b"common" => Some(Binding::Weak),
        b"appending" | b"available_externally" | b"extern_weak" => Some(Binding::Neither),
        _ => None,
    })
}

/// Matches `!"kernel", i32 1`.
fn says_kernel(tokens: &[Token]) -> bool {
    matches!(tokens, [[b'!', b'"', key @ .., b'"'], b",", _, b"1" | b"true"] if key == KERNEL_KEY)
}

fn has_kernel_attribute(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| matches!(token, [b'"', key @ .., b'"'] if key == KERNEL_ATTRIBUTE))
}

fn names(tokens: &[Token]) -> impl Iterator<Item = String> {
    tokens.iter().filter_map(|token| token.strip_prefix(b"@")).map(unquoted)
}

/// A name or string without its quotes and `\XX` escapes.
fn unquoted(token: Token) -> String {
    let mut rest = if let [b'"', inside @ .., b'"'] = token { inside } else { token };
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(&first) = rest.split_off_first() {
        let escape = || match rest {
            [b'\\', after @ ..] => Some((b'\\', after)),
            [high, low, after @ ..] => {
                let [high, low] = [high, low].map(|&digit| char::from(digit).to_digit(16));
                Some(((high? << 4 | low?) as u8, after))
            }
            _ => None,
        };
        let (byte, after) = (first == b'\\').then(escape).flatten().unwrap_or((first, rest));
        bytes.push(byte);
        rest = after;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Words and strings, each with its sigil, and single marks.
struct Tokens<'a>(&'a [u8]);

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let text = self.0.trim_ascii_start();
            let through = |end: &[u8], start: usize| {
                let found = memchr::memmem::find(text.get(start..).unwrap_or_default(), end);
                found.map_or(text.len(), |at| start + at + end.len())
            };
            let (length, is_comment) = match text {
                [] => return None,
                [b';', ..] => (through(b"\n", 1), true),
                [b'/', b'*', ..] => (through(b"*/", 2), true),
                [b'"', ..] => (through(b"\"", 1), false),
                [b'@' | b'!' | b'%' | b'$', b'"', ..] => (through(b"\"", 2), false),
                [first, rest @ ..] if b"@!%#".contains(first) || is_word_byte(first) => {
                    (1 + rest.iter().take_while(|byte| is_word_byte(byte)).count(), false)
                }
                _ => (1, false),
            };
            let token;
            (token, self.0) = text.split_at_checked(length)?;
            if !is_comment {
                return Some(token);
            }
        }
    }
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_')
}
