use super::lifecycle::{ConsumedCallback, ReleasePolicy};
use crate::frame::Codec;
use crate::layout::Label;
use crate::write::MakeMirror;

/// How to make a partition.
#[must_use]
pub struct PartitionOptions {
    pub(super) subpartitions: u32,
    pub(super) policy: ReleasePolicy,
    pub(super) self_delimiting: bool,
    pub(super) on_consumed: Option<ConsumedCallback>,
    /// For a partition whose copy must be told from every other. By default it is random.
    pub(crate) id: Option<u64>,
    pub(crate) mirror: Option<MakeMirror>,
    pub(crate) label: Option<Label>,
    /// Writers with the same number share what they learn about the records.
    pub(crate) result: Option<u64>,
    /// By default it is the store's.
    pub(crate) codec: Option<Codec>,
}

impl PartitionOptions {
    /// A partition with this many subpartitions, which only the scheduler releases.
    pub fn new(subpartitions: u32) -> Self {
        Self {
            subpartitions,
            policy: ReleasePolicy::default(),
            self_delimiting: false,
            on_consumed: None,
            id: None,
            mirror: None,
            label: None,
            result: None,
            codec: None,
        }
    }

    /// Sets what the partition does as it is consumed.
    pub fn release_policy(mut self, policy: ReleasePolicy) -> Self {
        self.policy = policy;
        self
    }

    /// Says that readers can tell where a record ends, as Flink's can.
    ///
    /// The store then leaves out the four-byte, big-endian length that it puts before each record,
    /// and views deliver frames only.
    pub fn self_delimiting(mut self, self_delimiting: bool) -> Self {
        self.self_delimiting = self_delimiting;
        self
    }

    /// Sets what to call after the policy has released the partition.
    ///
    /// It runs at most once, on the thread that closed the last view, with no lock held. If the
    /// scheduler's release comes first, it is dropped without a call.
    pub fn on_consumed(mut self, callback: impl FnOnce() + Send + 'static) -> Self {
        self.on_consumed = Some(Box::new(callback));
        self
    }
}
