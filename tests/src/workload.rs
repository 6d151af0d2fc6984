//! The benchmarks' inputs. Ours are compiled once with the `nvcc` of the nvJitLink that discovery
//! finds, and candle's by `cargo xtask`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use cuda_dyn::{Search, catalog};
use cuda_link::Input;

/// The `ptxas` of the default nvJitLink's install.
pub fn default_ptxas() -> PathBuf {
    let linker = Search::new().find(&catalog::NVJITLINK).expect("nvJitLink");
    linker.beside(&catalog::PTXAS).expect("its ptxas").path().into()
}

/// One kernel that calls `stages` functions, a module each. As PTX, or as fatbins with LTO-IR.
pub fn pipeline(stages: usize, lto: bool) -> Vec<PathBuf> {
    let folder = crate::compiled_folder().join(format!("pipeline-{stages}-{lto}"));
    let mut generate = Command::new("python3");
    generate.arg(crate::input("pipeline.py")).arg(&folder).arg(stages.to_string());
    assert!(generate.status().expect("Python").success());
    let names = std::iter::once("pipeline".into()).chain((0..stages).map(|n| format!("stage{n}")));
    let module = |name: String| (folder.join(&name), nvcc(&folder.join(name + ".cu"), lto));
    compile(names.map(module).collect())
}

/// 16 modules of CUB's sorts and scans, four kernels each.
pub fn cub(lto: bool) -> Vec<PathBuf> {
    let folder = crate::compiled_folder().join(format!("cub-{lto}"));
    fs::create_dir_all(&folder).expect("a folder for the workload");
    let shapes = ["int", "long", "float", "double"]
        .into_iter()
        .flat_map(|key| [7, 11, 15, 19].map(|items| (key, items)));
    let module = |(key, items)| {
        let mut command = nvcc(&crate::input("cub_module.cu"), lto);
        command.args([format!("-DMODULE_KEY={key}"), format!("-DMODULE_ITEMS={items}")]);
        (folder.join(format!("{key}{items}")), command)
    };
    compile(shapes.map(module).collect())
}

/// One source of `inputs/by-kernel`. As PTX, or as bare LTO-IR.
pub fn alone(name: &str, lto: bool) -> PathBuf {
    fs::create_dir_all(crate::compiled_folder()).expect("a folder for the workload");
    let mut command = Command::new(default_ptxas().with_file_name("nvcc"));
    command.arg("-arch=sm_90").args(if lto { &["-dlto", "-ltoir"][..] } else { &["-ptx"] });
    command.arg(crate::input(&format!("by-kernel/{name}.cu")));
    compile(vec![(crate::compiled_folder().join(format!("{name}-{lto}")), command)]).remove(0)
}

/// One file of the crate candle-kernels, as PTX for `sm_90`. Skips if it is absent.
pub fn candle_ptx(name: &str) -> Option<Input> {
    let found = Input::read(crate::downloads().join(format!("candle/{name}.ptx")));
    found
        .map_err(|error| crate::skip_unless_strict(&format!("{error}: run `cargo xtask test`")))
        .ok()
}

/// Each such file that is there.
pub fn candle() -> Vec<PathBuf> {
    let files = fs::read_dir(crate::downloads().join("candle")).expect("`cargo xtask bench` ran");
    let files = files.flatten().map(|file| file.path());
    let mut files =
        Vec::from_iter(files.filter(|file| file.extension().is_some_and(|ending| ending == "ptx")));
    files.sort();
    files
}

/// The `.cu` files that its build compiles to PTX. Skips if they are absent.
pub fn candle_sources() -> Option<Vec<Input>> {
    let names = "affine binary cast conv fill indexing quantized reduce sort ternary unary";
    let read = |name| Input::read(crate::downloads().join(format!("candle/src/{name}.cu")));
    let found = names.split(' ').map(read).collect::<Result<_, _>>();
    found
        .map_err(|error| crate::skip_unless_strict(&format!("{error}: run `cargo xtask test`")))
        .ok()
}

fn nvcc(source: &Path, lto: bool) -> Command {
    let flags = if lto {
        ["-fatbin", "-gencode=arch=compute_90,code=lto_90"]
    } else {
        ["-ptx", "-arch=compute_90"]
    };
    let mut command = Command::new(default_ptxas().with_file_name("nvcc"));
    command.arg("-rdc=true").args(flags).arg(source);
    command
}

/// Runs, on all cores, the commands whose outputs are absent.
fn compile(modules: Vec<(PathBuf, Command)>) -> Vec<PathBuf> {
    let outputs = modules.iter().map(|(output, _)| output.clone()).collect();
    let absent = Mutex::new(modules.into_iter().filter(|(output, _)| !output.exists()));
    let next = || absent.lock().expect("no thread failed").next();
    let work = || {
        while let Some((output, mut command)) = next() {
            let unfinished = output.with_extension("part");
            assert!(command.arg("-o").arg(&unfinished).status().expect("nvcc").success());
            fs::rename(unfinished, output).expect("a rename");
        }
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..cores).for_each(|_| drop(scope.spawn(work))));
    outputs
}

/// The include folders of CUTLASS, cuRAND and GLM.
pub fn header_libraries() -> Option<Vec<PathBuf>> {
    let all = [
        ("cutlass", "cutlass_library/source/include"),
        ("curand", "nvidia/cu13/include"),
        ("glm", "include"),
    ];
    all.into_iter().map(|(name, within)| Some(crate::fetched(name)?.join(within))).collect()
}
