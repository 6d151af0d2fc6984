//! The top level of PTX: its version, target and symbols. Function bodies are skipped.

use std::collections::HashMap;

use memchr::{memchr, memchr3, memmem};

use super::text::{error_at, ptx_string_length};
use super::{Code, Linkage, Stamp, Symbol, SymbolKind};
use crate::{Arch, Result, Version};

/// How many times over the text may be searched for uses of its `.extern` names. After that they
/// count as used, which keeps the time linear.
const SEARCH_PASSES: usize = 8;

pub(super) fn read(text: &[u8]) -> Result<Code> {
    let mut tokens = Tokens { text, at: 0 };
    let mut code = Code::default();
    let mut symbols = Symbols::default();
    let mut linkage = Linkage::Local;
    while let Some(token) = tokens.next()? {
        match token {
            b".version" => code.stamp = version(&mut tokens).map(Stamp::Ptx),
            b".visible" => linkage = Linkage::Strong,
            b".weak" | b".common" => linkage = Linkage::Weak,
            b".extern" => linkage = Linkage::Undefined,
            b".entry" | b".func" => {
                let kind =
                    if token == b".func" { SymbolKind::Function } else { SymbolKind::Kernel };
                if let Some(name) = tokens.function_name()? {
                    symbols.add(name, kind, linkage, tokens.at);
                }
                linkage = Linkage::Local;
            }
            b".global" | b".const" | b".shared" => {
                variables(&mut tokens, token == b".shared", linkage, &mut symbols)?;
                linkage = Linkage::Local;
            }
            b";" | b"{" => linkage = Linkage::Local,
            _ if code.arch.is_none() && token.starts_with(b"sm_") => {
                let arch = std::str::from_utf8(token).ok().and_then(|name| name.parse().ok());
                code.arch = arch.map(Arch::to_virtual);
            }
            _ => {}
        }
    }
    code.symbols = Some(symbols.finish(text).into());
    Ok(code)
}

fn version(tokens: &mut Tokens) -> Option<Version> {
    let word = std::str::from_utf8(tokens.next().ok()??).ok()?;
    let (major, minor) = word.split_once('.')?;
    Some(Version::new(major.parse().ok()?, minor.parse().ok()?))
}

/// Reads `.align 4 .u32 a[2] = {1, 2}, b;`.
fn variables<'a>(
    tokens: &mut Tokens<'a>,
    is_shared: bool,
    linkage: Linkage,
    symbols: &mut Symbols<'a>,
) -> Result<()> {
    // The launch sizes `.extern .shared`, and textures of one name merge.
    let mut is_symbol = !(is_shared && linkage == Linkage::Undefined);
    let mut expects_name = true;
    while let Some(token) = tokens.next()? {
        match token {
            b";" => break,
            b"," => expects_name = true,
            b".texref" | b".surfref" | b".samplerref" => is_symbol = false,
            _ if expects_name && is_name(token) => {
                expects_name = false;
                // `v<3>` declares `v0` to `v2`, and not `v`.
                if is_symbol && tokens.text.get(tokens.at) != Some(&b'<') {
                    symbols.add(token, SymbolKind::Variable, linkage, tokens.at);
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn is_name(token: &[u8]) -> bool {
    token.first().is_some_and(|&first| is_name_byte(first) && !first.is_ascii_digit())
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%')
}

/// Declarations in order, each name once.
#[derive(Default)]
struct Symbols<'a> {
    places: HashMap<&'a [u8], usize>,
    /// Each with the offset just past its first declaration.
    list: Vec<(Symbol, usize)>,
}

impl<'a> Symbols<'a> {
    fn add(&mut self, name: &'a [u8], kind: SymbolKind, linkage: Linkage, end: usize) {
        let place = *self.places.entry(name).or_insert(self.list.len());
        match self.list.get_mut(place) {
            None => self.list.push((Symbol::new(name, kind, linkage), end)),
            // A definition keeps the linkage of its prototype, unless it states one.
            Some((known, _)) if matches!(linkage, Linkage::Strong | Linkage::Weak) => {
                if known.linkage != Linkage::Weak {
                    known.linkage = linkage;
                }
            }
            Some(_) => {}
        }
    }

    /// Drops what is declared and never used, as `ptxas` does.
    fn finish(self, text: &[u8]) -> Vec<Symbol> {
        let mut budget = text.len().saturating_mul(SEARCH_PASSES).max(1 << 20);
        let mut is_used = |name: &[u8], start: usize| {
            if budget == 0 {
                return true;
            }
            let rest = &text[start..];
            let is_edge = |at: usize| !rest.get(at).copied().is_some_and(is_name_byte);
            let found = memmem::find_iter(rest, name)
                .find(|&at| is_edge(at.wrapping_sub(1)) && is_edge(at + name.len()));
            budget = budget.saturating_sub(found.unwrap_or(rest.len()));
            found.is_some()
        };
        let kept = self.list.into_iter().filter(|(symbol, end)| {
            symbol.linkage != Linkage::Undefined || is_used(symbol.name.as_bytes(), *end)
        });
        kept.map(|(symbol, _)| symbol).collect()
    }
}

/// Words and punctuation. A whole `{...}` is the token `{`, and a whole `(...)` the token `(`.
struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Tokens<'a> {
    fn next(&mut self) -> Result<Option<&'a [u8]>> {
        let token = self.next_flat();
        let start = self.at.saturating_sub(1);
        let is_closed = match token {
            Some(b"{") => self.skip_block(),
            Some(b"(") => self.skip_parentheses(),
            _ => true,
        };
        if !is_closed {
            return Err(error_at(self.text, start, "the PTX ends before this bracket is closed")
                .with_fix("check that the whole file was written or copied"));
        }
        Ok(token)
    }

    /// Skips attributes and the list of results, which come before the name.
    fn function_name(&mut self) -> Result<Option<&'a [u8]>> {
        while let Some(token) = self.next()? {
            if token != b"(" && !token.starts_with(b".") {
                return Ok(Some(token).filter(|token| is_name(token)));
            }
        }
        Ok(None)
    }

    fn next_flat(&mut self) -> Option<&'a [u8]> {
        loop {
            let rest = &self.text[self.at..];
            let first = *rest.first()?;
            if let Some(length) = comment_length(rest) {
                self.at += length;
                continue;
            }
            let tail = |allowed: &dyn Fn(u8) -> bool| {
                1 + rest[1..].iter().take_while(|&&byte| allowed(byte)).count()
            };
            let length = match first {
                b'"' => ptx_string_length(rest),
                b'0'..=b'9' => tail(&|byte| byte.is_ascii_alphanumeric() || byte == b'.'),
                _ if first == b'.' || is_name_byte(first) => tail(&is_name_byte),
                _ => 1,
            };
            self.at += length;
            if !first.is_ascii_whitespace() {
                return Some(&rest[..length]);
            }
        }
    }

    fn skip_parentheses(&mut self) -> bool {
        let mut depth = 1usize;
        while depth > 0 {
            match self.next_flat() {
                Some(b"(") => depth += 1,
                Some(b")") => depth -= 1,
                Some(_) => {}
                None => return false,
            }
        }
        true
    }

    /// Nearly all of a module is in blocks, so this jumps from one telling byte to the next.
    fn skip_block(&mut self) -> bool {
        let mut depth = 1usize;
        while depth > 0 {
            let rest = &self.text[self.at..];
            let Some(next) = memchr3(b'{', b'}', b'/', rest) else { return false };
            // Strings are rare, and matter only if one hides the byte that was found.
            let mut past_strings = 0;
            while let Some(gap) = rest.get(past_strings..next).and_then(|gap| memchr(b'"', gap)) {
                past_strings += gap + ptx_string_length(&rest[past_strings + gap..]);
            }
            if past_strings > next {
                self.at += past_strings;
                continue;
            }
            match rest[next] {
                b'{' => depth += 1,
                b'}' => depth -= 1,
                _ => {}
            }
            self.at += next + comment_length(&rest[next..]).unwrap_or(1);
        }
        true
    }
}

/// The length of the comment or `#line` marker that `text` starts with.
fn comment_length(text: &[u8]) -> Option<usize> {
    let end = match text {
        [b'/', b'/', ..] | [b'#', ..] => memchr(b'\n', text),
        [b'/', b'*', inside @ ..] => memmem::find(inside, b"*/").map(|end| end + 4),
        _ => return None,
    };
    Some(end.unwrap_or(text.len()))
}
