//! What each CUDA release writes, which is also the newest that it reads.

use super::Stamp;
use crate::Version;

/// The first release that reads fatbins compressed with Zstandard.
pub(crate) const READS_ZSTD: Version = Version::new(12, 4);
/// The first release that mixes cubins for Tegra GPUs with those for others of their generation.
pub(crate) const MIXES_TEGRA_CUBINS: Version = Version::new(13, 2);

struct Release {
    version: Version,
    ptx: Version,
    /// Bytes 4 to 7 of its LTO-IR: the container's version, then the IR's.
    lto_ir: [u8; 4],
}

const fn row((major, minor): (u32, u32), ptx: (u32, u32), lto_ir: u32) -> Release {
    let (version, ptx) = (Version::new(major, minor), Version::new(ptx.0, ptx.1));
    Release { version, ptx, lto_ir: lto_ir.to_be_bytes() }
}

/// Each row describes the last update of a release. The oldest comes first.
const RELEASES: [Release; 15] = [
    row((12, 0), (8, 0), 0x0139_0233),
    row((12, 1), (8, 1), 0x0139_0235),
    row((12, 2), (8, 2), 0x013b_023a),
    row((12, 3), (8, 3), 0x013c_023f),
    row((12, 4), (8, 4), 0x013d_0247),
    row((12, 5), (8, 5), 0x013d_0253),
    row((12, 6), (8, 5), 0x013e_0254),
    row((12, 8), (8, 7), 0x0140_0259),
    row((12, 9), (8, 8), 0x0140_025d),
    row((13, 0), (9, 0), 0x0141_0262),
    row((13, 1), (9, 1), 0x0142_026b),
    row((13, 2), (9, 2), 0x0142_0272),
    row((13, 3), (9, 3), 0x0143_0273),
    row((13, 4), (9, 4), 0x0143_0278),
    row((13, 5), (9, 5), 0x0143_0283),
];

/// The newest release in the table.
pub(crate) const NEWEST: Version = RELEASES[RELEASES.len() - 1].version;

/// The oldest release that reads code with this stamp, if it is in the table or the stamp names it.
pub(crate) fn first_to_read(stamp: Stamp) -> Option<Version> {
    let first = |reads: &dyn Fn(&Release) -> bool| {
        RELEASES.iter().find(|release| reads(release)).map(|release| release.version)
    };
    match stamp {
        Stamp::Ptx(version) => first(&|release| version <= release.ptx),
        Stamp::LtoIr(stamp) => first(&|release| stamp <= release.lto_ir),
        Stamp::Cubin(release) | Stamp::TileIr(release) => Some(release),
    }
}

/// Whether `reader` surely can't read code with this stamp.
pub(crate) fn is_too_new(stamp: Stamp, reader: Version) -> bool {
    let reader = reader.without_patch();
    match (stamp, row_for(reader)) {
        (Stamp::Cubin(release) | Stamp::TileIr(release), _) => release > reader,
        (_, None) => false,
        (Stamp::Ptx(version), Some(row)) => version > row.ptx,
        // An update of the newest release may yet raise the IR's version.
        (Stamp::LtoIr(stamp), Some(row)) if row.version == NEWEST => stamp[..3] > row.lto_ir[..3],
        (Stamp::LtoIr(stamp), Some(row)) => stamp > row.lto_ir,
    }
}

/// The newest PTX that `reader` may take.
pub(crate) fn highest_ptx(reader: Version) -> Option<Version> {
    row_for(reader.without_patch()).map(|row| row.ptx)
}

/// A release between two rows, such as the driver-only 12.7, is credited with the later one.
fn row_for(reader: Version) -> Option<&'static Release> {
    RELEASES.iter().find(|release| release.version >= reader)
}

/// Whether `writer`'s PTX is too new for `reader`. Two releases may share one version of it.
pub(crate) fn writes_newer_ptx(writer: Version, reader: Version) -> bool {
    writer > reader
        && highest_ptx(writer).is_none_or(|written| Some(written) != highest_ptx(reader))
}
