//! Learning what a libNVVM can do, by trying it on a module with no code.

use std::ffi::CString;

use nvvm_sys::{Nvvm, nvvmResult};

use super::compile::target;
use super::program::{Buffer, Program, ir_versions, load};
use crate::exec::{Job, ToolFile};
use crate::format::nvvm_ir::{DATA_LAYOUT, TRIPLE};
use crate::{Arch, Error, ErrorKind, Result, Version};

fn sample(body: &str) -> Buffer {
    Buffer::of_ours(&target(DATA_LAYOUT, TRIPLE), body)
}

/// Whether each set of options is accepted.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct ProbeJob {
    pub(crate) sets: Vec<Vec<String>>,
}

impl Job for ProbeJob {
    type Output = Vec<bool>;
    const NAME: &'static str = "nvvm-probe";

    fn run(&self, library: &ToolFile) -> Result<Vec<bool>> {
        let api = load(library)?;
        let module = sample("");
        let accepts = |flags: &Vec<String>| match Program::new(api, flags, [&module])?.verify() {
            Ok(_) => Ok(true),
            Err(error) if error.kind() == ErrorKind::NotSupported => Ok(false),
            // The options were taken, and one of them turns the reader of text off.
            Err(error) if error.log().contains("discards named Values") => Ok(true),
            Err(error) => Err(error),
        };
        self.sets.iter().map(accepts).collect()
    }
}

/// What the library tells, or shows, for one architecture.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Facts {
    pub(crate) release: Version,
    pub(crate) ir: Version,
    pub(crate) debug: Version,
    pub(crate) ptx: Version,
    pub(crate) llvm: Option<u32>,
    pub(crate) opaque_pointers: bool,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct FactsJob {
    /// The architecture, or `None` for the library's default.
    pub(crate) arch: Option<Arch>,
}

impl Job for FactsJob {
    type Output = Facts;
    const NAME: &'static str = "nvvm-facts";

    fn run(&self, library: &ToolFile) -> Result<Facts> {
        let api = load(library)?;
        let flags = Vec::from_iter(self.arch.map(|arch| format!("-arch={arch}")));
        let (ptx, _) = Program::new(api, &flags, [&sample("")])?.compile()?;
        let ptx = String::from_utf8_lossy(&ptx);
        let version = |label| {
            let message = "libNVVM's PTX does not tell its release and version";
            version_after(&ptx, label).ok_or_else(|| Error::bad_output(message))
        };
        let with_ptr = sample("declare void @sample(ptr)");
        let opaque_pointers = match Program::new(api, &flags, [&with_ptr])?.verify() {
            Ok(_) => true,
            Err(error) if error.log().contains("parse") => false,
            Err(error) => return Err(error),
        };
        let [ir, debug] = ir_versions(api)?;
        Ok(Facts {
            release: version(", V")?,
            ir,
            debug,
            ptx: version("\n.version ")?,
            llvm: self.arch.and_then(|arch| llvm_version(api, arch)),
            opaque_pointers,
        })
    }
}

fn version_after(text: &str, label: &str) -> Option<Version> {
    text.split_once(label)?.1.split_whitespace().next()?.parse().ok()
}

fn llvm_version(api: &Nvvm, arch: Arch) -> Option<u32> {
    let (name, mut major) = (CString::new(arch.to_string()).ok()?, 0);
    // SAFETY: the name is a C string, never the null that crashes some releases.
    let result = unsafe { api.nvvmLLVMVersion()?.call(name.as_ptr(), &mut major) };
    u32::try_from(major).ok().filter(|_| result == nvvmResult::NVVM_SUCCESS)
}
