//! One libNVVM, and what it has answered.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use super::calls::{Facts, FactsJob, ProbeJob};
use crate::exec::{Job, Memo, Shared};
use crate::tools::{Executor, Role, Runner, Tool, probe_methods};
use crate::{Arch, Error, Result, Toolchain, Version};

/// The architectures that are tried: compute capabilities 1.0 to 39.9.
const ARCH_NUMBERS: std::ops::Range<u32> = 10..400;
/// The LLVM of the NVVM that serves architectures before `compute_100`.
pub(super) const OLDER_LLVM: u32 = 7;
/// The LLVM of the newest NVVM in CUDA 12.8 to 13.0, which can't be asked.
pub(super) const FIRST_NEWER_LLVM: u32 = 19;
/// Keeps the memory bounded where options come from a program's own users.
const MOST_ANSWERS: usize = 1 << 14;

/// A libNVVM to ask what it supports.
///
/// Each question is put to the library itself, once in a process, and never affects a compile.
/// Any number of threads may ask.
///
/// ```no_run
/// use cuda_link::{Arch, Toolchain, nvvm::Probe};
///
/// let library = Probe::find(&Toolchain::default())?;
/// let has_numba_debug = library.supports("-numba-debug")?;
/// let may_write_ptr = library.supports_opaque_pointers(Arch::SM_90)?;
/// # Ok::<(), cuda_link::Error>(())
/// ```
#[derive(Clone)]
pub struct Probe {
    pub(super) tool: Tool,
    runner: Runner,
    answers: Arc<Shared<Answers>>,
}

#[derive(Default)]
struct Answers {
    /// Whether each set of options is accepted. The key has a NUL between the options.
    options: HashMap<String, bool>,
    facts: HashMap<Option<Arch>, Facts>,
    architectures: Option<Vec<Arch>>,
}

impl Probe {
    /// The libNVVM that a [`Compiler`](crate::nvvm::Compiler) with this toolchain uses. It is loaded by
    /// the first question.
    ///
    /// # Errors
    ///
    /// [`MissingLibrary`](crate::ErrorKind::MissingLibrary), or
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a wrong explicit choice.
    pub fn find(toolchain: &Toolchain) -> Result<Self> {
        Self::of(&Runner { toolchain: toolchain.clone(), ..Runner::default() }.start(&[])?)
    }

    probe_methods!();

    /// Whether it accepts one option, such as `-numba-debug` or `-opt=0`.
    ///
    /// # Errors
    ///
    /// If the probe itself fails, which says nothing about the option and is not remembered.
    #[doc(alias = "probe")]
    pub fn supports(&self, option: &str) -> Result<bool> {
        let known = self.answers.lock().options.get(option).copied();
        match known {
            Some(answer) if !option.contains('\0') => Ok(answer),
            _ => self.supports_all(&[option]),
        }
    }

    /// Whether it accepts these options together, exactly as given. It refuses most repeated ones.
    ///
    /// # Errors
    ///
    /// As for [`supports`](Self::supports), or
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for no options.
    pub fn supports_all(&self, options: &[impl AsRef<str>]) -> Result<bool> {
        self.accepts(options, &self.runner.start(&[])?)
    }

    /// The CUDA release that it belongs to, such as 12.9.86.
    ///
    /// # Errors
    ///
    /// If the library won't load, or fails on an empty module.
    #[doc(alias = "nvvmVersion")]
    pub fn release(&self) -> Result<Version> {
        Ok(self.facts(None, &self.runner.start(&[])?)?.release)
    }

    /// The version that modules must give first in `!nvvmir.version`.
    ///
    /// # Errors
    ///
    /// As for [`release`](Self::release).
    #[doc(alias = "nvvmIRVersion")]
    pub fn ir_version(&self) -> Result<Version> {
        Ok(self.facts(None, &self.runner.start(&[])?)?.ir)
    }

    /// The version of debug metadata, which comes second there.
    ///
    /// # Errors
    ///
    /// As for [`release`](Self::release).
    pub fn debug_version(&self) -> Result<Version> {
        Ok(self.facts(None, &self.runner.start(&[])?)?.debug)
    }

    /// The major release of LLVM whose IR it reads for `arch`. It tells from CUDA 13.1.
    ///
    /// # Errors
    ///
    /// As for [`release`](Self::release), or
    /// [`NotSupported`](crate::ErrorKind::NotSupported) if it lacks `arch`.
    #[doc(alias = "nvvmLLVMVersion")]
    pub fn llvm_version(&self, arch: Arch) -> Result<Option<u32>> {
        Ok(self.facts_for(arch)?.llvm)
    }

    /// The `.version` of the PTX that it writes for `arch`.
    ///
    /// # Errors
    ///
    /// As for [`llvm_version`](Self::llvm_version).
    pub fn ptx_version(&self, arch: Arch) -> Result<Version> {
        Ok(self.facts_for(arch)?.ptx)
    }

    /// Whether it reads the type `ptr` for `arch`, without `-nvvm-latest`.
    ///
    /// # Errors
    ///
    /// As for [`llvm_version`](Self::llvm_version).
    pub fn supports_opaque_pointers(&self, arch: Arch) -> Result<bool> {
        Ok(self.facts_for(arch)?.opaque_pointers)
    }

    /// The virtual architectures that it accepts, lowest first, suffixed ones included.
    ///
    /// They are probed, so those newer than this crate appear too.
    ///
    /// # Errors
    ///
    /// As for [`supports`](Self::supports).
    pub fn architectures(&self) -> Result<Vec<Arch>> {
        self.all_architectures(&self.runner.start(&[])?)
    }

    pub(super) fn of(executor: &Executor) -> Result<Self> {
        let tool = executor.tool(Role::Nvvm)?;
        static ANSWERS: Memo<Arc<Shared<Answers>>> = Memo::new();
        let answers = ANSWERS.get(&tool.file, || Ok::<_, Error>(Arc::default()))?;
        Ok(Self { answers, tool, runner: executor.runner.clone() })
    }

    pub(super) fn accepts(&self, options: &[impl AsRef<str>], executor: &Executor) -> Result<bool> {
        let options: Vec<&str> = options.iter().map(AsRef::as_ref).collect();
        if options.is_empty() || options.iter().any(|option| option.contains('\0')) {
            let message = "a probe needs at least one option, and none may hold a NUL";
            return Err(Error::invalid(message));
        }
        let key = options.join("\0");
        if let Some(&answer) = self.answers.lock().options.get(&key) {
            return Ok(answer);
        }
        let set = options.into_iter().map(Into::into).collect();
        let answer = self.ask(ProbeJob { sets: vec![set] }, executor)? == [true];
        self.remember(executor, |answers| {
            if answers.options.len() >= MOST_ANSWERS {
                answers.options.clear();
            }
            answers.options.insert(key, answer);
        });
        Ok(answer)
    }

    fn all_architectures(&self, executor: &Executor) -> Result<Vec<Arch>> {
        if let Some(known) = self.answers.lock().architectures.clone() {
            return Ok(known);
        }
        let accepted = |candidates: Vec<Arch>| -> Result<Vec<Arch>> {
            let sets = candidates.iter().map(|arch| vec![format!("-arch={arch}")]).collect();
            let answered = candidates.into_iter().zip(self.ask(ProbeJob { sets }, executor)?);
            Ok(answered.filter_map(|(arch, is_accepted)| is_accepted.then_some(arch)).collect())
        };
        let mut all = accepted(ARCH_NUMBERS.map(|number| Arch::sm(number).to_virtual()).collect())?;
        let suffixed = all.iter().flat_map(|arch| [arch.family(), arch.specific()]).collect();
        all.extend(accepted(suffixed)?);
        all.sort_unstable();
        self.remember(executor, |answers| answers.architectures = Some(all.clone()));
        Ok(all)
    }

    pub(super) fn facts(&self, arch: Option<Arch>, executor: &Executor) -> Result<Facts> {
        if let Some(&facts) = self.answers.lock().facts.get(&arch) {
            return Ok(facts);
        }
        let facts = self.ask(FactsJob { arch }, executor)?;
        self.remember(executor, |answers| answers.facts.extend([(arch, facts)]));
        Ok(facts)
    }

    pub(super) fn lacks_arch(&self, arch: Arch, executor: &Executor) -> Error {
        let known = self.all_architectures(executor).unwrap_or_default();
        let is_dropped = known.last().is_some_and(|newest| arch.number() < newest.number())
            && arch == Arch::sm(arch.number()).to_virtual();
        let older = "a CUDA release that has it, such as an older one";
        let release = if is_dropped { older } else { "a newer CUDA" };
        let names: Vec<String> = known.iter().map(Arch::to_string).collect();
        let fix = arch.renaming_advice().filter(|_| known.contains(&Arch::SM_110.to_virtual()));
        let fix =
            fix.unwrap_or(format!("use {release}, or compile for one of {}", names.join(", ")));
        let message = format!("this libNVVM does not support {arch}");
        self.tool.blame(Error::unsupported(message).with_fix(fix))
    }

    fn facts_for(&self, arch: Arch) -> Result<Facts> {
        let (arch, executor) = (arch.to_virtual(), &self.runner.start(&[])?);
        if !self.accepts(&[format!("-arch={arch}")], executor)? {
            return Err(self.lacks_arch(arch, executor));
        }
        self.facts(Some(arch), executor)
    }

    fn ask<J: Job>(&self, job: J, executor: &Executor) -> Result<J::Output> {
        let answer = executor.run(&self.tool.file, job).map(|(answer, _)| answer);
        answer.map_err(|error| self.tool.blame(error.prefixed("probing libNVVM failed")))
    }

    /// Stores an answer, unless the file was replaced and so another library may have given it.
    fn remember(&self, executor: &Executor, store: impl FnOnce(&mut Answers)) {
        if executor.is_current(&self.tool.file) {
            store(&mut self.answers.lock());
        }
    }
}

impl fmt::Debug for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Probe").field(&self.path()).finish()
    }
}
