//! Futures, on an executor of a few lines.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use cuda_link::{Task, nvrtc, nvvm};

use super::*;

fn block_on<T: Send + 'static>(mut task: Task<T>) -> cuda_link::Result<T> {
    struct Unpark(std::thread::Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    // The second waker must replace this one.
    let mut waker = Waker::noop().clone();
    for turn in 0.. {
        if let Poll::Ready(result) = Pin::new(&mut task).poll(&mut Context::from_waker(&waker)) {
            return result;
        }
        match turn {
            0 => waker = Arc::new(Unpark(std::thread::current())).into(),
            _ => std::thread::park(),
        }
    }
    unreachable!()
}

#[test]
fn each_kind_of_work_gives_what_its_blocking_form_gives() {
    let release = need!(release("13.0"));
    let linker = linker(&release).inputs(tests::answer_ptx());
    assert!(block_on(linker.link_async()).unwrap().bytes() == linker.link().unwrap().bytes());
    let program = block_on(linker.program_async()).unwrap();
    assert_eq!(kernel_names(&block_on(program.kernel_async("answer")).unwrap()), ["answer"]);
    refused(block_on(program.kernel_async("absent")), ErrorKind::InvalidArgument, &["absent"]);

    let ir = nvvm::Compiler::new(Arch::SM_90)
        .toolchain(&release.toolchain())
        .input(sample("nvvm/twice.ll"));
    assert_eq!(block_on(ir.compile_async()).unwrap().bytes(), ir.compile().unwrap().bytes());
    let cpp = nvrtc::Compiler::new(Arch::SM_90).toolchain(&release.toolchain());
    let cpp = cpp.input(Input::cuda_cpp("k.cu", "oops"));
    assert_eq!(block_on(cpp.compile_async()).unwrap_err(), cpp.compile().unwrap_err());
}

#[test]
fn dropping_a_future_kills_its_compiler_and_spoils_nothing() {
    let release = need!(release("13.0"));
    for is_on_demand in [false, true] {
        let scratch = Scratch::new();
        let hangs_once = "[ -e $here/child ] || { sleep 1000 & echo $! > $here/child; wait; }";
        let linker = linker_with(&release, wrapped_ptxas(&scratch, &release, hangs_once));
        let linker = linker.input(whole_answer()).cache(&Cache::in_memory());
        let program = linker.program().unwrap();
        let task =
            || if is_on_demand { program.kernel_async("answer") } else { linker.link_async() };

        let mut first = task();
        assert!(Pin::new(&mut first).poll(&mut Context::from_waker(Waker::noop())).is_pending());
        let child = noted_process(&scratch, "child");
        drop(first);
        wait_until("the compiler ends", || !processes::is_running(child));
        assert_eq!(kernel_names(&block_on(task()).unwrap()), ["answer"]);
    }
}

#[test]
fn a_panic_in_the_callers_code_reaches_the_caller() {
    let linker = linker(&need!(release("13.0"))).input(whole_answer());
    let task = linker.on_progress(|_| panic!("from the observer")).link_async();
    let panic = std::panic::catch_unwind(|| block_on(task)).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"from the observer"));
}
