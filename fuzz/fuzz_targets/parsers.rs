//! `TARGET=shell cargo +nightly fuzz run parsers`
#![no_main]

use std::sync::LazyLock;

use landgate_fuzz::Target;

static TARGET: LazyLock<&Target> =
    LazyLock::new(|| Target::named(&std::env::var("TARGET").unwrap_or_default()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| (TARGET.run)(bytes));
