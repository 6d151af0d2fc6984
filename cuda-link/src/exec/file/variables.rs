//! The environment variables that NVIDIA's tools read, and that can change a result or its log.

use std::ffi::OsString;

/// These were found by watching `getenv` in each release, and reading the names beside its calls.
pub(crate) const VARIABLES: &[&str] = &[
    "CAN_FINALIZE_DEBUG",
    "DUMP_KNOBS_TO_FILE",
    "EDG_BASE",
    "EDG_MODULES_PATH",
    "FINALIZER_CUBIE",
    "FINALIZER_USE_LEGACY_ELF_BUILDER",
    "LIBNVVM_NVVM_VERSION",
    "LLVM_OVERRIDE_PRODUCER",
    "NVJITLINK_TRACE_MESSAGES",
    "NVRTCWIZ",
    "NVRTC_APPEND_FLAGS",
    "NVVM_IR_VER_CHK",
    "NV_NVVM_VERSION",
    // These decide which image of a fatbin the driver's linker takes.
    "CUDA_DISABLE_JIT",
    "CUDA_DISABLE_PTX_JIT",
    "CUDA_FORCE_JIT",
    "CUDA_FORCE_PTX_JIT",
];

/// The variables that are set, with their values.
pub(crate) type Variables = Vec<(&'static str, OsString)>;

pub(crate) fn variables() -> Variables {
    let set = |&name: &&'static str| Some((name, std::env::var_os(name)?));
    VARIABLES.iter().filter_map(set).collect()
}
