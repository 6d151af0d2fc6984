//! How versions and a search's reports are written with serde.

use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Candidate, FoundVia, Skipped, Version};

/// It is written as text, such as `"12.9.86"`.
impl Serialize for Version {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
}

/// It is written as [`FoundVia::as_str`] gives it.
impl Serialize for FoundVia {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self.as_str())
    }
}

impl Candidate {
    fn write_fields<S: SerializeStruct>(&self, fields: &mut S) -> Result<(), S::Error> {
        fields.serialize_field("path", &self.path.to_string_lossy())?;
        fields.serialize_field("found_via", &self.via)
    }
}

/// Its fields are `path` and `found_via`.
impl Serialize for Candidate {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut fields = to.serialize_struct("Candidate", 2)?;
        self.write_fields(&mut fields)?;
        fields.end()
    }
}

/// Its fields are `path`, `found_via`, and the `reason` in words.
impl Serialize for Skipped {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut fields = to.serialize_struct("Skipped", 3)?;
        self.candidate.write_fields(&mut fields)?;
        fields.serialize_field("reason", &self.reason.to_string())?;
        fields.end()
    }
}
