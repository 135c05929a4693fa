//! `landgate replay`.

use crate::repo::Repo;

fn history() -> Repo {
    let repo = Repo::new(&[("README.md", "0\n"), ("landgate.toml", "")]);
    repo.sh("
        echo 1 >a.md; git add -A; git commit -qm 'First on a branch'
        echo 2 >a.md; git commit -qam 'Second on a branch'
        git switch -q main; echo 1 >README.md; git commit -qam Docs
        git merge -q --no-ff change -m 'Merge the branch'
        git commit -q --allow-empty -m Empty
        git switch -qc other; echo 3 >a.md; git commit -qam Innocent; git switch -q main
        git merge -q --no-ff --no-commit other; echo 'broken' >landgate.toml; git commit -qam 'Merge with an edit'
        echo 2 >README.md; git commit -qam 'Under a broken policy'
    ");
    repo
}

#[test]
fn each_landed_change_is_judged_as_it_landed_and_nothing_is_stored() {
    let repo = history();
    let ran = repo.landgate(&["replay", "--format", "json"]);
    let replay = ran.json();
    let changes = replay["changes"].as_array().unwrap();
    let rows: Vec<_> = changes
        .iter()
        .map(|it| ["subject", "decision"].map(|key| it[key].as_str().unwrap()))
        .collect();
    let expected = [
        ["Under a broken policy", "undecided"],
        ["Merge with an edit", "block"],
        ["Merge the branch", "pass"],
        ["Docs", "pass"],
    ];
    assert_eq!((ran.code, &rows[..]), (0, &expected[..]));
    assert_eq!(changes[2]["head"], repo.git(&["rev-parse", "change"]));
    assert_eq!(replay["summary"]["reasons"]["policy-changed"], 1);
    assert!(!repo.root.join(".git/landgate/verdicts").exists());
    assert_eq!(repo.landgate(&["show"]).code, 2);
}

#[test]
fn text_names_the_cause_of_each_failure_and_counts_them() {
    let text = history().landgate(&["replay", "-n", "3"]).stdout;
    for words in [
        "landgate.toml is not valid",
        "policy-changed: 1 change",
        "3 changes: 1 pass, 1 block, 1 undecided",
    ] {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn a_branch_with_no_history_is_an_error() {
    let ran = Repo::new(&[("README.md", "0\n")]).landgate(&["replay"]);
    assert!(ran.code == 2 && ran.stderr.contains("no change after its first commit"), "{ran:#?}");
}
