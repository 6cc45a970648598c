//! Tensors and tasks on devices.
//!
//! Most tests run twice: on simulated devices, and as `real`, which is ignored by default, on every OpenCL and
//! CUDA device there is. Those in `mock` need the mock of NVIDIA's driver, and those named `nvrtc` the real NVRTC.

#[path = "../common/mod.rs"]
mod common;
#[macro_use]
mod rig;

mod bad_devices;
mod calibration;
mod cores;
mod drivers;
mod eviction;
mod failures;
mod graphs;
mod handles;
mod kernels;
mod mock;
mod placement;
mod routes;
mod sources;
mod tasks;
mod tiny;
