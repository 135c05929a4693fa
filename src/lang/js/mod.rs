//! Not built yet.

pub const LANGUAGE: Option<&dyn super::Language> = None;
