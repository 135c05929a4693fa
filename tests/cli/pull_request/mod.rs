//! Reports, CI, approvals in a pull request, and the manual.

mod forge;
mod formats;
mod replay;
mod sample;
mod show;
