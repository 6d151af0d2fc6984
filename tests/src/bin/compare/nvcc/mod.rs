//! `cuda-link nvcc` beside nvcc and sccache, on other people's projects. These take minutes each.

mod cost;
mod edits;
mod files;
mod llama;
mod team;

use std::path::{Path, PathBuf};
use std::process::Command;

const SECTIONS: &[(&str, fn())] = &[
    ("nvcc-files", files::heavy),
    ("nvcc-edits", edits::run),
    ("nvcc-memory", files::under_a_cap),
    ("nvcc-build", llama::build),
    ("nvcc-sample", llama::sample),
    ("nvcc-kernels", llama::kernels),
    ("nvcc-redis", team::redis),
    ("nvcc-s3", team::s3),
    ("nvcc-cluster", team::cluster),
];

/// Runs those of these sections that are `wanted`, and tells whether that was all of them.
pub(crate) fn run(wanted: &[String]) -> bool {
    let chosen = SECTIONS.iter().filter(|(name, _)| wanted.iter().any(|wanted| wanted == name));
    let count = chosen.inspect(|(name, _)| println!("\n## {name}\n")).map(|(_, run)| run()).count();
    count > 0 && count == wanted.len()
}

fn project(name: &str) -> PathBuf {
    std::path::absolute(tests::downloads().join("projects").join(name)).expect("a path")
}

fn copy_of(folder: &Path, copy: &Path) -> PathBuf {
    let _ = std::fs::remove_dir_all(copy);
    std::fs::create_dir_all(copy).expect("a folder");
    let copied =
        Command::new("cp").args(["-RT", "--no-preserve=mode"]).args([folder, copy]).status();
    assert!(copied.expect("cp").success());
    copy.into()
}

/// Replaces the first `old` in a file.
fn edit(file: &Path, old: &str, new: &str) {
    let text = std::fs::read_to_string(file).expect("a source");
    assert!(text.contains(old), "{} lacks {old}", file.display());
    std::fs::write(file, text.replacen(old, new, 1)).expect("room");
}

fn nvcc() -> PathBuf {
    cuda_link::nvcc::find().expect("nvcc")
}

/// `program`, with an empty cache of ours in `folder` the first time.
fn in_folder(program: impl AsRef<Path>, folder: &Path) -> Command {
    std::fs::create_dir_all(folder).expect("a folder");
    let mut command = Command::new(program.as_ref());
    command.current_dir(folder).env("CUDA_LINK_CACHE_DIR", folder.join("cache"));
    command
}
