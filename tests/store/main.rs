//! The store's promises, tested through its public API on real files.
//!
//! This is one binary, since each costs a link. It looks into `/proc`, so it needs Linux.

#![cfg(target_os = "linux")]

mod arguments;
mod consumption;
mod damage;
mod directories;
mod directory;
mod fairness;
mod finished;
mod hosts;
mod incremental;
mod limits;
mod release;
mod round_trip;
mod simulation;
mod soak;
mod support;
