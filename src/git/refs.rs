//! Refs, remotes and settings.
