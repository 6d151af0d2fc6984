//! What finding, loading and calling a library costs.

fn main() {}
