use super::*;

const PLANNED: (&str, &str) = (".planning/STATE.md", "");

#[track_caller]
fn declaring(repo: &Repo, paths: &str) -> Verdict {
    repo.check(&["--only", "coordination", "--declared", paths])
}

#[test]
fn the_diff_is_held_against_what_was_declared() {
    let repo = Repo::new(&[("theirs/a.md", "A page of some length\n"), ("ours/b.md", "b")]);
    repo.git(&["mv", "theirs/a.md", "ours/a.md"]);
    repo.commit("Move a page");
    for too_few in ["", "ours", "ours/a.md,their"] {
        declaring(&repo, too_few)
            .assert("block", &["ownership-not-ok"])
            .problem("block", "theirs/a.md");
    }
    for enough in ["./ours/, theirs\\a.md", "**/*.md"] {
        declaring(&repo, enough).assert_pass();
    }
}

#[test]
fn trailers_declare_paths_and_cannot_widen_the_flag() {
    let repo = Repo::new(&[]);
    repo.write("a.md", "a").commit("Add a\n\nDeclared-Paths: a.md");
    only(&repo, "coordination").assert_pass();
    repo.write("b.md", "b");
    only(&repo, "coordination").assert("block", &["ownership-not-ok"]);
    repo.commit("Add b\n\nDeclared-Paths: b.md");
    only(&repo, "coordination").assert_pass();
    declaring(&repo, "a.md").assert("block", &["ownership-not-ok"]);
}

#[test]
fn a_hot_seam_is_edited_on_the_target_s_version_of_it() {
    let lines = |first: &str, last: &str| format!("{first}\n1\n2\n3\n4\n{last}\n");
    for seam in ["go.sum", "web/pnpm-lock.yaml", "db/migrate/1_start.rb"] {
        let repo = Repo::new(&[PLANNED, (seam, &lines("a", "z")), ("notes.md", &lines("a", "z"))]);
        repo.write(seam, lines("b", "z")).write("notes.md", lines("b", "z")).commit("Update");
        land(&repo, &[("notes.md", &lines("a", "y")), ("Cargo.lock", "")]);
        only(&repo, "coordination").assert_pass();
        land(&repo, &[(seam, &lines("a", "y"))]);
        only(&repo, "coordination")
            .assert("block", &["hot-seam-not-serialized"])
            .problem("block", seam);
        repo.git(&["merge", "-q", "--no-edit", "main"]);
        only(&repo, "coordination").assert_pass();
    }
}

#[test]
fn migration_numbers_neither_collide_nor_go_back_and_judging_spends_none() {
    let counter =
        (".planning/coord/migration-seq.json", r#"{"next": 5, "allocated": [4], "consumed": []}"#);
    let repo = Repo::new(&[counter, ("migrations/0001_start.sql", "1")]);
    land(&repo, &[("migrations/0003_theirs.sql", "3")]);
    for (names, words) in [
        (&["3_ours.sql"][..], "same number as 0003_theirs"),
        (&["0002_ours.sql"], "comes before 0003_theirs"),
        (&["0004_a.sql", "0004_b.sql"], "same number as 0004_a"),
    ] {
        for name in names {
            repo.write(&format!("migrations/{name}"), "ours");
        }
        only(&repo, "coordination")
            .assert("block", &["hot-seam-not-serialized"])
            .problem("block", words);
        repo.git(&["clean", "-qf"]);
    }
    repo.write("migrations/0004_ours.up.sql", "up").write("migrations/0004_ours.down.sql", "down");
    repo.write("shop/migrations/0001_start.sql", "another app");
    repo.git(&["mv", "migrations/0001_start.sql", "migrations/0001_begin.sql"]);
    repo.commit("Migrate");
    only(&repo, "coordination").assert_pass();
    only(&repo, "coordination").assert_pass();
    assert_eq!(repo.read(counter.0), counter.1);
}

#[test]
fn two_migrations_with_no_numbers_are_not_written_side_by_side() {
    let repo = Repo::new(&[PLANNED]);
    repo.write("alembic/versions/ae10_ours.sql", "ours").commit("Migrate");
    land(&repo, &[("alembic/versions/19ea_theirs.sql", "theirs")]);
    only(&repo, "coordination").assert("block", &["hot-seam-not-serialized"]);
    repo.git(&["rebase", "-q", "main"]);
    only(&repo, "coordination").assert_pass();
}
