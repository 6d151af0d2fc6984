#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| cuda_link::fuzz_listing(bytes));
