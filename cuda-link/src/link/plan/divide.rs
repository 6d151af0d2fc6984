//! How each module is compiled, and which modules make up each run of `ptxas`.

use super::independent::{self, Group, Ptx};
use super::setbacks::Division;
use super::{Compilation, Piece, Plan, PlannedModule, Planner, cut};
use crate::format::Excerpt;
use crate::link::request::Emit;
use crate::link::select::{Module, some_of};
use crate::options::{Backend, Options, Route, option_name};
use crate::tools::nvjitlink::LINKS_WHOLE_PROGRAMS;
use crate::tools::ptxas::{Mode, OUTPUT_OPTIONS, PROTECTS_WHOLE_PROGRAMS, Ptxas, WORTHWHILE_BYTES};
use crate::{Error, ErrorKind, Result};

/// Starting `ptxas` costs about as much as compiling this much PTX.
const SMALL_BYTES: usize = 4 << 10;

/// Small modules share a run up to this size.
const BATCH_BYTES: usize = 16 << 10;

/// Why something can't be had. Like an absent `ptxas`, that is a warning and no error.
fn obstacle(cause: impl Into<String>, fix: impl Into<String>) -> Error {
    Error::new(ErrorKind::MissingLibrary, cause).with_fix(fix)
}

impl<'a> Planner<'a> {
    /// Divides the work, and notes the outcome in `plan`. Looks for `ptxas` only if it has any.
    pub(crate) fn divide(
        &self,
        plan: &mut Plan,
        find_ptxas: &dyn Fn() -> Result<Ptxas>,
    ) -> Result<Vec<Piece>> {
        let must_split = self.request.must_split();
        let ruled_out = self.rules_out_ptxas(plan.backend);
        if must_split && (ruled_out.is_some() || self.selection.lto) {
            let message =
                "a link with LTO, a raw option or an option that names a file can't be split";
            return Err(Error::invalid(message));
        }
        plan.modules = self.selection.modules().map(|module| self.planned(module)).collect();
        let independent = self.independent();
        if independent.is_empty() && self.worth_a_run(plan).is_empty() && !must_split {
            return Ok(Vec::new());
        }
        let is_as_asked = ruled_out.is_some() && self.ptxas_fault().is_none();
        let ptxas = match ruled_out.map_or_else(find_ptxas, Err) {
            Ok(ptxas) => ptxas,
            Err(error) if must_split || error.kind() != ErrorKind::MissingLibrary => {
                return Err(error);
            }
            Err(cause) => {
                self.check_fusing(plan, &cause)?;
                let slow = format!("the modules are not compiled in parallel: {}", cause.summary());
                let warning = slower(&independent, plan, &cause);
                plan.warnings.extend(warning.or((!is_as_asked).then_some(slow)));
                return Ok(Vec::new());
            }
        };

        let (pieces, cause) = self.whole_program_pieces(&independent, plan, &ptxas);
        let mut pieces = Vec::from_iter(
            pieces
                .into_iter()
                .flat_map(|piece| self.by_kernel(&piece, plan).unwrap_or_else(|| vec![piece])),
        );
        for &index in pieces.iter().flat_map(|piece| &piece.modules) {
            plan.modules[index].compilation = Compilation::WholeProgram;
        }
        let warning = cause.and_then(|cause| slower(&independent, plan, &cause));
        plan.warnings.extend(warning);
        let relocatable = self.worth_a_run(plan).into_iter().map(|module| self.group(&[module]));
        pieces.extend(relocatable.map(|group| Piece::new(group, Mode::Relocatable, &ptxas)));
        let needs_linking = pieces.iter().any(|piece| piece.mode != Mode::Finished);
        plan.is_split = must_split || plan.modules.len().max(pieces.len()) > 1 && needs_linking;
        plan.ptxas = (plan.is_split || !pieces.is_empty()).then_some(ptxas.file.path);
        Ok(pieces)
    }

    /// Whether there is one module, which `ptxas` alone may turn into the result.
    pub(crate) fn may_need_no_linker(&self) -> bool {
        let backend = self.request.options.backend.unwrap_or(Backend::NvJitLink);
        self.selection.modules().count() == 1
            && self.rules_out_ptxas(backend).is_none()
            && !self.independent().is_empty()
    }

    /// How the backend would compile it.
    fn planned(&self, module: &Module) -> PlannedModule {
        let compilation = match (module.is_ir, module.is_compiled()) {
            (true, _) => Compilation::Lto,
            (_, true) => Compilation::Precompiled,
            _ => Compilation::Relocatable,
        };
        PlannedModule { name: module.name.clone(), compilation }
    }

    /// The modules that should become whole programs.
    fn independent(&self) -> Vec<Ptx<'a>> {
        let Options { relocatable_code, debug, .. } = *self.request.options;
        // Code for a debugger has no speed to lose.
        let is_debug_link = debug && self.selection.modules().count() > 1;
        if self.request.emit != Emit::Cubin || relocatable_code || is_debug_link {
            return Vec::new();
        }
        independent::modules(self.selection)
    }

    fn ptxas_fault(&self) -> Option<&Error> {
        self.setbacks.against(Division::Relocatable)
    }

    /// What leaves no room for `ptxas`.
    fn rules_out_ptxas(&self, backend: Backend) -> Option<Error> {
        let options = self.request.options;
        if backend == Backend::Driver {
            let how = self.executor.how_to_install(&cuda_dyn::catalog::NVJITLINK, None);
            Some(obstacle(
                "the driver's linker does the link",
                format!("{how}, and link with nvJitLink"),
            ))
        } else if let Some(name) = options.against(Route::Modules) {
            Some(obstacle(
                format!("the option {name} rules out ptxas"),
                format!("leave {name} unset"),
            ))
        } else if options.names_a_file() {
            Some(obstacle(
                "an option names a file, which ptxas would not find",
                "leave that option out",
            ))
        } else {
            self.ptxas_fault().map(|fault| fault.clone().with_kind(ErrorKind::MissingLibrary))
        }
    }

    /// What rules out whole-program code, although `ptxas` can run.
    fn rules_out_whole_programs(&self, modules: &[Ptx], plan: &Plan) -> Option<Error> {
        let mut options = self.request.options.ptxas_option.iter();
        if let Some(option) = options.find(|option| OUTPUT_OPTIONS.contains(&option_name(option))) {
            return Some(obstacle(format!("ptxas is passed {option}"), "leave that option out"));
        }
        let protects = PROTECTS_WHOLE_PROGRAMS;
        if self.request.options.stack_protector && !protects.contains(plan.release) {
            let cause = format!("the stack protector of CUDA {} needs it", plan.release);
            return Some(obstacle(cause, protects.upgrade_from(plan.release)));
        }
        if modules.iter().any(|(_, module, _)| module.has_unused_kernels(self.request.options)) {
            let cause = "kernel_used must remove a kernel from PTX that can't be cut";
            return Some(obstacle(cause, "leave kernel_used out"));
        }
        self.setbacks.against(Division::Apart).cloned()
    }

    /// The pieces, and why some of the modules are in none.
    fn whole_program_pieces(
        &self,
        modules: &[Ptx<'a>],
        plan: &Plan,
        ptxas: &Ptxas,
    ) -> (Vec<Piece>, Option<Error>) {
        if let Some(cause) = self.rules_out_whole_programs(modules, plan) {
            return (Vec::new(), Some(cause));
        }
        let (can_link, (groups, cause)) = match self.rules_out_linking_them(plan) {
            Some(cause) => (false, (vec![self.group(modules)], Some(cause))),
            None => (true, self.groups(modules)),
        };
        let pieces = groups.into_iter().filter_map(|group| match group.modules.len() {
            0 => None,
            all if all == plan.modules.len() && !self.request.options.trims() => {
                Some(Piece::new(group, Mode::Finished, ptxas))
            }
            _ => can_link.then(|| Piece::new(group, Mode::Extensible, ptxas)),
        });
        (pieces.collect(), cause)
    }

    /// What takes the place of a whole program's piece, if excerpts of it do.
    fn by_kernel(&self, piece: &Piece, plan: &Plan) -> Option<Vec<Piece>> {
        let (options, &[index]) = (self.request.options, &piece.modules[..]) else { return None };
        let module = &self.selection.modules[index];
        let needs_own_text = options.against(Route::Kernels).is_some()
            || self.setbacks.division > Division::ByKernel;
        let has_linker =
            plan.library != piece.ptxas.file.path && LINKS_WHOLE_PROGRAMS.contains(plan.release);
        let may_cut = piece.wants_threads
            && has_linker
            && options.split != Some(false)
            && !module.ptx()?.has_textures;
        if needs_own_text || !(may_cut || module.is_narrowed) {
            return None;
        }
        let outline = module.outline(self.executor)?;
        let may_change_code = piece.mode == Mode::Extensible || self.request.must_split();
        let is_to_cut = may_cut && (may_change_code || cut::keeps_its_code(&outline));
        let uncut = (!may_change_code).then(|| piece.clone().into());
        is_to_cut
            .then(|| cut::by_kernel(&Piece { uncut, ..piece.clone() }, &outline))
            .flatten()
            .or_else(|| {
                // Its key then holds through edits to the kernels that were left out.
                let all = Excerpt::new(&outline, 0..outline.items.len());
                module.is_narrowed.then(|| vec![piece.part(all, piece.mode, false)])
            })
    }

    /// What leaves only one way to whole-program code: a single run that makes the whole result.
    fn rules_out_linking_them(&self, plan: &Plan) -> Option<Error> {
        let links = LINKS_WHOLE_PROGRAMS;
        if !links.contains(plan.release) {
            let cause = format!("nvJitLink {} can't link whole-program code", plan.release);
            return Some(obstacle(cause, links.upgrade_from(plan.release)));
        }
        (self.request.options.split == Some(false) && plan.modules.len() > 1)
            .then(|| obstacle("split is off", "leave split unset"))
    }

    /// As many of `modules` as one run can take.
    fn group(&self, modules: &[Ptx<'a>]) -> Group<'a> {
        let mut group = Group::default();
        let most = if self.setbacks.division >= Division::Apart { 1 } else { usize::MAX };
        for &module in modules {
            if group.modules.len() < most {
                group.admit(module);
            }
        }
        group
    }

    fn groups(&self, modules: &[Ptx<'a>]) -> (Vec<Group<'a>>, Option<Error>) {
        // Whole-program code has the offsets of its constants built in, so one piece gets them all.
        let (mut with_constants, others): (Vec<Ptx>, Vec<Ptx>) =
            modules.iter().partition(|(.., ptx)| ptx.has_constants);
        let largest = (0..with_constants.len()).rev().max_by_key(|&at| with_constants[at].2.bytes);
        with_constants.rotate_left(largest.unwrap_or(0));
        let mut groups = vec![self.group(&with_constants)];
        let cause = (groups[0].modules.len() < with_constants.len()).then(|| {
            let cause = format!(
                "only one run of ptxas can have __constant__ data, and {} can't share its run",
                with_constants[0].1.name
            );
            obstacle(cause, "link them apart, or put their kernels in one module")
        });

        let shares_runs = !self.request.must_split() && self.setbacks.division < Division::Apart;
        let mut batch = Group::default();
        for module @ (.., ptx) in others {
            if ptx.bytes >= SMALL_BYTES || !shares_runs {
                groups.push(self.group(&[module]));
            } else if batch.bytes >= BATCH_BYTES || !batch.admit(module) {
                let next = self.group(&[module]);
                groups.push(std::mem::replace(&mut batch, next));
            }
        }
        groups.push(batch);
        (groups, cause)
    }

    /// The relocatable modules that are each worth a process of their own.
    fn worth_a_run(&self, plan: &Plan) -> Vec<Ptx<'a>> {
        let must_split = self.request.must_split();
        let mut modules = Vec::from_iter(independent::all_ptx(self.selection));
        modules.retain(|(index, ..)| plan.modules[*index].compilation == Compilation::Relocatable);
        let sizes = modules.iter().map(|(.., ptx)| ptx.bytes);
        let bytes: usize = sizes.filter(|&bytes| bytes >= SMALL_BYTES).sum();
        let pays = self.request.options.split.is_none()
            && !self.selection.lto
            && plan.modules.len() > 1
            && bytes >= WORTHWHILE_BYTES;
        modules.retain(|(_, module, ptx)| {
            must_split || pays && ptx.bytes >= SMALL_BYTES || self.fuses_otherwise(module)
        });
        modules
    }

    /// Whether nvJitLink would give this PTX another `fma` than its own. It has one for all its
    /// inputs, and ignores what a fatbin notes.
    fn fuses_otherwise(&self, module: &Module) -> bool {
        let options = self.request.options;
        let own = module.float().or(options.float()).without_defaults();
        own.fma != self.selection.with_own_floats(options).float().without_defaults().fma
    }

    /// Refuses a link whose modules only `ptxas` could keep apart. `cause` is why it can't run.
    fn check_fusing(&self, plan: &Plan, cause: &Error) -> Result<()> {
        let mut modules = independent::all_ptx(self.selection).map(|(_, module, _)| module);
        match modules.find(|module| self.fuses_otherwise(module)) {
            Some(module) if plan.backend == Backend::NvJitLink => {
                let why = cause.summary();
                let message = format!("its fma option is not the link's, which needs ptxas: {why}");
                Err(Error::invalid(message)
                    .with_input(&module.name)
                    .with_fix("let ptxas run, or turn fma off for the whole link"))
            }
            _ => Ok(()),
        }
    }
}

/// The warning for the kernels of those `modules` that stay relocatable in `plan`, if any do.
fn slower(modules: &[Ptx], plan: &Plan, cause: &Error) -> Option<String> {
    let slower = modules.iter().filter(|(index, module, _)| {
        module.has_kernels() && plan.modules[*index].compilation == Compilation::Relocatable
    });
    let names = some_of(slower.map(|(_, module, _)| module.name.clone()));
    let why = format!("their code is relocatable, because {}", cause.summary());
    (!names.is_empty()).then(|| format!("the kernels of {names} may be slower: {why}"))
}
