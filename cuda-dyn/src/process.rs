//! What the system's loader says about this process.

pub(crate) use system::{is_privileged, loaded_libraries, own_library};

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

    /// `Dl_info`.
    #[repr(C)]
    struct Symbol {
        file: *const c_char,
        rest: [usize; 3],
    }

    type Visit = unsafe extern "C" fn(*const Module, usize, *mut c_void) -> c_int;

    unsafe extern "C" {
        fn dladdr(address: *const c_void, symbol: *mut Symbol) -> c_int;
        fn dl_iterate_phdr(visit: Visit, data: *mut c_void) -> c_int;
        safe fn getauxval(key: c_ulong) -> c_ulong;
    }

    pub(crate) fn is_privileged() -> bool {
        const AT_SECURE: c_ulong = 23;
        getauxval(AT_SECURE) != 0
    }

    /// The shared library that holds this code. `None` in a program.
    pub(crate) fn own_library() -> Option<PathBuf> {
        static OURS: u8 = 0;
        let mut symbol = Symbol { file: std::ptr::null(), rest: [0; 3] };
        // SAFETY: it takes any address, and writes one `Dl_info`.
        let is_known = unsafe { dladdr((&raw const OURS).cast(), &raw mut symbol) } != 0;
        // SAFETY: the name is a C string that lives as long as this code is loaded.
        let name =
            (is_known && !symbol.file.is_null()).then(|| unsafe { CStr::from_ptr(symbol.file) });
        // The loader lists no name for the program, and here gives the word that started it.
        let path = PathBuf::from(OsStr::from_bytes(name?.to_bytes()));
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

    const LONGEST_PATH: usize = 32768;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentProcess() -> isize;
        fn K32EnumProcessModules(process: isize, to: *mut isize, size: u32, used: *mut u32) -> i32;
        fn GetModuleHandleExW(flags: u32, address: *const u16, module: *mut isize) -> i32;
        fn GetModuleFileNameW(module: isize, to: *mut u16, length: u32) -> u32;
    }

    pub(crate) fn is_privileged() -> bool {
        false
    }

    /// In the order of loading. Takes no reference on any of them.
    pub(crate) fn loaded_libraries() -> Vec<PathBuf> {
        const MOST_MODULES: usize = 4096;
        let mut modules = vec![0_isize; MOST_MODULES];
        let (size, mut used) = (size_of_val(modules.as_slice()) as u32, 0);
        // SAFETY: `size` is the size of `modules` in bytes.
        let listed = unsafe {
            K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), size, &raw mut used)
        };
        modules.truncate(if listed == 0 { 0 } else { used as usize / size_of::<isize>() });
        let mut name = vec![0_u16; LONGEST_PATH];
        modules.into_iter().filter_map(|module| file_of(module, &mut name)).collect()
    }

    /// The DLL that holds this code. `None` in a program.
    pub(crate) fn own_library() -> Option<PathBuf> {
        /// The name is an address, and no reference is taken.
        const BY_ADDRESS: u32 = 0x4 | 0x2;
        static OURS: u16 = 0;
        let mut module = 0;
        // SAFETY: with these flags it takes any address, and writes one handle.
        let is_known = unsafe { GetModuleHandleExW(BY_ADDRESS, &raw const OURS, &raw mut module) };
        let file = file_of(module, &mut vec![0; LONGEST_PATH]).filter(|_| is_known != 0);
        file.filter(|file| std::env::current_exe().is_ok_and(|program| program != *file))
    }

    fn file_of(module: isize, name: &mut [u16]) -> Option<PathBuf> {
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
