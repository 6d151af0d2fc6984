//! Real files, cut and corrupted.

use cuda_link::{ErrorKind, Input, Limits};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::samples::*;

fn binary_samples() -> Option<Vec<Input>> {
    let (nvcc, old) = (Nvcc::of("13.0")?, tests::release("12.0")?);
    let old_cubin = cubin(&old, "-c -arch=sm_90", &stock("kernel.ptx"));
    let images = [("90", &old_cubin), ("75", &stock("twice.ptx"))];
    let [plain, lz4] = ["none", "speed"].map(|mode| {
        let flags = format!("--compress-all --compress-mode={mode}");
        fatbin(&nvcc.release, &format!("{mode}.fatbin"), &flags, &images)
    });
    let object = nvcc.file("callee.o");
    Some(vec![
        cubin(&nvcc.release, "-c -arch=sm_100 -lineinfo", &nvcc.file("callee.ptx")),
        archive("libcallee.a", &[&host_object(), &object]),
        coff_object("lz4.obj", &lz4),
        nvcc.file("callee.fatbin"),
        old_cubin,
        plain,
        lz4,
        object,
    ])
}

#[test]
fn every_cut_of_a_binary_file_is_refused() {
    for sample in binary_samples().unwrap_or_default() {
        sample.inspect(&Limits::default()).unwrap();
        // An archive's first eight bytes are a sound, empty archive.
        for length in 9..sample.bytes().len() {
            let result = Input::new("cut", &sample.bytes()[..length]).inspect(&Limits::default());
            let kind = result.err().map(|error| error.kind());
            assert_eq!(kind, Some(ErrorKind::InvalidInput), "{sample:?} at {length}");
        }
    }
}

#[test]
fn corruption_gives_a_description_or_an_error_that_names_the_input() {
    let (Some(mut samples), Some(nvcc)) = (binary_samples(), Nvcc::of("13.0")) else { return };
    samples.extend(["callee.ltoir", "callee.ptx"].map(|name| nvcc.file(name)));
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() };
    let edits = prop::collection::vec((any::<Index>(), prop_oneof![Just(0xff), any::<u8>()]), 1..8);
    for sample in samples {
        let outcome = TestRunner::new(config.clone()).run(&edits, |edits| {
            let mut bytes = sample.bytes().to_vec();
            for (index, byte) in edits {
                *index.get_mut(&mut bytes) = byte;
            }
            let input = Input::new("bad", bytes);
            match input.inspect(&Limits::default()) {
                Ok(inspection) => prop_assert_eq!(inspection.kind(), input.kind()),
                Err(error) => {
                    let kinds = [ErrorKind::InvalidInput, ErrorKind::LimitExceeded];
                    prop_assert!(kinds.contains(&error.kind()), "{error}");
                    prop_assert!(error.input().is_some_and(|name| name.starts_with("bad")));
                }
            }
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{sample:?}: {failure}"));
    }
}

#[test]
fn a_link_refuses_damage_inside_a_compressed_image() {
    let Some(nvcc) = Nvcc::of("13.0") else { return };
    let mut bytes = nvcc.file("callee.fatbin").bytes().to_vec();
    // The unpacked size of the first image.
    bytes[16 + 56] ^= 1;
    let result = link(&nvcc.release, &[&Input::new("bad.fatbin", bytes)]);
    fails(result, ErrorKind::InvalidInput, "bad.fatbin", &["does not decompress"]);
}
