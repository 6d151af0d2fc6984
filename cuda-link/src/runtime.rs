//! The installed CUDA runtime and driver.
