//! The options of one compile, and how NVRTC spells them.

use bytes::Bytes;

use super::DataModel;
use crate::exec::encode;
use crate::format::preprocessor::definition_in_flag;
use crate::options::{Form, Options, Stage, names_a_file, option_name};
use crate::tools::commented::uncommented;
use crate::{Arch, Error, Input, Result, Version};

/// What a compile produces.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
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

/// Everything about a compile that shapes its result, besides its source and CUDA's files.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub(crate) struct Settings {
    pub(crate) emit: Emit,
    pub(crate) options: Options,
    /// Nothing else will join this LTO-IR in its link, so it should read as a whole program does.
    pub(crate) stands_alone: bool,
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

/// Refuses an option that must not be passed as it is.
pub(super) fn check_raw(option: &str) -> Result<()> {
    let name = if option.trim().starts_with("-I") { "include-path" } else { option_name(option) };
    match RESERVED.iter().find(|(names, _)| names.contains(&name)) {
        Some((_, typed)) => Err(Error::invalid(format!("{option} can't be passed through"))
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
    /// The text that NVRTC gets whether it knows it or not.
    fn raw(&self) -> impl Iterator<Item = &String> + Clone {
        self.options.raw_option.iter().chain(&self.options.nvrtc_option)
    }

    fn passed_through(&self) -> impl Iterator<Item = &String> + Clone {
        self.raw().chain(&self.options.option_if_supported)
    }

    pub(super) fn validate(&self, arch: Arch) -> Result<()> {
        let options = &self.options;
        options.check(match self.emit {
            Emit::LtoIr => Form::LtoIr,
            Emit::Ptx | Emit::OptixIr => Form::Ptx,
            Emit::Cubin => Form::Cubin,
        })?;
        let mut texts = options.rows().flat_map(|row| (row.words)(options));
        if let Some(text) = texts.find(|text| text.contains(['\n', '\r'])) {
            return Err(Error::invalid(format!("{text:?} holds a line break")));
        }
        let is_in_name = |letter: char| letter.is_alphanumeric() || "_$(),. ".contains(letter);
        let mut names = options.define.0.iter().map(|(name, _)| name);
        if let Some(name) = names.find(|name| name.is_empty() || !name.chars().all(is_in_name)) {
            return Err(Error::invalid(format!("{name:?} can't be the name of a macro")));
        }
        let mut headers = options
            .header
            .0
            .iter()
            .map(Input::name)
            .chain(options.pre_include.iter().map(String::as_str));
        if let Some(name) =
            headers.find(|name| name.is_empty() || name.contains(['"', '>', '\0', '\n', '\r']))
        {
            return Err(Error::invalid(format!("{name:?} can't be the name of a header")));
        }
        self.passed_through().try_for_each(|option| check_raw(option))?;
        DataModel::check(options)?;
        if self.ptxas_level().is_some() && self.emit != Emit::Cubin {
            return Err(Error::invalid("for C++, an opt_level below 3 shapes machine code")
                .with_fix("emit a cubin, or give it to the link"));
        }
        let mut flags = options.flags(|row| row.nvrtc).into_iter();
        let lost = flags.find(|flag| FOR_CODE_GENERATION.contains(&option_name(flag)));
        if let Some(option) = lost.filter(|_| matches!(self.emit, Emit::LtoIr | Emit::OptixIr)) {
            return Err(Error::invalid(format!(
                "{option} would not take effect in LTO-IR or OptiX IR"
            ))
            .with_fix("emit PTX or a cubin"));
        }
        if arch.is_virtual() && self.emit == Emit::Cubin {
            return Err(Error::invalid(format!("a cubin can't be made for the virtual {arch}"))
                .with_fix(format!("compile for {}, or emit PTX", arch.to_real())));
        }
        Ok(())
    }

    /// NVRTC has no `-O`. It works at level 3, or 0 for a debugger, and only `ptxas` has others.
    fn ptxas_level(&self) -> Option<u32> {
        self.options.opt_level.filter(|&level| level < 3 && !self.options.debug)
    }

    /// Whether the caller passes this switch of ours too. Older releases refuse a repeated one.
    fn repeats(&self, flag: &str) -> bool {
        let name = flag.trim_start_matches('-');
        let long_name = LONG_NAMES.iter().find(|(short, _)| *short == name).map(|(_, long)| *long);
        let mut raw = self.raw().map(|raw| raw.trim().trim_start_matches('-'));
        raw.any(|raw| raw == name || Some(raw) == long_name)
    }

    /// The option for which the result must not be cached, if there is one.
    pub(super) fn uncacheable_option(&self) -> Option<&String> {
        self.passed_through()
            .find(|option| UNCACHEABLE.contains(&option_name(option)) || names_a_file(option))
    }

    /// Whether the result may have the path of each header, and of the working directory.
    pub(super) fn records_paths(&self) -> bool {
        let mut names = self.passed_through().map(|option| option_name(option));
        self.options.debug
            || self.options.line_info
            || names.any(|name| RECORD_PATHS.contains(&name))
            || std::env::var_os("NVRTC_APPEND_FLAGS").is_some()
    }

    /// The texts beside the files that may define a macro: the headers in memory, and the options.
    pub(super) fn loose_macros(&self) -> Vec<Bytes> {
        let flags = self.options.flags(|row| row.nvrtc);
        let definitions =
            flags.iter().chain(self.passed_through()).filter_map(|flag| definition_in_flag(flag));
        let definitions = String::from_iter(definitions.map(|text| format!("#define {text}\n")));
        self.options.header.0.iter().map(Input::shared_bytes).chain([definitions.into()]).collect()
    }

    /// NVRTC makes up a random name for a source that exports no symbol, unless it gets a seed.
    pub(super) fn seed(&self, source: &Input, release: Version) -> Option<String> {
        let has_one = self.passed_through().any(|option| option_name(option) == "frandom-seed");
        // Only what is set counts, so that a new row in the table renames no kernel.
        let rows = self.options.rows().filter(|row| matches!(row.stage, Stage::Cpp | Stage::Tool));
        let reading = Vec::from_iter(rows.map(|row| (row.name, (row.words)(&self.options))));
        // A line of comment renames nothing either.
        let code = Bytes::from(uncommented(source)?.text);
        let hash =
            blake3::hash(&encode(&(source.key(), code, reading, &self.options.header)).ok()?);
        let seed = u32::from_le_bytes(*hash.as_bytes().first_chunk()?);
        (release >= HAS_SEED && !has_one).then(|| format!("-frandom-seed={}", seed >> 1))
    }

    /// All flags but the optional ones.
    pub(super) fn flags(&self, arch: Arch, release: Version) -> Vec<String> {
        let arch = if self.emit == Emit::Cubin { arch } else { arch.to_virtual() };
        let mut typed = self.options.only(|row| row.nvrtc != "{}");
        typed.opt_level = self.ptxas_level();
        typed.line_info &= !typed.debug;
        let mut flags = vec![format!("-arch={arch}")];
        flags.extend(base_flags(release));
        flags.extend(DataModel::of(&self.options).flags());
        flags.extend((self.emit == Emit::LtoIr).then(|| "-dlto".into()));
        flags.extend((self.emit == Emit::OptixIr).then(|| "-optix-ir".into()));
        flags.extend(typed.flags(|row| row.nvrtc));
        flags.retain(|flag| !self.repeats(flag));
        flags.extend(self.raw().cloned());
        flags
    }
}
