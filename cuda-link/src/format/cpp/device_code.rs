//! The device code as `cicc`'s front end lists it: C, with a function for each mangled name.

use std::collections::{BTreeSet, HashMap};

use super::entity::{Entity, ModuleId, Scope, is_numbered};
use super::statement::{Form, Statement, statements};
use super::tokens::{Tokens, is_in_string, line_start};
use crate::bulk;
use crate::exec::cores;

/// What the optimiser turned out to treat by all its users, each with a user whose PTX has it: a
/// function that stays a call, or data whose alignment it may have raised.
pub(crate) type Ties = BTreeSet<(String, String)>;

/// The functions, variables and types of one source, each with the others that it uses.
pub(crate) struct DeviceCode {
    pub(crate) entities: Vec<Entity>,
    /// The functions and variables, by their names.
    named: HashMap<String, usize>,
    users: Vec<Vec<usize>>,
}

/// Kernels whose code may depend on each other, and on no other kernel.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Group {
    pub(crate) kernels: Vec<String>,
    /// Its kernels, and what no kernel reaches but shares something with them.
    pub(crate) roots: Vec<usize>,
}

const UNKNOWN: &str = "its device code is not understood";

impl DeviceCode {
    /// The error says why the kernels can't be taken apart.
    pub(crate) fn read(text: &[u8], id: &ModuleId, threads: usize) -> Result<Self, &'static str> {
        let statements = statements(text).ok_or(UNKNOWN)?;
        check_numbering(text, &statements)?;
        let scope = Scope::new(text, &statements);
        let batches = Vec::from_iter(scope.members.chunks(256));
        let read = |batch: &&[Vec<usize>]| {
            Ok(Vec::from_iter(batch.iter().map(|places| scope.read(places, id))))
        };
        let entities = cores::map(&batches, threads, read).map_err(|_| UNKNOWN)?;
        let mut entities = Vec::from_iter(entities.into_iter().flatten());
        part_from_launchers(&mut entities);
        let (mut named, mut users) = (HashMap::new(), vec![Vec::new(); entities.len()]);
        for (index, entity) in entities.iter().enumerate() {
            if matches!(statements[entity.position].form, Form::Function | Form::Variable) {
                named.insert(entity.name.clone(), index);
            }
            entity
                .uses
                .iter()
                .filter(|&&used| used != index)
                .for_each(|&used| users[used].push(index));
        }
        Ok(Self { entities, named, users })
    }

    pub(crate) fn kernels(&self) -> impl Iterator<Item = &str> {
        self.entities.iter().filter(|entity| entity.is_kernel).map(|kernel| kernel.name.as_str())
    }

    /// The function or variable of this name.
    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        self.named.get(name).copied()
    }

    /// Where a function is defined or a variable is first declared, as a number to sort by.
    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        Some(self.entities[self.find(name)?].position)
    }

    /// Whether a variable that has this alignment in PTX may have been declared with less.
    pub(crate) fn may_be_raised(&self, name: &str, alignment: u64) -> bool {
        alignment > self.find(name).and_then(|found| self.entities[found].alignment).unwrap_or(1)
    }

    /// `roots` and all that they use, the nearest first.
    pub(crate) fn reach(&self, roots: &[usize]) -> Vec<usize> {
        walk(self.entities.len(), roots, &|entity| &self.entities[entity].uses)
    }

    /// The kernels in groups, in the order of the source. The optimiser treats variables and
    /// functions that stay calls by all their users, so those that reach one of them, or each other,
    /// are in one group. The last group has no kernel, and holds all that is left.
    pub(crate) fn groups(&self, ties: &Ties) -> Vec<Group> {
        let all = || 0..self.entities.len();
        let mut roots = Vec::from_iter(all().filter(|&entity| self.entities[entity].is_kernel));
        roots.sort_by_key(|&kernel| self.entities[kernel].position);
        let (kernels, reached) = (roots.len(), BTreeSet::from_iter(self.reach(&roots)));
        roots.extend(
            all().filter(|left| self.entities[*left].is_defined && !reached.contains(left)),
        );
        let numbers: HashMap<usize, usize> = roots.iter().copied().zip(0..).collect();
        let mut leaders = Vec::from_iter(0..roots.len());
        for knot in self.knots(ties) {
            let users = walk(self.entities.len(), &knot, &|entity| &self.users[entity]);
            let met = BTreeSet::from_iter(
                users.iter().filter_map(|user| Some(leaders[*numbers.get(user)?])),
            );
            if let (Some(&lowest), 2..) = (met.first(), met.len()) {
                let joining = leaders.iter_mut().filter(|leader| met.contains(leader));
                joining.for_each(|leader| *leader = lowest);
            }
        }
        let mut groups = vec![Group { kernels: Vec::new(), roots: Vec::new() }; kernels + 1];
        for (number, (root, leader)) in roots.into_iter().zip(leaders).enumerate() {
            let group = &mut groups[leader.min(kernels)];
            group.kernels.extend((number < kernels).then(|| self.entities[root].name.clone()));
            group.roots.push(root);
        }
        let rest = groups.pop();
        groups.into_iter().filter(|group| !group.roots.is_empty()).chain(rest).collect()
    }

    /// Sets of entities, such that all who reach any of a set belong together.
    fn knots(&self, ties: &Ties) -> Vec<Vec<usize>> {
        let such = |is_so: fn(&Entity) -> bool| {
            (0..self.entities.len()).filter(move |&entity| is_so(&self.entities[entity]))
        };
        let mut tied: HashMap<&str, Vec<usize>> = HashMap::new();
        for (name, kernel) in ties {
            let knot = tied.entry(name).or_insert_with(|| match self.find(name) {
                Some(entity) => vec![entity],
                // A caller counts even if the call is removed later, and any of these may be one.
                None if name.starts_with("__internal_") => {
                    such(|entity| entity.is_double_maths).collect()
                }
                None => Vec::new(),
            });
            knot.extend(self.find(kernel));
        }
        such(|entity| entity.binds).map(|entity| vec![entity]).chain(tied.into_values()).collect()
    }
}

/// `starts` and all that they lead to among `count` entities, the nearest first.
fn walk<'a>(count: usize, starts: &[usize], next: &dyn Fn(usize) -> &'a [usize]) -> Vec<usize> {
    let (mut is_seen, mut order) = (vec![false; count], Vec::new());
    let (mut found, mut done) = (starts, 0);
    loop {
        order
            .extend(found.iter().filter(|&&entity| !std::mem::replace(&mut is_seen[entity], true)));
        let Some(&entity) = order.get(done) else { return order };
        (found, done) = (next(entity), done + 1);
    }
}

/// The front end lists the host's nested lambdas too, as functions that no device code calls. They
/// give no code, so of a kernel that they launch only the fact that it is named can count.
fn part_from_launchers(entities: &mut [Entity]) {
    let all = 0..entities.len();
    let stays = |entity: &usize| entities[*entity].is_defined && !entities[*entity].is_droppable;
    let roots = Vec::from_iter(all.clone().filter(stays));
    let live = BTreeSet::from_iter(walk(entities.len(), &roots, &|entity| &entities[entity].uses));
    let mut launched = BTreeSet::new();
    for dead in all.filter(|entity| !live.contains(entity)) {
        let uses = std::mem::take(&mut entities[dead].uses).into_iter();
        let (kernels, others): (Vec<_>, _) = uses.partition(|&used| entities[used].is_kernel);
        entities[dead].uses = others;
        launched.extend(kernels);
    }
    for kernel in launched {
        entities[kernel].digest = blake3::hash(&entities[kernel].digest).into();
    }
}

/// Refuses what makes the code of one kernel depend on all that came before it.
fn check_numbering(text: &[u8], statements: &[Statement]) -> Result<(), &'static str> {
    let is_unnamed_state = |found: &Statement| {
        let is_data = found.form == Form::Variable && found.is_definition;
        is_data && is_numbered(found.name) && !found.head(text).any(|word| word == b"const")
    };
    let is_in_assembly = |at: usize| {
        let mut before = Tokens::from(&text[..at], line_start(text, at));
        is_in_string(text, at) && before.any(|token| token.starts_with(b"__asm"))
    };
    if statements.iter().any(is_unnamed_state) {
        Err("it has a variable without a name")
    } else if bulk::find_iter(text, "%=").any(is_in_assembly) {
        Err("its assembly numbers its labels with %=")
    } else {
        Ok(())
    }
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

    fn read(code: &str) -> Result<DeviceCode, &'static str> {
        DeviceCode::read(code.as_bytes(), &ModuleId::new("_id"), 1)
    }

    fn groups(code: &DeviceCode, ties: &[(&str, &str)]) -> Vec<String> {
        let ties = ties.iter().map(|&(name, kernel)| (name.into(), kernel.into())).collect();
        code.groups(&ties).iter().map(|group| group.kernels.concat()).collect()
    }

    #[test]
    fn kernels_that_share_memory_or_a_call_are_one_group() {
        let code = read(CODE).unwrap();
        assert_eq!(groups(&code, &[]), ["ac", "b", "d", ""]);
        assert_eq!(groups(&code, &[("rare", "d")]), ["ac", "bd", ""]);
        assert_eq!(groups(&code, &[("$str", "a"), ("$str", "d")]), ["acd", "b", ""]);
        let positions = ["scratch", "pointer", "sum", "a", "P"].map(|name| code.position(name));
        assert_eq!(positions, [Some(5), Some(7), Some(8), Some(10), None]);
    }

    #[test]
    fn kernels_that_reach_one_variable_are_one_group_unless_it_is_constant() {
        let count = |variable: &str| {
            let code = format!(
                "static {variable};\n__global__ void a(void){{ _ZZv; v; }} __global__ void b(void){{ _ZZv; v; }}"
            );
            groups(&read(&code).unwrap(), &[]).len() - 1
        };
        let written = [
            "__device__ int _ZZv",
            "__device__ int v[2]",
            "__device__ const char *v",
            "__device__ int *const _ZZv",
        ];
        assert_eq!(written.map(count), [1; 4]);
        assert_eq!(["__device__ const int _ZZv[1] = {1}", "__constant__ int v"].map(count), [2; 2]);
    }

    #[test]
    fn a_launcher_that_no_kernel_calls_is_apart_from_its_kernels() {
        let with =
            |head: &str| read(&format!("{CODE}\n{head} void launch(void){{ b; d; }}")).unwrap();
        let (plain, dead) = (read(CODE).unwrap(), with("___device__(static __no_sc__) __inline__"));
        assert_eq!(groups(&dead, &[]), ["ac", "b", "d", ""]);
        assert_eq!(groups(&with("___device__(extern __no_sc__)"), &[]), ["ac", "bd", ""]);
        let digest = |code: &DeviceCode, name| code.entities[code.find(name).unwrap()].digest;
        assert_eq!(
            ["a", "b"].map(|name| digest(&plain, name) == digest(&dead, name)),
            [true, false]
        );
    }

    #[test]
    fn what_the_compiler_numbers_across_kernels_is_refused() {
        let is_read = |more: &str| read(&format!("{CODE}\n{more}")).is_ok();
        assert!(is_read("static __device__ const char __T0[2] = \"a\";"));
        assert!(!is_read("static __device__ int __T0 = 1;"));
        assert!(!is_read("void f(void){ __asm volatile(\"L%=:\"); }"));
    }

    #[test]
    fn a_digest_has_neither_lines_nor_counts_nor_the_files_name() {
        let digest = |body: &str, id: &str| {
            let code = format!("__global__ void k(void){{ {body} }}");
            DeviceCode::read(code.as_bytes(), &ModuleId::new(id), 1).unwrap().entities[0].digest
        };
        let body = "__T1 = __cuda_local_var_7_2_const_x + __T2; _ZN12_INTERNAL_id1fEv(- -__T1);";
        let moved = "__T5 =\n# 9 \"b.cu\"\n__cuda_local_var_9_4_const_x + __T3; \
            _ZN15_INTERNAL_other1fEv(- -__T5);";
        assert_eq!(digest(body, "_id"), digest(moved, "_other"));
        for (old, new) in [("(- -__T1", "(- -__T2"), ("- -", "--"), ("const_x", "const_y")] {
            assert_ne!(digest(body, "_id"), digest(&body.replace(old, new), "_id"), "{new}");
        }
    }

    #[test]
    fn a_variables_alignment_is_known_where_it_is_plain() {
        let code = read(
            "typedef unsigned short h; struct S { h a; char b; }; struct P { long *p; };
            static __constant__ struct S s[2]; static __constant__ unsigned u __attribute__((__aligned__(16)));
            static __constant__ struct P p;",
        );
        let code = code.unwrap();
        let raised = |name, bytes| code.may_be_raised(name, bytes);
        assert!(!raised("s", 2) && raised("s", 4) && !raised("u", 16) && raised("p", 8));
    }
}
