//! NVRTC as a careful user calls it today: a process that compiles files to cubins, one after another.

use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr;

use cuda_dyn::{Search, catalog};
use nvrtc_sys::{Nvrtc, nvrtcResult};
use tests::measure::milliseconds;

use crate::contestant::Arena;

/// The first argument that makes this program that process.
pub(crate) const PEER: &str = "--nvrtc";

/// The time that it takes for these files, without loading the library.
pub(crate) fn time(arena: &Arena, files: &[PathBuf]) -> f64 {
    let mut command = Command::new(std::env::current_exe().expect("this program"));
    let output =
        command.args([PEER, &arena.arch.to_string()]).args(files).output().expect("a peer");
    String::from_utf8_lossy(&output.stdout).trim().parse().unwrap_or_else(|_| panic!("{output:?}"))
}

/// The folders of the runtime's headers and of CCCL.
pub(crate) fn header_folders() -> [PathBuf; 2] {
    let headers = Search::new().find(&catalog::HEADERS).expect("headers");
    let cccl = headers.beside(&catalog::CCCL).expect("CCCL");
    [(headers, 1), (cccl, 2)]
        .map(|(found, depth)| found.path().ancestors().nth(depth).expect("a folder").into())
}

pub(crate) fn be_peer(arguments: &[String]) {
    let (arch, files) = arguments.split_first().expect("an architecture");
    let (api, c) =
        (Nvrtc::shared().expect("NVRTC"), |text: String| CString::new(text).expect("no NUL"));
    let cutlass = tests::downloads().join("tools/cutlass/cutlass_library/source/include");
    let folders = header_folders().into_iter().chain([cutlass]);
    let folders = folders.map(|folder| format!("-I{}", folder.display()));
    let flags = [format!("-arch={arch}"), "-no-cache".into(), "-default-device".into()];
    let flags = Vec::from_iter(flags.into_iter().chain(folders).map(c));
    let pointers = Vec::from_iter(flags.iter().map(|flag| flag.as_ptr()));
    let widths = [(8, "char"), (16, "short"), (32, "int"), (64, "long long")];
    let types = widths.map(|(bits, name)| {
        format!("typedef signed {name} int{bits}_t; typedef unsigned {name} uint{bits}_t;")
    });
    let (header, name) = (c(types.concat()), c"stdint.h");
    let compile = |file: &String| {
        let (text, mut program) =
            (c(std::fs::read_to_string(Path::new(file)).expect("a source")), ptr::null_mut());
        // SAFETY: the strings outlive the program, and each list has the length that is given.
        let result = unsafe {
            let create = api.nvrtcCreateProgram().expect("a function");
            create.call(
                &mut program,
                text.as_ptr(),
                c"k.cu".as_ptr(),
                1,
                &header.as_ptr(),
                &name.as_ptr(),
            );
            let compile = api.nvrtcCompileProgram().expect("a function");
            let result = compile.call(program, pointers.len() as i32, pointers.as_ptr());
            api.nvrtcDestroyProgram().expect("a function").call(&mut program);
            result
        };
        assert_eq!(result, nvrtcResult::NVRTC_SUCCESS, "{file}");
    };
    println!("{}", milliseconds(|| files.iter().for_each(compile)));
}
