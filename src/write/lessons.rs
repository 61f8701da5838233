//! What the writers of each result have learnt about its records, kept for the next of them.

use crate::frame::Lesson;
use lru::LruCache;
use parking_lot::Mutex;
use std::num::NonZeroUsize;
use std::sync::Arc;

/// A lesson has at most four plans of a few KiB.
const MAX_RESULTS: NonZeroUsize = NonZeroUsize::new(64).unwrap();

pub(crate) struct Lessons(Mutex<LruCache<u64, Lesson>>);

/// One result's place among them.
pub(crate) struct Siblings {
    lessons: Arc<Lessons>,
    result: u64,
}

impl Lessons {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(LruCache::new(MAX_RESULTS))))
    }

    pub(crate) fn of(self: &Arc<Self>, result: u64) -> Siblings {
        Siblings { lessons: self.clone(), result }
    }
}

impl Siblings {
    pub(super) fn last_lesson(&self) -> Option<Lesson> {
        self.lessons.0.lock().get(&self.result).cloned()
    }

    pub(super) fn pass_on(&self, lesson: Lesson) {
        self.lessons.0.lock().put(self.result, lesson);
    }
}
