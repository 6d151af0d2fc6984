//! Keeping each major's table to libraries of that major.

use cuda_dyn::{Error, Need, Resolver, Search, catalog};

/// The major release, for when the version call fails, as 13's may on Windows with no driver.
fn major_without_calling(resolver: &dyn Resolver) -> Option<u32> {
    // This export came with 12.0 and went with 13.0.
    if resolver.address(c"cudaGetDeviceProperties_v2").is_some() {
        return Some(12);
    }
    let name = resolver.library()?.path().file_name()?.to_str()?.to_ascii_lowercase();
    let rest = name.strip_prefix("cudart64_").or_else(|| name.strip_prefix("libcudart.so."))?;
    rest.split('.').next()?.parse().ok()
}

/// Checks the major, given what the version call wrote if it succeeded.
fn check(expected: u32, version: Option<i32>, resolver: &dyn Resolver) -> Result<(), String> {
    let found = version.and_then(|version| u32::try_from(version / 1000).ok());
    let found = found.or_else(|| major_without_calling(resolver));
    let found = match found {
        Some(found) if found == expected => return Ok(()),
        Some(found) => format!("it is the runtime of CUDA {found}"),
        None => "it does not tell its release".into(),
    };
    Err(format!("{found}, and this table fits only CUDA {expected}"))
}

macro_rules! table_of_major {
    ($module:ident::$Table:ident, $major:literal) => {
        impl crate::$module::$Table {
            /// The process's own table, over the first runtime of this major that discovery
            /// finds. That library stays loaded until the process ends.
            ///
            /// # Errors
            ///
            /// When no runtime of this major is found, it does not load, or it turns out to be of
            /// another major than its file says.
            pub fn shared() -> Result<&'static Self, Error> {
                static SHARED: cuda_dyn::__OnceBox<crate::$module::$Table> =
                    cuda_dyn::__OnceBox::new();
                if let Some(table) = SHARED.get() {
                    return Ok(table);
                }
                let search = Search::new().require(&catalog::CUDART, Need::Major($major));
                let library = search.find(&catalog::CUDART)?.load()?;
                // SAFETY: discovery is trusted to pick a CUDA runtime.
                let table = unsafe { Self::new(library) }?;
                Ok(SHARED.get_or_init(|| Box::new(table)))
            }

            pub(crate) fn check_major(&self) -> Result<(), String> {
                let mut version = 0;
                // SAFETY: in every major, this function writes one number.
                let result = self.cudaRuntimeGetVersion().map(|f| unsafe { f.call(&mut version) });
                let succeeded = result == Some(crate::$module::cudaError_t::cudaSuccess);
                check($major, succeeded.then_some(version), self.resolver())
            }
        }
    };
}

#[cfg(feature = "v12")]
table_of_major!(v12::Cudart12, 12);
#[cfg(feature = "v13")]
table_of_major!(v13::Cudart13, 13);
