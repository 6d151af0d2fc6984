//! Kernels that were compiled apart behave as those of the whole module do.

use std::collections::BTreeMap;
use std::sync::Arc;

use cuda_link::link::{Linked, Linker};
use cuda_link::{Arch, Input};
use cudarc::driver::sys::{self, CUfunction_attribute as Attribute};
use cudarc::driver::{CudaContext, CudaModule, DevicePtr, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use tests::{gpu, heavy_kernels};

const THREADS: usize = 64;

/// Each kernel's values, its static shared memory and the most dynamic shared memory it may have.
type Results = BTreeMap<String, (Vec<u32>, [i32; 2])>;

fn linker(input: &Input) -> Linker {
    Linker::new(Arch::current().unwrap()).input(input.clone())
}

fn load(context: &Arc<CudaContext>, linked: &Linked) -> Arc<CudaModule> {
    context.load_module(Ptx::from_binary(linked.bytes().into())).unwrap()
}

fn texture_of(address: sys::CUdeviceptr) -> sys::CUtexObject {
    // SAFETY: zero is a valid value of each field but the two that are set, and the address is
    // that of `THREADS` numbers on the GPU.
    unsafe {
        let mut resource = std::mem::MaybeUninit::<sys::CUDA_RESOURCE_DESC>::zeroed();
        let pointer = resource.as_mut_ptr();
        (*pointer).resType = sys::CUresourcetype::CU_RESOURCE_TYPE_LINEAR;
        let linear = &raw mut (*pointer).res.linear;
        (*linear).format = sys::CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32;
        ((*linear).devPtr, (*linear).numChannels, (*linear).sizeInBytes) =
            (address, 1, THREADS * 4);
        let (mut object, reading) = (0, std::mem::zeroed());
        sys::cuTexObjectCreate(&mut object, pointer, &reading, std::ptr::null()).result().unwrap();
        object
    }
}

/// Launches the kernels in the order of their source, each from the module that has it.
fn run(context: &Arc<CudaContext>, source: &str, modules: &[Arc<CudaModule>]) -> Results {
    let stream = context.default_stream();
    let picture = stream.clone_htod(&Vec::from_iter((0..THREADS as u32).map(|n| n * n))).unwrap();
    let texture = texture_of(picture.device_ptr(&stream).0);
    let mut values = stream.alloc_zeros::<u32>(2 * THREADS).unwrap();
    let source = std::fs::read_to_string(tests::input(&format!("by-kernel/{source}.cu"))).unwrap();
    let heads = source.lines().filter_map(|line| line.strip_prefix("KERNEL(")?.split_once(") {"));
    let launch = |(head, _): (&str, _)| {
        let name = head.rsplit(' ').next().unwrap();
        let kernel = modules.iter().find_map(|module| module.load_function(name).ok()).unwrap();
        let start = Vec::from_iter(0..THREADS as u32);
        stream.memcpy_htod(&start, &mut values.slice_mut(..THREADS)).unwrap();
        let (grid_dim, block_dim) = ((1, 1, 1), (THREADS as u32, 1, 1));
        let config = LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 4096 };
        // SAFETY: each kernel takes these arguments, and stays within the buffer.
        unsafe { stream.launch_builder(&kernel).arg(&mut values).arg(&texture).launch(config) }
            .unwrap();
        let found = stream
            .clone_dtoh(&values.slice(..THREADS))
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        let shared = [
            Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
            Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        ];
        (name.to_owned(), (found, shared.map(|attribute| kernel.get_attribute(attribute).unwrap())))
    };
    heads.map(launch).collect()
}

/// Checks every way to divide the source against the whole, and returns what that gives.
fn compare(source: &str, options: &[&str], is_divided: bool) -> Option<Results> {
    let (input, context) = heavy_kernels(source, options).zip(gpu())?;
    let linker =
        linker(&input).debug(options.contains(&"-G")).line_info(options.contains(&"-lineinfo"));
    let is_lto = options.contains(&"-dlto");
    let whole =
        run(&context, source, &[load(&context, &linker.clone().split(false).link().unwrap())]);
    let forced = (!is_lto).then(|| linker.clone().split(true));
    let cut = forced.as_ref().unwrap_or(&linker).link().unwrap();
    assert!(cut.plan().is_split() || !is_divided, "{cut:?}");
    for linked in [cut, linker.link().unwrap()] {
        assert_eq!(
            run(&context, source, &[load(&context, &linked)]),
            whole,
            "{source} {options:?}"
        );
    }
    assert!(linker.link().unwrap().bytes() == linker.clone().jobs(1).link().unwrap().bytes());

    let program = linker.program().unwrap();
    let groups = program.groups().map(|group| load(&context, &program.kernel(&group[0]).unwrap()));
    assert_eq!(run(&context, source, &Vec::from_iter(groups)), whole, "{source} {options:?}");
    Some(whole)
}

/// The NVRTC options, and whether a link with them is divided.
const WAYS: [(&[&str], bool); 5] = [
    (&[], true),
    (&["-dlto"], true),
    (&["-lineinfo"], true),
    (&["-dlto", "-lineinfo"], true),
    (&["-G"], false),
];

#[test]
fn shared_memory_constants_calls_and_textures() {
    for (options, is_divided) in WAYS {
        let Some(results) = compare("stateless", options, is_divided) else { continue };
        let names =
            ["dynamic_shared", "first_constant", "second_constant", "jump_table", "texture_object"];
        assert_eq!(names.map(|name| results[name].0[6]), [57, 3, 7, 116, 36]);
    }
}

#[test]
fn variables_managed_memory_and_function_pointers() {
    for (options, is_divided) in WAYS {
        let Some(results) = compare("stateful", options, is_divided) else { continue };
        let names = [
            "read_through_pointer",
            "read_static",
            "read_managed",
            "second_ticket",
            "compare_address",
            "call_address",
        ];
        assert_eq!(names.map(|name| results[name].0[6]), [64, 31, 1064, 1, 1, 18]);
    }
}

#[test]
fn device_launches() {
    for options in [&[][..], &["-dlto"]] {
        let Some(results) = compare("launching", options, false) else { continue };
        assert_eq!(results["parent"].0[6], 506);
    }
}

#[test]
fn the_host_finds_and_sets_every_variable() {
    for options in [&[][..], &["-dlto"]] {
        let (Some(input), Some(context)) = (heavy_kernels("stateful", options), gpu()) else {
            continue;
        };
        let linker = if options.is_empty() { linker(&input).split(true) } else { linker(&input) };
        let (module, stream) = (load(&context, &linker.link().unwrap()), context.default_stream());
        let variable = |name| module.get_global(name, &stream).unwrap();
        assert_eq!(stream.clone_dtoh(&variable("only_for_host")).unwrap(), 77_u32.to_le_bytes());
        for name in ["counter", "managed", "scale"] {
            stream.memcpy_htod(&5_u32.to_le_bytes(), &mut variable(name)).unwrap();
        }
        let results = run(&context, "stateful", std::slice::from_ref(&module));
        assert_eq!(
            ["read_count", "read_managed", "read_constant"].map(|name| results[name].0[6]),
            [69, 69, 30]
        );
    }
}
