//! What a PTX module declares, and which of those names its code uses.

pub(super) mod details;
pub(super) mod excerpt;
mod fragment;
mod lines;
mod loads;
pub(super) mod merge;
pub(super) mod outline;
mod tokens;

use std::collections::HashMap;
use std::sync::Arc;

use self::tokens::{NameFilter, Token, Tokens, follows_closely, is_name, text_of};
use super::{Code, Linkage, PtxFacts, Signature, Stamp, Symbol, SymbolKind, Type};
use crate::bulk;
use crate::{Arch, Result, Version};

const BRACES: [u8; 2] = *b"{}";
const PARENTHESES: [u8; 2] = *b"()";

pub(super) fn read(text: &[u8]) -> Result<Code> {
    let mut tokens = Tokens::new(text);
    let mut reader = Reader::default();
    let (mut code, mut linkage, mut in_header) = (Code::default(), Linkage::Local, false);
    while let Some(token) = tokens.next() {
        if token.starts_with(b".") {
            in_header = matches!(token, b".version" | b".target" | b".address_size");
        } else if in_header {
            reader.facts.header.push(text_of(token));
        }
        match token {
            b".visible" => linkage = Linkage::Strong,
            b".weak" | b".common" => linkage = Linkage::Weak,
            b".extern" => linkage = Linkage::Undefined,
            b".entry" => reader.function(&mut tokens, SymbolKind::Kernel, linkage)?,
            b".func" => reader.function(&mut tokens, SymbolKind::Function, linkage)?,
            b".global" | b".const" | b".shared" => reader.variables(&mut tokens, token, linkage)?,
            b".file" | b".section" | b".pragma" | b".tex" | b".local" | b".reg" => {
                reader.facts.has_file_scope_state = true;
            }
            b"{" => reader.body(&mut tokens)?,
            b"(" => tokens.enclosed(PARENTHESES, drop)?,
            b"debug" if in_header => reader.facts.is_debug = true,
            [b'0'..=b'9', ..] if in_header && code.stamp.is_none() => {
                code.stamp = version(token).map(Stamp::Ptx);
            }
            _ if code.arch.is_none() && in_header && is_name(token) => {
                let arch = str::from_utf8(token).ok().and_then(|name| name.parse().ok());
                code.arch = arch.map(Arch::to_virtual);
            }
            // Other directives, such as `.alias`, may use a name.
            _ => reader.mention(token, false),
        }
        if matches!(token, b";" | b"{" | b".entry" | b".func" | b".global" | b".const" | b".shared")
        {
            linkage = Linkage::Local;
        }
    }
    reader.facts.bytes = text.len();
    Ok(reader.finish(code))
}

/// The kernels that have `alloca` in their own bodies, in the PTX that a debug cubin carries.
pub(super) fn kernels_with_alloca(listing: &[u8]) -> Vec<String> {
    if bulk::find(listing, b"alloca.").is_none() {
        return Vec::new();
    }
    // The lines of a listing end with zeros.
    let text = Vec::from_iter(listing.iter().map(|&byte| if byte == 0 { b'\n' } else { byte }));
    let (mut tokens, mut kernel, mut names) = (Tokens::new(&text), None, Vec::new());
    while let Some(token) = tokens.next() {
        match token {
            b".entry" => kernel = tokens.next(),
            b".func" => kernel = None,
            b"alloca" if tokens.touches(b'.') => names.extend(kernel.take()),
            _ => {}
        }
    }
    names.into_iter().map(text_of).collect()
}

fn version(word: Token) -> Option<Version> {
    let (major, minor) = str::from_utf8(word).ok()?.split_once('.')?;
    Some(Version::new(major.parse().ok()?, minor.parse().ok()?))
}

/// A name that the module declares at its top level.
struct Declared {
    symbol: Symbol,
    is_symbol: bool,
    is_used: bool,
    has_body: bool,
    signature: Option<Signature>,
}

#[derive(Default)]
struct Reader<'a> {
    /// The names in the order of their first declaration.
    declared: Vec<Declared>,
    places: HashMap<Token<'a>, usize>,
    filter: NameFilter,
    last_function: Token<'a>,
    facts: PtxFacts,
}

impl<'a> Reader<'a> {
    fn declare(&mut self, name: Token<'a>, kind: SymbolKind, linkage: Linkage) -> &mut Declared {
        self.filter.add(name);
        let place = *self.places.entry(name).or_insert(self.declared.len());
        if place == self.declared.len() {
            let symbol = Symbol::new(name, kind, linkage);
            let (is_used, has_body, signature) = (false, false, None);
            self.declared.push(Declared { symbol, is_symbol: true, is_used, has_body, signature });
        }
        let known = &mut self.declared[place];
        // A definition keeps the linkage of its prototype, unless it states one.
        if matches!(linkage, Linkage::Strong | Linkage::Weak)
            && known.symbol.linkage != Linkage::Weak
        {
            known.symbol.linkage = linkage;
        }
        known
    }

    /// Notes a use, if `token` is a declared name.
    fn mention(&mut self, token: Token, in_call: bool) {
        if !self.filter.may_have(token) {
            return;
        }
        if let Some(known) = self.places.get(token).map(|&place| &mut self.declared[place]) {
            known.is_used = true;
            self.facts.takes_function_addresses |=
                !in_call && known.symbol.kind != SymbolKind::Variable;
        }
    }

    fn body(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        if let Some(&place) = self.places.get(self.last_function) {
            self.declared[place].has_body = true;
        }
        self.block(tokens, BRACES)
    }

    /// Reads a body or an initial value.
    fn block(&mut self, tokens: &mut Tokens<'a>, brackets: [u8; 2]) -> Result<()> {
        let (mut in_call, mut in_declaration, mut previous) = (false, false, &b""[..]);
        tokens.enclosed(brackets, |token| {
            match token {
                b";" => (in_call, in_declaration) = (false, false),
                b"call" => in_call = true,
                b"setmaxnreg" => self.facts.has_setmaxnreg = true,
                b".callprototype" | b".calltargets" => self.facts.calls_through_pointers = true,
                b".extern" => self.facts.has_file_scope_state = true,
                // In an instruction such as `ld.shared`, the space touches the word before it.
                b".global" | b".const" | b".shared" if !follows_closely(previous, token) => {
                    in_declaration = true;
                    self.facts.has_constants |= token == b".const";
                }
                _ if in_declaration && is_name(token) => {
                    self.facts.other_names.push(text_of(token));
                    self.mention(token, false);
                }
                _ => self.mention(token, in_call),
            }
            previous = token;
        })
    }

    /// Reads `.attribute(...) (.param .b32 result) name (.param .b64 a)`.
    fn function(
        &mut self,
        tokens: &mut Tokens<'a>,
        kind: SymbolKind,
        linkage: Linkage,
    ) -> Result<()> {
        let mut results = Vec::new();
        let name = loop {
            match tokens.next() {
                Some(b".attribute") if tokens.accept(b"(") => tokens.enclosed(PARENTHESES, drop)?,
                Some(b"(") => results = types(tokens)?,
                Some([b'.', ..]) => {}
                Some(name) if is_name(name) => break name,
                _ => return Ok(()),
            }
        };
        let parameters = if tokens.accept(b"(") { types(tokens)? } else { Vec::new() };
        self.last_function = name;
        let is_plain = kind == SymbolKind::Function && results.len() < 2;
        self.declare(name, kind, linkage).signature =
            is_plain.then(|| Signature::new(results.pop(), parameters));
        Ok(())
    }

    /// Reads `.align 4 .u32 a[2] = {1, 2}, b;`.
    fn variables(&mut self, tokens: &mut Tokens<'a>, space: Token, linkage: Linkage) -> Result<()> {
        self.facts.has_constants |= space == b".const" && linkage != Linkage::Undefined;
        // The launch sizes `.extern .shared`, and textures of one name merge.
        let is_dynamic = space == b".shared" && linkage == Linkage::Undefined;
        let mut is_symbol = !is_dynamic;
        let mut expects_name = true;
        while let Some(token) = tokens.next() {
            match token {
                b";" => break,
                b"," => expects_name = true,
                b".align" if is_dynamic => {
                    self.facts.dynamic_shared_alignments.extend(tokens.next().map(text_of));
                }
                b"{" => self.block(tokens, BRACES)?,
                b"(" => self.block(tokens, PARENTHESES)?,
                b".texref" | b".surfref" | b".samplerref" => {
                    (is_symbol, self.facts.has_textures) = (false, true);
                }
                _ if expects_name && is_name(token) => {
                    expects_name = false;
                    // `v<3>` declares `v0` to `v2`, and not `v`.
                    if tokens.touches(b'<') {
                        self.facts.has_file_scope_state = true;
                    } else {
                        self.declare(token, SymbolKind::Variable, linkage).is_symbol = is_symbol;
                    }
                }
                _ => self.mention(token, false),
            }
        }
        Ok(())
    }

    fn finish(self, code: Code) -> Code {
        let (mut facts, mut symbols, mut signatures) = (self.facts, Vec::new(), HashMap::new());
        for Declared { symbol, is_symbol, is_used, has_body, signature } in self.declared {
            // What is declared and never used ties it to no other module.
            if !is_symbol || symbol.linkage == Linkage::Undefined && !is_used {
                facts.other_names.push(symbol.name);
                continue;
            }
            if is_used && symbol.kind == SymbolKind::Variable {
                facts.used_variables.push(symbol.name.clone());
            }
            if symbol.kind == SymbolKind::Function && symbol.linkage == Linkage::Strong && !has_body
            {
                facts.visible_prototypes.push(symbol.name.clone());
            }
            let signature = signature.filter(|_| symbol.linkage != Linkage::Local);
            signatures.extend(signature.map(|signature| (symbol.name.clone(), signature)));
            symbols.push(symbol);
        }
        let (symbols, signatures) = (Some(symbols.into()), Arc::new(signatures));
        let lacks_pointers = !(facts.calls_through_pointers || facts.takes_function_addresses);
        Code { symbols, signatures, lacks_pointers, ptx: Some(Arc::new(facts)), ..code }
    }
}

/// The types in a list of parameters, whose `(` was just taken.
fn types(tokens: &mut Tokens) -> Result<Vec<Type>> {
    let mut list = Vec::new();
    tokens.enclosed(PARENTHESES, |token| list.push(token))?;
    Ok(list
        .split(|token| *token == b",")
        .filter(|tokens| !tokens.is_empty())
        .map(type_of)
        .collect())
}

fn type_of(parameter: &[Token]) -> Type {
    let number = |digits: &[u8]| str::from_utf8(digits).ok()?.parse::<u32>().ok();
    match *parameter {
        [b".param", .., b".b8", _, b"[", length, b"]"] => {
            number(length).map_or(Type::Other, Type::Bytes)
        }
        [b".param", [b'.', b'b' | b'u' | b's' | b'f', bits @ ..], _] => {
            number(bits).map_or(Type::Other, Type::Untyped)
        }
        _ => Type::Other,
    }
}
