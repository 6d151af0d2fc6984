//! What the readers tell of an image.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Signature, Symbol};
use crate::{Arch, FloatOptions, Version};

/// The version that an image declares, which decides who can read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stamp {
    /// The `.version` directive.
    Ptx(Version),
    /// Bytes 4 to 7. A fatbin reveals only the first two; the others are then zero.
    LtoIr([u8; 4]),
    /// The CUDA release that wrote it.
    Cubin(Version),
    /// The version of the bytecode, which is that of the CUDA release that brought it.
    TileIr(Version),
}

/// What reading an image tells. `None` is "not known".
#[derive(Clone, Debug, Default)]
pub(crate) struct Code {
    pub(crate) arch: Option<Arch>,
    pub(crate) stamp: Option<Stamp>,
    /// A finished cubin, which a linker silently ignores.
    pub(crate) is_linked: bool,
    /// LTO-IR that only the newest NVVM reads.
    pub(crate) is_newest_nvvm: bool,
    /// The float options that it was compiled with, and that its next compiler must be told.
    pub(crate) float: FloatOptions,
    pub(crate) symbols: Option<Arc<[Symbol]>>,
    /// The signatures of the functions that it exports or needs, where its form tells them.
    pub(crate) signatures: Arc<HashMap<String, Signature>>,
    /// Whether it surely takes no function's address, and calls through none.
    pub(crate) lacks_pointers: bool,
    pub(crate) ptx: Option<Arc<PtxFacts>>,
}

impl Code {
    /// The symbols that are known. Opaque code has none.
    pub(crate) fn symbols(&self) -> &[Symbol] {
        self.symbols.as_deref().unwrap_or_default()
    }
}

/// What PTX tells beyond its symbols. It decides how the module may be compiled.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct PtxFacts {
    pub(crate) bytes: usize,
    /// The words of `.version`, `.target` and `.address_size`.
    pub(crate) header: Vec<String>,
    /// Whether `.target` has `debug`, which turns optimisation off.
    pub(crate) is_debug: bool,
    pub(crate) has_constants: bool,
    pub(crate) has_textures: bool,
    /// The `.align` of each `.extern .shared`. The largest acts on every kernel of a `ptxas` run.
    pub(crate) dynamic_shared_alignments: Vec<String>,
    pub(crate) has_setmaxnreg: bool,
    pub(crate) calls_through_pointers: bool,
    pub(crate) takes_function_addresses: bool,
    /// Whether it has something that would act on, or clash with, text read after it.
    pub(crate) has_file_scope_state: bool,
    /// Declared names that are no symbols, such as a function's own variables or an unused `.extern`.
    pub(crate) other_names: Vec<String>,
    /// The functions that are `.visible` and have no body, which count as definitions.
    pub(crate) visible_prototypes: Vec<String>,
    /// The variables that code or an initial value refers to.
    pub(crate) used_variables: Vec<String>,
}
