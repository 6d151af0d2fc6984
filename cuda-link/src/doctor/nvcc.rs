//! Whether the nvcc that a build would use can compile.

use cuda_dyn::{Search, catalog};

use super::{Finding, FindingId, Severity};
use crate::nvcc::{Fault, empty_compile, fault};

pub(super) fn finding(search: &Search) -> Option<Finding> {
    let nvcc = search.find(&catalog::NVCC).ok()?;
    let fault = fault(nvcc.path(), &empty_compile())?;
    // Many have nvcc's wheel only for its `ptxas`, and so need none of the rest.
    let (id, severity) = match fault {
        Fault::PartMissing(_) => (FindingId::LibraryMissing, Severity::Info),
        Fault::Mismatch(_) => (FindingId::ReleaseMismatch, Severity::Warning),
        Fault::NoHostCompiler(_) => (FindingId::HostCompiler, Severity::Info),
        Fault::HostCompilerRefused(_) => (FindingId::HostCompiler, Severity::Warning),
    };
    let error = fault.into_error();
    Some(Finding::new(id, severity, error.message(), error.fix()?).at(nvcc.path()))
}
