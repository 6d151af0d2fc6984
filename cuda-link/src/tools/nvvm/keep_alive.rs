//! What libNVVM or LTO would drop from a compile, and must be listed as used.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::Emit;
use super::calls::{Buffer, quoted, target};
use super::sources::{Source, Sources, distinct, lost};
use crate::Result;
use crate::format::nvvm_ir::{Binding, Global, Kind, SHARED};

impl Sources {
    /// libNVVM adds modules in order, and drops a `linkonce` function that no earlier one uses.
    fn used_only_after_their_definition(&self) -> HashSet<&String> {
        let mut first_binding = HashMap::new();
        let mut late = HashSet::new();
        for (_, global) in self.own_globals() {
            let first = *first_binding.entry(&global.name).or_insert(global.binding);
            if (first, global.binding) == (Binding::Weak, Binding::Undefined) {
                late.insert(&global.name);
            }
        }
        late
    }

    /// What holds on to the kernels and weak symbols that would be dropped, and to what a link
    /// needs: `for_link` names functions, kernels of other inputs, and a library's variables.
    pub(super) fn keep_alive(
        &self,
        emit: Emit,
        for_link: Option<&[String]>,
    ) -> Result<Option<Buffer>> {
        let mut at_risk = Vec::new();
        for (source, kernel) in self.kernels().filter(|(_, kernel)| !kernel.is_pinned) {
            match (kernel.binding, emit) {
                // No other module can refer to it. In PTX we can see whether it stayed.
                (Binding::Local, Emit::LtoIr) => return Err(lost(source, kernel)),
                (Binding::Weak, _) | (_, Emit::LtoIr) => at_risk.push(&kernel.name),
                _ => {}
            }
        }
        // Without a kernel the program is a library, and its weak functions are for later links.
        let is_library = for_link.is_none() && self.kernels().next().is_none();
        let unpinned =
            || self.own_globals().map(|(_, global)| global).filter(|global| !global.is_pinned);
        let used_too_late = self.used_only_after_their_definition();
        let weak = unpinned().filter(|global| global.is_weak_function()).map(|global| &global.name);
        at_risk.extend(weak.filter(|name| is_library || used_too_late.contains(name)));
        // What is added lazily joins only if it is listed.
        for (_, global) in self.globals().filter(|(source, _)| source.is_behind_head()) {
            let is_kernel = global.kind == Kind::Kernel && global.is_exported();
            at_risk
                .extend((global.binding == Binding::Strong || is_kernel).then_some(&global.name));
        }
        let mut functions = distinct(at_risk.into_iter().chain(for_link.unwrap_or_default()));
        let listed = HashSet::<_>::from_iter(&functions);
        let named = self.globals().filter(|(_, global)| listed.contains(&global.name));
        let named = Vec::from_iter(named.filter_map(|(_, global)| variable(global)));

        let variables = |binding| {
            let bound = unpinned().filter(move |global| global.binding == binding);
            bound.filter_map(variable).filter(|&(_, space)| space != SHARED)
        };
        let weak = Vec::from_iter(variables(Binding::Weak));
        // Once anything is listed, LTO takes all else for its own, though the host may use it.
        let is_trimmed =
            emit == Emit::LtoIr && (for_link.is_some() || functions.len() + weak.len() > 0);
        let strong = variables(Binding::Strong).filter(|_| is_trimmed);
        let mut seen = HashSet::new();
        let variables =
            strong.chain(weak).chain(named).filter(|(name, _)| seen.insert(name.clone()));
        let variables = Vec::from_iter(variables);
        functions.retain(|name| !seen.contains(name));
        let is_needed =
            functions.len() + variables.len() > 0 || self.0.iter().any(Source::is_behind_head);
        let first = self.0.iter().find(|source| !source.is_lazy);
        let Some(first) = first.filter(|_| is_needed) else { return Ok(None) };
        let head = target(&first.outline.layout, &first.outline.triple);
        Ok(Some(Buffer::of_ours(&head, &self.used_list(&functions, &variables))))
    }

    /// Declares other modules' globals and lists them in `@llvm.used`, so that nothing removes them.
    fn used_list(&self, functions: &[String], variables: &[(String, u64)]) -> String {
        let (mut body, mut items) = (String::new(), Vec::new());
        // Linking gives each declaration its real type. Sizes must agree, unless one is 0.
        for name in functions.iter().map(|name| quoted(name)) {
            let _ = writeln!(body, "declare void @{name}()");
            items.push(format!("i8* bitcast (void ()* @{name} to i8*)"));
        }
        for (name, space) in variables.iter().map(|(name, space)| (quoted(name), space)) {
            let _ = writeln!(body, "@{name} = external addrspace({space}) global [0 x i8]");
            let cast = if *space == 0 { "bitcast" } else { "addrspacecast" };
            items.push(format!("i8* {cast} ([0 x i8] addrspace({space})* @{name} to i8*)"));
        }
        let is_bare = self.0.iter().any(|source| source.outline.has_bare_used_list);
        let section = if is_bare { "" } else { ", section \"llvm.metadata\"" };
        let (count, items) = (items.len(), items.join(", "));
        format!("{body}@llvm.used = appending global [{count} x i8*] [{items}]{section}")
    }
}

/// The name and the address space of a global that is a variable.
fn variable(global: &Global) -> Option<(String, u64)> {
    if let Kind::Variable(space) = global.kind { Some((global.name.clone(), space)) } else { None }
}
