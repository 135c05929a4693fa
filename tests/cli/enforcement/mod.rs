//! Tests of enforcement.
