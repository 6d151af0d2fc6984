//! Environments that `venv` and `uv` made, and a real shared library.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use tests::python::{Venv, printed, uv};
use tests::{Release, clean_command, release};

/// The file that `which` finds, and what led to it.
fn which(command: &mut Command, name: &str) -> (PathBuf, String) {
    let report: Value =
        serde_json::from_str(&printed(command.args(["which", name, "--json"]))).unwrap();
    let field = |name: &str| report[name].as_str().unwrap_or_else(|| panic!("{report}")).to_owned();
    (field("path").into(), field("found_via"))
}

/// A copy of the command. The system resolves a link before the program sees its own path.
fn command_in(folder: &Path) -> Command {
    let copy = folder.join("cuda-link");
    fs::create_dir_all(folder).unwrap();
    // In another process, so that no fork of ours holds the file open for writing.
    printed(Command::new("cp").arg(tests::executable()).arg(&copy));
    clean_command(&copy)
}

fn venv_with(release: &Release, prefix: PathBuf) -> Option<Venv> {
    let venv = Venv::new(prefix, &["--without-pip"])?;
    symlink(release.root.join("nvidia"), venv.site_packages().join("nvidia")).unwrap();
    Some(venv)
}

#[test]
fn a_venv_that_is_only_on_the_path_or_holds_the_program() {
    let (folder, Some(release)) = (TempDir::new().unwrap(), release("13.0")) else { return };
    let Some(venv) = venv_with(&release, folder.path().join("env")) else { return };
    let nvrtc = venv.site_packages().join("nvidia/cu13/lib/libnvrtc.so.13");
    assert_eq!(
        which(tests::command().env("PATH", venv.path()), "nvrtc"),
        (nvrtc.clone(), "PATH".into())
    );
    let held = which(&mut command_in(&venv.0.join("bin")), "nvrtc");
    assert_eq!(held, (nvrtc, "own_environment".into()));
}

#[test]
fn a_venv_in_the_working_directory_is_named_and_not_used() {
    let (folder, Some(release)) = (TempDir::new().unwrap(), release("13.0")) else { return };
    let Some(venv) = venv_with(&release, folder.path().join(".venv")) else { return };
    let link = ["link", "--arch", "sm_90", "-o", "out.cubin"].map(PathBuf::from);
    for words in [[&link[..], &[tests::input("twice.ptx")]].concat(), vec!["doctor".into()]] {
        let output = tests::command().current_dir(&folder).args(words).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let said = Vec::from_iter(said.split_whitespace()).join(" ");
        assert!(
            said.contains(&format!("{} has it, but is not active", venv.0.display())),
            "{said}"
        );
    }
    assert!(!folder.path().join("out.cubin").exists());
}

/// A wheel of one of the release's files.
fn wheel(folder: &Path, name: &str, release: &Release, file: &str) -> PathBuf {
    let records = format!("{name}-1.dist-info");
    let texts = [
        ("METADATA", format!("Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")),
        ("WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n".into()),
        ("RECORD", String::new()),
    ];
    let (tree, wheel) = (folder.join(name), folder.join(format!("{name}-1-py3-none-any.whl")));
    fs::create_dir_all(tree.join(&records)).unwrap();
    texts.iter().for_each(|(name, text)| fs::write(tree.join(&records).join(name), text).unwrap());
    fs::create_dir_all(tree.join(file).parent().unwrap()).unwrap();
    fs::copy(release.root.join(file), tree.join(file)).unwrap();
    let mut zip = Command::new("python3");
    printed(
        zip.current_dir(tree).args(["-m", "zipfile", "-c"]).arg(&wheel).args([&records, "nvidia"]),
    );
    wheel
}

#[test]
fn uv_run_with_joins_its_wheels_to_the_projects() {
    let (Some(uv), Some(release)) = (uv(), release("13.0")) else { return };
    let folder = TempDir::with_prefix("é \"").unwrap();
    let uv = |words: &str| {
        let mut command = clean_command(&uv);
        command.current_dir(&folder).env("UV_CACHE_DIR", folder.path().join("cache"));
        command.args(["--offline", "--no-config"]).args(words.split(' '));
        command
    };
    let [runtime, packer] =
        [("runtime", "libcudart.so.13"), ("packer", "libnvfatbin.so.13")].map(|(name, file)| {
            wheel(folder.path(), name, &release, &format!("nvidia/cu13/lib/{file}"))
        });
    printed(&mut uv("venv"));
    printed(uv("pip install").arg(runtime));
    let found = |name| which(uv("run --with").arg(&packer).arg(tests::executable()), name);
    let [(runtime, _), (packer, via)] = ["cudart", "nvfatbin"].map(found);
    assert!(runtime.starts_with(folder.path().join(".venv")), "{runtime:?}");
    // Its folders are on `PATH` too, but only the `.pth` file makes them one install.
    assert!(packer.starts_with(folder.path().join("cache")) && via == "VIRTUAL_ENV", "{packer:?}");
}

#[test]
fn origin_in_the_library_path_is_the_programs_folder() {
    let (folder, Some(release)) = (TempDir::new().unwrap(), release("13.0")) else { return };
    let libraries = release.root.join("nvidia/cu13/lib");
    let mut command = command_in(&folder.path().join("app/bin"));
    symlink(&libraries, folder.path().join("app/cuda")).unwrap();
    // What the entry would be if it were read as a relative path.
    fs::create_dir_all(folder.path().join("$ORIGIN")).unwrap();
    symlink(&libraries, folder.path().join("cuda")).unwrap();
    let (file, via) =
        which(command.current_dir(&folder).env("LD_LIBRARY_PATH", "$ORIGIN/../cuda"), "cudart");
    assert_eq!(file, folder.path().join("app/bin/../cuda/libcudart.so.13"));
    assert_eq!(via, "LD_LIBRARY_PATH");
}

#[test]
fn a_shared_library_finds_cuda_by_its_run_path_and_in_its_environment() {
    let (folder, Some(release)) = (TempDir::new().unwrap(), release("13.0")) else { return };
    let plugin = tests::executable().with_file_name("examples/libplugin.so");
    if !plugin.exists() {
        return tests::skip_unless_strict("run `cargo build -p tests --examples` first");
    }
    let host = folder.path().join("host");
    tests::build_program("plugin_host.c", &host, &["-ldl"]);
    let links = |plugin: &Path| {
        let mut host = clean_command(&host);
        host.current_dir(&folder)
            .arg(plugin)
            .arg(tests::executable())
            .arg(tests::input("twice.ptx"));
        printed(&mut host) != "-1\n"
    };
    let alone = folder.path().join("libplugin.so");
    fs::copy(&plugin, &alone).unwrap();
    assert!(!links(&alone));
    // Its run path is `$ORIGIN/cuda/lib`.
    symlink(release.root.join("nvidia/cu13"), folder.path().join("cuda")).unwrap();
    assert!(links(&alone) && links("./libplugin.so".as_ref()));

    let Some(venv) = venv_with(&release, folder.path().join("env")) else { return };
    let extension = venv.site_packages().join("extension.so");
    fs::rename(alone, &extension).unwrap();
    assert!(links(&extension));
}

#[test]
fn a_relative_entry_of_the_path_does_not_make_the_working_directory_an_install() {
    let (folder, Some(release)) = (TempDir::new().unwrap(), release("13.0")) else { return };
    fs::create_dir(folder.path().join("conda-meta")).unwrap();
    symlink(release.root.join("nvidia/cu13/lib"), folder.path().join("lib")).unwrap();
    for (entry, is_found) in [("./bin".into(), false), (folder.path().join("bin"), true)] {
        let output = tests::command()
            .current_dir(&folder)
            .env("PATH", entry)
            .args(["which", "nvrtc"])
            .output();
        assert_eq!(output.unwrap().status.success(), is_found);
    }
}

#[test]
fn an_older_environment_on_the_path_displaces_nothing() {
    let (Some(new), Some(old)) = (release("12.9"), release("12.4")) else { return };
    let folder = TempDir::new().unwrap();
    let Some(other) = venv_with(&old, folder.path().join("other")) else { return };
    let Some(active) = Venv::new(folder.path().join("active"), &["--without-pip"]) else { return };
    let wheels = active.site_packages().join("nvidia");
    fs::create_dir(&wheels).unwrap();
    for name in ["cuda_nvcc", "cuda_nvrtc", "cuda_runtime"] {
        symlink(new.root.join("nvidia").join(name), wheels.join(name)).unwrap();
    }
    let mut link = active.activated(&tests::executable());
    link.env("PATH", other.path()).args("link --no-cache --arch sm_120 -o /dev/null".split(' '));
    printed(link.arg(tests::input("scale.cu")));
}

#[test]
fn a_venv_with_system_site_packages_joins_the_wheels_that_python_imports() {
    let (folder, Some(release)) = (TempDir::new().unwrap(), release("13.0")) else { return };
    let flags = ["--without-pip", "--system-site-packages"];
    let Some(venv) = Venv::new(folder.path().join("env"), &flags) else { return };
    let activated = |program: &Path| {
        let mut command = venv.activated(program);
        command.env("PYTHONUSERBASE", folder.path().join("user")).env_remove("PYTHONNOUSERSITE");
        command
    };
    let python = |code: &str| printed(activated("python".as_ref()).args(["-c", code]));
    let install = |site: &Path, file: &str| {
        fs::create_dir_all(site.join(file).parent().unwrap()).unwrap();
        fs::copy(release.root.join(file), site.join(file)).unwrap();
    };
    let (user, ptxas) =
        (python("import site; print(site.USER_SITE, end='')"), "nvidia/cu13/bin/ptxas");
    install(&venv.site_packages(), "nvidia/cu13/lib/libnvJitLink.so.13");
    install(user.as_ref(), ptxas);
    let imported = python("import nvidia.cu13.bin as bin; print(*list(bin.__path__)[:1], end='')");
    let mut link = activated(&tests::executable());
    link.args("link --no-cache --arch sm_90 --json -o /dev/null".split(' '));
    let report = printed(link.args(["kernel.ptx", "twice.ptx"].map(tests::input)).arg("--split"));
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap()["ptxas"], imported + "/ptxas");
}
