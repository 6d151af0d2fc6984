//! IR as upstream LLVM writes it for `nvptx64`, made into what libNVVM wants. No code is changed.

use crate::format::nvvm_ir::{DATA_LAYOUT, Global, Outline, TRIPLE, head_statements, is_text};

/// What libNVVM would refuse in a module, and we can put right.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Needs {
    pub(super) version: bool,
    layout: bool,
    triple: bool,
    order: bool,
    /// Adding bitcode lazily has this side effect.
    hides_weak_symbols: bool,
}

/// What upstream layouts spell more briefly than libNVVM's, or say of what it leaves open.
const UPSTREAM_SPELLINGS: [&str; 6] =
    ["i64:64", "i128:128", "i256:256", "v16:16", "v32:32", "p6:32:32"];

/// Whether every type of this module has the same size and alignment in libNVVM's layout.
fn is_equivalent(outline: &Outline) -> bool {
    let parts = Vec::from_iter(outline.layout.split('-'));
    let is_known = |part: &&str| {
        UPSTREAM_SPELLINGS.contains(part) || DATA_LAYOUT.split('-').any(|known| known == *part)
    };
    let has = |start: &str| parts.iter().any(|part| part.starts_with(start));
    let wide_integers_agree = match outline.widest_integer {
        0 => true,
        1..=128 => has("i128:"),
        _ => has("i128:") && !has("i256:"),
    };
    // A module with no layout gets the target's from LLVM's own tools too.
    outline.layout.is_empty() || parts.iter().all(is_known) && has("i64:") && wide_integers_agree
}

/// Whether other modules won't see the weak symbols of this one, once it is adapted.
pub(crate) fn hides_weak_symbols(bytes: &[u8], outline: &Outline) -> bool {
    Needs::of(bytes, outline).hides_weak_symbols
}

impl Needs {
    pub(super) fn of(bytes: &[u8], outline: &Outline) -> Self {
        let (is_text, triple) = (is_text(bytes), &outline.triple);
        // Bitcode can't be edited. It goes behind a module of ours, which must list its symbols.
        let can_adapt = is_text
            || outline.globals.is_some() && !outline.layout.is_empty() && is_equivalent(outline);
        if triple.split('-').next() != Some("nvptx64") || !can_adapt {
            return Self::default();
        }
        let needs = Self {
            version: !outline.has_version,
            layout: outline.layout != DATA_LAYOUT && is_equivalent(outline),
            triple: is_text
                && !["-cuda", "-nvcl", "-gpulibs"].iter().any(|end| triple.ends_with(end)),
            order: outline.has_late_target,
            hides_weak_symbols: false,
        };
        let has_weak = outline.globals().iter().any(Global::is_weak_and_no_kernel);
        Self { hides_weak_symbols: !is_text && needs.any() && has_weak, ..needs }
    }

    pub(super) fn any(self) -> bool {
        self != Self::default()
    }

    /// Gives `outline` the target that libNVVM will see.
    pub(super) fn retarget(self, outline: &mut Outline) {
        if self.layout {
            outline.layout = DATA_LAYOUT.into();
        }
        if self.triple {
            outline.triple = TRIPLE.into();
        }
    }

    /// `text` with `target` in place of its own target lines. Every line keeps its number.
    pub(super) fn rewrite(self, text: &[u8], target: &str) -> Option<Vec<u8>> {
        (self.layout || self.triple || self.order).then(|| {
            let mut body = text.to_vec();
            for statement in head_statements(text) {
                let bytes = body.get_mut(statement).unwrap_or_default().iter_mut();
                bytes.filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
            }
            [target.as_bytes(), b" ", &body].concat()
        })
    }

    /// Lists the changes for the user, if there are any.
    pub(super) fn describe(self) -> Option<String> {
        let changes = [
            (self.version, "added !nvvmir.version"),
            (self.layout, "gave it libNVVM's equivalent data layout"),
            (self.triple, "gave it libNVVM's target triple"),
            (self.order, "moved its target lines to the top"),
            (self.hides_weak_symbols, "made its weak symbols internal"),
        ];
        let done = changes.into_iter().filter_map(|(is_done, change)| is_done.then_some(change));
        self.any().then(|| Vec::from_iter(done).join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn adapts_layout(layout: &str, body: &str) -> bool {
        let text = format!("target datalayout = \"{layout}\" target triple = \"nvptx64\" {body}");
        Needs::of(text.as_bytes(), &Outline::read(text.as_bytes()).unwrap()).layout
    }

    #[test]
    fn a_layout_is_replaced_only_where_nothing_would_move() {
        let (old, newest) = ("e-i64:64-n16:32:64", "e-p6:32:32-i64:64-i128:128-i256:256-n16:32:64");
        let [narrow, wide, wider] = [64, 128, 256].map(|bits| format!("@x = global i{bits} 0"));
        assert!(adapts_layout(old, &narrow) && !adapts_layout(old, &wide));
        assert!(adapts_layout(newest, &wide) && !adapts_layout(newest, &wider));
        for other in ["e-p3:32:32-i64:64", "E-i64:64", "e-n16:32:64", "e-p:32:32-i64:64"] {
            assert!(!adapts_layout(other, &narrow), "{other}");
        }
    }

    #[test]
    fn only_real_target_lines_are_blanked() {
        let text =
            b"@s = global [6 x i8] c\"target\"\n; target triple = \"a\"\ntarget triple\n= \"b\"";
        let rewritten = Needs { order: true, ..Needs::default() }.rewrite(text, "T").unwrap();
        let expected =
            "T @s = global [6 x i8] c\"target\"\n; target triple = \"a\"\n             \n     ";
        assert_eq!(String::from_utf8(rewritten).unwrap(), expected);
    }
}
