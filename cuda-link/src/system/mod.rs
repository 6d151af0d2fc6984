//! Monitors GPUs through NVML.
