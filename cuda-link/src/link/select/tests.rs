//! Cutting PTX, on modules that are made up from a model of who uses what.

use std::collections::BTreeSet;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Graph, View};
use crate::Input;
use crate::format::{Excerpt, Outline};

const VARIABLES: usize = 6;
const FUNCTIONS: usize = 5;

/// The variables that a body reads, and the functions that it calls.
#[derive(Clone, Debug)]
struct Body(BTreeSet<usize>, BTreeSet<usize>);

#[derive(Clone, Debug)]
struct Model {
    functions: Vec<Body>,
    kernels: Vec<Body>,
}

fn models() -> impl Strategy<Value = Model> {
    use prop::collection::{btree_set, vec};
    let body = || {
        (btree_set(0..VARIABLES, 0..2), btree_set(0..FUNCTIONS, 0..2))
            .prop_map(|(variables, calls)| Body(variables, calls))
    };
    (vec(body(), FUNCTIONS), vec(body(), 1..8))
        .prop_map(|(functions, kernels)| Model { functions, kernels })
}

/// Blanks and comments, which may hold what looks like code.
const GAP: &str = r#"( |\n|\t|//[ v0f1{}";]{0,5}\n|/\*[ v0f1{}";\n]{0,5}\*/){1,2}"#;

impl Model {
    /// With `gap` between words, and labels and strings numbered from `first`, as compilers do.
    fn ptx(&self, gap: &str, first: usize) -> String {
        let body = |Body(variables, calls): &Body, number: usize| {
            let reads =
                variables.iter().map(|index| format!("ld.global.u32 %r1 , [ v{index} ] ;\n"));
            let calls = calls.iter().map(|index| format!("call.uni f{index} , ( ) ;\n"));
            let (text, label) = (format!("$str${number}"), format!("$L__BB{number}_1"));
            let work = String::from_iter(reads.chain(calls));
            let start = format!(".reg .b64 %r<2> ; mov.u64 %r0 , {text} ;");
            (
                format!(".global .b8 {text}[1] = {{ 0 }} ;\n"),
                format!("( ) {{ {start}\n{label}:\n{work}bra {label} ; }}\n"),
            )
        };
        let mut text = String::from(".version 8.0\n.target sm_75\n.address_size 64\n");
        text.extend((0..VARIABLES).map(|index| format!(".global .u32 v{index} ;\n")));
        text.extend((0..FUNCTIONS).map(|index| format!(".func f{index} ( ) ;\n")));
        let functions =
            self.functions.iter().zip(0..).map(|(body, n)| (format!(".func f{n}"), body));
        let kernels = self.kernels.iter().zip(0..).map(|(body, n)| (format!(".entry k{n}"), body));
        for (number, (head, uses)) in (first..).zip(functions.chain(kernels)) {
            let (literal, body) = body(uses, number);
            text += &format!("{literal}{head} {body}");
        }
        text.replace(' ', gap)
    }

    fn variables_of(&self, kernel: usize) -> BTreeSet<usize> {
        let Body(mut variables, mut calls) = self.kernels[kernel].clone();
        for _ in 0..FUNCTIONS {
            for Body(more, callees) in calls.clone().iter().map(|&call| &self.functions[call]) {
                variables.extend(more);
                calls.extend(callees);
            }
        }
        variables
    }

    /// The kernels that are linked to this one by a chain of shared variables.
    fn group_of(&self, kernel: usize) -> BTreeSet<String> {
        let (all, mut group) = (0..self.kernels.len(), BTreeSet::from([kernel]));
        for _ in all.clone() {
            let state =
                BTreeSet::from_iter(group.iter().flat_map(|&member| self.variables_of(member)));
            group.extend(
                all.clone().filter(|&member| !self.variables_of(member).is_disjoint(&state)),
            );
        }
        group.iter().map(|member| format!("k{member}")).collect()
    }
}

fn outline(text: impl Into<Vec<u8>>) -> Option<Arc<Outline>> {
    Outline::read(&Input::new("input", text.into()), 1).map(Arc::new)
}

/// What the kernel `k0` reaches.
fn first_kernel(text: &str) -> Excerpt {
    let views = [View::Items(outline(text).unwrap())];
    let graph = Graph::new(&views);
    graph.excerpt(0, &graph.reach(&graph.kernel_nodes(&|name| name == "k0"))).unwrap()
}

fn line_of(text: &[u8], word: &str) -> usize {
    1 + String::from_utf8_lossy(text).lines().position(|line| line.contains(word)).unwrap()
}

#[test]
fn what_is_not_understood_has_no_outline() {
    let kernel = ".version 8.0 .target sm_75 .entry k() { ret; }";
    assert!(outline(kernel).is_some());
    assert!(outline(kernel.replace("sm_75", "sm_75, debug")).is_none());
    for more in [
        ".alias a, b;",
        ".section .debug_info { }",
        "\n#define k other\n",
        ".global .u32 v<3>;",
        ".global .u32 $cut0;",
        ".entry k() { ret; }",
        ".entry open() { {",
        "/* open",
        ".future thing;",
    ] {
        assert!(outline(format!("{kernel} {more}")).is_none(), "{more}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn kernels_are_grouped_exactly_by_the_variables_they_reach(model in models(), gap in GAP) {
        let views = [View::Items(outline(model.ptx(&gap, 0)).unwrap())];
        let graph = Graph::new(&views);
        let names = |group: &Vec<usize>| graph.kernels(group).map(String::from).collect();
        let groups: Vec<BTreeSet<String>> = graph.kernel_groups().iter().map(names).collect();
        let expected = BTreeSet::from_iter((0..model.kernels.len()).map(|kernel| model.group_of(kernel)));
        prop_assert_eq!(groups, Vec::from_iter(expected));
    }

    #[test]
    fn an_excerpt_has_the_variables_that_its_kernel_reaches(model in models(), gap in GAP) {
        let excerpt = first_kernel(&model.ptx(&gap, 0));
        let found = excerpt.items().filter_map(|item| item.name().strip_prefix('v')?.parse().ok());
        prop_assert_eq!(BTreeSet::<usize>::from_iter(found), model.variables_of(0));
    }

    #[test]
    fn other_kernels_comments_and_numbering_leave_its_text_alone(
        model in models(),
        comment in r#"/\*[ v0f1{}";]{0,5}\*/"#,
        first in 0..2000_usize,
    ) {
        let alone = Model { kernels: model.kernels[..1].to_vec(), ..model.clone() };
        let [among_others, alone] = [model.ptx(&comment, first), alone.ptx(" ", 0)];
        prop_assert_eq!(first_kernel(&among_others).canonical().0, first_kernel(&alone).canonical().0);
    }

    #[test]
    fn lines_lead_back_to_the_module(model in models(), gap in GAP) {
        let text = model.ptx(&gap, 0);
        let (excerpt, line) = (first_kernel(&text), line_of(text.as_bytes(), "k0"));
        let (canonical, lines) = excerpt.canonical();
        prop_assert_eq!(lines.original(line_of(&canonical, "k0")), Some(line));
        prop_assert_eq!(line_of(&excerpt.in_place(), "k0"), line);
    }

    #[test]
    fn a_damaged_module_has_no_outline_or_one_that_holds(
        model in models(),
        damage in prop::collection::vec((any::<prop::sample::Index>(), r#"[;{}()",=<#/* ]?"#), 1..4),
    ) {
        let mut text = model.ptx(" ", 0);
        for (place, letter) in damage {
            let at = place.index(text.len());
            text.replace_range(at..=at, &letter);
        }
        super::cut_check::cut(text.as_bytes());
    }
}
