//! Where the messages of one command go.

use std::fs::File;
use std::io::{self, Write, stderr, stdout};
use std::process::Command;

use crate::error::Escaped;

#[derive(Clone, Copy)]
pub(crate) enum Console<'a> {
    /// This process's stdout and stderr.
    Own,
    /// One file for both.
    Log(&'a File),
}

/// A reader that has gone is no reason to fail a compile.
impl Console<'_> {
    pub(crate) fn write(self, output: &[u8], errors: &[u8]) {
        let _ = match self {
            Self::Own => {
                let _ = stdout().write_all(output).and_then(|()| stdout().flush());
                stderr().write_all(errors)
            }
            Self::Log(mut file) => file.write_all(&[output, errors].concat()),
        };
    }

    pub(crate) fn line(self, line: &str) {
        self.write(b"", format!("{line}\n").as_bytes());
    }

    /// Writes a line of our own, which nvcc would not.
    pub(crate) fn remark(self, line: &str) {
        self.line(&format!("cuda-link: {}", Escaped(line)));
    }

    /// Has a program print here.
    pub(crate) fn attach(self, command: &mut Command) -> io::Result<()> {
        if let Self::Log(file) = self {
            command.stdout(file.try_clone()?).stderr(file.try_clone()?);
        }
        Ok(())
    }
}
