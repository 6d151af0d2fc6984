//! The doctor, the errors that explain themselves, and the ways round a broken PTX compiler.

#![cfg(target_os = "linux")]

mod access;
mod advice;
mod causes;
mod command;
mod companions;
mod drivers;
mod errors;
mod keep_working;
mod live;
mod page;
mod stage;
mod toolkits;
