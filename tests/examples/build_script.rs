//! A build script for the tests to run as Cargo would. Its arguments are the folder, and then
//! files to leave out.

use cuda_link::Worker;
use cuda_link::build::Build;

fn main() -> cuda_link::Result<()> {
    Worker::hook();
    let mut arguments = std::env::args().skip(1);
    let build = Build::new(arguments.next().expect("a folder"));
    let build = arguments.fold(build, Build::exclude).configure(|linker, file| match file {
        "times.cu" => linker.instantiate("times<3>"),
        _ => linker.define("FOR_EVERY_FILE", "1"),
    });
    build.run()
}
