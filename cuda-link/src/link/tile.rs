//! Tile IR, which `tileiras` turns into a finished cubin. None of a link's other stages has a part.

use super::format::{self, InputKind, tile_ir};
use super::plan::surely_loads;
use super::request::{Backend, Request, Tally};
use super::{Compilation, Linked, Plan, PlannedModule};
use crate::engine::exec::slot::{self, Need};
use crate::engine::{Executor, MIB, Role, Temporary, child, span};
use crate::{Arch, Error, ErrorKind, Input, Result};

/// The assembler, and the two tools that it takes from its own install.
pub(super) const TOOLS: &[Role] = &[Role::TileAssembler, Role::TileNvvm, Role::TilePtxas];

/// With these `tileiras` would take other tools than the cache knows of.
const TOOLKIT_VARIABLES: [&str; 3] = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"];

const EXPECTED_MEMORY: u64 = 512 * MIB;

const INPUT: &str = "module.tilebc";
const OUTPUT: &str = "module.cubin";

fn module<'a>(request: Request<'a>) -> Option<&'a Input> {
    request.inputs.iter().find(|input| input.kind() == InputKind::TileIr)
}

pub(super) fn is_for(request: Request) -> bool {
    module(request).is_some() || request.settings.backend == Some(Backend::TileIras)
}

/// Refuses other inputs beside Tile IR, and the options that `tileiras` lacks.
pub(super) fn check(request: Request) -> Result<()> {
    let Request { inputs, libraries, settings, .. } = request;
    let Some(module) = module(request) else {
        let error = || Error::new(ErrorKind::InvalidArgument, "tileiras takes only Tile IR");
        return if is_for(request) && !inputs.is_empty() { Err(error()) } else { Ok(()) };
    };
    let refuse = |message: String, fix| {
        Err(Error::new(ErrorKind::NotSupported, message).with_input(module.name()).with_fix(fix))
    };
    if let Some(other) = inputs.iter().chain(libraries).find(|it| !std::ptr::eq(*it, module)) {
        let message = format!("Tile IR can't be linked with other code, such as {}", other.name());
        return refuse(message, "make a cubin of each on its own, and load them both");
    }
    let others = [
        (settings.backend.is_some_and(|it| it != Backend::TileIras), "backend"),
        (settings.forbids_children, "child_processes"),
        (settings.lto == Some(true), "lto"),
        (settings.relocatable_code, "relocatable_code"),
        (settings.verbose, "verbose"),
        (settings.time, "time"),
    ];
    let others = others.into_iter().filter_map(|(is_set, name)| is_set.then_some(name));
    let mut options =
        others.chain(settings.compile_options()).chain(settings.needs(false).map(|it| it.0));
    if let Some(name) = options.find(|name| !matches!(*name, "opt_level" | "driver_cache")) {
        let message = format!("the option {name} can't take effect on Tile IR");
        return refuse(message, "set only opt_level, debug and line_info");
    }
    let mut images = settings.images(request.arch).into_iter();
    match images.find(|image| image.kind != InputKind::Cubin) {
        Some(image) => {
            refuse(format!("Tile IR gives only cubins, not {image}"), "name only sm_ architectures")
        }
        None => Ok(()),
    }
}

pub(super) fn refuse_on_demand(request: Request) -> Result<()> {
    let error = Error::new(ErrorKind::NotSupported, "Tile IR can't be compiled kernel by kernel");
    if is_for(request) { Err(error.with_fix("link all of it")) } else { Ok(()) }
}

pub(super) fn plan(request: Request, executor: &Executor) -> Result<Plan> {
    let needed = module(request)
        .map(|it| tile_ir::version(it.bytes()).map_err(|error| error.with_input(it.name())));
    let needed = needed.transpose()?;
    let install = |release| executor.how_to_install(&cuda_dyn::catalog::TILEIRAS, release);
    let tool = executor.tool(Role::TileAssembler).map_err(|error| match error.kind() {
        ErrorKind::MissingLibrary => {
            error.prefixed("Tile IR needs tileiras").with_fix(install(needed))
        }
        _ => error,
    })?;
    let silent = || Error::new(ErrorKind::MissingLibrary, "tileiras does not tell its release");
    let release = tool.found.release().ok_or_else(|| tool.blame(silent()))?.without_patch();
    if let Some((needed, module)) = needed.filter(|&it| it > release).zip(module(request)) {
        let message = format!("it is Tile IR {needed}, but this tileiras reads up to {release}");
        let fix = format!("{}, or export it as bytecode version {release}", install(Some(needed)));
        let error = Error::new(ErrorKind::InputTooNew, message).with_input(module.name());
        return Err(tool.blame(error.with_fix(fix)));
    }
    // Without them it says only that it failed.
    let helper = |role| {
        executor
            .tool(role)
            .map_err(|it| tool.blame(it.prefixed("tileiras needs libNVVM and ptxas")))
    };
    helper(Role::TileNvvm)?;
    let mut plan = Plan::new(Backend::TileIras, tool.file.path.clone(), release);
    (plan.reason, plan.ptxas) =
        ("the input is Tile IR".into(), Some(helper(Role::TilePtxas)?.file.path));
    let compilation = Compilation::WholeProgram;
    plan.modules
        .extend(module(request).map(|it| PlannedModule { name: it.name().into(), compilation }));
    let driver = executor.tool(Role::Driver).ok().filter(|_| !request.settings.is_to_ship());
    if let Some(driver) = driver.filter(|it| !surely_loads(it, release.major()))
        && let Some(version) = driver.found.file().and_then(|file| file.driver_version())
    {
        plan.warnings.push(format!(
            "the installed driver, {version}, can't load cubins from CUDA {release} (fix: update it)"
        ));
    }
    Ok(plan)
}

pub(super) fn compile(request: Request, executor: &Executor) -> Result<Linked> {
    let plan = plan(request, executor)?;
    let none = || Error::new(ErrorKind::InvalidArgument, "there is no input to link");
    let module = module(request).ok_or_else(none)?;
    executor.identify(TOOLS)?.iter().for_each(|file| executor.note_use(file));
    let need = Need::of(EXPECTED_MEMORY);
    let tally = Tally::start(request.observer, 0, 0);
    let (image, info_log) =
        slot::run(need, &executor.deadline, &|_| assemble(request, module, &plan, executor))
            .map_err(|error| {
                error.with_input(module.name()).with_library(&plan.library, Some(plan.release))
            })?;
    tally.finish();
    let (kernels, (error_log, facts)) = (format::kernels(&image)?, Default::default());
    Ok(Linked { image: image.into(), kernels, info_log, error_log, plan, facts, is_cached: false })
}

/// The cubin and the log.
fn assemble(
    Request { arch, settings, .. }: Request,
    module: &Input,
    plan: &Plan,
    executor: &Executor,
) -> Result<(Vec<u8>, String)> {
    let _span = span!("job", name = "tileiras");
    let scratch = Temporary::scratch()?;
    scratch.write(INPUT, module.bytes())?;
    let mut command = child::command_in(&scratch.0, &plan.library);
    // It knows no suffix, and uses all that the GPU has.
    let gpu = Arch::sm(arch.number());
    command.args([INPUT, "-o", OUTPUT, &format!("--gpu-name={gpu}")]);
    command.args(settings.opt_level.or(settings.debug.then_some(0)).map(|it| format!("-O{it}")));
    command.args(settings.debug.then_some("-g")).args(settings.line_info.then_some("--lineinfo"));
    for name in TOOLKIT_VARIABLES {
        command.env_remove(name);
    }
    // Bytecode is far denser than PTX.
    let (status, log) =
        child::run(command, &executor.deadline.for_step(module.bytes().len() * 64))?;
    let log = log.replace(INPUT, module.name());
    let cubin = std::fs::read(scratch.0.join(OUTPUT)).ok().filter(|it| format::kernels(it).is_ok());
    let error = match (status.map(|status| status.code()), cubin) {
        (Some(Some(0)) | None, Some(cubin)) => return Ok((cubin, log)),
        (Some(Some(0)), None) => {
            Error::new(ErrorKind::BadOutput, "tileiras reported success, but left no whole cubin")
        }
        _ if log.contains("Cannot find option named") => {
            let fix = arch
                .renaming_advice()
                .unwrap_or("use sm_80 or later, and the newest tileiras".into());
            Error::new(ErrorKind::NotSupported, format!("this tileiras does not support {gpu}"))
                .with_fix(fix)
        }
        (Some(Some(1..)) | None, _) => {
            Error::new(ErrorKind::Rejected, "tileiras rejected the Tile IR")
                .with_fix("export it again, and keep libNVVM and ptxas at the release of tileiras")
        }
        _ => Error::new(
            ErrorKind::Crashed,
            format!("tileiras ended with {}", child::describe(status)),
        ),
    };
    Err(error.with_log(&log))
}
