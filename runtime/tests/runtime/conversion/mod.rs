//! Conversion webhooks.

mod declarations;
mod endpoint;
mod kept_fields;
mod losses;
mod round_trips;
mod rules;

use std::panic::{AssertUnwindSafe, catch_unwind};

use kb_runtime::testing::ConversionTest;

use crate::support::assert_contains;
use crate::widgets::{V1, V2, convert_v1};

fn widgets() -> ConversionTest<V1, V2> {
    ConversionTest::new(convert_v1)
}

#[track_caller]
fn assert_fails<T>(reason: &str, test: impl FnOnce() -> T) {
    let Err(panic) = catch_unwind(AssertUnwindSafe(test)) else {
        panic!("it passed, but should have failed with {reason:?}");
    };
    assert_contains(panic.downcast_ref::<String>().unwrap(), reason);
}
