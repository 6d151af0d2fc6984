//! Which cubins of a program have which variables, so that none gets a second copy in silence.

use std::collections::HashMap;

use crate::engine::Shared;
use crate::link::format::{self, InputKind};
use crate::link::select::spell;
use crate::{Error, ErrorKind, Result};

/// Who a cubin was made for.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Owner {
    /// The kernels that the program started with. Their groups keep the variables together.
    Program,
    /// A later instance, by its name in the code.
    #[cfg_attr(not(feature = "nvrtc"), allow(dead_code))]
    Instance(String),
}

impl Owner {
    fn describe(&self) -> String {
        match self {
            Self::Program => "the program's own kernels".into(),
            Self::Instance(name) => spell(name),
        }
    }
}

/// For each variable in a cubin that was handed out, the owner of that cubin.
#[derive(Default)]
pub(super) struct Owners(Shared<HashMap<String, Owner>>);

impl Owners {
    /// Gives `owner` those of `variables` that `cubin` has, unless another has one of them.
    pub(super) fn claim<'a>(
        &self,
        owner: &Owner,
        variables: impl Iterator<Item = &'a String>,
        cubin: &[u8],
    ) -> Result<()> {
        let mut variables = Vec::from_iter(variables);
        if variables.is_empty() {
            return Ok(());
        }
        // The optimiser may have removed some, such as a constant table or an empty tag.
        if let Some(symbols) = format::read(InputKind::Cubin, cubin)?.symbols {
            variables.retain(|name| symbols.iter().any(|symbol| symbol.name().contains(*name)));
        }
        let variables = Vec::from_iter(variables.into_iter().map(|name| steady_name(name)));
        let mut owners = self.0.lock();
        for variable in &variables {
            if let Some(other) = owners.get(variable).filter(|&other| other != owner) {
                let (first, second) = (other.describe(), owner.describe());
                let message = format!(
                    "{first} and {second} both use the variable {variable}, and the cubin of each \
                     would have its own copy"
                );
                return Err(Error::new(ErrorKind::NotSupported, message).with_fix(
                    "give the expressions to `Linker::instantiate`, so that they come in one cubin",
                ));
            }
        }
        owners.extend(variables.into_iter().map(|variable| (variable, owner.clone())));
        Ok(())
    }
}

/// The name without the scope that NVRTC makes up for a private variable, which may differ from one
/// compile of a source to the next.
fn steady_name(name: &str) -> String {
    let readable = format::demangle(name);
    let scopes = readable.split("::").filter(|scope| !scope.starts_with("_INTERNAL_"));
    Vec::from_iter(scopes).join("::")
}
