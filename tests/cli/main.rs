//! The command line, tested against real git and real test runners.
#![expect(clippy::unwrap_used, reason = "a failed set-up should fail the test")]

mod architecture;
mod change;
mod cheats;
mod command;
mod conformance;
mod enforcement;
mod faults;
mod go;
mod js;
mod planning;
mod pull_request;
mod python;
mod repo;
mod rust;
mod trust;
