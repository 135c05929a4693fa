use super::{Rule, Scene, assert_rules};
use crate::change::Role;
use crate::checks::coordination;
use crate::planning::coordination::Paths;
use crate::planning::migrations::Migration;

fn declare<'a>(scene: &'a mut Scene, source: &'static str, path: &str) -> &'a mut Scene {
    scene.facts.coordinating.declared.push((source, Paths::new([path])));
    scene
}

/// `ours` is a hot seam of the change, and the target has changed `theirs` meanwhile.
fn race<'a>(scene: &'a mut Scene, ours: &str, theirs: &str) -> &'a mut Scene {
    scene.facts.coordinating.seams.push(ours.into());
    scene.facts.coordinating.moved.insert(theirs.into());
    scene
}

/// Names in `migrations/`, marked `+` if the change adds one and `-` if it removes one.
fn migrate(scene: &mut Scene, names: &str) {
    for name in names.split(' ') {
        let bare = name.trim_start_matches(['+', '-']);
        let path = if bare.contains('/') {
            format!("{bare}.sql")
        } else {
            format!("migrations/{bare}.sql")
        };
        let (found, migration) = (&mut scene.facts.coordinating, Migration::at(&path).unwrap());
        if name.starts_with('+') {
            found.new_migrations.push((migration, path));
        } else {
            found.old_migrations.push((migration, !name.starts_with('-')));
        }
    }
}

const RULES: &[Rule] = &[
    (
        "it applies only where work is coordinated",
        |it| it.facts.coordinating.enabled = false,
        "skipped",
    ),
    ("unreadable settings are undecided", Scene::unsettle, "undecided check-incomplete"),
    (
        "a change within its declared paths passes",
        |it| _ = declare(it, "--declared", "*.py"),
        "pass",
    ),
    (
        "it must lie within every declaration",
        |it| _ = declare(declare(it, "--declared", "*.py"), "the trailer", "docs"),
        "block ownership-not-ok",
    ),
    (
        "a stray path is named once",
        |it| {
            declare(declare(it, "--declared", "cart.py"), "the trailer", "cart.py")
                .file("gone.py", Role::Source)
                .new = None;
        },
        "block ownership-not-ok",
    ),
    (
        "a hot seam that the target has changed meanwhile blocks",
        |it| _ = race(it, "cart.py", "cart.py"),
        "block hot-seam-not-serialized",
    ),
    ("another seam's change does not matter", |it| _ = race(it, "cart.py", "uv.lock"), "pass"),
    ("a migration follows the last", |it| migrate(it, "1_a 2_b +3_c +4_d"), "pass"),
    ("the first has none to follow", |it| migrate(it, "+1_a"), "pass"),
    (
        "it may not share a number with one that has landed",
        |it| migrate(it, "1_a +1_b"),
        "block hot-seam-not-serialized",
    ),
    (
        "or with another of the change",
        |it| migrate(it, "+1_a +1_b"),
        "block hot-seam-not-serialized",
    ),
    ("or go back", |it| migrate(it, "3_c 1_a +2_b"), "block hot-seam-not-serialized"),
    ("it may take the place of one that is removed", |it| migrate(it, "-1_a 2_b +1_c"), "pass"),
    ("a removed one is not the last", |it| migrate(it, "1_a -3_c +2_b"), "pass"),
    (
        "each folder has its own numbers",
        |it| migrate(it, "a/migrations/2_a +b/migrations/1_a +1_b"),
        "pass",
    ),
    (
        "with no numbers, two that were written side by side fork",
        |it| migrate(race(it, "migrations/b.sql", "migrations/a.sql"), "+b"),
        "block hot-seam-not-serialized",
    ),
    (
        "but not across folders",
        |it| migrate(race(it, "migrations/b.sql", "a/migrations/a.sql"), "+b"),
        "pass",
    ),
    (
        "nor where migrations are no hot seam",
        |it| migrate(race(it, "uv.lock", "migrations/a.sql"), "+b"),
        "pass",
    ),
];

#[test]
fn changes_written_side_by_side_do_not_undo_each_other() {
    let fresh = || {
        let mut scene = Scene::coded();
        scene.facts.coordinating.enabled = true;
        scene
    };
    assert_rules("coordination", RULES, fresh, |it| coordination::check(&it.input(), &it.facts));
}
