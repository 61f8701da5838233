//! A native store for batch shuffles.
