//! Each limit allows its own value, and refuses one more.

use cuda_link::{ErrorKind, Input, Limits};

use crate::samples::*;

#[track_caller]
fn is_the_edge(inputs: &[Input], edge: usize, setter: &str, set: fn(Limits, usize) -> Limits) {
    let Some(release) = tests::release("13.0") else { return };
    let link = |limit| {
        linker(&release).inputs(inputs.to_vec()).limits(set(Limits::default(), limit)).link()
    };
    link(edge).unwrap();
    let error = link(edge - 1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::LimitExceeded, "{error}");
    assert!(error.fix().unwrap().contains(&format!("`Limits::max_{setter}`")), "{error}");
}

fn modules() -> [Input; 2] {
    [stock("kernel.ptx"), stock("twice.ptx")]
}

#[test]
fn input_size() {
    let largest = stock("kernel.ptx").bytes().len();
    is_the_edge(&modules(), largest, "input_size", |limits, n| limits.max_input_size(n as u64));
}

#[test]
fn input_count() {
    is_the_edge(&modules(), 2, "input_count", Limits::max_input_count);
    is_the_edge(
        &[archive("a.a", &modules().each_ref())],
        2,
        "input_count",
        Limits::max_input_count,
    );
}

#[test]
fn decompressed_size() {
    let Some(release) = tests::release("13.0") else { return };
    let image = cubin(&release, "-c -arch=sm_90", &stock("twice.ptx"));
    let packed = [fatbin(&release, "a.fatbin", "--compress-all", &[("90", &image)])];
    let set = |limits: Limits, n| limits.max_decompressed_size(n as u64);
    is_the_edge(&packed, image.bytes().len(), "decompressed_size", set);
}

#[test]
fn nesting() {
    let Some(nvcc) = Nvcc::of("13.0") else { return };
    let nested = [archive("outer.a", &[&archive("inner.a", &[&nvcc.file("callee.o")])])];
    is_the_edge(&nested, 4, "nesting", |limits, n| limits.max_nesting(n as u32));
}
