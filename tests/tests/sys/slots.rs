//! What every table does.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use crate::stand_in;

cuda_dyn::table! {
    struct Table;
    fn subtract(a: c_int, b: c_int) -> c_int;
    fn absent();
    fn nvJitLinkVersion(major: *mut u32, minor: *mut u32) -> c_int;
}

extern "C" fn subtract(a: c_int, b: c_int) -> c_int {
    a - b
}

/// A table with only `subtract`, and the names that it has looked up.
fn watched() -> (Table, Arc<Mutex<Vec<String>>>) {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&asked);
    let resolver = move |name: &CStr| {
        log.lock().unwrap().push(name.to_str().unwrap().to_owned());
        NonNull::new(subtract as *mut c_void).filter(|_| name == c"subtract")
    };
    // SAFETY: `subtract` has the declared signature.
    (unsafe { Table::from_resolver(resolver) }, asked)
}

#[test]
fn a_name_is_looked_up_when_first_used_and_never_again() {
    let (table, asked) = watched();
    assert!(asked.lock().unwrap().is_empty());
    for _ in 0..3 {
        // SAFETY: the function takes any two small numbers.
        assert_eq!(unsafe { table.subtract().unwrap().call(7, 2) }, 5);
        assert!(table.absent().is_none());
    }
    assert_eq!(*asked.lock().unwrap(), ["subtract", "absent"]);
    assert!(table.library().is_none());
}

#[test]
fn threads_that_race_for_a_slot_all_get_the_right_answer() {
    for _ in 0..50 {
        let (table, _) = watched();
        let start = std::sync::Barrier::new(4);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    start.wait();
                    // SAFETY: the function takes any two small numbers.
                    assert_eq!(unsafe { table.subtract().unwrap().call(3, 1) }, 2);
                    assert!(table.absent().is_none());
                });
            }
        });
    }
}

#[test]
fn a_table_keeps_its_library_loaded_until_it_is_dropped() {
    let (library, _folder) = stand_in("nvjitlink_aliases.c", "libowned.so", &["-DWITH_VERSION"]);
    let path = library.path().to_str().unwrap().to_owned();
    let is_mapped = || std::fs::read_to_string("/proc/self/maps").unwrap().contains(&path);
    // SAFETY: the stand-in's one function of this table has the declared signature.
    let table = unsafe { Table::new(library) };
    assert!(format!("{table:?}").contains(&path));

    let (mut major, mut minor) = (0, 0);
    // SAFETY: the function writes one number through each pointer.
    unsafe { table.nvJitLinkVersion().unwrap().call(&mut major, &mut minor) };
    assert_eq!((major, minor), (14, 11));
    assert!(is_mapped());
    drop(table);
    assert!(!is_mapped());
}

#[test]
fn tables_can_be_shared_between_threads() {
    fn check<T: Send + Sync + std::fmt::Debug>() {}
    check::<nvjitlink_sys::NvJitLink>();
    check::<nvfatbin_sys::NvFatbin>();
    check::<nvrtc_sys::Nvrtc>();
    check::<nvvm_sys::Nvvm>();
    check::<nvml_sys::Nvml>();
    check::<cudart_sys::Cudart>();
    check::<cudart_sys::v12::Cudart12>();
    check::<cudart_sys::v13::Cudart13>();
}
