//! The texts of our standard headers, and the names and lines by which the other files know them.

/// One of our headers.
pub(super) struct Standard {
    /// What our own texts include it by. No file of the caller's has such a name.
    pub(super) private_name: &'static str,
    pub(super) text: &'static str,
    /// What a source includes it by.
    pub(super) names: &'static [&'static str],
    /// The text under each of those names.
    pub(super) forwarder: &'static str,
}

macro_rules! standard {
    ($name:literal $(| $other:literal)*, $($file:literal),+) => {
        Standard {
            private_name: concat!("cuda-link/", $name),
            text: concat!($(include_str!(concat!("../include/", $file))),+),
            names: &[$name, $($other),*],
            forwarder: concat!("#include <cuda-link/", $name, ">\n"),
        }
    };
}

/// nvcc includes these before each source.
pub(super) const IMPLIED: &[Standard] = &[
    standard!("assert.h" | "cassert", "assert.h"),
    standard!("limits.h" | "climits", "limits.h"),
    standard!("math.h" | "cmath", "math.h", "mistyped.h"),
    standard!("stddef.h" | "cstddef", "stddef.h"),
    standard!(
        "stdlib.h"
            | "cstdlib"
            | "stdio.h"
            | "cstdio"
            | "string.h"
            | "cstring"
            | "time.h"
            | "ctime"
            | "sys/types.h"
            | "endian.h",
        "stdlib.h"
    ),
];

pub(super) const ON_REQUEST: &[Standard] = &[
    standard!("complex", "complex.h"),
    standard!("float.h" | "cfloat", "float.h"),
    standard!("inttypes.h" | "cinttypes", "inttypes.h"),
    standard!("iosfwd" | "iostream" | "istream" | "ostream" | "sstream", "iosfwd.h"),
    standard!("limits", "numeric_limits.h"),
    standard!("stdint.h" | "cstdint", "stdint.h"),
    standard!("type_traits", "type_traits.h"),
    standard!("utility" | "algorithm" | "array", "utility.h"),
];

/// Headers of the host, which are empty here: a source may include them if it uses nothing of them.
pub(super) const OF_THE_HOST: &str = "any atomic bitset cctype cerrno cfenv charconv chrono ciso646 clocale \
    condition_variable csignal cstdarg cstdbool ctype.h cwchar deque errno.h exception fcntl.h fenv.h \
    filesystem format forward_list fstream future iomanip ios list locale map memory memory.h mutex \
    pthread.h queue random regex set shared_mutex signal.h stack stdarg.h stdexcept streambuf string \
    string_view strings.h sys/stat.h sys/time.h system_error thread typeindex typeinfo unistd.h \
    unordered_map unordered_set valarray vector version wchar.h";

/// While this macro is defined, a source gets no more than plain NVRTC and the data model.
pub(super) const PLAIN: &str = "__CUDA_LINK_PLAIN";

/// The lines of the prelude that enclose our headers.
pub(super) const START_OF_HEADERS: &str = "// The standard headers start here.\n";
pub(super) const END_OF_CCCL: &str = "// What comes from CCCL ends here.\n";
pub(super) const START_OF_REVISIONS: &str = "// Revisions go here.\n";

pub(super) fn all_headers() -> impl Iterator<Item = &'static Standard> {
    IMPLIED.iter().chain(ON_REQUEST)
}

pub(super) fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

pub(super) fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(is_in_word) && !text[at + word.len()..].starts_with(is_in_word)
    })
}

pub(super) fn defines_macro(text: &str, name: &str) -> bool {
    [' ', '('].iter().any(|next| text.contains(&format!("#define {name}{next}")))
}
