//! The part of the `policy` check that demands approval of work in a class with too low a tier.

use std::collections::BTreeSet;

use super::Input;
use crate::error::hint_of;
use crate::git::Message;
use crate::policy;
use crate::policy::enforcement::wildcard;
use crate::policy::trust::{Class, TIERS_FILE};
use crate::trust::Facts;
use crate::verdict::{CheckName, Level, Problem, Reason};

/// The class of work that the policy's classes leave out. Like any other, it can be given a tier.
const UNCLASSIFIED: &str = "unclassified";

pub fn problems(input: &Input, facts: &Facts) -> Vec<Problem> {
    let spoiled = facts.spoiled.iter().map(|error| {
        Problem::incomplete(CheckName::Policy, format!("{error:#}"), "Correct it before it lands.")
            .at(TIERS_FILE, None)
    });
    spoiled.chain(shortfall(input, facts)).collect()
}

fn shortfall(input: &Input, facts: &Facts) -> Option<Problem> {
    let change = input.change;
    let (required, tiers) = (change.policy.trust.require_tier.as_ref()?, facts.tiers.as_ref()?);
    let unreadable = |error: &anyhow::Error| {
        let message = format!("the policy demands the tier {required}, but {error:#}");
        let hint = hint_of(error).unwrap_or_default();
        // Nobody can approve what is undecided, so the repair has to get by. It needs approval anyway.
        let repairs = change.paths().any(|path| path == TIERS_FILE || path == policy::FILE);
        let level = if repairs { Level::Warn } else { Level::Undecided };
        Some(Problem::incomplete(CheckName::Policy, message, hint).level(level))
    };
    let tiers = match tiers {
        Ok(tiers) => tiers,
        Err(error) => return unreadable(error),
    };
    let rank = match tiers.rank(required) {
        Ok(rank) => rank,
        Err(error) => return unreadable(&error),
    };
    let paths: Vec<&str> = change.paths().collect();
    let branch = change.branch.as_deref();
    let short: Vec<String> =
        classify(&change.policy.trust.classes, &paths, branch, &facts.authored)
            .into_iter()
            .filter(|&class| tiers.held.get(class).is_none_or(|&held| held < rank))
            .map(|class| {
                format!(
                    "{class} holds {}",
                    tiers.current(class).map_or("no tier", |tier| &tier.name)
                )
            })
            .collect();
    if short.is_empty() {
        return None;
    }
    // The approval is of the work itself, so it lapses with any further edit.
    let sides = change.files.iter().flat_map(|file| [&file.old, &file.new]);
    let work = sides.map(|side| {
        side.as_ref().map(|it| format!("{} {:?} {}", it.blob, it.kind, it.path)).unwrap_or_default()
    });
    Some(Problem::new(
        CheckName::Policy,
        Reason::PolicyChanged,
        work.chain([format!("tier {required}")]),
        format!("work under the tier {required} needs a person's approval: {}", short.join(", ")),
        "When the change is final, stop and ask a person to approve it.",
    ))
}

/// Every class that a part of the change is in. A branch or an author that is not known may be
/// any, so it can add a class and never stands in for one.
fn classify<'a>(
    classes: &'a [Class],
    paths: &[&str],
    branch: Option<&str>,
    commits: &[Message],
) -> BTreeSet<&'a str> {
    let mut authors: BTreeSet<Option<[&str; 2]>> =
        commits.iter().map(|it| Some([&*it.author_name, &*it.author_email])).collect();
    if authors.is_empty() {
        authors.insert(None);
    }
    let mut found = BTreeSet::new();
    for (path, author) in paths.iter().flat_map(|path| authors.iter().map(move |it| (path, it))) {
        let mut covered = false;
        for class in classes {
            let wrote = |patterns: &Vec<String>| {
                author.map(|names| {
                    patterns.iter().any(|it| names.iter().any(|name| is_like(it, name)))
                })
            };
            let tests = [
                class.paths.as_ref().map(|globs| Some(globs.matches(path))),
                class.branches.as_ref().map(|globs| branch.map(|name| globs.matches(name))),
                class.authors.as_ref().map(wrote),
            ];
            if !tests.contains(&Some(Some(false))) {
                found.insert(class.name.as_str());
                covered |= !tests.contains(&Some(None));
            }
        }
        if !covered {
            found.insert(UNCLASSIFIED);
        }
    }
    found
}

/// Not a glob, because the names of bots end in `[bot]`.
fn is_like(pattern: &str, name: &str) -> bool {
    wildcard(&pattern.to_lowercase(), &name.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::Commit;
    use crate::policy::Policy;

    const POLICY: &str = r#"
        [trust]
        class = [
            { name = "docs", paths = ["docs"] },
            { name = "agent", branches = ["agent/*"] },
            { name = "deps", paths = ["*.lock"], authors = ["*[bot]"] },
        ]"#;

    fn classes(paths: &[&str], branch: Option<&str>, authors: &[&str]) -> String {
        let policy = Policy::parse(POLICY.as_bytes()).unwrap();
        let commit = |name: &&str| Message {
            commit: Commit(String::new()),
            author_name: (*name).to_owned(),
            author_email: "author@example.com".to_owned(),
            text: String::new(),
        };
        let commits: Vec<Message> = authors.iter().map(commit).collect();
        Vec::from_iter(classify(&policy.trust.classes, paths, branch, &commits)).join(" ")
    }

    #[test]
    fn a_change_is_in_every_class_that_any_part_of_it_is_in() {
        let work = Some("work");
        assert_eq!(classes(&["docs/a.md"], work, &["Author"]), "docs");
        assert_eq!(classes(&["docs/a.md", "a.py"], work, &["Author"]), "docs unclassified");
        assert_eq!(classes(&["docs/a.md", "a.py"], Some("agent/a"), &["Author"]), "agent docs");
        assert_eq!(classes(&["uv.lock"], work, &["Update[Bot]"]), "deps");
        assert_eq!(classes(&["uv.lock"], work, &["Update[bot]", "Author"]), "deps unclassified");
    }

    #[test]
    fn an_unknown_branch_or_author_only_adds_classes() {
        assert_eq!(classes(&["a.py"], None, &["Author"]), "agent unclassified");
        assert_eq!(classes(&["uv.lock"], Some("work"), &[]), "deps unclassified");
    }
}
