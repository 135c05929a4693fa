//! Tests of the go runner.
