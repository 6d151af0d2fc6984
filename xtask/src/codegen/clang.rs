//! Running bindgen over a spec's source.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use bindgen::{Builder, EnumVariation, Formatter};
use tempfile::TempDir;

/// Headers that NVIDIA's include and its wheels don't hold.
const FOREIGN_HEADERS: [&str; 8] = [
    "limits.h",
    "stddef.h",
    "stdint.h",
    "stdlib.h",
    "EGL/egl.h",
    "EGL/eglext.h",
    "GL/gl.h",
    "vdpau/vdpau.h",
];

/// A C compiler for one target that sees NVIDIA's headers and none of this machine's.
pub(super) struct Clang {
    arguments: Vec<String>,
    scratch: TempDir,
}

impl Clang {
    pub(super) fn new(includes: &[PathBuf], target: &str) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        for name in FOREIGN_HEADERS {
            let path = scratch.path().join(name);
            fs::create_dir_all(path.parent().context("a file is in a folder")?)?;
            fs::write(path, include_str!("headers/libc.h"))?;
        }
        let mut arguments = vec![format!("--target={target}"), "-nostdinc".into(), "-w".into()];
        let folders = includes.iter().map(PathBuf::as_path).chain([scratch.path()]);
        arguments.extend(folders.map(|folder| format!("-I{}", folder.display())));
        Ok(Self { arguments, scratch })
    }

    /// The Rust items for those declarations of `source` that `choose` allows.
    pub(super) fn translate(
        &self,
        source: &str,
        choose: impl FnOnce(Builder) -> Builder,
    ) -> Result<Vec<syn::Item>> {
        let path = self.scratch.path().join("source.c");
        fs::write(&path, source)?;
        let builder = bindgen::builder()
            .header(path.to_string_lossy())
            .clang_args(&self.arguments)
            .detect_include_paths(false)
            .default_enum_style(EnumVariation::NewType { is_bitfield: false, is_global: false })
            .use_core()
            .generate_comments(false)
            .layout_tests(false)
            .formatter(Formatter::None);
        Ok(syn::parse_file(&choose(builder).generate()?.to_string())?.items)
    }
}
