//! Copies of a preprocessed source in which only some kernels do their work.
//!
//! The other bodies are put under `if constexpr (false)`, and come out empty. The instances of one
//! template are told apart by a hash of `__PRETTY_FUNCTION__`.

use std::io::Write;
use std::ops::Range;

use super::preprocessed::Preprocessed;
use super::tokens::{Tokens, is_in_string, line_start};
use crate::bulk;
use crate::format::short_hash;

/// How a copy picks a kernel. Kernels that have one id are picked together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct KernelId {
    body: usize,
    instance: u32,
}

/// What `__global__` stands for.
const ATTRIBUTE: &[u8] = b"__attribute__((global))";

const HASH: &str = "__attribute__((device)) constexpr unsigned __cuda_link_id(const char *name) \
    { unsigned id = 2166136261u; while (*name) id = (id ^ (unsigned char)*name++) * 16777619u; \
    return id >> 1; }\n";

const OWN_HASH: &str = "__cuda_link_id(__PRETTY_FUNCTION__)";

const ANNOUNCEMENT: &str = "// cuda-link kernel ";

const DISCARD: &str = "if constexpr (false) {";

struct Body {
    /// What lies between its braces.
    inside: Range<usize>,
    /// The [positions](position_of) of its start and its end.
    positions: [Vec<u8>; 2],
    /// Where its declaration starts, roughly.
    start: usize,
}

/// The body of each `__global__` function of a source.
pub(crate) struct KernelBodies<'a> {
    source: &'a Preprocessed<'a>,
    text: &'a [u8],
    bodies: Vec<Body>,
    /// Whether the kernels must keep their line information.
    keeps_lines: bool,
}

/// What tells a kernel's definition from others, well enough for a guess.
pub(crate) struct Sketch {
    pub(crate) digest: u64,
    pub(crate) is_template: bool,
    pub(crate) is_in_header: bool,
}

/// The inside of the body that follows `__attribute__((global`, if a body does.
fn body_after(mut tokens: Tokens) -> Option<Range<usize>> {
    let mut depth = 2_usize;
    loop {
        match (tokens.next()?, depth) {
            (b"{", 0) => {
                let start = tokens.offset();
                return tokens.skip_brackets().map(|()| start..tokens.offset() - 1);
            }
            (b";", 0) => return None,
            (b"(" | b"[" | b"{", _) => depth += 1,
            (b")" | b"]" | b"}", _) => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
}

impl<'a> KernelBodies<'a> {
    /// A body that is mistaken here makes a copy that does not compile, or that lacks an id.
    pub(crate) fn find(source: &'a Preprocessed<'a>, keeps_lines: bool) -> Self {
        let (text, mut bodies) = (source.text, Vec::<Body>::new());
        for at in bulk::find_iter(text, ATTRIBUTE) {
            let is_past = bodies.last().is_none_or(|last| last.inside.end < at);
            let body = || {
                let inside = body_after(Tokens::from(text, at + ATTRIBUTE.len() - 2))?;
                let positions =
                    [position_of(source, inside.start)?, position_of(source, inside.end)?];
                let start = memchr::memrchr2(b';', b'}', &text[..at]).unwrap_or(0);
                Some(Body { inside, positions, start })
            };
            bodies.extend((is_past && !is_in_string(text, at)).then(body).flatten());
        }
        Self { source, text, bodies, keeps_lines }
    }

    /// One for each body, in order.
    pub(crate) fn sketches(&self) -> Vec<Sketch> {
        let sketch = |Body { inside, start, .. }: &Body| {
            let lines = self.text[*start..inside.end].split(|&byte| byte == b'\n');
            let code = Vec::from_iter(lines.filter(|line| !line.starts_with(b"# "))).concat();
            Sketch {
                digest: short_hash(&code),
                is_template: bulk::find(&self.text[*start..inside.start], b"template").is_some(),
                is_in_header: !self.source.is_in_source(inside.start),
            }
        };
        self.bodies.iter().map(sketch).collect()
    }

    /// A copy in which every kernel only tells its id, for [`ids`](Self::ids). The bodies with the
    /// numbers in `working` do their work instead.
    pub(crate) fn roll_call(&self, working: &[usize]) -> Vec<u8> {
        self.copy(&|body| {
            let announce = format!(
                "constexpr unsigned __cuda_link_own = {OWN_HASH}; \
                 asm volatile(\"{ANNOUNCEMENT}{body} %0\" :: \"n\"(__cuda_link_own)); {DISCARD}"
            );
            (!working.contains(&body)).then_some((announce, "}"))
        })
    }

    /// The mangled name and the id of each kernel in the PTX of a roll call.
    pub(crate) fn ids(&self, ptx: &[u8]) -> Vec<(String, KernelId)> {
        let announced = |at: usize| {
            let name = &ptx[memchr::memmem::rfind(&ptx[..at], b".entry ")? + ".entry ".len()..];
            let name = str::from_utf8(&name[..memchr::memchr2(b'(', b'\n', name)?]).ok()?;
            let mut numbers = Tokens::from(ptx, at + ANNOUNCEMENT.len());
            let mut number = || str::from_utf8(numbers.next()?).ok()?.parse::<u32>().ok();
            let (body, hash) = (number()? as usize, number()?);
            let instance = if self.can_guard(self.bodies.get(body)?) { hash } else { 0 };
            Some((name.into(), KernelId { body, instance }))
        };
        bulk::find_iter(ptx, ANNOUNCEMENT).filter_map(announced).collect()
    }

    /// A guard ends its line. A statement that followed the brace would then start one, and
    /// get line information that it did not have.
    fn can_guard(&self, body: &Body) -> bool {
        let inside = &self.text[body.inside.clone()];
        let is_alone = |end: usize| inside[..end].trim_ascii().is_empty();
        !self.keeps_lines || bulk::memchr(b'\n', inside).is_some_and(is_alone)
    }

    /// A local takes one statement to declare and another to use. Any of them may be `__restrict__`,
    /// through a name for its type.
    fn may_use_a_local(&self, body: &Body) -> bool {
        let mut tokens = Tokens::from(&self.text[..body.inside.end], body.inside.start);
        let (mut has_ended_one, mut is_assertion) = (false, false);
        while let Some(token) = tokens.next_code() {
            match token {
                b"static_assert" => is_assertion = true,
                b";" => has_ended_one |= !std::mem::take(&mut is_assertion),
                _ if has_ended_one && !is_assertion => return true,
                _ => {}
            }
        }
        false
    }

    /// A copy in which, of `all` kernels, the `picked` do their work, as do the `working` bodies.
    pub(crate) fn share(
        &self,
        picked: &[KernelId],
        all: &[KernelId],
        working: &[usize],
    ) -> Vec<u8> {
        self.copy(&|body| {
            let own = Vec::from_iter(picked.iter().filter(|id| id.body == body));
            let tests = own.iter().map(|id| format!("__cuda_link_own == {}u", id.instance));
            let is_picked = Vec::from_iter(tests).join(" || ");
            let hash = format!("constexpr unsigned __cuda_link_own = {OWN_HASH};");
            if working.contains(&body) {
                None
            } else if own.is_empty() {
                Some((DISCARD.into(), "}"))
            } else if all.iter().all(|id| id.body != body || own.contains(&id)) {
                None
            } else if self.keeps_lines || self.may_use_a_local(&self.bodies[body]) {
                // A block would move the last line's information, and `__restrict__` counts only on
                // the locals of a function's outermost block. This way all are instantiated.
                Some((format!("{hash} if constexpr (!({is_picked})) return;"), ""))
            } else {
                Some((format!("{hash} if constexpr ({is_picked}) {{"), "}"))
            }
        })
    }

    /// Puts what `around` gives for each body's number before and after it.
    fn copy(&self, around: &dyn Fn(usize) -> Option<(String, &'static str)>) -> Vec<u8> {
        // The first line names the source, so ours comes after it.
        let mut done = bulk::memchr(b'\n', self.text).map_or(0, |end| end + 1);
        let mut copy = [&self.text[..done], HASH.as_bytes(), &self.text[..done]].concat();
        for (number, Body { inside, positions: [start, end], .. }) in self.bodies.iter().enumerate()
        {
            let Some((before, after)) = around(number) else { continue };
            let (head, body) = (&self.text[done..inside.start], &self.text[inside.clone()]);
            // A macro may have put the next kernel on the same line.
            let end: &[u8] = if after.is_empty() { &[] } else { end };
            for part in [head, before.as_bytes(), start, body, after.as_bytes(), end] {
                copy.extend_from_slice(part);
            }
            done = inside.end;
        }
        copy.extend_from_slice(&self.text[done..]);
        copy
    }
}

/// The text that puts what follows it at the line and column of `offset`.
fn position_of(source: &Preprocessed, offset: usize) -> Option<Vec<u8>> {
    let ((marker, line), text) = (source.place(offset)?, source.text);
    let mut position = Vec::new();
    let _ = write!(position, "\n# {line} \"");
    position.extend_from_slice(marker.file);
    position.extend_from_slice(if marker.is_system { b"\" 3\n" } else { b"\"\n" });
    let before = &text[line_start(text, offset)..offset];
    // A column is a character, and only the first byte of one is outside this range.
    position.extend(before.iter().filter(|byte| !matches!(byte, 0x80..0xc0)).map(|_| b' '));
    Some(position)
}

#[test]
fn only_the_bodies_of_kernels_are_guarded_and_each_keeps_its_place() {
    let head = "# 7 \"k.h\" 1 3\n\n__attribute__((global)) void k(int = int{}) {";
    let text = format!(
        "# 1 \"k.cu\"\n__attribute__((global)) void a(); void b() {{}}\n{head} {{\"}}\";}}\n }}"
    );
    let copy = KernelBodies::find(&Preprocessed::new(text.as_bytes()), false)
        .copy(&|_| Some(("<".into(), ">")));
    let expected = format!(
        "void b() {{}}\n{head}<\n# 8 \"k.h\" 3\n{:45} {{\"}}\";}}\n >\n# 9 \"k.h\" 3\n }}",
        ""
    );
    assert!(copy.ends_with(expected.as_bytes()), "{}", String::from_utf8_lossy(&copy));
}
