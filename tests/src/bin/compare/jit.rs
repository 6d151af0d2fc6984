//! What a JIT pays for each source in a process that stays, beside plain NVRTC.

use std::path::PathBuf;

use cuda_link::link::Linker;
use cuda_link::{Input, Worker};
use tests::measure::milliseconds;
use tests::workload;

use crate::contestant::Arena;
use crate::sources::{numbered, print_row};
use crate::{plain_nvrtc, print_header};

const ONE_LINE: &str = "extern \"C\" __global__ void add(int* v) { v[threadIdx.x] += NUMBER; }";

pub(crate) fn run(arena: &Arena) {
    print_header(&["Case", "Peer", "Its time", "cuda-link", "Ratio"]);
    let text = |name| std::fs::read_to_string(tests::input(name)).expect("a source");

    let linker = Linker::new(arena.arch).worker(&Worker::current_exe().expect("the hook"));
    let time = |linker: &Linker, files: &[PathBuf]| {
        let link = |file| linker.clone().input(Input::read(file).expect("a source")).link();
        milliseconds(|| files.iter().for_each(|file| drop(link(file).expect("a cubin"))))
    };

    let small = numbered(arena, "line", ONE_LINE, 220);
    let (warming, timed) = small.split_at(20);
    time(&linker, warming);
    let theirs = plain_nvrtc::time(arena, &small) - plain_nvrtc::time(arena, warming);
    let each = |total: f64| total / timed.len() as f64;
    print_row("A kernel of one line", "NVRTC", each(theirs), each(time(&linker, timed)));

    // A bundle has no CUTLASS.
    let Some(folders) = workload::header_libraries() else { return };
    let linker = linker.include_folder(&folders[0]);
    let product = text("cpp/cutlass_gemm.cu");
    let opening = product.lines().filter(|line| line.starts_with("#include"));
    let light =
        Vec::from_iter(["#include <cute/tensor.hpp>"].into_iter().chain(opening).chain([ONE_LINE]));
    for (name, text) in [("one line", &light.join("\n")), ("a matrix product", &product)] {
        for (file, turn) in numbered(arena, name, text, 2).chunks(1).zip(["first", "second"]) {
            let case = format!("A {turn} source on CUTLASS, with {name}");
            print_row(&case, "NVRTC", plain_nvrtc::time(arena, file), time(&linker, file));
        }
    }
    let three = numbered(arena, "three", &(product + "PRODUCT(4) PRODUCT(5)"), 1);
    let alone = linker.precompiled_headers(false).jobs(1);
    let case = "Three CUTLASS kernels in one source, with one job";
    print_row(case, "NVRTC", plain_nvrtc::time(arena, &three), time(&alone, &three));
}
