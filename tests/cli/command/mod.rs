//! Runners that are named in the policy: Mocha, Maven, pytest and a shell script.

mod maven;
mod mocha;
mod reports;

use crate::go::{receipts, statuses};

fn policy(command: &str, report: &str) -> String {
    format!("[[runner]]\ncommand = '''{command}'''\nreport = \"{report}\"\n")
}
