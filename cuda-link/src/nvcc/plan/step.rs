//! One of nvcc's steps, with the temporary files that it reads and writes.

use super::flags;
use super::tool::Tool;

#[derive(Clone, Debug)]
pub(crate) struct Step {
    /// Its place in nvcc's order.
    pub(crate) index: usize,
    pub(crate) tool: Tool,
    /// The line as nvcc printed it.
    pub(crate) printed: String,
    /// The program and its arguments. Every file that it writes is in the scratch folder.
    pub(crate) words: Vec<String>,
    /// The source or temporary file that it works on.
    pub(crate) operand: String,
    pub(crate) reads: Vec<String>,
    pub(crate) writes: Vec<String>,
    /// Each file that later work or the user needs, and where the user wants it.
    pub(crate) products: Vec<(String, Option<String>)>,
}

/// A program and its arguments.
pub(crate) trait Words {
    /// The value of `flag`, whether it is the next word or follows a `=`.
    fn value(&self, flag: &str) -> Option<&str>;
    fn has(&self, flag: &str) -> bool;
    /// Sets the value of a flag whose value is the next word, and adds the flag if need be.
    fn set(&mut self, flag: &str, value: &str);
    fn swap_word(&mut self, old: &str, new: &str);
}

impl Words for Vec<String> {
    fn value(&self, flag: &str) -> Option<&str> {
        let next = self.windows(2).find(|pair| pair[0] == flag).map(|pair| pair[1].as_str());
        next.or_else(|| self.iter().find_map(|word| word.strip_prefix(flag)?.strip_prefix('=')))
    }

    fn has(&self, flag: &str) -> bool {
        self.iter().any(|word| word == flag)
    }

    fn set(&mut self, flag: &str, value: &str) {
        match self.iter().position(|word| word == flag).and_then(|at| self.get_mut(at + 1)) {
            Some(old) => *old = value.into(),
            None => drop(self.splice(1..1, [flag.into(), value.into()])),
        }
    }

    fn swap_word(&mut self, old: &str, new: &str) {
        self.iter_mut().filter(|word| *word == old).for_each(|word| *word = new.into());
    }
}

impl Step {
    /// The flag that keeps this step on one core, if it has one.
    pub(crate) fn against_spreading(&self) -> Option<&String> {
        flags::against_spreading(self.tool, &self.words)
    }

    /// Whether its result names the working directory, as debug and line information do.
    pub(crate) fn knows_its_folder(&self) -> bool {
        let is_debug = |word: &String| word.starts_with("-g") && word != "-g0";
        matches!(self.tool, Tool::Cicc | Tool::Host) && self.words.iter().any(is_debug)
    }

    /// Whether its result has the lines of the source, as LTO-IR and sanitizers' checks do too.
    pub(crate) fn knows_its_lines(&self) -> bool {
        let notes_lines = |word: &String| {
            ["-lto", "-olto", "-emit-optix-ir", "--emit-optix-ir", "-fsanitize"]
                .iter()
                .any(|flag| word.starts_with(flag))
        };
        self.knows_its_folder() || self.words.iter().any(notes_lines)
    }

    /// Whether it notes the time and the size of each source, as `ptxas` does beside their lines.
    pub(crate) fn knows_file_times(&self) -> bool {
        let notes_lines = |word: &String| {
            matches!(word.trim_start_matches('-'), "g" | "lineinfo" | "generate-line-info")
        };
        self.tool == Tool::Ptxas && self.words.iter().any(notes_lines)
    }

    /// The file with the name that makes this source's private symbols unique, and whether this
    /// step writes it.
    pub(crate) fn module_id_file(&self) -> Option<(&str, bool)> {
        Some((self.words.value("--module_id_file_name")?, self.words.has("--gen_module_id_file")))
    }
}
