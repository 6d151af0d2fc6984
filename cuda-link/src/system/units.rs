//! Numbers with their units. Each is stored by serde as the bare number.

use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

macro_rules! units {
    ($($(#[$doc:meta])* $Name:ident($Number:ty), $show:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[cfg_attr(feature = "serde", serde(transparent))]
        pub struct $Name(pub $Number);

        /// Rounded for people, with the unit.
        impl fmt::Display for $Name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let show: fn($Number) -> String = $show;
                f.pad(&show(self.0))
            }
        }
    )*};
}

units! {
    /// A size.
    Bytes(u64), size;
    /// A rate of transfer.
    BytesPerSecond(u64), |bytes| size(bytes) + "/s";
    /// A temperature, or the difference between two.
    Celsius(i32), |degrees| format!("{degrees} °C");
    /// A clock's frequency.
    Megahertz(u32), |megahertz| format!("{megahertz} MHz");
    /// An amount of energy.
    Millijoules(u64), |millijoules| format!("{:.0} J", millijoules as f64 / 1e3);
    /// A power draw or limit.
    Milliwatts(u32), |milliwatts| format!("{:.0} W", f64::from(milliwatts) / 1e3);
    /// A share. A fan's speed can pass 100.
    Percent(u32), |percent| format!("{percent}%");
    /// Revolutions per minute.
    Rpm(u32), |rpm| format!("{rpm} rpm");
}

fn size(bytes: u64) -> String {
    match bytes {
        ..1024 => format!("{bytes} B"),
        1024..0x10_0000 => format!("{:.0} KiB", bytes as f64 / 1024.0),
        _ => format!("{:.0} MiB", bytes as f64 / 1024.0 / 1024.0),
    }
}

/// NVML's timestamps are microseconds since 1970.
pub(super) fn time(microseconds: u64) -> SystemTime {
    UNIX_EPOCH.checked_add(Duration::from_micros(microseconds)).unwrap_or(UNIX_EPOCH)
}

pub(super) fn timestamp(time: SystemTime) -> u64 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since.as_micros().try_into().unwrap_or(u64::MAX)
}

pub(super) fn microseconds(count: u32) -> Duration {
    Duration::from_micros(count.into())
}

pub(super) fn mebibytes(count: u64) -> Option<Bytes> {
    count.checked_mul(1 << 20).map(Bytes)
}
