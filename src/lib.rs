//! A merge gate that gathers its own evidence. `ARCHITECTURE.md` has the map.

pub mod approval;
pub mod change;
pub mod checks;
pub mod cli;
pub mod conformance;
pub mod digest;
pub mod engine;
pub mod error;
pub mod evidence;
pub mod forge;
pub mod gate;
pub mod git;
pub mod hook;
pub mod lang;
pub mod path;
pub mod planning;
pub mod policy;
pub mod process;
pub mod report;
pub mod sandbox;
pub mod setup;
pub mod sign;
pub mod store;
pub mod terminal;
pub mod trust;
pub mod verdict;
