//! Sound inputs that don't suit the link.

use cuda_link::{Arch, ErrorKind, Input};

use crate::samples::*;

#[test]
fn each_release_reads_its_own_ptx_and_cubins_and_refuses_newer_ones() {
    let highest = ["8.0", "8.1", "8.2", "8.3", "8.4", "8.5", "8.5", "8.7", "8.8"];
    let highest = highest.into_iter().chain(["9.0", "9.1", "9.2", "9.3", "9.4", "9.5"]);
    let mut older: Option<(tests::Release, &str)> = None;
    for (name, version) in tests::RELEASES.into_iter().zip(highest) {
        let Some(release) = tests::release(name) else { continue };
        let text =
            format!(".version {version}\n.target sm_90\n.address_size 64\n.entry k() {{ ret; }}\n");
        let text = Input::new("new.ptx", text);
        let machine_code = cubin(&release, "-c -arch=sm_90", &text);
        assert_eq!(kernel_names(&link(&release, &[&text, &machine_code]).unwrap()), ["k", "k"]);

        if let Some((older, its_version)) = older.replace((release, version)) {
            let result = link(&older, &[&machine_code]);
            fails(result, ErrorKind::InputTooNew, "new.cubin", &[name, older.name]);
            if its_version != version {
                let words = [version, its_version, name, older.name];
                fails(link(&older, &[&text]), ErrorKind::InputTooNew, "new.ptx", &words);
            }
        }
    }
}

#[test]
fn newer_lto_ir_is_refused() {
    let all: Vec<_> = Nvcc::all().collect();
    for pair in all.windows(2) {
        let (older, newer) = (&pair[0].release, &pair[1].release);
        let result = link(older, &[&pair[1].file("callee.ltoir")]);
        fails(result, ErrorKind::InputTooNew, "callee.ltoir", &[older.name, newer.name]);
        link(newer, &[&pair[0].file("callee.ltoir")]).unwrap();
    }
}

#[test]
fn zstandard_needs_cuda_12_4() {
    let [Some(packer), Some(before), Some(first)] = ["13.0", "12.3", "12.4"].map(tests::release)
    else {
        return;
    };
    let packed = fatbin(&packer, "a.fatbin", "", &[("75", &ptx("a.ptx", ".entry k() { ret; }"))]);
    fails(link(&before, &[&packed]), ErrorKind::InputTooNew, "a.fatbin", &["12.3", "12.4"]);
    assert_eq!(kernel_names(&link(&first, &[&packed]).unwrap()), ["k"]);
}

#[test]
fn a_cubin_links_only_within_its_generation() {
    let source = ptx("k.ptx", ".visible .entry k() { ret; }");
    for (release, made_for, target, fits) in [
        ("12.0", "sm_80", "sm_86", true),
        ("12.0", "sm_86", "sm_80", false),
        ("12.0", "sm_90", "sm_90a", true),
        ("12.9", "sm_90a", "sm_90", true),
        ("12.9", "sm_89", "sm_90", false),
        ("12.9", "sm_100", "sm_103", true),
        ("12.9", "sm_100a", "sm_103", false),
        ("13.1", "sm_80", "sm_87", false),
        ("13.2", "sm_80", "sm_87", true),
        ("13.5", "sm_100f", "sm_103", true),
        ("13.5", "sm_100a", "sm_103", false),
        ("13.5", "sm_100", "sm_120", false),
    ] {
        let Some(release) = tests::release(release) else { continue };
        let input = cubin(&release, &format!("-c -arch={made_for}"), &source);
        match linker_for(&release, target.parse().unwrap()).input(input).link() {
            result if fits => assert_eq!(kernel_names(&result.unwrap()), ["k"]),
            result => drop(fails(result, ErrorKind::WrongArch, "k.cubin", &[made_for, target])),
        }
    }
}

#[test]
fn other_kinds_for_a_newer_gpu_are_refused() {
    let Some(nvcc) = Nvcc::of("13.0") else { return };
    for name in ["callee.ptx", "callee.ltoir", "callee.fatbin", "callee.o"] {
        let result = linker_for(&nvcc.release, Arch::SM_80).input(nvcc.file(name)).link();
        fails(result, ErrorKind::WrongArch, name, &["sm_90", "sm_80"]);
    }
    let specific = Input::new("a.ptx", ".version 8.0\n.target sm_90a\n");
    fails(link(&nvcc.release, &[&specific]), ErrorKind::WrongArch, "a.ptx", &["sm_90a"]);
}

#[test]
fn a_linked_cubin_is_refused_bare_or_packed() {
    let Some(release) = tests::release("13.0") else { return };
    let linked = cubin(&release, "-arch=sm_90", &ptx("k.ptx", ".visible .entry k() { ret; }"));
    let packed = fatbin(&release, "k.fatbin", "", &[("90", &linked)]);
    for input in [&linked, &packed] {
        fails(link(&release, &[input]), ErrorKind::InvalidInput, input.name(), &["already linked"]);
    }
}

#[test]
fn a_thin_archive_is_refused() {
    let Some(release) = tests::release("13.0") else { return };
    let (thin, _) = make("ar", "rcT thin.a host.o", &[&host_object()], "thin.a");
    fails(link(&release, &[&thin]), ErrorKind::InvalidInput, "thin.a", &["thin"]);
}
