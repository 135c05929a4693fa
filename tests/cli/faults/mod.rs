//! Faults, and repositories as they are.
