//! What a script's flags for nvcc mean to the rest of the build.

use std::path::PathBuf;

/// These start as the name of a library does.
const NO_LIBRARIES: [&str; 6] = ["ldir", "lib", "lineinfo", "link", "lto", "ltoir"];

const NAME_TARGETS: [&str; 6] =
    ["arch", "gpu-architecture", "code", "gpu-code", "gencode", "generate-code"];

#[derive(Clone, Debug, Default)]
pub(super) struct Flags {
    /// What every run of nvcc gets. Flags for the final link are left out, since rustc does that.
    pub(super) for_nvcc: Vec<String>,
    /// The flags that name targets, which PTX and a device link do without.
    pub(super) naming_targets: Vec<String>,
    pub(super) language: Option<String>,
    /// The targets that those name, each after a comma.
    pub(super) targets: String,
    pub(super) include_folders: Vec<PathBuf>,
    /// The options files, which nvcc does not list among those that it read.
    pub(super) files: Vec<PathBuf>,
    pub(super) library_folders: Vec<PathBuf>,
    pub(super) libraries: Vec<String>,
    /// `static`, `shared` or `none`.
    pub(super) runtime: Option<String>,
    pub(super) is_relocatable: bool,
    pub(super) names_host_compiler: bool,
    pub(super) optimises_host_code: bool,
}

impl Flags {
    pub(super) fn read<'a>(mut words: impl Iterator<Item = &'a str>) -> Self {
        let (mut this, mut arch, mut has_code) = (Self::default(), None, false);
        while let Some(word) = words.next() {
            let (name, attached) = split(word);
            let mut taken = vec![word];
            let mut value = || {
                attached
                    .or_else(|| words.next().inspect(|&next| taken.push(next)))
                    .unwrap_or_default()
            };
            match name {
                "I" | "include-path" | "isystem" | "system-include" => {
                    this.include_folders.extend(value().split(',').map(Into::into))
                }
                "optf" | "options-file" => this.files.extend(value().split(',').map(Into::into)),
                "L" | "library-path" => {
                    this.library_folders.extend(value().split(',').map(Into::into));
                    continue;
                }
                "l" | "library" => {
                    this.libraries.extend(value().split(',').map(Into::into));
                    continue;
                }
                "cudart" => {
                    this.runtime = Some(value().into());
                    continue;
                }
                "x" => {
                    this.language = Some(value().into());
                    continue;
                }
                // We choose what a run of nvcc makes.
                "c" | "compile" | "lib" | "ptx" | "fatbin" => continue,
                "dc" | "device-c" => (this.is_relocatable, taken) = (true, vec!["-rdc=true"]),
                "rdc" | "relocatable-device-code" => this.is_relocatable = value() == "true",
                "arch" | "gpu-architecture" => arch = Some(value()),
                "code" | "gpu-code" => {
                    (has_code, this.targets) = (true, format!("{},{}", this.targets, value()))
                }
                "gencode" | "generate-code" => {
                    let codes =
                        value().split_once("code=").map(|(_, codes)| codes.split("arch=").next());
                    this.targets =
                        format!("{},{}", this.targets, codes.flatten().unwrap_or_default());
                }
                "ccbin" | "compiler-bindir" => this.names_host_compiler = !value().is_empty(),
                "O" | "optimize" => this.optimises_host_code = !value().is_empty(),
                "Xcompiler" | "compiler-options" => {
                    this.optimises_host_code |=
                        value().split([',', ' ']).any(|flag| flag.starts_with("-O"))
                }
                // What these pass to another tool may look like one of nvcc's.
                _ if name.starts_with('X') || name.ends_with("-options") => drop(value()),
                _ => {}
            }
            let list = if NAME_TARGETS.contains(&name) {
                &mut this.naming_targets
            } else {
                &mut this.for_nvcc
            };
            list.extend(taken.into_iter().map(Into::into));
        }
        if let Some(arch) = arch.filter(|_| !has_code) {
            this.targets +=
                &format!(",{arch}{}", if arch.starts_with("sm_") { "+PTX" } else { "" });
        }
        this.targets = this.targets.replace(['[', ']', '\\'], "").replace("lto_", "sm_");
        this
    }
}

/// A flag's name without dashes, and its value if that is in the same word.
fn split(word: &str) -> (&str, Option<&str>) {
    let Some(flag) = word.strip_prefix('-') else { return ("", None) };
    let (name, value) =
        flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
    let is_joined = match flag.as_bytes() {
        [b'I' | b'L', _, ..] | [b'O', b'0'..=b'9', ..] => name.len() > 1,
        [b'l', _, ..] => name.len() > 1 && !NO_LIBRARIES.contains(&name),
        _ => false,
    };
    if is_joined { (&flag[..1], Some(&flag[1..])) } else { (name.trim_start_matches('-'), value) }
}

#[test]
fn flags_mean_what_they_do_to_nvcc() {
    let read = |line: &'static str| Flags::read(line.split(' '));
    let flags = read(
        "-Ia,b -I c -isystem=d -lineinfo -lcublas -L e --cudart shared -dc -Xptxas -O1 -Xlinker -lm",
    );
    assert_eq!(
        flags.for_nvcc.join(" "),
        "-Ia,b -I c -isystem=d -lineinfo -rdc=true -Xptxas -O1 -Xlinker -lm"
    );
    assert_eq!(flags.include_folders, ["a", "b", "c", "d"].map(PathBuf::from));
    assert_eq!((flags.libraries, flags.library_folders), (vec!["cublas".into()], vec!["e".into()]));
    assert!(
        flags.is_relocatable && !flags.optimises_host_code && flags.runtime.unwrap() == "shared"
    );
    assert!(read("-O3").optimises_host_code && !read("-Ofc max -rdc false").optimises_host_code);
    for (line, targets) in [
        ("-arch=sm_90a", ",sm_90a+PTX"),
        ("-arch compute_80 -code=sm_86,sm_89", ",sm_86,sm_89"),
        (
            "-gencode arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=[sm_90,compute_90]",
            ",sm_80,sm_90,compute_90",
        ),
    ] {
        assert_eq!(read(line).targets, targets);
    }
}
