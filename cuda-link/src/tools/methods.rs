//! The methods that several builders, probes and results have in common.

/// The builder methods of a type with a `runner: Runner` field.
macro_rules! runner_methods {
    (with_cpp) => {
        runner_methods!();

        /// How many sources, modules or kernels are compiled at once. The default, 0, is one for each core.
        ///
        /// All requests share the process's [`Budget`](crate::Budget). The result does not depend on this.
        pub fn jobs(mut self, jobs: usize) -> Self {
            self.runner.jobs = jobs;
            self
        }

        /// Whether headers that several sources start with are parsed only once. By default they are,
        /// on Linux from CUDA 12.8. Turn it off where a process compiles only one source.
        #[doc(alias = "pch")]
        pub fn precompiled_headers(mut self, on: bool) -> Self {
            self.runner.forbids_precompiling = !on;
            self
        }
    };
    () => {
        /// Takes CUDA's files from `toolchain`, not from the default search.
        pub fn toolchain(mut self, toolchain: &$crate::Toolchain) -> Self {
            self.runner.toolchain = toolchain.clone();
            self
        }

        /// Runs NVIDIA's code in a worker process.
        ///
        /// Without a worker it runs in this process. Inputs are still checked first, but damage
        /// that no check sees can crash, exit or hang the process, and so can exiting while
        /// another thread links or compiles.
        pub fn worker(mut self, worker: &$crate::Worker) -> Self {
            self.runner.worker = Some(worker.clone());
            self
        }

        fn in_task<T: Send + 'static>(
            &self,
            work: fn(&Self) -> $crate::Result<T>,
        ) -> $crate::Task<T> {
            let mut builder = self.clone();
            $crate::Task::new(move |dropped| {
                builder.runner.dropped = Some(dropped);
                work(&builder)
            })
        }

        /// Reuses results from `cache`, and adds to it.
        pub fn cache(mut self, cache: &$crate::Cache) -> Self {
            self.runner.cache = Some(cache.clone());
            self
        }

        /// Replaces the default limits on inputs.
        pub fn limits(mut self, limits: $crate::Limits) -> Self {
            self.runner.limits = limits;
            self
        }

        /// Gives up after `limit`. Needs a [`worker`](Self::worker).
        ///
        /// Without this, each step in a child process has one minute, plus one second for each
        /// KiB of its input, and NVRTC four minutes more, not counting time spent suspended.
        /// [`Duration::MAX`](std::time::Duration::MAX) means no limit.
        pub fn timeout(mut self, limit: std::time::Duration) -> Self {
            self.runner.timeout = Some(limit);
            self
        }

        /// Gives up once `token` is cancelled. Needs a [`worker`](Self::worker).
        pub fn cancel_on(mut self, token: &$crate::CancelToken) -> Self {
            self.runner.cancel = Some(token.clone());
            self
        }
    };
}

pub(crate) use runner_methods;

/// What a probe with a `tool` and a `runner` offers.
macro_rules! probe_methods {
    () => {
        /// Asks in a worker process, so that an option which crashes the library is an error.
        #[must_use]
        pub fn worker(mut self, worker: &$crate::Worker) -> Self {
            self.runner.worker = Some(worker.clone());
            self
        }

        /// Gives up on a question after `limit`. Needs a [`worker`](Self::worker).
        #[must_use]
        pub fn timeout(mut self, limit: std::time::Duration) -> Self {
            self.runner.timeout = Some(limit);
            self
        }

        /// The library's file.
        pub fn path(&self) -> &std::path::Path {
            &self.tool.file.path
        }
    };
}

pub(crate) use probe_methods;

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
