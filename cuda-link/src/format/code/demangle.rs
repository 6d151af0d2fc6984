//! C++ names for people, in bounded time and memory.
//!
//! The demangler backtracks and follows back-references, so a malformed name of a hundred bytes
//! can take exponential time or space.

use std::fmt;
use std::sync::mpsc::Receiver;
use std::sync::mpsc::RecvTimeoutError::Timeout;
use std::time::Duration;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use crate::exec::{PerProcess, Pool};

const LONGEST: usize = 1 << 14;
/// To this depth of its grammar, the worst cases known take milliseconds.
const SHALLOW: u32 = 20;
/// A sound name takes microseconds.
const PATIENCE: Duration = Duration::from_secs(1);

/// Unoptimised, the demangler overflows the usual 2 MiB of stack.
static THREADS: Pool = Pool::new();
/// Attempts that were given up on. While one still runs, deep names stay mangled.
static ABANDONED: PerProcess<Vec<Receiver<Option<String>>>> = PerProcess::new(Vec::new());

/// `name` as C++ spells it, or else unchanged.
pub(crate) fn demangle(name: &str) -> String {
    // Without the prefix, a function called `f` would be read as the type `float`.
    if !name.starts_with("_Z") || name.len() > LONGEST {
        return name.to_owned();
    }
    attempt_on_a_thread(name).unwrap_or_else(|| name.to_owned())
}

fn attempt(name: &str, options: ParseOptions) -> Option<String> {
    let mut text = Bounded(String::new());
    let symbol = Symbol::new_with_options(name, &options).ok()?;
    symbol.structured_demangle(&mut text, &DemangleOptions::new()).ok()?;
    Some(text.0)
}

/// The demangler can't be interrupted, only left behind.
fn attempt_on_a_thread(name: &str) -> Option<String> {
    let is_running = |result: &Receiver<_>| result.recv_timeout(Duration::ZERO) == Err(Timeout);
    let options = match ABANDONED.lock().iter().any(is_running) {
        true => ParseOptions::default().recursion_limit(SHALLOW),
        false => ParseOptions::default(),
    };
    let name = name.to_owned();
    let result = THREADS.start(move || attempt(&name, options)).ok()?;
    result.recv_timeout(PATIENCE).map_err(|_| ABANDONED.lock().push(result)).ok()?
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST { Err(fmt::Error) } else { Ok(()) }
    }
}
