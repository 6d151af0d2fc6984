//! Monitors GPUs through NVML, on whichever driver is installed.
//!
//! ```
//! use cuda_link::system::Session;
//!
//! fn show_gpus() -> cuda_link::Result<()> {
//!     for device in Session::open()?.devices()? {
//!         let device = device?;
//!         println!("{}: {} used", device.name()?, device.memory()?.used);
//!         match device.power() {
//!             Ok(power) => println!("  draws {power}"),
//!             Err(reason) => println!("  its power draw is unknown: {reason}"),
//!         }
//!     }
//!     Ok(())
//! }
//!
//! if let Err(error) = show_gpus() {
//!     eprintln!("{error}");
//! }
//! ```
//!
//! A [`Session`] finds [`Device`]s, and [`Session::snapshot`] reads the usual metrics of all of
//! them at once. A [`Monitor`] does that again and again, and lets a laptop's GPU sleep.
//!
//! Every type and method is there on every driver. A call uses the newest form of
//! its function that the driver has, and needs no other.
//!
//! # Reasons
//!
//! A metric is a value, or an [`Error`](crate::Error) whose kind is the reason that there is none.
//! It is never a stand-in such as 0 or all ones. [`Error::code`](crate::Error::code) has NVML's
//! own code.
//!
//! | [`ErrorKind`](crate::ErrorKind) | Meaning |
//! |---|---|
//! | `NotSupported` | This GPU, or the mode that it is in, does not have it. |
//! | `MissingFunction` | This driver does not have it. |
//! | `NoPermission` | It needs root, or a right that the container lacks. |
//! | `GpuLost` | The GPU has fallen off the bus, or needs a reset. |
//! | `NotFound` | There is no such GPU or process, or no data yet. |
//! | `InvalidArgument` | NVML refused an argument. For many calls, a MIG device is one. |
//! | `TimedOut`, `Driver` | NVML gave up waiting, or failed in another way. |
//!
//! # Values from newer drivers
//!
//! C's enums and flags are types with named constants, such as [`Brand::TESLA`], and they keep a
//! value that has no name here. Their `from_raw` asks a newer driver for something newer.

#[macro_use]
mod call;
#[macro_use]
mod methods;
#[macro_use]
mod types;

mod accounting;
mod affinity;
mod capture;
mod chassis;
mod clock_settings;
mod clocks;
mod confidential;
mod cuda;
mod device;
mod ecc;
mod events;
mod fabric;
mod fans;
mod fault;
mod fields;
mod gate;
mod gpm;
mod handles;
mod hotplug;
mod identity;
mod load;
mod memory;
mod mig;
mod mig_profiles;
mod modes;
mod monitor;
mod names;
mod nvlink;
mod pci;
mod power;
mod processes;
mod release;
mod session;
mod settings;
mod sleep;
mod snapshot;
#[cfg(feature = "serde")]
mod stored;
mod system_events;
mod thermal;
mod topology;
mod units;
mod value;
mod vgpu;

pub use self::accounting::*;
pub use self::affinity::*;
pub use self::capture::*;
pub use self::chassis::*;
pub use self::clocks::*;
pub use self::confidential::*;
pub use self::cuda::*;
pub use self::device::*;
pub use self::ecc::*;
pub use self::events::*;
pub use self::fabric::*;
pub use self::fans::*;
pub use self::fields::*;
pub use self::gpm::*;
pub use self::hotplug::*;
pub use self::identity::*;
pub use self::load::*;
pub use self::memory::*;
pub use self::mig::*;
pub use self::mig_profiles::*;
pub use self::modes::*;
pub use self::monitor::*;
pub use self::nvlink::*;
pub use self::pci::*;
pub use self::power::*;
pub use self::processes::*;
pub use self::session::*;
pub use self::settings::*;
pub use self::sleep::*;
pub use self::snapshot::*;
pub use self::system_events::*;
pub use self::thermal::*;
pub use self::topology::*;
pub use self::units::*;
pub use self::value::*;
pub use self::vgpu::*;
