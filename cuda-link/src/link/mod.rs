//! Linking.

mod check;
