//! What a kernel loses when libdevice joins its PTX, and not its IR.

use cuda_link::link::Linker;
use cuda_link::nvvm::Compiler;
use cudarc::driver::{LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use tests::measure::{medians_in_turn, milliseconds};

use crate::contestant::Arena;
use crate::print_header;

const THREADS: u32 = 1 << 24;

pub(crate) fn run(arena: &Arena) {
    let Some(context) = arena.has_gpu.then(tests::gpu).flatten() else { return };
    let ir = tests::sample("compilers/sines.ll");
    let calls = Compiler::new(arena.arch).input(ir.clone()).libdevice(false).compile();
    let inputs = [ir, calls.expect("PTX").into_input("sines.ptx")];
    let linked = inputs.map(|input| Linker::new(arena.arch).input(input).link().expect("a link"));
    let mut timers = linked.each_ref().map(|linked| {
        let module =
            context.load_module(Ptx::from_binary(linked.bytes().into())).expect("a module");
        let (kernel, stream) =
            (module.load_function("sines").expect("it"), context.default_stream());
        let mut values = stream.clone_htod(&vec![1_f32; THREADS as usize]).expect("room");
        let config = LaunchConfig {
            grid_dim: (THREADS / 256, 1, 1),
            block_dim: (256, 1, 1),
            shared_mem_bytes: 0,
        };
        move || {
            milliseconds(|| {
                // SAFETY: the kernel takes one value for each thread.
                unsafe { stream.launch_builder(&kernel).arg(&mut values).launch(config) }
                    .expect("a launch");
                stream.synchronize().expect("its end");
            })
        }
    });
    let times =
        medians_in_turn(31, timers.each_mut().map(|timer| timer as &mut dyn FnMut() -> f64));
    print_header(&["`sinf` from", "Registers", "Run time", "Against inlined"]);
    for ((name, linked), time) in ["IR, inlined", "PTX, called"].iter().zip(&linked).zip(times) {
        let (registers, ratio) = (linked.kernels()[0].registers(), time / times[0]);
        println!("| {name} | {registers} | {time:.2} ms | {ratio:.2}x |");
    }
}
