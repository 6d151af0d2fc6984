//! One declaration or definition at the top level of the front end's listing.

use std::ops::Range;

use super::tokens::{Tokens, is_name};

/// Words that take brackets and are not what a declaration declares.
const ATTRIBUTES: &[&[u8]] =
    &[b"__attribute__", b"___device__", b"__launch_bounds__", b"__asm__", b"__align__"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// A `struct`, `union` or `enum`, whose names are apart from all others.
    Tag,
    Typedef,
    Function,
    Variable,
}

pub(super) struct Statement<'a> {
    pub(super) name: &'a [u8],
    pub(super) form: Form,
    /// It starts with the directives before it, which have its line and its packing.
    pub(super) range: Range<usize>,
    /// Where its name ends.
    pub(super) head_end: usize,
    /// Whether it has members, a body or a value.
    pub(super) is_definition: bool,
}

/// Gives `None` if the listing has anything that we don't understand.
pub(super) fn statements(text: &[u8]) -> Option<Vec<Statement<'_>>> {
    let (mut tokens, mut found, mut start) = (Tokens::from(text, 0), Vec::new(), 0);
    while let Some(first) = tokens.next() {
        match first {
            // It ends the packing of the type before it.
            b"#pragma pack()" => {}
            [b'#', ..] => continue,
            b"__asm__" => {
                let rest = Vec::from_iter(tokens.by_ref().take(4)).concat();
                (rest == b"(\".align 2\");").then_some(())?;
            }
            b"struct" | b"union" | b"enum" => found.push(read_tag(start, &mut tokens)?),
            _ => found.push(read_other(start, first, &mut tokens)?),
        }
        start = tokens.offset();
    }
    Some(found)
}

fn read_tag<'a>(start: usize, tokens: &mut Tokens<'a>) -> Option<Statement<'a>> {
    let (mut named, mut is_definition) = (None, false);
    loop {
        match tokens.next_code()? {
            b";" => break,
            b"(" => tokens.skip_brackets()?,
            b"{" => is_definition = tokens.skip_brackets().is_some(),
            word if is_specifier(word) && (named.is_some() || ATTRIBUTES.contains(&word)) => {}
            name if is_name(name) && named.is_none() => named = Some((name, tokens.offset())),
            _ => return None,
        }
    }
    let (name, head_end) = named?;
    Some(Statement {
        name,
        form: Form::Tag,
        range: start..tokens.offset(),
        head_end,
        is_definition,
    })
}

fn read_other<'a>(start: usize, first: &'a [u8], tokens: &mut Tokens<'a>) -> Option<Statement<'a>> {
    let (mut named, mut token, mut previous) = (None, first, &b""[..]);
    let (mut is_definition, mut depth, mut follows_tag) = (false, 0_usize, false);
    loop {
        let is_pointer = || tokens.clone().next() == Some(b"*");
        let ends_name = match token {
            b"(" => !ATTRIBUTES.contains(&previous) && !is_pointer(),
            b"[" | b";" | b"=" | b")" | b"__attribute__" | b"__asm__" => true,
            _ => false,
        };
        if ends_name && is_name(previous) && !follows_tag && !is_specifier(previous) {
            let form = match (first, token) {
                (b"typedef", _) => Form::Typedef,
                (_, b"(") => Form::Function,
                _ => Form::Variable,
            };
            named.get_or_insert((previous, tokens.offset() - token.len(), form));
        }
        match token {
            b"(" if named.is_none() && !ATTRIBUTES.contains(&previous) => depth += 1,
            b"(" | b"[" => tokens.skip_brackets()?,
            b")" => depth = depth.checked_sub(1)?,
            b"=" => is_definition = true,
            b"{" => {
                tokens.skip_brackets()?;
                if matches!(named, Some((.., Form::Function))) {
                    is_definition = true;
                    break;
                }
            }
            b";" => break,
            _ => {}
        }
        follows_tag = is_tag_word(previous);
        previous = token;
        token = tokens.next_code()?;
    }
    let (name, head_end, form) = named?;
    Some(Statement { name, form, range: start..tokens.offset(), head_end, is_definition })
}

pub(super) fn is_tag_word(word: &[u8]) -> bool {
    matches!(word, b"struct" | b"union" | b"enum")
}

/// Whether it is a word that an attribute may follow although it is no name.
fn is_specifier(word: &[u8]) -> bool {
    matches!(word, b"static" | b"extern" | b"const" | b"typedef")
        || is_tag_word(word)
        || word.starts_with(b"__") && word.ends_with(b"__")
}

impl<'a> Statement<'a> {
    /// Its tokens up to its name.
    pub(super) fn head(&self, text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let tokens = Tokens::from(&text[..self.head_end], self.range.start);
        tokens.filter(|token| !token.starts_with(b"#"))
    }

    /// Whether it is a struct with no member but the front end's padding.
    pub(super) fn is_empty(&self, text: &'a [u8]) -> bool {
        let tokens = Tokens::from(&text[..self.range.end], self.head_end);
        let members = tokens.clone().filter(|token| token == b";").count().saturating_sub(1);
        let is_padding = |token: &&[u8]| {
            token.starts_with(b"__nv_no_debug_dummy") || token.starts_with(b"__dummy")
        };
        members <= tokens.filter(is_padding).count()
    }

    /// The constants that it defines, if it is an `enum`.
    pub(super) fn enumerators(&self, text: &'a [u8]) -> Vec<&'a [u8]> {
        if self.form != Form::Tag || self.head(text).next() != Some(b"enum") {
            return Vec::new();
        }
        let mut tokens = Tokens::from(&text[..self.range.end], self.head_end);
        let tokens = Vec::from_iter(std::iter::from_fn(|| tokens.next_code()));
        let names =
            tokens.windows(2).filter(|pair| matches!(pair[0], b"{" | b",") && is_name(pair[1]));
        names.map(|pair| pair[1]).collect()
    }
}
