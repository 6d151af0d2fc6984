//! One link from end to end: cache, checks, plan, backend, checks.

use std::sync::Arc;

use super::assemble::{Assembled, assemble};
use super::backend::{self, Output, Unit};
use super::check::{Survey, warnings};
use super::choose::{self, Choice, Chooser};
use super::pieces::{Assembly, Mode, WORTHWHILE_BYTES};
use super::prepare::{BYTES_PER_THREAD, Prepared};
use super::recovery::{Recoveries, Recovery};
use super::{Backend, Compilation, Emit, Kernel, Linked, Linker, Plan, check, flags, variables};
use crate::engine::exec::{Deadline, cores};
use crate::engine::runner::Cached;
use crate::engine::tools::{Role, ToolFile};
use crate::engine::wire::Wire;
use crate::error::append_log;
use crate::link::format;
use crate::link::format::InputKind;
use crate::{Error, ErrorKind, Input, Result};

pub(super) fn plan(linker: &Linker) -> Result<Plan> {
    let (deadline, _) = &start(linker)?;
    let recoveries = &Recoveries::default();
    let prepare = || linker.prepare(recoveries, deadline);
    let prepared = (!linker.inputs.is_empty()).then(prepare).transpose()?;
    let chosen = Chooser { linker, prepared: prepared.as_ref(), recoveries, deadline }.choose();
    chosen.map(|choice| choice.plan)
}

pub(super) fn link(linker: &Linker) -> Result<Linked> {
    let (deadline, files) = &start(linker)?;
    if linker.inputs.is_empty() {
        return Err(Error::new(ErrorKind::InvalidArgument, "there is no input to link"));
    }
    let mut link =
        Link { linker, deadline, recoveries: Recoveries::default(), cache_warning: None };
    let result = if linker.settings.names_a_file() {
        link.run().map(Cached::miss)
    } else {
        let make = || Ok((link.run()?, !link.recoveries.depend_on_the_machine()));
        linker.runner.cached_if(|| request(linker), files, deadline, make)
    };
    let Cached { value: mut linked, is_hit, warning } = result?;
    linked.is_cached = is_hit;
    linked.plan.warnings.extend(warning.or(link.cache_warning));
    Ok(linked)
}

/// The checks that cost next to nothing. A wrong choice of any file is found here.
fn start(linker: &Linker) -> Result<(Deadline, Vec<ToolFile>)> {
    let Linker { arch, inputs, settings, runner, .. } = linker;
    settings.validate(*arch)?;
    if settings.split_compile_extended.is_some() && runner.worker.is_none() {
        let message = "split_compile_extended needs a worker, because it can crash nvJitLink";
        return Err(Error::new(ErrorKind::InvalidArgument, message).with_fix("call `worker` too"));
    }
    runner.limits.check_count(inputs.len())?;
    for input in inputs {
        runner.limits.check_size(input.name(), input.bytes().len() as u64)?;
    }
    Ok((runner.start()?, files_that_matter(linker)?))
}

fn request(linker: &Linker) -> Vec<u8> {
    let unhashed: usize = linker.inputs.iter().map(Input::unhashed_bytes).sum();
    let threads = linker.job_count().min(unhashed / BYTES_PER_THREAD);
    let digests = cores::map(&linker.inputs, threads, |it| Ok((it.name().to_owned(), it.digest())));
    let mut request = "link".to_owned().encode();
    linker.arch.put(&mut request);
    linker.settings.put(&mut request);
    linker.runner.limits.values().to_vec().put(&mut request);
    digests.put(&mut request);
    request
}

/// Every file that could shape the result. Which ones do is not known before parsing.
fn files_that_matter(linker: &Linker) -> Result<Vec<ToolFile>> {
    let mut roles = vec![Role::Driver, Role::DeviceRuntime];
    if linker.settings.backend != Some(Backend::Driver) {
        roles.extend([Role::Linker, Role::Ptxas]);
    }
    if linker.has_nvvm_ir() {
        roles.extend([Role::Nvvm, Role::Libdevice]);
    }
    linker.runner.toolchain.identify(&roles, linker.has_nvvm_ir())
}

struct Link<'a> {
    linker: &'a Linker,
    deadline: &'a Deadline,
    recoveries: Recoveries,
    cache_warning: Option<String>,
}

/// Why one turn failed.
enum Failure {
    Assembly(Error),
    Backend(Error),
    MovedConstants(Error),
}

impl Link<'_> {
    fn run(&mut self) -> Result<Linked> {
        let Self { linker, deadline, .. } = *self;
        let mut prepared = linker.prepare(&self.recoveries, deadline)?;
        loop {
            let recoveries = &self.recoveries;
            let choice =
                Chooser { linker, prepared: Some(&prepared), recoveries, deadline }.choose()?;
            let failure = match self.turn(&prepared, &choice) {
                Ok(linked) => return Ok(linked),
                Err(failure) => failure,
            };
            let recovery = self.recovery_from(failure, &prepared, &choice)?;
            let changes_modules =
                matches!(recovery, Recovery::AddDeviceRuntime | Recovery::KeepWeakFunctions);
            self.recoveries.add(recovery);
            if changes_modules {
                prepared = linker.prepare(&self.recoveries, deadline)?;
            }
        }
    }

    /// What to try next, or else the error to end with.
    fn recovery_from(
        &self,
        failure: Failure,
        prepared: &Prepared,
        choice: &Choice,
    ) -> Result<Recovery> {
        let settings = &self.linker.settings;
        let pieces = || choice.assembly.iter().flat_map(|assembly| &assembly.pieces);
        let (error, candidates) = match failure {
            Failure::Assembly(error) => {
                let is_io = error.kind() == ErrorKind::Io;
                let shares_a_run = pieces().any(|piece| piece.modules.len() > 1);
                let is_refusal = matches!(error.kind(), ErrorKind::Rejected | ErrorKind::Crashed);
                let candidates = vec![
                    (is_io && !settings.must_split(), Recovery::DoWithoutPtxas(error.clone())),
                    (is_refusal && shares_a_run, Recovery::CompileApart),
                ];
                (error, candidates)
            }
            Failure::MovedConstants(error) => {
                let may_be_ours = pieces().any(|piece| piece.mode == Mode::Extensible);
                let cause = Error::new(ErrorKind::BadOutput, "linking moved __constant__ data");
                (error, vec![(may_be_ours, Recovery::CompileRelocatable(cause))])
            }
            Failure::Backend(error) => {
                let lacks_runtime =
                    !prepared.has_device_runtime && check::lacks_device_runtime(&error);
                let may_lack_weak = prepared.may_lack_weak_functions
                    && matches!(error.kind(), ErrorKind::Rejected | ErrorKind::UndefinedSymbol);
                let may_leave = settings.backend.is_none() && choose::allows_fallback(&error);
                let candidates = vec![
                    (lacks_runtime, Recovery::AddDeviceRuntime),
                    (may_lack_weak, Recovery::KeepWeakFunctions),
                    (may_leave, Recovery::LeaveBackend(choice.plan.backend, error.clone())),
                ];
                (error, candidates)
            }
        };
        let mut open =
            candidates.into_iter().filter(|(fits, it)| *fits && !self.recoveries.has(it));
        open.next().map(|(_, recovery)| recovery).ok_or_else(|| {
            match self.recoveries.failed_backend() {
                Some((_, first)) => choose::neither(first.clone(), choice.plan.backend, error),
                None => error,
            }
        })
    }

    fn turn(&mut self, prepared: &Prepared, choice: &Choice) -> Result<Linked, Failure> {
        let Self { linker, deadline, .. } = *self;
        let (survey, mut plan) = (&prepared.survey, choice.plan.clone());
        let blame =
            |error: Error| error.with_library(&choice.plan.library, Some(choice.plan.release));
        let explain = |error| Failure::Backend(blame(check::explain(survey, error)));
        let (parts, units) = (Vec::from_iter(survey.all_parts()), units(prepared));

        let mut settings = linker.settings_for(&plan).into_owned();
        if plan.lto && settings.trims_variables() {
            let modules = (&parts[..], &units[..]);
            let kept = variables::keep_used(linker, choice, &mut settings, modules, deadline);
            plan.warnings.extend(kept.map_err(explain)?);
        }
        let steps = 1 + choice.assembly.as_ref().map_or(0, |assembly| assembly.pieces.len());
        let Assembled { units, log, cache_warning } = match &choice.assembly {
            Some(assembly) => assemble(linker, &plan, assembly, (&parts, units), deadline)
                .map_err(Failure::Assembly)?,
            None => {
                linker.report(0, steps);
                Assembled { units, ..Assembled::default() }
            }
        };
        self.cache_warning = cache_warning;
        let is_finished = settings.emit == Emit::Relocatable
            || choice.assembly.as_ref().is_some_and(Assembly::finishes);
        let output = match &units[..] {
            [only] if is_finished => {
                Output { image: only.input.shared_bytes(), ..Output::default() }
            }
            _ => {
                let threads = backend_threads(linker, &plan, survey, &units);
                backend::link(linker, &settings, choice, &units, threads, deadline)
                    .map_err(explain)?
            }
        };
        linker.report(steps, steps);

        let Output { image, error_log, info_log: last_log } = output;
        let mut info_log = String::new();
        let logs = prepared.modules.iter().map(|module| &module.log).chain([&log, &last_log]);
        logs.for_each(|log| append_log(&mut info_log, log));
        let logs = [&*error_log, &*info_log];
        let unresolved = || check::unresolved_in_lto(&last_log).filter(|_| plan.lto);
        if let Some(error) = logs.into_iter().find_map(check::log_failure).or_else(unresolved) {
            return Err(explain(error));
        }
        let unsound =
            |error: Error| Failure::Backend(blame(logs.into_iter().fold(error, Error::with_log)));
        check::verify(survey, &image, &settings.kernels_used).map_err(unsound)?;
        if settings.emit == Emit::Cubin {
            let is_log_whole = !plan.lto
                || !survey.all_lto_ir()
                || !survey.has_opaque_code()
                || !flags::may_use_driver_cache(&settings, &plan)
                || linker.tool(Role::Driver).is_err();
            // A hit in the driver's cache has no log to tell of an undefined variable.
            let list =
                || variables::undefined(linker, choice, &settings, (&parts, &units), deadline);
            let undefined = if is_log_whole { Vec::new() } else { list().map_err(explain)? };
            check::verify_linked(survey, &image, &undefined).map_err(unsound)?;
        }
        let kernels = match settings.emit {
            Emit::Cubin | Emit::Relocatable => format::kernels(&image).map_err(unsound)?,
            Emit::Ptx | Emit::LtoIr => Vec::new(),
        };
        if settings.emit == Emit::Cubin {
            let linked = Vec::from_iter(units.iter().map(|unit| &unit.input));
            if let Some(error) = check::moved_constants(&linked, &image).map_err(unsound)? {
                return Err(Failure::MovedConstants(blame(error)));
            }
            plan.warnings.extend(kernel_warnings(&kernels, &settings.kernels_used));
        }
        let planned = parts.iter().zip(&plan.modules);
        let relocatable = planned.filter(|(_, it)| it.compilation == Compilation::Relocatable);
        plan.warnings.extend(warnings::dropped_setmaxnreg(relocatable.map(|(part, _)| *part)));
        let nvidias = warnings::in_log(&logs.join("\n"), &plan.warnings);
        plan.warnings.extend(nvidias);
        Ok(Linked { image, kernels, info_log, error_log, plan, is_cached: false })
    }
}

fn kernel_warnings(kernels: &[Kernel], used: &[String]) -> Vec<String> {
    let is_unused = |name: &&String| !kernels.iter().any(|it| check::matches(name, it.name()));
    let unused = used.iter().filter(is_unused);
    let unused = unused.map(|name| format!("kernel_used {name:?} matches no kernel"));
    let none = kernels.is_empty().then(|| "the result has no kernel".into());
    unused.chain(none).chain(warnings::unknown_stacks(kernels)).collect()
}

/// The threads for what the backend has to compile itself, if they are worthwhile.
fn backend_threads(linker: &Linker, plan: &Plan, survey: &Survey, units: &[Unit]) -> Option<u32> {
    // The driver's threads take a module each. nvJitLink's would change relocatable code.
    let keeps_code = plan.backend == Backend::Driver || plan.lto && survey.all_lto_ir();
    let to_compile = units.iter().filter(|unit| plan.lto || unit.kind == InputKind::Ptx);
    let bytes: usize = to_compile.map(|unit| unit.input.bytes().len()).sum();
    let is_worthwhile = keeps_code && bytes >= WORTHWHILE_BYTES && linker.settings.split.is_none();
    is_worthwhile.then(|| u32::try_from(linker.job_count()).unwrap_or(1))
}

/// The pieces that the backend gets: of an archive, only the members that are used.
fn units(prepared: &Prepared) -> Vec<Unit> {
    let modules = prepared.modules.iter().enumerate();
    let parts = modules.flat_map(|(index, it)| {
        prepared.survey.parts(index).iter().map(move |part| (&it.input, part))
    });
    let unit = |(input, part): (&Input, &check::Part)| {
        let bytes = part.bytes(input.bytes());
        let is_whole = std::ptr::eq(bytes, input.bytes());
        let input = if is_whole {
            input.clone()
        } else {
            Input::shared(part.name.clone(), Arc::new(bytes.to_vec()))
        };
        Unit { kind: part.kind, input }
    };
    parts.map(unit).collect()
}
