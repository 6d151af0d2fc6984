//! Every function of the maths headers, with every mix of argument types.

use std::collections::{BTreeMap, BTreeSet};

use tests::{KernelImage, Release, kernel_images};

use super::{
    Case, Outcome, assert_none, by_nvcc, by_us, heads, including, judges, preprocessed, words,
};

/// A call of more arguments mixes fewer types, from the start of this list.
const TYPES: [&str; 18] = [
    "float",
    "double",
    "int",
    "unsigned long",
    "bool",
    "char",
    "unsigned",
    "long long",
    "Unscoped",
    "Real",
    "long double",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "long",
    "unsigned long long",
    "__int128",
];

/// How many of them are mixed, by the count of arguments: for the result's type, and for its code.
const TYPES_MIXED: [usize; 5] = [0, 18, 11, 4, 3];
const TYPES_COMPILED: [usize; 5] = [0, 4, 3, 3, 2];

/// A function that has no overloads is called with mixes of this many types.
const TYPES_CONVERTED: usize = 3;

/// The ways to name a function: globally, in `std`, and where both are visible.
const SCOPES: [&str; 3] = ["::", "std::", ""];

/// The codes of `probes.h`.
const NO_CALL: u32 = 0;
const VOID: u32 = 1;
const LONG_DOUBLE: u32 = 4;

/// How the names start of the functions that only the host's library has. A call of one is an error.
const OF_THE_HOST: &str = "fpclassify isnormal isgreater isless isunordered nexttoward";

/// Each way to choose that many `numbers` among the first `count` types.
fn mixes(numbers: usize, count: usize) -> Vec<Vec<&'static str>> {
    (0..numbers).fold(vec![Vec::new()], |mixes, _| {
        let longer = |mix: &Vec<_>| {
            Vec::from_iter(TYPES[..count].iter().map(|next| [mix, &[*next][..]].concat()))
        };
        mixes.iter().flat_map(longer).collect()
    })
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Function {
    name: String,
    numbers: usize,
    /// The types of the parameters that follow those.
    pointers: Vec<String>,
}

impl Function {
    /// From a line such as `extern double frexp(double x, int *exponent)`.
    fn declared_by(line: &str) -> Option<Self> {
        let (before, after) = line.rsplit("))").find(|part| part.contains('('))?.split_once('(')?;
        let parameters = Vec::from_iter(after.split(')').next()?.split(','));
        let pointer = |text: &&str| {
            Some(format!("{}*", words(text.split_once('*')?.0).collect::<Vec<_>>().join(" ")))
        };
        let pointers = Vec::from_iter(parameters.iter().filter_map(pointer));
        let (name, numbers) = (words(before).last()?.to_owned(), parameters.len() - pointers.len());
        let is_fit = (1..TYPES_MIXED.len()).contains(&numbers)
            && !name.starts_with('_')
            && name != "operator";
        is_fit.then_some(Self { name, numbers, pointers })
    }

    /// Whether it is such as `sinf`, whose one form only converts its arguments.
    fn has_one_form(&self) -> bool {
        self.name.ends_with('f')
            && !["erf", "isinf", "modf", "normcdf"].contains(&self.name.as_str())
    }

    fn types_mixed(&self) -> usize {
        if self.has_one_form() { TYPES_CONVERTED } else { TYPES_MIXED[self.numbers] }
    }

    /// Has a table with the code of the result's type for each mix.
    fn of_types(&self, scope: &str) -> Case {
        let (name, numbers, count) = (&self.name, self.numbers, self.types_mixed());
        let pointers =
            String::from_iter(self.pointers.iter().map(|pointer| format!(", made<{pointer}>()")));
        let text = format!(
            "namespace case_$ {{ using namespace std; \
             template <class... A> Code<decltype({scope}{name}(made<A>()...{pointers}))> call(int); \
             template <class... A> Code<NoCall> call(...); }} \
             __device__ unsigned types_$[] = {{ MIXES_{numbers}_OF_{count}(case_$) }};"
        );
        Case::new(name, text)
    }

    /// Has a kernel that calls it in each of `scopes`.
    fn of_code(&self, mix: &[&str], scopes: &[&str], is_void: bool) -> Case {
        let types = mix.iter().copied().chain(self.pointers.iter().map(String::as_str));
        let parameters =
            Vec::from_iter(types.enumerate().map(|(at, kind)| format!("{kind} a{at}")));
        let arguments = Vec::from_iter((0..parameters.len()).map(|at| format!("a{at}"))).join(", ");
        let statement =
            |(at, scope): (usize, &&str)| match format!("{scope}{}({arguments})", self.name) {
                call if is_void => format!("{call};"),
                call => format!("((decltype({call})*)out)[{at}] = {call};"),
            };
        let (parameters, body) =
            (parameters.join(", "), String::from_iter(scopes.iter().enumerate().map(statement)));
        Case::new(
            &self.name,
            format!("extern \"C\" __global__ void kernel_$(void* out, {parameters}) {{ {body} }}"),
        )
    }
}

/// Lists the maths functions that CUDA declares, and the overloads of the host's `<cmath>`.
fn functions(release: &Release) -> BTreeSet<Function> {
    let lines = preprocessed(release, &including("cmath"));
    let declarations = lines.iter().filter(|(file, line)| match file.rsplit('/').next() {
        Some("math_functions.h") => line.contains("((device))"),
        Some("cmath") => {
            line.starts_with("  ") && !line.starts_with("   ") && line.contains("(float __")
        }
        _ => false,
    });
    declarations
        .filter_map(|(_, line)| Function::declared_by(line.split("noexcept").next()?))
        .collect()
}

/// The macros that list the calls of each mix.
fn mixing_macros(has_calls: bool) -> String {
    let mut macros = String::new();
    for (numbers, most) in TYPES_MIXED.into_iter().enumerate().skip(1) {
        for count in BTreeSet::from([most, TYPES_CONVERTED]) {
            let call =
                |mix: Vec<&str>| format!("decltype(scope::call<{}>(0))::number,", mix.join(", "));
            let calls = if has_calls {
                mixes(numbers, count).into_iter().map(call).collect()
            } else {
                "0".to_owned()
            };
            macros += &format!("#define MIXES_{numbers}_OF_{count}(scope) {calls}\n");
        }
    }
    macros
}

/// For each function, scope and mix that compiles, the code of the result's type.
type Results<'a> = BTreeMap<(&'a Function, Vec<&'static str>), BTreeMap<&'static str, u32>>;

fn results<'a>(calls: &[(&'a Function, &'static str)], outcome: &Outcome) -> Results<'a> {
    let mut results = Results::new();
    for (number, variables) in outcome.variables() {
        let (function, scope) = calls[number];
        let codes =
            variables[0].1.chunks(4).map(|bytes| u32::from_le_bytes(bytes.try_into().unwrap()));
        for (mix, code) in mixes(function.numbers, function.types_mixed())
            .into_iter()
            .zip(codes)
            .filter(|(_, code)| *code != NO_CALL)
        {
            results.entry((function, mix)).or_default().insert(scope, code);
        }
    }
    results
}

/// Whether we may refuse a call that nvcc takes.
fn may_lack(function: &Function, mix: &[&str], code: u32) -> bool {
    OF_THE_HOST.split(' ').any(|start| function.name.starts_with(start))
        || (function.name == "hypot" && function.numbers == 3)
        // CUDA's own mixed overloads make these ambiguous.
        || (function.name == "copysign" && mix.iter().any(|kind| ["Real", "Unscoped"].contains(kind)))
        // A GPU has no such type, and nvcc refuses most of these calls once it makes code.
        || code == LONG_DOUBLE
        || mix.contains(&"long double")
}

fn wrong_types(theirs: &Results, ours: &Results, scopes: &[&str]) -> Vec<String> {
    let mut faults = Vec::new();
    for (call @ (function, mix), codes) in theirs {
        for (scope, &code) in codes.iter().filter(|(scope, _)| scopes.contains(scope)) {
            let found = ours.get(call).and_then(|codes| codes.get(scope));
            if found.map_or(!may_lack(function, mix, code), |&found| found != code) {
                faults.push(format!(
                    "{scope}{}{mix:?} gives {code}, and for us {found:?}",
                    function.name
                ));
            }
        }
    }
    faults
}

/// A kernel for each call that both take, among fewer types.
fn kernels(theirs: &Results, ours: &Results) -> Vec<Case> {
    let mut cases = Vec::new();
    for (call @ (function, mix), codes) in theirs {
        let is_compiled =
            mix.iter().all(|kind| TYPES[..TYPES_COMPILED[function.numbers]].contains(kind));
        let has = |scope: &&str| {
            codes.contains_key(scope)
                && ours.get(call).is_some_and(|codes| codes.contains_key(scope))
        };
        let scopes = Vec::from_iter(SCOPES[..2].iter().copied().filter(has));
        // We add no overload to CUDA's own functions, so their other calls only convert arguments.
        let is_overloaded = scopes.len() > 1 && !function.has_one_form()
            || ["min", "max"].contains(&&*function.name);
        let is_own_form = |own: &str| mix.iter().all(|kind| *kind == own);
        let is_needed = is_overloaded
            || is_own_form("float")
            || is_own_form("double") && !function.has_one_form();
        if is_compiled && is_needed && !scopes.is_empty() {
            cases.push(function.of_code(mix, &scopes, codes[scopes[0]] == VOID));
        }
    }
    cases
}

/// The instructions, less the offsets in the table of addresses, which depend on the other kernels.
fn instructions(image: &KernelImage) -> Vec<u128> {
    const LOADS_OF_CONSTANTS: [u128; 2] = [0xab9, 0xb82];
    const TABLE_OF_ADDRESSES: u128 = 4;
    let placeless = |bytes: &[u8]| {
        let instruction = u128::from_le_bytes(bytes.try_into().unwrap());
        let (opcode, bank) = (instruction & 0xfff, instruction >> 54 & 0x1f);
        let reads_table = LOADS_OF_CONSTANTS.contains(&opcode) && bank == TABLE_OF_ADDRESSES;
        if reads_table { instruction & !(0xffff << 38) } else { instruction }
    };
    image.code.chunks(16).map(placeless).collect()
}

fn wrong_code(cases: &[Case], theirs: &Outcome, ours: &Outcome) -> Vec<String> {
    let (expected, found) = (kernel_images(&theirs.cubin), kernel_images(&ours.cubin));
    let differs = |number: &&usize| {
        let name = format!("kernel_{number}");
        instructions(&expected[&name]) != instructions(&found[&name])
    };
    let differing = ours.compiled.iter().filter(differs).map(|&number| cases[number].text.clone());
    differing.chain(ours.errors.values().cloned()).collect()
}

#[test]
fn every_maths_function_gives_nvccs_type_and_code_for_every_mix_of_arguments() {
    for release in judges() {
        let functions = functions(&release);
        assert!(functions.len() > 180, "only {} functions were found", functions.len());
        let calls = Vec::from_iter(
            functions.iter().flat_map(|function| SCOPES.map(|scope| (function, scope))),
        );
        let tables = Vec::from_iter(calls.iter().map(|(function, scope)| function.of_types(scope)));
        // Empty tables are enough to learn which names are not declared.
        let (bare, full) =
            (including("algorithm cmath") + &mixing_macros(false), mixing_macros(true));
        let undeclared = by_nvcc(&release, &bare, &tables, &BTreeSet::new()).refused();
        let lacking = &undeclared | &by_us(&release, &bare, &tables, &undeclared).refused();
        // With nvcc, CCCL changes nothing of the host's library.
        let theirs = results(
            &calls,
            &by_nvcc(&release, &(including("cmath") + &full), &tables, &undeclared),
        );

        let mut compiled = None;
        for (turn, (setting, head)) in heads().into_iter().enumerate() {
            let setting = format!("{setting} with CUDA {}", release.name);
            // Each order of CCCL gets one way to name the functions.
            let scopes = if turn == 0 { &SCOPES[..] } else { &SCOPES[turn - 1..turn] };
            let mut skipped = lacking.clone();
            skipped.extend((0..calls.len()).filter(|&number| !scopes.contains(&calls[number].1)));
            let ours =
                results(&calls, &by_us(&release, &(head.clone() + &full), &tables, &skipped));
            assert_none(&wrong_types(&theirs, &ours, scopes), &setting);

            let (cases, their_code) = compiled.get_or_insert_with(|| {
                let cases = kernels(&theirs, &ours);
                let code = by_nvcc(&release, &including("cmath"), &cases, &BTreeSet::new());
                assert!(code.compiled.len() > 400, "{:?}", code.errors);
                (cases, code)
            });
            // Code takes long to make, so CCCL gets a fifth of the kernels, in one order.
            if turn > 1 {
                continue;
            }
            let mut skipped = their_code.refused();
            skipped.extend((0..cases.len()).filter(|number| turn > 0 && number % 5 != turn));
            assert_none(
                &wrong_code(cases, their_code, &by_us(&release, &head, cases, &skipped)),
                &setting,
            );
        }
    }
}
