//! The CPUs and memory that are near a GPU.

use std::ffi::c_ulong;

use super::Device;
use super::fault::{Answer, Fallback};
use crate::Result;

open_enums! {
    /// How far from the GPU still counts as near.
    AffinityScope {
        NUMA_NODE = NVML_AFFINITY_SCOPE_NODE,
        SOCKET = NVML_AFFINITY_SCOPE_SOCKET,
    }
}

impl Device {
    /// The numbers of the CPUs that are near this GPU, on Linux.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetCpuAffinityWithinScope", alias = "nvmlDeviceGetCpuAffinity")]
    pub fn cpu_affinity(&self, scope: AffinityScope) -> Result<Vec<u32>> {
        // SAFETY: the set has that many words.
        read_set(|words, set| unsafe {
            let newest = call_on!(self, nvmlDeviceGetCpuAffinityWithinScope(words, set, scope.0));
            newest.or_older(|| match scope {
                AffinityScope::NUMA_NODE => {
                    call_on!(self, nvmlDeviceGetCpuAffinity(words, set))
                }
                _ => newest,
            })
        })
    }

    /// The numbers of the NUMA nodes that are near this GPU, on Linux.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetMemoryAffinity")]
    pub fn memory_affinity(&self, scope: AffinityScope) -> Result<Vec<u32>> {
        // SAFETY: the set has that many words.
        read_set(|words, set| unsafe {
            call_on!(self, nvmlDeviceGetMemoryAffinity(words, set, scope.0))
        })
    }

    /// Keeps the calling thread on the CPUs that are near this GPU, on Linux.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceSetCpuAffinity")]
    pub fn bind_thread(&self) -> Result<()> {
        Ok(ask!(self, nvmlDeviceSetCpuAffinity())?)
    }

    /// Lets the calling thread run on any CPU again.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceClearCpuAffinity")]
    pub fn unbind_thread(&self) -> Result<()> {
        Ok(ask!(self, nvmlDeviceClearCpuAffinity())?)
    }
}

/// The numbers of the bits that `fill` sets.
fn read_set(fill: impl FnOnce(u32, *mut c_ulong) -> Answer<()>) -> Result<Vec<u32>> {
    /// The most CPUs that Linux can be built for.
    const BITS: u32 = 8192;
    const WORDS: u32 = BITS / c_ulong::BITS;
    let mut set = [0; WORDS as usize];
    fill(WORDS, set.as_mut_ptr())?;
    let words = (0..).step_by(c_ulong::BITS as usize).zip(set).filter(|&(_, word)| word != 0);
    let numbers = words.flat_map(|(first, word)| {
        (0..c_ulong::BITS).filter(move |bit| word >> bit & 1 == 1).map(move |bit| first + bit)
    });
    Ok(numbers.collect())
}
