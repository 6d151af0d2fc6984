//! The checks before and after a link, on files that NVIDIA's own tools make.

#![cfg(target_os = "linux")]

mod containers;
mod damaged;
mod inspect;
mod limits;
mod refusals;
mod samples;
mod saved_text;
mod symbols;
