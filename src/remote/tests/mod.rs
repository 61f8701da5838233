//! Copies against a store in memory, on one thread and with a clock of its own.

mod copies;
mod encryption;
mod outages;
mod released;
mod rig;
mod simulation;
mod world;
