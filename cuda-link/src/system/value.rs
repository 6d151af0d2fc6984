//! Numbers whose type the driver chooses.

use nvml_sys::{nvmlValue_t, nvmlValueType_t as Type};

use super::call::optional;

/// The number in a [`Sample`](super::Sample) or a [`FieldValue`](super::FieldValue).
///
/// Its unit is in the name of what was asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(untagged))]
#[non_exhaustive]
pub enum Value {
    /// An unsigned integer of any width.
    Unsigned(u64),
    /// A signed integer of any width.
    Signed(i64),
    /// A floating-point number.
    Float(f64),
    /// A type from a newer driver.
    #[non_exhaustive]
    Unknown {
        /// Its `nvmlValueType_t`.
        kind: u32,
        /// The eight bytes that hold it.
        bits: u64,
    },
}

impl Value {
    /// The number, if it is an integer and not negative.
    pub fn to_u64(self) -> Option<u64> {
        match self {
            Self::Unsigned(number) => Some(number),
            Self::Signed(number) => number.try_into().ok(),
            Self::Float(_) | Self::Unknown { .. } => None,
        }
    }

    /// The nearest floating-point number, if the type is known.
    pub fn to_f64(self) -> Option<f64> {
        match self {
            Self::Unsigned(number) => Some(number as f64),
            Self::Signed(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            Self::Unknown { .. } => None,
        }
    }

    /// `None` if the driver left its mark for "not available".
    ///
    /// # Safety
    ///
    /// All eight bytes of `value` are initialised.
    pub(super) unsafe fn read(kind: Type, value: &nvmlValue_t) -> Option<Self> {
        fn unsigned(number: Option<impl Into<u64>>) -> Option<Value> {
            number.map(|number| Value::Unsigned(number.into()))
        }
        // SAFETY: the caller's promise, and any bits are a valid number.
        unsafe {
            match kind {
                Type::NVML_VALUE_TYPE_DOUBLE => {
                    (!value.dVal.is_nan()).then_some(Self::Float(value.dVal))
                }
                Type::NVML_VALUE_TYPE_UNSIGNED_SHORT => unsigned(optional(value.usVal)),
                Type::NVML_VALUE_TYPE_UNSIGNED_INT => unsigned(optional(value.uiVal)),
                Type::NVML_VALUE_TYPE_UNSIGNED_LONG => unsigned(optional(value.ulVal)),
                Type::NVML_VALUE_TYPE_UNSIGNED_LONG_LONG => unsigned(optional(value.ullVal)),
                Type::NVML_VALUE_TYPE_SIGNED_INT => Some(Self::Signed(value.siVal.into())),
                Type::NVML_VALUE_TYPE_SIGNED_LONG_LONG => Some(Self::Signed(value.sllVal)),
                Type(kind) => Some(Self::Unknown { kind, bits: value.ullVal }),
            }
        }
    }
}
