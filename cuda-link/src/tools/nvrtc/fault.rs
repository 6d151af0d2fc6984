//! One error in NVRTC's log.

/// The file, line and message of `k.cu(3): error #20: message`.
pub(super) fn fault(line: &str) -> Option<(&str, u32, &str)> {
    let (place, rest) =
        line.split_once("): error").or_else(|| line.split_once("): catastrophic error"))?;
    let (file, number) = place.rsplit_once('(')?;
    Some((file, number.parse().ok()?, rest.split_once(": ")?.1))
}
