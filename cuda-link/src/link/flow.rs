//! One link from end to end: cache, checks, plan, backend, checks.

use std::sync::Arc;

use super::backend::{self, Output, Unit};
use super::choose::{self, Choice, Chooser};
use super::prepare::{BYTES_PER_THREAD, Prepared};
use super::{Backend, Emit, Linked, Linker, Plan, check, split};
use crate::cache::Cached;
use crate::error::append_log;
use crate::run::{Deadline, cores};
use crate::toolchain::{Role, ToolFile};
use crate::wire::Wire;
use crate::{Error, ErrorKind, Input, Result, format};

pub(super) fn plan(linker: &Linker) -> Result<Plan> {
    let (deadline, _) = &start(linker)?;
    let prepared = (!linker.inputs.is_empty()).then(|| linker.prepare(deadline)).transpose()?;
    let chosen = Chooser { linker, prepared: prepared.as_ref(), deadline }.choose();
    chosen.map(|choice| choice.plan)
}

pub(super) fn link(linker: &Linker) -> Result<Linked> {
    let (deadline, files) = &start(linker)?;
    if linker.inputs.is_empty() {
        return Err(Error::new(ErrorKind::InvalidArgument, "there is no input to link"));
    }
    let mut attempt = Attempt { linker, deadline, tried: None, cache_warning: None };
    let result = if linker.settings.names_a_file() {
        attempt.first().map(Cached::miss)
    } else {
        linker.runner.cached(|| request(linker), files, deadline, || attempt.first())
    };
    // What made the first backend fail is not in the key, so a second one's result is not kept.
    let Cached { value: mut linked, is_hit, warning } =
        result.or_else(|error| attempt.second(error).map(Cached::miss))?;
    linked.is_cached = is_hit;
    linked.plan.warnings.extend(warning.or(attempt.cache_warning));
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

struct Attempt<'a> {
    linker: &'a Linker,
    deadline: &'a Deadline,
    tried: Option<(Prepared, Choice)>,
    cache_warning: Option<String>,
}

impl Attempt<'_> {
    fn chooser<'a>(&'a self, prepared: &'a Prepared) -> Chooser<'a> {
        Chooser { linker: self.linker, prepared: Some(prepared), deadline: self.deadline }
    }

    fn first(&mut self) -> Result<Linked> {
        let mut prepared = self.linker.prepare(self.deadline)?;
        let choice = self.chooser(&prepared).choose()?;
        let mut result = self.run(&prepared, &choice);
        // In LTO-IR, only a failure shows that a kernel launches others.
        let has_runtime = prepared.modules.len() > self.linker.inputs.len();
        if !has_runtime && result.as_ref().is_err_and(check::lacks_device_runtime) {
            prepared = self.linker.with_device_runtime(prepared)?;
            result = self.run(&prepared, &choice);
        }
        self.tried = Some((prepared, choice));
        result
    }

    /// Goes another way, if `error` came from the machine and not from the inputs.
    fn second(&mut self, error: Error) -> Result<Linked> {
        let Some((prepared, mut choice)) = self.tried.take() else { return Err(error) };
        let settings = &self.linker.settings;
        let must_split = settings.split == Some(true) || settings.emit == Emit::Relocatable;
        if error.kind() == ErrorKind::Io && choice.plan.is_split && !must_split {
            (choice.ptxas, choice.plan.is_split) = (None, false);
            choice.plan.warnings.push(split::not_parallel(&error));
            return self.run(&prepared, &choice);
        }
        if settings.backend.is_some() || !choose::allows_fallback(&error) {
            return Err(error);
        }
        let choice = self.chooser(&prepared).after(choice.plan.backend, error.clone())?;
        self.run(&prepared, &choice)
            .map_err(|other| choose::neither(error, choice.plan.backend, other))
    }

    fn run(&mut self, prepared: &Prepared, choice: &Choice) -> Result<Linked> {
        let blame =
            |error: Error| error.with_library(&choice.plan.library, Some(choice.plan.release));
        let explain = |error| blame(check::explain(&prepared.survey, error));
        let output = self.produce(prepared, choice).map_err(explain)?;
        let logs = || [&*output.error_log, &*output.info_log];
        let with_logs = |error: Error| logs().into_iter().fold(error, Error::with_log);
        if let Some(error) = logs().into_iter().find_map(check::log_failure) {
            return Err(explain(error));
        }

        let settings = &self.linker.settings;
        check::verify(&prepared.survey, &output.image, &settings.kernels_used)
            .map_err(with_logs)
            .map_err(blame)?;
        let kernels = match settings.emit {
            Emit::Cubin | Emit::Relocatable => format::kernels(&output.image).map_err(blame)?,
            Emit::Ptx | Emit::LtoIr => Vec::new(),
        };
        let mut plan = choice.plan.clone();
        if settings.emit == Emit::Cubin {
            let is_unused =
                |name: &&String| !kernels.iter().any(|kernel| check::matches(name, kernel.name()));
            let unused = settings.kernels_used.iter().filter(is_unused);
            plan.warnings
                .extend(unused.map(|name| format!("kernel_used {name:?} matches no kernel")));
            plan.warnings.extend(kernels.is_empty().then(|| "the result has no kernel".into()));
        }
        let Output { image, info_log, error_log } = output;
        Ok(Linked { image, kernels, info_log, error_log, plan, is_cached: false })
    }

    fn produce(&mut self, prepared: &Prepared, choice: &Choice) -> Result<Output> {
        let Self { linker, deadline, .. } = *self;
        let mut units = units(prepared);
        let mut log = String::new();
        prepared.modules.iter().for_each(|module| append_log(&mut log, &module.log));
        let mut steps = 1;
        if let Some(ptxas) = &choice.ptxas {
            let notes = split::compile(linker, ptxas, choice.plan.release, &mut units, deadline)?;
            append_log(&mut log, &notes.log);
            self.cache_warning = notes.cache_warning;
            steps += notes.modules;
        } else {
            linker.report(0, steps);
        }
        let mut output = match (linker.settings.emit, &units[..]) {
            (Emit::Relocatable, [only]) => {
                Output { image: only.input.shared_bytes(), ..Output::default() }
            }
            _ => backend::link(linker, choice, &units, deadline)?,
        };
        append_log(&mut log, &output.info_log);
        output.info_log = log;
        linker.report(steps, steps);
        Ok(output)
    }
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
