//! The device code as `cicc`'s front end writes it out: C, with a function for each mangled name.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use memchr::memmem;

use super::tokens::{Tokens, is_name};

/// Words that take brackets and are not what a declaration declares.
const ATTRIBUTES: &[&[u8]] =
    &[b"__attribute__", b"___device__", b"__launch_bounds__", b"__asm__", b"__align__"];

/// One declaration or definition at the top level.
struct Statement<'a> {
    name: &'a [u8],
    range: Range<usize>,
    /// Where its parameters, value or body start.
    head_end: usize,
    has_body: bool,
}

pub(crate) struct DeviceCode<'a> {
    text: &'a [u8],
    statements: Vec<Statement<'a>>,
    /// The statements that declare each function and variable, in order.
    places: HashMap<&'a [u8], Vec<usize>>,
}

impl<'a> DeviceCode<'a> {
    pub(crate) fn read(text: &'a [u8]) -> Option<Self> {
        let (mut tokens, mut statements) = (Tokens::from(text, 0), Vec::new());
        while let Some(first) = tokens.find(|token| !token.starts_with(b"#")) {
            statements.push(Statement::read(first, &mut tokens)?);
        }
        let mut places: HashMap<_, Vec<usize>> = HashMap::new();
        for (place, statement) in statements.iter().enumerate() {
            places.entry(statement.name).or_default().push(place);
        }
        Some(Self { text, statements, places })
    }

    fn head_has(&self, statement: &Statement, word: &str) -> bool {
        let head = &self.text[..statement.head_end];
        Tokens::from(head, statement.range.start).any(|token| token == word.as_bytes())
    }

    /// The kernels that it defines, in order.
    pub(crate) fn kernels(&self) -> impl Iterator<Item = &'a str> {
        let is_kernel = |found: &&Statement| found.has_body && self.head_has(found, "__global__");
        self.statements.iter().filter(is_kernel).filter_map(|found| str::from_utf8(found.name).ok())
    }

    /// Where a function is defined or a variable is first declared, as a number to sort by.
    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        let places = self.places.get(name.as_bytes())?;
        places.iter().find(|&&place| self.statements[place].has_body).or(places.first()).copied()
    }

    /// What makes the code of one kernel depend on all that came before it, if anything does.
    pub(crate) fn has_numbered_parts(&self) -> Option<&'static str> {
        let is_unnamed_state = |found: &Statement| {
            let has_value = self.text[found.head_end..found.range.end].contains(&b'=');
            is_unnamed(found.name) && has_value && !self.head_has(found, "const")
        };
        let is_in_assembly = |at: usize| {
            let line = memchr::memrchr(b'\n', &self.text[..at]).unwrap_or(0);
            let before = Vec::from_iter(Tokens::from(&self.text[..=at], line));
            let is_in_string = before.last().is_some_and(|token| token.starts_with(b"\""));
            is_in_string && before.iter().any(|token| token.starts_with(b"__asm"))
        };
        if self.statements.iter().any(is_unnamed_state) {
            Some("it has a variable without a name")
        } else if memmem::find_iter(self.text, "%=").any(is_in_assembly) {
            Some("its assembly numbers its labels with %=")
        } else {
            None
        }
    }

    /// Whether it is a variable that kernels may write, or reach another through. In a module with
    /// only its readers, the optimiser would take it for a constant.
    fn is_state(&self, found: &Statement) -> bool {
        let head = Vec::from_iter(Tokens::from(&self.text[..found.head_end], found.range.start));
        let own = head.rsplit(|token| *token == b"*").next().unwrap_or_default();
        let is_constant = own.contains(&&b"const"[..]) && own.len() == head.len();
        let is_in_function = found.name.starts_with(b"_ZZ");
        // Only the host writes `__constant__` data, and it can't name what is in a function.
        let is_writable = head.contains(&&b"__device__"[..]) || is_in_function;
        let is_variable = !self.text[found.head_end..].starts_with(b"(");
        is_variable && is_writable && !is_constant && !is_unnamed(found.name)
    }

    /// The kernels in groups. The optimiser treats variables and functions that stay calls by all
    /// their users, so kernels that reach one of those, or each other, are in one group. `called`
    /// names the functions that are known to stay calls without saying so.
    pub(crate) fn groups(&self, called: &HashSet<String>) -> Vec<Vec<&'a str>> {
        let users = self.users();
        let binds = |found: &Statement| {
            let has = |word| self.head_has(found, word);
            has("__shared__") && !has("extern")
                || self.is_state(found)
                || found.has_body && (has("__noinline__") || has("__global__"))
                || str::from_utf8(found.name).is_ok_and(|name| called.contains(name))
        };
        let kernels = Vec::from_iter(self.kernels());
        let numbers: HashMap<&[u8], usize> =
            kernels.iter().map(|kernel| kernel.as_bytes()).zip(0..).collect();
        let mut group_of = Vec::from_iter(0..kernels.len());
        for binding in self.statements.iter().filter(|found| binds(found)) {
            let (mut reached, mut pending) = (HashSet::from([binding.name]), vec![binding.name]);
            while let Some(name) = pending.pop() {
                let next = users.get(name).into_iter().flatten();
                pending.extend(next.filter(|user| reached.insert(user)));
            }
            let met = reached.iter().filter_map(|name| Some(group_of[*numbers.get(name)?]));
            let met = Vec::from_iter(met);
            if let (Some(&lowest), 2..) = (met.iter().min(), met.len()) {
                let joining = group_of.iter_mut().filter(|group| met.contains(group));
                joining.for_each(|group| *group = lowest);
            }
        }
        let mut groups = vec![Vec::new(); kernels.len()];
        kernels.into_iter().zip(group_of).for_each(|(kernel, group)| groups[group].push(kernel));
        groups.retain(|group| !group.is_empty());
        groups
    }

    /// For each function and variable, those that name it.
    fn users(&self) -> HashMap<&'a [u8], Vec<&'a [u8]>> {
        let mut users: HashMap<_, Vec<_>> = HashMap::new();
        for user in self.statements.iter().filter(|found| !found.name.is_empty()) {
            let tokens = Tokens::from(&self.text[..user.range.end], user.head_end);
            for name in tokens.filter(|token| is_name(token) && self.places.contains_key(token)) {
                let known = users.entry(name).or_default();
                if known.last() != Some(&user.name) {
                    known.push(user.name);
                }
            }
        }
        users
    }
}

impl<'a> Statement<'a> {
    /// Its name is empty if it declares only a type.
    fn read(first: &'a [u8], tokens: &mut Tokens<'a>) -> Option<Self> {
        let start = tokens.offset() - first.len();
        let (mut named, mut token, mut previous) = (None, first, &b""[..]);
        let (mut is_type, mut has_value, mut depth) = (first == b"typedef", false, 0_usize);
        let mut follows_tag = false;
        let has_body = loop {
            let is_pointer = || tokens.clone().next() == Some(b"*");
            let ends_name = match token {
                b"(" => !ATTRIBUTES.contains(&previous) && !is_pointer(),
                b"[" | b";" | b"=" | b")" | b"__attribute__" | b"__asm__" => true,
                _ => false,
            };
            if ends_name && is_name(previous) && !follows_tag && !is_specifier(previous) {
                named.get_or_insert((previous, tokens.offset() - token.len()));
            }
            match token {
                b"(" if named.is_none() && !ATTRIBUTES.contains(&previous) => depth += 1,
                b"(" | b"[" => tokens.skip_brackets()?,
                b")" => depth = depth.checked_sub(1)?,
                b"=" => has_value = true,
                b"{" => {
                    tokens.skip_brackets()?;
                    is_type |= named.is_none();
                    if !is_type && !has_value {
                        break true;
                    }
                }
                b";" => break false,
                _ => {}
            }
            follows_tag = matches!(previous, b"struct" | b"union" | b"enum");
            previous = token;
            token = tokens.find(|token| !token.starts_with(b"#"))?;
        };
        let (name, head_end) = named.filter(|_| !is_type).unwrap_or((b"", start));
        Some(Self { name, range: start..tokens.offset(), head_end, has_body })
    }
}

fn is_unnamed(name: &[u8]) -> bool {
    matches!(name, [b'_', b'_', b'T', b'0'..=b'9', ..])
}

/// Whether it is a word that an attribute may follow although it is no name.
fn is_specifier(word: &[u8]) -> bool {
    matches!(word, b"static" | b"extern" | b"const" | b"struct" | b"union" | b"enum" | b"typedef")
        || word.starts_with(b"__") && word.ends_with(b"__")
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = r#"typedef char flag;
# 1 "k.cu"
struct P; struct __attribute__((aligned(8))) P { int a; void (*f)(int); }; enum E { e };
___device__(static __no_sc__) __inline__ __attribute__((__always_inline__)) int sum(int);
static __shared__ __var_used__ float scratch[32];
extern __shared__ int dynamic[];
static __device__ __var_used__ int (*pointer)(int) = rare;
___device__(static __no_sc__) int sum(int x){ { return scratch[x]; }}
___device__(static __no_sc__) struct P rare(int x){ { __asm("}"); x %= 2; }}
__launch_bounds__(128,2) __global__ __var_used__ static void a(int *o){ { sum(dynamic[0]); }}
__global__ void b(struct P __val_param(p)){ { pointer(dynamic[0]); }}
__asm__(".align 2");
__global__ void c(void){ { sum(1); }}
__global__ void d(void){ { rare(1); }}"#;

    #[test]
    fn kernels_that_share_memory_or_a_call_are_one_group() {
        let code = DeviceCode::read(CODE.as_bytes()).unwrap();
        assert_eq!(code.groups(&HashSet::new()), [&["a", "c"][..], &["b"], &["d"]]);
        assert_eq!(code.groups(&HashSet::from(["rare".into()])), [["a", "c"], ["b", "d"]]);
        let positions = ["scratch", "pointer", "sum", "a", "P"].map(|name| code.position(name));
        assert_eq!(positions, [Some(5), Some(7), Some(8), Some(10), None]);
    }

    #[test]
    fn kernels_that_reach_one_variable_are_one_group_unless_it_is_constant() {
        let groups = |variable: &str| {
            let code = format!(
                "static {variable};\n__global__ void a(void){{ _ZZv; v; }} __global__ void b(void){{ _ZZv; v; }}"
            );
            DeviceCode::read(code.as_bytes()).unwrap().groups(&HashSet::new()).len()
        };
        let written = [
            "__device__ int _ZZv",
            "__device__ int v[2]",
            "__device__ const char *v",
            "__device__ int *const _ZZv",
        ];
        assert_eq!(written.map(groups), [1; 4]);
        assert_eq!(
            ["__device__ const int _ZZv[1] = {1}", "__constant__ int v"].map(groups),
            [2; 2]
        );
    }

    #[test]
    fn what_the_compiler_numbers_across_kernels_is_seen() {
        let has = |more: &str| {
            let code = format!("{CODE}\n{more}");
            DeviceCode::read(code.as_bytes()).unwrap().has_numbered_parts().is_some()
        };
        assert!(!has("static __device__ const char __T0[2] = \"a\";"));
        assert!(has("static __device__ int __T0 = 1;"));
        assert!(has("void f(void){ __asm volatile(\"L%=:\"); }"));
    }
}
