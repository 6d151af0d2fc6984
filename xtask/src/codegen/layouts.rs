//! The list of records and fields whose layout the tests put to the C compiler.

use std::collections::BTreeMap;

use quote::ToTokens;
use syn::{FieldsNamed, Item};

use super::bindings::Bindings;
use super::render::{BANNER, record};

/// bindgen's mark on the name of a type that has none in C.
const UNNAMED: &str = "__bindgen_ty_";

/// A call of the tests' `layouts!`, with each record's C name, Rust name and field paths.
pub(super) fn list(bindings: &Bindings) -> String {
    let records: BTreeMap<_, _> = (bindings.types.iter().filter_map(record))
        .map(|(name, fields)| (name.to_string(), fields))
        .collect();
    let mut text = format!("{BANNER}layouts! {{\n");
    for item in &bindings.types {
        let Some((name, fields)) = record(item) else { continue };
        let name = name.to_string();
        if name.contains(UNNAMED) {
            continue;
        }
        let keyword = match item {
            _ if bindings.typedefs.contains(&name) => "",
            Item::Union(_) => "union ",
            _ => "struct ",
        };
        let fields = paths(fields, &records).join(", ");
        text += &format!("    \"{keyword}{name}\" {name} {{ {fields} }}\n");
    }
    text + "}\n"
}

/// The fields, with those of unnamed types inside them as `outer.inner`.
fn paths(fields: &FieldsNamed, records: &BTreeMap<String, &FieldsNamed>) -> Vec<String> {
    let mut all = Vec::new();
    for field in &fields.named {
        let name = field.ident.to_token_stream().to_string();
        let ty = field.ty.to_token_stream().to_string();
        match records.get(&ty).filter(|_| ty.contains(UNNAMED)) {
            Some(inner) => {
                all.extend(paths(inner, records).iter().map(|path| format!("{name}.{path}")));
            }
            None => all.push(name),
        }
    }
    all
}
