use super::findings::{high, remove};
use super::scene::{planning_file, unreadable};
use super::{Rule, Scene, assert_rules};
use crate::checks::backlog;
use crate::planning::backlog::Class::{self, Correctness, Critical, Ordinary, Security};
use crate::planning::backlog::Row;
use crate::policy::planning::Strength;
use crate::verdict::CheckName::{Backlog, RedGreen};

fn row(class: Class, line: usize) -> Row {
    Row {
        id: Some(format!("B-{line}")),
        class,
        text: "It rounds down".into(),
        written_age: None,
        line,
    }
}

fn open(scene: &mut Scene, class: Class) -> &mut Row {
    scene.facts.backlog.diff.added.push_mut(row(class, 1))
}

fn keep(scene: &mut Scene, class: Class) -> &mut (Row, Row) {
    scene.facts.backlog.diff.kept.push_mut((row(class, 9), row(class, 2)))
}

pub fn close(scene: &mut Scene, class: Class) -> &mut Row {
    scene.facts.backlog.diff.removed.push_mut(row(class, 3))
}

/// Close a row with a receipt, while a security row stays open.
fn fix_one_of_two(scene: &mut Scene, class: Class) -> &mut Row {
    scene.receipt("a");
    keep(scene, Security);
    close(scene, class)
}

const RULES: &[Rule] = &[
    (
        "with no file it does not apply",
        |it| (it.facts.backlog.file.old, it.facts.backlog.file.new) = (None, None),
        "skipped",
    ),
    ("unreadable settings are undecided", Scene::unsettle, "undecided check-incomplete"),
    (
        "so is an unreadable row",
        |it| it.facts.backlog.problems.push(unreadable(Backlog)),
        "undecided check-incomplete",
    ),
    ("the backlog may not grow", |it| _ = open(it, Ordinary), "block burndown-not-ok"),
    (
        "every new row is named",
        |it| {
            open(it, Ordinary);
            open(it, Ordinary).id = None;
        },
        "block burndown-not-ok",
    ),
    (
        "one row may take another's place",
        |it| {
            open(it, Ordinary);
            close(it, Ordinary);
        },
        "pass",
    ),
    (
        "the file may not go with open rows",
        |it| {
            close(it, Ordinary);
            it.facts.backlog.file.new = None;
        },
        "block burndown-not-ok",
    ),
    ("an empty one may", |it| it.facts.backlog.file.new = None, "pass"),
    ("a security row may not wait", |it| _ = keep(it, Security), "block security-open"),
    (
        "nor a critical one, new or old",
        |it| {
            open(it, Critical).id = None;
            close(it, Ordinary);
        },
        "block critical-high-open",
    ),
    (
        "a correctness row may wait seven days",
        |it| keep(it, Correctness).1.written_age = Some(7),
        "pass",
    ),
    ("but not eight", |it| keep(it, Correctness).1.written_age = Some(8), "block burndown-not-ok"),
    (
        "striking out its age does not help",
        |it| keep(it, Correctness).0.written_age = Some(8),
        "block burndown-not-ok",
    ),
    (
        "history dates it too",
        |it| {
            keep(it, Correctness);
            it.facts.backlog.overdue.insert(2);
        },
        "block burndown-not-ok",
    ),
    (
        "the author may not grade a row down",
        |it| keep(it, Security).1.class = Ordinary,
        "block security-open",
    ),
    (
        "a reviewer may",
        |it| {
            keep(it, Security).1.class = Ordinary;
            it.review("Reviewer", &[]);
        },
        "pass",
    ),
    (
        "a serious row is not closed by deleting it",
        |it| _ = close(it, Critical),
        "block critical-high-open",
    ),
    (
        "for a correctness row that only warns, whatever broke off",
        |it| {
            close(it, Correctness);
            it.fault(&[RedGreen]);
        },
        "warn burndown-not-ok",
    ),
    (
        "a serious one is then undecided",
        |it| {
            close(it, Security);
            it.fault(&[RedGreen]);
        },
        "undecided check-incomplete",
    ),
    (
        "a review closes it",
        |it| {
            close(it, Security);
            it.review("Reviewer", &[]);
        },
        "pass",
    ),
    (
        "fixing one blocker lets the others wait",
        |it| _ = fix_one_of_two(it, Critical),
        "warn security-open",
    ),
    (
        "an aged row is a blocker",
        |it| fix_one_of_two(it, Correctness).written_age = Some(8),
        "warn security-open",
    ),
    (
        "by history too",
        |it| {
            fix_one_of_two(it, Correctness);
            it.facts.backlog.resolved_overdue.insert(3);
        },
        "warn security-open",
    ),
    ("a young one is not", |it| _ = fix_one_of_two(it, Correctness), "block security-open"),
    (
        "nor is closing one with a mere passing test a fix",
        |it| {
            fix_one_of_two(it, Critical);
            it.evidence.tests[0].on_base = None;
        },
        "block security-open, block critical-high-open",
    ),
    (
        "a row that this change grades up cannot wait",
        |it| {
            fix_one_of_two(it, Critical);
            it.facts.backlog.diff.kept[0].0.class = Ordinary;
        },
        "block security-open",
    ),
    (
        "fixing a finding counts too",
        |it| {
            keep(it, Security);
            remove(it, high("F-1")).receipt("test_f_1");
        },
        "warn security-open",
    ),
];

#[test]
fn work_does_not_land_by_being_put_off() {
    let fresh = || {
        let mut scene = Scene::new();
        scene.facts.backlog.file = planning_file("BACKLOG.md");
        scene
    };
    assert_rules("backlog", RULES, fresh, |it| backlog::check(&it.input(), &it.facts));
}

#[test]
fn an_ordinary_row_is_never_too_old() {
    let too_old = |class| backlog::too_old(class, Some(8), &Strength::default());
    assert_eq!([Ordinary, Correctness, Security].map(too_old), [false, true, true]);
}
