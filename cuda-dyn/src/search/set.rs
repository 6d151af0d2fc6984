//! Choosing components that work together.

use crate::component::{Kind, Role};
use crate::{Component, Error, ErrorKind, Found, Reason, Search, Skipped, Version, catalog};

/// What is wrong with a set.
#[derive(PartialEq, Eq)]
enum Flaw {
    Mixed,
    DriverTooOld { branch: u32, major: u32 },
    LinkerTooOld { linker: Version, compiler: Version },
}

impl Flaw {
    /// Each outweighs all the lesser ones together.
    fn severity(&self) -> u8 {
        match self {
            Self::Mixed => 1,
            Self::DriverTooOld { .. } => 2,
            Self::LinkerTooOld { .. } => 4,
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Mixed => "its install lacks another component that is needed".into(),
            Self::DriverTooOld { branch, major } => {
                format!("driver {branch} can't run code from CUDA {major}")
            }
            Self::LinkerTooOld { linker, compiler } => {
                format!("the linker ({linker}) would be older than the compiler ({compiler})")
            }
        }
    }
}

struct Set {
    members: Vec<Found>,
    /// The worst comes first.
    flaws: Vec<Flaw>,
}

impl Set {
    fn cost(&self) -> u8 {
        self.flaws.iter().map(Flaw::severity).sum()
    }
}

impl Search {
    /// One copy of each component, in the order given, chosen to work together.
    ///
    /// The linker is never older than a compiler in the set. Beyond that, a major release that the
    /// installed driver runs is preferred, then a single install, then the order of the search.
    /// Explicit choices stand. A set of one is how to ask for a copy that suits the driver.
    ///
    /// ```no_run
    /// use cuda_dyn::{Search, catalog};
    ///
    /// let [linker, compiler, libdevice] =
    ///     Search::new().find_set([&catalog::NVJITLINK, &catalog::NVVM, &catalog::LIBDEVICE])?;
    /// # Ok::<(), cuda_dyn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`find`](Self::find), or [`ErrorKind::Incompatible`] if every linker is too old.
    pub fn find_set<const N: usize>(
        &self,
        components: [&Component; N],
    ) -> Result<[Found; N], Error> {
        let members = match components.split_first() {
            // What a variable leads straight to stands if it works, however tidy a later set is.
            Some((first, others)) => match self.clone().thorough(false).best_set(first, others) {
                Ok(set) if set.cost() <= Flaw::Mixed.severity() => set.members,
                _ => self.best_set(first, others)?.members,
            },
            None => Vec::new(),
        };
        let incomplete = |_| Error::new(ErrorKind::Incompatible, "the set is incomplete".into());
        members.try_into().map_err(incomplete)
    }

    fn best_set(&self, first: &Component, others: &[&Component]) -> Result<Set, Error> {
        let driver = self.driver_branch();
        let mut leaders = self.usable(first)?;
        let mut sets = Vec::new();
        for leader in leaders.by_ref() {
            let set = self.complete(leader, others, driver)?;
            let is_flawless = set.flaws.is_empty();
            sets.push(set);
            if is_flawless {
                break;
            }
        }
        let best = sets.iter().enumerate().min_by_key(|(_, set)| set.cost());
        let Some((position, _)) = best else { return Err(leaders.miss()) };
        let mut best = sets.swap_remove(position);
        if let Some(flaw @ Flaw::LinkerTooOld { linker, compiler }) = best.flaws.first() {
            let files = best.members.iter().map(|member| member.path().display().to_string());
            let message = format!("{}: {}", flaw.describe(), files.collect::<Vec<_>>().join(", "));
            let is_too_new =
                |member: &&Found| member.release().map(Version::without_patch) == Some(*compiler);
            let too_new = best.members.iter().find(is_too_new).map_or(first, Found::component);
            let older = self.how_to_install(too_new, Some(*linker));
            return Err(Error::new(ErrorKind::Incompatible, message)
                .with_fix(format!("{older}, or install nvJitLink {compiler} or later")));
        }

        let passed_over = sets.iter().take(position).filter_map(|set| {
            let reason = Reason::Mismatched(set.flaws.first()?.describe());
            Some(Skipped { candidate: set.members.first()?.candidate().clone(), reason })
        });
        if let Some(leader) = best.members.first_mut() {
            leader.add_skipped(passed_over);
        }
        Ok(best)
    }

    /// Adds the best copy of each other component to `leader`, one component at a time.
    fn complete(
        &self,
        leader: Found,
        others: &[&Component],
        driver: Option<u32>,
    ) -> Result<Set, Error> {
        let mut set = judge(vec![leader], false, driver);
        for component in others {
            let is_mixed = set.flaws.contains(&Flaw::Mixed);
            let with = |found: Found, is_foreign: bool| {
                let members = set.members.iter().cloned().chain([found]).collect();
                judge(members, is_mixed || is_foreign, driver)
            };
            // The latest member first, so that libdevice follows a compiler from another install.
            let mut members =
                set.members.iter().rev().filter(|member| self.may_lead(member, component));
            let beside = members.find_map(|member| member.beside(component).ok());
            let mut best = beside.map(|found| with(found, false));
            if best.as_ref().is_none_or(|best| best.cost() > set.cost()) {
                let mut elsewhere = self.usable(component)?;
                let is_foreign = component.kind != Kind::DriverLibrary;
                let sets = elsewhere.by_ref().map(|found| with(found, is_foreign));
                best = best.into_iter().chain(sets).min_by_key(Set::cost);
                if best.is_none() {
                    return Err(elsewhere.miss());
                }
            }
            set = best.unwrap_or(set);
        }
        Ok(set)
    }

    /// A file chosen outside the chosen root does not draw the rest of the set out of it.
    fn may_lead(&self, member: &Found, other: &Component) -> bool {
        other.kind != Kind::DriverLibrary
            && (self.chosen_root(other).is_none() || self.chosen_file(member.component()).is_none())
    }

    /// The first number of the driver's version: the library's, or else the kernel module's.
    pub(super) fn driver_branch(&self) -> Option<u32> {
        let driver = self.find(&catalog::DRIVER).ok()?;
        let version = driver.file()?.driver_version().and_then(Version::parse).or_else(|| {
            let module = self.environment.path("/proc/driver/nvidia/version");
            let banner = std::fs::read_to_string(module).ok()?;
            banner.lines().next()?.split_whitespace().find_map(Version::parse)
        });
        version.map(Version::major)
    }
}

fn judge(members: Vec<Found>, is_mixed: bool, driver: Option<u32>) -> Set {
    let with_role = |role| members.iter().filter(move |member| member.component().role == role);
    let releases = |role| with_role(role).filter_map(Found::release).map(Version::without_patch);
    let mut flaws = Vec::new();
    // A release may take a scan of the file, so it is asked for only when it matters.
    if with_role(Role::Linker).next().is_some()
        && let Some(compiler) = releases(Role::Compiler).max()
        && let Some(linker) = releases(Role::Linker).min().filter(|linker| *linker < compiler)
    {
        flaws.push(Flaw::LinkerTooOld { linker, compiler });
    }
    // Other crates' libraries have numbers of their own, which say nothing about the driver.
    let ours = members.iter().filter(|member| catalog::toolkit().any(|c| c == member.component()));
    if let Some(branch) = driver.filter(|branch| Some(*branch) < catalog::lowest_driver(u32::MAX))
        && let Some(major) = ours.filter_map(Found::major).max()
        && Some(branch) < catalog::lowest_driver(major)
    {
        flaws.push(Flaw::DriverTooOld { branch, major });
    }
    flaws.extend(is_mixed.then_some(Flaw::Mixed));
    Set { members, flaws }
}
