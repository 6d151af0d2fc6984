//! Whether a release can read a module.

use super::Selection;
use super::images::Form;
use crate::format::{Stamp, releases};
use crate::{Arch, Error, ErrorKind, Result, Version};

impl Selection {
    /// Refuses what an nvJitLink or a driver of the release `reader` surely can't read.
    pub(crate) fn readable_by(&self, reader: Version, arch: Arch) -> Result<()> {
        self.modules().try_for_each(|module| {
            let Some(form) = module.form() else { return Ok(()) };
            check_form(form, reader, arch.to_real()).map_err(|error| error.with_input(&module.name))
        })
    }
}

fn check_form(form: Form, reader: Version, target: Arch) -> Result<()> {
    let reader = reader.without_patch();
    if let Some(stamp) = form.stamp.filter(|&stamp| releases::is_too_new(stamp, reader)) {
        return Err(too_new(stamp, reader));
    }
    if form.is_zstd && reader < releases::READS_ZSTD {
        let message = format!("it is compressed with Zstandard, which CUDA {reader} can't read");
        return Err(Error::new(ErrorKind::InputTooNew, message).with_fix(format!(
            "link with CUDA {} or later, or compile it with --compress-mode=speed",
            releases::READS_ZSTD
        )));
    }
    if let Some(arch) = form.across_tegra.filter(|_| reader < releases::MIXES_TEGRA_CUBINS) {
        let message = format!("CUDA {reader} can't link a cubin for {arch} as {target}");
        let fix = format!("compile it for {target}");
        return Err(Error::new(ErrorKind::WrongArch, message).with_fix(fix));
    }
    Ok(())
}

fn too_new(stamp: Stamp, reader: Version) -> Error {
    let needed = match releases::first_to_read(stamp) {
        Some(release) => format!("CUDA {release} or later"),
        None => format!("a CUDA newer than {}", releases::NEWEST),
    };
    let what = match stamp {
        Stamp::Ptx(version) => format!("PTX {version}"),
        Stamp::LtoIr(_) => "this LTO-IR".to_owned(),
        Stamp::TileIr(version) => format!("Tile IR {version}"),
        Stamp::Cubin(_) => "this cubin".to_owned(),
    };
    let mut message = format!("{what} needs {needed}, but the linker is from CUDA {reader}");
    if let (Stamp::Ptx(_), Some(highest)) = (stamp, releases::highest_ptx(reader)) {
        message += &format!(", which reads up to PTX {highest}");
    }
    Error::new(ErrorKind::InputTooNew, message).with_fix(format!(
        "link with the nvJitLink of {needed}, or compile the input with CUDA {reader} or older"
    ))
}
