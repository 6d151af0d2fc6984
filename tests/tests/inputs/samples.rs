//! Building inputs with NVIDIA's tools.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use cuda_link::link::{Backend, Linked, Linker};
use cuda_link::{Arch, Error, ErrorKind, Input, Result};
pub(crate) use tests::ptx_module as ptx;
use tests::{RELEASES, Release};

/// A link for `sm_90` by this release's nvJitLink.
pub(crate) fn linker(release: &Release) -> Linker {
    linker_for(release, Arch::SM_90)
}

pub(crate) fn linker_for(release: &Release, arch: Arch) -> Linker {
    Linker::new(arch).backend(Backend::NvJitLink).split(false).toolchain(&release.toolchain())
}

pub(crate) fn link(release: &Release, inputs: &[&Input]) -> Result<Linked> {
    linker(release).inputs(inputs.iter().copied().cloned()).link()
}

pub(crate) fn kernel_names(linked: &Linked) -> Vec<&str> {
    let mut names: Vec<_> = linked.kernels().iter().map(|kernel| kernel.name()).collect();
    names.sort_unstable();
    names
}

/// Checks the kind of the failure, the input that it blames, and that it mentions `words`.
#[track_caller]
pub(crate) fn fails(result: Result<Linked>, kind: ErrorKind, input: &str, words: &[&str]) -> Error {
    let error = result.expect_err("it should have failed");
    assert_eq!((error.kind(), error.input()), (kind, Some(input)), "{error}");
    let ours = format!("{} {}", error.message(), error.fix().expect("a way out"));
    assert!(words.iter().all(|word| ours.contains(word)), "{words:?} are not all in: {error}");
    error
}

/// A file of `tests/inputs`, under its own name.
pub(crate) fn stock(name: &str) -> Input {
    Input::new(name, std::fs::read(tests::input(name)).unwrap())
}

/// Runs a tool in `folder`, and returns what it wrote to stderr.
fn run(folder: &Path, program: impl AsRef<Path>, arguments: &str) -> String {
    let mut command = Command::new(program.as_ref());
    let output = command.current_dir(folder).args(arguments.split_whitespace()).output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{command:?}: {log}");
    log
}

/// Runs a tool on `inputs`, and returns the file `output` that it wrote, and its log.
pub(crate) fn make(
    program: impl AsRef<Path>,
    arguments: &str,
    inputs: &[&Input],
    output: &str,
) -> (Input, String) {
    let folder = tempfile::tempdir().unwrap();
    for input in inputs {
        std::fs::write(folder.path().join(input.name()), input.bytes()).unwrap();
    }
    let log = run(folder.path(), program, arguments);
    (Input::new(output, std::fs::read(folder.path().join(output)).unwrap()), log)
}

pub(crate) fn cubin(release: &Release, flags: &str, source: &Input) -> Input {
    let name = source.name().replace(".ptx", ".cubin");
    make(release.ptxas(), &format!("{flags} {} -o {name}", source.name()), &[source], &name).0
}

/// A fatbin of `images`, each with the number of its architecture.
pub(crate) fn fatbin(
    release: &Release,
    name: &str,
    flags: &str,
    images: &[(&str, &Input)],
) -> Input {
    let mut arguments = format!("--create={name} -64 --device-c {flags}");
    for (arch, image) in images {
        let kind = match image.name().rsplit_once('.').unwrap().1 {
            "cubin" => "elf",
            "ltoir" => "nvvm",
            other => other,
        };
        arguments += &format!(" --image3=kind={kind},sm={arch},file={}", image.name());
    }
    let inputs: Vec<_> = images.iter().map(|(_, image)| *image).collect();
    make(release.file("", "bin/fatbinary"), &arguments, &inputs, name).0
}

pub(crate) fn archive(name: &str, members: &[&Input]) -> Input {
    let names: Vec<_> = members.iter().map(|member| member.name()).collect();
    make("ar", &format!("qcs {name} {}", names.join(" ")), members, name).0
}

/// An object with no device code.
pub(crate) fn host_object() -> Input {
    make(
        tests::c_compiler().get_program(),
        "-c host.c",
        &[&Input::new("host.c", "int on_the_host;\n")],
        "host.o",
    )
    .0
}

/// A Windows object whose one section holds `fatbin`.
pub(crate) fn coff_object(name: &str, fatbin: &Input) -> Input {
    let size = u32::try_from(fatbin.bytes().len()).unwrap();
    let mut header = [0; 60];
    header[..4].copy_from_slice(&[0x64, 0x86, 1, 0]);
    header[8..12].copy_from_slice(&(60 + size).to_le_bytes());
    header[20..22].copy_from_slice(b"/4");
    header[36..40].copy_from_slice(&size.to_le_bytes());
    header[40] = 60;
    let strings = b"\x13\0\0\0__nv_relfatbin\0";
    Input::new(name, [&header, fatbin.bytes(), strings].concat())
}

/// What one 13.x release's nvcc makes of `tests/inputs/formats`. Each source is compiled once.
///
/// The files stay in `target/tmp/formats`, where they also serve as seeds for fuzzing.
pub(crate) struct Nvcc {
    pub(crate) release: Release,
    compiled: [OnceLock<()>; SOURCES.len()],
}

const SOURCES: [(&str, &str); 4] = [
    (
        "caller",
        "-dc -gencode arch=compute_80,code=[sm_80,compute_80] -gencode arch=compute_90,code=sm_90",
    ),
    ("callee", "-dc -arch=sm_90 -dlto"),
    ("launcher", "-dc -arch=sm_90 -dlto"),
    ("alone", "-c -arch=sm_90"),
];

impl Nvcc {
    pub(crate) fn of(name: &'static str) -> Option<&'static Self> {
        static ALL: [OnceLock<Nvcc>; RELEASES.len()] = [const { OnceLock::new() }; RELEASES.len()];
        let release = tests::release(name)?;
        let slot = &ALL[RELEASES.iter().position(|&other| other == name)?];
        Some(slot.get_or_init(|| Self { release, compiled: Default::default() }))
    }

    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        RELEASES.into_iter().filter(|name| !name.starts_with("12.")).filter_map(Self::of)
    }

    /// An object such as `caller.o`, or a file that nvcc made on the way to it.
    pub(crate) fn file(&self, name: &str) -> Input {
        let folder =
            PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("formats").join(self.release.name);
        let index = SOURCES.iter().position(|(stem, _)| name.starts_with(stem)).unwrap();
        let (stem, flags) = SOURCES[index];
        self.compiled[index].get_or_init(|| {
            let source = format!("{stem}.cu");
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::copy(tests::input("formats").join(&source), folder.join(&source)).unwrap();
            run(&folder, self.release.file("", "bin/nvcc"), &format!("{flags} --keep {source}"));
        });
        Input::new(name, std::fs::read(folder.join(name)).expect(name))
    }
}
