//! The functions that no input has to define.

/// What the driver supplies when it loads a cubin.
pub(super) fn is_from_driver(name: &str) -> bool {
    let is_runtime_call = name.strip_prefix("cnp").is_some_and(starts_a_word);
    is_system_call(name)
        || matches!(name, "vfprintf" | "__profile")
        || name.starts_with("__cuda_syscall")
        || is_runtime_call
}

/// The driver's functions that whole-program code is known to call well.
pub(crate) fn is_system_call(name: &str) -> bool {
    matches!(name, "vprintf" | "malloc" | "free" | "__assertfail")
}

/// What `libcudadevrt.a` may define. The driver has the graph calls.
pub(crate) fn is_from_device_runtime(name: &str) -> bool {
    let is_api = name.strip_prefix("cuda").is_some_and(starts_a_word);
    name.starts_with("__cudaCDP") || (is_api && !name.starts_with("cudaGraph"))
}

fn starts_a_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_uppercase())
}
