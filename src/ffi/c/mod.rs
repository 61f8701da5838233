//! The C ABI. cbindgen turns these modules into `include/spillway.h`, so their comments speak to
//! the C caller. The rules at the top of that header are each function's safety contract.

#![allow(non_camel_case_types)]
// Some constants are for the header alone. The test below ties them to their meaning.
#![cfg_attr(not(test), allow(dead_code))]

mod callback;
mod decoder;
mod file;
mod library;
mod partition;
mod pointers;
mod status;
mod store;
mod view;
mod writer;

#[test]
fn the_committed_header_is_the_generated_one() {
    let generated = include_str!(concat!(env!("OUT_DIR"), "/spillway.h"));
    let committed = include_str!("../../../include/spillway.h");
    assert!(generated == committed, "include/spillway.h is out of date: run `make header`");
}

#[test]
fn each_option_number_means_what_its_name_says() -> crate::Result<()> {
    use super::{codec, read_mode, release_policy};
    use crate::{Codec, ReadMode, ReleasePolicy};
    use {partition::*, store::*};
    assert_eq!(codec(SPILLWAY_CODEC_AUTO)?, Codec::Auto);
    assert_eq!(codec(SPILLWAY_CODEC_FAST)?, Codec::Fast);
    assert_eq!(codec(SPILLWAY_CODEC_SMALL)?, Codec::Small);
    assert_eq!(codec(SPILLWAY_CODEC_NONE)?, Codec::None);
    assert_eq!(read_mode(SPILLWAY_READ_PREAD)?, ReadMode::Pread);
    assert_eq!(read_mode(SPILLWAY_READ_MMAP)?, ReadMode::Mmap);
    assert_eq!(release_policy(SPILLWAY_POLICY_SCHEDULER)?, ReleasePolicy::Scheduler);
    assert_eq!(release_policy(SPILLWAY_POLICY_CONSUMED)?, ReleasePolicy::Consumed);
    assert_eq!(release_policy(SPILLWAY_POLICY_INCREMENTAL)?, ReleasePolicy::Incremental);
    Ok(())
}
