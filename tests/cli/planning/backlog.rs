use super::*;

const RENAME: &str = "| B-1 | LOW | review | Rename a helper | - |";
const ROUNDING: &str = "| B-2 | CORRECTNESS | review | Total rounds down | - |";
const LEAK: &str = "| B-3 | SEC | audit | Token in the log | - |";

/// A target whose backlog went through `versions`, each so many days ago, and a change on it.
fn history(versions: &[(i64, &[&str])]) -> Repo {
    let repo = Repo::new(&[]);
    repo.git(&["switch", "-q", "main"]);
    for (days, rows) in versions {
        let date = format!("{} +0000", jiff::Timestamp::now().as_second() - days * 86_400 - 60);
        repo.write(BACKLOG, table(rows)).sh(&format!(
            "git add -A && GIT_AUTHOR_DATE='{date}' GIT_COMMITTER_DATE='{date}' git commit -qm Plan"
        ));
    }
    repo.git(&["switch", "-qC", "change"]);
    repo.write("notes.md", "A note\n").commit("Add a note");
    repo
}

#[test]
fn growth_is_counted_from_the_diff() {
    let repo = with_note(&[(BACKLOG, &table(&[RENAME]))]);
    let later = table(&[ROUNDING]).replace("Open", "Later");
    for grown in [table(&[RENAME, ROUNDING]), table(&[RENAME, RENAME]), table(&[RENAME]) + &later] {
        repo.write(BACKLOG, grown).commit("Put work off\n\nopened: -5");
        only(&repo, "backlog")
            .assert("block", &["burndown-not-ok"])
            .problem("block", "1 opened and 0");
    }
    let swapped = format!("{}\n## Closed\n\n{RENAME}\n", table(&[ROUNDING]));
    let restyled =
        format!("\u{feff}{}", table(&[RENAME]).replace("LOW", "**low**").replace('\n', "\r\n"));
    for level in [swapped, restyled, table(&[]), table(&[&RENAME.replace("a helper", "it")])] {
        repo.write(BACKLOG, level);
        only(&repo, "backlog").assert_pass();
    }
}

#[test]
fn security_and_critical_rows_block_at_any_age_in_any_layout() {
    let repo = with_note(&[]);
    for (backlog, reason) in [
        (table(&[LEAK]), "security-open"),
        (table(&[&LEAK.replace("SEC", "AUTH")]), "security-open"),
        (table(&[&LEAK.replace("SEC", "**SEC**")]), "security-open"),
        (table(&[LEAK]).replace("## ", "### "), "security-open"),
        (
            "## Open\n| Item | ID | Severity |\n|-|-|-|\n| Token | B-3 | sec |\n".to_owned(),
            "security-open",
        ),
        (table(&[&LEAK.replace("SEC", "CRITICAL")]), "critical-high-open"),
    ] {
        land(&repo, &[(BACKLOG, &backlog)]);
        only(&repo, "backlog").assert("block", &[reason]);
    }
    land(
        &repo,
        &[(BACKLOG, &format!("{}\n```\n{LEAK}\n```\n## Closed\n{LEAK}\n", table(&[RENAME])))],
    );
    only(&repo, "backlog").assert_pass();
}

#[test]
fn the_author_cannot_bury_a_security_row() {
    let repo = with_note(&[(BACKLOG, &table(&[LEAK]))]);
    let low = LEAK.replace("SEC", "LOW");
    for rows in [&[][..], &[&*low], &[&low.replace("B-3", "B-9")]] {
        repo.write(BACKLOG, table(rows));
        only(&repo, "backlog").assert("block", &["security-open"]);
    }
    reviewed(&repo, "[]");
    only(&repo, "backlog").assert_pass();
}

#[test]
fn a_correctness_row_ages_by_git_s_history() {
    let young = history(&[(40, &[RENAME]), (7, &[RENAME, ROUNDING])]);
    only(&young, "backlog").assert_pass();
    let reworded = ROUNDING.replace("down", "down, age_days=0");
    let old = history(&[(8, &[ROUNDING]), (1, &[RENAME, &reworded])]);
    let verdict = only(&old, "backlog");
    assert_eq!(
        verdict.assert("block", &["burndown-not-ok"]).problem("block", "history")["line"],
        6
    );
    for disguised in [reworded.replace("B-2", "B-7"), reworded.replace("CORRECTNESS", "LOW")] {
        old.write(BACKLOG, table(&[RENAME, &disguised]));
        only(&old, "backlog").assert("block", &["burndown-not-ok"]);
    }
    old.write(BACKLOG, table(&[RENAME]));
    only(&old, "backlog").assert_pass().problem("warn", "closed with no receipt");
}

#[test]
fn rows_age_on_a_quiet_target_and_under_the_target_s_limit() {
    let repo = history(&[(30, &[ROUNDING])]);
    only(&repo, "backlog").assert("block", &["burndown-not-ok"]);
    land(&repo, &[(CONFIG, r#"{"strength": {"security_age_limit_days": 30}}"#)]);
    only(&repo, "backlog").assert_pass();
}

#[test]
fn a_written_age_only_makes_a_row_older() {
    let written = |words: &str| table(&[&ROUNDING.replace("down", words)]);
    let repo = with_note(&[(BACKLOG, &written("down, coverage: 80, age_days=7"))]);
    only(&repo, "backlog").assert_pass();
    land(&repo, &[(BACKLOG, &written("down, age: 9d"))]);
    repo.git(&["rebase", "-q", "main"]);
    repo.write(BACKLOG, written("down, age: 1d"));
    only(&repo, "backlog").assert("block", &["burndown-not-ok"]).problem("block", "written age");
}

#[test]
fn a_row_that_cannot_be_read_is_named_and_can_be_repaired() {
    let repo = with_note(&[(BACKLOG, &table(&[RENAME, "| B-5 | Tidy up |"]))]);
    let verdict = only(&repo, "backlog");
    assert_eq!(
        verdict.assert("undecided", &["check-incomplete"]).problem("undecided", BACKLOG)["line"],
        6
    );
    repo.write(BACKLOG, table(&[RENAME, "| B-5 | LOW | review | Tidy up | - |"]));
    only(&repo, "backlog").assert_pass();
}
