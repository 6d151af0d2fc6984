//! One of nvcc's steps, with the temporary files that it reads and writes.

use super::flags;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub(in crate::nvcc) enum Tool {
    /// The host's compiler preprocesses the source, for the host or for one target.
    Preprocessor,
    /// nvcc itself writes the dependency file.
    Dependencies,
    /// `cudafe++` writes the host's C++.
    Cudafe,
    /// `cicc` compiles the device code for one target, and writes the host's stubs.
    Cicc,
    Ptxas,
    Fatbinary,
    /// The host's compiler makes the object.
    Host,
    /// nvcc removes a temporary file.
    Removal,
    /// A step that compiles no CUDA source, such as a link. It runs as it stands, in its turn.
    Other,
}

#[derive(Clone, Debug)]
pub(in crate::nvcc) struct Step {
    /// Its place in nvcc's order.
    pub(in crate::nvcc) index: usize,
    pub(in crate::nvcc) tool: Tool,
    /// The line as nvcc printed it.
    pub(in crate::nvcc) printed: String,
    /// The program and its arguments. Every file that it writes is in the scratch folder.
    pub(in crate::nvcc) words: Vec<String>,
    /// The source or temporary file that it works on.
    pub(in crate::nvcc) operand: String,
    pub(in crate::nvcc) reads: Vec<String>,
    pub(in crate::nvcc) writes: Vec<String>,
    /// Each file that later work or the user needs, and where the user wants it.
    pub(in crate::nvcc) products: Vec<(String, Option<String>)>,
}

/// A program and its arguments.
pub(in crate::nvcc) trait Words {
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
    pub(in crate::nvcc) fn against_spreading(&self) -> Option<&String> {
        flags::against_spreading(self.tool, &self.words)
    }

    /// Whether its result names the working directory, as debug and line information do.
    pub(in crate::nvcc) fn knows_its_folder(&self) -> bool {
        let is_debug = |word: &String| word.starts_with("-g") && word != "-g0";
        matches!(self.tool, Tool::Cicc | Tool::Host) && self.words.iter().any(is_debug)
    }

    /// The file with the name that makes this source's private symbols unique, and whether this
    /// step writes it.
    pub(in crate::nvcc) fn module_id_file(&self) -> Option<(&str, bool)> {
        Some((self.words.value("--module_id_file_name")?, self.words.has("--gen_module_id_file")))
    }
}
