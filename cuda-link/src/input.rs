//! Code to link or compile.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::cache::Key;
use crate::format::{self, InputKind};
use crate::{Error, ErrorKind, Limits, Result, files};

/// One named piece of GPU code. Its kind comes from its content, never from its name.
///
/// Clones share their bytes, so one input can cheaply join many links.
#[derive(Clone)]
pub struct Input(Arc<Inner>);

struct Inner {
    name: String,
    kind: InputKind,
    bytes: Arc<Vec<u8>>,
    digest: OnceLock<[u8; 32]>,
}

impl Input {
    /// Code of any kind. `name` stands for it in errors and logs.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self::shared(name.into(), Arc::new(bytes.into()))
    }

    /// The content of a file, named by its path.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Io`], or [`ErrorKind::LimitExceeded`] past the default [`Limits`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_within(path, &Limits::default())
    }

    /// As [`read`](Self::read), with other limits.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Io`] or [`ErrorKind::LimitExceeded`].
    pub fn read_within(path: impl AsRef<Path>, limits: &Limits) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self::new(path.to_string_lossy(), files::read(path, limits)?))
    }

    /// A copy of PTX text.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] if the text is something else.
    pub fn ptx(name: impl Into<String>, text: impl AsRef<[u8]>) -> Result<Self> {
        let input = Self::new(name, text.as_ref());
        if input.kind() == InputKind::Ptx {
            return Ok(input);
        }
        let message = format!("expected PTX, but its kind is {}", input.kind());
        Err(Error::new(ErrorKind::InvalidInput, message)
            .with_input(input.name())
            .with_fix("PTX starts with a `.version` line; `Input::new` takes every kind"))
    }

    /// The name given to it, or its path.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What its first bytes say that it is.
    pub fn kind(&self) -> InputKind {
        self.0.kind
    }

    /// Its content.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// Reads its architectures, versions, kernels and symbols. Needs no CUDA.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] if it is damaged, or [`ErrorKind::LimitExceeded`].
    #[cfg(feature = "link")]
    pub fn inspect(&self, limits: &Limits) -> Result<crate::link::Inspection> {
        format::inspect(self.name(), self.bytes(), limits)
    }

    pub(crate) fn shared(name: String, bytes: Arc<Vec<u8>>) -> Self {
        Self(Arc::new(Inner { name, kind: format::sniff(&bytes), bytes, digest: OnceLock::new() }))
    }

    #[cfg(feature = "link")]
    pub(crate) fn shared_bytes(&self) -> Arc<Vec<u8>> {
        self.0.bytes.clone()
    }

    /// Stands for the bytes in a cache key.
    pub(crate) fn digest(&self) -> [u8; 32] {
        *self.0.digest.get_or_init(|| Key::digest(self.bytes()))
    }

    /// The bytes that [`digest`](Self::digest) has yet to hash.
    #[cfg(feature = "link")]
    pub(crate) fn unhashed_bytes(&self) -> usize {
        if self.0.digest.get().is_some() { 0 } else { self.bytes().len() }
    }

    /// Text as NVIDIA's parsers need it, however it was saved. Other kinds stay as they are.
    pub(crate) fn cleaned(&self) -> Result<Self> {
        if !matches!(self.kind(), InputKind::Ptx | InputKind::NvvmIr) {
            return Ok(self.clone());
        }
        Ok(match format::clean_text(self.name(), self.kind(), self.bytes())? {
            Cow::Borrowed(text) if text.len() == self.bytes().len() => self.clone(),
            text => Self::new(self.name(), text),
        })
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Input({:?}, {}, {} bytes)", self.name(), self.kind(), self.bytes().len())
    }
}
