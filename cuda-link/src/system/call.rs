//! The shapes in which NVML's functions are called.

use std::ffi::{CString, c_char};
use std::ptr;

use nvml_sys as sys;

use super::fault::{Answer, Fault};
use crate::{Error, Result};

/// Calls any function of a session, and so needs `unsafe`.
macro_rules! call {
    ($session:expr, $function:ident($($argument:expr),* $(,)?)) => {
        match $session.api().$function() {
            Some(function) => {
                $crate::system::fault::Fault::check(stringify!($function), function.call($($argument),*))
            }
            None => Err($crate::system::fault::Fault::missing(stringify!($function))),
        }
    };
}

/// [`call!`] for the number that a function writes through its last argument.
macro_rules! call_for_number {
    ($session:expr, $function:ident($($argument:expr),*)) => {{
        let mut value = $crate::system::call::Scalar::UNSET;
        call!($session, $function($($argument,)* &mut value))
            .and_then(|()| $crate::system::call::known(stringify!($function), value))
    }};
}

/// [`call!`] for the record that a function fills through its last argument. The fields that the
/// function reads follow the call, each as a variable of the field's name.
macro_rules! call_for_record {
    ($session:expr, $function:ident($($argument:expr),*) $(, $field:ident)*) => {
        $crate::system::call::read_record(
            |record| call!($session, $function($($argument,)* record)),
            |_record| { $(_record.$field = $field;)* },
        )
    };
}

/// [`call!`] for text. It adds the last two arguments, a buffer and its true length.
macro_rules! call_for_text {
    ($session:expr, $function:ident($($argument:expr),*)) => {
        $crate::system::call::read_text::<256>(stringify!($function), |buffer, length| {
            call!($session, $function($($argument,)* buffer, length))
        })
    };
}

/// Calls any function whose first argument is a device, a unit, a vGPU or a vGPU type, and so needs
/// `unsafe` for the other arguments. The subject's `with_handle` keeps the first one valid.
macro_rules! call_on {
    ($subject:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $subject.with_handle(|session, handle| call!(session, $function(handle, $($argument),*)))
    };
}

/// [`call_on!`] for a function that takes only plain values, and references to one value or record
/// each. A buffer or a handle is a raw pointer, which does not compile here.
///
/// It is not for a function that takes a length, or that can end a handle.
macro_rules! ask {
    ($subject:expr, $function:ident($($argument:expr),* $(,)?)) => {
        // SAFETY: NVML checks the plain values, and each reference is to a whole value of the type
        // that the function reads or writes.
        unsafe { call_on!($subject, $function($(plain!($argument)),*)) }
    };
}

/// Passes an argument on, and refuses to compile if it is or holds a raw pointer.
macro_rules! plain {
    ($argument:expr) => {{
        let argument = $argument;
        $crate::system::call::has_no_raw_pointer(&argument);
        argument
    }};
}

/// Raw pointers, and whatever holds one, are not `Send`.
#[inline]
pub(super) fn has_no_raw_pointer<T: Send>(_: &T) {}

/// [`ask!`] for the number that a function writes through its last argument.
macro_rules! get {
    ($subject:expr, $function:ident($($argument:expr),*)) => {{
        let mut value = $crate::system::call::Scalar::UNSET;
        ask!($subject, $function($($argument,)* &mut value))
            .and_then(|()| $crate::system::call::known(stringify!($function), value))
    }};
}

/// [`get!`] for two numbers.
macro_rules! get_pair {
    ($subject:expr, $function:ident($($argument:expr),*)) => {{
        use $crate::system::call::{Scalar, known};
        let (mut first, mut second) = (Scalar::UNSET, Scalar::UNSET);
        ask!($subject, $function($($argument,)* &mut first, &mut second)).and_then(|()| {
            Ok((known(stringify!($function), first)?, known(stringify!($function), second)?))
        })
    }};
}

/// [`ask!`] for the record that a function fills through its last argument.
///
/// The record starts as zeros. The fields that the function reads follow the call, each as
/// `field = value` or as a variable of the field's name.
macro_rules! get_record {
    ($subject:expr, $function:ident($($argument:expr),*) $(, $field:ident $(= $value:expr)?)*) => {
        $crate::system::call::read_record(
            |record| ask!($subject, $function($($argument,)* record)),
            |_record| {$(
                $(#[allow(non_snake_case)] let $field = $value;)?
                _record.$field = $field;
            )*},
        )
    };
}

/// [`ask!`] for the text that a function writes through its last two arguments, a buffer and its
/// length.
macro_rules! get_text {
    ($subject:expr, $function:ident($($argument:expr),*)) => {
        $crate::system::call::read_text::<256>(stringify!($function), |buffer, length| {
            // SAFETY: the buffer has that length, and NVML checks the plain values.
            unsafe { call_on!($subject, $function($(plain!($argument),)* buffer, length)) }
        })
    };
}

/// [`ask!`] for the list that a function writes through its last two arguments, a count and a
/// buffer. `room` is as for [`read_list`], and is 0 unless it is given.
macro_rules! get_list {
    ($subject:expr, $function:ident($($argument:expr),*)) => {
        get_list!($subject, $function($($argument),*), room = 0)
    };
    ($subject:expr, $function:ident($($argument:expr),*), room = $room:expr) => {
        $crate::system::call::read_list(stringify!($function), $room, |count, buffer| {
            // SAFETY: the buffer has room for `count` items, and NVML checks the plain values.
            unsafe { call_on!($subject, $function($(plain!($argument),)* count, buffer)) }
        })
    };
}

/// A number or C enum that NVML writes. All ones is its way to say that it has no value.
pub(super) trait Scalar: Copy + PartialEq {
    type Number;
    const UNSET: Self;
    fn number(self) -> Self::Number;
}

macro_rules! scalars {
    ($($Number:ty),*; $($Enum:ident),*) => {
        $(impl Scalar for $Number {
            type Number = Self;
            const UNSET: Self = !0;
            #[inline]
            fn number(self) -> Self {
                self
            }
        })*
        $(impl Scalar for sys::$Enum {
            type Number = u32;
            const UNSET: Self = Self(!0);
            #[inline]
            fn number(self) -> u32 {
                self.0
            }
        })*
    };
}

scalars! {
    i32, u16, u32, u64;
    nvmlBrandType_t, nvmlComputeMode_t, nvmlEnableState_t, nvmlGpuP2PStatus_t,
    nvmlGpuTopologyLevel_t, nvmlGpuVirtualizationMode_t, nvmlIntNvLinkDeviceType_t, nvmlPstates_t,
    nvmlDriverModel_t, nvmlGpuOperationMode_t, nvmlHostVgpuMode_t
}

#[inline]
pub(super) fn optional<T: Scalar>(value: T) -> Option<T::Number> {
    (value != T::UNSET).then(|| value.number())
}

#[inline]
pub(super) fn known<T: Scalar>(function: &'static str, value: T) -> Answer<T::Number> {
    optional(value).ok_or(Fault::no_value(function))
}

pub(super) fn switch(is_on: bool) -> sys::nvmlEnableState_t {
    sys::nvmlEnableState_t(is_on.into())
}

/// The text up to the first NUL, or all of it. Bytes that are not UTF-8 are replaced.
pub(super) fn text(characters: &[c_char]) -> String {
    // SAFETY: a `c_char` is one byte, and any byte is a `u8`.
    let bytes = unsafe { std::slice::from_raw_parts(characters.as_ptr().cast(), characters.len()) };
    let bytes = std::ffi::CStr::from_bytes_until_nul(bytes).map_or(bytes, |text| text.to_bytes());
    String::from_utf8_lossy(bytes).into_owned()
}

/// The record that `fill` writes, after `prepare` has set the fields that NVML reads.
///
/// `fill` comes first so that the compiler learns the record's type from NVML's function.
#[inline]
pub(super) fn read_record<T: Default>(
    fill: impl FnOnce(&mut T) -> Answer<()>,
    prepare: impl FnOnce(&mut T),
) -> Answer<T> {
    let mut record = T::default();
    prepare(&mut record);
    fill(&mut record).map(|()| record)
}

/// The text that `fill` writes into a buffer of `N` bytes. An empty one is no value.
pub(super) fn read_text<const N: usize>(
    function: &'static str,
    fill: impl FnOnce(*mut c_char, u32) -> Answer<()>,
) -> Answer<String> {
    let mut buffer = [0; N];
    fill(buffer.as_mut_ptr(), N as u32)?;
    filled(function, &buffer)
}

/// The [`text`], unless it is empty.
pub(super) fn filled(function: &'static str, characters: &[c_char]) -> Answer<String> {
    Some(text(characters)).filter(|text| !text.is_empty()).ok_or(Fault::no_value(function))
}

pub(super) fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::invalid(format!("{text:?} has a NUL in it")))
}

/// The list that `fill` writes, given its room and a buffer with at least that many items.
///
/// The first try has room for `room` items. Pass 0 for a function that cuts a list short without
/// saying so: that asks it for the length. A list can grow between tries, so each has headroom.
pub(super) fn read_list<T: Copy + Default>(
    function: &'static str,
    mut room: u32,
    mut fill: impl FnMut(&mut u32, *mut T) -> Answer<()>,
) -> Answer<Vec<T>> {
    const TRIES: usize = 8;
    const MOST_ITEMS: u32 = 1 << 20;
    for _ in 0..TRIES {
        // Twice what NVML is told, so that a driver with larger records stays inside the buffer.
        let mut items = vec![T::default(); 2 * room as usize];
        let buffer = if room == 0 { ptr::null_mut() } else { items.as_mut_ptr() };
        let mut count = room;
        room = match fill(&mut count, buffer) {
            Ok(()) if count <= room => {
                items.truncate(count as usize);
                return Ok(items);
            }
            Ok(()) if room == 0 => count,
            Err(fault) if !fault.is(sys::nvmlReturn_t::NVML_ERROR_INSUFFICIENT_SIZE) => {
                return Err(fault);
            }
            _ => count.max(room).saturating_mul(2).max(16),
        };
        if room > MOST_ITEMS {
            break;
        }
    }
    Err(Fault::new(function, sys::nvmlReturn_t::NVML_ERROR_INSUFFICIENT_SIZE))
}
