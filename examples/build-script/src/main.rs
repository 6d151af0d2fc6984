//! Embeds the cubin that `build.rs` linked. At run time it needs neither cuda-link nor nvJitLink.

const CUBIN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/kernels.cubin"));

fn main() {
    match CUBIN {
        [0x7f, b'E', b'L', b'F', ..] => println!("Embedded a cubin of {} bytes", CUBIN.len()),
        _ => println!("Built without GPU code"),
    }
}
