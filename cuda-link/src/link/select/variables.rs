//! Which kernels share which variables, and whether a copy of one could come to differ.

use super::{Graph, Group, Selection, View};
use crate::tools::Executor;
use crate::{Input, Result};

/// How the names start of what the compiler makes and nothing writes: the tables of virtual
/// functions and bases, and text such as a function's name in an `assert`.
const COMPILERS_CONSTANTS: [&str; 4] = ["_ZTV", "_ZTT", "_ZTC", "__unnamed_"];

/// Kernels that share state, and the variables that they use.
pub(crate) struct Sharers {
    pub(crate) kernels: Vec<String>,
    pub(crate) variables: Vec<Variable>,
}

pub(crate) struct Variable {
    pub(crate) name: String,
    /// Whether these kernels or the host may write it, as far as PTX tells. PTX has no `const`.
    pub(crate) may_change: bool,
}

impl Selection {
    /// Like `kernel_groups`, but it sees into PTX that has debug information, and so can't
    /// be cut. Such a module's cubin has all its variables, though a kernel uses only some.
    pub(crate) fn sharers(
        &self,
        listing: Option<&Input>,
        executor: &Executor,
    ) -> Result<Vec<Sharers>> {
        let mut views = self.views(executor);
        for (view, module) in views.iter_mut().zip(self.modules().filter(|module| !module.is_ir)) {
            if matches!(view, View::Whole(_)) && module.ptx().is_some() {
                *view = View::of_ptx(&without_debug_information(&module.source()?), executor)?;
            }
        }
        if let Some(ptx) = listing {
            views.push(View::of_ptx(&without_debug_information(ptx), executor)?);
        }
        let graph = Graph::new(&views);
        let describe = |group: &Group| {
            let variable = |name: &str| {
                let is_fixed = COMPILERS_CONSTANTS.iter().any(|start| name.starts_with(start))
                    || is_in_function(name) && graph.only_loads(group, name);
                Variable { name: name.into(), may_change: !is_fixed }
            };
            Sharers {
                kernels: graph.kernels(group).map(String::from).collect(),
                variables: graph.variables(group).into_iter().map(variable).collect(),
            }
        };
        Ok(self.sure_groups(&graph).iter().map(describe).collect())
    }
}

/// Whether it is a function's static variable, or the first value of one of its objects. The host
/// has no name for those.
fn is_in_function(name: &str) -> bool {
    let is_numbered =
        name.rsplit_once('$').is_some_and(|(_, number)| number.parse::<u32>().is_ok());
    name.starts_with("_ZZ") || is_numbered
}

/// It goes by the lines that NVIDIA's compilers write. Other layouts are left with no outline.
fn without_debug_information(ptx: &Input) -> Input {
    let (mut text, mut in_section) = (Vec::new(), false);
    for line in ptx.bytes().split_inclusive(|&byte| byte == b'\n') {
        match line.trim_ascii().split(u8::is_ascii_whitespace).next().unwrap_or_default() {
            word if in_section || word == b".section" => in_section = !line.contains(&b'}'),
            b".file" | b".loc" => {}
            b".target" => text.extend(String::from_utf8_lossy(line).replace(", debug", "").bytes()),
            _ => text.extend_from_slice(line),
        }
    }
    Input::new(ptx.name(), text)
}
