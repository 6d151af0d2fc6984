//! The planned work, which the later stages pass on from one to the next.

use super::route::Route;
use super::setbacks::{Division, Setbacks, note_fallback};
use super::{Compilation, Piece, Planner};
use crate::link::modules::Modules;
use crate::link::request::{Request, Tally};
use crate::link::select::Selection;
use crate::options::{Options, Stage};
use crate::tools::Executor;
use crate::tools::ptxas::Ptxas;
use crate::{Error, Input, InputKind, Result, format};

pub(crate) struct Work {
    pub(crate) modules: Modules,
    pub(crate) route: Route,
    pub(crate) setbacks: Setbacks,
    pub(crate) optimised: Option<Optimised>,
}

/// What several LTO links have made of all the modules: one module of PTX, which is left to compile.
pub(crate) struct Optimised {
    pub(crate) ptx: Input,
    pub(crate) log: String,
    pub(crate) shares: usize,
    /// How far the link has come.
    pub(crate) tally: Tally,
    pub(crate) selection: Selection,
    pub(crate) options: Options,
    pub(crate) pieces: Vec<Piece>,
}

pub(crate) fn route(request: Request, modules: Modules, executor: &Executor) -> Result<Work> {
    Work::plan(request, modules, Setbacks::default(), executor)
}

impl Work {
    fn plan(
        request: Request,
        modules: Modules,
        setbacks: Setbacks,
        executor: &Executor,
    ) -> Result<Self> {
        let (request, selection) =
            (Request { options: &modules.options, ..request }, &modules.selection);
        let mut route = Planner { request, selection, setbacks: &setbacks, executor }.route()?;
        route.plan.warnings.extend_from_slice(&modules.front.cpp.warnings);
        route.plan.adaptations.clone_from(&modules.ir.adaptations);
        Ok(Self { modules, route, setbacks, optimised: None })
    }

    /// The work for more modules than these.
    pub(crate) fn with_modules(
        &self,
        request: Request,
        modules: Modules,
        executor: &Executor,
    ) -> Result<Self> {
        Self::plan(request, modules, self.setbacks.clone(), executor)
    }

    /// The work in a coarser division, after `error`.
    pub(crate) fn divided(
        self,
        request: Request,
        division: Division,
        error: Error,
        executor: &Executor,
    ) -> Result<Self> {
        let way = match division {
            Division::ByKernel | Division::ByModule => "don't divide by kernel",
            Division::Apart => "compile each module apart",
            Division::Relocatable => "compile relocatable code",
            Division::WithoutPtxas => "do without ptxas",
        };
        note_fallback(way, &error, executor);
        let setbacks = Setbacks { division, cause: Some(error), ..self.setbacks };
        Self::plan(request, self.modules, setbacks, executor)
    }

    /// The work for the other backend, after this one has failed with `error`.
    pub(crate) fn on_other_backend(
        mut self,
        request: Request,
        error: Error,
        executor: &Executor,
    ) -> Result<Self> {
        note_fallback("use the other backend", &error, executor);
        executor.note_fault();
        self.setbacks.failed_backend = Some((self.route.library.backend, error));
        Self::plan(request, self.modules, self.setbacks, executor)
    }

    /// What is to become machine code, its options, and the pieces of it that `ptxas` gets.
    pub(crate) fn to_compile(&self) -> (&Selection, &Options, &[Piece]) {
        match &self.optimised {
            Some(Optimised { selection, options, pieces, .. }) => (selection, options, pieces),
            None => (&self.modules.selection, &self.modules.options, &self.route.pieces),
        }
    }

    /// Puts back the one run that the pieces were cut from.
    pub(crate) fn undo_cut(&mut self) {
        let pieces = self.optimised.as_mut().map_or(&mut self.route.pieces, |it| &mut it.pieces);
        *pieces = Vec::from_iter(pieces.iter().find_map(|it| it.uncut.as_deref().cloned()));
        self.route.plan.is_split = false;
    }

    /// Whether NVIDIA's tools get other code than the modules' own.
    pub(crate) fn is_divided_by_kernel(&self) -> bool {
        self.optimised.is_some() || self.route.pieces.iter().any(|piece| piece.excerpt.is_some())
    }

    /// The kind of IR that the result is, if no linker has to make it for the caller.
    ///
    /// That holds for a fatbin's PTX and LTO-IR, and for the LTO-IR of a lone source.
    pub(crate) fn ir_image(&self, request: Request) -> Option<InputKind> {
        let request = Request { options: &self.modules.options, ..request };
        let passed_on = self.modules.selection.is_passed_on(request).then_some(InputKind::LtoIr);
        request.image.filter(|&kind| kind != InputKind::Cubin).or(passed_on)
    }

    /// The LTO-IR as unoptimised PTX, which shows its symbols. `None` if it has no kernel.
    pub(crate) fn listing(&self, request: Request, executor: &Executor) -> Result<Option<Input>> {
        let Modules { selection, options, .. } = &self.modules;
        self.route.library.listing(request.arch, options, &selection.lto_ir(), executor)
    }

    /// Plans for the PTX that LTO has made, which is a lone module that must become a whole program.
    pub(crate) fn plan_optimised(
        &self,
        request: Request,
        ptx: &Input,
        executor: &Executor,
    ) -> Result<(Selection, Options, Vec<Piece>)> {
        let selection =
            Selection::new(&[format::parse(ptx, &executor.runner.limits)?], request.arch)?;
        let options = self.modules.selection.with_own_floats(&self.modules.options);
        let options = options.only(|row| !row.ptxas.is_empty() || row.stage == Stage::Work);
        let (request, mut plan) =
            (Request { options: &options, ..request }, self.route.plan.clone());
        let planner =
            Planner { request, selection: &selection, setbacks: &self.setbacks, executor };
        let pieces =
            planner.divide(&mut plan, &|| Ptxas::matching(self.route.library.release, executor))?;
        if plan.modules.iter().any(|module| module.compilation != Compilation::WholeProgram) {
            return Err(Error::bad_output("the code is relocatable"));
        }
        Ok((selection, options, pieces))
    }
}
