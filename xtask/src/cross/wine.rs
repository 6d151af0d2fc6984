//! A Wine prefix that runs Rust programs.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::{fetch, shell};

pub(super) const C_COMPILER: &str = "x86_64-w64-mingw32-gcc";

/// Rust's standard library imports this function, and Wine 8 lacks its DLL.
const RANDOM_NUMBERS: &str = "
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return SystemFunction036(data, (ULONG)size);
}
";

/// Runs a command that starts Wine, in a prefix of our own.
pub(super) fn run(command: &mut Command) -> Result<()> {
    let prefix = std::path::absolute(fetch::downloads().join("wine"))?;
    let dll = prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
    if !dll.exists() {
        shell::run(in_prefix(Command::new("wine").args(["wineboot", "--init"]), &prefix))?;
    }
    if !dll.exists() {
        let source = prefix.join("bcryptprimitives.c");
        fs::write(&source, RANDOM_NUMBERS)?;
        let mut compile = Command::new(C_COMPILER);
        shell::run(compile.arg("-shared").arg(source).arg("-ladvapi32").arg("-o").arg(dll))?;
    }
    // A Windows program would take a path that starts with `/` as one on its current drive.
    let on_drive_z = |path: &Path| format!("Z:{}", path.display()).replace('/', "\\");
    command
        .env("CUDA_LINK_DOWNLOADS", on_drive_z(&std::path::absolute(fetch::downloads())?))
        .env("CUDA_LINK_TEST_FOLDER", on_drive_z(&shell::root().join("tests")));
    shell::run(in_prefix(command, &prefix))
}

fn in_prefix<'a>(command: &'a mut Command, prefix: &Path) -> &'a mut Command {
    // Without the overrides, a new prefix offers to download .NET and a browser engine.
    command
        .env("WINEPREFIX", prefix)
        .env("WINEDEBUG", "-all")
        .env("WINEDLLOVERRIDES", "mscoree,mshtml=")
}
