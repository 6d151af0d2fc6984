//! nvJitLink's versioned names, such as `__nvJitLinkCreate_12_0`.

use std::ffi::{CStr, CString, c_void};
use std::ptr::NonNull;

use cuda_dyn::{Resolver, Version};

/// The releases that have aliases only. These are tried even if the exports can't be listed.
const WITHOUT_PLAIN_NAMES: [Version; 3] =
    [Version::new(12, 0), Version::new(12, 1), Version::new(12, 2)];

/// The function under its plain name, or else under its newest alias.
pub(crate) fn lookup(resolver: &dyn Resolver, name: &CStr) -> Option<NonNull<c_void>> {
    resolver.address(name).or_else(|| Some(newest(resolver, name.to_str().ok()?)?.1))
}

/// The release and address of the newest alias of `function`.
pub(crate) fn newest(
    resolver: &dyn Resolver,
    function: &str,
) -> Option<(Version, NonNull<c_void>)> {
    let prefix = format!("__{function}_");
    let mut releases = WITHOUT_PLAIN_NAMES.to_vec();
    releases.extend(resolver.exports(&prefix).iter().filter_map(|name| {
        let (major, minor) = name.strip_prefix(&prefix)?.split_once('_')?;
        Some(Version::new(major.parse().ok()?, minor.parse().ok()?))
    }));
    let aliases = releases.into_iter().filter_map(|release| {
        let name = CString::new(format!("{prefix}{}_{}", release.major(), release.minor())).ok()?;
        Some((release, resolver.address(&name)?))
    });
    aliases.max_by_key(|(release, _)| *release)
}
