//! Knowing that the preprocessor would give what it gave before, without running it.
//!
//! A watch has every file that was read, and every path at which a header could appear and be read
//! instead. It errs only towards running the preprocessor.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use super::preprocessor::{Contents, Sources};
use crate::bulk;
use crate::cache::Stored;
use crate::exec::ToolFile;
use crate::format::preprocessor::{Directive, Scan, words};
use crate::nvcc::plan::{Step, Tool, Words};
use crate::nvcc::process::Runner;

const CLOCK_MACROS: [&str; 3] = ["__DATE__", "__TIME__", "__TIMESTAMP__"];

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Watch {
    paths: Vec<ToolFile>,
    sources: Sources,
}

impl Stored for Watch {}

/// The names of the headers that some files ask for, whether or not an `#if` leaves them out.
#[derive(Default)]
struct Requests {
    /// Each name, with the folder of the file that asks for it in quotes.
    included: BTreeSet<(String, Option<PathBuf>)>,
    /// The names that `__has_include` may be asked about.
    probed: BTreeSet<String>,
    /// The folders of the files that ask about a header.
    askers: BTreeSet<PathBuf>,
    /// Whether a macro asks about a name in quotes, which is looked for beside each of its users.
    asks_anywhere: bool,
    /// The folders of the files in which a macro names a header to include.
    computing: BTreeSet<PathBuf>,
}

impl Watch {
    /// What the preprocessor gave, if no path has changed.
    pub(crate) fn unchanged(self) -> Option<Sources> {
        self.paths.iter().all(ToolFile::is_on_disk).then_some(self.sources)
    }

    /// The error says why there can be none this time.
    pub(crate) fn new(
        unit: &[Step],
        sources: &Sources,
        contents: Contents,
        runner: &Runner,
    ) -> Result<Self, String> {
        let steps = unit.iter().filter(|step| matches!(step.tool, Tool::Preprocessor | Tool::Host));
        let mut requests = Requests::default();
        let mut searches = BTreeSet::new();
        for step in steps {
            requests.add_flags(&step.words)?;
            searches.insert(search_only(step));
        }
        let mut folders = BTreeSet::new();
        for words in searches {
            folders.extend(
                search_folders(&words, runner)
                    .ok_or("the host's compiler does not list its folders")?,
            );
        }
        let read = Vec::from_iter(contents.files.keys().map(PathBuf::from));
        for (path, text) in contents.files {
            requests.add_file(path.as_ref(), text).map_err(|why| format!("{path} {why}"))?;
        }
        let (mut paths, probed) = requests.paths(&folders, &read);
        paths.extend(read.iter().chain(&probed).cloned());
        // The stamps come before the checks, so that a change between the two is seen by one.
        let stamped = Vec::from_iter(paths.iter().map(|path| ToolFile::of(path)));
        let is_new = |found: &Metadata| has_changed_since(found, contents.start);
        let ancestors: BTreeSet<&Path> = read.iter().flat_map(|path| path.ancestors()).collect();
        let was_swapped = |path: &&&Path| {
            // A new file in a folder moves both of its times, and renaming it moves only one.
            let only_grew = |found: &Metadata| {
                found.is_dir()
                    && (found.mtime(), found.mtime_nsec()) == (found.ctime(), found.ctime_nsec())
            };
            path.symlink_metadata().is_ok_and(|found| is_new(&found) && !only_grew(&found))
        };
        let was_written =
            |path: &&PathBuf| path.metadata().is_ok_and(|found| !found.is_dir() && is_new(&found));
        let may_be_removed = |path: &&PathBuf| {
            let folder = path.parent().map(|folder| folder.join("."));
            !path.exists()
                && folder.is_some_and(|folder| folder.metadata().is_ok_and(|found| is_new(&found)))
        };
        let changed = paths
            .iter()
            .find(was_written)
            .or_else(|| probed.iter().chain(&read).find(may_be_removed));
        match changed.map(PathBuf::as_path).or_else(|| ancestors.iter().find(was_swapped).copied())
        {
            Some(path) => Err(format!("{} may have changed meanwhile", path.display())),
            None => Ok(Self { paths: stamped, sources: sources.clone() }),
        }
    }
}

fn has_changed_since(found: &Metadata, start: SystemTime) -> bool {
    // A file's clock lags by a tick, and on some file systems by whole seconds.
    let lag = Duration::from_millis(if found.ctime_nsec() == 0 { 2000 } else { 12 });
    let changed = Duration::new(found.ctime().try_into().unwrap_or(0), found.ctime_nsec() as u32);
    start.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|start| changed + lag >= start)
}

impl Requests {
    fn add_flags(&mut self, words: &[String]) -> Result<(), String> {
        let forced =
            words.windows(2).filter(|pair| matches!(pair[0].as_str(), "-include" | "-imacros"));
        self.included.extend(forced.map(|pair| (pair[1].clone(), Some(PathBuf::new()))));
        let flags = words.join(" ");
        if CLOCK_MACROS.iter().any(|name| flags.contains(name)) || flags.contains("__has_include") {
            return Err("a flag asks for the time or about a header".into());
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path, mut text: Vec<u8>) -> Result<(), &'static str> {
        if CLOCK_MACROS.iter().any(|name| bulk::find(&text, name.as_bytes()).is_some()) {
            return Err("may ask for the time");
        }
        if text.starts_with("\u{feff}".as_bytes()) {
            text.drain(..3);
        }
        if bulk::memchr_iter(b'\r', &text).any(|at| text.get(at + 1) != Some(&b'\n')) {
            return Err("has CR line ends");
        }
        text.push(b'\n');
        let folder = path.parent().unwrap_or(path);
        for (_, directive) in Scan::new(text).directives {
            match directive {
                Directive::Include { header, .. } => {
                    self.included.insert((header.name, header.is_quoted.then(|| folder.into())));
                }
                Directive::MacroInclude { .. } => _ = self.computing.insert(folder.into()),
                Directive::Condition { text, .. } => self.add_probes(&text, folder, false)?,
                Directive::Define(text) => self.add_probes(&text, folder, true)?,
                Directive::Embed => return Err("embeds a file"),
                Directive::Undefine(_) | Directive::Pragma(_) => {}
            }
        }
        Ok(())
    }

    /// Libraries wrap `__has_include` in macros of nearly its name, whose uses are followed too.
    fn add_probes(
        &mut self,
        text: &str,
        folder: &Path,
        is_definition: bool,
    ) -> Result<(), &'static str> {
        if !text.contains("has_") && !text.contains("HAS_") {
            return Ok(());
        }
        let asks = |word: &str| word.to_ascii_lowercase().contains("has_include");
        let is_wrapper = is_definition && words(text).next().is_some_and(|(name, _)| asks(name));
        for (word, rest) in words(text).filter(|(word, _)| asks(word) || *word == "__has_embed") {
            let operand = rest.trim_start().strip_prefix('(').map(str::trim_start);
            let name = operand
                .and_then(|operand| operand.strip_prefix(['<', '"'])?.split(['>', '"']).next());
            match name {
                Some(name) if asks(word) => {
                    self.probed.insert(name.into());
                    self.askers.insert(folder.into());
                    self.asks_anywhere |= is_definition && rest.contains('"');
                }
                _ if is_wrapper || operand.is_none() && !is_definition => {}
                _ => return Err("asks about a header whose name a macro makes"),
            }
        }
        Ok(())
    }

    /// Where a header that is included could be, and where one that is asked about could be.
    fn paths(
        &self,
        search: &BTreeSet<PathBuf>,
        read: &[PathBuf],
    ) -> (BTreeSet<PathBuf>, BTreeSet<PathBuf>) {
        let mut folders = std::collections::HashMap::new();
        // One missing folder stands for all that could appear in it.
        let mut within = |folder: &Path, name: &Path| {
            let path = folder.join(name);
            let mut is_missing = |above: &&Path| {
                !*folders.entry(above.to_path_buf()).or_insert_with(|| above.join(".").is_dir())
            };
            path.ancestors()
                .skip(1)
                .take_while(|above| is_missing(above))
                .last()
                .unwrap_or(&path)
                .to_path_buf()
        };
        let mut included = BTreeSet::new();
        let mut names: BTreeSet<&Path> =
            self.included.iter().map(|(name, _)| name.as_ref()).collect();
        for (name, folder) in &self.included {
            included.extend(folder.as_ref().map(|folder| within(folder, name.as_ref())));
        }
        // What a macro or the compiler asked for is known only by where it was found.
        let bases = search.iter().chain(&self.computing);
        // gcc names a system header by its real path, where that is shorter.
        let bases = Vec::from_iter(
            bases.flat_map(|base| [Some(base.clone()), base.canonicalize().ok()]).flatten(),
        );
        let found = read
            .iter()
            .flat_map(|path| bases.iter().filter_map(|base| path.strip_prefix(base).ok()));
        for name in BTreeSet::from_iter(found) {
            included.extend(self.computing.iter().map(|folder| within(folder, name)));
            names.insert(name);
        }
        for name in names {
            included.extend(search.iter().map(|folder| within(folder, name)));
        }
        let users = read.iter().filter(|_| self.asks_anywhere).filter_map(|path| path.parent());
        let places = BTreeSet::from_iter(
            search.iter().chain(&self.askers).map(PathBuf::as_path).chain(users),
        );
        let places = places.into_iter();
        let probed = places.flat_map(|folder| self.probed.iter().map(move |name| (folder, name)));
        (included, probed.map(|(folder, name)| within(folder, name.as_ref())).collect())
    }
}

/// The step with only the flags that bear on where headers are looked for, and nothing to read.
fn search_only(step: &Step) -> Vec<String> {
    let (mut kept, mut words) = (Vec::new(), step.words.iter());
    while let Some(word) = words.next() {
        match word.as_str() {
            "-D" | "-U" | "-include" | "-imacros" | "-o" => drop(words.next()),
            _ if word.starts_with("-D") || matches!(word.as_str(), "-c" | "-E") => {}
            _ => kept.push(word.clone()),
        }
    }
    kept.swap_word(&step.operand, "/dev/null");
    kept.extend(["-E", "-v"].map(String::from));
    kept
}

/// The folders that the preprocessor searches, and those that it would if they were there.
fn search_folders(words: &[String], runner: &Runner) -> Option<Vec<PathBuf>> {
    let output = runner.command(words).env("LC_ALL", "C").stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8(output.stderr).ok().filter(|_| output.status.success())?;
    let (before, list) = text.split_once("search starts here:\n")?;
    let listed =
        list.split_once("End of search list.")?.0.lines().filter_map(|line| line.strip_prefix(' '));
    let ignored = before
        .lines()
        .filter_map(|line| line.strip_prefix("ignoring ")?.split_once('"')?.1.strip_suffix('"'));
    Some(listed.chain(ignored).map(PathBuf::from).collect())
}
