//! After any change, a build through the cache gives what a clean build gives.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::project::{Project, Route, need, succeed, text};

const KERNEL: &str = "extern \"C\" __global__ void k(int* out) { *out = VALUE; }\n";

/// Builds, changes something, and builds again. `set_up` is told whether the change has come.
#[track_caller]
fn assert_seen(
    project: &Project,
    line: &str,
    change: impl FnOnce(),
    set_up: &dyn Fn(&mut Command, bool),
) {
    let build = |is_changed: bool, is_clean: bool| {
        let mut command = project.ours(&format!("{line} -o ../out"));
        set_up(&mut command, is_changed);
        let (output, route) =
            project.run(if is_clean { project.clean(&mut command) } else { &mut command });
        assert!(
            output.status.success() && route != Route::LeftToNvcc,
            "{line}: {}",
            text(&output.stderr)
        );
        (project.read("../out"), text(&output.stderr))
    };
    let before = build(false, false);
    assert!(build(false, false) == before);
    change();
    let after = build(true, false);
    assert!(after != before, "{line}: the change was not seen");
    assert!(after == build(true, true), "{line}: a clean build differs");
}

#[track_caller]
fn assert_edit_seen(project: &Project, line: &str, change: impl FnOnce()) {
    assert_seen(project, line, change, &|_, _| {});
}

#[test]
fn a_hit_runs_no_step_and_a_touched_file_only_the_preprocessor() {
    let project = need!(Project::new("13.0"));
    let script = "echo \"$@\" >> ../calls; exec g++ \"$@\"";
    let line = format!(
        "-c small.cu -include cub/block/block_scan.cuh -ccbin {}",
        project.write_script("bin/g++", script).display()
    );
    let steps = || {
        let _ = fs::remove_file(project.aside("calls"));
        let route = project.run(&mut project.ours(&line)).1;
        let calls = text(&project.read("../calls"));
        let count = |word: &str| calls.lines().filter(|call| call.contains(word)).count();
        (route, count(" small.cu "), count(".cudafe1.cpp"))
    };
    assert_eq!(steps(), (Route::Compiled, 2, 1));
    assert_eq!(
        steps(),
        (Route::Reused, 0, 0),
        "{}",
        project.trace(project.clean(&mut project.ours(&line)))
    );
    project.write("small.cuh", project.read("small.cuh"));
    assert_eq!(steps(), (Route::Reused, 2, 0));
    assert_eq!(fs::read_dir(project.aside("tmp")).unwrap().count(), 0);
}

/// ccache served a stale object after each of these.
#[test]
fn what_only_the_host_one_target_or_a_variable_sees_is_in_the_key() {
    let project = need!(Project::new("13.0"));
    let write = |host: u32, second: u32| {
        let source = format!(
            "#ifndef __CUDA_ARCH__\nint host() {{ return {host}; }}\n#endif\n\
             #if __CUDA_ARCH__ == 900\n#define VALUE {second} + EXTRA\n#else\n#define VALUE 0\n#endif\n{KERNEL}"
        );
        project.write("k.cu", source);
    };
    let line =
        "-c k.cu -DEXTRA=0 -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90";
    write(1, 1);
    assert_edit_seen(&project, line, || write(2, 1));
    assert_edit_seen(&project, line, || write(2, 2));
    for (name, value) in
        [("NVCC_APPEND_FLAGS", "-O2"), ("NVCC_PREPEND_FLAGS", "-lineinfo"), ("PTXAS_FLAGS", "-O0")]
    {
        assert_seen(&project, line, || {}, &|command, is_changed| {
            _ = command.envs(is_changed.then_some((name, value)))
        });
    }
}

#[test]
fn a_header_that_comes_first_appears_or_is_swapped_is_seen() {
    let project = need!(Project::new("13.0"));
    let value = |name: &str, value: u32| project.write(name, format!("#define VALUE {value}\n"));
    let line = "-ptx k.cu -Ifirst -Iabsent -Ilast";
    let start = |lines: &str| {
        ["first", "absent", "last", "sub"]
            .into_iter()
            .for_each(|name| drop(fs::remove_dir_all(project.path(name))));
        project.write("first/keep", "");
        project.write("k.cu", format!("{lines}\n{KERNEL}"));
        value("last/sub/v.h", 1);
    };
    start("#include \"sub/v.h\"");
    assert_edit_seen(&project, line, || value("absent/sub/v.h", 2));
    assert_edit_seen(&project, line, || value("first/sub/v.h", 3));
    assert_edit_seen(&project, line, || value("sub/v.h", 4));
    assert_edit_seen(&project, line, || fs::remove_file(project.path("sub/v.h")).unwrap());
    start("#define QUOTE(x) #x\n#include QUOTE(sub/v.h)");
    assert_edit_seen(&project, line, || value("sub/v.h", 5));
    for (test, name) in [
        ("__has_include(<p.h>)", "last/p.h"),
        ("MY_HAS_INCLUDE(\"q.h\")", "q.h"),
        ("ASK(NAME)", "first/r.h"),
    ] {
        let macros = if test.starts_with("ASK") {
            "#define NAME <r.h>\n#define ASK(x) __has_include(x)"
        } else {
            "#define MY_HAS_INCLUDE(x) __has_include(x)"
        };
        start(&format!("{macros}\n#if {test}\n#define VALUE 6\n#else\n#define VALUE 7\n#endif"));
        assert_edit_seen(&project, line, || project.write(name, ""));
    }
    start("#include <ask.h>\n#if HAVE_S\n#define VALUE 6\n#else\n#define VALUE 7\n#endif");
    project.write("last/ask.h", "#define HAVE_S __has_include(\"s.h\")");
    assert_edit_seen(&project, line, || project.write("s.h", ""));
    start("#define NAME <v.h>\n#include NAME");
    [("a/v.h", 10), ("b/v.h", 11)].into_iter().for_each(|(name, number)| value(name, number));
    let current = project.path("the_current_version");
    symlink("a", &current).unwrap();
    assert_edit_seen(&project, &format!("{line} -isystem {}", current.display()), || {
        fs::remove_file(&current).and_then(|()| symlink("b", &current)).unwrap();
    });
    start("#include <link/v.h>");
    value("other/v.h", 8);
    symlink("sub", project.path("last/link")).unwrap();
    assert_edit_seen(&project, line, || {
        fs::remove_file(project.path("last/link")).unwrap();
        symlink("../other", project.path("last/link")).unwrap();
    });
    assert_edit_seen(&project, line, || {
        let time = fs::metadata(project.path("other/v.h")).unwrap().modified().unwrap();
        value("other/v.h", 9);
        fs::File::open(project.path("other/v.h")).unwrap().set_modified(time).unwrap();
    });
    start("#include <v.h>");
    assert_seen(&project, line, || {}, &|command, is_changed| {
        _ = command.env("CPATH", if is_changed { "other" } else { "last/sub" })
    });
}

#[test]
fn the_time_an_embedded_file_a_quoted_comment_and_the_folder_are_seen() {
    let project = need!(Project::new("13.0"));
    project.write("k.cu", "extern const char when[] = __TIME__;");
    let [first, second] = [0, 1].map(|pause| {
        std::thread::sleep(std::time::Duration::from_secs(pause));
        succeed(&mut project.ours("-c k.cu"));
        project.read("k.o")
    });
    assert!(first != second);

    project.write("k.cu", r#"asm(".data\n.incbin \"blob\"\n.text");"#);
    project.write("blob", "one");
    assert_edit_seen(&project, "-c k.cu", || project.write("blob", "two"));

    let warned = |comment: &str| {
        project.write("k.cu", format!("bool f(int a, unsigned b) {{ return a < b; }} // {comment}"))
    };
    warned("one");
    assert_edit_seen(&project, "-c k.cu -Xcompiler -Wall", || warned("two"));

    let line = format!("-c -g {}", project.path("small.cu").display());
    assert_seen(&project, &line, || {}, &|command, is_changed| {
        command.current_dir(project.aside(if is_changed { "tmp" } else { "src" }));
    });
}

#[test]
fn each_tool_and_the_runtimes_headers_are_in_the_key() {
    let mut project = need!(Project::new("13.0"));
    let (old, new) = (
        project.nvcc.with_file_name(".."),
        need!(crate::project::nvcc("13.1")).with_file_name(".."),
    );
    succeed(project.command("cp").arg("-Rs").arg(old.canonicalize().unwrap()).arg("../kit"));
    project.nvcc = project.aside("kit/bin/nvcc");
    let replace = |name: &str, make: &dyn Fn(&std::path::Path)| {
        fs::remove_file(project.aside("kit").join(name)).unwrap();
        make(&project.aside("kit").join(name));
    };
    let line = "-c small.cu -arch=sm_90";
    assert_edit_seen(&project, line, || {
        replace("bin/ptxas", &|path| symlink(new.join("bin/ptxas"), path).unwrap())
    });
    let swap_cicc = |kit: &std::path::Path| {
        replace("nvvm/bin/cicc", &|path| symlink(kit.join("nvvm/bin/cicc"), path).unwrap())
    };
    assert_edit_seen(&project, "-ptx small.cu", || swap_cicc(&new));
    swap_cicc(&old);
    let header = "include/crt/host_runtime.h";
    let edited = text(&fs::read(old.join(header)).unwrap())
        + "\n#ifndef ADDED\n#define ADDED\nint added = 1;\n#endif\n";
    assert_edit_seen(&project, line, || replace(header, &|path| fs::write(path, &edited).unwrap()));

    // Neither script changes, but what each runs does.
    let wrapper = project.write_script("bin/g++", "exec g++ $(cat ../flags) \"$@\"");
    project.write("../flags", "-O0");
    assert_edit_seen(&project, &format!("{line} -ccbin {}", wrapper.display()), || {
        project.write("../flags", "-O1")
    });
    let script = format!("exec '{}' $(cat ../flags) \"$@\"", new.join("bin/ptxas").display());
    replace("bin/ptxas", &|path| {
        symlink(project.write_script("bin/ptxas", &script), path).unwrap()
    });
    assert_edit_seen(&project, line, || project.write("../flags", "-O0"));
}

#[test]
fn a_damaged_or_tiny_cache_costs_only_a_compile() {
    let project = need!(Project::new("13.0"));
    succeed(&mut project.ours("-c small.cu"));
    let expected = project.read("small.o");
    for entry in fs::read_dir(project.aside("cache/v1")).unwrap().flatten() {
        let bytes = fs::read(entry.path()).unwrap();
        fs::write(entry.path(), &bytes[..bytes.len() - 1]).unwrap();
    }
    let (output, route) =
        project.run(project.ours("-c small.cu").env("CUDA_LINK_CACHE_SIZE", "20K"));
    assert!(
        output.status.success() && route == Route::Compiled && project.read("small.o") == expected
    );
    let sizes = fs::read_dir(project.aside("cache/v1"))
        .unwrap()
        .map(|entry| entry.unwrap().metadata().unwrap().len());
    assert!(sizes.sum::<u64>() <= 21 << 10);
    let refused = project.ours("-c small.cu").env("CUDA_LINK_CACHE_SIZE", "lots").output().unwrap();
    assert!(
        !refused.status.success()
            && text(&refused.stderr).contains("CUDA_LINK_CACHE_SIZE is `lots`")
    );
}
