//! What a script makes, and what it says when it can't.

use std::fs;

use tests::Likeness;

use super::{fails, inspect, kernel, script, told};
use crate::project::{Project, need, succeed, text};

#[test]
fn ptx_is_a_file_and_a_constant_for_the_lowest_target() {
    let project = need!(Project::new("13.0"));
    project.write("k/a.cu", kernel("NAME"));
    project.write("k/deep/2 b.cu", kernel("NAME"));
    project.write("k/old/c.cu", "not C++");
    let arguments = [
        "k/**/*.cu",
        "ptx",
        "exclude=old/",
        "targets=9.0a 8.6+PTX",
        "flags_for=a.cu -DNAME=first --verbose",
    ];
    assert!(!told(&mut script(&project, &arguments)).contains("warning"));
    let [first, second] =
        ["a", "2 b"].map(|name| text(&project.read(&format!("../out/{name}.ptx"))));
    assert!(
        first.contains(".entry first")
            && second.contains(".entry NAME")
            && first.contains(".target sm_86")
    );

    let program = r#"#![deny(warnings)] mod k { include!("../out/kernels.rs"); }
        const BOTH: [&str; 2] = [k::A, k::_2_B]; fn main() { print!("{}", BOTH.concat()) }"#;
    project.write("main.rs", program);
    let printed = || {
        succeed(project.command("rustc").arg("main.rs"));
        told(&mut project.command(project.path("main")))
    };
    assert_eq!(printed(), first + &second);
    succeed(script(&project, &arguments).env("DOCS_RS", "1").env("CUDA_DYN_ROOT", "/absent"));
    assert_eq!(printed(), "");
}

#[test]
fn a_library_has_nvccs_kernels_for_the_targets_of_each_file() {
    for release in ["12.9", "13.0"] {
        let project = need!(Project::new(release));
        project.write("hopper.cu", kernel("hopper"));
        let arguments = [
            "many.cu",
            "source=hopper.cu",
            "library=k",
            "targets=80-real",
            "targets_for=hop* sm_90a",
            "flags=-O3 -std=c++17",
        ];
        let lines = told(&mut script(&project, &arguments));
        for library in ["static=k", "stdc++", "static=cudart_static"] {
            assert!(lines.contains(&format!("cargo:rustc-link-lib={library}\n")), "{lines}");
        }
        let library = inspect(&project.aside("out/libk.a"));
        let images = library
            .images()
            .iter()
            .map(|image| format!("{} {}", image.member().unwrap(), image.arch().unwrap()));
        assert_eq!(Vec::from_iter(images), ["0-many.o sm_80", "1-hopper.o sm_90a"]);
        let report = told(project.command(tests::executable()).args([
            "inspect",
            "../out/libk.a",
            "--arch=80",
        ]));
        for line in [
            "in part: sm_80, sm_86, sm_89, sm_90",
            "takes:\n  0-many.o: linked cubin for sm_80",
            "1-hopper.o: nothing",
        ] {
            assert!(report.contains(line), "{report}");
        }
        succeed(
            &mut project.plain("-c many.cu -gencode arch=compute_80,code=sm_80 -O3 -std=c++17"),
        );
        let likeness = Likeness::of_objects(
            &project.read("../out/k.objects/0-many.o"),
            &project.read("many.o"),
        );
        assert!(likeness.to_string().contains(" 0 differ"), "{likeness}");
    }
}

#[test]
fn flags_for_the_link_become_link_lines_and_flags_for_fatbins_reach_nvcc() {
    let project = need!(Project::new("13.0"));
    project.write("k.cu", kernel("NAME"));
    let lines = told(&mut script(
        &project,
        &["k.cu", "library=k", "flags=-arch=sm_90 -cudart shared -lnvrtc -lm"],
    ));
    let libraries =
        Vec::from_iter(lines.lines().filter_map(|line| line.strip_prefix("cargo:rustc-link-lib=")));
    assert_eq!(
        libraries[2..],
        ["dylib:+verbatim=libnvrtc.so.13", "m", "dylib:+verbatim=libcudart.so.13"]
    );

    succeed(&mut script(
        &project,
        &["k.cu", "flags=-DNAME=packed -gencode arch=compute_80,code=[sm_86,compute_80]"],
    ));
    let fatbin = inspect(&project.aside("out/kernels/k.fatbin"));
    assert_eq!(
        format!("{:?} {:?}", fatbin.architectures(), fatbin.kernels()),
        r#"[compute_80, sm_86] ["packed"]"#
    );

    let both = "flags=-gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_80,code=sm_80";
    succeed(&mut script(&project, &["k.cu", "ptx", both]));
    assert!(text(&project.read("../out/k.ptx")).contains(".target sm_80"));
}

#[test]
fn device_code_in_another_archive_is_linked_and_watched() {
    let project = need!(Project::new("13.0"));
    project.write("k.cu", "__device__ int other();\n__global__ void k(int *p) { *p = other(); }");
    project.write("vendor/other.cu", "__device__ int other() { return 1; }");
    succeed(&mut project.plain("-lib -rdc=true -arch=sm_90 vendor/other.cu -o vendor/libother.a"));
    let script = |flags| script(&project, &["k.cu", "library=k", "targets=90", flags]);
    fails(&mut script("flags=-dc"), &["the device link", "Undefined reference"]);
    let lines = told(&mut script("flags=-dc -Lvendor -lother"));
    assert!(
        lines.contains("link-lib=static=other\n") && lines.contains("/vendor/libother.a\n"),
        "{lines}"
    );
}

#[test]
fn the_host_compiler_and_the_archiver_are_those_that_the_user_names() {
    let project = need!(Project::new("13.0"));
    project.write("k.cu", "extern \"C\" int CHOSEN(FROM_FLAGS) { return 0; }");
    let wrapper = |name: &str| {
        project.write_script(&format!("{name}/g++"), &format!("exec g++ -DCHOSEN=by_{name} \"$@\""))
    };
    let archiver = project.write_script("own-ar", "touch archived\nexec ar \"$@\"");
    let has = |name: &str| text(&project.read("../out/libk.a")).contains(name);
    let mut script = script(&project, &["k.cu", "library=k", "targets=90"]);
    succeed(
        script
            .env("CXXFLAGS", "-DFROM_FLAGS=int,int")
            .env("CXX", wrapper("cxx"))
            .env("AR", archiver),
    );
    assert!(has("by_cxx") && project.path("archived").exists());
    succeed(script.env("NVCC_CCBIN", wrapper("ccbin")));
    assert!(has("by_ccbin") && !has("by_cxx"));
    let other = if cfg!(target_arch = "x86_64") {
        "aarch64-unknown-linux-gnu"
    } else {
        "x86_64-unknown-linux-gnu"
    };
    script.env("TARGET", other).env("CRATE_CC_NO_DEFAULTS", "1");
    fails(&mut script, &["no CUDA runtime for", other]);
    fails(script.env("NVCC_CCBIN", "/absent/g++"), &["MissingLibrary", "host compiler", "CXX"]);
}

#[test]
fn every_file_tells_its_errors_at_once() {
    let project = need!(Project::new("13.0"));
    project.write("k/a.cu", "__global__ void a() { first_mistake; }");
    project.write("k/b.cu", kernel("fine"));
    project.write("k/c.cu", "#include \"absent.h\"");
    for product in [&["library=k"][..], &["ptx"], &[]] {
        let mut script = script(&project, &[&["k", "targets=90"], product].concat());
        fails(&mut script, &["2 of 3 sources failed: a.cu, c.cu", "first_mistake", "absent.h"]);
    }
}

#[test]
fn a_source_without_kernels_must_say_why() {
    let project = need!(Project::new("13.0"));
    let source = "template <int> __global__ void never_instantiated() {}\n";
    for product in [&["library=k"][..], &["ptx"], &[]] {
        let script =
            |more: &[&str]| script(&project, &[&["k.cu", "targets=90"], product, more].concat());
        project.write("k.cu", source);
        fails(
            &mut script(&[]),
            &["k.cu: it gives no kernel for [sm_90]", "without_kernels(\"k.cu\")"],
        );
        succeed(&mut script(&["without_kernels=k.cu"]));
        project.write("k.cu", format!("// No kernels: others include it.\n{source}"));
        succeed(&mut script(&[]));
    }
}

#[test]
fn mistakes_name_their_cause() {
    let project = need!(Project::new("13.0"));
    project.write("k/a.cu", kernel("a"));
    project.write("k/more/a.cu", kernel("b"));
    project.write("odd/$(touch hit).cu", kernel("c"));
    for (arguments, words) in [
        (&["k/*.cuh", "ptx"][..], "nothing to build in k/*.cuh"),
        (&["absent.cu", "ptx"], "could not read absent.cu"),
        (&["k/**", "ptx"], "k/a.cu and k/more/a.cu would both be called A"),
        (&["k", "flags_for=b.cu -O3"], "no source of this build is called b.cu"),
        (&["k", "targets=90", "flags=-arch=sm_80"], "both the flags and the script"),
        (&["k", "targets=sm_100,sm_100f", "ptx"], "two cubins"),
        (&["k", "targets=70", "library=k"], "CUDA 13 dropped sm_70"),
        (&["k", "targets=90", "flags=-dc"], "could not be loaded"),
        (&["odd", "targets=90", "ptx"], "would let a shell act on the '$'"),
    ] {
        fails(&mut script(&project, arguments), &[words]);
    }
    assert!(!project.path("hit").exists());

    fs::create_dir(project.aside("nothing")).unwrap();
    let mut script = script(&project, &["k", "library=k", "targets=90"]);
    script.env_remove("CUDA_DYN_ROOT").env("PATH", project.aside("nothing"));
    if cuda_link::nvcc::find().is_err() {
        fails(&mut script, &["MissingLibrary", "`cuda-link install 13."]);
    }
}
