//! A process has one logger. This one gives each test the lines that name its folder.

use parking_lot::Mutex;
use std::path::Path;
use std::sync::Arc;

type Receiver = Arc<dyn Fn(String) + Send + Sync>;

struct Logger(Mutex<Vec<(String, Receiver)>>);

static LOGGER: Logger = Logger(Mutex::new(Vec::new()));

pub(super) fn on_lines_about(folder: &Path, receiver: impl Fn(String) + Send + Sync + 'static) {
    LOGGER.0.lock().push((folder.display().to_string(), Arc::new(receiver)));
    // Only the first test succeeds, and that serves all.
    log::set_logger(&LOGGER).unwrap_or_default();
    log::set_max_level(log::LevelFilter::Warn);
}

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let line = record.args().to_string();
        let found = self.0.lock().iter().find(|(folder, _)| line.contains(folder)).cloned();
        if let Some((_, receiver)) = found {
            receiver(line);
        }
    }

    fn flush(&self) {}
}
