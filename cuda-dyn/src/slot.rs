//! Lazily resolved functions.
