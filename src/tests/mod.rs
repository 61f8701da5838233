//! Tests that need to get between the store and its disk. `tests/store` has the others.

#[cfg(not(spillway_loom))]
mod backlog;
#[cfg(not(spillway_loom))]
mod calls;
#[cfg(not(spillway_loom))]
mod directories;
#[cfg(not(spillway_loom))]
mod encoders;
#[cfg(not(spillway_loom))]
mod faults;
#[cfg(not(spillway_loom))]
mod logs;
#[cfg(spillway_loom)]
mod loom;
#[cfg(not(spillway_loom))]
mod rig;
pub(crate) mod spy;
#[cfg(not(spillway_loom))]
mod trap;
#[cfg(not(spillway_loom))]
mod waiting;
