//! C++ names for people, in bounded time and memory.
//!
//! The demangler backtracks and follows back-references, so a malformed name of a hundred bytes
//! can take exponential time or space.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;
use std::{fmt, thread};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

const LONGEST: usize = 1 << 14;
/// To this depth of its grammar, the worst cases known take milliseconds.
const SHALLOW: u32 = 20;
/// Unoptimised, the demangler overflows the usual 2 MiB.
const STACK_BYTES: usize = 32 << 20;
/// A sound name takes microseconds.
const PATIENCE: Duration = Duration::from_secs(1);

/// Threads that were given up on and still run. While there is one, deep names stay mangled.
static ABANDONED: AtomicUsize = AtomicUsize::new(0);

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
    let options = match ABANDONED.load(Ordering::Relaxed) {
        0 => ParseOptions::default(),
        _ => ParseOptions::default().recursion_limit(SHALLOW),
    };
    let (name, (sender, receiver)) = (name.to_owned(), mpsc::sync_channel(0));
    let work = move || {
        if sender.send(attempt(&name, options)).is_err() {
            ABANDONED.fetch_sub(1, Ordering::Relaxed);
        }
    };
    thread::Builder::new()
        .name("cuda-link-demangle".into())
        .stack_size(STACK_BYTES)
        .spawn(work)
        .ok()?;
    let result = receiver.recv_timeout(PATIENCE);
    if result == Err(mpsc::RecvTimeoutError::Timeout) {
        ABANDONED.fetch_add(1, Ordering::Relaxed);
    }
    result.ok()?
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST { Err(fmt::Error) } else { Ok(()) }
    }
}
