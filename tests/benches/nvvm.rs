//! What a probe costs, and what a compile or a library adds to the same calls made from C.

use std::ffi::{CStr, c_char};
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;
use cuda_link::link::Linker;
use cuda_link::nvvm::{Compiler, Probe};
use cuda_link::{Arch, Input};
use tests::Release;

type CompileInC = unsafe extern "C" fn(
    ir: *const u8,
    ir_size: usize,
    libdevice: *const u8,
    libdevice_size: usize,
    count: i32,
    options: *const *const c_char,
    out: *mut u8,
    room: usize,
) -> usize;

fn probing(criterion: &mut Criterion, release: &Release) {
    let library = Probe::find(&release.toolchain()).expect("libNVVM");
    let ask = |option: &str| library.supports(black_box(option)).expect("an answer");
    let mut group = criterion.benchmark_group("probe");
    group.bench_function("remembered", |bencher| bencher.iter(|| ask("-numba-debug")));
    // An accepted option costs most: only then is the module read.
    let mut options = (32..).map(|count| format!("-maxreg={count}"));
    group.bench_function("new", |bencher| {
        bencher.iter(|| assert!(ask(&options.next().expect("an endless supply"))));
    });
}

/// A module of `count` kernels that call libdevice.
fn module(count: usize) -> String {
    let one = std::fs::read_to_string(tests::input("unpinned-kernel.ll")).expect("the kernel");
    let body = &one[one.find("define").expect("a function")..=one.find('}').expect("its end")];
    let more = (2..=count).map(|index| {
        let name = format!("@grow{index}");
        let node = format!("!{index} = !{{void (double*)* {name}, !\"kernel\", i32 1}}");
        format!("{}\n!nvvm.annotations = !{{!{index}}}\n{node}\n", body.replace("@grow", &name))
    });
    format!("{one}{}", String::from_iter(more))
}

/// PTX with its NUL, from `text` and a library that is added lazily.
fn plainly(in_c: CompileInC, text: &str, library: &[u8], options: &[&CStr]) -> Vec<u8> {
    let (ir, flags) =
        (format!("{text}\0"), Vec::from_iter(options.iter().map(|option| option.as_ptr())));
    let mut out = Vec::<u8>::with_capacity(4 << 20);
    // SAFETY: each pointer comes with its buffer's size, and the result's bytes were written.
    unsafe {
        let (lazy, lazy_size, count) = (library.as_ptr(), library.len(), flags.len() as i32);
        let (flags, place, room) = (flags.as_ptr(), out.as_mut_ptr(), out.capacity());
        out.set_len(in_c(ir.as_ptr(), text.len(), lazy, lazy_size, count, flags, place, room));
    }
    out
}

fn linking_nvshmem(release: &Release, in_c: CompileInC) {
    let text = std::fs::read_to_string(tests::input("compilers/shmem.ll")).expect("the caller");
    let library = Input::read(release.nvshmem()).expect("NVSHMEM's bitcode");
    let theirs = || {
        let mut ptx =
            plainly(in_c, &text, library.bytes(), &[c"-arch=compute_90", c"-nvvm-latest"]);
        ptx.pop();
        release.run_ptxas(&["-arch=sm_90"], &Input::new("put.ptx", ptx))
    };
    let linker = Linker::new(Arch::SM_90).toolchain(&release.toolchain());
    let linker = linker.input(Input::new("shmem.ll", text.clone())).library(library.clone());
    let ours = || linker.link().expect("a cubin").into_bytes();
    assert_eq!(tests::kernel_shapes(&ours()), tests::kernel_shapes(&theirs()));
    let (time, ratio) = (tests::measure::milliseconds(theirs), ratio(ours, theirs));
    println!("NVSHMEM: cuda-link takes {ratio:.3} of the {time:.0} ms of a lazy add and ptxas");
}

fn compiling(criterion: &mut Criterion, release: &Release, in_c: CompileInC, kernels: usize) {
    let text = module(kernels);
    let libdevice = std::fs::read(release.libdevice()).expect("libdevice");
    let theirs = || plainly(in_c, &text, &libdevice, &[c"-arch=compute_90"]);
    let compiler = Compiler::new(Arch::SM_90).toolchain(&release.toolchain());
    let compiler = compiler.input(Input::new("module", text.clone()));
    let ours = || compiler.compile().expect("PTX").into_bytes();
    assert!(theirs().strip_suffix(&[0]) == Some(&ours()), "both give the same PTX");

    let name = format!("compile {kernels} kernels");
    let mut group = criterion.benchmark_group(&name);
    group.sample_size(20);
    group.bench_function("from C", |bencher| bencher.iter(theirs));
    group.bench_function("cuda-link", |bencher| bencher.iter(ours));
    group.finish();
    println!("{name}: cuda-link takes {:.3} of C's time", ratio(ours, theirs));
}

/// The median over pairs of runs, which cancels what else the machine is doing.
fn ratio(ours: impl Fn() -> Vec<u8>, theirs: impl Fn() -> Vec<u8>) -> f64 {
    let time = |run: &dyn Fn() -> Vec<u8>| {
        let start = Instant::now();
        black_box(run());
        start.elapsed().as_secs_f64()
    };
    let (start, mut ratios) = (Instant::now(), Vec::new());
    while start.elapsed() < Duration::from_secs(8) {
        ratios.push(time(&ours) / time(&theirs));
    }
    ratios.sort_by(f64::total_cmp);
    ratios[ratios.len() / 2]
}

/// Builds the C caller for this release's libNVVM, and lends it to `work`.
fn with_caller(release: &Release, work: impl FnOnce(CompileInC)) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let (path, nvvm) = (folder.path().join("libcaller.so"), release.nvvm().display().to_string());
    tests::build_library("nvvm-caller.c", &path, &["-O2", &nvvm]);
    // SAFETY: both libraries are known, and `compile` has this signature. libNVVM is loaded first,
    // so that ours gets the same copy.
    unsafe {
        let _nvvm = libloading::Library::new(&nvvm).expect("libNVVM");
        let caller = libloading::Library::new(&path).expect("the C caller");
        work(*caller.get::<CompileInC>(c"compile").expect("its function"));
    }
}

fn main() {
    // In a process of its own, because the loader gives the C caller whichever libNVVM came first.
    if std::env::args().any(|argument| argument == "nvshmem") {
        let Some(release) = tests::release("13.5") else { return };
        return with_caller(&release, |in_c| linking_nvshmem(&release, in_c));
    }
    let Some(release) = tests::release("13.0") else { return };
    let mut criterion = Criterion::default().configure_from_args();
    probing(&mut criterion, &release);
    with_caller(&release, |in_c| {
        for kernels in [1, 50] {
            compiling(&mut criterion, &release, in_c, kernels);
        }
    });
    criterion.final_summary();
    let mut again = std::process::Command::new(std::env::current_exe().expect("its own path"));
    assert!(again.arg("nvshmem").status().expect("a second process").success());
}
