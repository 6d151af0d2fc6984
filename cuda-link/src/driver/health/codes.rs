//! What the driver's codes mean: those of starting, of making a context and of loading code.

use super::finding::{Finding, FindingId};

/// The codes that a look at the machine can account for.
pub(crate) mod code {
    pub(crate) const STUB: i32 = 34;
    pub(crate) const INSUFFICIENT_DRIVER: i32 = 35;
    pub(crate) const UNAVAILABLE: i32 = 46;
    pub(crate) const NO_DEVICE: i32 = 100;
    pub(crate) const NO_BINARY: i32 = 209;
    pub(crate) const INVALID_PTX: i32 = 218;
    pub(crate) const JIT_NOT_FOUND: i32 = 221;
    pub(crate) const PTX_TOO_NEW: i32 = 222;
    pub(crate) const JIT_DISABLED: i32 = 223;
    pub(crate) const NOT_READY: i32 = 802;
    pub(crate) const MISMATCH: i32 = 803;
    pub(crate) const COMPAT_UNSUPPORTED: i32 = 804;
    pub(crate) const FABRIC_NOT_READY: i32 = 919;
    pub(crate) const UNKNOWN: i32 = 999;
}

const MEANINGS: &[(i32, &str)] = &[
    (code::STUB, "the driver is a stub library"),
    (code::INSUFFICIENT_DRIVER, "the driver is absent, or too old for the runtime"),
    (code::NO_DEVICE, "no GPU was found"),
    (code::NO_BINARY, "no code suits the GPU"),
    (code::INVALID_PTX, "the PTX did not compile"),
    (code::JIT_NOT_FOUND, "PTX JIT compiler library not found"),
    (code::PTX_TOO_NEW, "the PTX is newer than the driver"),
    (code::JIT_DISABLED, "PTX compilation is disabled"),
    (code::NOT_READY, "the system is not ready"),
    (code::MISMATCH, "the driver's library does not suit the kernel module"),
    (code::COMPAT_UNSUPPORTED, "this GPU does not allow forward compatibility"),
    (code::FABRIC_NOT_READY, "the fabric is not ready"),
    (code::UNKNOWN, "unknown error"),
];

/// Codes whose cause no file shows.
struct Usual {
    codes: &'static [i32],
    meaning: &'static str,
    cause: &'static str,
    fix: &'static str,
}

const USUAL: &[Usual] = &[
    Usual {
        codes: &[1],
        meaning: "invalid value",
        cause: "the call got a null pointer, or a flag or option that this driver does not have",
        fix: "check its arguments; with CUDA_LOG_FILE=stderr, a recent driver names the wrong one",
    },
    Usual {
        codes: &[2],
        meaning: "out of memory",
        cause: "the GPU has no room left, or the driver can't reserve its addresses, as under \
                `ulimit -v` or AddressSanitizer",
        fix: "end a process that `cuda-link devices` lists, run `ulimit -v unlimited`, or set \
              ASAN_OPTIONS=protect_shadow_gap=0",
    },
    Usual {
        codes: &[3],
        meaning: "not initialised",
        cause: "cuInit has not succeeded in this process, or it was forked from one that used CUDA",
        fix: "call cuInit first, and start children with spawn and not fork; if cuInit itself gave \
              this, `sudo dmesg` says why",
    },
    Usual {
        codes: &[4],
        meaning: "shutting down",
        cause: "the call came while the process was ending, as from a static's destructor",
        fix: "release CUDA's objects before `main` returns",
    },
    Usual {
        codes: &[36, 227],
        meaning: "the driver is too old",
        cause: "the call or the fatbin needs a newer driver than this one",
        fix: "update the driver, or build with the CUDA release that `cuda-link doctor` says it runs",
    },
    Usual {
        codes: &[code::UNAVAILABLE],
        meaning: "the GPU is busy or unavailable",
        cause: "its compute mode is prohibited, or exclusive while another process holds it",
        fix: "end that process, or run `sudo nvidia-smi -c DEFAULT`; `cuda-link doctor` tells the mode",
    },
    Usual {
        codes: &[101],
        meaning: "invalid device",
        cause: "there is no GPU of that number, or CUDA_VISIBLE_DEVICES names one twice",
        fix: "count from 0 among the GPUs that CUDA_VISIBLE_DEVICES lists, and list each once",
    },
    Usual {
        codes: &[102],
        meaning: "the GPU is not licensed",
        cause: "this virtual GPU has no licence for compute",
        fix: "see `nvidia-smi -q` and `journalctl -u nvidia-gridd`, and give that service a token",
    },
    Usual {
        codes: &[200, 300],
        meaning: "invalid image",
        cause: "the code is damaged, not yet linked, or of a newer major CUDA than the driver",
        fix: "`cuda-link inspect FILE` tells which",
    },
    Usual {
        codes: &[201, 709],
        meaning: "invalid context",
        cause: "no context is current on this thread, or it has been destroyed",
        fix: "make a live context current on each thread that calls the driver",
    },
    Usual {
        codes: &[214, 220, 226],
        meaning: "hardware fault",
        cause: "the GPU's memory or an NVLink had a fault that could not be corrected",
        fix: "look for an Xid in `sudo dmesg`, and reset the GPU or reboot",
    },
    Usual {
        codes: &[225, 811, 812],
        meaning: "launches from the device are not supported",
        cause: "the code launches or waits for kernels in a way that this GPU or MPS does not have",
        fix: "drop cudaDeviceSynchronize from device code, and compile all of it with CUDA 12 or later",
    },
    Usual {
        codes: &[301],
        meaning: "file not found",
        cause: "the module's file is not there",
        fix: "check its path, which is relative to the working directory",
    },
    Usual {
        codes: &[302, 303],
        meaning: "a shared object could not be set up",
        cause: "the code needs a symbol that nothing defines, or one of the driver's libraries failed",
        fix: "link the code with `cuda-link link`, which names the symbol; or reinstall the driver",
    },
    Usual {
        codes: &[304],
        meaning: "a system call failed",
        cause: "a sandbox forbids a call that the driver makes, or hides /proc or /sys",
        fix: "find the call with `strace -f`, and allow it in the seccomp, AppArmor or SELinux profile",
    },
    Usual {
        codes: &[500],
        meaning: "named symbol not found",
        cause: "the module has nothing of that name; from cuInit under WSL, the container lacks a \
                file of the driver's",
        fix: "take the name from `cuda-link inspect FILE`; or update Docker Desktop or the NVIDIA \
              Container Toolkit",
    },
    Usual {
        codes: &[700, 702, 710, 714, 715, 716, 717, 718, 719, 721],
        meaning: "a kernel failed",
        cause: "an earlier kernel faulted or was stopped, and every later call gives its code",
        fix: "start the program again, under `compute-sanitizer` to find the kernel",
    },
    Usual {
        codes: &[800],
        meaning: "not permitted",
        cause: "the call is not allowed here, as inside a callback of the driver's",
        fix: "make the call from an ordinary thread",
    },
    Usual {
        codes: &[801],
        meaning: "not supported",
        cause: "this GPU or system lacks the feature, as a virtual GPU without a compute profile does",
        fix: "ask for the feature's device attribute first, or use a vGPU profile that has compute",
    },
    Usual {
        codes: &[805, 806, 807, 810],
        meaning: "the MPS server failed",
        cause: "the MPS server can't be reached, is recovering, or has ended this client",
        fix: "read its log in /var/log/nvidia-mps and restart it; to do without MPS, set \
              CUDA_MPS_PIPE_DIRECTORY to an empty folder",
    },
    Usual {
        codes: &[808, 809],
        meaning: "the MPS server is full",
        cause: "it has no room for another client or connection",
        fix: "run fewer clients, or lower CUDA_DEVICE_MAX_CONNECTIONS",
    },
];

fn usual(code: i32) -> Option<&'static Usual> {
    USUAL.iter().find(|usual| usual.codes.contains(&code))
}

/// What a code means, whatever its cause.
pub(crate) fn meaning(code: i32) -> Option<&'static str> {
    let known = MEANINGS.iter().find(|(known, _)| *known == code).map(|(_, meaning)| *meaning);
    known.or(usual(code).map(|usual| usual.meaning))
}

/// The usual cause and its fix, for a code that no look at the machine can account for.
pub(crate) fn usual_cause(code: i32) -> Option<(String, &'static str)> {
    usual(code).map(|usual| (format!("usually {}", usual.cause), usual.fix))
}

pub(crate) fn refusal(code: i32) -> Option<Finding> {
    let (cause, fix) = usual_cause(code)?;
    let message = format!("the driver gives error {code} ({}): {cause}", meaning(code)?);
    Some(Finding::error(FindingId::DriverRefused, message, fix))
}
