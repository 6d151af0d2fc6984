//! What Python would import, and what `PATH` leads to, in staged trees.

use cuda_dyn::catalog::{CUDART, LIBDEVICE, NVJITLINK, NVVM, PTXAS};
use cuda_dyn::{FoundVia, Platform};

use crate::machine::{Machine, via};

const SITE: &str = "lib/python3.12/site-packages";
const LINKER: &str = "nvidia/cu13/lib/libnvJitLink.so.13";
const ASSEMBLER: &str = "nvidia/cu13/bin/ptxas";

fn venv(machine: &Machine, name: &str, settings: &str) -> String {
    machine.write(format!("{name}/pyvenv.cfg"), settings);
    machine.write(format!("{name}/bin/python"), "");
    machine.write(format!("{name}/{SITE}/README"), "");
    format!("{name}/{SITE}")
}

#[test]
fn the_further_places_come_after_all_others_and_in_order() {
    let mut machine = Machine::linux();
    let (active, listed) = (venv(&machine, "active", ""), venv(&machine, "listed", ""));
    machine.write(format!("{active}/a.pth"), "../../../../extra\n");
    machine.add("toolkit/bin/nvcc");
    machine.link("links/nvcc", machine.path("toolkit/bin/nvcc"));
    machine.write("conda/conda-meta/history", "");
    machine.set("PATH", &["links", "conda/bin", "home/bin", "listed/bin"]);
    machine.set("VIRTUAL_ENV", &["active"]);
    machine.set("PYTHONPATH", &["none", "target"]);
    // Nothing shows that this is an install.
    machine.add("home/lib/libcudart.so.13");
    let file = "nvidia/cu13/lib/libcudart.so.13";
    let expected = [
        (format!("usr/{SITE}/{file}"), FoundVia::SitePackages),
        (format!("target/{file}"), via("PYTHONPATH")),
        (format!("extra/{file}"), via("VIRTUAL_ENV")),
        (format!("{listed}/{file}"), via("PATH")),
        ("toolkit/lib64/libcudart.so.13".into(), via("PATH")),
        ("conda/lib/libcudart.so.13".into(), via("PATH")),
    ];
    let expected = expected.map(|(file, via)| (machine.add(file).canonicalize().unwrap(), via));
    let found = machine.search().find_all(&CUDART);
    let found =
        found.iter().map(|file| (file.path().canonicalize().unwrap(), file.found_via().clone()));
    assert_eq!(Vec::from_iter(found), expected);
}

#[test]
fn a_set_that_works_stays_although_a_tidier_one_is_on_the_path() {
    let mut machine = Machine::linux();
    let linker = machine.add(format!("{}/{LINKER}", venv(&machine, "venv", "")));
    let compiler = machine.add("usr/local/cuda/nvvm/lib64/libnvvm.so.4");
    machine.add("toolkit/bin/nvcc");
    let tidy = ["lib64/libnvJitLink.so.13", "nvvm/lib64/libnvvm.so.4"];
    let tidy = tidy.map(|file| machine.add(format!("toolkit/{file}")));
    machine.set("VIRTUAL_ENV", &["venv"]);
    machine.set("PATH", &["toolkit/bin"]);
    let chosen = || {
        machine.search().find_set([&NVJITLINK, &NVVM]).unwrap().map(|file| file.path().to_owned())
    };
    assert_eq!(chosen(), [linker, compiler]);
    machine.add_release("usr/local/cuda/nvvm/lib64/libnvvm.so.4", "13.5");
    assert_eq!(chosen()[1], tidy[1]);
}

#[test]
fn pth_files_are_read_as_python_reads_them() {
    let mut machine = Machine::linux();
    let site = venv(&machine, "venv", "");
    machine.set("VIRTUAL_ENV", &["venv"]);
    let file = machine.add(format!("it's é \"x\"/{LINKER}"));
    let folder = machine.path("it's é \"x\"").display().to_string();
    let (escaped, own) = (folder.replace('"', "\\\""), machine.path(&site));
    let finds = |text: &str| {
        machine.write(format!("{site}/x.pth"), text);
        machine.search().find(&NVJITLINK).is_ok_and(|found| found.path() == file)
    };
    assert!(finds(&format!("\u{feff}{folder}  \r\n")));
    assert!(finds(&format!("# a comment\n\n/absent\n{folder}")));
    let cycle = format!("site.addsitedir(r'{}')", own.display());
    assert!(finds(&format!("import site; {cycle}; site.addsitedir(\"{escaped}\")")));
    assert!(!finds(&format!("#{folder}")));
    assert!(!finds(&format!("import site; site.addsitedir(\"{escaped}\" + more)")));
}

#[test]
fn the_base_python_counts_only_where_the_environment_lets_it_in() {
    let mut machine = Machine::linux();
    let file = machine.add(format!("{}/{LINKER}", venv(&machine, "pyenv", "")));
    machine.set("VIRTUAL_ENV", &["venv"]);
    for shares in [false, true] {
        let home = machine.path("pyenv/bin");
        venv(
            &machine,
            "venv",
            &format!("home = {}\ninclude-system-site-packages = {shares}\n", home.display()),
        );
        let found = machine.search().find(&NVJITLINK).ok();
        assert_eq!(found.as_ref().map(|library| library.path()), shares.then_some(&*file));
    }
}

#[test]
fn wheels_in_several_folders_of_one_python_are_one_install() {
    for (linker, assembler) in [
        (LINKER, ASSEMBLER),
        ("nvidia/nvjitlink/lib/libnvJitLink.so.12", "nvidia/cuda_nvcc/bin/ptxas"),
    ] {
        let mut machine = Machine::linux();
        let site = venv(&machine, "venv", "");
        machine.add(format!("venv/lib64/python3.12/site-packages/{linker}"));
        machine.set("VIRTUAL_ENV", &["venv"]);
        machine.set("PYTHONPATH", &["target"]);
        let beside = |machine: &Machine| {
            let linker = machine.search().find(&NVJITLINK).unwrap();
            linker.beside(&PTXAS).ok().map(|ptxas| ptxas.path().to_owned())
        };
        machine.add(format!("usr/{SITE}/{assembler}"));
        assert_eq!(beside(&machine), None);
        let listed = machine.add(format!("target/{assembler}"));
        assert_eq!(beside(&machine), Some(listed));
        machine.set("CUDA_DYN_ROOT", &["venv"]);
        assert_eq!(beside(&machine), None);
        let in_lib = machine.add(format!("{site}/{assembler}"));
        assert_eq!(beside(&machine), Some(in_lib));
    }
}

#[test]
fn on_windows_too() {
    let mut machine = Machine::new(Platform::WINDOWS_X86_64);
    machine.write("venv/Scripts/python.exe", "");
    machine.set("PATH", &["venv/Scripts"]);
    let file = machine.add("venv/Lib/site-packages/nvidia/cu13/nvvm/libdevice/libdevice.10.bc");
    assert_eq!(machine.search().find(&LIBDEVICE).unwrap().path(), file);
}

#[test]
fn pyenvs_selected_python() {
    let mut machine = Machine::linux();
    let [global, other] = ["3.12.1", "other"].map(|name| {
        machine.add(format!("{}/{LINKER}", venv(&machine, &format!("pyenv/versions/{name}"), "")))
    });
    machine.write("pyenv/version", "3.12.1\n");
    machine.set("PATH", &["pyenv/shims"]);
    assert_eq!(machine.search().find(&NVJITLINK).unwrap().path(), global);
    machine.set_text("PYENV_VERSION", "other:3.12.1");
    assert_eq!(machine.search().find(&NVJITLINK).unwrap().path(), other);
}

#[test]
fn an_environment_that_shares_sites_has_pythons_own_order() {
    let mut machine = Machine::linux();
    let home = machine.write("usr/bin/python3", "").with_file_name("");
    let settings = format!("home = {}\ninclude-system-site-packages = true\n", home.display());
    let own = venv(&machine, "venv", &settings);
    machine.set("VIRTUAL_ENV", &["venv"]);
    machine.set("HOME", &["home"]);
    machine.add(format!("{own}/{LINKER}"));
    // Another version of Python has this one.
    machine.add(format!("home/.local/lib/python3.13/site-packages/{ASSEMBLER}"));
    for site in [
        "usr/lib/python3/dist-packages",
        "usr/local/lib/python3.12/dist-packages",
        "home/.local/lib/python3.12/site-packages",
        &own,
    ] {
        let (assembler, search) = (machine.add(format!("{site}/{ASSEMBLER}")), machine.search());
        assert_eq!(search.find(&PTXAS).unwrap().path(), assembler);
        assert_eq!(search.find(&NVJITLINK).unwrap().beside(&PTXAS).unwrap().path(), assembler);
    }
}
