//! One compile from end to end: checks, headers, cache, options, NVRTC.

use std::path::PathBuf;

use super::calls::Output;
use super::headers::{self, Toolkit};
use super::runs::Runs;
use super::{Compiled, Emit, Settings, probe};
use crate::cache::{Roots, Watched};
use crate::exec::{ToolFile, encode};
use crate::format::float_note;
use crate::options::releases::{Backend, advice_if_unsupported};
use crate::tools::{Cached, Executor, KeyParts, Role, Tool};
use crate::{Arch, Error, ErrorKind, FloatOptions, Input, InputKind, Result};

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) arch: Arch,
    pub(crate) source: &'a Input,
    pub(crate) settings: &'a Settings,
}

/// The files that shape a compile, the compiler first. Each header stands for its folder.
pub(crate) const TOOLS: &[Role] =
    &[Role::Nvrtc, Role::NvrtcBuiltins, Role::Headers, Role::CrtHeaders, Role::Cccl];

pub(crate) fn compile(request: Request, executor: &Executor) -> Result<Cached<Compiled>> {
    let _span = crate::exec::span!("compile", source = request.source.name(), arch = request.arch);
    request.check(executor)?;
    let (nvrtc, tools) = (executor.tool(Role::Nvrtc)?, executor.identify(TOOLS)?);
    let run = || compile_afresh(request, &nvrtc, executor).map_err(|error| nvrtc.blame(error));
    executor.cached_with_headers(|| request.parts(tools, executor), run)
}

/// Adds to a key where the headers of these sources come from, and which paths the result will have.
pub(crate) fn add_headers(
    parts: &mut KeyParts,
    sources: &[Input],
    settings: &Settings,
    executor: &Executor,
) -> Result<()> {
    let toolkit = Toolkit::find(&executor.tool(Role::Nvrtc)?, executor)?;
    let roots = roots(sources, settings, &toolkit, executor);
    let places = settings.records_paths().then(|| roots.whereabouts());
    let names_sources = matches!(settings.emit, Emit::LtoIr | Emit::OptixIr);
    let files = sources.iter().filter_map(Input::file).filter(|_| names_sources);
    let files = Vec::from_iter(files.map(|file| roots.spell(file).into_os_string()));
    // Which headers we stand in for depends on the ones that CUDA has.
    let stand_ins = Vec::from_iter(headers::stand_ins(&toolkit).into_iter().map(|(name, _)| name));
    parts.request.extend(encode(&(stand_ins, &places, files))?);
    parts.roots = Some(roots);
    parts.loose_macros = (places.is_none() && !names_sources).then(|| settings.loose_macros());
    Ok(())
}

fn roots(sources: &[Input], settings: &Settings, toolkit: &Toolkit, executor: &Executor) -> Roots {
    let beside = sources.iter().filter_map(|source| source.file()?.parent().map(PathBuf::from));
    let own = &settings.options.include_folder.0;
    Roots::new(&executor.snapshot, own, &toolkit.folders, beside.collect())
}

/// The release of the NVRTC that this request would use.
pub(crate) fn release(executor: &Executor) -> Result<crate::Version> {
    probe::release(&executor.tool(Role::Nvrtc)?, executor)
}

impl Request<'_> {
    fn check(self, executor: &Executor) -> Result<()> {
        self.settings.validate(self.arch)?;
        for header in &self.settings.options.header.0 {
            executor.runner.limits.check_size(header.name(), header.bytes().len() as u64)?;
        }
        if self.source.kind() == InputKind::CudaCpp {
            return Ok(());
        }
        let message = format!("expected CUDA C++, but its kind is {}", self.source.kind());
        Err(Error::bad_input(message)
            .with_input(self.source.name())
            .with_fix("end a source's name in `.cu`, or use `Input::cuda_cpp`"))
    }

    fn parts(self, tools: Vec<ToolFile>, executor: &Executor) -> Option<KeyParts> {
        let Self { arch, source, settings } = self;
        let request = ("nvrtc", arch, settings, &executor.runner.limits, source.key());
        let mut parts = KeyParts::new(&request, tools)?.naming([source]);
        parts.sources = vec![source.clone()];
        add_headers(&mut parts, std::slice::from_ref(source), settings, executor).ok()?;
        Some(parts)
    }
}

/// The result, and the headers that it depends on if they are known.
fn compile_afresh(
    request: Request,
    nvrtc: &Tool,
    executor: &Executor,
) -> Result<(Compiled, Option<Watched>)> {
    let Request { arch, source, settings } = request;
    let release = probe::release(nvrtc, executor)?;
    let toolkit = Toolkit::find(nvrtc, executor)?;
    let roots = roots(std::slice::from_ref(source), settings, &toolkit, executor);

    let (mut flags, mut left_out) = (settings.flags(arch, release), Vec::new());
    for option in &settings.options.option_if_supported {
        let with_option = [&flags[..], std::slice::from_ref(option)].concat();
        let list =
            if probe::accepts(nvrtc, with_option, executor)? { &mut flags } else { &mut left_out };
        list.push(option.clone());
    }
    flags.extend(settings.seed(source, release));
    flags.extend(headers::flags());

    let (roots, toolkit) = (&roots, &toolkit);
    let runs = Runs { source, settings, flags: &flags, nvrtc, release, roots, toolkit, executor };
    let (Output { image, log, facts }, watched) =
        runs.until_settled().map_err(|error| advised(error, arch, &runs))?;
    let mut image = Vec::from(image);
    if settings.emit == Emit::Ptx {
        image.pop_if(|last| *last == 0);
    } else if settings.emit == Emit::LtoIr {
        float_note::write(&mut image, FloatOptions::of_flags(&flags))?;
    }

    let uncacheable =
        settings.uncacheable_option().map(|option| format!("it has the option {option}"));
    let watched = uncacheable.map_or(watched, Err);
    let why_not = watched.as_ref().err().filter(|_| executor.runner.cache.is_some());
    let warning = why_not.map(|why| format!("{} is not cached: {why}", source.name()));
    let own = roots.folders(roots.own.clone()).iter();
    let absent = own.filter(|folder| roots.snapshot.real_folder(folder).is_none());
    let absent =
        absent.map(|folder| format!("the include folder {} does not exist", folder.display()));
    let compiled = Compiled {
        image: image.into(),
        facts,
        log,
        options: flags,
        left_out,
        library: nvrtc.file.path.clone(),
        release,
        warnings: absent.chain(warning).collect(),
        is_cached: false,
    };
    Ok((compiled, watched.ok()))
}

/// Adds the fixes that take more than NVRTC's log to know.
fn advised(error: Error, arch: Arch, runs: &Runs) -> Error {
    let &Runs { source, nvrtc, release, executor, .. } = runs;
    if let Some(part) = super::explain::lacking_part(&error) {
        return error.with_fix(executor.how_to_install(part, Some(release)));
    }
    if error.log().contains("invalid value for --gpu-architecture") {
        let known = probe::architectures(nvrtc, executor).unwrap_or_default();
        let known = Vec::from_iter(known.iter().map(|arch| arch.to_real().to_string())).join(", ");
        let advice = advice_if_unsupported(arch, Backend::NvJitLink, release);
        let advice = advice.unwrap_or("use another release".into());
        return error
            .suffixed(&format!("it does not have {arch}"))
            .with_fix(format!("{advice}; this one has {known}"));
    }
    if error.log().contains("unrecognized option") {
        return error.with_fix(
            "leave it out, or use a release that has it; NVRTC needs none of nvcc's -O3, -Xcompiler \
             and --expt-relaxed-constexpr",
        );
    }
    let fix = match error.kind() {
        ErrorKind::Crashed => {
            "this is a fault in NVRTC: try another release, or simplify the source"
        }
        ErrorKind::TimedOut => {
            "raise the time limit, or look for a template or macro that never ends"
        }
        _ => return error,
    };
    error.with_input(source.name()).with_fix(fix)
}
