//! Kernels that are compiled when they are first asked for.

mod names;
mod owners;
mod warming;

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use self::names::Names;
use self::owners::{Owner, Owners};
use self::warming::Requests;
pub use self::warming::Warming;
use super::pipeline::Survey;
use super::request::{Emit, Observer, Request};
use super::select::{Sharers, Variable};
use super::{Linked, front, pipeline};
use crate::exec::Shared;
use crate::format::Parsed;
use crate::options::Options;
use crate::tools::Runner;
use crate::{Arch, Cache, Error, Input, Result, Task};

/// Checked inputs, whose kernels are compiled on demand. From [`Linker::program`](super::Linker::program).
///
/// Clones and threads share one program. Each result is made once, and kept as long as the program.
/// The time limit and the progress reports are for each compile, and a cancelled token stops every
/// later one. An observer must not ask for the kernel that it is told about, or it waits for itself.
///
/// ```no_run
/// use cuda_link::{Arch, Cache, Input, link::Linker};
///
/// let program = Linker::new(Arch::current()?)
///     .input(Input::read("quantized.ptx")?)
///     .cache(&Cache::user())
///     .program()?;
/// let cubin = program.kernel("mul_mat_q4_K")?.into_bytes();
/// # Ok::<(), cuda_link::Error>(())
/// ```
///
/// A program keeps the headers of a C++ source as it first read them, so make a new one to see an
/// edit.
///
/// # Kernels that share state
///
/// Each cubin that you load has its own copy of its variables. So kernels that reach one variable,
/// or that pass function pointers, form a [group](Self::group_of), and asking for any of them gives
/// the same cubin with them all. **Load that cubin once**, and take each kernel from it.
#[derive(Clone)]
pub struct Program(Arc<Inner>);

struct Inner {
    arch: Arch,
    inputs: Vec<Input>,
    libraries: Vec<Input>,
    parsed: Vec<Option<Parsed>>,
    options: Options,
    runner: Runner,
    observer: Observer,
    names: Names,
    sharers: Vec<Sharers>,
    /// The cubin for each set of groups that was asked for.
    results: Shared<HashMap<BTreeSet<usize>, Linked>>,
    requests: Requests,
    owners: Owners,
}

impl Program {
    pub(super) fn new(request: Request, runner: &Runner) -> Result<Self> {
        let Request { arch, inputs, libraries, options, observer, .. } = request;
        if request.emit != Emit::Cubin || !options.kernel_used.is_empty() {
            let message = "kernels on demand come as cubins, and are chosen by their exact names";
            return Err(Error::invalid(message).with_fix("leave out emit and kernel_used"));
        }
        // What all kernels need, such as a compiled source, must not be made again for each.
        let mut runner = runner.clone();
        runner.cache.get_or_insert_with(Cache::in_memory);
        // All kernels and instances come from one version of the headers.
        runner.snapshot.get_or_insert_default();
        let Survey { parsed, kernel_groups, sharers, facts } = pipeline::survey(request, &runner)?;
        Ok(Self(Arc::new(Inner {
            arch,
            inputs: inputs.to_vec(),
            libraries: libraries.to_vec(),
            parsed,
            options: options.clone(),
            runner,
            observer: observer.clone(),
            names: Names::new(kernel_groups, facts),
            sharers,
            results: Shared::default(),
            requests: Requests::default(),
            owners: Owners::default(),
        })))
    }

    /// The name of each kernel, which for C++ is the mangled one.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.groups().flatten().map(String::as_str)
    }

    /// The kernels, in groups that each come in one cubin. Most groups have one kernel.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = &[String]> {
        self.0.names.groups.iter().map(Vec::as_slice)
    }

    /// The kernels that come in one cubin with this one, itself included.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidArgument`](crate::ErrorKind::InvalidArgument) if no kernel has this name. The error gives the nearest ones.
    pub fn group_of(&self, name: &str) -> Result<&[String]> {
        Ok(&self.0.names.groups[self.0.names.find(name)?])
    }

    /// A cubin with the kernel of exactly this name, and with the rest of its [group](Self::group_of).
    ///
    /// An expression that the linker was given to instantiate serves as a name too.
    ///
    /// # Errors
    ///
    /// As for [`group_of`](Self::group_of) and [`Linker::link`](super::Linker::link). A failure is
    /// not remembered. It fails too if an instance that was asked for later has one of its variables.
    pub fn kernel(&self, name: &str) -> Result<Linked> {
        self.kernels([name])
    }

    /// One cubin with these kernels and their groups, compiled on all cores.
    ///
    /// Once loaded it has its own variables, even those of a kernel that another cubin has too.
    ///
    /// # Errors
    ///
    /// As for [`kernel`](Self::kernel), and if there is no name.
    pub fn kernels(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Linked> {
        let groups = names.into_iter().map(|name| self.0.names.find(name.as_ref()));
        let groups = groups.collect::<Result<BTreeSet<usize>>>()?;
        if groups.is_empty() {
            return Err(Error::invalid("no kernel was asked for"));
        }
        self.0.serve(groups, &self.0.runner)
    }

    /// [`kernel`](Self::kernel), to await. Dropping the [`Task`] cancels this request alone.
    pub fn kernel_async(&self, name: &str) -> Task<Linked> {
        let (inner, group) = (self.0.clone(), self.0.names.find(name));
        Task::new(move |dropped| {
            inner.serve([group?].into(), &Runner { dropped: Some(dropped), ..inner.runner.clone() })
        })
    }

    /// A cubin with one more instance of a C++ kernel template, such as `scale<float, 4>`.
    ///
    /// [`Linked::real_name`] tells what to load. It reads the source again, but optimises only that
    /// kernel and its group.
    ///
    /// # Errors
    ///
    /// As for [`kernel`](Self::kernel), and if the expression does not compile.
    ///
    /// [`ErrorKind::NotSupported`](crate::ErrorKind::NotSupported) if it uses a variable that is in another cubin which this
    /// program has handed out, since each would have its own copy. Give such expressions to
    /// [`Linker::instantiate`](super::Linker::instantiate). A `const` table may be copied.
    pub fn instantiate(&self, expression: &str) -> Result<Linked> {
        let Inner { runner, names, requests, .. } = &*self.0;
        if names.facts.real_name(expression).is_some() {
            return self.kernel(expression);
        }
        let _urgent = requests.begin();
        let options = &Options { instantiate: vec![expression.into()], ..self.0.options.clone() };
        let instance = Self::new(Request { options, ..self.0.request() }, runner)?;
        let linked = instance.kernel(expression)?;
        let name = linked.real_name(expression).unwrap_or(expression);
        // The expression may be another spelling of a kernel that the program has.
        let owner = match self.kernel_names().any(|known| known == name) {
            true => Owner::Program,
            false => Owner::Instance(name.into()),
        };
        self.0.claim(&owner, instance.0.variables_of(&|kernel| kernel == name), &linked, runner)?;
        Ok(linked)
    }

    /// Starts to compile each group in the background, so that later requests need not wait.
    ///
    /// It leaves one job free, and starts nothing while a request is being served.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Io`](crate::ErrorKind::Io) if no thread can be started.
    pub fn warm(&self) -> Result<Warming> {
        let inner = self.0.clone();
        let threads = inner.runner.jobs().saturating_sub(1).max(1);
        let (count, requests) = (inner.names.groups.len(), inner.requests.clone());
        let link = move |group| inner.link([group].into(), &inner.runner).map(drop);
        Warming::start(count, threads, requests, Box::new(link))
    }
}

impl Inner {
    fn request(&self) -> Request<'_> {
        let Self { arch, inputs, libraries, options, observer, .. } = self;
        Request { libraries, observer, ..Request::new(*arch, inputs, options) }
    }

    /// Links ahead of any warming, for a caller who will load the result.
    fn serve(&self, groups: BTreeSet<usize>, runner: &Runner) -> Result<Linked> {
        let _urgent = self.requests.begin();
        let linked = self.link(groups.clone(), runner)?;
        let is_served =
            |kernel: &str| self.names.group_of(kernel).is_some_and(|group| groups.contains(&group));
        self.claim(&Owner::Program, self.variables_of(&is_served), &linked, runner)?;
        Ok(linked)
    }

    /// The variables of these kernels, and of all that share one with them.
    fn variables_of(&self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<&Variable> {
        let is_among = |sharers: &&Sharers| sharers.kernels.iter().any(|kernel| is_wanted(kernel));
        self.sharers.iter().filter(is_among).flat_map(|sharers| &sharers.variables).collect()
    }

    fn claim(
        &self,
        owner: &Owner,
        variables: Vec<&Variable>,
        linked: &Linked,
        runner: &Runner,
    ) -> Result<()> {
        let request = self.request();
        let is_constant =
            |name: &str| front::is_constant(name, request, &pipeline::start(request, runner)?);
        self.owners.claim(owner, variables, linked.bytes(), &is_constant)
    }

    /// Callers that ask at the same time wait for each other in the cache, each within its own limits.
    fn link(&self, groups: BTreeSet<usize>, runner: &Runner) -> Result<Linked> {
        let kernels = groups.iter().flat_map(|&group| self.names.groups[group].clone());
        let exact_kernels = kernels.collect();
        if let Some(linked) = self.results.lock().get(&groups) {
            return Ok(Linked { is_cached: true, ..linked.clone() });
        }
        let request = Request { exact_kernels: &exact_kernels, ..self.request() };
        let linked = pipeline::link(request, runner, Some(&self.parsed))?;
        self.results.lock().insert(groups, linked.clone());
        Ok(linked)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program")
            .field("arch", &self.0.arch)
            .field("inputs", &self.0.inputs)
            .field("kernels", &self.kernel_names().count())
            .finish_non_exhaustive()
    }
}
