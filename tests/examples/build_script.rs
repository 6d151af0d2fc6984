//! A build script for the tests to run as Cargo would. Its arguments are the folder, and then
//! files to leave out. `INCLUDE_FOLDERS` lists those, and `SECOND_MODULE` names another build.

use std::env;

use cuda_link::Worker;
use cuda_link::build::Build;
use cuda_link::link::Linker;

fn main() -> cuda_link::Result<()> {
    Worker::hook();
    let mut arguments = env::args().skip(1);
    let build = Build::new(arguments.next().expect("a folder"));
    let build = arguments.fold(build, Build::exclude).configure(|linker, file| match file {
        "times.cu" => linker.instantiate("times<3>"),
        _ => linker.define("FOR_EVERY_FILE", "1"),
    });
    let build = build.configure(|linker, _| match env::var_os("INCLUDE_FOLDERS") {
        Some(folders) => env::split_paths(&folders).fold(linker, Linker::include_folder),
        None => linker,
    });
    build.run()?;
    env::var("SECOND_MODULE").map_or(Ok(()), |name| build.module_name(name).run())
}
