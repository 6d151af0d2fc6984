//! Monitoring, against stand-ins for two old drivers, a current one and a future one.

#![cfg(target_os = "linux")]

mod allocations;
mod command;
mod drivers;
mod events;
mod fields;
mod lifetimes;
mod lookup;
mod processes;
#[path = "../gpu/system/readings.rs"]
mod readings;
mod reasons;
mod settings;
mod snapshots;
mod stand_in;
