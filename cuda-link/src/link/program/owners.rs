//! Which cubins of a program have which variables, so that none gets a second copy in silence.

use std::collections::{HashMap, HashSet};

use crate::exec::Shared;
use crate::format::InputKind;
use crate::link::select::{Variable, spell, steady_name};
use crate::{Error, Result, format};

/// Who a cubin was made for.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Owner {
    /// The kernels that the program started with. Their groups keep the variables together.
    Program,
    /// A later instance, by its name in the code.
    Instance(String),
}

#[derive(Default)]
pub(super) struct Owners(Shared<Claims>);

#[derive(Default)]
struct Claims {
    /// For each variable in a cubin that was handed out, the owners of such cubins, and whether it
    /// may change in theirs.
    copies: HashMap<String, Vec<(Owner, bool)>>,
    /// The variables that the compiler has called constant.
    constants: HashSet<String>,
}

impl Claims {
    /// Who else has a copy of the variable that may come to differ from that of `owner`.
    fn rival(&self, owner: &Owner, variable: &Variable) -> Option<Owner> {
        let copies =
            self.copies.get(&variable.name).filter(|_| !self.constants.contains(&variable.name))?;
        let differs = |(other, may_change): &&(Owner, bool)| {
            other != owner && (*may_change || variable.may_change)
        };
        copies.iter().find(differs).map(|(other, _)| other.clone())
    }

    fn add(&mut self, owner: &Owner, variable: Variable) {
        let (copies, copy) =
            (self.copies.entry(variable.name).or_default(), (owner.clone(), variable.may_change));
        if !copies.contains(&copy) {
            copies.push(copy);
        }
    }
}

impl Owners {
    /// Gives `owner` those of `variables` that `cubin` has, unless another has one that may change.
    ///
    /// `is_constant` costs a compile, so it is asked only about a variable that would be refused.
    pub(super) fn claim(
        &self,
        owner: &Owner,
        mut variables: Vec<&Variable>,
        cubin: &[u8],
        is_constant: &dyn Fn(&str) -> Result<bool>,
    ) -> Result<()> {
        if variables.is_empty() {
            return Ok(());
        }
        // The optimiser may have removed some, such as a constant table or an empty tag.
        if let Some(symbols) = format::read(InputKind::Cubin, cubin)?.symbols {
            variables.retain(|variable| {
                symbols.iter().any(|symbol| symbol.name().contains(&variable.name))
            });
        }
        let steady =
            |variable: &Variable| Variable { name: steady_name(&variable.name), ..*variable };
        let variables = Vec::from_iter(variables.into_iter().map(steady));
        loop {
            let mut claims = self.0.lock();
            let contested = variables
                .iter()
                .find_map(|variable| Some((&variable.name, claims.rival(owner, variable)?)));
            let Some((name, rival)) = contested else {
                variables.into_iter().for_each(|variable| claims.add(owner, variable));
                return Ok(());
            };
            drop(claims);
            if !is_constant(name)? {
                return Err(second_copy(name, &rival, owner));
            }
            self.0.lock().constants.insert(name.clone());
        }
    }
}

fn second_copy(variable: &str, first: &Owner, second: &Owner) -> Error {
    let [first, second] = [first, second].map(|owner| match owner {
        Owner::Program => "the program's own kernels".into(),
        Owner::Instance(name) => spell(name),
    });
    let message = format!(
        "{first} and {second} both use the variable {variable}, and the cubin of each would have \
         its own copy"
    );
    Error::unsupported(message).with_fix(
        "give the expressions to `Linker::instantiate`, so that they come in one cubin; or, if \
         nothing writes it, declare it const at namespace scope",
    )
}
