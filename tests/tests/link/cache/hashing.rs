//! A machine's first link hashes 140 MB of tools, and Cargo does not optimise a build script.

#![cfg(target_arch = "x86_64")]

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object};

#[test]
fn the_hash_runs_in_assembly_whatever_the_profile() {
    let bytes = std::fs::read(tests::executable()).unwrap();
    let program = ElfFile64::<LittleEndian>::parse(&*bytes).unwrap();
    assert!(program.symbol_by_name("blake3_hash_many_avx2").is_some());
}
