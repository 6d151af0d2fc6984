//! The links that give a toolkit, a conda prefix or wheels the shape that build tools expect.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::driver::health::loader;
use crate::exec::temporary::private_folders;
use crate::format::shell;

/// The toolkit's programs. The rest of a conda prefix's `bin` must keep its own path.
const PROGRAMS: &str = "__nvcc_device_query bin2c compute-sanitizer crt cu++filt cudafe++ cuobjdump \
    fatbinary nvdisasm nvlink nvprune ptxas tileiras";

/// A link to the nvcc that a layout was made for.
const ORIGIN: &str = "origin";

pub(super) struct Layout {
    pub(super) root: PathBuf,
    /// Where the libraries really are.
    pub(super) libraries: PathBuf,
    pub(super) is_of_wheels: bool,
}

/// The real nvcc, if `nvcc` is that of a layout.
pub(crate) fn behind(nvcc: PathBuf) -> PathBuf {
    let origin = nvcc.ancestors().nth(2).and_then(|root| fs::read_link(root.join(ORIGIN)).ok());
    origin.filter(|origin| origin.ends_with("nvcc")).unwrap_or(nvcc)
}

impl Layout {
    /// Builds may be using the folder, so it is only added to. `variables` are those that nvcc sets.
    pub(super) fn make(
        root: &Path,
        nvcc: &Path,
        variables: &HashMap<String, String>,
        program: &Path,
    ) -> io::Result<Self> {
        let folders = |name: &str, flag: &str| {
            let words = variables
                .get(name)
                .and_then(|line| shell::words(line, &|_| None))
                .unwrap_or_default();
            words.iter().rev().find_map(|word| fs::canonicalize(word.strip_prefix(flag)?).ok())
        };
        let bin = fs::canonicalize(
            variables.get("_HERE_").map_or(nvcc.with_file_name(""), PathBuf::from),
        )?;
        let top = bin.parent().unwrap_or(&bin);
        let headers = folders("INCLUDES", "-I").or_else(|| {
            ["/usr/include".into()]
                .into_iter()
                .find(|folder: &PathBuf| folder.join("cuda.h").exists())
        });
        let libraries = folders("LIBRARIES", "-L")
            .or_else(|| top.join("lib64").canonicalize().ok())
            .unwrap_or_else(|| top.join("lib"));
        let is_of_wheels = top.parent().is_some_and(|folder| folder.ends_with("nvidia"))
            && !libraries.join("libcudart.so").exists();

        private_folders().recursive(true).create(root)?;
        link(nvcc, &root.join(ORIGIN))?;
        for entry in fs::read_dir(top)?.flatten() {
            if ["nvvm", "extras", "share", "version.json"]
                .iter()
                .any(|name| entry.file_name() == *name)
            {
                link(&entry.path(), &root.join(entry.file_name()))?;
            }
        }
        link(&headers.unwrap_or_else(|| top.join("include")), &root.join("include"))?;
        let target = root.join(format!("targets/{}-linux", std::env::consts::ARCH));
        for (name, to) in [("lib64", "lib"), ("include", "include"), ("lib", "lib")] {
            link(
                &root.join(to),
                &if name == "lib64" { root.join(name) } else { target.join(name) },
            )?;
        }
        link_programs(&bin, &root.join("bin"))?;
        let mut real = nvcc.to_owned();
        if is_of_wheels {
            link_libraries(&libraries, &root.join("lib"))?;
            make_driver_stub(root);
            // nvcc takes the folder above its link for the toolkit, and tells CMake so.
            real = root.join("nvidia-bin/nvcc");
            link_programs(&bin, &root.join("nvidia-bin"))?;
            link(&bin.join("nvcc.profile"), &real.with_extension("profile"))?;
            link(&bin.join("nvcc"), &real)?;
        } else {
            link(&libraries, &root.join("lib"))?;
        }
        write_script(&root.join("bin/nvcc"), program, &real)?;
        Ok(Self { root: root.into(), libraries, is_of_wheels })
    }
}

/// Makes `path` a link to `target`, in one step.
fn link(target: &Path, path: &Path) -> io::Result<()> {
    if fs::read_link(path).is_ok_and(|known| known == target) {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let draft = tempfile::Builder::new().make_in(folder, |draft| symlink(target, draft))?;
    Ok(draft.into_temp_path().persist(path)?)
}

fn link_programs(from: &Path, to: &Path) -> io::Result<()> {
    let mut present = PROGRAMS.split_whitespace().filter(|name| from.join(name).exists());
    present.try_for_each(|name| link(&from.join(name), &to.join(name)))
}

/// Wheels have `libcudart.so.13`, and linkers ask for `libcudart.so`.
fn link_libraries(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)?.flatten() {
        let name = entry.file_name();
        let plain = name
            .to_str()
            .and_then(|name| name.split_once(".so."))
            .map(|(stem, _)| format!("{stem}.so").into());
        for name in plain.into_iter().chain([name]).filter(|name| name != "stubs") {
            link(&entry.path(), &to.join(name))?;
        }
    }
    Ok(())
}

/// Wheels have no `libcuda.so` to link with, so this makes one from the names in `cuda.h`. Without
/// a C compiler there is none, which only a program that calls the driver would miss.
fn make_driver_stub(root: &Path) -> Option<()> {
    const STUB_LIBRARY: i32 = 34;
    let (header, stub) = (root.join("include/cuda.h"), root.join("lib/stubs/libcuda.so"));
    let changed = |path: &Path| {
        path.metadata().ok().map(|found| std::os::unix::fs::MetadataExt::ctime(&found))
    };
    if changed(&stub) > changed(&header) {
        return Some(());
    }
    let text = fs::read_to_string(header).ok()?;
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let names = words.filter(|word| matches!(word.as_bytes(), [b'c', b'u', b'A'..=b'Z', ..]));
    let names =
        names.flat_map(|name| ["", "_ptds", "_ptsz"].map(|suffix| format!("{name}{suffix}")));
    let aliases = BTreeSet::from_iter(names)
        .into_iter()
        .map(|name| format!("int {name}(void) __attribute__((alias(\"stub\")));\n"));
    let source = format!(
        "static int stub(void) {{ return {STUB_LIBRARY}; }}\n{}",
        String::from_iter(aliases)
    );
    fs::create_dir_all(stub.parent()?).ok()?;
    let folder = tempfile::tempdir_in(stub.parent()?).ok()?;
    fs::write(folder.path().join("stub.c"), source).ok()?;
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", "stub.so", "stub.c"]);
    compiler.current_dir(&folder).stdin(Stdio::null()).output().ok()?;
    fs::rename(folder.path().join("stub.so"), stub).ok()
}

/// An unchanged script keeps its time, on which build systems depend.
fn write_script(path: &Path, program: &Path, nvcc: &Path) -> io::Result<()> {
    let quoted = |path: &Path| {
        path.to_str()
            .map(|_| loader::quoted(path))
            .ok_or_else(|| io::Error::other(format!("{} is not UTF-8", path.display())))
    };
    let script = format!("#!/bin/sh\nexec {} {} \"$@\"\n", quoted(program)?, quoted(nvcc)?);
    if fs::read_to_string(path).is_ok_and(|known| known == script) {
        return Ok(());
    }
    let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?.into_temp_path();
    fs::write(&draft, script)?;
    fs::set_permissions(&draft, fs::Permissions::from_mode(0o755))?;
    Ok(draft.persist(path)?)
}
