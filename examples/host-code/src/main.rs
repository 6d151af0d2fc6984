//! Calls a launcher that `build.rs` compiled. The CUDA runtime is linked in, so at run time it needs
//! only the driver.

#[cfg(has_kernels)]
fn main() {
    use std::ffi::{CStr, c_char, c_int};

    mod kernels {
        include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
    }

    unsafe extern "C" {
        fn launch_saxpy(a: f32, x: *const f32, y: *mut f32, count: c_int) -> *const c_char;
    }

    // With cudarc: `context.load_module(kernels::FILL.into())`.
    println!("fill has {} lines of PTX", kernels::FILL.lines().count());

    let (x, mut y) = ([1.0, 2.0, 3.0], [10.0; 3]);
    // SAFETY: both arrays have three values.
    let error = unsafe { launch_saxpy(2.0, x.as_ptr(), y.as_mut_ptr(), 3) };
    if error.is_null() {
        println!("saxpy gives {y:?}");
    } else {
        // SAFETY: the runtime's names of errors are static C strings.
        println!("saxpy could not run: {}", unsafe { CStr::from_ptr(error) }.to_string_lossy());
    }
}

#[cfg(not(has_kernels))]
fn main() {
    println!("Built without GPU code");
}
