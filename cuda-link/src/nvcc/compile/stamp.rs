//! Telling apart the private symbols of sources that have one name, where their folders can't.
//!
//! The steps run with a module id that has only the source's name, so an edit spares those that it
//! would spare anyway. Their results then get a hash of the code in the place of the path's. A cubin
//! that is changed so has the bytes that `ptxas` would have given for that id.

use std::fs;

use super::unit::Unit;
use crate::format::replace;
use crate::nvcc::halt::{Outcome, plain};
use crate::nvcc::identity::digest;
use crate::nvcc::plan::Step;

/// A module id, and one of the same length to put in its place. There are none without a store.
pub(super) struct Stamp(Option<[String; 2]>);

impl Stamp {
    /// Waits until `step` may read the module id.
    pub(super) fn of(unit: &Unit, step: &Step) -> Outcome<Self> {
        let (session, sources) = (unit.session, unit.sources);
        let file = unit.steps.iter().find_map(Step::module_id_file);
        let Some((file, _)) = file.filter(|_| session.folders.are_left_out()) else {
            return Ok(Self(None));
        };
        session.wait_for(step, &[file.into()])?;
        let id = fs::read_to_string(file)?;
        let own = digest(&(unit.seed(), sources.without_lines.unwrap_or(sources.digest)));
        match with_hash(&id, &blake3::Hash::from_bytes(own).to_hex()) {
            Some(stamped) => Ok(Self(Some([id, stamped]))),
            None => plain("the module id has an unknown form"),
        }
    }

    pub(super) fn on(&self, bytes: Vec<u8>) -> Vec<u8> {
        match &self.0 {
            Some([id, stamped]) => replace(&bytes, id.as_bytes(), stamped.as_bytes()),
            None => bytes,
        }
    }

    /// The name of a stamped copy of `file`.
    pub(super) fn on_copy(&self, file: &str) -> Outcome<String> {
        if self.0.is_none() {
            return Ok(file.into());
        }
        let (folder, name) = file.rsplit_once('/').unwrap_or_default();
        let copy = format!("{folder}/stamped-{name}");
        fs::write(&copy, self.on(fs::read(file)?))?;
        Ok(copy)
    }
}

/// An id starts with the hash of its source's path, as in `_021eb5e3_4_k_cu_table`.
fn with_hash(id: &str, hash: &str) -> Option<String> {
    let (old, rest) = id.strip_prefix('_')?.split_once('_')?;
    u32::from_str_radix(old, 16).ok()?;
    Some(format!("_{}_{rest}", hash.get(..old.len())?))
}
