//! Tables of the methods that are one call to NVML each, and the docs that all methods share.
//!
//! A row `fn clock(clock: Clock) -> Megahertz = nvmlDeviceGetClockInfo(clock.to_c());` becomes
//! `pub fn clock(&self, clock: Clock) -> Result<Megahertz>`. The call leaves out the handle and the
//! place for the answer. Its function must be one that [`ask!`] is for, and so never one that takes a
//! length: the answer has room for one value.

/// The `# Errors` section of a call that has nothing to add to the module's.
macro_rules! reasons {
    () => {
        "\n# Errors\n\nOne of the usual [reasons](crate::system#reasons)."
    };
}

/// The `# Errors` section of a setter.
macro_rules! refusals {
    () => {
        "\n# Errors\n\n[`NoPermission`](crate::ErrorKind::NoPermission) without root, \
         [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a value out of range, or \
         another of the usual [reasons](crate::system#reasons)."
    };
}

/// Methods that read one number, text, pair, record or list.
macro_rules! getters {
    ($(
        $(#[$doc:meta])*
        fn $name:ident($($parameter:ident: $Parameter:ty),*) -> $Type:ident $(<$Item:ident>)? =
            $function:ident($($argument:expr),*);
    )*) => {$(
        $(#[$doc])*
        #[doc = reasons!()]
        #[inline]
        pub fn $name(&self, $($parameter: $Parameter),*) -> $crate::Result<$Type $(<$Item>)?> {
            Ok(get_as!($Type $(<$Item>)?, self, $function($($argument),*))?)
        }
    )*};
}

/// Reads a getter's answer as its type. Any type without a line here wraps the number.
macro_rules! get_as {
    (String, $($call:tt)*) => { get_text!($($call)*) };
    (bool, $($call:tt)*) => { get!($($call)*).map(|flag| flag != 0) };
    (u32, $($call:tt)*) => { get!($($call)*) };
    (u64, $($call:tt)*) => { get!($($call)*) };
    (Celsius, $($call:tt)*) => { get!($($call)*).map(|degrees| Celsius(degrees.cast_signed())) };
    (ProcessAccount, $($call:tt)*) => { get_record!($($call)*).map(ProcessAccount::new) };
    (Pending<bool>, $($call:tt)*) => {
        get_pair!($($call)*).map(|pair| Pending::new(pair, |flag| flag != 0))
    };
    (RangeInclusive<$Item:ident>, $($call:tt)*) => {
        get_pair!($($call)*).map(|(least, most)| $Item(least)..=$Item(most))
    };
    (Vec<u32>, $($call:tt)*) => { get_list!($($call)*) };
    (Vec<$Item:ident>, $($call:tt)*) => {
        get_list!($($call)*).map(|records| records.iter().map($Item::new).collect())
    };
    ($Type:ident, $($call:tt)*) => { get!($($call)*).map($Type) };
}

/// Methods that change one setting.
macro_rules! setters {
    ($(
        $(#[$doc:meta])*
        fn $name:ident($($parameter:ident: $Parameter:ty),*) = $function:ident($($argument:expr),*);
    )*) => {$(
        $(#[$doc])*
        #[doc = refusals!()]
        pub fn $name(&self, $($parameter: $Parameter),*) -> $crate::Result<()> {
            Ok(ask!(self, $function($($argument),*))?)
        }
    )*};
}
