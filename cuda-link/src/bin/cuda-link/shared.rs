//! Flags that several commands have.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use clap::builder::{PathBufValueParser, TypedValueParser};
use cuda_link::flags::{Targets, is_descriptor};
use cuda_link::{Arch, Budget, CancelToken, Input, InputKind, Limits, Result, Version};
use same_file::is_same_file;

use crate::output::Output;
use crate::source::is_source;

/// A signal cancels this token.
pub(crate) static STOP: OnceLock<CancelToken> = OnceLock::new();

/// Calls a builder's method if the flag was given.
pub(crate) trait Optionally: Sized {
    fn optionally<T>(
        self,
        values: impl IntoIterator<Item = T>,
        set: impl Fn(Self, T) -> Self,
    ) -> Self {
        values.into_iter().fold(self, set)
    }
}

impl<T> Optionally for T {}

/// Gives a linker or a compiler the worker, the cache and the limits of a [`Job`].
macro_rules! run_as {
    ($job:expr, $builder:expr) => {
        $builder
            .worker(&cuda_link::Worker::current_exe()?)
            .limits($job.limits.get())
            .optionally((!$job.no_cache).then(cuda_link::Cache::user), |builder, cache| {
                builder.cache(&cache)
            })
            .optionally($job.time_left(), |builder, limit| builder.timeout(limit))
            .cancel_on($job.begin())
    };
}

pub(crate) use run_as;

/// What to work on, and how.
#[derive(clap::Args)]
pub(crate) struct Job {
    /// Input files; their kinds come from their content, and for CUDA C++ from `.cu`
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Where to write the result
    #[arg(short, long, value_name = "OUT", value_parser = PathBufValueParser::new().try_map(output_file))]
    pub(crate) output: PathBuf,
    /// The architecture, such as sm_90. For a fatbin it may be repeated, or a list: `80-real;90`,
    /// `8.0 9.0+PTX`, native, all or all-major [default: the GPU's]
    #[arg(long)]
    arch: Vec<Targets>,
    /// Neither read nor write the cache
    #[arg(long)]
    pub(crate) no_cache: bool,
    /// Give up after this long; `inf` is never [default: a minute, plus a second per KiB of input]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Start no more compilers than are expected to fit in this [default: 3/4 of what it may use]
    #[arg(long, value_name = "BYTES")]
    max_memory: Option<u64>,
    #[arg(skip = Instant::now())]
    start: Instant,
    #[command(flatten)]
    pub(crate) limits: LimitFlags,
}

impl Job {
    /// Gives all that `--arch` names.
    pub(crate) fn architectures(&self, output: &Output) -> Result<Vec<Arch>> {
        let is_cpp = |input: &PathBuf| {
            input.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("cu"))
        };
        let (all, warnings) = Targets::resolve(&self.arch, self.inputs.iter().any(is_cpp))?;
        output.warn(&warnings);
        Ok(all)
    }

    /// Gives the architecture of a result that can have only one.
    pub(crate) fn arch(&self, output: &Output) -> Result<Arch> {
        let all = if self.arch.iter().all(Targets::is_native) {
            Vec::new()
        } else {
            self.architectures(output)?
        };
        let Some(&first) = all.first() else { return Arch::current() };
        if let Some(other) = all.get(1) {
            misuse(&format!(
                "--arch names both {first} and {other}, but this result is for one architecture: \
                 give one, or use `link --emit fatbin`"
            ));
        }
        Ok(first)
    }

    /// The time spent counts in whole tenths of a second, so that a message has a round number.
    pub(crate) fn time_left(&self) -> Option<Duration> {
        let spent = Duration::from_millis(self.start.elapsed().as_millis() as u64 / 100 * 100);
        Some(self.timeout?.saturating_sub(spent))
    }

    /// Sets the process up for the work, and gives the token that a signal cancels.
    pub(crate) fn begin(&self) -> &'static CancelToken {
        if let Some(bytes) = self.max_memory {
            Budget::current().max_memory_bytes(bytes).apply();
        }
        cuda_link::flags::share_the_machine();
        let token = STOP.get_or_init(CancelToken::new);
        #[cfg(unix)]
        crate::signals::catch();
        token
    }

    /// Reads the inputs. It is a usage error if the result would replace one, or any other source.
    pub(crate) fn read_inputs(&self) -> Result<Vec<Input>> {
        let inputs = self.read(&self.inputs)?;
        let links_ptx = inputs.iter().any(|input| input.kind() == InputKind::Ptx);
        let is_replaced = self.output.is_file() && !is_descriptor(&self.output);
        if is_replaced && is_source(&self.output, links_ptx) {
            misuse(&format!(
                "the output would replace {:?}, which looks like source: name another file with -o, \
                 or remove this one first",
                self.output
            ));
        }
        Ok(inputs)
    }

    /// Reads files. It is a usage error if the result would replace one.
    pub(crate) fn read(&self, paths: &[PathBuf]) -> Result<Vec<Input>> {
        self.spare(paths);
        let read = |path: &PathBuf| {
            let limits = self.limits.get().optionally(self.time_left(), Limits::max_read_time);
            Input::read_within(path, &limits)
        };
        paths.iter().map(read).collect()
    }

    /// Ends with a usage error if writing the result would destroy one of these.
    pub(crate) fn spare(&self, sources: &[PathBuf]) {
        // Comparing opens both files, which a pipe would notice.
        let is_output = |path: &&PathBuf| {
            self.output.is_file()
                && path.is_file()
                && is_same_file(path, &self.output).unwrap_or(false)
        };
        if let Some(path) = sources.iter().find(is_output) {
            misuse(&format!(
                "the output would replace the input {path:?}: name another file with -o"
            ));
        }
    }

    /// Says where the result went, and what made it.
    pub(crate) fn summary(&self, bytes: usize, tool: &str, cuda: Version, cached: bool) -> String {
        let source = if cached { ", from the cache" } else { "" };
        format!("{}: {bytes} bytes, by {tool} (CUDA {cuda}){source}", self.output.display())
    }
}

/// Ends the command with a usage error.
pub(crate) fn misuse(message: &str) -> ! {
    clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{message}\n")).exit()
}

fn output_file(path: PathBuf) -> Result<PathBuf, &'static str> {
    if path.as_os_str() == "-" { Err("name a file, or /dev/stdout") } else { Ok(path) }
}

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(seconds) if seconds > 0.0 => {
            Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        }
        _ => Err("expected a number of seconds above 0"),
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub(crate) struct LimitFlags {
    /// The largest input
    #[arg(long, value_name = "BYTES")]
    max_input_size: Option<u64>,
    /// The most inputs, and the most members of one
    #[arg(long, value_name = "N")]
    max_input_count: Option<usize>,
    /// The most that one input may unpack to
    #[arg(long, value_name = "BYTES")]
    max_decompressed_size: Option<u64>,
    /// The deepest nesting of containers
    #[arg(long, value_name = "N")]
    max_nesting: Option<u32>,
    /// The longest chain of headers
    #[arg(long, value_name = "N")]
    max_include_depth: Option<u32>,
}

impl LimitFlags {
    pub(crate) fn get(&self) -> Limits {
        Limits::default()
            .optionally(self.max_input_size, Limits::max_input_size)
            .optionally(self.max_input_count, Limits::max_input_count)
            .optionally(self.max_decompressed_size, Limits::max_decompressed_size)
            .optionally(self.max_nesting, Limits::max_nesting)
            .optionally(self.max_include_depth, Limits::max_include_depth)
    }
}
