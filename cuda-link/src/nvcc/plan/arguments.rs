//! The few of nvcc's options that nvcc acts on itself, so that its list of steps does not show them.

use std::ffi::OsString;

use crate::format::shell;
use crate::nvcc::halt::{Outcome, plain};

/// With these, nvcc does something other than run its steps and end.
const OWN_ACTIONS: &[&str] = &[
    "clean",
    "clean-targets",
    "dd",
    "dependency-drive-prefix",
    "dp",
    "drive-prefix",
    "dryrun",
    "fdevice-time-trace",
    "h",
    "help",
    "idp",
    "input-drive-prefix",
    "ddp",
    "run",
    "time",
    "V",
    "version",
    "arch-ls",
    "code-ls",
    "list-gpu-arch",
    "list-gpu-code",
];

/// What the dependency file says, beyond which files were read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rule {
    pub(crate) target: Option<String>,
    pub(crate) output: Option<String>,
    pub(crate) output_folder: Option<String>,
    pub(crate) omits_system_headers: bool,
    pub(crate) has_phony_targets: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Arguments {
    pub(crate) is_verbose: bool,
    pub(crate) rule: Rule,
}

impl Arguments {
    /// Reads the command line, nvcc's two variables, and the options files that they name.
    pub(crate) fn read(arguments: &[OsString]) -> Outcome<Self> {
        let Some(given) = arguments.iter().map(|word| word.to_str().map(String::from)).collect()
        else {
            return plain("an argument is not UTF-8");
        };
        let in_variable =
            |name| split(&std::env::var_os(name).unwrap_or_default().to_string_lossy());
        let mut this = Self::default();
        for words in [in_variable("NVCC_PREPEND_FLAGS")?, given, in_variable("NVCC_APPEND_FLAGS")?]
        {
            this.add(words, 0)?;
        }
        Ok(this)
    }

    fn add(&mut self, words: Vec<String>, depth: usize) -> Outcome<()> {
        const DEEPEST_FILE: usize = 8;
        if words.iter().any(|word| word == "-" || word.contains('\n') || word.starts_with('@')) {
            return plain("an argument is `-`, has a line break or starts with @");
        }
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            if word != "/dev/null"
                && ["/dev/", "/proc/"].iter().any(|folder| word.starts_with(folder))
                && !std::path::Path::new(&word).starts_with("/dev/shm")
            {
                return plain(format!("{word} may be one of our own descriptors"));
            }
            let Some(option) = word.strip_prefix('-') else { continue };
            let option = option.trim_start_matches('-');
            let (name, attached) =
                option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
            let mut value = || attached.map(String::from).or_else(|| words.next());
            match name {
                "v" | "verbose" => self.is_verbose = true,
                "o" | "output-file" => self.rule.output = value(),
                "odir" | "output-directory" => self.rule.output_folder = value(),
                "MT" | "dependency-target-name" => self.rule.target = value(),
                "MP" | "generate-dependency-targets" => self.rule.has_phony_targets = true,
                "MMD" | "generate-nonsystem-dependencies-with-compile" => {
                    self.rule.omits_system_headers = true
                }
                "optf" | "options-file" if depth < DEEPEST_FILE => {
                    for file in value().unwrap_or_default().split(',') {
                        // A pipe can be read only once, and that is for nvcc to do.
                        let is_file = std::path::Path::new(file).is_file();
                        let Some(Ok(text)) = is_file.then(|| std::fs::read_to_string(file)) else {
                            return plain(format!("{file} is not a plain file of text"));
                        };
                        self.add(split(&text)?, depth + 1)?;
                    }
                }
                // What these pass to another tool may look like one of ours.
                _ if name.starts_with('X') || name.ends_with("-options") => drop(value()),
                _ if OWN_ACTIONS.contains(&name) => {
                    return plain(format!("{word} is nvcc's own job"));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Splits at blanks outside double quotes. Other marks are no syntax to nvcc.
fn split(text: &str) -> Outcome<Vec<String>> {
    let (mut line, mut is_quoted, mut is_escaped) = (String::new(), false, false);
    for letter in text.chars() {
        match letter {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            _ if letter.is_whitespace() => {
                line.push(' ');
                continue;
            }
            '$' | '`' => line.push('\\'),
            _ if !is_quoted => line.push('\\'),
            _ => {}
        }
        line.push(letter);
    }
    shell::words(&line, &|_| None).map_or_else(|| plain("some options have an open quote"), Ok)
}

#[test]
fn what_is_meant_for_another_tool_is_not_nvccs() {
    let read = |line: &str| {
        let mut arguments = Arguments::default();
        arguments.add(split(line)?, 0).map(|()| arguments)
    };
    let quiet =
        read("-Xptxas -v --compiler-options -time -MT \"a b\"\r\n-arch=[x] -o=k.o").unwrap();
    assert!(!quiet.is_verbose && read("-Xptxas=-O1 --verbose").unwrap().is_verbose);
    assert_eq!(
        (quiet.rule.target.unwrap(), quiet.rule.output.unwrap()),
        ("a b".into(), "k.o".into())
    );
    assert!(read("-c --dryrun").is_err() && read("-x cu -").is_err());
}
