//! The kinds of nvcc's steps.

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub(crate) enum Tool {
    /// The host's compiler preprocesses the source, for the host or for one target.
    Preprocessor,
    /// nvcc itself writes the dependency file.
    Dependencies,
    /// `cudafe++` writes the host's C++.
    Cudafe,
    /// `cicc` compiles the device code for one target, and writes the host's stubs.
    Cicc,
    Ptxas,
    Fatbinary,
    /// The host's compiler makes the object.
    Host,
    /// nvcc removes a temporary file.
    Removal,
    /// A step that compiles no CUDA source, such as a link. It runs as it stands, in its turn.
    Other,
}

impl Tool {
    /// What a user would call its work.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Preprocessor | Self::Dependencies => "preprocessor",
            Self::Cudafe => "cudafe++",
            Self::Cicc => "cicc",
            Self::Ptxas => "ptxas",
            Self::Fatbinary => "fatbinary",
            Self::Host | Self::Removal | Self::Other => "host",
        }
    }
}
