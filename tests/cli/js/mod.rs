//! Tests of the js runner.
