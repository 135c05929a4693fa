//! The text format, and `landgate show`.

use serde_json::json;

use super::sample::{Sample, warning};
use crate::repo::Repo;

#[test]
fn text_gives_each_check_a_line_and_each_problem_its_evidence() {
    insta::assert_snapshot!(Sample::blocked().render("text"));
}

#[test]
fn text_stays_short_with_hundreds_of_warnings_and_receipts() {
    let mut sample = Sample::blocked();
    let receipt = sample.verdict["receipts"][0].clone();
    sample.verdict["receipts"] = vec![receipt; 400].into();
    let problems = sample.verdict["problems"].as_array_mut().unwrap();
    problems.extend((0..500).map(|n| warning(&format!("{n:016}"))));
    let text = sample.render("text");
    assert!(text.lines().count() < 70, "{text}");
    assert!(text.contains("and 395 more") && text.contains("and 491 more"), "{text}");
    assert!(text.contains("Blocked: 2 blocking problems, 501 warnings"), "{text}");
    assert!(sample.show(&["--all"]).stdout.contains("id: 0000000000000499"));
}

#[test]
fn uncommitted_files_sampling_and_a_partial_run_are_named() {
    let mut sample = Sample::blocked();
    sample.verdict["change"]["uncommitted"] = json!(["notes.md"]);
    sample.verdict["mutation"]["sampled_from"] = json!(9000);
    sample.verdict["partial"] = json!(true);
    for format in ["text", "markdown", "html", "github", "junit", "sarif"] {
        let shown = sample.render(format);
        for words in ["notes.md", "3 of 9000 mutants", "opens no merge"] {
            assert!(shown.contains(words), "{format}: {shown}");
        }
    }
}

#[test]
fn a_problem_or_a_mutant_is_found_by_the_start_of_its_id() {
    let sample = Sample::blocked();
    let problem = sample.show(&["AA2"]).stdout;
    assert!(problem.contains("+ if coupon <= 0:"), "{problem}");
    assert!(problem.contains("landgate approve aa22000000000000 --reason"), "{problem}");
    insta::assert_snapshot!(sample.show(&["bb1"]).stdout);
    assert_eq!(sample.show(&["dd", "--format", "json"]).json()["replacement"], "min");
    for (id, error) in [("aa", "2 ids start with `aa`"), ("ee", "no problem or mutant")] {
        let ran = sample.show(&[id]);
        assert!(ran.code == 2 && ran.stderr.contains(error), "{ran:#?}");
    }
}

#[test]
fn source_comes_from_the_judged_tree_and_is_optional() {
    let sample = Sample::blocked();
    sample.repo.write("src/cart.py", "pass\n");
    assert!(sample.render("text").contains("- if coupon < 0:"));
    sample.repo.sh("rm -rf .git");
    let text = sample.render("text");
    assert!(text.contains("src/cart.py:2") && text.contains("+ <=\n"), "{text}");
    assert!(sample.render("html").contains("not in this repository"));
}

#[test]
fn the_last_verdict_is_shown_again_with_a_note_once_head_moves() {
    let repo = Repo::new(&[("landgate.toml", "")]);
    let ran = repo.landgate(&["show"]);
    assert!(ran.code == 2 && ran.stderr.contains("Run `landgate check` first"), "{ran:#?}");
    let checked = repo.write("landgate.toml", "strict = false\n").landgate(&["check"]);
    let shown = repo.landgate(&["show"]);
    assert_eq!((checked.code, shown.code), (1, 0));
    assert_eq!((shown.stdout, shown.stderr), (checked.stdout, String::new()));
    assert!(repo.commit("Later").landgate(&["show"]).stderr.contains("and HEAD is"));
}

#[test]
fn an_error_is_printed_once_and_kept_in_reports() {
    let repo = Repo::new(&[("README.md", "one\n")]);
    let ran = repo.landgate(&["check", "--report", "json=../verdict.json"]);
    assert_eq!((ran.code, ran.stdout.as_str()), (2, "Undecided: nothing was judged\n"));
    assert!(ran.stderr.contains("no change to judge"));
    let shown = repo.landgate(&["show", "--from", "../verdict.json"]);
    assert!(shown.stdout.contains("no change to judge"), "{shown:#?}");
}

#[test]
fn a_file_that_is_no_verdict_is_refused_by_name() {
    let mut sample = Sample::blocked();
    sample.repo.write("cut.json", &sample.verdict.to_string()[..99]);
    for file in ["cut.json", "absent.json"] {
        let ran = sample.repo.landgate(&["show", "--from", file]);
        assert!(
            ran.code == 2 && ran.stderr.contains(file) && ran.stderr.contains("hint:"),
            "{ran:#?}"
        );
    }
    sample.verdict["schema_version"] = json!(2);
    assert!(sample.show(&[]).stderr.contains("Upgrade landgate"));
}

#[test]
fn any_bytes_and_any_span_can_be_shown() {
    let texts = [
        "x", " ", "\t", "\n", "\r\n", "\r", "\u{feff}", "\u{200d}", "界", "e\u{301}", "\x1b",
        "\u{3000}",
    ];
    let long = "y".repeat(150);
    let pieces = [&texts.map(str::as_bytes)[..], &[b"\xe9", long.as_bytes()]].concat();
    let mut rng = fastrand::Rng::with_seed(3);
    let source: Vec<u8> =
        (0..1500).flat_map(|_| pieces[rng.usize(..pieces.len())]).copied().collect();
    let mut sample = Sample::blocked();
    sample.repo.write("src/cart.py", &source).commit("Noise");
    sample.verdict["change"]["candidate"] = sample.repo.git(&["rev-parse", "HEAD^{tree}"]).into();
    let (mut problems, mut mutants) = (Vec::new(), Vec::new());
    for line in 0..300 {
        let mut problem = sample.verdict["problems"][1].clone();
        let mut mutant = sample.verdict["mutation"]["mutants"][0].clone();
        let start = rng.usize(..source.len() + 200);
        (mutant["id"], mutant["line"]) = (json!(line.to_string()), json!(line));
        (mutant["start_byte"], mutant["end_byte"]) =
            (json!(start), json!((start + rng.usize(..20)).saturating_sub(2)));
        (problem["line"], problem["mutants"]) = (json!(line), json!([mutant["id"]]));
        problems.push(problem);
        mutants.push(mutant);
    }
    (sample.verdict["problems"], sample.verdict["mutation"]["mutants"]) =
        (problems.into(), mutants.into());
    let ran = sample.show(&["--all", "--report=html=../page", "--report=sarif=../sarif"]);
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    assert_eq!(ran.stdout.matches("= survived:").count(), 300);
}
