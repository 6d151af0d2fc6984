//! Knowing when a failure means that the system ran out of something, and is no fault of the job.

use super::os::limits_address_space;
use crate::{Error, ErrorKind};

const MEMORY: (&str, &str) = ("memory or address space", "allow more memory, or raise `ulimit -v`");
const DESCRIPTORS: (&str, &str) = ("file descriptors", "raise `ulimit -n`");
const PROCESSES: (&str, &str) = (
    "processes, threads or room for their stacks",
    "raise `ulimit -u`, the control group's pids.max or `ulimit -v`",
);

/// Each row has what the system, its loader or one of NVIDIA's tools says, and what then ran out.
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

/// These mean a lack of memory only while the address space is limited.
const SIGNS_UNDER_A_LIMIT: [&str; 2] = ["failed to map segment", "cannot map zero-fill pages"];

/// Compilers indent what they quote of the source, or give its position as `ptxas` does.
fn may_quote_code(line: &str) -> bool {
    line.starts_with(' ') || line.contains(", line ")
}

impl Error {
    /// Marks the error as a shortage. `remedy` is how to get more.
    pub(crate) fn short_of(self, remedy: &str) -> Self {
        self.marked_as_shortage()
            .with_fix(format!("{remedy}, or run fewer jobs at once with `Budget` or --jobs"))
    }

    /// Names the shortage that its message or log tells of, if any.
    pub(crate) fn or_shortage(self) -> Self {
        if self.is_out_of_resources() || self.line().is_some() {
            return self;
        }
        let lines = || self.log().lines().chain(self.message().lines());
        let says = |sign: &str| lines().any(|line| !may_quote_code(line) && line.contains(sign));
        let is_limited = || SIGNS_UNDER_A_LIMIT.into_iter().any(says) && limits_address_space();
        // Windows has other numbers for its errors.
        let sign =
            SIGNS.iter().find(|(sign, _)| says(sign) && (cfg!(unix) || !sign.starts_with('(')));
        match sign.map(|(_, shortage)| *shortage).or_else(|| is_limited().then_some(MEMORY)) {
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
