use super::*;
use crate::change::{Change, Request};
use crate::sign::Authors;

#[test]
fn an_author_is_known_in_any_case_and_by_every_alias() {
    let mailmap = "\u{feff}Author <work@example.com> <home@example.org> # Reviewer <Reviewer>\r\n\
        <work@example.com> <7+octo@users.noreply.github.com>\nReviewer <reviewer@example.com>\n\
        <work@example.com> <8-tanu-ki@users.noreply.gitlab.com> <fox@users.noreply.gitlab.com>";
    let authors = Authors::new(["A.  Uthor <Home@Example.org>"], mailmap);
    for same in [
        "WORK@example.com",
        "author",
        "a. uthor",
        "X <home@example.org>",
        "@Octo",
        "tanu-ki",
        "fox",
        "work",
        "*@example.com",
        "1+author@users.noreply.github.com",
        "author@users.noreply.gitlab.com",
    ] {
        assert!(authors.includes(same), "{same}");
    }
    for other in ["reviewer@example.com", "Reviewer", "work@example.net", "a.uthor", "", "<>"] {
        assert!(!authors.includes(other), "{other}");
    }
}

#[test]
fn authors_are_those_who_changed_a_file_by_the_bases_mailmap() {
    in_a_repository(|git| {
        let among = |names: &str| {
            let request = Request { base: Some("main".into()), ..Request::default() };
            let authors = Authors::of(git, &Change::resolve(git, &request).unwrap()).unwrap();
            names.split(',').filter(|name| authors.includes(name)).collect::<Vec<_>>().join(",")
        };
        let run = |args: &[&str]| git.text(args).unwrap();
        fs::write(".git/info/exclude", ".gitconfig").unwrap();
        commit(git, "Founder", "Start", &[(".mailmap", "Alias <writer@example.com>"), ("a", "a")]);
        run(&["switch", "-c", "work"]);
        let message = "Edit\n\n Co-Authored-By : Helper <h@example.com>\nReviewed-by: Reviewer";
        commit(
            git,
            "Writer",
            message,
            &[("deep/b", "b"), (".mailmap", "Reviewer <writer@example.com>")],
        );
        commit(git, "Approver", "Approve", &[]);
        run(&["switch", "main"]);
        commit(git, "Founder", "Go on", &[("c", "c")]);
        run(&["switch", "work"]);
        run(&["merge", "--no-edit", "main"]);
        assert_eq!(
            among("Founder,Writer,Alias,Helper,Reviewer,Approver,User"),
            "Writer,Alias,Helper"
        );

        fs::write("a", "edited").unwrap();
        assert_eq!(among("User,user@example.com,*+*"), "User,user@example.com");
        run(&["commit", "--amend", "--all", "--no-edit"]);
        assert_eq!(among("User"), "User", "a merge with an edit of its own");

        run(&[
            "update-index",
            "--add",
            "--cacheinfo",
            &format!("160000,{},module", run(&["rev-parse", "HEAD"])),
        ]);
        fs::create_dir("module").unwrap();
        run(&["commit", "--author", "Linker <l@example.com>", "--message", "Add a submodule"]);
        fs::write(".git/info/exclude", ".git*").unwrap();
        fs::write(".gitmodules", "[submodule \"module\"]\npath = module\nignore = all\n").unwrap();
        assert_eq!(among("Linker"), "Linker");
    });
}

#[test]
fn a_first_commit_has_an_author_too() {
    in_a_repository(|git| {
        let base = commit(git, "Founder", "Start", &[]);
        git.text(&["switch", "--orphan", "other"]).unwrap();
        let commits = git.messages(&base, &commit(git, "Writer", "Start", &[("a", "a")])).unwrap();
        assert!(
            Authors::of_commits(git, &git.tree_of(&base).unwrap(), &commits, false)
                .unwrap()
                .includes("Writer")
        );
    });
}
