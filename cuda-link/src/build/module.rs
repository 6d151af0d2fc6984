//! The generated Rust module. It holds no path, so it is the same wherever it is built.

use std::collections::HashMap;
use std::path::Path;

use super::sources::Source;
use crate::output::write_whole;
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Fatbin {
    pub(super) bytes: Vec<u8>,
    pub(super) kernels: Vec<String>,
    pub(super) real_names: Vec<(String, String)>,
}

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

/// What a source is called in Rust.
fn identifier(source: &Source) -> String {
    let letters =
        source.stem.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let prefix = if letters.starts_with(char::is_alphabetic) { "" } else { "_" };
    format!("{prefix}{letters}")
}

/// A module of fatbins has a list as an item of its own.
pub(super) fn check_identifiers(sources: &[Source], has_list: bool) -> Result<()> {
    let mut owners = HashMap::<_, String>::from_iter(
        has_list.then(|| ("ALL".into(), "the list of all modules".into())),
    );
    for source in sources {
        let (identifier, path) = (identifier(source), source.path.display());
        if let Some(other) = owners.insert(identifier.clone(), path.to_string()) {
            let message = format!("{other} and {path} would both be called {identifier}");
            return Err(Error::invalid(message).with_fix("rename a file, or exclude it"));
        }
    }
    Ok(())
}

/// Scripts that call nvcc have it under this name too.
pub(super) fn ptx_file(source: &Source) -> String {
    format!("{}.ptx", source.stem)
}

/// `Debug` quotes each name as Rust reads it.
pub(super) fn write_texts(out_dir: &Path, module: &str, sources: &[Source]) -> Result<()> {
    let item = |source: &Source| {
        let (identifier, file) = (identifier(source), ptx_file(source));
        format!(
            "\n/// The PTX of one source.\n#[allow(dead_code)]\npub const {identifier}: &str = include_str!({file:?});\n"
        )
    };
    let text = format!("// Written by cuda-link.\n{}", String::from_iter(sources.iter().map(item)));
    write_whole(&out_dir.join(format!("{module}.rs")), text.as_bytes())
}

/// A source without a fatbin is left empty.
pub(super) fn write_fatbins(
    out_dir: &Path,
    module: &str,
    sources: &[Source],
    fatbins: &[Fatbin],
) -> Result<()> {
    let (folder, empty, mut text) = (out_dir.join(module), Fatbin::default(), TYPES.to_owned());
    std::fs::create_dir_all(&folder).map_err(|cause| Error::io("create", &folder, &cause))?;
    for (source, fatbin) in sources.iter().zip(fatbins.iter().chain(std::iter::repeat(&empty))) {
        let (identifier, stem, real_names) = (identifier(source), &source.stem, &fatbin.real_names);
        let path = format!("{module}/{}.fatbin", identifier.to_ascii_lowercase());
        write_whole(&out_dir.join(&path), &fatbin.bytes)?;
        let mut kernels = Vec::from_iter(&fatbin.kernels);
        kernels.sort_unstable();
        text += &format!(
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
        );
    }
    let all =
        Vec::from_iter(sources.iter().map(|source| format!("&{}", identifier(source)))).join(", ");
    text += &format!(
        "\n/// Every module.\n#[allow(dead_code)]\npub static ALL: &[&Module] = &[{all}];\n"
    );
    write_whole(&out_dir.join(format!("{module}.rs")), text.as_bytes())
}
