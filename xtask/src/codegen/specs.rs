//! What to generate: one row for each table.

/// One generated module.
pub(super) struct Spec {
    /// Its path in the workspace.
    pub(super) output: &'static str,
    /// The pinned release whose headers are read.
    pub(super) release: &'static str,
    /// Include folders, under the wheels' `nvidia` folder.
    pub(super) includes: &'static [&'static str],
    /// The C source that includes the headers.
    pub(super) source: &'static str,
    /// A regular expression for the functions. The types that they use come with them.
    pub(super) functions: &'static str,
    /// Headers whose other types and constants are wanted too.
    pub(super) whole_headers: &'static [&'static str],
    /// How the names of the wanted constants start.
    pub(super) constant_prefixes: &'static [&'static str],
    /// For a private module, the folder of its users. It gets only the enumerators that they name.
    pub(super) used_in: Option<&'static str>,
    /// Where a header misstates an old symbol: the symbol, the stated record and the true one.
    pub(super) true_records: &'static [[&'static str; 3]],
    /// The table's documentation, name and settings, as `cuda_dyn::table!` takes them.
    pub(super) table: &'static str,
    /// A file in the workspace whose text must head the module.
    pub(super) notice: Option<&'static str>,
    /// The name of the list of layouts that the tests give to the C compiler.
    pub(super) layouts: Option<&'static str>,
}

const NEWEST: Spec = Spec {
    output: "",
    release: "13.5",
    includes: &["cu13/include"],
    source: "",
    functions: "",
    whole_headers: &[],
    constant_prefixes: &[],
    used_in: None,
    true_records: &[],
    table: "",
    notice: None,
    layouts: None,
};

const CUDART: Spec = Spec {
    source: include_str!("headers/cudart.h"),
    functions: "cuda.*",
    whole_headers: &[
        "cuda_runtime_api.h",
        "driver_types.h",
        "library_types.h",
        "surface_types.h",
        "texture_types.h",
    ],
    constant_prefixes: &["cuda", "CUDA_IPC_", "CUDART_VERSION"],
    ..NEWEST
};

pub(super) const SPECS: &[Spec] = &[
    Spec {
        output: "nvjitlink-sys/src/generated.rs",
        source: "#define NVJITLINK_NO_INLINE\n#include <nvJitLink.h>",
        functions: "nvJitLink.*",
        table:
            "/// nvJitLink's functions, each found by its plain name or else by a versioned alias.
                pub struct NvJitLink;
                lookup = crate::aliases::lookup;
                shared = &cuda_dyn::catalog::NVJITLINK;",
        ..NEWEST
    },
    Spec {
        output: "nvvm-sys/src/generated.rs",
        source: "#include <nvvm.h>",
        functions: "nvvm.*",
        table: "/// libNVVM's functions.
                pub struct Nvvm;
                shared = &cuda_dyn::catalog::NVVM;",
        ..NEWEST
    },
    Spec {
        output: "nvrtc-sys/src/generated.rs",
        source: "#include <nvrtc.h>",
        functions: "nvrtc.*",
        whole_headers: &["nvrtc.h"],
        constant_prefixes: &["NVRTC_INSTALL_"],
        table: "/// NVRTC's functions.
                pub struct Nvrtc;
                shared = &cuda_dyn::catalog::NVRTC;",
        ..NEWEST
    },
    Spec {
        output: "nvfatbin-sys/src/generated.rs",
        source: "#include <nvFatbin.h>",
        functions: "nvFatbin.*",
        table: "/// nvFatbin's functions.
                pub struct NvFatbin;
                shared = &cuda_dyn::catalog::NVFATBIN;",
        ..NEWEST
    },
    Spec {
        output: "cuda-link/src/driver/generated.rs",
        source: "#include <cuda.h>\n#undef cuDeviceGetUuid",
        functions: "cuInit|cuDriverGetVersion|cuGetErrorName\
            |cuDeviceGet(|Count|Attribute|Name|Uuid_v2)|cuDevicePrimaryCtx(Retain|Release_v2)\
            |cuCtx(GetCurrent|GetDevice|PushCurrent_v2|PopCurrent_v2)\
            |cuLink(Create_v2|AddData_v2|Complete|Destroy)\
            |cuModule(LoadDataEx|GetFunction)\
            |cuMem(Alloc_v2|cpyDtoH_v2)|cuLaunchKernel",
        used_in: Some("cuda-link/src"),
        table: "/// The few driver functions that this crate calls.
                pub struct Driver;",
        ..NEWEST
    },
    Spec {
        output: "nvml-sys/src/generated.rs",
        source: include_str!("headers/nvml.h"),
        functions: "nvml.*",
        whole_headers: &["nvml.h"],
        constant_prefixes: &["nvml", "NVML_", "MAX_"],
        true_records: NVML_TRUE_RECORDS,
        table: "/// NVML's functions, each under its exact symbol.
                pub struct Nvml;
                shared = &cuda_dyn::catalog::NVML;",
        notice: Some("nvml-sys/NOTICE"),
        layouts: Some("nvml"),
        ..NEWEST
    },
    Spec {
        output: "cudart-sys/src/generated/common.rs",
        source: "#include <cuda_runtime_api.h>",
        functions: "cuda(Runtime|Driver)GetVersion|cudaGetError(Name|String)|cudaGetDeviceCount",
        table: "/// The few runtime functions that are the same in every major release.
                pub struct Cudart;
                shared = &cuda_dyn::catalog::CUDART;",
        ..NEWEST
    },
    Spec {
        output: "cudart-sys/src/generated/v12.rs",
        release: "12.9",
        includes: &["cuda_runtime/include", "cuda_nvcc/include"],
        table: "/// The functions of the CUDA 12 runtime, each under its exact symbol.
                pub struct Cudart12;
                check = Cudart12::check_major;",
        layouts: Some("cudart12"),
        ..CUDART
    },
    Spec {
        output: "cudart-sys/src/generated/v13.rs",
        table: "/// The functions of the CUDA 13 runtime, each under its exact symbol.
                pub struct Cudart13;
                check = Cudart13::check_major;",
        layouts: Some("cudart13"),
        ..CUDART
    },
];

/// `nvml.h` declares these with today's records. The true ones are in `headers/nvml.h`.
#[rustfmt::skip]
const NVML_TRUE_RECORDS: &[[&str; 3]] = &[
    ["nvmlComputeInstanceGetInfo", "nvmlComputeInstanceInfo_t", "nvmlComputeInstanceInfoLegacy_t"],
    ["nvmlDeviceGetAttributes", "nvmlDeviceAttributes_t", "nvmlDeviceAttributesLegacy_t"],
    ["nvmlDeviceGetGridLicensableFeatures", "nvmlGridLicensableFeatures_t", "nvmlGridLicensableFeaturesLegacy1_t"],
    ["nvmlDeviceGetGridLicensableFeatures_v2", "nvmlGridLicensableFeatures_t", "nvmlGridLicensableFeaturesLegacy2_t"],
    ["nvmlDeviceGetGridLicensableFeatures_v3", "nvmlGridLicensableFeatures_t", "nvmlGridLicensableFeaturesLegacy3_t"],
    ["nvmlDeviceGetNvLinkRemotePciInfo", "nvmlPciInfo_t", "nvmlPciInfoLegacy_t"],
    ["nvmlDeviceGetPciInfo", "nvmlPciInfo_t", "nvmlPciInfoLegacy_t"],
    ["nvmlDeviceGetPciInfo_v2", "nvmlPciInfo_t", "nvmlPciInfoLegacy_t"],
    ["nvmlEventSetWait", "nvmlEventData_t", "nvmlEventDataLegacy_t"],
    ["nvmlVgpuInstanceGetLicenseInfo", "nvmlVgpuLicenseInfo_t", "nvmlVgpuLicenseInfoLegacy_t"],
];
