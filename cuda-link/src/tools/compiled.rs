//! What the results of NVRTC and of libNVVM have in common.

/// Implements what both compilers' `Compiled` offer, from the fields of the same names. The argument
/// is one more field for `Debug` to show.
macro_rules! compiled_methods {
    ($($detail:ident).+) => {
        impl Compiled {
            /// The compiler's warnings and notes, and what it printed if it ran in a worker.
            #[doc(alias = "nvrtcGetProgramLog", alias = "nvvmGetProgramLog")]
            pub fn log(&self) -> &str {
                &self.log
            }

            /// The options that the compiler got.
            pub fn options(&self) -> &[String] {
                &self.options
            }

            /// The optional options that the compiler did not get, such as libNVVM's `-numba-debug`.
            pub fn left_out(&self) -> &[String] {
                &self.left_out
            }

            /// The library that compiled it.
            pub fn library(&self) -> &std::path::Path {
                &self.library
            }

            /// The CUDA release of that library.
            pub fn release(&self) -> $crate::Version {
                self.release
            }

            /// What the user may want to change, such as why the result is not cached.
            pub fn warnings(&self) -> &[String] {
                &self.warnings
            }
        }

        impl $crate::tools::Outcome for Compiled {
            fn note_cache(&mut self, is_hit: bool, warnings: Vec<String>) {
                self.is_cached = is_hit;
                self.warnings.extend(warnings);
            }
        }

        impl AsRef<[u8]> for Compiled {
            fn as_ref(&self) -> &[u8] {
                self.bytes()
            }
        }

        impl std::fmt::Debug for Compiled {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct("Compiled")
                    .field("bytes", &self.image.len())
                    .field(stringify!($($detail).+), &self.$($detail).+)
                    .field("options", &self.options)
                    .field("library", &self.library)
                    .field("is_cached", &self.is_cached)
                    .finish_non_exhaustive()
            }
        }
    };
}

pub(super) use compiled_methods;
