//! What the system's loader says about this process.

pub(crate) use system::{is_privileged, loaded_libraries, own_library};

/// A static musl program has no loader: its `dlopen` always fails.
pub(crate) const CAN_LOAD: bool = !cfg!(all(target_env = "musl", target_feature = "crt-static"));

#[cfg(target_os = "linux")]
mod system {
    use std::ffi::{CStr, OsStr, c_int, c_void};
    use std::os::unix::ffi::OsStrExt;
    use std::path::PathBuf;

    use libc::{Dl_info, dl_iterate_phdr, dl_phdr_info, dladdr};

    pub(crate) fn is_privileged() -> bool {
        // SAFETY: the call only reads a value that the kernel gave to this process.
        unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
    }

    /// The shared library that holds this code. `None` in a program.
    pub(crate) fn own_library() -> Option<PathBuf> {
        static OURS: u8 = 0;
        // SAFETY: the record has only pointers, which may be null.
        let mut symbol: Dl_info = unsafe { std::mem::zeroed() };
        // SAFETY: it takes any address, and writes one `Dl_info`.
        let is_known = unsafe { dladdr((&raw const OURS).cast(), &raw mut symbol) } != 0;
        let file = (is_known && !symbol.dli_fname.is_null()).then_some(symbol.dli_fname)?;
        // SAFETY: the name is a C string that lives as long as this code is loaded.
        let name = unsafe { CStr::from_ptr(file) };
        // The loader lists no name for the program, and here gives the word that started it.
        let path = PathBuf::from(OsStr::from_bytes(name.to_bytes()));
        if path.as_os_str().is_empty() || !loaded_libraries().contains(&path) {
            return None;
        }
        if path.is_absolute() {
            return Some(path);
        }
        // The working directory may have changed since, and lead to someone else's file.
        let real = path.canonicalize().ok()?;
        let maps = std::fs::read("/proc/self/maps").ok()?;
        let line_end = [b" ", real.as_os_str().as_bytes(), b"\n"].concat();
        memchr::memmem::find(&maps, &line_end).map(|_| real)
    }

    /// Lists them in the order of loading, and takes no reference on any.
    pub(crate) fn loaded_libraries() -> Vec<PathBuf> {
        unsafe extern "C" fn visit(
            module: *mut dl_phdr_info,
            _: usize,
            data: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader passes a live record, and `data` is the vector below.
            let (name, paths) = unsafe { ((*module).dlpi_name, &mut *data.cast::<Vec<PathBuf>>()) };
            if !name.is_null() {
                // SAFETY: a module's name is a C string that lives while the loader is locked.
                paths.push(OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()).into());
            }
            0
        }
        let mut paths = Vec::<PathBuf>::new();
        // SAFETY: `visit` has the callback's signature, and `paths` outlives the call.
        unsafe { dl_iterate_phdr(Some(visit), (&raw mut paths).cast()) };
        paths
    }
}

#[cfg(windows)]
mod system {
    use std::ffi::OsString;
    use std::os::windows::ffi::OsStringExt;
    use std::path::PathBuf;

    use windows_sys::Win32::Foundation::HMODULE;
    use windows_sys::Win32::System::LibraryLoader::{
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
        GetModuleFileNameW, GetModuleHandleExW,
    };
    use windows_sys::Win32::System::ProcessStatus::K32EnumProcessModules;
    use windows_sys::Win32::System::Threading::GetCurrentProcess;

    const LONGEST_PATH: usize = 32768;

    pub(crate) fn is_privileged() -> bool {
        false
    }

    /// Lists them in the order of loading, and takes no reference on any.
    pub(crate) fn loaded_libraries() -> Vec<PathBuf> {
        const MOST_MODULES: usize = 4096;
        let mut modules = vec![std::ptr::null_mut(); MOST_MODULES];
        let (size, mut used) = (size_of_val(modules.as_slice()) as u32, 0);
        // SAFETY: `size` is the size of `modules` in bytes.
        let listed = unsafe {
            K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), size, &raw mut used)
        };
        modules.truncate(if listed == 0 { 0 } else { used as usize / size_of::<HMODULE>() });
        let mut name = vec![0_u16; LONGEST_PATH];
        modules.into_iter().filter_map(|module| file_of(module, &mut name)).collect()
    }

    /// The DLL that holds this code. `None` in a program.
    pub(crate) fn own_library() -> Option<PathBuf> {
        const BY_ADDRESS: u32 =
            GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
        static OURS: u16 = 0;
        let mut module = std::ptr::null_mut();
        // SAFETY: with these flags it takes any address, and writes one handle.
        let is_known = unsafe { GetModuleHandleExW(BY_ADDRESS, &raw const OURS, &raw mut module) };
        let file = file_of(module, &mut vec![0; LONGEST_PATH]).filter(|_| is_known != 0);
        file.filter(|file| std::env::current_exe().is_ok_and(|program| program != *file))
    }

    fn file_of(module: HMODULE, name: &mut [u16]) -> Option<PathBuf> {
        // SAFETY: `name` has that many characters. A module that has since gone gives 0.
        let length = unsafe { GetModuleFileNameW(module, name.as_mut_ptr(), name.len() as u32) };
        name.get(..length as usize).map(|name| OsString::from_wide(name).into())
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

    pub(crate) fn own_library() -> Option<std::path::PathBuf> {
        None
    }
}
