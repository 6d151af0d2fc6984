//! Copies of a preprocessed source in which only some kernels have a body.
//!
//! Each body goes inside an `if constexpr` on a hash of `__PRETTY_FUNCTION__`, which tells the
//! instances of a template apart. The other kernels come out empty.

use std::io::Write;

use memchr::{memchr_iter, memmem, memrchr};

use super::markers::Marker;
use super::tokens::Tokens;

/// The hash by which a copy picks a kernel. Kernels that have one hash are picked together.
pub(crate) type KernelId = u32;

const HASH: &str = "__attribute__((device)) constexpr unsigned __cuda_link_id(const char *name) \
    { unsigned id = 2166136261u; while (*name) id = (id ^ (unsigned char)*name++) * 16777619u; \
    return id >> 1; }";

const OWN_ID: &str = "__cuda_link_id(__PRETTY_FUNCTION__)";

const ANNOUNCEMENT: &str = "// cuda-link id ";

/// A brace, with the text that puts what follows it at the brace's own line and column.
struct Brace {
    offset: usize,
    position: Vec<u8>,
}

/// Where the body of each `__global__` function of a source opens and closes.
pub(crate) struct KernelBodies<'a> {
    text: &'a [u8],
    bodies: Vec<[Brace; 2]>,
}

impl<'a> KernelBodies<'a> {
    /// A body that is mistaken here makes a copy that does not compile, or that lacks an id.
    pub(crate) fn find(text: &'a [u8]) -> Option<Self> {
        let (mut tokens, mut bodies) = (Tokens::from(text, 0), Vec::new());
        let (mut marker, mut previous) = (None, [&b""[..]; 3]);
        let (mut is_kernel, mut depth, mut open) = (false, 0_usize, None);
        while let Some(token) = tokens.next() {
            let offset = tokens.offset() - token.len();
            match token {
                [b'#', ..] => {
                    marker = Marker::parse(token).map(|found| (found, tokens.offset())).or(marker);
                    continue;
                }
                b"global" if previous == [&b"__attribute__"[..], b"(", b"("] && !is_kernel => {
                    (is_kernel, depth) = (true, 2);
                }
                b"(" | b"[" | b"{" if is_kernel => {
                    if depth == 0 && token == b"{" {
                        open = Some(Brace::at(text, offset, marker.as_ref()?));
                    }
                    depth += 1;
                }
                b")" | b"]" | b"}" if is_kernel => {
                    depth = depth.checked_sub(1)?;
                    if let Some(open) = open.take_if(|_| depth == 0) {
                        bodies.push([open, Brace::at(text, offset, marker.as_ref()?)]);
                        is_kernel = false;
                    }
                }
                b";" if depth == 0 => is_kernel = false,
                _ => {}
            }
            previous = [previous[1], previous[2], token];
        }
        Some(Self { text, bodies })
    }

    /// A copy with no body, whose PTX has the id of each kernel for [`kernel_ids`].
    pub(crate) fn roll_call(&self) -> Vec<u8> {
        let announce = format!(
            "constexpr unsigned __cuda_link_own = {OWN_ID}; \
             asm volatile(\"{ANNOUNCEMENT}%0\" :: \"n\"(__cuda_link_own)); if constexpr (false)"
        );
        self.copy("", &announce)
    }

    /// A copy in which these kernels keep their bodies.
    pub(crate) fn share(&self, ids: &[KernelId]) -> Vec<u8> {
        let cases = String::from_iter(ids.iter().map(|id| format!("case {id}u: ")));
        let picks = format!(
            "__attribute__((device)) constexpr bool __cuda_link_picks(unsigned id) \
             {{ switch (id) {{ {cases}return true; }} return false; }}"
        );
        self.copy(&picks, &format!("if constexpr (__cuda_link_picks({OWN_ID}))"))
    }

    /// The new braces take the places of the old, so line information stays as it was.
    fn copy(&self, helper: &str, guard: &str) -> Vec<u8> {
        // The first line names the source, so ours come after it.
        let mut done = memchr::memchr(b'\n', self.text).map_or(0, |end| end + 1);
        let first_line = &self.text[..done];
        let mut copy = [first_line, HASH.as_bytes(), helper.as_bytes(), b"\n", first_line].concat();
        for [open, close] in &self.bodies {
            for (brace, more) in [(open, guard), (close, "")] {
                copy.extend_from_slice(&self.text[done..=brace.offset]);
                copy.extend_from_slice(more.as_bytes());
                copy.extend_from_slice(&brace.position);
                done = brace.offset;
            }
        }
        copy.extend_from_slice(&self.text[done..]);
        copy
    }
}

impl Brace {
    fn at(text: &[u8], offset: usize, (marker, marker_end): &(Marker, usize)) -> Self {
        let line = marker.line + memchr_iter(b'\n', &text[*marker_end..offset]).count() - 1;
        let before = &text[memrchr(b'\n', &text[..offset]).map_or(0, |end| end + 1)..offset];
        let mut position = Vec::new();
        let _ = write!(position, "\n# {line} \"");
        position.extend_from_slice(marker.file);
        position.extend_from_slice(if marker.is_system { b"\" 3\n" } else { b"\"\n" });
        // A column is a character, and only the first byte of one is outside this range.
        let characters = before.iter().filter(|byte| !matches!(byte, 0x80..0xc0));
        position.extend(characters.map(|&byte| if byte == b'\t' { byte } else { b' ' }));
        Self { offset, position }
    }
}

/// The mangled name and the id of each kernel in the PTX of a [roll call](KernelBodies::roll_call).
pub(crate) fn kernel_ids(ptx: &[u8]) -> Vec<(String, KernelId)> {
    let announced = |at: usize| {
        let name = &ptx[memmem::rfind(&ptx[..at], b".entry ")? + ".entry ".len()..];
        let name = &name[..memchr::memchr2(b'(', b'\n', name)?];
        let id = Tokens::from(ptx, at + ANNOUNCEMENT.len()).next()?;
        Some((str::from_utf8(name).ok()?.into(), str::from_utf8(id).ok()?.parse().ok()?))
    };
    memmem::find_iter(ptx, ANNOUNCEMENT).filter_map(announced).collect()
}

#[test]
fn only_the_bodies_of_kernels_are_guarded_and_each_brace_keeps_its_place() {
    let text = "# 1 \"k.cu\"\n__attribute__((global)) void a(); void b() {}\n\
                # 7 \"é.h\" 1 3\n\n\t__attribute__((global)) void é(int = int{}) { {\"}\";}\n }";
    let copy = KernelBodies::find(text.as_bytes()).unwrap().copy("", "GUARD");
    let expected = format!(
        "void b() {{}}\n# 7 \"é.h\" 1 3\n\n\t__attribute__((global)) void é(int = int{{}}) {{GUARD\n\
         # 8 \"é.h\" 3\n\t{:44}{{ {{\"}}\";}}\n }}\n# 9 \"é.h\" 3\n }}",
        ""
    );
    assert!(copy.ends_with(expected.as_bytes()), "{}", String::from_utf8_lossy(&copy));
}
