//! A copy of `stand-ins/nvml` for each test, so that none sees another's state.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use cuda_dyn::{Environment, Library, Platform, Search, catalog};
use cuda_link::system::{Device, DeviceIndex, Session};
use cuda_link::{ErrorKind, Result};

/// Only the first form of each function.
pub(crate) const OLDEST: u32 = 418;
pub(crate) const OLD: u32 = 470;
pub(crate) const CURRENT: u32 = 580;
/// Has values, flags and records that we don't know, and has dropped what is deprecated.
pub(crate) const FUTURE: u32 = 900;

/// The library for each set of flags, so that the compiler runs once for it.
static BUILT: Mutex<BTreeMap<String, Arc<OnceLock<Vec<u8>>>>> = Mutex::new(BTreeMap::new());

pub(crate) struct StandIn(tempfile::TempDir);

impl StandIn {
    /// `flags` are those at the top of `driver.c`.
    pub(crate) fn new(driver: u32, flags: &[&str]) -> Self {
        let stand_in = Self(tempfile::tempdir().unwrap());
        let driver = format!("DRIVER={driver}");
        let flags: Vec<_> = flags.iter().chain([&&*driver]).flat_map(|flag| ["-D", flag]).collect();
        let built = BUILT.lock().unwrap().entry(flags.join(" ")).or_default().clone();
        let bytes = built.get_or_init(|| {
            tests::build_library("nvml/driver.c", &stand_in.path(), &flags);
            std::fs::read(stand_in.path()).unwrap()
        });
        std::fs::write(stand_in.path(), bytes).unwrap();
        stand_in.link("proc/self/ns/pid", "pid:[4026531836]");
        stand_in
    }

    /// A current driver whose functions that start with `prefix` give `code`.
    pub(crate) fn failing(prefix: &str, code: i32, flags: &[&str]) -> Self {
        let (prefix, code) = (format!("FAIL={prefix:?}"), format!("CODE={code}"));
        Self::new(CURRENT, &[&[&*prefix, &*code], flags].concat())
    }

    pub(crate) fn reporting(version: &str, flags: &[&str]) -> Self {
        Self::new(CURRENT, &[&[&*format!("VERSION={version:?}")], flags].concat())
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.0.path().join("libnvidia-ml.so.1")
    }

    /// The `/` of its machine, which is no container until a test makes it one.
    pub(crate) fn root(&self) -> &Path {
        self.0.path()
    }

    fn place(&self, name: &str) -> PathBuf {
        let path = self.root().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = std::fs::remove_file(&path);
        path
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        std::fs::write(self.place(name), format!("{text}\n")).unwrap();
    }

    pub(crate) fn link(&self, name: &str, target: &str) {
        let _ = std::fs::remove_file(self.place(name));
        std::os::unix::fs::symlink(target, self.place(name)).unwrap();
    }

    /// Shows one of its GPUs in `/sys` as a laptop's, and gives its folder.
    pub(crate) fn set_power(&self, index: u32, status: &str) -> String {
        let folder = format!("sys/bus/pci/devices/0001:a{index}:03.0");
        let files = [
            ("vendor", "0x10de"),
            ("class", "0x030200"),
            ("power/control", "auto"),
            ("power/runtime_status", status),
        ];
        files.iter().for_each(|(name, text)| self.write(&format!("{folder}/{name}"), text));
        self.link(&format!("{folder}/driver"), "../../drivers/nvidia");
        folder
    }

    pub(crate) fn search(&self) -> Search {
        let machine = Environment::staged(Platform::HOST, self.root());
        // SAFETY: the stand-in keeps NVML's contract, and the machine has no other library.
        unsafe { Search::in_environment(machine).file(&catalog::NVML, self.path()) }
    }

    pub(crate) fn try_open(&self) -> Result<Session> {
        Session::open_with(&self.search())
    }

    /// The latest call to one of the setters in `administration.h`, while a session is open.
    pub(crate) fn last_call(&self) -> String {
        // SAFETY: it has no initialisers.
        let library = unsafe { Library::open(self.path()) }.unwrap();
        let text = library.address(c"stand_in_call").unwrap().cast().as_ptr();
        // SAFETY: the symbol is a C string, and no other thread is inside the library.
        unsafe { CStr::from_ptr(text) }.to_str().unwrap().into()
    }

    pub(crate) fn open(&self) -> Session {
        self.try_open().unwrap()
    }

    pub(crate) fn gpu(&self, index: u32) -> Device {
        self.open().device(DeviceIndex(index)).unwrap()
    }

    /// Reads one of its exported integers, and keeps it loaded while the result lives.
    pub(crate) fn counter(&self, name: &CStr) -> impl Fn() -> i32 + use<> {
        // SAFETY: it has no initialisers.
        let library = unsafe { Library::open(self.path()) }.unwrap();
        let name = name.to_owned();
        // SAFETY: the symbol is an `int`, and no other thread is inside the library.
        move || unsafe { library.address(&name).unwrap().cast().read() }
    }

    pub(crate) fn is_loaded(&self) -> bool {
        std::fs::read_to_string("/proc/self/maps").unwrap().contains(self.path().to_str().unwrap())
    }
}

#[track_caller]
pub(crate) fn reason<T: Debug>(result: Result<T>) -> ErrorKind {
    result.unwrap_err().kind()
}
