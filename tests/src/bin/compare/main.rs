//! Whole links, side by side with NVIDIA's own tools. `cargo xtask bench` runs this.
//!
//! `compare FOLDER [SECTION...]` prints Markdown tables, and draws a chart in the folder.

mod by_kernel;
mod chart;
mod contestant;
mod jit;
mod kernels;
mod libdevice;
mod links;
mod loading;
#[cfg(target_os = "linux")]
mod nvcc;
mod plain_nvrtc;
mod processes;
mod shared_memory;
mod shipping;
mod sources;
mod threads;

use std::path::PathBuf;

use contestant::Arena;

type Section = (&'static str, fn(&Arena));

const SECTIONS: &[Section] = &[
    ("links", links::workloads),
    ("kernels", kernels::run),
    ("libdevice", libdevice::run),
    ("by-kernel", by_kernel::quantized),
    ("loading", loading::run),
    ("sources", sources::run),
    ("jit", jit::run),
    ("registers", sources::registers),
    ("shared-memory", shared_memory::run),
    ("build", shipping::build),
    ("moved-cache", shipping::moved_cache),
    ("two-cores", by_kernel::eight_heavy),
    ("overhead", links::overhead),
    ("memory", links::memory),
    ("start-up", processes::start_up),
    ("ranks", processes::ranks),
    ("tiny", processes::tiny_modules),
    ("threads", threads::run),
];

fn main() {
    cuda_link::Worker::hook();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (first, rest) = arguments.split_first().expect("a folder for the chart");
    if first == contestant::OURS {
        return contestant::be_ours(rest);
    }
    if first == loading::LOADER {
        return loading::be_loader(rest);
    }
    if first == plain_nvrtc::PEER {
        return plain_nvrtc::be_peer(rest);
    }
    #[cfg(target_os = "linux")]
    if nvcc::run(rest) {
        return;
    }
    let arena = Arena::new(PathBuf::from(first));
    for (name, run) in SECTIONS {
        if rest.is_empty() || rest.iter().any(|wanted| wanted == name) {
            println!("\n## {name}\n");
            run(&arena);
        }
    }
}

/// A time for a table.
fn show(milliseconds: f64) -> String {
    match milliseconds {
        1000.0.. => format!("{:.2} s", milliseconds / 1e3),
        100.0.. => format!("{milliseconds:.0} ms"),
        10.0.. => format!("{milliseconds:.1} ms"),
        _ => format!("{milliseconds:.2} ms"),
    }
}

fn print_header(titles: &[&str]) {
    println!("| {} |\n|{}", titles.join(" | "), "---|".repeat(titles.len()));
}
