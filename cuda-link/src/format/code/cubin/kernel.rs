//! The kernels of a cubin, and what each one needs to run.

use std::collections::{HashMap, HashSet};

use object::LittleEndian as Le;

use super::{Cubin, Symbol, attributes, callers, frames, number};
use crate::Result;
use crate::format::code::ptx;

// Attributes of `.nv.info`, each with a symbol's index and a value.
const FRAME_SIZE: u8 = 0x11;
const STACK_SIZE: u8 = 0x12;
const REGISTERS: u8 = 0x2f;

/// From `sm_90`, linking puts this much for the system before a kernel's own shared memory.
const RESERVED_SHARED_BYTES: u64 = 1024;

/// A kernel in a cubin.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Kernel {
    pub(crate) name: String,
    pub(crate) registers: u32,
    pub(crate) stack_bytes: u64,
    #[serde(rename = "stack_known")]
    pub(crate) is_stack_known: bool,
    pub(crate) shared_bytes: u64,
}

impl Kernel {
    /// The name to load it by, which for C++ is the mangled one.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Registers per thread.
    pub fn registers(&self) -> u32 {
        self.registers
    }

    /// Bytes of stack per thread, with those of the functions that it calls. Only a lower bound
    /// unless [`is_stack_known`](Self::is_stack_known).
    pub fn stack_bytes(&self) -> u64 {
        self.stack_bytes
    }

    /// Whether the stack has a known size. Recursion and `alloca` leave it open, and so does a cubin
    /// that is yet to be linked.
    pub fn is_stack_known(&self) -> bool {
        self.is_stack_known
    }

    /// Bytes of static shared memory per block, without what the system reserves.
    pub fn shared_bytes(&self) -> u64 {
        self.shared_bytes
    }
}

pub(crate) fn kernels(cubin: &[u8]) -> Result<Vec<Kernel>> {
    let Some(cubin) = Cubin::parse(cubin)? else { return Ok(Vec::new()) };
    let values: HashMap<(u8, u64), u64> = attributes(cubin.data(b".nv.info"))
        .filter_map(|(key, value)| Some(((key, number::<4>(value, 0)?), number::<4>(value, 4)?)))
        .filter(|&(_, value)| value != u64::from(u32::MAX))
        .collect();
    // The key is the index of the kernel's code section, because local kernels may share a name.
    let shared: HashMap<u32, u64> = (cubin.sections.iter())
        .filter(|section| section.name.starts_with(b".nv.shared."))
        .map(|section| (section.header.sh_info.get(Le), section.header.sh_size.get(Le)))
        .collect();
    let frames = frames::by_section(&cubin);
    // Only some releases of `ptxas`, and no linker, tell that `alloca` leaves the size open.
    let growing = frames.iter().filter(|(_, frames)| frames.can_grow).map(|(&section, _)| section);
    let growing = callers::with_callers(&cubin, growing);
    // In debug code, a kernel's own frame does not show it.
    let listings =
        cubin.sections.iter().filter(|section| section.name.starts_with(b".nv_debug_ptx_txt"));
    let with_alloca: HashSet<String> =
        listings.flat_map(|section| ptx::kernels_with_alloca(section.data)).collect();
    let reserves = cubin.is_linked() && cubin.arch().is_some_and(|arch| arch.number() >= 90);
    let reserved = if reserves { RESERVED_SHARED_BYTES } else { 0 };

    let kernels = (0..).zip(&cubin.symbols).filter_map(|(index, symbol)| {
        let name = symbol.for_link().filter(Symbol::is_defined_kernel)?.name;
        let value = |attribute| values.get(&(attribute, index)).copied();
        let section = symbol.section;
        let shared = shared.get(&section.into()).copied().unwrap_or(0);
        let least = frames.get(&section).map(|frames| frames.least_stack());
        let least = least.max(value(FRAME_SIZE)).unwrap_or(0);
        // In whole-program code, CUDA 12.6 to 13.4 leave recursive functions out of the size.
        let stack = value(STACK_SIZE).filter(|&stated| stated >= least);
        let can_grow = growing.contains(&section) || with_alloca.contains(&name);
        Some(Kernel {
            name,
            registers: value(REGISTERS).unwrap_or(0) as u32,
            stack_bytes: stack.unwrap_or(least),
            is_stack_known: stack.is_some() && !can_grow,
            shared_bytes: shared.checked_sub(reserved).unwrap_or(shared),
        })
    });
    Ok(kernels.collect())
}
