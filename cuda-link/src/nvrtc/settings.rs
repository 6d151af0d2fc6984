//! The options of one compile, and how NVRTC spells them.

use crate::engine::cpp::{CppSettings, DataModel};
use crate::engine::options::names_a_file;
use crate::engine::options::option_name;
use crate::engine::{Wire, wire_enum};
use crate::{Arch, Error, ErrorKind, FastCompile, FloatOptions, Input, Result, Version};

/// What a compile produces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Emit {
    /// PTX, for a link or the driver.
    #[default]
    Ptx,
    /// LTO-IR, for a link with LTO.
    LtoIr,
    /// A cubin. The driver can load it, unless the code is relocatable.
    Cubin,
    /// OptiX IR, which only OptiX reads.
    OptixIr,
}

wire_enum!(Emit { Ptx = 0, LtoIr = 1, Cubin = 2, OptixIr = 3 });

/// Everything about a compile that shapes its result, besides its source and CUDA's files.
/// A cache key has it as `Debug` prints it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) emit: Emit,
    pub(crate) cpp: CppSettings,
    pub(crate) relocatable_code: bool,
    /// From a link: nothing else will join this LTO-IR, so it should read as a whole program does.
    pub(crate) stands_alone: bool,
    pub(crate) max_registers: Option<u32>,
    pub(crate) debug: bool,
    pub(crate) line_info: bool,
    pub(crate) float: FloatOptions,
    pub(crate) fast_compile: Option<FastCompile>,
    pub(crate) optional: Vec<String>,
}

/// From this release NVRTC starts the driver for its cache, unless it is told not to.
const HAS_DRIVER_CACHE: Version = Version::new(12, 9);

const HAS_SEED: Version = Version::new(12, 9);

/// The long names of options that we pass ourselves, by their short ones.
const LONG_NAMES: &[(&str, &str)] = &[("default-device", "device-as-default-execution-space")];

/// Raw options that would get past the cache or the checks, and what to set in their place.
const RESERVED: &[(&[&str], &str)] = &[
    (&["arch", "gpu-architecture"], "the architecture"),
    (&["dlto", "dlink-time-opt", "optix-ir"], "emit"),
    (&["include-path", "use-bundled-headers", "no-source-include"], "include_folder"),
    (&["include", "pre-include"], "pre_include"),
    (&["pch", "create-pch", "use-pch", "pch-dir"], "precompiled_headers"),
];

/// Options that write a file, or that can make NVRTC read one without telling.
const UNCACHEABLE: &[&str] = &["time", "fdevice-time-trace", "Xcudafe"];

/// Options for the stages that come after LTO-IR and OptiX IR, which record none of them.
const FOR_CODE_GENERATION: &[&str] = &["restrict", "jump-table-density", "jtd"];

const RECORD_PATHS: &[&str] = &["G", "device-debug", "lineinfo", "generate-line-info"];

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

/// Refuses an option that must not be passed as it is.
pub(super) fn check_raw(option: &str) -> Result<()> {
    let name = if option.trim().starts_with("-I") { "include-path" } else { option_name(option) };
    match RESERVED.iter().find(|(names, _)| names.contains(&name)) {
        Some((_, typed)) => Err(invalid(format!("{option} can't be passed through"))
            .with_fix(format!("set {typed} instead"))),
        None => Ok(()),
    }
}

/// What every compile gets.
pub(super) fn base_flags(release: Version) -> Vec<String> {
    // Without the first, NVRTC raises the stack limit of the whole process.
    let flags = ["-modify-stack-limit=false", "-default-device"];
    let no_cache = (release >= HAS_DRIVER_CACHE).then_some("-no-cache");
    flags.into_iter().chain(no_cache).map(String::from).collect()
}

impl Settings {
    fn passed_through(&self) -> impl Iterator<Item = &String> + Clone {
        self.cpp.raw_options.iter().chain(&self.optional)
    }

    pub(super) fn validate(&self, arch: Arch) -> Result<()> {
        let cpp = &self.cpp;
        let names = cpp.defines.iter().map(|(name, _)| name);
        let texts = self.passed_through().chain(&cpp.expressions).chain(&cpp.pre_includes);
        let is_broken = |text: &&String| text.contains(['\0', '\n', '\r']);
        let mut values = cpp.defines.iter().map(|(_, value)| value).filter(is_broken);
        if let Some(text) =
            texts.chain(names).find(|it| it.is_empty() || is_broken(it)).or(values.next())
        {
            return Err(invalid(format!("{text:?} is empty, or holds a NUL or a line break")));
        }
        let is_in_name = |letter: char| letter.is_alphanumeric() || "_$(),. ".contains(letter);
        if let Some((name, _)) = cpp.defines.iter().find(|(name, _)| !name.chars().all(is_in_name))
        {
            return Err(invalid(format!("{name:?} can't be the name of a macro")));
        }
        let headers = cpp.headers.iter().map(|header| header.0.name());
        let is_unfit = |name: &&str| name.is_empty() || name.contains(['"', '>', '\0', '\n', '\r']);
        if let Some(name) = headers.chain(cpp.pre_includes.iter().map(|it| &**it)).find(is_unfit) {
            return Err(invalid(format!("{name:?} can't be the name of a header")));
        }
        self.passed_through().try_for_each(|option| check_raw(option))?;
        self.check_host_target()?;
        if let Some(count @ (0 | 256..)) = self.max_registers {
            return Err(invalid(format!("max_registers must be 1 to 255, not {count}")));
        }
        if self.max_registers.is_some() && self.emit != Emit::Cubin {
            return Err(invalid("max_registers shapes machine code, so it needs a cubin"));
        }
        let is_lost = |option: &&String| FOR_CODE_GENERATION.contains(&option_name(option));
        let lost = self.cpp.raw_options.iter().find(is_lost).map(String::as_str);
        let lost = match self.emit {
            Emit::LtoIr => lost.or(self.fast_compile.map(|_| "fast_compile")),
            Emit::OptixIr => lost,
            Emit::Ptx | Emit::Cubin => None,
        };
        if let Some(option) = lost {
            return Err(invalid(format!("{option} would not take effect in LTO-IR or OptiX IR"))
                .with_fix("emit PTX or a cubin"));
        }
        if arch.is_virtual() && self.emit == Emit::Cubin {
            return Err(invalid(format!("a cubin can't be made for the virtual {arch}"))
                .with_fix(format!("compile for {}, or emit PTX", arch.to_real())));
        }
        Ok(())
    }

    fn check_host_target(&self) -> Result<()> {
        let Some(triple) = &self.cpp.host_target else { return Ok(()) };
        let why = match DataModel::of_target(triple) {
            None => "CUDA has no such platform",
            Some(model) if cfg!(windows) && !model.is_windows => {
                "on Windows, NVRTC's `long` always has 4 bytes"
            }
            Some(_) => return Ok(()),
        };
        Err(Error::new(
            ErrorKind::NotSupported,
            format!("C++ can't be compiled for {triple}: {why}"),
        )
        .with_fix("build on the target's system, or leave the kernels out for this target"))
    }

    /// What gives the types the meaning that they have for nvcc on the target.
    fn data_model_flags(&self) -> impl Iterator<Item = String> {
        let (model, native) = (self.cpp.data_model(), DataModel::NATIVE);
        let narrows_long = model.is_windows && !native.is_windows;
        let flags = [
            (!model.is_windows, "-device-int128"),
            (model.has_unsigned_char && !native.has_unsigned_char, "-Xcudafe=--unsigned_chars"),
            (native.has_unsigned_char && !model.has_unsigned_char, "-Xcudafe=--signed_chars"),
            (model.is_arm_linux && !native.is_arm_linux, "-Xcudafe=--unsigned_wchar_t"),
            (narrows_long, "-Xcudafe=--force-llp64"),
            (narrows_long, "-Xcudafe=-U__LP64__"),
            (narrows_long, "-D_WIN64"),
        ];
        flags.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.into())
    }

    /// Whether the caller passes this switch of ours too. Older releases refuse a repeated one.
    fn repeats(&self, flag: &str) -> bool {
        let name = flag.trim_start_matches('-');
        let long_name = LONG_NAMES.iter().find(|(short, _)| *short == name).map(|(_, long)| *long);
        let mut raw = self.cpp.raw_options.iter().map(|raw| raw.trim().trim_start_matches('-'));
        raw.any(|raw| raw == name || Some(raw) == long_name)
    }

    /// The option for which the result must not be cached, if there is one.
    pub(super) fn uncacheable_option(&self) -> Option<&String> {
        self.passed_through().find(|it| UNCACHEABLE.contains(&option_name(it)) || names_a_file(it))
    }

    /// Whether the result may have the path of each header, and of the working directory.
    pub(super) fn records_paths(&self) -> bool {
        let mut names = self.passed_through().map(|option| option_name(option));
        self.debug
            || self.line_info
            || names.any(|name| RECORD_PATHS.contains(&name))
            || std::env::var_os("NVRTC_APPEND_FLAGS").is_some()
    }

    /// NVRTC makes up a random name for a source that exports no symbol, unless it gets a seed.
    pub(super) fn seed(&self, source: &Input, release: Version) -> Option<String> {
        let has_one = self.passed_through().any(|option| option_name(option) == "frandom-seed");
        let hash = blake3::hash(&(source.key(), format!("{:?}", self.cpp)).encode());
        let seed = u32::take(&mut &hash.as_bytes()[..])?;
        (release >= HAS_SEED && !has_one).then(|| format!("-frandom-seed={}", seed >> 1))
    }

    /// All but the folders and the optional ones.
    pub(super) fn flags(&self, arch: Arch, release: Version) -> Vec<String> {
        let arch = if self.emit == Emit::Cubin { arch } else { arch.to_virtual() };
        let switches = [
            (self.emit == Emit::LtoIr, "-dlto"),
            (self.emit == Emit::OptixIr, "-optix-ir"),
            (self.relocatable_code, "-rdc=true"),
            (self.debug, "-G"),
            (self.line_info && !self.debug, "-lineinfo"),
            (self.cpp.fast_math, "-use_fast_math"),
        ];
        let mut flags = vec![format!("-arch={arch}")];
        flags.extend(base_flags(release));
        flags.extend(self.data_model_flags());
        flags.extend(switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, it)| it.into()));
        flags.retain(|flag| !self.repeats(flag));
        let float = self.float.settings().map(|(name, on)| (name.replace("fma", "fmad"), on));
        flags.extend(float.map(|(name, on)| format!("-{name}={on}")));
        flags.extend(self.max_registers.map(|count| format!("-maxrregcount={count}")));
        flags.extend(self.fast_compile.map(|level| format!("-Ofc={}", level.name())));
        flags.extend(self.cpp.standard.map(|it| format!("-std=c++{}", it.year())));
        flags.extend(self.cpp.defines.iter().map(|(name, value)| format!("-D{name}={value}")));
        flags.extend(self.cpp.raw_options.iter().cloned());
        flags
    }
}
