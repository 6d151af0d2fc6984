//! The parts of CUDA that this crate knows how to find.

use crate::Component;
use crate::component::{Kind, Role, Wheel};

const fn row(
    name: &'static str,
    kind: Kind,
    linux_files: &'static [&'static str],
    windows_files: &'static [&'static str],
) -> Component {
    Component::new(name, kind, linux_files, windows_files)
}

/// CUDA 12 shipped libNVVM and libdevice inside the compiler's wheel.
const NVVM_WHEEL: Option<Wheel> =
    Some(Wheel { package: "nvidia-nvvm", package_12: "nvidia-cuda-nvcc", folder_12: "cuda_nvcc" });

/// nvJitLink, the linker.
pub const NVJITLINK: Component = {
    let linux = &["libnvJitLink.so.*", "libnvJitLink.so"];
    let mut row = row("nvjitlink", Kind::Library, linux, &["nvJitLink_*.dll"]);
    row.role = Role::Linker;
    row.release_export = Some("__nvJitLinkCreate_");
    row.with_wheel("nvidia-nvjitlink", "nvjitlink")
        .with_export_prefixes(&["nvJitLink", "__nvJitLink"])
};

/// libNVVM, the compiler for NVVM IR.
pub const NVVM: Component = {
    let mut row = row("nvvm", Kind::Library, &["libnvvm.so.*", "libnvvm.so"], &["nvvm64_*.dll"]);
    row.role = Role::Compiler;
    row.release_in_name = false;
    row.wheel = NVVM_WHEEL;
    row.with_export_prefixes(&["nvvm"])
};

/// The CUDA runtime.
pub const CUDART: Component = {
    // CUDA 11's `cudart64_110.dll` has the highest number, so the pattern comes last.
    let windows = &["cudart64_13.dll", "cudart64_12.dll", "cudart64_*.dll"];
    row("cudart", Kind::Library, &["libcudart.so.*", "libcudart.so"], windows)
        .with_wheel("nvidia-cuda-runtime", "cuda_runtime")
        .with_export_prefixes(&["cuda"])
};

/// NVRTC, the compiler for CUDA C++. Loading it loads its builtins library first.
pub const NVRTC: Component = {
    let mut row =
        row("nvrtc", Kind::Library, &["libnvrtc.so.*", "libnvrtc.so"], &["nvrtc64_*.dll"]);
    row.role = Role::Compiler;
    row.with_wheel("nvidia-cuda-nvrtc", "cuda_nvrtc")
        .with_export_prefixes(&["nvrtc"])
        .with_siblings(&[NVRTC_BUILTINS])
};

/// The library that NVRTC loads, and that holds its built-in functions. [`ALL`] leaves it out.
pub const NVRTC_BUILTINS: Component =
    row("nvrtc-builtins", Kind::Library, &["libnvrtc-builtins.so.*"], &["nvrtc-builtins64_*.dll"])
        .with_wheel("nvidia-cuda-nvrtc", "cuda_nvrtc");

/// nvFatbin, which packs the code for several GPUs into one file. It came with CUDA 12.4.
pub const NVFATBIN: Component =
    row("nvfatbin", Kind::Library, &["libnvfatbin.so.*", "libnvfatbin.so"], &["nvfatbin_*.dll"])
        .with_wheel("nvidia-nvfatbin", "nvfatbin")
        .with_export_prefixes(&["nvFatbin"]);

/// libdevice, the maths library that NVVM IR calls into.
pub const LIBDEVICE: Component = {
    let mut row = row("libdevice", Kind::Bitcode, &["libdevice.10.bc"], &["libdevice.10.bc"]);
    row.wheel = NVVM_WHEEL;
    row
};

/// The device runtime, which code that launches kernels from the device links with.
pub const CUDADEVRT: Component =
    row("cudadevrt", Kind::Archive, &["libcudadevrt.a"], &["cudadevrt.lib"])
        .with_wheel("nvidia-cuda-runtime", "cuda_runtime");

/// `ptxas`, the PTX assembler.
pub const PTXAS: Component = row("ptxas", Kind::Program, &["ptxas"], &["ptxas.exe"])
    .with_wheel("nvidia-cuda-nvcc", "cuda_nvcc");

/// `tileiras`, the assembler for Tile IR. It came with CUDA 13.1.
pub const TILEIRAS: Component = row("tileiras", Kind::Program, &["tileiras"], &["tileiras.exe"])
    .with_wheel("nvidia-cuda-tileiras", "cuda_tileiras");

/// `nvcc`, the compiler driver. The wheels of CUDA 12 lack it.
pub const NVCC: Component = row("nvcc", Kind::Program, &["nvcc"], &["nvcc.exe"])
    .with_wheel("nvidia-cuda-nvcc", "cuda_nvcc");

/// The runtime's headers. The file that is found is `cuda_fp16.h`, in the folder to include.
pub const HEADERS: Component = row("headers", Kind::Header, &["cuda_fp16.h"], &["cuda_fp16.h"])
    .with_wheel("nvidia-cuda-runtime", "cuda_runtime");

/// The compiler's headers, which `mma.h` needs. The file that is found is `crt/mma.hpp`.
pub const CRT_HEADERS: Component = {
    let mut row = row("crt-headers", Kind::Header, &["mma.hpp"], &["mma.hpp"]);
    let (package_12, folder_12) = ("nvidia-cuda-nvcc", "cuda_nvcc");
    row.wheel = Some(Wheel { package: "nvidia-cuda-crt", package_12, folder_12 });
    row
};

/// CCCL: the headers of CUB, Thrust and `cuda/std`. The file that is found is `cub/cub.cuh`.
pub const CCCL: Component = row("cccl", Kind::Header, &["cub.cuh"], &["cub.cuh"])
    .with_wheel("nvidia-cuda-cccl", "cuda_cccl");

/// The driver's CUDA library. Once loaded, it stays for the life of the process.
#[doc(alias = "libcuda", alias = "nvcuda")]
pub const DRIVER: Component = driver("driver", &["libcuda.so.1", "libcuda.so"], &["nvcuda.dll"])
    .with_export_prefixes(&["cuInit", "cuDriverGetVersion"]);

/// NVML, the driver's management library.
pub const NVML: Component =
    row("nvml", Kind::DriverLibrary, &["libnvidia-ml.so.1", "libnvidia-ml.so"], &["nvml.dll"])
        .with_export_prefixes(&["nvml"]);

/// The driver's PTX compiler.
pub const DRIVER_PTXJIT: Component = driver(
    "driver-ptxjit",
    &["libnvidia-ptxjitcompiler.so.1", "libnvidia-ptxjitcompiler.so.*"],
    &["nvptxJitCompiler64.dll"],
);

/// The driver's LTO compiler.
pub const DRIVER_NVVM: Component =
    driver("driver-nvvm", &["libnvidia-nvvm.so.4", "libnvidia-nvvm.so.*"], &[]);

/// The driver's LTO compiler for the older dialect of NVVM IR.
pub const DRIVER_NVVM70: Component = driver("driver-nvvm70", &["libnvidia-nvvm70.so.*"], &[]);

/// The back end that the driver's compilers share.
pub const DRIVER_GPUCOMP: Component =
    driver("driver-gpucomp", &["libnvidia-gpucomp.so.*"], &["nvgpucomp64.dll"]);

/// The driver's Tile IR compiler.
pub const DRIVER_TILEIRAS: Component = driver("driver-tileiras", &["libnvidia-tileiras.so.*"], &[]);

const fn driver(
    name: &'static str,
    linux_files: &'static [&'static str],
    windows_files: &'static [&'static str],
) -> Component {
    let mut row = row(name, Kind::DriverLibrary, linux_files, windows_files);
    row.role = Role::Driver;
    row
}

/// Every component above.
pub const ALL: &[Component] = &[
    NVJITLINK,
    NVVM,
    CUDART,
    NVRTC,
    LIBDEVICE,
    CUDADEVRT,
    PTXAS,
    DRIVER,
    NVML,
    DRIVER_PTXJIT,
    DRIVER_NVVM,
    DRIVER_NVVM70,
    DRIVER_GPUCOMP,
    DRIVER_TILEIRAS,
    HEADERS,
    CRT_HEADERS,
    CCCL,
    NVFATBIN,
    TILEIRAS,
    NVCC,
];

/// The components that come with a toolkit, and not with the driver.
pub(crate) fn toolkit() -> impl Iterator<Item = &'static Component> {
    ALL.iter().filter(|component| component.kind != Kind::DriverLibrary)
}

/// The first driver branch that runs each major release of CUDA, newest first.
const FIRST_DRIVERS: [(u32, u32); 2] = [(13, 580), (12, 525)];

/// The lowest driver branch that a major release of CUDA is known to need: 580 for 13, 525 for 12.
///
/// A major that is newer than this crate needs at least what the newest known one does. Majors
/// before 12 give `None`.
pub fn lowest_driver(cuda_major: u32) -> Option<u32> {
    FIRST_DRIVERS.iter().find(|(major, _)| cuda_major >= *major).map(|(_, branch)| *branch)
}
