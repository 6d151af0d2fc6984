//! Building for other machines, and for this one.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{fails, inspect, kernel, script, told};
use crate::project::{Project, need, succeed, text};

fn project() -> Option<Project> {
    let project = Project::new("13.0")?;
    project.write("k.cu", kernel("k"));
    Some(project)
}

/// A driver for the CUDA of this number, with these GPUs.
fn driver(project: &Project, version: u32, gpus: &str) -> PathBuf {
    let path = project.aside(&format!("driver-{version}-{gpus}/libcuda.so.1"));
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    tests::build_library(
        "gpus_driver.c",
        &path,
        &[&format!("-DVERSION={version}"), &format!("-DARCHES={gpus}")],
    );
    path
}

fn warnings(lines: &str) -> Vec<&str> {
    lines.lines().filter_map(|line| line.strip_prefix("cargo:warning=")).collect()
}

#[test]
fn each_variable_is_read_in_its_own_spelling_and_the_winner_is_named() {
    let project = need!(project());
    for (name, value, expected) in [
        ("CUDA_COMPUTE_CAP", "8.6", "[sm_86, compute_86]"),
        ("CUDAARCHS", "80-real;90", "[sm_80, sm_90, compute_90]"),
        ("CUDAARCHS", "89", "[sm_89, compute_89]"),
        ("TORCH_CUDA_ARCH_LIST", "8.0;8.6 9.0+PTX", "[sm_80, sm_86, sm_90, compute_90]"),
    ] {
        let lines = told(script(&project, &["k.cu", "ptx", "choose"]).env(name, value));
        assert!(lines.ends_with(&format!("{expected} with 13.0\n")), "{lines}");
        assert!(lines.contains(&format!("rerun-if-env-changed={name}\n")));
    }
    let mut script = script(&project, &["k.cu"]);
    script.env("CUDA_COMPUTE_CAP", "90").env("CUDAARCHS", "90-real");
    assert_eq!(warnings(&told(&mut script)), [""; 0]);
    assert_eq!(
        warnings(&told(script.env("TORCH_CUDA_ARCH_LIST", "8.0 9.0"))),
        [
            r#"the targets come from CUDA_COMPUTE_CAP="90", and not from TORCH_CUDA_ARCH_LIST="8.0 9.0""#
        ]
    );
}

#[test]
fn all_and_all_major_are_nvccs() {
    for release in ["12.0", "12.9", "13.0", "13.5"] {
        let project = need!(Project::new(release));
        for list in ["all", "all-major"] {
            let steps = text(
                &succeed(&mut project.plain(&format!("--dryrun -fatbin small.cu -arch={list}")))
                    .stderr,
            );
            let image = |image: &str| {
                let (kind, rest) = image.split_once(",sm=")?;
                Some(format!(
                    "{}_{}",
                    if kind == "ptx" { "compute" } else { "sm" },
                    rest.split(',').next()?
                ))
            };
            let expected =
                BTreeSet::from_iter(steps.split("--image3=kind=").skip(1).filter_map(image));
            let lines = told(&mut script(
                &project,
                &["small.cu", "ptx", &format!("targets={list}"), "choose"],
            ));
            let ours = lines.rsplit_once('[').unwrap().1.split_once(']').unwrap().0;
            assert_eq!(
                BTreeSet::from_iter(ours.split(", ").map(String::from)),
                expected,
                "{release} {list}"
            );
        }
    }
}

#[test]
fn the_default_serves_each_gpu_here_and_later_ones() {
    let project = need!(project());
    let built = |release, version, gpus| {
        let mut script = script(&project, &["k.cu"]);
        script
            .env("CUDA_DYN_ROOT", tests::release(release)?.root)
            .env("CUDA_DYN_DRIVER", driver(&project, version, gpus));
        let warnings = warnings(&told(&mut script)).join("\n");
        Some((
            format!("{:?}", inspect(&project.aside("out/kernels/k.fatbin")).architectures()),
            warnings,
        ))
    };
    assert_eq!(
        need!(built("13.0", 13000, "90,80,90")),
        ("[sm_80, sm_90, compute_90]".into(), String::new())
    );
    let (targets, warning) = need!(built("12.8", 13000, "121"));
    assert!(
        targets == "[sm_120, compute_120]" && warning.contains("12.8 does not know sm_121"),
        "{warning}"
    );
    let (_, warning) = need!(built("13.0", 12080, "90"));
    assert!(
        warning
            .contains("can't load what CUDA 13.0 builds here, since its driver is for CUDA 12.8"),
        "{warning}"
    );
}

#[test]
fn an_old_gpu_gets_the_release_that_knows_it() {
    let project = need!(project());
    let both = project.aside("both/nvidia");
    std::fs::create_dir_all(&both).unwrap();
    for release in ["12.9", "13.0"] {
        for wheel in
            need!(tests::release(release)).root.join("nvidia").read_dir().unwrap().flatten()
        {
            std::os::unix::fs::symlink(wheel.path(), both.join(wheel.file_name())).unwrap();
        }
    }
    for (gpu, release) in [("70", "12.9"), ("90", "13.0")] {
        let run = |arguments: &[&str]| {
            let mut script = script(&project, arguments);
            told(
                script
                    .env("CUDA_DYN_ROOT", &both)
                    .env("CUDA_DYN_DRIVER", driver(&project, 13000, gpu)),
            )
        };
        assert!(run(&["k.cu", "choose"]).ends_with(&format!("with {release}\n")));
        run(&["k.cu"]);
        assert_eq!(
            inspect(&project.aside("out/kernels/k.fatbin")).architectures()[0].number().to_string(),
            gpu
        );
        let mut link = project.command(tests::executable());
        link.args(["link", "k.cu", "-o", "k.fatbin", "--emit=fatbin", "--arch=80", "--arch", gpu])
            .env("CUDA_DYN_ROOT", &both);
        assert!(text(&succeed(&mut link).stderr).contains(&format!("(CUDA {release}")));
    }
}

#[test]
fn the_command_takes_lists_and_tells_which_image_a_gpu_would_take() {
    let project = need!(project());
    let command = |line: &str| {
        let mut command = project.command(tests::executable());
        command
            .args(line.split(' ').map(|word| word.replace('~', " ")))
            .env("CUDA_DYN_ROOT", project.root_of_cuda());
        command
    };
    succeed(&mut command(
        "link k.cu -o k.fatbin --emit fatbin --arch 80-real;90a-real --arch 10.0+PTX",
    ));
    let report =
        told(command("inspect k.fatbin").env("CUDA_DYN_DRIVER", driver(&project, 13000, "89")));
    for line in [
        "with a cubin: sm_80, sm_86, sm_89, sm_90, sm_100, sm_103, sm_107\n",
        "sm_110, sm_120, sm_121, and later ones\n",
        "sm_89 takes:\n  linked cubin for sm_80",
    ] {
        assert!(report.contains(line), "{line}: {report}");
    }
    assert!(
        told(&mut command("inspect k.fatbin --arch sm_75"))
            .contains("no kernel image is available")
    );
    let report: serde_json::Value =
        serde_json::from_str(&told(&mut command("inspect k.fatbin --arch 120 --json"))).unwrap();
    assert_eq!(report["gpu"]["images"][0]["arch"], "compute_100");

    fails(
        &mut command("link k.cu -o k.fatbin --emit fatbin --arch sm_100~sm_100f"),
        &["two cubins"],
    );
    fails(&mut command("link k.cu -o k.cubin --arch 8.0~9.0"), &["both sm_80 and sm_90"]);
    succeed(
        command("link k.cu -o k.cubin --arch native")
            .env("CUDA_DYN_DRIVER", driver(&project, 13000, "89")),
    );
    assert_eq!(inspect(&project.path("k.cubin")).architectures(), [cuda_link::Arch::SM_89]);
}

#[test]
fn an_old_nvcc_is_passed_over_but_a_chosen_root_is_never_left() {
    let (project, twelve) = (need!(project()), need!(Project::new("12.9")));
    let old = project
        .write_script("old/bin/nvcc", "echo 'Cuda compilation tools, release 11.5, V11.5.119'");
    let mut script = script(&project, &["k.cu", "ptx", "targets=90", "choose"]);
    script
        .env("CUDA_DYN_DRIVER", driver(&project, 12090, "90"))
        .env("CONDA_PREFIX", twelve.root_of_cuda());
    assert!(told(&mut script).ends_with("with 13.0\n"));
    script
        .env_remove("CUDA_DYN_ROOT")
        .env_remove("CONDA_PREFIX")
        .env("CUDA_PATH", old.ancestors().nth(2).unwrap());
    assert!(told(script.env("CUDA_HOME", twelve.root_of_cuda())).ends_with("with 12.9\n"));
}
