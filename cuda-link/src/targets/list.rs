//! Lists of targets, as nvcc, CMake and PyTorch spell them.

use std::collections::BTreeSet;

use super::machine::present;
use super::release::{known_to, nearest};
use crate::arch::Features;
use crate::{Arch, Error, Result, Version};

/// PyTorch's names, and what they stand for there.
const GENERATIONS: [(&str, &str); 12] = [
    ("Maxwell", "5.0 5.2+PTX"),
    ("Maxwell+Tegra", "5.3"),
    ("Pascal", "6.0 6.1+PTX"),
    ("Volta", "7.0+PTX"),
    ("Volta+Tegra", "7.2"),
    ("Turing", "7.5+PTX"),
    ("Ampere", "8.0 8.6+PTX"),
    ("Ampere+Tegra", "8.7"),
    ("Ada", "8.9+PTX"),
    ("Hopper", "9.0+PTX"),
    ("Blackwell", "10.0 10.3 12.0 12.1+PTX"),
    ("Blackwell+Tegra", "11.0"),
];

/// What a bare number such as `90` means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    /// A cubin, unless a `;`, `-real` or `-virtual` shows that the list is CMake's.
    Any,
    /// A cubin and PTX.
    Cmake,
    /// A GPU that the code must run on.
    Gpus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    Exact(Arch),
    Gpu(Arch),
    Native,
    All,
    AllMajor,
}

/// Targets as they were asked for. What some of them mean depends on the release or the machine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct List(Vec<Item>);

impl FromIterator<Arch> for List {
    fn from_iter<T: IntoIterator<Item = Arch>>(all: T) -> Self {
        Self(all.into_iter().map(Item::Exact).collect())
    }
}

impl FromIterator<List> for List {
    fn from_iter<T: IntoIterator<Item = List>>(all: T) -> Self {
        Self(all.into_iter().flat_map(|list| list.0).collect())
    }
}

impl List {
    /// Reads a list such as `sm_80,compute_90`, `80-real;90`, `8.0 9.0+PTX` or `native`.
    pub(crate) fn parse(text: &str, spelling: Spelling) -> Result<Self> {
        let is_cmakes = spelling == Spelling::Cmake
            || [";", "-real", "-virtual"].iter().any(|mark| text.contains(mark));
        let words = text.split(|letter: char| letter.is_whitespace() || ",;\"'".contains(letter));
        let mut items = Vec::new();
        for word in words.filter(|word| !word.is_empty()) {
            if let Some((_, list)) = GENERATIONS.iter().find(|(name, _)| *name == word) {
                items.extend(Self::parse(list, Spelling::Any)?.0);
                continue;
            }
            let lower = word.to_ascii_lowercase();
            let mut endings = ["-real", "-virtual", "+ptx"].into_iter();
            let ending = endings.find(|ending| lower.ends_with(ending)).unwrap_or_default();
            let name = &lower[..lower.len() - ending.len()];
            let is_bare =
                name.starts_with(|first: char| first.is_ascii_digit()) && !name.contains('.');
            match (name.parse::<Arch>(), ending) {
                _ if lower == "native" => items.push(Item::Native),
                _ if lower == "all" => items.push(Item::All),
                _ if lower == "all-major" => items.push(Item::AllMajor),
                (Ok(arch), "") if spelling == Spelling::Gpus && !arch.is_virtual() => {
                    items.push(Item::Gpu(arch))
                }
                (Ok(arch), "-virtual") => items.push(Item::Exact(arch.to_virtual())),
                (Ok(arch), _) if ending == "+ptx" || ending.is_empty() && is_bare && is_cmakes => {
                    items.extend([arch.to_real(), arch.to_virtual()].map(Item::Exact));
                }
                (Ok(arch), _) => items.push(Item::Exact(arch)),
                (Err(_), _) => return Err(no_target(word)),
            }
        }
        if items.is_empty() { Err(no_target(text)) } else { Ok(Self(items)) }
    }

    pub(crate) fn native() -> Self {
        Self(vec![Item::Native])
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn asks_the_machine(&self) -> bool {
        self.0.contains(&Item::Native)
    }

    /// Whether both name the same GPUs, with or without PTX.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        let gpus = |list: &Self| {
            BTreeSet::from_iter(list.0.iter().map(|&item| match item {
                Item::Exact(arch) | Item::Gpu(arch) => Item::Gpu(arch.to_real()),
                other => other,
            }))
        };
        gpus(self) == gpus(other)
    }

    /// The targets in their order, each once, and a warning for each GPU that gets another's code.
    /// Where the list names GPUs and not code, the newest also gets PTX. `release` is asked only if
    /// it matters.
    pub(crate) fn resolve(
        &self,
        release: &dyn Fn() -> Result<Version>,
    ) -> Result<(Vec<Arch>, Vec<String>)> {
        let (mut all, mut open, mut gpus, mut warnings) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for &item in &self.0 {
            match item {
                Item::Exact(arch) => all.push(arch),
                Item::Gpu(gpu) => gpus.push(gpu),
                Item::Native => gpus.extend(present()?),
                Item::All => open.extend(known_to(release()?)),
                Item::AllMajor => {
                    let known = known_to(release()?);
                    let lowest = known.clone().min();
                    open.extend(known.filter(|&arch| arch.minor() == 0 || Some(arch) == lowest));
                }
            }
        }
        // As for nvcc, `all` has the PTX of the newest major GPU.
        let mut newest = open.iter().copied().filter(|arch| arch.minor() == 0).max();
        for gpu in gpus {
            // If no release is found that can serve it, whatever compiles it will say so.
            let served = release()
                .ok()
                .and_then(|release| Some((nearest(gpu, release)?, release.without_patch())));
            let arch = served.map_or(gpu, |(arch, _)| arch);
            if let Some((_, release)) = served.filter(|_| !gpu.names().any(|name| name == arch)) {
                warnings.push(format!("CUDA {release} does not know {gpu}, so that GPU gets code for {arch}; a newer CUDA would use all of it"));
            }
            open.push(arch);
            newest = newest.max(Some(arch.to_real()));
        }
        open.sort_unstable();
        let mut seen = BTreeSet::new();
        all.extend(open.into_iter().chain(newest.map(Arch::to_virtual)));
        all.retain(|&arch| seen.insert(arch));
        check_distinct(&all)?;
        Ok((all, warnings))
    }
}

/// A fatbin marks a family's cubin as it does the plain one, and nvcc refuses the pair too.
pub(crate) fn check_distinct(all: &[Arch]) -> Result<()> {
    let mut families =
        all.iter().filter(|arch| arch.features() == Features::Family && !arch.is_virtual());
    families.find(|arch| all.contains(&Arch::sm(arch.number()))).map_or(Ok(()), |family| {
        let plain = Arch::sm(family.number());
        Err(Error::invalid(format!("{plain} and {family} would be two cubins for the same GPUs"))
            .with_fix(format!("keep {family}, which runs wherever {plain} does")))
    })
}

fn no_target(word: &str) -> Error {
    Error::invalid(format!("{word:?} is not a GPU architecture")).with_fix(
        "write sm_90, sm_90a, compute_90, 90 or 9.0; a list such as `80-real;90` or `8.0 9.0+PTX`; or native, all or all-major",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(text: &str, spelling: Spelling) -> Result<String> {
        let (all, _) = List::parse(text, spelling)?.resolve(&|| Ok(Version::new(12, 8)))?;
        Ok(Vec::from_iter(all.iter().map(Arch::to_string)).join(" "))
    }

    #[test]
    fn each_tool_keeps_its_own_meaning() {
        for (text, spelling, expected) in [
            ("sm_80, sm_90;compute_90", Spelling::Any, "sm_80 sm_90 compute_90"),
            ("90", Spelling::Any, "sm_90"),
            ("90", Spelling::Cmake, "sm_90 compute_90"),
            ("80-real;90a;100-virtual", Spelling::Any, "sm_80 sm_90a compute_90a compute_100"),
            ("\"8.0;8.6 9.0+PTX\"\r\n", Spelling::Any, "sm_80 sm_86 sm_90 compute_90"),
            ("Turing;Ampere;8.6", Spelling::Any, "sm_75 compute_75 sm_80 sm_86 compute_86"),
            ("89,8.0", Spelling::Gpus, "sm_80 sm_89 compute_89"),
            ("121", Spelling::Gpus, "sm_120 compute_120"),
            ("all-major", Spelling::Any, "sm_50 sm_60 sm_70 sm_80 sm_90 sm_100 sm_120 compute_120"),
        ] {
            assert_eq!(resolved(text, spelling).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (text, expected) in [
            ("80;hopper", "\"hopper\" is not"),
            (" ; ", "is not"),
            ("native+PTX", "is not"),
            ("sm_100,sm_100f", "two cubins"),
        ] {
            assert!(
                resolved(text, Spelling::Any).unwrap_err().message().contains(expected),
                "{text}"
            );
        }
    }
}
