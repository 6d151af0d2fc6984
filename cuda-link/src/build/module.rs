//! The generated Rust module. It holds no path, so it is the same wherever it is built.

use super::sources::Source;
use crate::link::Linked;

const TYPES: &str = r#"// Written by cuda-link.

/// The GPU code of one source.
#[derive(Clone, Copy)]
#[allow(dead_code)]
pub struct Module {
    /// The name of its file, without the ending.
    pub name: &'static str,
    /// What to give to the driver. It is aligned to 8 bytes, as the driver needs.
    pub fatbin: &'static [u8],
    /// The names to load its kernels by.
    pub kernels: &'static [&'static str],
    real_names: &'static [(&'static str, &'static str)],
}

#[allow(dead_code)]
impl Module {
    /// The name to load an instantiated expression by, as the build script spelled that.
    #[must_use]
    pub fn real_name(&self, expression: &str) -> ::core::option::Option<&'static str> {
        self.real_names.iter().find(|pair| pair.0 == expression).map(|pair| pair.1)
    }
}

impl ::core::fmt::Debug for Module {
    fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
        f.debug_struct("Module").field("name", &self.name).finish_non_exhaustive()
    }
}

#[repr(C, align(8))]
struct Aligned<T: ?Sized>(T);
"#;

/// The path is relative to `OUT_DIR`.
pub(super) fn fatbin_path(module: &str, source: &Source) -> String {
    format!("{module}/{}.fatbin", source.identifier.to_ascii_lowercase())
}

/// A source without a result is left empty. `Debug` quotes each name as Rust reads it.
pub(super) fn text(module: &str, sources: &[(&Source, Option<&Linked>)]) -> String {
    let item = |&(source, linked): &(&Source, Option<&Linked>)| {
        let (Source { identifier, stem, .. }, path) = (source, fatbin_path(module, source));
        let kernels = linked.map_or(&[][..], Linked::kernels);
        let mut kernels = Vec::from_iter(kernels.iter().map(|kernel| kernel.name()));
        kernels.sort_unstable();
        let real_names = linked.map_or(&[][..], Linked::real_names);
        format!(
            "
/// The GPU code of one source.
#[allow(dead_code)]
pub static {identifier}: Module = Module {{
    name: {stem:?},
    fatbin: {{
        static BYTES: &Aligned<[u8]> = &Aligned(*include_bytes!({path:?}));
        &BYTES.0
    }},
    kernels: &{kernels:?},
    real_names: &{real_names:?},
}};
"
        )
    };
    let all = sources.iter().map(|(source, _)| format!("&{}", source.identifier));
    let all = Vec::from_iter(all).join(", ");
    let items = String::from_iter(sources.iter().map(item));
    format!(
        "{TYPES}{items}\n/// Every module.\n#[allow(dead_code)]\npub static ALL: &[&Module] = &[{all}];\n"
    )
}
