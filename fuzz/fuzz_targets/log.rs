#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| cuda_link::fuzz::log(text));
