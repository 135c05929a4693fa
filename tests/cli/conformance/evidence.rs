//! Rows and what they cite: each known false green is red, and each known false red is green.

use std::os::unix::fs::symlink;

use super::{GAP, HEAD, MANIFEST, POLICY, ROW, RULE, SOURCE, judge, project, with_row, with_rows};
use crate::repo::Repo;

const ADR: &str =
    "# Charge twice in tests\n\n**Status**: accepted\n\nWe depart from pay-once in the sandbox.\n";
const SARIF: &str = r#"{"runs": [{"tool": {"driver": {"rules": [{"id": "sql"}, {"id": "xss"}]}}, "results": [{"ruleId": "sql"}]}]}"#;

fn furnished() -> Repo {
    let repo = project(&[
        ("src/blank.py", " \n\n"),
        ("src/next.py", "def charge_v2(): ...\n"),
        ("src/caf\u{e9}.py", SOURCE),
        ("Makefile", "lint:\n"),
        ("docs/plan.md", "Retries are planned.\n"),
        ("docs/copy.md", RULE),
        (
            "docs/sample.md",
            "A sample:\n```\n| deadlines | applied | charge |\n```\ndeadlines | `n/a` | charge\n",
        ),
        ("reports/scan.sarif", SARIF),
        ("docs/adr/ADR-0000-template.md", ADR),
        ("docs/adr/ADR-0001-sandbox.md", ADR),
        ("docs/adr/0002-spaced.md", &ADR.replace("**:", "** :").replace('\n', "\r\n")),
        ("docs/adr/ADR-0003-empty.md", "# Later\n"),
        ("docs/adr/ADR-0004-no.md", &ADR.replace("accepted", "rejected")),
        ("docs/adr/ADR-0005-draft.md", &ADR.replace("accepted", "proposed")),
        ("docs/adr/ADR-0006-silent.md", &ADR.replace("**Status**: accepted", "")),
        ("docs/adr/ADR-0007-other.md", &ADR.replace("pay-once", "pay-once-a-day")),
        ("docs/adr/ADR-0008-a.md", ADR),
        ("docs/adr/ADR-0008-b.md", &ADR.replace("accepted", "rejected")),
        ("docs/adr/ADR-0090-longer.md", ADR),
    ]);
    repo.write(&format!("{}deep.py", "d/".repeat(40)), SOURCE).write("../outside.py", SOURCE);
    for (link, target) in
        [("pkg", "src"), ("out.py", "../outside.py"), ("me.md", MANIFEST), ("loop.py", "loop.py")]
    {
        symlink(target, repo.root.join(link)).unwrap();
    }
    repo
}

#[track_caller]
fn assert_gaps(repo: &Repo, status: &str, cases: &[(&str, &str)]) {
    for (evidence, cause) in cases {
        let verdict = with_row(repo, status, evidence);
        let problem = verdict.problem("block", cause);
        assert_eq!(
            (&problem["path"], &problem["line"]),
            (&MANIFEST.into(), &10.into()),
            "{evidence}"
        );
        verdict.assert("block", GAP);
    }
}

#[test]
fn circular_and_empty_evidence_is_refused() {
    assert_gaps(
        &furnished(),
        "applied",
        &[
            ("file:docs/floor.md", "is the manifest itself"),
            ("file:floor.md#Charges", "is the manifest itself"),
            ("see docs/floor.md", "is the manifest itself"),
            ("file:me.md", "is the manifest itself"),
            ("file:src/../docs/./rules/pay-once.md", "is a rule"),
            ("rules/pay-once.md", "is a rule"),
            ("file:docs/copy.md", "is a rule"),
            ("file:docs/sample.md#charge", "not in the file"),
            ("file:src/blank.py", "is empty"),
            ("test:docs/plan.md::Retries", "is a document, not a test"),
            ("handled in the payment layer", "cites nothing"),
            ("", "cites nothing"),
            ("[for example file:src/pay.py]", "bracketed placeholder"),
            ("file:reports/scan.sarif#sql", "a finding for sql"),
            ("file:reports/scan.sarif", "a finding for sql"),
        ],
    );
}

#[test]
fn every_pointer_is_read_and_must_hold() {
    assert_gaps(
        &furnished(),
        "applied",
        &[
            ("file:src/pay.py#", "two characters"),
            ("file:src/pay.py#\"\"", "two characters"),
            ("file:src/pay.py#c", "two characters"),
            ("test:src/pay.py::", "two characters"),
            ("file:src/pay.py#\"charge; file:gone.py", "never closed"),
            ("file:src/pay.py; file:gone.py", "`file:gone.py` names no file"),
            ("file:src/pay.py#charge (file:gone.py)", "`file:gone.py` names no file"),
            ("file:src/pay.py it's 'file:gone.py'", "`file:gone.py` names no file"),
            ("file:src/pay.py\u{2028}file:gone.py", "`file:gone.py` names no file"),
            ("file:src/pay.py\u{2029}file:gone.py", "`file:gone.py` names no file"),
            ("file:src/pay.py | file:gone.py", "`file:gone.py` names no file"),
            ("src/gone.py and src/pay.py", "`src/gone.py` names no file"),
            ("test:pay.test.js::pays; twice", "it is unclear"),
            ("file:src/next.py#charge", "not in the file"),
            ("src/next.py#charge", "not in the file"),
            ("file:src/pay.py#settle", "only in a comment"),
            ("file:src/pay.py:4", "a line that the file does not have"),
            ("file:src/Pay.py", "names no file"),
            ("file:src/cafe\u{301}.py", "names no file"),
            ("file:src/", "names a folder"),
            ("file:/src/pay.py", "absolute"),
            ("file:../outside.py", "leads outside"),
            ("file:out.py", "leads outside"),
            ("file:loop.py", "names no file"),
            ("file:src/pay.py adr:4", "is not accepted"),
        ],
    );
}

#[test]
fn a_deviation_needs_an_accepted_adr_that_names_the_rule() {
    assert_gaps(
        &furnished(),
        "deviated",
        &[
            ("the team agreed", "no ADR is cited"),
            ("ADR-0000", "is the template"),
            ("ADR-0003", "is empty"),
            ("ADR-0004", "its status is `rejected`"),
            ("ADR-0005", "its status is `proposed`"),
            ("ADR-0006", "has no status line"),
            ("ADR-0007", "does not name the rule pay-once"),
            ("ADR-0008", "share the number"),
            ("ADR-0009", "is in no folder of ADRs"),
            ("ADR-0001 file:gone.py", "names no file"),
        ],
    );
}

#[test]
fn n_a_needs_a_real_reason_and_other_statuses_never_pass() {
    let repo = project(&[]);
    assert_gaps(
        &repo,
        "n/a",
        &[
            ("", "is empty"),
            ("unused", "too short"),
            ("**[name what is absent]**", "bracketed"),
            ("<explain why here>", "bracketed"),
            ("xxxxxxxx", "repeated"),
            ("TODO later", "a placeholder"),
            ("pay-once", "repeats the rule's name"),
        ],
    );
    for (status, cause) in
        [("proposed:applied", "not ratified"), ("done", "not a status"), ("", "no status")]
    {
        assert_gaps(&repo, status, &[("file:src/pay.py", cause)]);
    }
}

#[test]
fn honest_rows_pass() {
    let repo = furnished();
    let deep = format!("file:{}deep.py#charge", "d/".repeat(40));
    for (status, evidence) in [
        ("applied", "`file:src/pay.py:2#charge`, `file:Makefile#lint`."),
        ("applied", "file:pkg/pay.py#charge"),
        ("applied", &deep),
        (
            "applied",
            "file:src/pay.py#\"def charge(amount\" (unlike src/old.py), checked by npm run test:junit",
        ),
        ("applied", "[src/pay.py](../src/pay.py), as Node.js does"),
        ("applied", "file:src/caf\u{e9}.py; file:plan.md#Retries; adr:0001"),
        ("applied", "file:reports/scan.sarif#xss"),
        ("deviated", "ADR-0001 permits it"),
        ("Deviated", "ADR-0004 was replaced by adr:2"),
        ("N/A", "no cache"),
    ] {
        with_row(&repo, status, evidence).assert_pass();
    }
}

#[test]
fn line_ends_and_files_that_are_not_text_change_nothing() {
    let crlf = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let repo = project(&[("docs/rules/pay-once.md", &crlf(RULE)), ("src/pay.py", &crlf(SOURCE))]);
    repo.write("docs/flow.png", b"\x89PNG\0\xff");
    repo.write(
        MANIFEST,
        crlf(&format!("{HEAD}{}", ROW.replace("#charge", ":3#charge file:docs/flow.png"))),
    );
    judge(&repo).assert_pass();
}

#[test]
fn evidence_is_read_from_git_and_not_from_the_disk() {
    let repo = project(&[(".gitignore", "local.py\n")]);
    repo.write("local.py", SOURCE);
    with_row(&repo, "applied", "file:local.py").problem("block", "names no file");
    repo.write(MANIFEST, format!("{HEAD}{ROW}")).commit("Note").sh("chmod 000 src");
    let verdict = repo.check(&["--only", "conformance", "--head", "change"]);
    repo.sh("chmod 755 src");
    verdict.assert_pass();
}

#[test]
fn a_signature_is_not_met_by_a_row_that_names_it() {
    let repo = furnished();
    repo.edit(MANIFEST, "file:src/pay.py |", "file:docs/sample.md |");
    judge(&repo).assert("block", GAP).problem("block", "matches the rule's signature `deadline`");
}

#[test]
fn manifests_cannot_vouch_for_each_other() {
    let policy =
        format!("{POLICY}[conformance.phases.govern]\nmanifest = \"docs/threats.md\"\nfloor = 1\n");
    let threats = "# Threats\n\nReplay is stopped by a nonce.\n\n## Rule conformance\n\n| audit | applied | file:src/pay.py#charge |\n";
    let audit = RULE.replace("floor", "govern");
    let repo = project(&[
        ("landgate.toml", &policy),
        ("docs/threats.md", threats),
        ("docs/rules/audit.md", &audit),
    ]);
    assert_gaps(
        &repo,
        "applied",
        &[
            ("file:docs/threats.md", "is another manifest"),
            ("file:docs/threats.md#charge", "not in the file"),
        ],
    );
    with_row(&repo, "applied", "file:docs/threats.md#nonce").assert_pass();
}

#[test]
fn each_rule_has_exactly_one_row_in_the_one_real_table() {
    let repo = project(&[]);
    for (rest, cause) in [
        (String::new(), "pay-once in floor: it has no row"),
        (format!("\n```\n{ROW}```\n"), "it has no row"),
        (format!("\n<!--\n{ROW}-->\n"), "it has no row"),
        (format!("\n## Notes\n{ROW}"), "it has no row"),
        (format!("{ROW}| Pay-Once | n/a | no payments |\n"), "more than one row"),
        (
            format!("{ROW}\n## Rule conformance (old)\n"),
            "more than one \"Rule conformance\" section",
        ),
        ("| pay-once | applied | file:gone.py".to_owned(), "names no file"),
        ("pay-once | applied | file:gone.py\n".to_owned(), "names no file"),
    ] {
        with_rows(&repo, &rest).assert("block", GAP).problem("block", cause);
    }
    judge(repo.write(MANIFEST, format!("{HEAD}{ROW}").replace("Rule conformance", "Rules")))
        .assert("block", GAP)
        .problem("block", "has no \"Rule conformance\" section");
    repo.git(&["rm", "-qf", MANIFEST]);
    judge(&repo).assert("block", GAP).problem("block", "the manifest of floor, is missing");
}

#[test]
fn a_line_that_does_not_parse_is_undecided() {
    let repo = project(&[]);
    for rest in [
        ROW.replace(" |\n", "\rfile:gone.py |\n"),
        format!("{ROW}| extra | applied |\n"),
        format!("\n```\n{ROW}"),
    ] {
        with_rows(&repo, &rest)
            .assert("undecided", &["check-incomplete"])
            .problem("undecided", "cannot read docs/floor.md");
    }
}

#[test]
fn a_change_to_the_code_alone_can_break_a_pointer() {
    let repo = project(&[]);
    repo.edit("src/pay.py", "def charge(", "# Was charge.\ndef bill(");
    judge(&repo).assert("block", GAP).problem("block", "only in a comment");
}

#[test]
fn weak_accounts_are_named_and_only_a_strict_run_blocks_them() {
    let repo = project(&[
        ("docs/rules/pay-once.md", &RULE.replace("phases", "requires: sarif\nphases")),
        ("docs/plan.md", "A deadline is planned.\n"),
    ]);
    judge(&repo).assert_pass().problem("warn", "evidence of the kind sarif");
    repo.check(&["--only", "conformance", "--strict"]).assert("block", GAP);
    let verdict =
        with_rows(&repo, "| pay-once | n/a | no payments |\n| pay-twice | n/a | no payments |\n");
    verdict.assert_pass().problem("warn", "it was applied, and is now n/a");
    verdict.problem("warn", "pay-twice in floor: there is no such rule");
    repo.edit(MANIFEST, "src/pay.py", "docs/plan.md");
    judge(&repo).assert_pass().problem("warn", "every applied rule cites only documents");
}

#[test]
fn a_gap_keeps_its_id_when_it_moves_and_loses_it_when_its_row_is_edited() {
    let repo = project(&[]);
    let id = |rest| with_rows(&repo, rest).problem("block", "too short")["id"].clone();
    assert_eq!(id("| pay-once | n/a | unused |\n"), id("\n\n| pay-once | n/a | unused |\n"));
    assert_ne!(id("| pay-once | n/a | unused |\n"), id("| pay-once | n/a | legacy |\n"));
}
