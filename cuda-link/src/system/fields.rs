//! Numbered values, many in one call.

use std::time::{Duration, SystemTime};

use nvml_sys as sys;

use super::fault::{Answer, Fault};
use super::release::FieldOrder;
use super::{Device, Value, units};
use crate::{Error, ErrorKind, Result};

open_enums! {
    /// The number of a field. A field with no name here is reached by `from_raw`.
    ///
    /// Numbers are those of the current header on every driver. Drivers from 575 until 580.82 have
    /// 251 to 273 in another order, and are asked in theirs. A field that the driver is too old
    /// for is [`NotSupported`](ErrorKind::NotSupported).
    FieldId {
        POWER_AVERAGE_MILLIWATTS = NVML_FI_DEV_POWER_AVERAGE,
        POWER_INSTANT_MILLIWATTS = NVML_FI_DEV_POWER_INSTANT,
        ENERGY_MILLIJOULES = NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION,
        MEMORY_TEMPERATURE_CELSIUS = NVML_FI_DEV_MEMORY_TEMP,
        /// The margin at which the GPU turns itself off.
        SHUTDOWN_MARGIN_CELSIUS = NVML_FI_DEV_TEMPERATURE_SHUTDOWN_TLIMIT,
        /// The margin at which the hardware cuts the clocks.
        SLOWDOWN_MARGIN_CELSIUS = NVML_FI_DEV_TEMPERATURE_SLOWDOWN_TLIMIT,
        /// How long the clocks have been held down for this reason. So are the next four.
        SOFTWARE_POWER_CAP_NANOSECONDS = NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_POWER_CAP,
        SYNC_BOOST_NANOSECONDS = NVML_FI_DEV_CLOCKS_EVENT_REASON_SYNC_BOOST,
        SOFTWARE_THERMAL_NANOSECONDS = NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN,
        HARDWARE_THERMAL_NANOSECONDS = NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN,
        HARDWARE_POWER_BRAKE_NANOSECONDS = NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN,
        POWER_SMOOTHING_ENABLED = NVML_FI_PWR_SMOOTHING_ENABLED,
        /// What the GPU needs after a fault, as an `nvmlDeviceGpuRecoveryAction_t`. 0 is nothing.
        RECOVERY_ACTION = NVML_FI_DEV_GET_GPU_RECOVERY_ACTION,
        PCIE_REPLAYS = NVML_FI_DEV_PCIE_REPLAY_COUNTER,
        PCIE_CORRECTABLE_ERRORS = NVML_FI_DEV_PCIE_COUNT_CORRECTABLE_ERRORS,
        PCIE_NON_FATAL_ERRORS = NVML_FI_DEV_PCIE_COUNT_NON_FATAL_ERROR,
        PCIE_FATAL_ERRORS = NVML_FI_DEV_PCIE_COUNT_FATAL_ERROR,
        /// A counter that wraps.
        PCIE_SENT_BYTES = NVML_FI_DEV_PCIE_COUNT_TX_BYTES,
        /// A counter that wraps.
        PCIE_RECEIVED_BYTES = NVML_FI_DEV_PCIE_COUNT_RX_BYTES,
        NVLINK_COUNT = NVML_FI_DEV_NVLINK_LINK_COUNT,
        NVLINK_SPEED_MB_PER_SECOND = NVML_FI_DEV_NVLINK_GET_SPEED,
        NVLINK_SENT_KIB = NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX,
        NVLINK_RECEIVED_KIB = NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX,
        NVLINK_RECEIVE_ERRORS = NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS,
        NVLINK_SYMBOL_ERRORS = NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS,
        NVLINK_RECOVERIES = NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS,
        C2C_LINK_COUNT = NVML_FI_DEV_C2C_LINK_COUNT,
        C2C_LINK_ACTIVE = NVML_FI_DEV_C2C_LINK_GET_STATUS,
        C2C_LINK_SPEED_MB_PER_SECOND = NVML_FI_DEV_C2C_LINK_GET_MAX_BW,
    }
}

/// A field to ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    id: FieldId,
    scope: u32,
}

impl Field {
    /// The field with this id, in scope 0.
    pub const fn new(id: FieldId) -> Self {
        Self { id, scope: 0 }
    }

    /// Which one is meant, for a field that has several: a link's index, or for power 0 for the
    /// GPU, 1 for its module and 2 for its memory.
    #[must_use]
    pub const fn scope(self, scope: u32) -> Self {
        Self { scope, ..self }
    }
}

impl From<FieldId> for Field {
    fn from(id: FieldId) -> Self {
        Self::new(id)
    }
}

records! {
    /// A field's value.
    #[derive(Copy)]
    pub struct FieldValue {
        /// The number.
        pub value: Value,
        /// When it was read.
        pub time: SystemTime,
        /// How long NVML took to read it.
        pub latency: Duration,
    }
}

const GET: &str = "nvmlDeviceGetFieldValues";

impl Device {
    /// Reads these fields in one call. Each has a result of its own, in the same order.
    ///
    /// # Errors
    ///
    /// One of the usual [reasons](crate::system#reasons), if the call fails as a whole.
    #[doc(alias = "nvmlDeviceGetFieldValues")]
    pub fn fields(&self, fields: &[Field]) -> Result<Vec<Result<FieldValue>>> {
        let requests: Vec<_> = fields.iter().map(|&field| self.record(field)).collect();
        let mut records: Vec<_> = requests.iter().flatten().copied().collect();
        self.read_fields(&mut records)?;
        let mut values = records.iter().map(value_of);
        let answer = |request: Result<_>| {
            request.and_then(|_| Ok(values.next().unwrap_or(Err(Fault::no_value(GET)))?))
        };
        Ok(requests.into_iter().map(answer).collect())
    }

    /// Sets these counters back to 0. It needs root.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceClearFieldValues")]
    pub fn clear_fields(&self, fields: &[Field]) -> Result<()> {
        let mut records: Vec<_> =
            fields.iter().map(|&field| self.record(field)).collect::<Result<_>>()?;
        if let Some(count) = count_of(&records)? {
            let buffer = records.as_mut_ptr();
            // SAFETY: there are that many records.
            unsafe { call_on!(self, nvmlDeviceClearFieldValues(count, buffer)) }?;
        }
        let mut codes = records.iter().map(|raw| raw.nvmlReturn);
        Ok(codes.try_for_each(|code| Fault::check("nvmlDeviceClearFieldValues", code))?)
    }

    /// One field that is a count or a size.
    pub(super) fn field_number(&self, field: Field) -> Result<u64> {
        let mut records = [self.record(field)?];
        self.read_fields(&mut records)?;
        Ok(value_of(&records[0])?.value.to_u64().ok_or(Fault::no_value(GET))?)
    }

    fn read_fields(&self, records: &mut [sys::nvmlFieldValue_t]) -> Result<()> {
        let Some(count) = count_of(records)? else { return Ok(()) };
        // So that a record which the driver passes over is not read as a success.
        records.iter_mut().for_each(|raw| raw.value.ullVal = u64::MAX);
        let buffer = records.as_mut_ptr();
        // SAFETY: there are that many records.
        Ok(unsafe { call_on!(self, nvmlDeviceGetFieldValues(count, buffer)) }?)
    }

    fn record(&self, Field { id: FieldId(id), scope }: Field) -> Result<sys::nvmlFieldValue_t> {
        let refused = |why: &str| Error::unsupported(format!("field {id} {why}"));
        let id = match (id, self.session().release().field_order) {
            (251..=268, Some(FieldOrder::LastFiveFirst)) => id + 5,
            (269..=273, Some(FieldOrder::LastFiveFirst)) => id - 18,
            (251..=273, Some(FieldOrder::Absent))
            | (269..=273, Some(FieldOrder::WithoutLastFive)) => {
                return Err(refused("is not in this driver").with_fix("install a newer driver"));
            }
            (251..=273, None) => {
                return Err(refused("has two numbers, and it is unknown which this driver uses"));
            }
            _ => id,
        };
        Ok(sys::nvmlFieldValue_t { fieldId: id, scopeId: scope, ..Default::default() })
    }
}

/// `None` for no records, which NVML refuses.
fn count_of(records: &[sys::nvmlFieldValue_t]) -> Result<Option<i32>> {
    let count = i32::try_from(records.len());
    let count = count.map_err(|_| Error::new(ErrorKind::LimitExceeded, "too many fields"))?;
    Ok((count > 0).then_some(count))
}

fn value_of(raw: &sys::nvmlFieldValue_t) -> Answer<FieldValue> {
    Fault::check(GET, raw.nvmlReturn)?;
    // SAFETY: the whole value was set before NVML filled it.
    let value = unsafe { Value::read(raw.valueType, &raw.value) }.ok_or(Fault::no_value(GET))?;
    Ok(FieldValue {
        value,
        time: units::time(raw.timestamp.try_into().unwrap_or(0)),
        latency: Duration::from_micros(raw.latencyUsec.try_into().unwrap_or(0)),
    })
}
