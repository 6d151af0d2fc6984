//! Mutants of other people's code, as judges of the cache. `cargo xtask mutate` runs this.
//!
//! `mutate SEED PROJECT=COUNT...` prints a line for each batch, and fails if any warm build differs.

#[cfg(not(target_os = "linux"))]
fn main() {
    tests::skip("cuda-link stands in for nvcc only on Linux");
}

#[cfg(target_os = "linux")]
fn main() -> std::process::ExitCode {
    tests::mutation::run(&Vec::from_iter(std::env::args().skip(1)))
}
