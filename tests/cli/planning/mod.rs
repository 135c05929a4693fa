//! Requirements, findings, the backlog and coordination.

mod backlog;
mod coordination;
mod findings;
mod proof;
mod query;
mod requirements;
mod review;
mod settings;

use crate::repo::{BIN, Ran, Repo, Verdict};

const CONFIG: &str = ".planning/config.json";
const STORE: &str = ".planning/strength/findings.json";
const BACKLOG: &str = ".planning/BACKLOG.md";
const REQUIREMENTS: &str = ".planning/REQUIREMENTS.md";

/// A repository with `files` on the target, and a change that touches only a note.
fn with_note(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::new(files);
    repo.write("notes.md", "A note\n").commit("Add a note");
    repo
}

#[track_caller]
fn only(repo: &Repo, checks: &str) -> Verdict {
    repo.check(&["--only", checks])
}

fn review(repo: &Repo, judge: &str, report: &str, more: &[&str]) -> Ran {
    Ran::of(repo.command(BIN).args(["review", "--judge", judge, "-"]).args(more), report)
}

/// Record a review by someone who is no author.
#[track_caller]
fn reviewed(repo: &Repo, report: &str) {
    let ran = review(repo, "reviewer@example.com", report, &[]);
    assert_eq!(ran.code, 0, "{ran:#?}");
}

/// Land files on the target, and go back to the change.
fn land(repo: &Repo, files: &[(&str, &str)]) {
    repo.git(&["switch", "-q", "main"]);
    for (path, content) in files {
        repo.write(path, content);
    }
    repo.commit("Other work").git(&["switch", "-q", "change"]);
}

fn open(findings: &[&str]) -> String {
    format!("{{\"open\": [\n{}\n]}}\n", findings.join(",\n"))
}

fn table(rows: &[&str]) -> String {
    format!(
        "## Open\n\n| ID | Sev | From | Item | Blocks |\n|---|---|---|---|---|\n{}\n",
        rows.join("\n")
    )
}
