//! Choosing the targets of each source, and the release that builds them best.

use super::cargo::Cargo;
use super::compiler::Compiler;
use super::flags::Flags;
use super::recipe::{Product, Recipe};
use super::sources::Source;
use super::together::Job;
use crate::targets::{self, List, Spelling};
use crate::{Arch, Error, Result, Version};

/// The first that is set wins.
const VARIABLES: [(&str, Spelling); 4] = [
    ("CUDA_LINK_ARCH", Spelling::Any),
    ("CUDA_COMPUTE_CAP", Spelling::Gpus),
    ("CUDAARCHS", Spelling::Cmake),
    ("TORCH_CUDA_ARCH_LIST", Spelling::Any),
];

/// The targets and the CUDA release of a [`Build`](super::Build). On docs.rs they are `sm_80` and 13.0.
#[derive(Clone, Debug)]
pub struct Choice {
    targets: Vec<Arch>,
    release: Version,
}

impl Choice {
    pub(super) fn for_docs() -> Self {
        Self { targets: vec![Arch::SM_80], release: Version::new(13, 0) }
    }

    /// The targets of the sources that have none of their own, or else of all. There is at least one.
    pub fn targets(&self) -> &[Arch] {
        &self.targets
    }

    /// The oldest GPU among them, as in `sm_80`. Every source must suit it.
    pub fn lowest(&self) -> Arch {
        self.targets.iter().map(|arch| arch.to_real()).min().unwrap_or(Arch::SM_80)
    }

    /// The newest GPU among them.
    pub fn highest(&self) -> Arch {
        self.targets.iter().map(|arch| arch.to_real()).max().unwrap_or(Arch::SM_80)
    }

    /// The compiler's release, in two numbers.
    pub fn release(&self) -> Version {
        self.release
    }
}

pub(super) struct Plan<'a> {
    pub(super) compiler: Compiler,
    pub(super) jobs: Vec<Job<'a>>,
    pub(super) warnings: Vec<String>,
    /// The targets of the sources that have none of their own.
    common: Vec<Arch>,
    /// Why the compiler can't build for one of the targets.
    refusal: Option<Error>,
}

/// The targets that one source is to have.
struct Wish<'a> {
    source: &'a Source,
    flags: Flags,
    list: List,
    is_own: bool,
}

impl<'a> Plan<'a> {
    /// Takes the first compiler with which there is nothing to warn of, or else the first that works.
    pub(super) fn new(recipe: &Recipe, sources: &'a [Source], cargo: &Cargo) -> Result<Self> {
        let mut compilers = Compiler::all(recipe, sources, cargo);
        let first = compilers.next().unwrap_or_else(|| Err(Error::invalid("there is no compiler")));
        let first = first.or_else(|error| compilers.find_map(Result::ok).ok_or(error))?;
        let (wishes, disagreement) = wishes(recipe, sources, cargo)?;
        let mut best = Self::with(first, &wishes, recipe, cargo);
        let cost = |plan: &Result<Self>| {
            plan.as_ref()
                .ok()
                .map_or((2, 0), |plan| (plan.refusal.iter().len(), plan.warnings.len()))
        };
        while cost(&best) > (0, 0)
            && let Some(compiler) = compilers.find_map(Result::ok)
        {
            let other = Self::with(compiler, &wishes, recipe, cargo);
            best = if cost(&other) < cost(&best) { other } else { best };
        }
        // A link tells this itself, and `configure` may give it another toolchain.
        if let Some(refusal) =
            best.as_ref().ok().and_then(|plan| plan.refusal.clone()).filter(|_| recipe.uses_nvcc())
        {
            return Err(refusal);
        }
        best.map(|plan| Self {
            warnings: disagreement.into_iter().chain(plan.warnings).collect(),
            ..plan
        })
    }

    fn with(
        compiler: Compiler,
        wishes: &[Wish<'a>],
        recipe: &Recipe,
        cargo: &Cargo,
    ) -> Result<Self> {
        let mut this = Self {
            compiler,
            jobs: Vec::new(),
            warnings: Vec::new(),
            common: Vec::new(),
            refusal: None,
        };
        for (number, Wish { source, flags, list, is_own }) in wishes.iter().enumerate() {
            let (targets, warnings) = list.resolve(&|| this.compiler.release.clone())?;
            if let Ok(release) = this.compiler.release {
                this.refusal = this
                    .refusal
                    .or(targets.iter().find_map(|&arch| targets::check(arch, release).err()));
            }
            this.warnings.extend(warnings);
            if !is_own {
                this.common.clone_from(&targets);
            }
            let is_ptx_a_default = list.asks_the_machine();
            this.jobs.push(Job { number, source, flags: flags.clone(), targets, is_ptx_a_default });
        }
        this.warnings.sort();
        this.warnings.dedup();
        let release = this.compiler.release.clone().ok().filter(|_| !cargo.is_cross);
        this.warnings.extend(
            release.and_then(|release| too_new_for_driver(release, recipe.product == Product::Ptx)),
        );
        Ok(this)
    }

    pub(super) fn into_choice(self) -> Result<Choice> {
        let all = || {
            std::collections::BTreeSet::from_iter(
                self.jobs.iter().flat_map(|job| job.targets.clone()),
            )
        };
        let targets =
            if self.common.is_empty() { all().into_iter().collect() } else { self.common };
        Ok(Choice { targets, release: self.compiler.release?.without_patch() })
    }
}

/// A driver loads cubins of its own major release, but PTX only up to its own release.
fn too_new_for_driver(release: Version, is_ptx: bool) -> Option<String> {
    let (driver, release) = (targets::driver_release()?, release.without_patch());
    (driver.major() < release.major() || is_ptx && driver < release).then(|| {
        format!(
            "this machine can't load what CUDA {release} builds here, since its driver is for CUDA {driver}; \
             upgrade the driver, or build with CUDA {driver}"
        )
    })
}

/// Also gives a warning if two variables disagree.
fn wishes<'a>(
    recipe: &Recipe,
    sources: &'a [Source],
    cargo: &Cargo,
) -> Result<(Vec<Wish<'a>>, Option<String>)> {
    let lists = recipe.targets.iter().map(|text| List::parse(text, Spelling::Any));
    let of_script: List = [Ok(List::from_iter(recipe.architectures.iter().copied()))]
        .into_iter()
        .chain(lists)
        .collect::<Result<_>>()?;
    let (for_all, mut of_user, mut wishes) = (recipe.flags_of(None).targets, None, Vec::new());
    for source in sources {
        let flags = recipe.flags_of(Some(source));
        let own = recipe.targets_for.iter().rfind(|(files, _)| source.is_among(files));
        if !flags.targets.is_empty() && own.is_some()
            || !for_all.is_empty() && !of_script.is_empty()
        {
            let message = format!(
                "both the flags and the script name the targets of {}",
                source.path.display()
            );
            return Err(Error::invalid(message).with_fix("leave out -arch and -gencode"));
        }
        let list = match own {
            Some((_, text)) => List::parse(text, Spelling::Any)?,
            None if !flags.targets.is_empty() => List::parse(&flags.targets, Spelling::Any)?,
            None if !of_script.is_empty() => of_script.clone(),
            None => of_user.get_or_insert_with(|| from_variables(cargo)).clone()?.0,
        };
        if list.asks_the_machine() {
            check_the_machine(cargo)?;
        }
        wishes.push(Wish {
            source,
            is_own: own.is_some() || flags.targets != for_all,
            flags,
            list,
        });
    }
    Ok((wishes, of_user.transpose()?.and_then(|(_, disagreement)| disagreement)))
}

fn from_variables(cargo: &Cargo) -> Result<(List, Option<String>)> {
    cargo.watch_variables(&VARIABLES.map(|(name, _)| name));
    let mut set = VARIABLES.iter().filter_map(|&(name, spelling)| {
        let text = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
        // To CMake, OFF is no list.
        (!text.is_empty() && text != "OFF").then(|| (name, List::parse(&text, spelling), text))
    });
    let Some((name, list, text)) = set.next() else { return Ok((List::native(), None)) };
    let list = list.map_err(|error| error.prefixed(name))?;
    let others =
        set.filter(|(_, other, _)| !other.as_ref().is_ok_and(|other| other.agrees_with(&list)));
    let others =
        Vec::from_iter(others.map(|(name, _, text)| format!("{name}={text:?}"))).join(" or ");
    Ok((
        list,
        (!others.is_empty())
            .then(|| format!("the targets come from {name}={text:?}, and not from {others}")),
    ))
}

fn check_the_machine(cargo: &Cargo) -> Result<()> {
    cargo.watch_variables(&["CUDA_VISIBLE_DEVICES"]);
    let gpus = match cargo.is_cross {
        true => Err(Error::invalid("the build is for another machine")),
        false => targets::present(),
    };
    let fix = "set CUDA_LINK_ARCH, as in CUDA_LINK_ARCH=sm_80,sm_90,compute_90; CUDA_COMPUTE_CAP, CUDAARCHS and TORCH_CUDA_ARCH_LIST work too";
    gpus.map(drop).map_err(|error| error.prefixed("no GPU tells what to build for").with_fix(fix))
}
