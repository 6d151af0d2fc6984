//! Copies of a preprocessed source in which only some kernels do their work.
//!
//! The other bodies are put under `if constexpr (false)`, and come out empty. The instances of one
//! template are told apart by a hash of `__PRETTY_FUNCTION__`.

use std::io::Write;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memmem};

use super::markers::Marker;
use super::tokens::Tokens;

/// How a copy picks a kernel. Kernels that have one id are picked together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct KernelId {
    body: usize,
    instance: u32,
}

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
}

/// The body of each `__global__` function of a source.
pub(crate) struct KernelBodies<'a> {
    text: &'a [u8],
    bodies: Vec<Body>,
    /// Whether the kernels must keep their line information.
    keeps_lines: bool,
}

impl<'a> KernelBodies<'a> {
    /// A body that is mistaken here makes a copy that does not compile, or that lacks an id.
    pub(crate) fn find(text: &'a [u8], keeps_lines: bool) -> Option<Self> {
        let (mut tokens, mut bodies) = (Tokens::from(text, 0), Vec::new());
        let (mut marker, mut previous) = (None, [&b""[..]; 3]);
        let (mut is_kernel, mut depth, mut open) = (false, 0_usize, None);
        while let Some(token) = tokens.next() {
            let end = tokens.offset();
            match token {
                [b'#', ..] => {
                    marker = Marker::parse(token).map(|found| (found, end)).or(marker);
                    continue;
                }
                b"global" if previous == [&b"__attribute__"[..], b"(", b"("] && !is_kernel => {
                    (is_kernel, depth) = (true, 2);
                }
                b"(" | b"[" | b"{" if is_kernel => {
                    if depth == 0 && token == b"{" {
                        open = Some((end, position_of(text, end, marker.as_ref()?)));
                    }
                    depth += 1;
                }
                b")" | b"]" | b"}" if is_kernel => {
                    depth = depth.checked_sub(1)?;
                    if let Some((start, position)) = open.take_if(|_| depth == 0) {
                        let positions = [position, position_of(text, end - 1, marker.as_ref()?)];
                        bodies.push(Body { inside: start..end - 1, positions });
                        is_kernel = false;
                    }
                }
                b";" if depth == 0 => is_kernel = false,
                _ => {}
            }
            previous = [previous[1], previous[2], token];
        }
        Some(Self { text, bodies, keeps_lines })
    }

    /// A copy in which every kernel only tells its id, for [`ids`](Self::ids).
    pub(crate) fn roll_call(&self) -> Vec<u8> {
        self.copy(&|body| {
            let announce = format!(
                "constexpr unsigned __cuda_link_own = {OWN_HASH}; \
                 asm volatile(\"{ANNOUNCEMENT}{body} %0\" :: \"n\"(__cuda_link_own)); {DISCARD}"
            );
            Some((announce, "}"))
        })
    }

    /// The mangled name and the id of each kernel in the PTX of a roll call.
    pub(crate) fn ids(&self, ptx: &[u8]) -> Vec<(String, KernelId)> {
        let announced = |at: usize| {
            let name = &ptx[memmem::rfind(&ptx[..at], b".entry ")? + ".entry ".len()..];
            let name = str::from_utf8(&name[..memchr::memchr2(b'(', b'\n', name)?]).ok()?;
            let mut numbers = Tokens::from(ptx, at + ANNOUNCEMENT.len());
            let mut number = || str::from_utf8(numbers.next()?).ok()?.parse::<u32>().ok();
            let (body, hash) = (number()? as usize, number()?);
            let instance = if self.can_guard(self.bodies.get(body)?) { hash } else { 0 };
            Some((name.into(), KernelId { body, instance }))
        };
        memmem::find_iter(ptx, ANNOUNCEMENT).filter_map(announced).collect()
    }

    /// A guard ends its line. A statement that followed the brace would then start one, and
    /// get line information that it did not have.
    fn can_guard(&self, body: &Body) -> bool {
        let inside = &self.text[body.inside.clone()];
        let is_alone = |end: usize| inside[..end].trim_ascii().is_empty();
        !self.keeps_lines || memchr(b'\n', inside).is_some_and(is_alone)
    }

    /// A copy in which, of `all` kernels, the `picked` do their work.
    pub(crate) fn share(&self, picked: &[KernelId], all: &[KernelId]) -> Vec<u8> {
        self.copy(&|body| {
            let own = Vec::from_iter(picked.iter().filter(|id| id.body == body));
            let tests = own.iter().map(|id| format!("__cuda_link_own == {}u", id.instance));
            let is_picked = Vec::from_iter(tests).join(" || ");
            let hash = format!("constexpr unsigned __cuda_link_own = {OWN_HASH};");
            if own.is_empty() {
                Some((DISCARD.into(), "}"))
            } else if all.iter().all(|id| id.body != body || own.contains(&id)) {
                None
            } else if self.keeps_lines {
                // A block would move the last line's information. This way all are instantiated.
                Some((format!("{hash} if constexpr (!({is_picked})) return;"), ""))
            } else {
                Some((format!("{hash} if constexpr ({is_picked}) {{"), "}"))
            }
        })
    }

    /// Puts what `around` gives for each body's number before and after it.
    fn copy(&self, around: &dyn Fn(usize) -> Option<(String, &'static str)>) -> Vec<u8> {
        // The first line names the source, so ours comes after it.
        let mut done = memchr(b'\n', self.text).map_or(0, |end| end + 1);
        let mut copy = [&self.text[..done], HASH.as_bytes(), &self.text[..done]].concat();
        for (number, Body { inside, positions: [start, end] }) in self.bodies.iter().enumerate() {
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
fn position_of(text: &[u8], offset: usize, (marker, marker_end): &(Marker, usize)) -> Vec<u8> {
    let lines = memchr_iter(b'\n', &text[*marker_end..offset]).count();
    let mut position = Vec::new();
    let _ = write!(position, "\n# {} \"", (marker.line + lines).saturating_sub(1));
    position.extend_from_slice(marker.file);
    position.extend_from_slice(if marker.is_system { b"\" 3\n" } else { b"\"\n" });
    let before = &text[memchr::memrchr(b'\n', &text[..offset]).map_or(0, |end| end + 1)..offset];
    // A column is a character, and only the first byte of one is outside this range.
    position.extend(before.iter().filter(|byte| !matches!(byte, 0x80..0xc0)).map(|_| b' '));
    position
}

#[test]
fn only_the_bodies_of_kernels_are_guarded_and_each_keeps_its_place() {
    let head = "# 7 \"k.h\" 1 3\n\n__attribute__((global)) void k(int = int{}) {";
    let text = format!(
        "# 1 \"k.cu\"\n__attribute__((global)) void a(); void b() {{}}\n{head} {{\"}}\";}}\n }}"
    );
    let copy =
        KernelBodies::find(text.as_bytes(), false).unwrap().copy(&|_| Some(("<".into(), ">")));
    let expected = format!(
        "void b() {{}}\n{head}<\n# 8 \"k.h\" 3\n{:45} {{\"}}\";}}\n >\n# 9 \"k.h\" 3\n }}",
        ""
    );
    assert!(copy.ends_with(expected.as_bytes()), "{}", String::from_utf8_lossy(&copy));
}
