//! `cuda-link nvcc` and `cuda-link exec`. nvcc is the judge of their outputs, and a clean build is
//! the judge of their cache.
#![cfg(target_os = "linux")]

mod budget;
mod cache;
mod division;
mod edits;
mod exec;
mod faults;
mod outputs;
mod project;
mod reuse;
mod script;
mod team;
