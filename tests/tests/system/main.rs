//! Monitoring, against stand-ins for two old drivers, a current one and a future one.

#![cfg(target_os = "linux")]

mod administration;
mod allocations;
mod command;
mod drivers;
mod events;
mod fields;
mod handles;
mod lifetimes;
mod lookup;
mod platform;
mod processes;
#[path = "../gpu/system/readings.rs"]
mod readings;
mod reasons;
mod settings;
mod sleep;
mod snapshots;
mod stand_in;
