//! What depends on the release of NVML, and shows in no symbol.
//!
//! The driver's version can't tell: under WSL it is that of the Windows driver. NVML's own version
//! has Linux's numbers there, and has Windows's numbers only on Windows itself.

/// The first two numbers of a release.
type Number = (u32, u32);

/// How the fields from 251 to 273 are numbered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FieldOrder {
    /// There are none.
    Absent,
    /// The fields up to 268 have today's numbers, and the last five don't exist.
    WithoutLastFive,
    /// The last five come first.
    LastFiveFirst,
    Current,
}

/// The record that the `_v3` process calls write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ProcessRecord {
    Usual,
    Wide,
}

/// Each row holds from its Linux number and its Windows number until the next row. `None` is for
/// the releases between the last that is known to have one form and the first to have the next.
type History<T> = [(Number, Number, Option<T>)];

const FIELD_ORDERS: &History<FieldOrder> = &[
    ((0, 0), (0, 0), Some(FieldOrder::Absent)),
    ((570, 0), (570, 0), Some(FieldOrder::WithoutLastFive)),
    ((575, 0), (575, 0), Some(FieldOrder::LastFiveFirst)),
    ((580, 77), (581, 9), None),
    ((580, 82), (581, 15), Some(FieldOrder::Current)),
];

const PROCESS_RECORDS: &History<ProcessRecord> = &[
    ((0, 0), (0, 0), Some(ProcessRecord::Usual)),
    ((535, 0), (535, 0), None),
    ((535, 43), (535, 98), Some(ProcessRecord::Wide)),
    ((535, 87), (536, 68), None),
    ((535, 104), (537, 13), Some(ProcessRecord::Usual)),
];

/// `None` stands for what can't be known.
#[derive(Clone, Copy, Default)]
pub(super) struct Release {
    pub(super) field_order: Option<FieldOrder>,
    pub(super) process_record: Option<ProcessRecord>,
}

impl Release {
    /// From NVML's version, such as `13.580.82.07`, whose first number is CUDA's.
    pub(super) fn new(nvml_version: &str, is_windows: bool) -> Self {
        let mut numbers = nvml_version.split('.').skip(1).map(|number| number.parse().ok());
        let (Some(Some(branch)), Some(Some(build))) = (numbers.next(), numbers.next()) else {
            return Self::default();
        };
        // Linux's branches are multiples of five, and Windows counts on from them.
        let is_windows = is_windows || branch % 5 != 0;
        Self {
            field_order: look_up(FIELD_ORDERS, (branch, build), is_windows),
            process_record: look_up(PROCESS_RECORDS, (branch, build), is_windows),
        }
    }
}

fn look_up<T: Copy>(history: &History<T>, release: Number, is_windows: bool) -> Option<T> {
    let has_begun = |row: &&(Number, Number, _)| release >= if is_windows { row.1 } else { row.0 };
    history.iter().rfind(has_begun)?.2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_number_is_two_releases_on_linux_and_windows() {
        let order = |is_windows| Release::new("13.580.97", is_windows).field_order;
        assert_eq!(order(true), Some(FieldOrder::LastFiveFirst));
        assert_eq!(order(false), Some(FieldOrder::Current));
        let record = |is_windows| Release::new("12.535.98", is_windows).process_record;
        assert_eq!((record(true), record(false)), (Some(ProcessRecord::Wide), None));
    }
}
