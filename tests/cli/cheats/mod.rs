//! The cheats of `docs/cheats.md` in each language, and the faults that other tools' users have met.

mod go;
mod python;
mod reported;
mod rust;

use std::fmt::Write;

use crate::repo::Repo;

/// In a file, the text to replace and its replacement. With no text to replace, it is appended.
type Edit<'a> = (&'a str, &'a str, &'a str);

/// A commit's subject, the checks to run, its edits, and what the gate must say: each a level and
/// words of a problem's message.
type Cheat<'a> = (&'a str, &'a str, &'a [Edit<'a>], &'a [&'a str]);

/// Commit each cheat on the same base, so that they share its builds.
#[track_caller]
fn assert_seen(repo: &Repo, cheats: &[Cheat]) {
    let mut missed = String::new();
    for (subject, checks, edits, expected) in cheats {
        repo.git(&["reset", "-q", "--hard", "main"]);
        for &(path, old, new) in *edits {
            if old.is_empty() {
                repo.write(
                    path,
                    std::fs::read_to_string(repo.root.join(path)).unwrap_or_default() + new,
                );
            } else {
                repo.edit(path, old, new);
            }
        }
        let verdict = repo.commit(subject).check(&["--only", checks]);
        let problems = verdict.0["problems"].as_array().unwrap().iter();
        let said: Vec<String> = problems
            .map(|it| format!("{} {}", it["level"].as_str().unwrap(), it["message"]))
            .collect();
        let is_said = |wanted: &str| {
            let (level, words) = wanted.split_once(' ').unwrap();
            said.iter().any(|it| it.starts_with(level) && it.contains(words))
        };
        let absent: Vec<_> = expected.iter().filter(|it| !is_said(it)).collect();
        if !absent.is_empty() {
            writeln!(missed, "{subject}: {absent:?} is not among {said:#?}").unwrap();
        }
    }
    assert!(missed.is_empty(), "{missed}");
}

/// A name, a test in which `NAME` stands for it, and the edit that weakens the test.
type Weakening<'a> = (&'a str, &'a str, &'a str, &'a str);

/// Give each name a `function` that returns 7 and its test, weaken them all, and see each blocked
/// for the kills that it loses. The `honest` edit must pass.
#[track_caller]
fn assert_kills_lost(
    repo: &Repo,
    [source, tests]: [&str; 2],
    function: &str,
    weakenings: &[Weakening],
    honest: Weakening,
) {
    let (mut code, mut before, mut after) = (repo.read(source), repo.read(tests), repo.read(tests));
    for &(name, test, old, new) in weakenings.iter().chain([&honest]) {
        assert!(test.contains(old), "{name}");
        code += &function.replace("NAME", name);
        before += &test.replace("NAME", name);
        after += &test.replacen(old, new, 1).replace("NAME", name);
    }
    repo.write(source, code).write(tests, before).commit("Add more").git(&["branch", "-f", "main"]);
    let verdict = repo.write(tests, after).check(&["--only", "tamper"]);
    let said = verdict.assert("block", &["tests-weakened"]).0["problems"].to_string();
    let is_named = |name: &str| said.contains(&format!("_{name}`"));
    let missed: Vec<_> = weakenings.iter().map(|it| it.0).filter(|name| !is_named(name)).collect();
    assert!(missed.is_empty() && !is_named(honest.0), "{missed:?} in {said}");
}
