//! The variables that hold a count, a size or a line of text.

use super::os;
use crate::{Error, Result};

/// `CUDA_LINK_JOBS`: the cores that all of this user's processes share.
pub(crate) fn jobs() -> Result<Option<usize>> {
    let count = |text: &str| text.parse().ok().filter(|&count| count > 0);
    read("CUDA_LINK_JOBS", "a count of cores, such as 8", count)
}

/// `CUDA_LINK_MEMORY`: the memory that they share.
pub(crate) fn memory_bytes() -> Result<Option<u64>> {
    read("CUDA_LINK_MEMORY", A_SIZE, size)
}

/// `CUDA_LINK_CACHE_SIZE`: the cap of the user's cache.
pub(crate) fn cache_bytes() -> Result<Option<u64>> {
    read("CUDA_LINK_CACHE_SIZE", A_SIZE, size)
}

/// `CUDA_LINK_SHARES`: into how many shares `cuda-link nvcc` divides a file, idle cores or not.
pub(crate) fn shares() -> Result<Option<usize>> {
    read("CUDA_LINK_SHARES", "a count, or 1 to divide nothing", |text| text.parse().ok())
}

/// `CUDA_LINK_REMOTE`: the command under which a compile that misses the cache runs.
pub(crate) fn launcher() -> Option<String> {
    text("CUDA_LINK_REMOTE")
}

/// Fails if one of the variables is set to something that means nothing.
pub(crate) fn check() -> Result<()> {
    jobs().and(memory_bytes()).and(cache_bytes()).and(shares()).map(drop)
}

const A_SIZE: &str = "a size, such as 8G or 500M";

fn read<T>(name: &str, wanted: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let wrong = |value: &str| {
        Error::invalid(format!("{name} is `{value}`")).with_fix(format!("give {wanted}"))
    };
    text(name).map(|value| parse(&value).ok_or_else(|| wrong(&value))).transpose()
}

/// A variable's value, unless it is blank. A set-user-ID program gets none.
pub(crate) fn text(name: &str) -> Option<String> {
    let value = std::env::var_os(name).filter(|_| !os::is_privileged())?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
}

/// Units are powers of 1,024, as they are to Docker, Slurm and sccache.
pub(crate) fn size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = match unit.to_ascii_uppercase().as_str() {
        "" | "B" => 0,
        "K" | "KB" | "KIB" => 1,
        "M" | "MB" | "MIB" => 2,
        "G" | "GB" | "GIB" => 3,
        "T" | "TB" | "TIB" => 4,
        _ => return None,
    };
    let bytes = number.trim().parse::<f64>().ok()? * 1024_f64.powi(power);
    (bytes >= 1.0).then_some(bytes as u64)
}

#[test]
fn sizes_are_read_as_people_write_them() {
    let good = ["8G", "500m", "1.5 GiB", "2kB", "77"].map(size);
    assert_eq!(good, [8 << 30, 500 << 20, 3 << 29, 2048, 77].map(Some));
    assert_eq!(["G", "0", "-1G", "8 cores", "1,5G", "inf"].map(size), [None; 6]);
}
