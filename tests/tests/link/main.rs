//! The linker, its worker and its cache, on NVIDIA's real libraries.

#![cfg(target_os = "linux")]

mod advice;
mod backends;
mod build_script;
mod by_kernel;
mod cache;
mod cargo;
mod command;
mod compilers;
mod cpp;
mod damage;
mod every_option;
mod fatbin;
mod floats;
mod guest;
mod hazards;
mod help;
mod line_info;
mod lto_shares;
mod matrix;
mod on_demand;
mod options;
mod output;
mod server;
mod split;
mod stacks;
mod support;
mod support_page;
mod threads;
mod whole_program;
mod worker;
mod wrong_values;
