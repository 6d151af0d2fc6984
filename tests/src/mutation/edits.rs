//! The kinds of small edits. They go by patterns, so some do not compile.

use std::ops::Range;

use fastrand::Rng;
use regex_lite::{Captures, Regex};

/// A file, and the lines of it that device code is made from.
pub(super) struct Text<'a> {
    text: &'a str,
    lines: &'a [usize],
    random: &'a mut Rng,
}

type Edit = fn(&mut Text) -> Option<String>;

const FUNCTION_TEMPLATE: &str = r"template ?< ?(typename|class|int) (\w+) ?>\s*((?:static )?[^;{}()]*__device__[^;{}()]*?)\b(\w+)(\([^;{}]*\)) ?\{";

pub(super) const EDITS: &[(&str, Edit)] = &[
    ("constant", |text| text.number(r"\b(\d+)[uU]?\b[^.]")),
    ("float", |text| {
        text.swap(r"\b(\d+\.\d*)f?\b|-?INFINITY", &["-0.0f", "1.0000001f", "NAN", "(-NAN)", "0.5"])
    }),
    ("operator", |text| {
        text.swap(r" (\+|-|\*|/|<|>|<=|==|!=|&&) ", &[" + ", " - ", " * ", " < ", " != "])
    }),
    ("type", |text| {
        let types = ["int", "unsigned", "long", "short", "size_t", "float", "double"];
        text.swap(r"\b(int|unsigned int|size_t|float|u?int(8|16|32|64)_t)\b", &types)
    }),
    ("qualifier", |text| {
        text.swap(
            r"\b(const|static|volatile|inline) ",
            &["", "volatile ", "const volatile ", "static const "],
        )
    }),
    ("restrict", |text| match text.random.bool() {
        true => text.swap(r"__restrict__|GGML_CUDA_RESTRICT", &[""]),
        false => text.swap(r"(\w ?\*) ?(\w+ ?[,)=])", &["$1 __restrict__ $2"]),
    }),
    ("kernel attribute", |text| {
        let attributes =
            ["__launch_bounds__(128)", "__launch_bounds__(64, 4)", "__launch_bounds__(64, 1, 2)"];
        let more = ["__maxnreg__(32)", "__maxnreg__(48)", "__cluster_dims__(2, 1, 1)"];
        let both =
            [attributes, more].concat().into_iter().map(|attribute| format!("$1 {attribute} "));
        text.swap(r"(__global__ void) ", &Vec::from_iter(both))
    }),
    ("parameter attribute", |text| {
        text.swap(r"([(,]\s*const) (\w+ \w+ ?[,)])", &["$1 __grid_constant__ $2"])
    }),
    ("function attribute", |text| {
        let attributes = [
            "__noinline__",
            "__inline_hint__",
            "inline",
            "__attribute__((pure)) inline",
            "__attribute__((const)) inline",
        ];
        match text.random.bool() {
            true => text.swap(r"\b(__forceinline__|_CCCL_FORCEINLINE)\b", &attributes),
            false => text.swap(
                r"\b(__device__|_CCCL_DEVICE) ",
                &["$1 __noinline__ ", "$1 __attribute__((cold)) "],
            ),
        }
    }),
    ("hint", |text| {
        let hints =
            ["$1 [[likely]] {", "$1 [[unlikely]] {", "$1 { __builtin_assume(threadIdx.x < 64);"];
        text.swap(r"(\bif \(.*\))\s*\{", &hints)
    }),
    ("pragma", |text| match text.random.bool() {
        true => text.swap(
            r"#\s*pragma unroll.*|_CCCL_PRAGMA_UNROLL_FULL\(\)",
            &["", "_Pragma(\"unroll 1\")", "_Pragma(\"unroll 2\")"],
        ),
        false => {
            text.swap(r"\bfor \(", &["_Pragma(\"unroll 1\") for (", "_Pragma(\"unroll 3\") for ("])
        }
    }),
    ("layout", |text| {
        let layouts =
            ["$1 $2 { char mutant;", "$1 alignas(32) $2 {", "$1 __attribute__((packed)) $2 {"];
        match text.random.bool() {
            true => text.swap(r"\b(struct|union) ?(\w*(?:\s*:[^;{]*)?)\s*\{", &layouts),
            false => text.swap(
                r"(__shared__) ([^;]*;)",
                &[
                    "$1 __align__(64) $2",
                    "$1 $2 __shared__ char mutant[3]; mutant[threadIdx.x] = 1;",
                ],
            ),
        }
    }),
    ("constexpr", |text| {
        text.swap(
            r"(constexpr [^;{}]*(?:\{[^{}]*?return|=)) ([^;{}]+);",
            &["$1 ($2) + 1;", "$1 ($2) * 2;"],
        )
    }),
    ("initial value", |text| text.number(r"[={,] ?-?(\d+) ?[;,}]")),
    ("specialisation", |text| text.copy_of_a_template(true)),
    ("overload", |text| text.copy_of_a_template(false)),
    ("macro", |text| match text.random.bool() {
        true => text.number(r"#\s*define \w+.*?\b(\d+)\b"),
        false => {
            let macros = [
                "expf __expf",
                "fmaxf fminf",
                "min max",
                "__syncthreads __threadfence",
                "blockDim gridDim",
                "blockIdx threadIdx",
            ];
            text.swap(r"\n\n", &macros.map(|text| format!("\n\n#define {text}\n")))
        }
    }),
    ("statement", |text| text.swap(r"\n( +[^\n{}#]*;[ \\]*)\n", &["\n", "\n$1\n$1\n"])),
    ("neighbour", |text| match text.random.bool() {
        true => {
            text.swap(r"\n([A-Z_0-9]+\(.*\);?)\n([A-Z_0-9]+\(.*\);?)\n", &["\n$1\n", "\n$2\n$1\n"])
        }
        false => {
            let added = [
                "static __global__ __attribute__((used)) void mutant(double *p) { *p = pow(*p, p[1]); }",
                "__constant__ int mutant[2] = {1, 2};",
                "inline int mutant() { return 3; }",
                "void mutant() {}",
            ];
            text.swap(r"\n\}\n\n", &added.map(|text| format!("\n}}\n\n{text}\n")))
        }
    }),
    ("comment", |text| {
        text.swap(
            r"([;{}])\n",
            &["$1\n// A comment.\n", "$1 /* A comment. */\n", "$1\n\n\n\n\n\n\n\n\n\n\n"],
        )
    }),
];

impl<'a> Text<'a> {
    pub(super) fn new(text: &'a str, lines: &'a [usize], random: &'a mut Rng) -> Self {
        Self { text, lines, random }
    }

    /// One match outside comments. Those in or near device code are the likelier by far, since the
    /// lines of a macro are not known.
    fn find(&mut self, pattern: &str) -> Option<Captures<'a>> {
        let starts = Vec::from_iter(self.text.match_indices('\n').map(|(at, _)| at));
        let line_of = |found: &Captures| starts.partition_point(|&at| at <= range(found).start);
        let is_code = |found: &Captures| {
            let start = line_of(found).checked_sub(1).map_or(0, |line| starts[line]);
            let before = &self.text[start..range(found).start];
            !before.contains("//") && !before.trim_start().starts_with(['*', '/'])
        };
        let is_in_use = |found: &Captures| {
            let line = line_of(found) + 1;
            let is_in_macro =
                starts.get(line - 1).is_some_and(|&end| self.text[..end].ends_with('\\'));
            is_in_macro || (line..line + 3).any(|near| self.lines.binary_search(&near).is_ok())
        };
        let regex = Regex::new(pattern).expect("a pattern");
        let is_anywhere = self.random.usize(..10) == 0 || pattern.contains("define");
        let found = regex
            .captures_iter(self.text)
            .filter(|found| is_code(found) && (is_anywhere || is_in_use(found)));
        self.random.choice(Vec::from_iter(found))
    }

    fn with(&self, old: Range<usize>, new: &str) -> String {
        format!("{}{new}{}", &self.text[..old.start], &self.text[old.end..])
    }

    /// Replaces a match with one of `choices`, in which `$1` is its first group.
    fn swap(&mut self, pattern: &str, choices: &[impl AsRef<str>]) -> Option<String> {
        let (found, mut new) = (self.find(pattern)?, String::new());
        found.expand(self.random.choice(choices)?.as_ref(), &mut new);
        Some(self.with(range(&found), &new))
    }

    /// Changes the number that is a match's first group.
    fn number(&mut self, pattern: &str) -> Option<String> {
        let digits = self.find(pattern)?.get(1)?;
        let old: u32 = digits.as_str().parse().ok()?;
        let new = self.random.choice([old.saturating_add(1), old.saturating_mul(2), old / 2])?;
        Some(self.with(digits.range(), &new.to_string()))
    }

    /// Adds a version of a function template for one argument, which does a little more.
    fn copy_of_a_template(&mut self, is_specialisation: bool) -> Option<String> {
        let found = self.find(FUNCTION_TEMPLATE)?;
        let (start, mut depth) = (range(&found).end, 1);
        let end = start
            + 1
            + self.text[start..].find(|letter| {
                depth += i32::from(letter == '{') - i32::from(letter == '}');
                depth == 0
            })?;
        let arguments: &[&str] = if &found[1] == "int" {
            &["32", "256", "1024"]
        } else {
            &["float", "double", "uint32_t"]
        };
        let argument = self.random.choice(arguments)?;
        let (head, name, parameters, body) =
            (found[3].replace("static ", ""), &found[4], &found[5], &self.text[start..end]);
        let copy = match is_specialisation {
            true => format!(
                "\ntemplate <> {head}{name}<{argument}>{parameters} {{ __threadfence(); {body}"
            ),
            false => format!("\nstatic {head}{name}{parameters} {{ __threadfence(); {body}"),
        };
        let parameter = Regex::new(&format!(r"\b{}\b", &found[2])).expect("a pattern");
        Some(self.with(end..end, &parameter.replace_all(&copy, *argument)))
    }
}

fn range(found: &Captures) -> Range<usize> {
    found.get(0).expect("a match").range()
}
