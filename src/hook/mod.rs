//! Hooks that refuse a merge without a verdict.
