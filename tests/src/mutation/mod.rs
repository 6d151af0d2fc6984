//! Judging the cache by mutation: after each small edit to a real source, a warm build must give
//! the bytes and the messages of a clean one.

mod edits;
mod projects;
mod subject;

pub use self::projects::run;
pub use self::subject::{Round, Subject};
