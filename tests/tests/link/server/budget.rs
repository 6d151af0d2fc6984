//! What requests may use together.

use cuda_link::{Budget, Worker, nvrtc, nvvm};

use super::*;

fn own_children() -> Vec<u32> {
    processes::children(std::process::id())
}

#[test]
fn workers_of_every_kind_and_ptxas_share_the_processes() {
    let release = need!(release("13.0"));
    if !in_own_process(|_| {}) {
        return;
    }
    Budget::current().max_jobs(8).max_processes(3).apply();
    let (toolchain, workers) = (&release.toolchain(), [tests::worker(), tests::worker()]);
    let request = |index: usize| {
        let (worker, source) =
            (&workers[index % 2], Input::cuda_cpp("k.cu", "__global__ void k() {}"));
        let ir = nvvm::Compiler::new(Arch::SM_90).input(sample("unpinned-kernel.ll"));
        match index % 4 {
            0 => ir.toolchain(toolchain).worker(worker).compile().map(drop),
            1 => nvrtc::Compiler::new(Arch::SM_90)
                .input(source)
                .toolchain(toolchain)
                .worker(worker)
                .compile()
                .map(drop),
            2 => linker(&release).inputs(tests::answer_ptx()).worker(worker).link().map(drop),
            _ => linker(&release).input(whole_answer()).link().map(drop),
        }
    };
    let (results, most) = processes::watch(|| own_children().len(), || together(32, request));
    assert_eq!((results, most), (vec![Ok(()); 32], 3));
    drop(workers);
    assert_eq!(own_children(), [0; 0]);
}

#[test]
fn twelve_modules_link_within_the_memory_of_two() {
    let release = need!(release("13.0"));
    if !in_own_process(|_| {}) {
        return;
    }
    const KIB: u64 = 90 << 10;
    Budget::current().max_jobs(12).max_memory_bytes(KIB << 10).apply();
    let module = Input::read(tests::downloads().join("candle/affine.ptx")).unwrap();
    let modules = (0..12).map(|index| edited(&module, "affine_", &format!("affine{index}_")));
    let linker = linker(&release).inputs(modules).relocatable_code(true);
    let kib = || own_children().into_iter().map(processes::resident_kib).sum::<u64>();
    let link = || processes::watch(|| own_children().len(), || linker.link().unwrap());
    let ((linked, most), most_kib) = processes::watch(kib, link);
    assert_eq!((linked.kernels().len() % 12, most), (0, 2));
    assert!(most_kib <= KIB, "{most_kib} KiB");
}

#[test]
fn identical_requests_that_come_together_wait_for_one() {
    let linker = linker(&need!(release("13.0"))).input(whole_answer()).cache(&Cache::in_memory());
    // The others come while the first is at work.
    let linker = linker.on_progress(|_| std::thread::sleep(std::time::Duration::from_millis(100)));
    let hits = together(8, |_| usize::from(linker.link().unwrap().is_cached()));
    assert_eq!(hits.iter().sum::<usize>(), 7);
}

#[test]
fn a_test_can_be_its_own_worker() {
    Worker::hook();
    let linker = linker(&need!(release("13.0"))).worker(&Worker::current_exe().unwrap());
    let linked = linker.inputs(tests::answer_ptx()).link().unwrap();
    assert_eq!((kernel_names(&linked), linked.info_log()), (vec!["answer"], ""));
}

#[test]
fn an_undefined_symbol_that_is_certain_never_reaches_nvjitlink() {
    let (release, caller) = (need!(release("13.0")), sample("kernel.ptx"));
    let linker = linker(&release).input(edited(&sample("twice.ptx"), "twice", "other"));
    for caller in [relocatable(&release, Arch::SM_90, &caller), caller] {
        let result = linker.clone().input(caller.clone()).link();
        let error = refused(result, ErrorKind::UndefinedSymbol, &["`twice`"]);
        assert_eq!((error.input(), error.code()), (Some(caller.name()), None));
    }
    let head = ".version 8.0\n.target sm_75\n.address_size 64\n.extern .func absent();\n";
    let harmless = ".visible .func unused() { call absent; ret; } .visible .entry k() { ret; }";
    let linked = linker.input(Input::new("k.ptx", format!("{head}{harmless}"))).link();
    assert_eq!(kernel_names(&linked.unwrap()), ["k"]);
}
