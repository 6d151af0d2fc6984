//! Expanding the macros in one directive, to learn the names of the headers that it asks for.

use std::borrow::Cow;

use super::lines::{HeaderName, is_in_word, literal_length, words};

/// Real directives stay far below this, and a hostile one must not overflow the stack.
const MOST_NESTED: usize = 100;

/// The operators of two characters that a condition can have, or can be misread as having.
const OPERATORS: [&str; 11] = ["##", "&&", "||", "<<", ">>", "<=", ">=", "==", "!=", "++", "--"];

/// Gives what follows a macro's name in its definition.
pub(crate) type Definitions<'a> = &'a dyn Fn(&str) -> Option<&'a str>;

/// The name of a macro, and what follows it.
pub(crate) fn split_definition(definition: &str) -> Option<(&str, &str)> {
    words(definition).next()
}

/// What `#define` would have for this option of NVRTC's, if it defines a macro.
pub(crate) fn definition_in_flag(flag: &str) -> Option<String> {
    let text = flag_operand(flag, ["-D", "--define-macro"])?;
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    Some(format!("{name} {value}"))
}

/// The macro that this option of NVRTC's undefines, if it does.
pub(crate) fn undefined_by_flag(flag: &str) -> Option<&str> {
    flag_operand(flag, ["-U", "--undefine-macro"])
}

fn flag_operand<'a>(flag: &'a str, spellings: [&str; 2]) -> Option<&'a str> {
    let operand = spellings.iter().find_map(|start| flag.trim().strip_prefix(start))?;
    Some(operand.trim_start_matches(['=', ' ']))
}

/// `text` with no macro left. `None` if that takes more than these `steps`, or the text is malformed.
pub(crate) fn expand<'a>(
    text: &'a str,
    definitions: Definitions<'a>,
    steps: usize,
) -> Option<String> {
    let mut expander = Expander { definitions, active: Vec::new(), steps };
    Some(spelling(&expander.expand(tokens(text), 0)?))
}

/// A condition with no macro left, cut where it uses `__has_include`.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Condition {
    /// Each header that it asks about, after the text that leads up to it.
    pub(crate) probes: Vec<(String, HeaderName)>,
    pub(crate) rest: String,
}

impl Condition {
    /// Cuts `text` at each call with the name of a header, if `is_probe` accepts what is called.
    pub(crate) fn cut(text: &str, is_probe: impl Fn(&str) -> bool) -> Self {
        let (mut probes, mut rest) = (Vec::new(), text);
        while let Some((before, header, after)) = words(rest).find_map(|(word, after)| {
            let operand = after.trim_start().strip_prefix('(').filter(|_| is_probe(word))?;
            let (header, end) = HeaderName::parse(word, operand.trim_start())?;
            let before = rest.strip_suffix(after)?.strip_suffix(word)?;
            Some((before, header, end.trim_start().strip_prefix(')')?))
        }) {
            probes.push((before.into(), header));
            rest = after;
        }
        Self { probes, rest: rest.into() }
    }

    /// The text with `1` or `0` in the place of each probe.
    pub(crate) fn answered(&self, mut exists: impl FnMut(&HeaderName) -> bool) -> String {
        let answer =
            |(before, header): &(String, _)| format!("{before} {} ", u8::from(exists(header)));
        self.probes.iter().map(answer).chain([self.rest.clone()]).collect()
    }
}

#[derive(Clone)]
struct Token<'a> {
    text: Cow<'a, str>,
    follows_space: bool,
    /// Whether it named a macro within that macro's own expansion, and so is never expanded.
    is_spent: bool,
}

fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut rest) = (Vec::<Token>::new(), text);
    loop {
        let start = rest.trim_start();
        let is_operand = matches!(&*tokens, [.., call, open] if open.text == "(" && call.text.starts_with("__has_include"));
        let length = match start.as_bytes() {
            [] => return tokens,
            [b'<', ..] if is_operand => start.find('>').map_or(1, |end| end + 1),
            bytes @ [b'"' | b'\'', ..] => literal_length(bytes),
            _ if OPERATORS.iter().any(|operator| start.starts_with(operator)) => 2,
            bytes => bytes.iter().take_while(|&&byte| is_in_word(byte)).count().max(1),
        };
        let (text, after) = start.split_at_checked(length).unwrap_or((start, ""));
        let follows_space = start.len() < rest.len();
        tokens.push(Token { text: text.into(), follows_space, is_spent: false });
        rest = after;
    }
}

fn spelling(tokens: &[Token]) -> String {
    let (mut text, mut previous) = (String::new(), "");
    for token in tokens {
        // Two tokens that a macro has brought together must not be read as one.
        let would_join = OPERATORS.iter().any(|operator| {
            let (left, right) = operator.split_at(1);
            previous == left && token.text.starts_with(right)
        });
        let space = if would_join || token.follows_space && !text.is_empty() { " " } else { "" };
        text.extend([space, &token.text]);
        previous = &token.text;
    }
    text
}

struct Expander<'a> {
    definitions: Definitions<'a>,
    /// The macros whose bodies are being read, the innermost last.
    active: Vec<Cow<'a, str>>,
    /// How many steps are left before the expansion is given up.
    steps: usize,
}

/// What is yet to be read, last token first. `None` marks the end of a macro's body.
type Pending<'a> = Vec<Option<Token<'a>>>;

impl<'a> Expander<'a> {
    fn expand(&mut self, input: Vec<Token<'a>>, depth: usize) -> Option<Vec<Token<'a>>> {
        let mut pending = Pending::from_iter(input.into_iter().rev().map(Some));
        let mut output = Vec::<Token>::new();
        while let Some(token) = self.next(&mut pending) {
            let is_tested = match &*output {
                [.., word, open] if open.text == "(" => word.text == "defined",
                [.., word] => word.text == "defined",
                [] => false,
            };
            let definition =
                (self.definitions)(&token.text).filter(|_| !(is_tested || token.is_spent));
            let is_call =
                || pending.iter().rev().flatten().next().is_some_and(|next| next.text == "(");
            let (parameters, arguments, body) =
                match definition.map(|text| (text, text.strip_prefix('('))) {
                    Some((body, None)) => (Vec::new(), Vec::new(), body),
                    Some((_, Some(function))) if is_call() => {
                        let (parameters, body) = function.split_once(')')?;
                        let parameters = Vec::from_iter(parameters.split(',').map(parameter_name));
                        let arguments = self.arguments(&mut pending, parameters.len())?;
                        (parameters, arguments, body)
                    }
                    _ => {
                        output.push(token);
                        continue;
                    }
                };
            let argument = |name: &str| {
                let index = parameters.iter().position(|&parameter| parameter == name)?;
                Some(arguments.get(index).cloned().unwrap_or_default())
            };
            let mut body = self.substitute(body, &argument, depth)?;
            body.iter_mut().take(1).for_each(|first| first.follows_space = token.follows_space);
            self.active.push(token.text);
            pending.push(None);
            pending.extend(body.into_iter().rev().map(Some));
        }
        Some(output)
    }

    fn next(&mut self, pending: &mut Pending<'a>) -> Option<Token<'a>> {
        loop {
            match pending.pop()? {
                Some(token) => {
                    let is_spent = token.is_spent || self.active.contains(&token.text);
                    return Some(Token { is_spent, ..token });
                }
                None => drop(self.active.pop()),
            }
        }
    }

    /// Reads a call's parentheses. The last of `count` arguments takes any commas that are left.
    fn arguments(
        &mut self,
        pending: &mut Pending<'a>,
        count: usize,
    ) -> Option<Vec<Vec<Token<'a>>>> {
        self.next(pending)?;
        let (mut arguments, mut depth) = (vec![Vec::new()], 0_usize);
        loop {
            let token = self.next(pending)?;
            match &*token.text {
                ")" if depth == 0 => return Some(arguments),
                "," if depth == 0 && arguments.len() < count => {
                    arguments.push(Vec::new());
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            arguments.last_mut()?.push(token);
        }
    }

    /// A macro's body, with its arguments in place and `#` and `##` applied.
    fn substitute(
        &mut self,
        body: &'a str,
        argument: &dyn Fn(&str) -> Option<Vec<Token<'a>>>,
        depth: usize,
    ) -> Option<Vec<Token<'a>>> {
        let has_more = argument("__VA_ARGS__").is_some_and(|more| !more.is_empty());
        let mut body = without_optional(tokens(body), has_more).into_iter().peekable();
        let mut output = Vec::<Token>::new();
        let (mut follows_paste, mut has_left_side) = (false, false);
        while let Some(token) = body.next() {
            let quoted =
                body.peek().filter(|_| token.text == "#").and_then(|next| argument(&next.text));
            if quoted.is_some() {
                body.next();
            }
            let is_pasted = body.next_if(|next| next.text == "##").is_some();
            let mut piece = match (quoted, argument(&token.text)) {
                (Some(quoted), _) => {
                    let text = format!("\"{}\"", spelling(&quoted)).into();
                    vec![Token { text, ..token }]
                }
                (None, Some(raw)) if follows_paste || is_pasted => raw,
                (None, Some(_)) if depth + 1 >= MOST_NESTED => return None,
                (None, Some(raw)) => self.expand(raw, depth + 1)?,
                (None, None) => vec![token.clone()],
            };
            piece.iter_mut().take(1).for_each(|first| first.follows_space = token.follows_space);
            let joins = follows_paste && has_left_side;
            (follows_paste, has_left_side) = (is_pasted, joins || !piece.is_empty());
            let mut piece = piece.into_iter();
            if let Some(left) = output.last_mut().filter(|left| joins && left.text != ",") {
                left.text.to_mut().extend(piece.next().map(|right| right.text));
                left.is_spent = false;
            }
            let cost = 1 + piece.len() + output.last().map_or(0, |last| last.text.len() / 8);
            self.steps = self.steps.checked_sub(cost)?;
            output.extend(piece);
        }
        Some(output)
    }
}

/// Replaces each `__VA_OPT__(...)` by what it holds, or by nothing.
fn without_optional(mut body: Vec<Token>, has_more: bool) -> Vec<Token> {
    // How many parentheses are open within the current one.
    let mut open = None;
    body.retain(|token| {
        let (depth, stays) = match (open, &*token.text) {
            (None, "__VA_OPT__") => (Some(0), false),
            (None, _) => (None, true),
            (Some(depth), "(") => (Some(depth + 1), has_more && depth > 0),
            (Some(0 | 1), ")") => (None, false),
            (Some(depth), ")") => (Some(depth - 1), has_more),
            (depth, _) => (depth, has_more),
        };
        open = depth;
        stays
    });
    body
}

fn parameter_name(parameter: &str) -> &str {
    match parameter.trim() {
        "..." => "__VA_ARGS__",
        name => name.trim_end_matches("...").trim(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(text: &str) -> Option<String> {
        let macros = [
            "ROOT lib/SYSTEM",
            "SYSTEM cpp",
            "PATH(file) <ROOT/file>",
            "TEXT(...) #__VA_ARGS__",
            "NAME(x) TEXT(x.h)",
            "JOIN(a, b) a ## b",
            "HAS __has_include",
            "HAS_FILE(x) HAS(x)",
            "SELF SELF + 1",
            "TWICE(x) x x",
            "MINUS -1",
            "CALL(f, ...) f(0 __VA_OPT__(, (__VA_ARGS__)))",
        ];
        let macros = macros.map(|definition| split_definition(definition).unwrap());
        expand(text, &|name| Some(macros.iter().find(|known| known.0 == name)?.1), 100_000)
    }

    #[test]
    fn macros_expand_as_the_preprocessor_expands_them() {
        for (text, expected) in [
            ("PATH(a.h)", "<lib/cpp/a.h>"),
            ("1-MINUS && CALL(f) CALL(g, 1, 2)", "1- -1 && f(0) g(0, (1, 2))"),
            ("NAME(ROOT)", "\"lib/cpp.h\""),
            ("TEXT(ROOT, (a,b))", "\"ROOT, (a,b)\""),
            ("JOIN(HAS, _FILE)(PATH(b.h))", "__has_include(<lib/cpp/b.h>)"),
            ("JOIN(, SYSTEM) JOIN(SYSTEM, )", "cpp cpp"),
            ("defined SYSTEM && defined(ROOT) && PATH", "defined SYSTEM && defined(ROOT) && PATH"),
            ("__has_include(<SYSTEM>) TWICE(SELF)", "__has_include(<SYSTEM>) SELF + 1 SELF + 1"),
        ] {
            assert_eq!(expanded(text).as_deref(), Some(expected));
        }
    }

    #[test]
    fn an_expansion_that_would_not_end_is_given_up() {
        for depth in [30, 1000] {
            let nested = format!("{}a{}", "TWICE(".repeat(depth), ")".repeat(depth));
            assert_eq!(expanded(&nested), None);
        }
    }

    #[test]
    fn a_condition_is_cut_at_its_probes() {
        let text =
            "defined(__has_include) && __has_include ( <a.h> ) || !__has_include_next(\"b\")";
        let condition = Condition::cut(text, |word| word.starts_with("__has_include"));
        let answered = condition.answered(|header| header.is_next);
        assert_eq!(answered, "defined(__has_include) &&  0  || ! 1 ");
    }
}
