//! Code to link or compile.

#![forbid(unsafe_code)]

mod encoding;
mod limits;
mod read;
pub(crate) mod sniff;
pub(crate) mod text;

use std::borrow::Cow;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use once_cell::race::OnceBox;

pub use self::limits::Limits;
pub use self::sniff::InputKind;
pub(crate) use self::sniff::sniff;
pub(crate) use self::text::clean_text;
use crate::{Error, Result};

/// One named piece of GPU code. Its kind comes from its content. What has no other kind is CUDA C++
/// if its name ends in `.cu`.
///
/// Clones share their bytes, so one input can cheaply join many links.
#[derive(Clone)]
pub struct Input(Arc<Inner>);

struct Inner {
    name: String,
    kind: InputKind,
    bytes: Bytes,
    digest: OnceBox<[u8; 32]>,
    /// The absolute path of the file that a C++ source was read from. Its headers may lie beside it.
    file: OnceBox<PathBuf>,
}

impl Input {
    /// Code of any kind. `name` stands for it in errors and logs.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self::shared(name.into(), Bytes::from(bytes.into()))
    }

    /// The content of a file, named by its path.
    ///
    /// # Errors
    ///
    /// [`Io`](crate::ErrorKind::Io), or [`LimitExceeded`](crate::ErrorKind::LimitExceeded) past the default [`Limits`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_within(path, &Limits::default())
    }

    /// Reads a file as [`read`](Self::read) does, with other limits.
    ///
    /// # Errors
    ///
    /// [`Io`](crate::ErrorKind::Io), [`LimitExceeded`](crate::ErrorKind::LimitExceeded) or [`TimedOut`](crate::ErrorKind::TimedOut).
    pub fn read_within(path: impl AsRef<Path>, limits: &Limits) -> Result<Self> {
        let path = path.as_ref();
        let input = Self::new(path.to_string_lossy(), read::in_time(path, limits)?);
        if input.kind() == InputKind::CudaCpp {
            let file = std::path::absolute(path).map_err(|why| Error::io("locate", path, &why))?;
            input.0.file.get_or_init(|| Box::new(file));
        }
        Ok(input)
    }

    /// A copy of PTX text.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the text is something else.
    pub fn ptx(name: impl Into<String>, text: impl AsRef<[u8]>) -> Result<Self> {
        let input = Self::new(name, text.as_ref());
        if input.kind() == InputKind::Ptx {
            return Ok(input);
        }
        let message = format!("expected PTX, but its kind is {}", input.kind());
        Err(Error::bad_input(message)
            .with_input(input.name())
            .with_fix("PTX starts with a `.version` line; `Input::new` takes every kind"))
    }

    /// CUDA C++, whatever its name.
    ///
    /// Its `#include` lines are not looked for in the working directory, as those of a file that was
    /// [read](Self::read) are beside that file.
    #[doc(alias = "cu", alias = "source")]
    pub fn cuda_cpp(name: impl Into<String>, text: impl AsRef<[u8]>) -> Self {
        Self::of_kind(name.into(), InputKind::CudaCpp, Bytes::copy_from_slice(text.as_ref()))
    }

    /// The name given to it, or its path.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What its first bytes, or for CUDA C++ its name, say that it is.
    pub fn kind(&self) -> InputKind {
        self.0.kind
    }

    /// Its content.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    pub(crate) fn shared(name: String, bytes: Bytes) -> Self {
        match sniff(&bytes) {
            InputKind::Unknown if name.to_ascii_lowercase().ends_with(".cu") => {
                Self::of_kind(name, InputKind::CudaCpp, bytes)
            }
            kind => Self::of_kind(name, kind, bytes),
        }
    }

    fn of_kind(name: String, kind: InputKind, bytes: Bytes) -> Self {
        Self(Arc::new(Inner { name, kind, bytes, digest: OnceBox::new(), file: OnceBox::new() }))
    }

    /// Appends `text` to a copy of this source, which finds the same headers beside it.
    pub(crate) fn followed_by(&self, text: &str) -> Self {
        let bytes = Bytes::from([self.bytes(), text.as_bytes()].concat());
        let longer = Self::of_kind(self.name().into(), self.kind(), bytes);
        if let Some(file) = self.file() {
            longer.0.file.get_or_init(|| Box::new(file.into()));
        }
        longer
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        self.0.file.get().map(PathBuf::as_path)
    }

    /// All that a cache key needs of it, but for the content of C++, which has a part of its own. A
    /// C++ source's own name is in the symbols that it makes.
    pub(crate) fn key(&self) -> impl serde::Serialize + Send + use<> {
        let is_cpp = self.kind() == InputKind::CudaCpp;
        let name = match self.file() {
            Some(file) => file.file_name().map(OsString::from),
            None => is_cpp.then(|| self.name().into()),
        };
        (self.kind(), self.file().is_some(), name, (!is_cpp).then(|| self.digest()))
    }

    pub(crate) fn shared_bytes(&self) -> Bytes {
        self.0.bytes.clone()
    }

    /// Stands for the bytes in a cache key.
    pub(crate) fn digest(&self) -> [u8; 32] {
        *self.0.digest.get_or_init(|| Box::new(blake3::hash(self.bytes()).into()))
    }

    /// The bytes that [`digest`](Self::digest) has yet to hash.
    pub(crate) fn unhashed_bytes(&self) -> usize {
        if self.0.digest.get().is_some() { 0 } else { self.bytes().len() }
    }

    /// Text as NVIDIA's parsers need it, however it was saved. Other kinds stay as they are.
    pub(crate) fn cleaned(&self) -> Result<Self> {
        if !matches!(self.kind(), InputKind::Ptx | InputKind::NvvmIr) {
            return Ok(self.clone());
        }
        Ok(match clean_text(self.name(), self.kind(), self.bytes())? {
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
