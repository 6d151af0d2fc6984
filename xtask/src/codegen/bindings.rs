//! A spec's declarations, sorted out of bindgen's output.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use syn::visit_mut::{self, VisitMut};
use syn::{ForeignItem, Ident, ImplItem, Item, Signature, parse_quote};

use super::clang::Clang;
use super::specs::Spec;
use super::{constants, header};
use crate::shell;

pub(super) struct Bindings {
    pub(super) constants: Vec<Item>,
    /// Types, and the constants of enums.
    pub(super) types: Vec<Item>,
    /// Sorted by name.
    pub(super) functions: Vec<Signature>,
    /// Records that C knows by a bare name, with no `struct` or `union` before it.
    pub(super) typedefs: BTreeSet<String>,
}

impl Bindings {
    pub(super) fn read(spec: &Spec, wheels: &Path, target: &str) -> Result<Self> {
        let includes: Vec<_> = spec.includes.iter().map(|folder| wheels.join(folder)).collect();
        let clang = Clang::new(&includes, target)?;
        let items = clang.translate(spec.source, |mut builder| {
            for name in spec.whole_headers {
                builder = builder.allowlist_file(format!(r".*[/\\]{name}"));
            }
            for [_, _, record] in spec.true_records {
                builder = builder.allowlist_type(record);
            }
            // Variables are macros, which bindgen gets wrong: see `constants`.
            builder.allowlist_function(spec.functions).blocklist_var(".*")
        })?;

        let (mut types, mut functions) = (Vec::new(), Vec::new());
        for mut item in items {
            ShortPaths.visit_item_mut(&mut item);
            let Item::ForeignMod(block) = item else {
                types.push(item);
                continue;
            };
            for item in block.items {
                let ForeignItem::Fn(function) = item else { bail!("only functions can be bound") };
                let is_renamed = function.attrs.iter().any(|a| a.path().is_ident("link_name"));
                ensure!(!is_renamed, "{} is exported under another name", function.sig.ident);
                functions.push(function.sig);
            }
        }
        functions.sort_by_cached_key(|function| function.ident.to_string());
        for [name, stated, actual] in spec.true_records {
            let function = functions.iter_mut().find(|function| function.ident == name);
            let mut rename = Rename { from: stated, to: actual, count: 0 };
            rename.visit_signature_mut(function.with_context(|| format!("{name} is gone"))?);
            ensure!(rename.count == 1, "{name} no longer takes one {stated}");
        }

        if let Some(folder) = spec.used_in {
            let used = words_in(&shell::root().join(folder), &shell::root().join(spec.output))?;
            for item in &mut types {
                let Item::Impl(enumerators) = item else { continue };
                enumerators.items.retain(|item| match item {
                    ImplItem::Const(constant) => used.contains(&constant.ident.to_string()),
                    _ => true,
                });
            }
        }

        let code = header::read(spec.whole_headers, &includes)?;
        let constants = constants::translate(spec, &code, &types, &clang)?;
        let typedefs = [&code, spec.source].into_iter().flat_map(header::names_after_braces);
        let typedefs = typedefs.map(String::from).collect();
        Ok(Self { constants, types, functions, typedefs })
    }
}

/// Every word of the Rust files under `path`, but not of the file `except`.
fn words_in(path: &Path, except: &Path) -> Result<BTreeSet<String>> {
    let mut words = BTreeSet::new();
    if path.is_dir() {
        for entry in path.read_dir()? {
            words.extend(words_in(&entry?.path(), except)?);
        }
    } else if path != except && path.extension().is_some_and(|extension| extension == "rs") {
        let text = std::fs::read_to_string(path)?;
        words.extend(text.split(|c: char| !c.is_alphanumeric() && c != '_').map(String::from));
    }
    Ok(words)
}

/// Cuts `::core::ffi::c_int` to `c_int`, and likewise `Option`.
struct ShortPaths;

impl VisitMut for ShortPaths {
    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        visit_mut::visit_type_path_mut(self, ty);
        let Some(last) = ty.path.segments.last() else { return };
        if last.ident == "Option" || last.ident.to_string().starts_with("c_") {
            *ty = parse_quote!(#last);
        }
    }
}

struct Rename<'a> {
    from: &'a str,
    to: &'a str,
    count: usize,
}

impl VisitMut for Rename<'_> {
    fn visit_ident_mut(&mut self, ident: &mut Ident) {
        if ident == self.from {
            *ident = Ident::new(self.to, ident.span());
            self.count += 1;
        }
    }
}
