//! Rust projects as they really are.
