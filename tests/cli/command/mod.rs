//! Tests of the command runner.
