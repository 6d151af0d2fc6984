//! Fatbins, objects and archives link, and lose nothing on the way.

use cuda_link::{Arch, ErrorKind, Input};

use crate::samples::*;

const KERNELS: [&str; 2] = ["_Z4fillILi3EEvPi", "answer"];

#[test]
fn every_nvcc_13_s_containers_link() {
    for nvcc in Nvcc::all() {
        let release = &nvcc.release;
        let [caller, callee] = ["caller.o", "callee.o"].map(|name| nvcc.file(name));
        let from_objects = link(release, &[&caller, &callee]).unwrap();
        assert_eq!(kernel_names(&from_objects), KERNELS, "{}", release.name);

        let fatbins = ["caller.fatbin", "callee.fatbin"].map(|name| nvcc.file(name));
        let library = archive("libboth.a", &[&caller, &host_object(), &callee]);
        for inputs in [&[&fatbins[0], &fatbins[1]][..], &[&library]] {
            let linked = link(release, inputs).unwrap();
            assert!(linked.bytes() == from_objects.bytes(), "{} {inputs:?}", release.name);
        }
        let optimised = linker(release).input(callee).lto(true).link().unwrap();
        assert_eq!(kernel_names(&optimised), KERNELS[..1], "{}", release.name);
    }
}

#[test]
fn every_kind_of_compression_links() {
    let Some(release) = tests::release("13.0") else { return };
    let kernel = cubin(&release, "-c -arch=sm_90", &stock("kernel.ptx"));
    let twice = stock("twice.ptx");
    let mut sizes = Vec::new();
    for mode in ["none", "speed", "balance", "size", "default"] {
        let flags = format!("--compress-all --compress-mode={mode}");
        let kernel = fatbin(&release, "kernel.fatbin", &flags, &[("90", &kernel)]);
        let packed = fatbin(&release, "twice.fatbin", &flags, &[("75", &twice)]);
        assert_eq!(kernel_names(&link(&release, &[&kernel, &packed]).unwrap()), ["answer"]);
        let result = link(&release, &[&kernel, &packed, &twice]);
        fails(result, ErrorKind::DuplicateSymbol, "twice.ptx", &["twice.fatbin"]);
        sizes.push(kernel.bytes().len());
    }
    assert!(sizes[1..].iter().all(|&size| size < sizes[0]), "{sizes:?}");
}

/// Each image has a kernel of its own, so a wrong guess of nvJitLink's choice fails the link.
#[test]
fn the_checks_read_the_image_that_nvjitlink_takes() {
    for release in ["13.0", "13.5"].into_iter().filter_map(tests::release) {
        let image = |form: &str, arch: &str| {
            let text = format!(
                ".version 8.8\n.target sm_{arch}\n.address_size 64\n\
                 .visible .entry {form}{arch}() {{ ret; }}\n"
            );
            let source = Input::new(format!("{form}{arch}.ptx"), text);
            if form == "ptx" {
                source
            } else {
                cubin(&release, &format!("-c -arch=sm_{arch}"), &source)
            }
        };
        let held = [
            "cubin 80",
            "ptx 75",
            "ptx 80",
            "ptx 86",
            "cubin 90",
            "cubin 90a",
            "ptx 90",
            "cubin 100f",
        ];
        let held = held
            .map(|label| label.split_once(' ').unwrap())
            .map(|(form, arch)| (arch, image(form, arch)));
        let images: Vec<_> = held.iter().map(|(arch, image)| (*arch, image)).collect();
        let all = fatbin(&release, "all.fatbin", "", &images);
        for (target, kernel) in [
            ("75", "ptx75"),
            ("80", "cubin80"),
            ("87", "ptx86"),
            ("89", "ptx86"),
            ("90", "cubin90"),
            ("90a", "cubin90a"),
            ("103", "cubin100f"),
            ("120", "ptx90"),
        ] {
            let linked = linker_for(&release, target.parse().unwrap()).input(all.clone()).link();
            assert_eq!(kernel_names(&linked.unwrap()), [kernel], "{}", release.name);
        }
    }
}

#[test]
fn every_fatbin_of_a_merged_object_joins() {
    let Some(nvcc) = Nvcc::of("13.0") else { return };
    let parts = [&nvcc.file("caller.o"), &nvcc.file("callee.o")];
    let (merged, _) = make("ld", "-r caller.o callee.o -o both.o", &parts, "both.o");
    assert_eq!(kernel_names(&link(&nvcc.release, &[&merged]).unwrap()), KERNELS);
}

#[test]
fn windows_objects_and_libraries_link_anywhere() {
    let Some(nvcc) = Nvcc::of("13.0") else { return };
    let caller = coff_object("caller.obj", &nvcc.file("caller.fatbin"));
    let library = archive("callee.lib", &[&coff_object("callee.obj", &nvcc.file("callee.fatbin"))]);
    assert_eq!(kernel_names(&link(&nvcc.release, &[&caller, &library]).unwrap()), KERNELS);
}

#[test]
fn the_windows_wheel_s_device_runtime_links() {
    let Some(nvcc) = Nvcc::of("13.0") else { return };
    let path = tests::downloads().join("windows-x86_64/13.0/nvidia/cu13/lib/x64/cudadevrt.lib");
    let Ok(runtime) = Input::read(path) else {
        return tests::skip_unless_strict("run `cargo xtask fetch --platform windows 13.0`");
    };
    let linked = link(&nvcc.release, &[&nvcc.file("launcher.o"), &runtime]).unwrap();
    assert!(kernel_names(&linked).ends_with(&["child", "parent"]));
}

#[test]
fn code_compiled_without_rdc_links_from_its_ptx() {
    let Some(nvcc) = Nvcc::of("13.0") else { return };
    for name in ["alone.o", "alone.fatbin"] {
        assert_eq!(kernel_names(&link(&nvcc.release, &[&nvcc.file(name)]).unwrap()), ["alone"]);
    }
}

#[test]
fn inputs_with_no_device_code_are_harmless_but_not_enough() {
    let (host, empty) = (host_object(), Input::new("empty.a", "!<arch>\n"));
    let (kernel, twice) = (stock("kernel.ptx"), stock("twice.ptx"));
    for release in ["12.0", "13.5"].into_iter().filter_map(tests::release) {
        let linked = link(&release, &[&host, &kernel, &empty, &twice]).unwrap();
        assert_eq!(kernel_names(&linked), ["answer"]);
        fails(link(&release, &[&host]), ErrorKind::InvalidInput, "host.o", &["no device code"]);
    }
}

#[test]
fn a_launch_from_the_device_brings_in_the_device_runtime() {
    let Some(nvcc) = Nvcc::of("13.0") else { return };
    let release = &nvcc.release;
    let runtime = Input::read(release.file("", "lib/libcudadevrt.a")).unwrap();
    for name in ["launcher.ptx", "launcher.o", "launcher.ltoir"] {
        let launcher = nvcc.file(name);
        let linked = link(release, &[&launcher]).unwrap();
        assert!(kernel_names(&linked).ends_with(&["child", "parent"]), "{name}");
        assert!(linked.bytes() == link(release, &[&launcher, &runtime]).unwrap().bytes(), "{name}");
    }
    let declares = ".extern .func __cudaCDP2LaunchDeviceV2(); .visible .entry k() { ret; }";
    assert_eq!(kernel_names(&link(release, &[&ptx("a.ptx", declares)]).unwrap()), ["k"]);
}

#[test]
fn an_archive_member_for_another_gpu_is_left_out() {
    let Some(nvcc) = Nvcc::of("13.0") else { return };
    let library = archive("libmixed.a", &[&nvcc.file("callee.o"), &stock("twice.ptx")]);
    let for_80 = || linker_for(&nvcc.release, Arch::SM_80).input(stock("kernel.ptx"));
    let linked = for_80().input(library).link().unwrap();
    assert!(
        linked
            .warnings()
            .iter()
            .any(|warning| warning.contains("libmixed.a(callee.o) was left out"))
    );

    let result = for_80().input(archive("lib90.a", &[&nvcc.file("callee.o")])).link();
    fails(result, ErrorKind::WrongArch, "lib90.a(callee.o)", &["sm_90", "sm_80"]);
}
