//! A plug-in that links in a worker. It has no `main` to hook, so it names the executable.

use std::ffi::{CStr, c_char, c_long};
use std::sync::OnceLock;

use cuda_link::link::Linker;
use cuda_link::{Arch, Input, Worker};

/// Links one file, and returns the cubin's size or -1.
///
/// # Safety
///
/// Both arguments must be C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn link_file(executable: *const c_char, path: *const c_char) -> c_long {
    static WORKER: OnceLock<Worker> = OnceLock::new();
    // SAFETY: the caller's promise.
    let [executable, path] =
        [executable, path].map(|text| unsafe { CStr::from_ptr(text) }.to_string_lossy());
    let worker = WORKER.get_or_init(|| Worker::executable(&*executable));
    let link = |input| Linker::new(Arch::SM_90).worker(worker).input(input).link();
    match Input::read(&*path).and_then(link) {
        Ok(linked) => linked.bytes().len() as c_long,
        Err(error) => {
            eprintln!("{error:?}");
            -1
        }
    }
}
