//! The front ends: inputs are parsed, and sources become PTX or LTO-IR.

mod constants;
mod cpp;
mod hidden;
mod ir;
mod libraries;
mod order;

pub(super) use self::constants::is_constant;
pub(super) use self::cpp::add_headers;
pub(super) use self::hidden::check as check_hidden;
pub(super) use self::ir::{IrNotes, check_calls};
pub(super) use self::libraries::library_module;
use self::order::Order;
use super::request::Request;
use super::select::FloatClash;
use crate::exec::{cores, span};
use crate::format::{self, Parsed};
use crate::options::{Options, Row, Stage};
use crate::tools::{Executor, Role, nvrtc, nvvm};
use crate::{Input, InputKind, Result};

/// The code of every input, and what compiling the sources has told.
#[derive(Clone)]
pub(crate) struct Front {
    /// One for each input. None is missing once both front ends have run.
    code: Vec<Option<Parsed>>,
    order: Order,
    pub(crate) cpp: cpp::CppNotes,
    pub(crate) ir: IrNotes,
}

/// The files that compile the request's sources, a compiler first.
pub(super) fn tools(request: Request) -> Vec<Role> {
    let all = [(InputKind::NvvmIr, nvvm::flow::TOOLS), (InputKind::CudaCpp, nvrtc::flow::TOOLS)];
    all.into_iter()
        .filter(|&(kind, _)| request.has(kind))
        .flat_map(|(_, tools)| tools)
        .copied()
        .collect()
}

/// Parses each input but the sources, which are `None`. The result serves every architecture.
pub(super) fn parse(inputs: &[Input], executor: &Executor) -> Result<Vec<Option<Parsed>>> {
    let _span = span!("parse");
    let threads = executor.threads_to_read(inputs.iter().map(|input| input.bytes().len()).sum());
    cores::map(inputs, threads, |input| match input.kind() {
        InputKind::NvvmIr | InputKind::CudaCpp => Ok(None),
        _ => format::parse(input, &executor.runner.limits).map(Some),
    })
}

/// Fills the gaps in `parsed` with the sources, compiled for the request's architecture.
pub(super) fn compile(
    request: Request,
    parsed: &[Option<Parsed>],
    executor: &Executor,
) -> Result<Front> {
    let _span = span!("front");
    let (order, (cpp, ir)) = (Order::new(request, parsed, executor), Default::default());
    let mut front = Front { code: parsed.to_vec(), order, cpp, ir };
    front.ir = front.fill(request, InputKind::NvvmIr, ir::compile, executor)?;
    front.cpp = front.fill(request, InputKind::CudaCpp, cpp::compile, executor)?;
    Ok(front)
}

/// A front end gives the code of each source, in their order, and its notes.
type FrontEnd<Notes> = fn(Request, &[&Input], &Order, &Executor) -> Result<(Vec<Parsed>, Notes)>;

impl Front {
    fn fill<Notes: Default>(
        &mut self,
        request: Request,
        kind: InputKind,
        compile: FrontEnd<Notes>,
        executor: &Executor,
    ) -> Result<Notes> {
        if !request.has(kind) {
            return Ok(Notes::default());
        }
        let (places, sources): (Vec<_>, Vec<_>) = self
            .code
            .iter_mut()
            .zip(request.inputs)
            .filter(|(_, input)| input.kind() == kind)
            .unzip();
        let (code, notes) = compile(request, &sources, &self.order, executor)?;
        places.into_iter().zip(code).for_each(|(place, parsed)| *place = Some(parsed));
        Ok(notes)
    }

    /// Compiles the NVVM IR again, and keeps the weak functions that no module is known to need.
    pub(super) fn keep_weak_functions(
        &mut self,
        request: Request,
        executor: &Executor,
    ) -> Result<()> {
        self.order.keeps_weak = true;
        self.ir = self.fill(request, InputKind::NvvmIr, ir::compile, executor)?;
        Ok(())
    }

    pub(super) fn code(&self) -> Vec<Parsed> {
        self.code.iter().flatten().cloned().collect()
    }

    /// Why the sources became PTX, if they would otherwise have become LTO-IR.
    pub(super) fn float_clash(&self) -> Option<FloatClash> {
        self.order.float_clash.clone()
    }
}

/// The options that are left for the later stages. Without LTO, a front end has applied its own.
pub(super) fn options_left(request: Request, lto: bool, has_library_module: bool) -> Options {
    let has_ir = has_library_module || request.has(InputKind::NvvmIr);
    let is_applied = |row: &Row| match row.stage {
        Stage::Ir => has_ir || request.has(InputKind::CudaCpp),
        Stage::Lto => has_ir && !row.nvvm.is_empty(),
        _ => false,
    };
    request.options.only(|row| lto || !is_applied(row))
}
