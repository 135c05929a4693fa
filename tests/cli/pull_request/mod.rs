//! Reports, CI, approvals in a pull request, and the manual.

mod ci;
mod forge;
mod formats;
mod generated;
mod manual;
mod replay;
mod sample;
mod show;

/// The top of this project.
const ROOT: &str = env!("CARGO_MANIFEST_DIR");
