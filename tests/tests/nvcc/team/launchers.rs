//! Launchers that run on this machine, and fail in each way that a cluster's can.

use std::process::{Command, Output};

use tests::servers::{Redis, wait_until};

use super::{command, large, store, warnings};
use crate::project::{Project, need, succeed, text};

/// A launcher that counts its calls, and then does `body`.
fn launcher(project: &Project, body: &str) -> String {
    let body = format!("echo >> '{}'\n{body}", project.aside("launches").display());
    format!("{} 'a b'", project.write_script("launch", &format!("shift\n{body}")).display())
}

fn launches(project: &Project) -> usize {
    std::fs::read(project.aside("launches")).unwrap_or_default().len()
}

fn under(launcher: &str, command: &mut Command) -> Output {
    command.env("CUDA_LINK_REMOTE", launcher).output().unwrap()
}

#[test]
fn a_node_makes_the_same_bytes_and_messages_and_hits_and_small_files_stay_here() {
    let project = need!(Project::new("13.0"));
    project.write("k.cu", large("k") + "#include \"small.cu\"");
    // It has a banner, another working directory, and a cache of its own.
    let launcher = launcher(
        &project,
        "echo Welcome; cd /; CUDA_LINK_CACHE_DIR=$CUDA_LINK_CACHE_DIR-2 exec \"$@\"",
    );
    let line = "-c -MD -MF k.d -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90 k.cu";
    let results = |output: Output| (text(&output.stderr), project.read("k.o"), project.read("k.d"));
    let local = results(succeed(project.clean(&mut project.ours(line))));
    for _ in ["a miss", "a hit"] {
        std::fs::remove_file(project.path("k.o")).unwrap();
        assert!(results(under(&launcher, &mut project.ours(line))) == local);
        assert_eq!(launches(&project), 1);
    }
    assert!(project.aside("cache-2/v1").exists());
    project.write("tiny.cu", "__global__ void tiny() {}");
    assert!(under(&launcher, &mut project.ours("-c tiny.cu")).status.success());
    assert_eq!(launches(&project), 1);
}

#[test]
fn a_node_with_a_folder_of_its_own_sends_its_kernels_and_its_launcher_may_linger() {
    let (redis, project) = need!(Redis::start().zip(Project::new("13.0")));
    project.write("k.cu", large("k"));
    let body = "CUDA_LINK_CACHE_DIR=$CUDA_LINK_CACHE_DIR-2 \"$@\"; exec sleep 600";
    let mut compile = project.ours("-w -ptx k.cu");
    let output = under(&launcher(&project, body), compile.envs(store(redis.address())));
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    let here = cuda_link::Cache::at(project.aside("cache")).usage().unwrap().entries;
    wait_until("the node's entries arrive", || redis.number("DBSIZE") > here);
}

#[test]
fn whatever_goes_wrong_there_costs_a_compile_here_and_one_warning() {
    let project = need!(Project::new("13.0"));
    ["a", "b"].into_iter().for_each(|name| project.write(&format!("{name}.cu"), large(name)));
    project.write("build.sh", "nvcc -w -ptx a.cu & nvcc -w -ptx b.cu; wait");
    project.write_script("other/gcc", "exec /usr/bin/gcc \"$@\"");
    succeed(project.clean(&mut project.ours("-w -ptx a.cu")));
    let local = project.read("a.ptx");
    for (body, words) in [
        ("echo 'error: no such partition' >&2; exit 3", "no such partition"),
        ("exit 0", "no message came"),
        ("\"$@\" | head -c 200", "did not pass a message on"),
        ("PATH=$PWD/other:$PATH exec \"$@\"", "another host compiler"),
        ("NV_NVVM_VERSION=nvvm70 exec \"$@\"", "other programs of NVIDIA's"),
        ("echo cuda-link is at work; exec sleep 600", "was silent"),
    ] {
        std::fs::remove_file(project.path("a.ptx")).unwrap();
        let mut build = command(&project, "exec -- sh build.sh", &Vec::new());
        let output = under(&launcher(&project, body), project.clean(&mut build));
        let told = warnings(&output);
        assert!(matches!(&told[..], [warning] if warning.contains(words)), "{body}: {output:?}");
        assert!(project.read("a.ptx") == local, "{body}");
    }
    let told =
        warnings(&under("absent-launcher -c 8", project.clean(&mut project.ours("-ptx a.cu"))));
    assert!(matches!(&told[..], [warning] if warning.contains("absent-launcher")), "{told:?}");
}

#[test]
fn a_node_that_sees_another_header_is_not_believed() {
    let project = need!(Project::new("13.0"));
    project.write("k.cu", format!("#include \"name.h\"\n{}", large("NAME")));
    project.write("name.h", "#define NAME ours");
    let body = "cp name.h kept.h; echo '#define NAME stale' > name.h; \"$@\"; mv kept.h name.h";
    let told = warnings(&under(&launcher(&project, body), &mut project.ours("-ptx k.cu")));
    assert!(matches!(&told[..], [warning] if warning.contains("other sources")), "{told:?}");
    assert!(text(&project.read("k.ptx")).contains("ours"));
}

#[test]
fn an_error_in_the_source_is_told_once_as_nvcc_tells_it() {
    let project = need!(Project::new("13.0"));
    project.write("k.cu", large("k") + "int broken = ;");
    let ours = under(&launcher(&project, "exec \"$@\""), &mut project.ours("-c k.cu"));
    let plain = project.plain("-c k.cu").output().unwrap();
    assert_eq!((ours.status, text(&ours.stderr)), (plain.status, text(&plain.stderr)));
    assert!(!plain.status.success() && launches(&project) == 1);
}
