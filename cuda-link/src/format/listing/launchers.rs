//! Finding a function for the host that launches a kernel. NVRTC would take it for device code.

use crate::bulk;
use crate::format::preprocessor::words;

/// Only the plainest function counts, since a macro could make any other a device function.
const PLAIN_WORDS: &[&str] =
    &["C", "bool", "cudaError_t", "extern", "inline", "int", "static", "void"];

/// The latest declaration that starts in the first column, as far as it is in such lines.
#[derive(Default)]
pub(super) struct Launchers(Vec<u8>);

impl Launchers {
    /// The name of the function that this line of code is in, if it is such a launch.
    pub(super) fn read(&mut self, line: &[u8]) -> Option<String> {
        if line.first().is_some_and(|first| !first.is_ascii_whitespace() && *first != b'{') {
            if matches!(self.0.last(), Some(b';' | b'{' | b'}')) {
                self.0.clear();
            }
            self.0.push(b' ');
            self.0.extend(line);
        }
        let launch = bulk::memchr(b'<', line).and_then(|_| bulk::find(line, b"<<<"))?;
        let is_outside = matches!(self.0.last(), Some(b';' | b'}'));
        if (is_outside || line.iter().take(launch).any(|&byte| byte == b'"'))
            && !self.0.ends_with(line)
        {
            return None;
        }
        let head = String::from_utf8_lossy(&self.0);
        let head = head.split_once('(')?.0;
        // The parameters of a template have any names.
        let head = head.rsplit('>').next()?;
        let mut words = Vec::from_iter(words(head).map(|(word, _)| word));
        let name = words.pop()?;
        let is_plain = !words.is_empty() && words.iter().all(|word| PLAIN_WORDS.contains(word));
        (is_plain && !name.starts_with("__") && name != "operator").then(|| name.into())
    }
}
