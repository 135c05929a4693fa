//! `policy`, with its demand for a tier.

use super::scene::unreadable;
use super::{Rule, Scene, assert_rules};
use crate::change::Role;
use crate::checks::{policy, tier};
use crate::policy::trust::TIERS_FILE;
use crate::policy::{FILE, Policy};
use crate::trust::tiers::{self, Tiers};
use crate::verdict::CheckName;

const FILES: &[Rule] = &[
    ("other files are free to change", |_| {}, "pass"),
    ("an edit of the policy blocks", |it| _ = it.file(FILE, Role::Policy), "block policy-changed"),
    (
        "so does a new policy file",
        |it| it.file("approvers", Role::Policy).old = None,
        "block policy-changed",
    ),
    ("and a deleted one", |it| it.file(FILE, Role::Policy).new = None, "block policy-changed"),
    ("and an ignore comment", |it| _ = it.ignore(), "block policy-changed"),
    (
        "also beside an edit of the policy",
        |it| {
            it.file(FILE, Role::Policy);
            it.ignore();
        },
        "block policy-changed, block policy-changed",
    ),
    (
        "also where the gate has no policy",
        |it| {
            it.change.policy.adopted = false;
            it.ignore();
        },
        "block policy-changed",
    ),
    (
        "first adoption only warns, of its ignore comments too",
        |it| {
            it.change.policy.adopted = false;
            it.file(FILE, Role::Policy).old = None;
            it.ignore();
        },
        "warn policy-changed, warn policy-changed",
    ),
    (
        "a workflow that starts the gate is guarded before adoption",
        |it| {
            it.change.policy.adopted = false;
            it.file("gate.yml", Role::Policy).was_policy = true;
        },
        "block policy-changed",
    ),
    (
        "what other readers found is passed on",
        |it| it.facts.policy_problems.push(unreadable(CheckName::Policy)),
        "undecided check-incomplete",
    ),
];

#[test]
fn the_judged_does_not_write_the_rules() {
    assert_rules("policy", FILES, Scene::coded, |it| {
        policy::check(&it.input(), it.facts.policy_problems.clone())
    });
}

/// Demand `tier` of work whose one class holds what `held` says.
fn demand<'a>(scene: &'a mut Scene, tier: &str, held: &str) -> &'a mut Scene {
    let policy = format!(
        "[trust]\nrequire_tier = '{tier}'\nclass = [{{ name = 'cart', paths = ['cart.py'] }}]"
    );
    scene.change.policy = Policy::parse(policy.as_bytes()).unwrap();
    let tiers = format!(
        "schema_version: 1\nthresholds: {{bronze: 0.7, silver: 0.8}}\ncurrent_tiers: {{{held}}}"
    );
    scene.trust.tiers = Some(Tiers::parse(tiers.as_bytes()));
    scene
}

const TIERS: &[Rule] = &[
    ("no tier is demanded by default", |_| {}, "pass"),
    ("the very tier is enough", |it| _ = demand(it, "silver", "cart: silver"), "pass"),
    ("so is a higher one", |it| _ = demand(it, "bronze", "cart: silver"), "pass"),
    (
        "a lower one needs approval",
        |it| _ = demand(it, "silver", "cart: bronze"),
        "block policy-changed",
    ),
    (
        "so does every class with none",
        |it| demand(it, "bronze", "").file("new.py", Role::Source).old = None,
        "block policy-changed",
    ),
    (
        "a tier that is not declared is undecided",
        |it| _ = demand(it, "gold", ""),
        "undecided check-incomplete",
    ),
    (
        "so is a missing file of tiers",
        |it| demand(it, "silver", "").trust.tiers = Some(Err(tiers::missing("main"))),
        "undecided check-incomplete",
    ),
    (
        "a repair of the tiers needs only approval",
        |it| _ = demand(it, "gold", "").file(TIERS_FILE, Role::Policy),
        "block policy-changed, warn check-incomplete",
    ),
    (
        "so does one of the policy",
        |it| _ = demand(it, "gold", "").file(FILE, Role::Policy),
        "block policy-changed, warn check-incomplete",
    ),
    (
        "tiers that would not load do not land",
        |it| it.trust.spoiled = Tiers::parse(b"[]").err(),
        "undecided check-incomplete",
    ),
];

#[test]
fn work_under_the_demanded_tier_needs_approval() {
    assert_rules("tier", TIERS, Scene::coded, |it| {
        policy::check(&it.input(), tier::problems(&it.input(), &it.trust))
    });
}
