//! Rule conformance, and the proof that every check still bites.

mod drill;
mod evidence;
mod exceptions;
mod observed;
mod plants;
mod rules;
mod setup;

use crate::repo::{Repo, Verdict};

const GAP: &[&str] = &["conformance-gap"];
const MANIFEST: &str = "docs/floor.md";
const RULE_FILE: &str = "docs/rules/pay-once.md";
const RULE: &str =
    "---\ntitle: Pay once\nimpact: HIGH\nphases: [floor]\n---\nA charge is made once.\n";
const POLICY: &str = "[conformance]\nrules = \"docs/rules\"\n[conformance.phases.floor]\nmanifest = \"docs/floor.md\"\nfloor = 2\n";
const SOURCE: &str = "# Once called settle.\ndef charge(amount, deadline=5):\n    return amount\n";
const ROW: &str = "| pay-once | applied | file:src/pay.py#charge |\n";
const HEAD: &str = "# Floor\n\nCharges go through one door.\n\n## Rule conformance\n\n| Rule | Status | Evidence |\n|---|---|---|\n| deadlines | applied | file:src/pay.py |\n";

/// A repository whose two rules are accounted for, with `more` files, and a harmless change.
fn project(more: &[(&str, &str)]) -> Repo {
    let signed = RULE.replace("phases", "signature: deadline\nphases");
    let manifest = format!("{HEAD}{ROW}");
    let files = [
        ("landgate.toml", POLICY),
        (RULE_FILE, RULE),
        ("docs/rules/deadlines.md", &signed),
        ("docs/rules/README.md", "Our rules.\n"),
        (MANIFEST, &manifest),
        ("src/pay.py", SOURCE),
    ];
    let repo = Repo::new(&[&files[..], more].concat());
    repo.write("NOTES.md", "A change.\n");
    repo
}

fn judge(repo: &Repo) -> Verdict {
    repo.check(&["--only", "conformance,policy"])
}

/// The verdict when `rest` follows the first row of the manifest.
fn with_rows(repo: &Repo, rest: &str) -> Verdict {
    judge(repo.write(MANIFEST, format!("{HEAD}{rest}")))
}

fn with_row(repo: &Repo, status: &str, evidence: &str) -> Verdict {
    with_rows(repo, &format!("| pay-once | {status} | {evidence} |\n"))
}
