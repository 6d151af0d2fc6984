//! One more module, with what the others need of libraries and of libdevice.
//!
//! There is at most one, so that a library's variables exist once.

use std::collections::{BTreeMap, BTreeSet};

use super::hidden::Hidden;
use super::ir::{self, IrNotes, exports, is_state};
use crate::exec::span;
use crate::format::nvvm_ir::{DATA_LAYOUT, Global, TRIPLE, is_libdevice};
use crate::format::{self, Parsed};
use crate::link::request::{Emit, Request};
use crate::link::select::{FloatClash, Selection};
use crate::options::Form;
use crate::tools::nvjitlink::raw;
use crate::tools::nvvm::flow;
use crate::tools::{Executor, Role};
use crate::{Error, ErrorKind, Input, InputKind, Result};

/// `None` if no library defines what `selection` leaves open, or one of the `wanted` symbols.
pub(crate) fn library_module(
    request: Request,
    selection: &Selection,
    wanted: &BTreeSet<String>,
    notes: &mut IrNotes,
    executor: &Executor,
) -> Result<Option<Parsed>> {
    let open = selection.undefined().map(|(name, _)| name);
    let open = BTreeSet::from_iter(open.chain(wanted.iter().map(String::as_str)));
    // A relocatable cubin leaves that to its next link.
    if open.is_empty() || request.emit == Emit::Relocatable {
        return Ok(None);
    }
    let _span = span!("supplement", symbols = open.len());
    let mut libraries = request.libraries.to_vec();
    if open.iter().any(|name| name.starts_with("__nv_"))
        && !libraries.iter().any(|library| is_libdevice(library.bytes()))
    {
        match executor.tool(Role::Libdevice) {
            Ok(tool) => {
                libraries.push(Input::new("libdevice", Input::read(&tool.file.path)?.bytes()))
            }
            // The link does without if only dead code calls it.
            Err(error) if error.kind() == ErrorKind::MissingLibrary => {
                notes.libdevice_fault = Some(error)
            }
            Err(error) => return Err(error),
        }
    }
    let (mut wanted, mut givers) = (BTreeMap::<String, Global>::new(), Vec::new());
    let (mut state, mut hidden) = (Vec::new(), Vec::new());
    for library in &libraries {
        let count = wanted.len();
        for global in exports(library)? {
            if global.is_weak_and_no_kernel() {
                hidden.push(Hidden::of(&global, library));
            }
            if open.contains(&*global.name) {
                wanted.entry(global.name.clone()).or_insert(global);
            } else if is_state(&global) {
                state.push(global);
            }
        }
        givers.extend((wanted.len() > count).then_some(library.name()));
    }
    if wanted.is_empty() {
        return Ok(None);
    }
    wanted.extend(state.into_iter().map(|global| (global.name.clone(), global)));
    notes.hidden.extend(hidden);
    let name = givers.join(" and ");
    compile(request, selection, &name, &libraries, &wanted, notes, executor).map(Some)
}

fn compile(
    request: Request,
    selection: &Selection,
    name: &str,
    libraries: &[Input],
    wanted: &BTreeMap<String, Global>,
    notes: &mut IrNotes,
    executor: &Executor,
) -> Result<Parsed> {
    // LTO can then inline it. It would remove what only PTX and cubins call.
    let float = raw::lto_floats(request.options).without_defaults();
    let other_floats = selection.lto_floats(float).find(|(_, theirs)| *theirs != float);
    let to_lto_ir = selection.lto && selection.all_lto_ir() && other_floats.is_none();
    // Only LTO makes one module of PTX from several.
    let needs_lto = request.emit.is_ir() || request.image == Some(InputKind::Ptx);
    if let Some(other) = other_floats.filter(|_| needs_lto && selection.lto) {
        let FloatClash { reason, fix, .. } =
            FloatClash::new(other, (name, float), [other.1].into_iter());
        return Err(Error::invalid(reason).with_fix(fix));
    }
    let empty = format!(
        "target datalayout = \"{DATA_LAYOUT}\" target triple = \"{TRIPLE}\" \
         !nvvmir.version = !{{!0}} !0 = !{{i32 2, i32 0, i32 3, i32 1}}"
    );
    let output = if to_lto_ir { Form::LtoIr } else { Form::Ptx };
    let (empty, used) = (Input::new("cuda-link", empty), wanted.keys().cloned().collect());
    executor.identify(flow::TOOLS)?.iter().for_each(|file| executor.note_use(file));
    let compiled = ir::compile_one(request, &empty, libraries, output, Some(used), executor)?;
    notes.add(&compiled);
    let parsed = format::parse(&compiled.into_input(name), &executor.runner.limits)?;
    Ok(if to_lto_ir { ir::with_globals(parsed, wanted.values()) } else { parsed })
}
