//! The types that an option's value can have, and how each is set and spelt.

use std::fmt::Display;
use std::path::PathBuf;

use serde::{Serialize, Serializer};

use crate::{Arch, Input};

/// How a value that is set is spelt in a tool's flag.
pub(crate) trait Words {
    fn words(&self) -> Vec<String> {
        vec!["1".into()]
    }
}

/// Takes the arguments of a builder's method. A list grows, and any other value is replaced.
pub(crate) trait Set<Arguments> {
    fn set(&mut self, arguments: Arguments);
}

impl Words for bool {}

impl Set<bool> for bool {
    fn set(&mut self, on: bool) {
        *self = on;
    }
}

/// A switch that is on unless the caller turns it off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub(crate) struct DefaultOn {
    pub(crate) is_off: bool,
}

impl Words for DefaultOn {}

impl Set<bool> for DefaultOn {
    fn set(&mut self, on: bool) {
        self.is_off = !on;
    }
}

impl<T: Display> Words for Option<T> {
    fn words(&self) -> Vec<String> {
        self.iter().map(T::to_string).collect()
    }
}

impl<T> Set<T> for Option<T> {
    fn set(&mut self, value: T) {
        *self = Some(value);
    }
}

impl<T: Display> Words for Vec<T> {
    fn words(&self) -> Vec<String> {
        self.iter().map(T::to_string).collect()
    }
}

impl<T: Into<String>> Set<T> for Vec<String> {
    fn set(&mut self, text: T) {
        self.push(text.into());
    }
}

impl Set<Arch> for Vec<Arch> {
    fn set(&mut self, arch: Arch) {
        self.push(arch);
    }
}

impl<T: IntoIterator<Item = Arch>> Set<T> for Vec<Arch> {
    fn set(&mut self, architectures: T) {
        self.extend(architectures);
    }
}

/// Include folders, as absolute paths.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Folders(pub(crate) Vec<PathBuf>);

/// A key has what is read from the folders, and not where they are.
impl Serialize for Folders {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.len().serialize(serializer)
    }
}

impl Words for Folders {}

impl<T: Into<PathBuf>> Set<T> for Folders {
    fn set(&mut self, folder: T) {
        let folder = folder.into();
        self.0.push(std::path::absolute(&folder).unwrap_or(folder));
    }
}

/// Headers in memory, no two of which have one name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Headers(pub(crate) Vec<Input>);

impl Headers {
    fn identities(&self) -> impl Iterator<Item = (&str, [u8; 32])> {
        self.0.iter().map(|header| (header.name(), header.digest()))
    }
}

impl PartialEq for Headers {
    fn eq(&self, other: &Self) -> bool {
        self.identities().eq(other.identities())
    }
}

impl Serialize for Headers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.identities())
    }
}

impl Words for Headers {}

impl<Name: Into<String>, Text: AsRef<[u8]>> Set<(Name, Text)> for Headers {
    fn set(&mut self, (name, text): (Name, Text)) {
        let header = Input::cuda_cpp(name, text);
        self.0.retain(|old| old.name() != header.name());
        self.0.push(header);
    }
}

/// The names and values of macros, no two of which have one name.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Macros(pub(crate) Vec<(String, String)>);

impl Words for Macros {
    fn words(&self) -> Vec<String> {
        self.0.iter().map(|(name, value)| format!("{name}={value}")).collect()
    }
}

impl<Name: Into<String>, Text: Into<String>> Set<(Name, Text)> for Macros {
    fn set(&mut self, (name, value): (Name, Text)) {
        let name = name.into();
        self.0.retain(|(old, _)| *old != name);
        self.0.push((name, value.into()));
    }
}
