//! Tells the tests their target, for which they build the C stand-ins as they run.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for name in ["TARGET", "HOST"] {
        println!("cargo::rustc-env={name}={}", std::env::var(name).expect("Cargo sets it"));
    }
}
