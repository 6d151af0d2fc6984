//! Checks before and after a link.
