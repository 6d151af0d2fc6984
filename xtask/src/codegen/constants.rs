//! Macros as Rust constants.
//!
//! bindgen evaluates macros without C's types: it narrows `1ULL << 2`, makes `~0u` negative, and
//! drops whatever has a cast or a `sizeof`. Here the C compiler gives each number and its type.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::{Context, Result};
use quote::ToTokens;
use syn::{ImplItem, Item, Type, UseTree};

use super::clang::Clang;
use super::header;
use super::specs::Spec;

/// The constants and type aliases for the macros in `code`, in their order there.
pub(super) fn translate(
    spec: &Spec,
    code: &str,
    types: &[Item],
    clang: &Clang,
) -> Result<Vec<Item>> {
    let names = Names::new(types);
    let mut seen = BTreeSet::new();
    let macros: Vec<_> = header::macros(code)
        .filter(|(name, _)| spec.constant_prefixes.iter().any(|prefix| name.starts_with(prefix)))
        .filter(|(name, body)| is_constant(body) && seen.insert(*name))
        .map(|(name, body)| (name, names.symbolic(name, body)))
        .collect();
    let numeric = macros.iter().filter(|(_, item)| item.is_none()).map(|(name, _)| *name);
    let mut numbers = evaluate(spec.source, &numeric.collect::<Vec<_>>(), clang)?;
    let items = macros.into_iter().filter_map(|(name, item)| item.or_else(|| numbers.remove(name)));
    items.map(|item| syn::parse_str(&item).context(item)).collect()
}

/// False for bit ranges such as `0:0`, and for macros that rename a function.
fn is_constant(body: &str) -> bool {
    let is_range = body.contains(':') && !body.starts_with('"');
    !is_range && !body.starts_with("__CUDART_API_PT")
}

/// What the bindings declare, for macros that refer to it.
#[derive(Default)]
struct Names {
    types: BTreeSet<String>,
    pointers: BTreeSet<String>,
    /// Each enumerator's enum.
    enumerators: BTreeMap<String, String>,
}

impl Names {
    fn new(types: &[Item]) -> Self {
        let mut names = Self::default();
        for item in types {
            match item {
                Item::Struct(item) => names.types.extend([item.ident.to_string()]),
                Item::Union(item) => names.types.extend([item.ident.to_string()]),
                Item::Type(item) => {
                    names.types.insert(item.ident.to_string());
                    if matches!(*item.ty, Type::Ptr(_)) {
                        names.pointers.insert(item.ident.to_string());
                    }
                }
                Item::Use(item) => {
                    if let UseTree::Path(path) = &item.tree
                        && let UseTree::Rename(alias) = &*path.tree
                    {
                        names.types.insert(alias.rename.to_string());
                    }
                }
                Item::Impl(block) => {
                    for item in &block.items {
                        if let ImplItem::Const(constant) = item {
                            let owner = block.self_ty.to_token_stream().to_string();
                            names.enumerators.insert(constant.ident.to_string(), owner);
                        }
                    }
                }
                _ => {}
            }
        }
        names
    }

    /// The item for a macro that is more than a number.
    fn symbolic(&self, name: &str, body: &str) -> Option<String> {
        let words: Vec<_> = body.split(['(', ')', ',', ' ']).filter(|w| !w.is_empty()).collect();
        Some(match words[..] {
            _ if body.starts_with('"') => format!("pub const {name}: &CStr = c{body};"),
            [ty] if self.types.contains(ty) => format!("pub use self::{ty} as {name};"),
            [enumerator] => {
                let ty = self.enumerators.get(enumerator)?;
                format!("pub const {name}: {ty} = {ty}::{enumerator};")
            }
            [ty, address] if self.pointers.contains(ty) => {
                format!("pub const {name}: {ty} = {address} as {ty};")
            }
            // Left to rustc, because a record's size may depend on the platform.
            ["NVML_STRUCT_VERSION", record, version] => format!(
                "pub const {name}: u32 = size_of::<nvml{record}_v{version}_t>() as u32 | ({version} << 24);"
            ),
            _ => return None,
        })
    }
}

/// The item for each of these macros that is an integer, and is defined at the end of `source`.
///
/// A number is unsigned unless it is negative, since flags and sizes are passed as unsigned.
fn evaluate(source: &str, names: &[&str], clang: &Clang) -> Result<BTreeMap<String, String>> {
    if names.is_empty() {
        return Ok(BTreeMap::new());
    }
    let mut source = source.to_owned();
    for name in names {
        write!(
            source,
            "
            #ifdef {name}
            static const int bits_{name} = _Generic(({name}), int: 32, unsigned: 32,
                long: 64, unsigned long: 64, long long: 64, unsigned long long: 64, default: 0);
            static const int negative_{name} = ({name}) < 0;
            static const unsigned long long value_{name} = (unsigned long long)({name});
            #endif"
        )?;
    }
    let items = clang.translate(&source, |b| b.allowlist_var("(bits|negative|value)_.*"))?;
    let mut facts = BTreeMap::new();
    for item in items {
        if let Item::Const(item) = item {
            let number = item.expr.to_token_stream().to_string().replace(' ', "");
            facts.insert(item.ident.to_string(), number.parse::<i128>()?);
        }
    }

    let mut constants = BTreeMap::new();
    for name in names {
        let fact = |kind| facts.get(&format!("{kind}_{name}")).copied();
        let Some(bits @ 1..) = fact("bits") else { continue };
        let value = fact("value").with_context(|| format!("{name} has no value"))?;
        let item = match fact("negative") {
            Some(1) => format!("pub const {name}: i{bits} = {};", value as i64),
            _ => format!("pub const {name}: u{bits} = {};", value as u64),
        };
        constants.insert(name.to_string(), item);
    }
    Ok(constants)
}
