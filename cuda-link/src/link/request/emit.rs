//! What a link produces.

use crate::options::Form;

/// What a link produces.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[non_exhaustive]
pub enum Emit {
    /// A cubin that the driver can load.
    #[default]
    Cubin,
    /// PTX, from inputs that are all LTO-IR or NVVM IR.
    Ptx,
    /// LTO-IR, from inputs that are all LTO-IR or NVVM IR.
    LtoIr,
    /// A cubin to link again later, from one PTX or NVVM IR module.
    Relocatable,
    /// One file for several GPUs, from which the driver takes what suits its own. It needs nvFatbin.
    ///
    /// It has a cubin for each `sm_` architecture and PTX for each `compute_` one. See
    /// [`Linker::also_for`](crate::link::Linker::also_for).
    Fatbin,
}

impl Emit {
    pub(crate) fn is_ir(self) -> bool {
        self.form() < Form::Cubin
    }

    pub(crate) fn form(self) -> Form {
        match self {
            Self::LtoIr => Form::LtoIr,
            Self::Ptx => Form::Ptx,
            Self::Cubin | Self::Relocatable => Form::Cubin,
            Self::Fatbin => Form::Fatbin,
        }
    }
}
