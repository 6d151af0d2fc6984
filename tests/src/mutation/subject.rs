//! One source and its mutants.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use tempfile::TempDir;

use super::edits::{EDITS, Text};

/// A source to mutate, with its project's headers.
#[derive(Clone, Debug)]
pub struct Subject {
    nvcc: PathBuf,
    folder: PathBuf,
    source: String,
    flags: String,
    /// What each of our builds gets beyond its cache.
    pub variables: Vec<(String, OsString)>,
}

/// What some mutants showed.
#[derive(Clone, Debug, Default)]
pub struct Round {
    /// How many of each kind compiled.
    pub kinds: BTreeMap<&'static str, usize>,
    /// How many gave another output than the build before them.
    pub with_effect: usize,
    /// In how many the warm build took at least one kernel from the cache.
    pub with_reuse: usize,
    /// How many of those also compiled one.
    pub with_both: usize,
    /// How many edits did not compile, and so do not count.
    pub stillborn: usize,
    /// The edits after which the warm build was not the clean one.
    pub differences: Vec<String>,
}

/// What a build gave: its messages, and its output unless it failed.
type Built = (Vec<u8>, Option<Vec<u8>>);

/// A copy of the project, with a cache that stays warm.
struct Bench<'a> {
    subject: &'a Subject,
    root: TempDir,
    /// The copy's folder and the source's name there, both of which a mutant may change.
    place: (PathBuf, String),
}

impl Subject {
    /// `source` and the paths in `flags` start from `folder`, of which only copies are edited.
    pub fn new(nvcc: &Path, folder: &Path, source: &str, flags: &str) -> Self {
        let (nvcc, folder, variables) = (nvcc.into(), folder.into(), Vec::new());
        Self { nvcc, folder, source: source.into(), flags: flags.into(), variables }
    }

    /// Tries `count` mutants that compile, of the kinds that are wanted. A seed gives the same ones
    /// each time. Up to three edits pile up before the files are put back.
    pub fn mutate(&self, seed: u64, count: usize, is_wanted: &dyn Fn(&str) -> bool) -> Round {
        let (mut bench, mut random) = (Bench::new(self), Rng::with_seed(seed));
        let (lines, mut round) = (bench.lines_in_use(), Round::default());
        let kinds = Vec::from_iter(EDITS.iter().filter(|(kind, _)| is_wanted(kind)));
        let (mut last, mut undo, mut told) = (bench.build(true, 1).0, Vec::new(), Vec::new());
        assert!(last.1.is_some(), "{}: {}", self.source, String::from_utf8_lossy(&last.0));
        for _ in 0..1000 * count {
            if round.count() == count {
                break;
            }
            if random.usize(..3) < undo.len() {
                undo.drain(..).rev().for_each(|(file, text)| bench.write(file, text));
                told.clear();
            }
            // Files are drawn first, so that one with long tables does not get most of the edits.
            let (kind, edit) = kinds[random.usize(..kinds.len())];
            let (file, lines) = &lines[random.usize(..lines.len())];
            let old = fs::read_to_string(bench.path(file)).expect("a source");
            let Some(new) =
                edit(&mut Text::new(&old, lines, &mut random)).filter(|new| *new != old)
            else {
                continue;
            };
            let change = format!("{kind} in {file}: {}", difference(&old, &new));
            bench.write(file, new);
            if random.usize(..12) == 0 {
                bench.move_to(random.u16(..));
            }
            let clean = bench.build(false, 1).0;
            if clean.1.is_none() {
                round.stillborn += 1;
                bench.write(file, old);
                continue;
            }
            undo.push((file, old));
            told.push(change);
            let (warm, [compiled, reused]) = bench.build(true, [1, 1, 2, 4][random.usize(..4)]);
            *round.kinds.entry(kind).or_default() += 1;
            round.with_effect += usize::from(clean.1 != last.1);
            round.with_reuse += usize::from(reused > 0);
            round.with_both += usize::from(reused > 0 && compiled > 0);
            if warm != clean {
                let (source, flags, number) = (&self.source, &self.flags, round.count());
                let edits = told.join("\n  ");
                round
                    .differences
                    .push(format!("{source} {flags}, seed {seed}, mutant {number}:\n  {edits}"));
            }
            last = clean;
        }
        round
    }
}

impl<'a> Bench<'a> {
    fn new(subject: &'a Subject) -> Self {
        let root = TempDir::new().expect("a folder");
        let copy = root.path().join("copy");
        let copied = Command::new("cp")
            .args(["-RL", "--no-preserve=mode"])
            .arg(&subject.folder)
            .arg(&copy)
            .status();
        assert!(copied.expect("cp").success());
        Self { subject, root, place: (copy, subject.source.clone()) }
    }

    fn path(&self, file: &str) -> PathBuf {
        self.place.0.join(if file == self.subject.source { &self.place.1 } else { file })
    }

    fn write(&self, file: &str, text: String) {
        fs::write(self.path(file), text).expect("room");
    }

    /// Gives the folder another name, or the source.
    fn move_to(&mut self, number: u16) {
        let (folder, source) = self.place.clone();
        if number.is_multiple_of(2) {
            self.place.0 = folder.with_file_name(format!("copy-{number}"));
            fs::rename(folder, &self.place.0).expect("a move");
        } else {
            let name = Path::new(&source).with_file_name(format!("moved_{number}.cu"));
            self.place.1 = name.to_string_lossy().into();
            fs::rename(folder.join(source), folder.join(name)).expect("a move");
        }
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = crate::clean_command(program);
        command.current_dir(&self.place.0).env_remove("MAKEFLAGS").env_remove("CARGO_MAKEFLAGS");
        command
    }

    /// The lines of each of the project's files that nvcc's front end makes device code from.
    fn lines_in_use(&self) -> Vec<(String, Vec<usize>)> {
        let kept = TempDir::new_in(&self.root).expect("a folder");
        let mut nvcc = self.command(&self.subject.nvcc);
        let is_phase = |flag: &&str| matches!(*flag, "-c" | "-cubin" | "-fatbin" | "-ptx");
        nvcc.args(self.subject.flags.split_whitespace().filter(|flag| !is_phase(flag)));
        nvcc.args(["-cubin", "--keep", "--keep-dir"])
            .arg(kept.path())
            .arg("-o")
            .arg(kept.path().join("out"));
        let output = nvcc.arg(&self.subject.source).output().expect("nvcc");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let mut files =
            fs::read_dir(&kept).expect("a folder").map(|file| file.expect("a file").path());
        let listing = files.find(|path| path.extension().is_some_and(|kind| kind == "gpu"));
        let listing = fs::read_to_string(listing.expect("a listing")).expect("text");
        // What comes before the functions has types and constants that no kernel may use.
        let mut lines = BTreeMap::<String, Vec<usize>>::new();
        let functions = listing.find("#include \"common_functions.h\"").unwrap_or(0);
        for (part, may_add_files) in [(&listing[functions..], true), (&listing[..functions], false)]
        {
            let markers =
                part.lines().filter_map(|line| line.strip_prefix("# ")?.split_once(" \""));
            for (line, rest) in markers.filter(|(_, file)| !file.starts_with('/')) {
                let file = rest.split('"').next().expect("a name");
                if may_add_files || lines.contains_key(file) {
                    lines.entry(file.into()).or_default().push(line.parse().expect("a line"));
                }
            }
        }
        for lines in lines.values_mut() {
            lines.sort_unstable();
            lines.dedup();
        }
        lines.into_iter().collect()
    }

    /// Also gives how many kernels it compiled, and how many it reused.
    fn build(&self, is_warm: bool, jobs: u32) -> (Built, [u64; 2]) {
        let own = TempDir::new_in(&self.root).expect("a folder");
        let (tally, output) = (own.path().join("tally"), self.root.path().join("out"));
        fs::write(&tally, "").expect("room");
        let _ = fs::remove_file(&output);
        let cache = if is_warm { self.root.path() } else { own.path() }.join("cache");
        let mut command = self.command(&crate::executable());
        command.arg(&self.subject.nvcc).args(self.subject.flags.split_whitespace());
        command.arg(&self.place.1).arg("-o").arg(&output).envs(self.subject.variables.clone());
        command.env("CUDA_LINK_CACHE_DIR", &cache).env("CUDA_LINK_BUDGET_DIR", own.path());
        // An empty cache would hash NVIDIA's programs again, which tells nothing here.
        if !is_warm {
            fs::create_dir(&cache).expect("a folder");
            let mut copy = Command::new("cp");
            let _ = copy.arg("-a").arg(self.root.path().join("cache/local")).arg(&cache).output();
        }
        let ran =
            command.env("CUDA_LINK_TALLY", &tally).env("CUDA_LINK_JOBS", jobs.to_string()).output();
        let tally = crate::tally(&tally).unwrap_or_default();
        let built = (ran.expect("cuda-link").stderr, fs::read(output).ok());
        (built, [tally.compiled, tally.reused])
    }
}

/// The first line that differs, before and after.
fn difference(old: &str, new: &str) -> String {
    let line = old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
    let [old, new] = [old, new].map(|text| text.lines().nth(line).unwrap_or_default().trim());
    format!("line {}: `{old:.150}` to `{new:.150}`", line + 1)
}

impl Round {
    /// How many mutants compiled.
    pub fn count(&self) -> usize {
        self.kinds.values().sum()
    }

    /// Adds those of another round.
    pub fn add(&mut self, more: Self) {
        more.kinds
            .into_iter()
            .for_each(|(kind, count)| *self.kinds.entry(kind).or_default() += count);
        self.with_effect += more.with_effect;
        self.with_reuse += more.with_reuse;
        self.with_both += more.with_both;
        self.stillborn += more.stillborn;
        self.differences.extend(more.differences);
    }
}

impl std::fmt::Display for Round {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { kinds, with_effect, with_reuse, with_both, stillborn, differences } = self;
        write!(
            f,
            "{} mutants, {} differences. {with_effect} changed the output, {with_reuse} reused a kernel, and \
             {with_both} of those also compiled one. {stillborn} more did not compile. {kinds:?}",
            self.count(),
            differences.len()
        )?;
        differences.iter().try_for_each(|told| write!(f, "\n{told}"))
    }
}
