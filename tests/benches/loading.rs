//! What discovery and lazy slots add to loading a library and calling it by hand.

use std::ffi::c_int;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use criterion::Criterion;
use cuda_dyn::catalog::{CUDART, NVJITLINK};
use cuda_dyn::{Library, Search};
use tests::Release;

cuda_dyn::table! {
    struct Tiny;
    fn tiny() -> c_int;
}

/// In milliseconds. Taking turns keeps the machine's drift, which is larger than the difference
/// that we are after, out of the comparison.
fn medians_in_turn<const N: usize>(jobs: [&dyn Fn(); N]) -> [f64; N] {
    const ROUNDS: usize = 301;
    let mut times = [const { Vec::new() }; N];
    for _ in 0..ROUNDS {
        for (job, times) in jobs.iter().zip(&mut times) {
            let start = Instant::now();
            job();
            times.push(start.elapsed());
        }
    }
    times.map(|mut times| times.select_nth_unstable(ROUNDS / 2).1.as_secs_f64() * 1e3)
}

/// The wheels are found as a user's would be: through `VIRTUAL_ENV`, with no explicit choice.
fn finding_and_loading(criterion: &mut Criterion, release: &Release) {
    let find = || Search::new().find(&NVJITLINK).expect("nvJitLink");
    let path = find().path().to_owned();
    assert_eq!(find().release(), Some(release.version));
    // SAFETY: this is NVIDIA's library.
    let open = || drop(unsafe { libloading::Library::new(&path) }.expect("it loads"));
    let [known, found] = medians_in_turn([&open, &|| drop(find().load().expect("it loads"))]);
    println!(
        "dlopen of nvJitLink's known path {known:.2} ms, find and load {found:.2} ms: {:+.2} ms, {:.3}x",
        found - known,
        found / known,
    );
    let mut group = criterion.benchmark_group("find");
    group.bench_function("nvJitLink", |bencher| bencher.iter(find));
    group.bench_function("nvJitLink that suits the driver", |bencher| {
        bencher.iter(|| Search::new().find_set([&NVJITLINK]).expect("nvJitLink"));
    });
    group.bench_function("cudart and its release", |bencher| {
        bencher.iter(|| Search::new().find(&CUDART).expect("cudart").release());
    });
}

fn calling(criterion: &mut Criterion, folder: &Path) {
    let path = folder.join("libtiny.so");
    tests::build_library("named.c", &path, &["-O2", "-DNAME=tiny"]);
    // SAFETY: the library is our own, and has only `int tiny(void)`.
    let (table, pointer) = unsafe {
        let library = Library::open(&path).expect("it loads");
        let address = library.address(c"tiny").expect("its function").as_ptr();
        (
            Tiny::new(library),
            std::mem::transmute::<*mut _, unsafe extern "C" fn() -> c_int>(address),
        )
    };
    let mut group = criterion.benchmark_group("call");
    // SAFETY: `table` keeps the library loaded.
    group.bench_function("function pointer", |b| b.iter(|| unsafe { black_box(pointer)() }));
    group.bench_function("slot", |bencher| {
        // SAFETY: the function has no requirements.
        bencher.iter(|| black_box(&table).tiny().map_or(-1, |tiny| unsafe { tiny.call() }));
    });
}

fn main() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let release = tests::release("13.0");
    if let Some(release) = &release {
        let python = folder.path().join("lib/python3.13");
        std::fs::create_dir_all(&python).expect("a virtual environment");
        #[cfg(unix)]
        std::os::unix::fs::symlink(&release.root, python.join("site-packages"))
            .expect("its wheels");
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var("VIRTUAL_ENV", folder.path()) };
    }
    let mut criterion = Criterion::default().configure_from_args();
    if let Some(release) = &release {
        finding_and_loading(&mut criterion, release);
    }
    calling(&mut criterion, folder.path());
    criterion.final_summary();
}
