#![doc = include_str!("../README.md")]

mod aliases;
mod generated;

pub use cuda_dyn;
use cuda_dyn::Version;
pub use generated::*;

impl NvJitLink {
    /// The library's release, such as 12.9.
    ///
    /// 12.0 to 12.2 have no `nvJitLinkVersion`, so their newest alias tells. `None` means that the
    /// library has neither.
    pub fn release(&self) -> Option<Version> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the function writes one number through each pointer.
        let result = self.nvJitLinkVersion().map(|f| unsafe { f.call(&mut major, &mut minor) });
        if result == Some(nvJitLinkResult::NVJITLINK_SUCCESS) {
            return Some(Version::new(major, minor));
        }
        aliases::newest(self.resolver(), "nvJitLinkCreate").map(|(release, _)| release)
    }
}
