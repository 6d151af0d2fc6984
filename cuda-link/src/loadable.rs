//! PTX and Tile IR that load here, whatever the state of the driver's compiler.

use cuda_dyn::{Need, Search, catalog};

use crate::driver::{Driver, health, prepare_jit};
use crate::format::{InputKind, Stamp, releases};
use crate::link::{Backend, Emit, ImageInfo, Linker};
use crate::{Arch, Error, ErrorKind, Input, Limits, Result, Toolchain, Version};

/// An image of this PTX or Tile IR that the driver can load. Call it before anything loads PTX.
///
/// That is the PTX itself, with a NUL after it, if the driver can compile it, be it only after
/// [`prepare_jit`]. If the driver's compiler is missing (221), too old for it (222) or disabled
/// (223), it is a cubin that `ptxas`, or else nvJitLink in this process, makes for [`Arch::current`].
///
/// Tile IR becomes a cubin through `tileiras`. Without that it stays as it is, if the driver has a
/// compiler that reads it.
///
/// ```no_run
/// use cuda_link::{Input, driver};
///
/// let image: Vec<u8> = driver::make_loadable(&Input::read("kernel.ptx")?)?;
/// // Pass it to `cuModuleLoadData`, or to cudarc's `Ptx::from_binary`.
/// # Ok::<(), cuda_link::Error>(())
/// ```
///
/// # Errors
///
/// [`ErrorKind::InvalidInput`] for any other kind, and [`ErrorKind::MissingLibrary`] without a
/// driver. If nvJitLink can't stand in for the driver, the error tells why neither can do it.
pub fn make_loadable(ptx: &Input) -> Result<Vec<u8>> {
    load(ptx, |header| {
        let gpu = Arch::current()?;
        // PTX for `sm_90a` or `sm_100f` needs a target with a suffix too.
        let linker = Linker::new(match header.arch() {
            Some(arch) if arch == arch.specific() => gpu.specific(),
            Some(arch) if arch == arch.family() => gpu.family(),
            _ => gpu,
        });
        if header.kind() == InputKind::TileIr {
            return Ok(linker);
        }
        let usual = linker.clone().backend(Backend::NvJitLink).plan().map(|plan| plan.release());
        let is_unmet = |needs: &Version| usual.is_ok_and(|usual| usual < *needs);
        let Some(need) = header.needs_cuda().filter(is_unmet).map(Need::AtLeast) else {
            return Ok(linker);
        };
        let search =
            Search::new().require(&catalog::NVJITLINK, need).require(&catalog::PTXAS, need);
        Ok(linker.toolchain(&Toolchain::new(&search)))
    })
}

/// [`make_loadable`], with the architecture, toolchain, worker, cache and options of `linker`
/// if a cubin has to be made. Give it a linker with no inputs.
///
/// # Errors
///
/// As for [`make_loadable`].
pub fn make_loadable_with(ptx: &Input, linker: &Linker) -> Result<Vec<u8>> {
    load(ptx, |_| Ok(linker.clone()))
}

fn load(ptx: &Input, linker: impl FnOnce(&ImageInfo) -> Result<Linker>) -> Result<Vec<u8>> {
    let inspect = || ptx.inspect(&Limits::default().max_input_size(u64::MAX));
    let inspection =
        matches!(ptx.kind(), InputKind::Ptx | InputKind::TileIr).then(inspect).transpose()?;
    let Some(header) = inspection.as_ref().and_then(|inspection| inspection.images().first())
    else {
        let message = format!("expected PTX or Tile IR, but its kind is {}", ptx.kind());
        return Err(Error::bad_input(message).with_input(ptx.name()));
    };
    let driver_cuda = Driver::shared()?.release()?;
    let cubin_by = |backend| cubin(linker(header)?.backend(backend), ptx, driver_cuda);
    if let Some(version) = header.tile_ir_version() {
        return cubin_by(Backend::TileIras).or_else(|error| match error.kind() {
            ErrorKind::MissingLibrary | ErrorKind::InputTooNew => {
                match tile_obstacle(version, driver_cuda)? {
                    Some(obstacle) => Err(error.suffixed(&obstacle)),
                    None => Ok(ptx.bytes().into()),
                }
            }
            _ => Err(error),
        });
    }
    let Some(obstacle) = too_new(header, driver_cuda).or_else(|| prepare_jit().err()) else {
        return Ok([ptx.cleaned()?.bytes(), &[0]].concat());
    };
    cubin_by(Backend::NvJitLink).map_err(|error| match error.kind() {
        ErrorKind::MissingLibrary | ErrorKind::NotSupported | ErrorKind::InputTooNew => obstacle
            .suffixed(&format!("nvJitLink can't take over: {}", error.summary()))
            .with_input(ptx.name()),
        _ => error,
    })
}

/// Makes a cubin for a driver that runs CUDA up to `driver_cuda`.
fn cubin(linker: Linker, input: &Input, driver_cuda: Version) -> Result<Vec<u8>> {
    let linked = linker.emit(Emit::Cubin).input(input.clone()).link()?;
    let release = linked.plan().release();
    if release.major() > driver_cuda.major() {
        let message =
            format!("the driver runs CUDA {driver_cuda}, and no cubin from CUDA {release}");
        return Err(Error::unsupported(message).with_fix(match input.kind() {
            InputKind::TileIr => "update the driver".into(),
            _ => format!("use nvJitLink {}.x", driver_cuda.major()),
        }));
    }
    Ok(linked.into_bytes())
}

/// Why the driver can't compile Tile IR of this `version` itself.
fn tile_obstacle(version: Version, driver_cuda: Version) -> Result<Option<String>> {
    if version > driver_cuda {
        return Ok(Some(format!(
            "the driver runs CUDA {driver_cuda}, and can't compile Tile IR {version}"
        )));
    }
    let machine = Driver::shared()?.machine();
    let mut companions = machine.companions();
    companions.retain(|companion| companion.role.component == catalog::DRIVER_TILEIRAS);
    let fault = companions.iter().find_map(|compiler| compiler.finding(&machine));
    let fault = fault.or_else(|| machine.jit_disabled());
    Ok(fault.map(|finding| format!("the driver can't compile Tile IR: {}", finding.message())))
}

fn too_new(header: &ImageInfo, driver_cuda: Version) -> Option<Error> {
    let version =
        header.ptx_version().filter(|&ptx| releases::is_too_new(Stamp::Ptx(ptx), driver_cuda))?;
    let needs = header
        .needs_cuda()
        .map_or(format!("a CUDA newer than {}", releases::NEWEST), |needs| format!("CUDA {needs}"));
    let message = format!("PTX {version} needs {needs}, but the driver runs CUDA {driver_cuda}");
    let error = Error::new(ErrorKind::InputTooNew, message).with_code(health::code::PTX_TOO_NEW);
    Some(error.with_fix(format!(
        "update the driver, or compile the PTX with CUDA {driver_cuda} or older"
    )))
}
