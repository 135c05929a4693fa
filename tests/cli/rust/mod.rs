//! Rust projects as they really are.

mod cheats;
mod projects;

use crate::repo::{Repo, Verdict};

const LIB: &str = "pub fn late_fee(days: u32) -> u32 {
    if days > 3 {
        return 500;
    }
    0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_week_late_costs() {
        assert_eq!(late_fee(7), 500);
        assert_eq!(late_fee(0), 0);
    }
}
";

const BOUNDARY_TEST: &str = "    use super::*;

    #[test]
    fn the_third_day_costs() {
        assert_eq!(late_fee(2), 0);
        assert_eq!(late_fee(3), 500);
    }
";

fn manifest(name: &str, edition: &str, rest: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"{edition}\"\n{rest}")
}

fn krate(edition: &str, files: &[(&str, &str)]) -> Repo {
    let manifest = manifest("library", edition, "");
    Repo::new(&[&[("Cargo.toml", manifest.as_str())], files].concat())
}

/// Move the boundary of the late fee, with a test of it.
fn fix(repo: &Repo, path: &str) {
    repo.edit(path, "days > 3", "days >= 3").edit(path, "    use super::*;\n", BOUNDARY_TEST);
}

/// Each receipt as its test and how it was red.
fn receipts(verdict: &Verdict) -> Vec<String> {
    let receipts = verdict.0["receipts"].as_array().unwrap().iter();
    receipts
        .map(|it| format!("{} {}", it["test"].as_str().unwrap(), it["red"].as_str().unwrap()))
        .collect()
}

fn count(verdict: &Verdict, status: &str) -> u64 {
    verdict.0["mutation"][status].as_u64().unwrap()
}
