//! A cache that is copied to another machine, or read by another user.

use std::fs;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use cuda_link::cuda_dyn::{Search, catalog};
use cuda_link::link::Linker;
use cuda_link::{Arch, Cache, Input, Toolchain};
use serde_json::Value;
use tests::{answer_ptx, clean_command, release};

use crate::support::{Scratch, json, linker, need, toolchain_of};

const SOURCE: &str = "#include <cuda_fp16.h>\n#include \"n.h\"
__global__ void k(half* p) { int unused; *p = N; }";

fn shell(folder: &Path, script: &str) {
    let status = Command::new("sh").current_dir(folder).args(["-ec", script]).status();
    assert!(status.unwrap().success(), "{script}");
}

/// Changes one bit, and keeps the size and the modification time, as `cp -p` would.
fn flip(path: &Path, at: u64) {
    let file = fs::File::options().read(true).write(true).open(path).unwrap();
    let (modified, mut byte) = (file.metadata().unwrap().modified().unwrap(), [0]);
    file.read_exact_at(&mut byte, at).unwrap();
    file.write_all_at(&[byte[0] ^ 1], at).unwrap();
    file.set_modified(modified).unwrap();
}

/// A link with the wheels, source and cache in `home`.
fn link_in(home: &Path) -> Command {
    let mut command = clean_command(&home.join("cuda-link"));
    command.env("CUDA_DYN_ROOT", home.join("wheels")).env("CUDA_LINK_CACHE_DIR", home.join("own"));
    command.args(["link", "--arch=90", "-o", "/dev/null"]).arg(home.join("src/k.cu"));
    command.current_dir("/");
    command
}

fn is_hit(command: &mut Command) -> bool {
    let (report, _) = json(command);
    report["cached"].as_bool().unwrap_or_else(|| panic!("{report}"))
}

#[test]
fn another_user_hits_through_a_layer_after_all_is_copied_and_misses_on_one_changed_byte() {
    let (scratch, release) = (Scratch::new(), need!(release("13.0")));
    let [first, second] = ["first", "second"].map(|name| scratch.path(name));
    scratch.write("first/src/k.cu", SOURCE);
    scratch.write("first/src/n.h", "#define N 7\n");
    release.copy_to(&first.join("wheels"));
    shell(&first, &format!("cp {:?} cuda-link", tests::executable()));
    let (miss, _) = json(&mut link_in(&first));
    assert!(!is_hit(link_in(&first).arg("--split")));
    assert!(miss["cached"] == false && miss["warnings"][0].to_string().contains("first/src/k.cu"));

    shell(&scratch.path(""), "cp -R first second; rm -r first; cd second; mv own layer");
    shell(&scratch.path(""), "chmod -R a+rX .; chmod a+w second; cp -Rp second/layer before");
    let is_root = second.metadata().unwrap().uid() == 0;
    if !is_root {
        tests::skip("only root can act as another user, so the same one reads the layer");
    }
    let other_user = || {
        let mut command = link_in(&second);
        command.env("CUDA_LINK_CACHE_LAYERS", second.join("layer"));
        if is_root {
            command.uid(12345).gid(12345);
        }
        command
    };
    let (mut hit, _) = json(&mut other_user());
    assert_eq!(std::mem::replace(&mut hit["cached"], false.into()), true, "{hit}");
    let today = miss.to_string().replace("/first/", "/second/");
    assert_eq!(hit, serde_json::from_str::<Value>(&today).unwrap());
    shell(&scratch.path(""), "diff -r before second/layer");

    let wheel = |name: &str| second.join("wheels/nvidia/cu13").join(name);
    for (file, flag) in [
        ("lib/libnvJitLink.so.13", None),
        ("lib/libnvrtc.so.13", None),
        ("lib/libnvrtc-builtins.so.13.0", None),
        ("bin/ptxas", Some("--split")),
    ] {
        // The end of the section headers, which no loader reads.
        let last = wheel(file).metadata().unwrap().len() - 1;
        assert!(is_hit(other_user().args(flag)), "{file}");
        flip(&wheel(file), last);
        assert!(!is_hit(other_user().args(flag)), "{file}");
        flip(&wheel(file), last);
    }
    flip(&wheel("include/cuda_fp16.h"), 20);
    assert!(!is_hit(&mut other_user()));

    if is_root {
        shell(&second, "chmod go= layer; rm -r own");
        let (report, _) = json(&mut other_user());
        assert!(report["warnings"].to_string().contains("chmod -R a+rX"), "{report}");
    }
}

#[test]
fn a_files_times_mode_and_links_do_not_count_and_its_content_does() {
    let (scratch, release) = (Scratch::new(), need!(release("13.0")));
    let copy = |name: &str, from| scratch.write(name, fs::read(from).unwrap());
    let files = [
        (&catalog::NVJITLINK, copy("libnvJitLink.so.13", release.nvjitlink())),
        (&catalog::CUDADEVRT, copy("libcudadevrt.a", release.file("", "lib/libcudadevrt.a"))),
    ];
    // SAFETY: these are NVIDIA's files.
    let search =
        files.iter().fold(Search::new(), |search, (what, path)| unsafe { search.file(what, path) });
    let child = "__global__ void child() {} __global__ void parent() { child<<<1, 1>>>(); }";
    let child = need!(tests::compile_cuda("child.cu", child, &[]));
    let base = Linker::new(Arch::SM_90).toolchain(&Toolchain::new(&search)).input(child);
    let base = base.worker(&tests::worker()).cache(&Cache::at(scratch.path("cache")));
    assert!(!base.link().unwrap().is_cached());
    for (_, path) in files {
        fs::set_permissions(&path, fs::Permissions::from_mode(0o750)).unwrap();
        fs::hard_link(&path, path.with_extension("link")).unwrap();
        shell(&scratch.path(""), &format!("touch -d 2001-01-01 {path:?}"));
        assert!(base.link().unwrap().is_cached(), "{path:?}");
        flip(&path, path.metadata().unwrap().len() - 1);
        assert!(!base.link().unwrap().is_cached(), "{path:?}");
        assert!(base.link().unwrap().is_cached(), "{path:?}");
    }
}

#[test]
fn a_hit_under_other_names_tells_what_a_miss_would() {
    let release = need!(release("13.0"));
    let base = linker(&release).verbose(true).split(true);
    let named = |names: [&str; 2]| {
        let inputs = names.into_iter().zip(answer_ptx());
        base.clone().inputs(inputs.map(|(name, input)| Input::new(name, input.bytes())))
    };
    let cache = Cache::in_memory();
    named(["a.ptx", "b.ptx"]).cache(&cache).link().unwrap();
    let today = named(["b.ptx", "new/c.ptx"]);
    let (miss, hit) = (today.link().unwrap(), today.cache(&cache).link().unwrap());
    assert!(hit.is_cached() && hit.bytes() == miss.bytes());
    assert_eq!(hit.plan(), miss.plan());
    assert!(format!("{:?}", hit.plan()).contains("new/c.ptx"));
}

#[test]
fn a_source_that_holds_its_own_path_is_made_again_elsewhere() {
    let (scratch, release) = (Scratch::new(), need!(release("13.0")));
    let base = linker(&release).worker(&tests::worker());
    let cache = Cache::at(scratch.path("cache"));
    for (body, line_info, moves) in [
        ("*p = 1;", false, true),
        ("*p = 2;", true, false),
        ("*p = __FILE__[*p];", false, false),
        ("*p = __builtin_FILE ()[*p];", false, false),
        ("\n#define Q(x) #x\n#define S(x) Q(x)\n*p = S(__FILE__)[*p];", false, false),
    ] {
        let [_, moved] = ["here", "there"].map(|folder| {
            let code = format!("__global__ void k(int* p) {{ {body} }}");
            let source = Input::read(scratch.write(&format!("{folder}/k.cu"), code)).unwrap();
            let linker = base.clone().line_info(line_info).input(source);
            (linker.clone().cache(&cache).link().unwrap(), linker)
        });
        assert_eq!(moved.0.is_cached(), moves, "{body}");
        assert!(moved.0.bytes() == moved.1.link().unwrap().bytes(), "{body}");
    }
}

#[test]
fn headers_may_move_unless_a_default_argument_could_name_one() {
    let (scratch, release) = (Scratch::new(), need!(release("13.0")));
    let base = linker(&release).worker(&tests::worker()).cache(&Cache::at(scratch.path("cache")));
    scratch.write(
        "fixed/f.h",
        "inline int f(int at, const char* s = __builtin_FILE()) { return s[at]; }",
    );
    for (header, moves) in [
        ("#include <cub/block/block_reduce.cuh>\ninline int g(int at) { return at; }", true),
        ("#include <f.h>\ninline int g(int at) { return f(at); }", false),
    ] {
        let hits = ["here", "there"].map(|folder| {
            scratch.write(&format!("{folder}/g.h"), header);
            let code = "#include <g.h>\n__global__ void k(int* p) { *p = g(*p); }";
            let folders = [scratch.path("fixed"), scratch.path(folder)];
            let linker = folders.into_iter().fold(base.clone(), Linker::include_folder);
            linker.input(Input::cuda_cpp("k.cu", code)).link().unwrap().is_cached()
        });
        assert_eq!(hits, [false, moves], "{header}");
    }
}

#[test]
fn a_cache_that_was_filled_with_no_driver_serves_beside_a_new_enough_one() {
    let (scratch, release) = (Scratch::new(), need!(release("12.9")));
    let driver = scratch.path("libcuda.so.580.65.06");
    fs::rename(need!(scratch.driver(&[])), &driver).unwrap();
    let hits = [None, Some(&*driver)].map(|driver| {
        let linker = Linker::new(Arch::SM_90).inputs(answer_ptx()).worker(&tests::worker());
        let linker = linker.toolchain(&toolchain_of(&release.nvjitlink(), driver));
        linker.cache(&Cache::at(scratch.path("cache"))).link().unwrap().is_cached()
    });
    assert_eq!(hits, [false, true]);
}

#[test]
fn the_counters_tell_of_this_process_and_of_the_folder() {
    let (scratch, release) = (Scratch::new(), need!(release("12.9")));
    let [first, second] = [(); 2].map(|()| Cache::at(scratch.path("")));
    for cache in [&first, &first, &second] {
        linker(&release).inputs(answer_ptx()).cache(cache).link().unwrap();
    }
    let counts = [first.counters(), second.counters(), first.folder_counters()];
    assert_eq!(counts.map(|counters| (counters.hits, counters.misses)), [(1, 1), (1, 0), (1, 1)]);
    assert!(!counts[0].time_saved.is_zero(), "{counts:?}");
    assert_eq!(counts[1].time_saved.as_millis(), counts[2].time_saved.as_millis());

    let mut info = tests::command();
    info.env("CUDA_LINK_CACHE_DIR", scratch.path("")).env("CUDA_LINK_CACHE_LAYERS", "/a::/b");
    let (info, _) = json(info.args(["cache", "info"]));
    assert_eq!([&info["hits"], &info["misses"]], [1, 1]);
    assert_eq!(info["layers"], serde_json::json!(["/a", "/b"]));

    // Every release shares this file, so its format is fixed.
    let folders = std::fs::read_dir(scratch.path("")).unwrap().map(|entry| entry.unwrap().path());
    let file = folders.map(|folder| folder.join("counters")).find(|file| file.exists()).unwrap();
    std::fs::write(file, [7_u64, 2, 381_481].map(u64::to_le_bytes).as_flattened()).unwrap();
    let read = first.folder_counters();
    assert_eq!((read.hits, read.misses, read.time_saved.as_micros()), (7, 2, 381_481));
    first.clear().unwrap();
    assert_eq!(second.folder_counters().misses, 0);
}
