//! Knowing when a failure means that the system ran out of something, and is no fault of the job.

use crate::{Error, ErrorKind};

const MEMORY: (&str, &str) = ("memory or address space", "allow more memory, or raise `ulimit -v`");
const DESCRIPTORS: (&str, &str) = ("file descriptors", "raise `ulimit -n`");
const PROCESSES: (&str, &str) = (
    "processes, threads or room for their stacks",
    "raise `ulimit -u`, the control group's pids.max or `ulimit -v`",
);

/// What the system, its loader and NVIDIA's tools say, and what ran out.
const SIGNS: &[(&str, (&str, &str))] = &[
    ("(os error 23)", DESCRIPTORS),
    ("(os error 24)", DESCRIPTORS),
    ("Too many open files", DESCRIPTORS),
    ("(os error 11)", PROCESSES),
    ("Resource temporarily unavailable", PROCESSES),
    ("(os error 12)", MEMORY),
    ("Cannot allocate memory", MEMORY),
    ("Memory allocation failure", MEMORY),
    ("memory allocation of", MEMORY),
    ("std::bad_alloc", MEMORY),
    ("LLVM ERROR: out of memory", MEMORY),
    ("atastrophic error: out of memory", MEMORY),
];

/// With a limit on the address space, these come of it. Otherwise they have other causes.
const SIGNS_UNDER_A_LIMIT: [&str; 2] = ["failed to map segment", "cannot map zero-fill pages"];

fn limits_address_space() -> bool {
    let limits = std::fs::read_to_string("/proc/self/limits").unwrap_or_default();
    let limit =
        limits.split_once("Max address space").and_then(|it| it.1.split_whitespace().next());
    limit.is_some_and(|limit| limit != "unlimited")
}

/// Compilers indent what they quote of the source, or give its position as `ptxas` does.
fn may_quote_code(line: &str) -> bool {
    line.starts_with(' ') || line.contains(", line ")
}

impl Error {
    /// Marks it as a shortage. `remedy` is how to get more.
    pub(crate) fn short_of(self, remedy: &str) -> Self {
        self.marked_as_shortage()
            .with_fix(format!("{remedy}, or run fewer jobs at once with `Budget` or --jobs"))
    }

    /// Names the shortage that its message or log tells of, if any.
    pub(crate) fn or_shortage(self) -> Self {
        let told =
            || self.log().lines().chain(self.message().lines()).filter(|it| !may_quote_code(it));
        let says = |sign: &str| told().any(|line| line.contains(sign));
        let is_limited = || SIGNS_UNDER_A_LIMIT.into_iter().any(says) && limits_address_space();
        let sign =
            SIGNS.iter().find(|(sign, _)| says(sign) && (cfg!(unix) || !sign.starts_with('(')));
        let shortage =
            sign.map(|(_, shortage)| *shortage).or_else(|| is_limited().then_some(MEMORY));
        match shortage {
            _ if self.is_out_of_resources() || self.line().is_some() => self,
            Some((what, remedy)) => {
                self.prefixed(&format!("the system ran out of {what}")).short_of(remedy)
            }
            None if self.kind() == ErrorKind::Crashed && limits_address_space() => {
                let other = self.fix().map_or(String::new(), |fix| format!("; otherwise {fix}"));
                self.with_fix(format!(
                    "the address space is limited, so first raise `ulimit -v`{other}"
                ))
            }
            None => self,
        }
    }

    /// A search that can open no folder finds nothing, and does not know why.
    pub(crate) fn or_out_of_descriptors(self) -> Self {
        let cause = std::io::pipe().and_then(|_first| std::io::pipe()).err();
        match cause.filter(|_| !self.is_out_of_resources()) {
            Some(cause) => {
                Self::new(self.kind(), format!("could not look for CUDA: {cause}")).or_shortage()
            }
            None => self.or_shortage(),
        }
    }
}
