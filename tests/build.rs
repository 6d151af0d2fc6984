//! Tells the tests their target, for which they build the C stand-ins as they run.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for name in ["TARGET", "HOST"] {
        println!("cargo::rustc-env={name}={}", std::env::var(name).expect("Cargo sets it"));
    }
    // For the plug-in, which is to find CUDA as a Python extension does.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|it| it == "linux") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,$ORIGIN/cuda/lib");
    }
}
