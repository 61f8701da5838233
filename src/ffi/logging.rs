//! Sends the library's log lines to C or to Java.

use log::{Level, LevelFilter, Log, Metadata, Record};
use parking_lot::RwLock;
use std::sync::Arc;

pub(super) type Sink = Arc<dyn Fn(Level, &str) + Send + Sync>;

static SINK: RwLock<Option<Sink>> = RwLock::new(None);

struct Forwarder;

/// Replaces the sink. A Rust host that has installed a logger of its own keeps it.
pub(super) fn set_sink(sink: Option<Sink>) {
    if log::set_logger(&Forwarder).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
    let replaced = std::mem::replace(&mut *SINK.write(), sink);
    drop(replaced);
}

impl Log for Forwarder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("spillway")
    }

    fn log(&self, record: &Record<'_>) {
        let sink = SINK.read().clone();
        if let Some(sink) = sink.filter(|_| self.enabled(record.metadata())) {
            sink(record.level(), &record.args().to_string());
        }
    }

    fn flush(&self) {}
}
