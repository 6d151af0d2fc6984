//! What the system's loader says about this process.

pub(crate) use system::{is_privileged, loaded_libraries};

/// A static musl program has no loader: its `dlopen` always fails.
pub(crate) const CAN_LOAD: bool = !cfg!(all(target_env = "musl", target_feature = "crt-static"));

#[cfg(target_os = "linux")]
mod system {
    use std::ffi::{CStr, OsStr, c_char, c_int, c_ulong, c_void};
    use std::os::unix::ffi::OsStrExt;
    use std::path::PathBuf;

    /// The start of `struct dl_phdr_info`.
    #[repr(C)]
    struct Module {
        address: usize,
        name: *const c_char,
    }

    type Visit = unsafe extern "C" fn(*const Module, usize, *mut c_void) -> c_int;

    unsafe extern "C" {
        fn dl_iterate_phdr(visit: Visit, data: *mut c_void) -> c_int;
        safe fn getauxval(key: c_ulong) -> c_ulong;
    }

    pub(crate) fn is_privileged() -> bool {
        const AT_SECURE: c_ulong = 23;
        getauxval(AT_SECURE) != 0
    }

    /// In the order of loading. Takes no reference on any of them.
    pub(crate) fn loaded_libraries() -> Vec<PathBuf> {
        unsafe extern "C" fn visit(module: *const Module, _: usize, data: *mut c_void) -> c_int {
            // SAFETY: the loader passes a live record, and `data` is the vector below.
            let (name, paths) = unsafe { ((*module).name, &mut *data.cast::<Vec<PathBuf>>()) };
            if !name.is_null() {
                // SAFETY: a module's name is a C string that lives while the loader is locked.
                paths.push(OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()).into());
            }
            0
        }
        let mut paths = Vec::<PathBuf>::new();
        // SAFETY: `visit` has the callback's signature, and `paths` outlives the call.
        unsafe { dl_iterate_phdr(visit, (&raw mut paths).cast()) };
        paths
    }
}

#[cfg(windows)]
mod system {
    use std::ffi::OsString;
    use std::os::windows::ffi::OsStringExt;
    use std::path::PathBuf;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentProcess() -> isize;
        fn K32EnumProcessModules(process: isize, to: *mut isize, size: u32, used: *mut u32) -> i32;
        fn GetModuleFileNameW(module: isize, to: *mut u16, length: u32) -> u32;
    }

    pub(crate) fn is_privileged() -> bool {
        false
    }

    /// In the order of loading. Takes no reference on any of them.
    pub(crate) fn loaded_libraries() -> Vec<PathBuf> {
        const MOST_MODULES: usize = 4096;
        const LONGEST_PATH: usize = 32768;
        let mut modules = vec![0_isize; MOST_MODULES];
        let (size, mut used) = (size_of_val(modules.as_slice()) as u32, 0);
        // SAFETY: `size` is the size of `modules` in bytes.
        let listed = unsafe {
            K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), size, &raw mut used)
        };
        modules.truncate(if listed == 0 { 0 } else { used as usize / size_of::<isize>() });
        let mut name = vec![0_u16; LONGEST_PATH];
        let paths = modules.into_iter().filter_map(|module| {
            // SAFETY: `name` has that many characters. A module that has since gone gives 0.
            let length =
                unsafe { GetModuleFileNameW(module, name.as_mut_ptr(), LONGEST_PATH as u32) };
            name.get(..length as usize).map(|name| OsString::from_wide(name).into())
        });
        paths.collect()
    }
}

/// CUDA does not run on these systems, so no copy of it is loaded.
#[cfg(not(any(target_os = "linux", windows)))]
mod system {
    pub(crate) fn is_privileged() -> bool {
        false
    }

    pub(crate) fn loaded_libraries() -> Vec<std::path::PathBuf> {
        Vec::new()
    }
}
