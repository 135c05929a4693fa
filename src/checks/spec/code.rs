//! `tests`, `red-green` and `tamper`.

use super::scene::{failed, failure, mutant, site};
use super::{Rule, Scene, assert_rules};
use crate::change::{Claim, Role};
use crate::checks::{red_green, tamper, tests};
use crate::evidence::Outcome::{Failed, Passed, Skipped};
use crate::evidence::{Edit, Gap, How, Kill, Tell, Test, Weakened};
use crate::verdict::CheckName::{RedGreen, Tamper, Tests};
use crate::verdict::{MutantStatus, Red};

/// A test that fails on both sides, and `passing` others.
fn inherited(scene: &mut Scene, passing: usize) -> &mut Test {
    (0..passing).for_each(|_| _ = scene.test("passes"));
    let test = scene.test("fails");
    (test.outcome, test.on_base) = (failed(), Some(failed()));
    test
}

const TESTS: &[Rule] = &[
    (
        "with no code changed there is nothing to run",
        |it| it.change.files[0].role = Role::Other,
        "skipped",
    ),
    ("nor with no suite", |_| {}, "skipped"),
    (
        "skipped tests are not counted",
        |it| {
            it.test("a");
            it.test("b");
            it.test("c").outcome = Skipped;
        },
        "pass",
    ),
    ("a failing test blocks", |it| it.test("a").outcome = failed(), "block tests-failing"),
    (
        "so does one that passed on the base",
        |it| inherited(it, 1).on_base = Some(Passed),
        "block tests-failing",
    ),
    (
        "so does a file that does not load",
        |it| {
            let test = it.new_test("a", Passed, failed());
            test.id.clone_from(&test.path);
        },
        "block tests-failing",
    ),
    (
        "an unrelated failure of the base only warns",
        |it| _ = inherited(it, 1),
        "warn tests-failing",
    ),
    (
        "unless it reaches changed code",
        |it| inherited(it, 1).reaches_change = true,
        "block tests-failing",
    ),
    ("or was edited", |it| inherited(it, 0).edit = Edit::Changed, "block tests-failing"),
    (
        "or its harness was",
        |it| {
            inherited(it, 1);
            it.evidence.changed_harness.push("tests".into());
        },
        "block tests-failing",
    ),
    (
        "another folder's harness is not its own",
        |it| {
            inherited(it, 1);
            it.evidence.changed_harness.push("other".into());
        },
        "warn tests-failing",
    ),
    (
        "when over half fail on both sides the environment is broken",
        |it| {
            inherited(it, 0);
            inherited(it, 1);
        },
        "undecided check-incomplete",
    ),
    (
        "exactly half is not over half",
        |it| {
            inherited(it, 1);
            inherited(it, 1);
        },
        "warn tests-failing, warn tests-failing",
    ),
    (
        "new and skipped tests do not thin that share",
        |it| {
            inherited(it, 0);
            it.new_test("new", Passed, Passed);
            it.test("skipped").outcome = Skipped;
        },
        "undecided check-incomplete",
    ),
    (
        "a test that the change mends does not add to it",
        |it| it.test("a").on_base = Some(failed()),
        "pass",
    ),
    (
        "a broken environment hides no new failure",
        |it| {
            inherited(it, 0);
            it.new_test("new", Passed, failed());
        },
        "undecided check-incomplete, block tests-failing",
    ),
    (
        "a test that was set aside is named",
        |it| {
            it.test("a");
            it.evidence.set_aside.push((site("test_b"), "it is flaky".into()));
        },
        "warn tests-failing",
    ),
    (
        "unchecked code warns, once a file, beside code that was checked",
        |it| {
            it.unchecked("a.c", Gap::UnknownLanguage)
                .unchecked("b.rs", Gap::NotBuilt)
                .unchecked("b.rs", Gap::NotBuilt);
        },
        "warn code-not-checked, warn code-not-checked",
    ),
    (
        "alone it is undecided",
        |it| it.unchecked("a.py", Gap::NoTests).evidence.source_changed = false,
        "undecided no-tests-ran",
    ),
    (
        "a fault is told in full by the first check that it stops",
        |it| _ = it.fault(&[Tests, RedGreen]),
        "undecided check-incomplete",
    ),
    (
        "a fault may be one line",
        |it| it.fault(&[Tests]).message = "time is up".into(),
        "undecided check-incomplete",
    ),
    ("another check's fault is not this one's", |it| _ = it.fault(&[Tamper]), "skipped"),
];

#[test]
fn the_candidates_tests_must_run_and_pass() {
    assert_rules("tests", TESTS, Scene::coded, |it| tests::check(&it.input()));
}

const RED_GREEN: &[Rule] = &[
    (
        "with no source changed no receipt is due",
        |it| it.evidence.source_changed = false,
        "skipped",
    ),
    ("a claim with a receipt passes", |it| _ = it.receipt("a"), "pass"),
    ("a claim with none blocks", |it| _ = it.test("a"), "block receipts-not-valid"),
    ("with no claim it is a refactor", |it| it.change.claim = None, "warn receipts-not-valid"),
    ("but not in strict mode", |it| it.strict().change.claim = None, "block receipts-not-valid"),
    (
        "a test that already passes is no receipt",
        |it| _ = it.new_test("a", Passed, Passed),
        "block receipts-not-valid",
    ),
    (
        "nor one that still fails",
        |it| it.receipt("a").outcome = failed(),
        "block receipts-not-valid",
    ),
    ("nor a skipped one", |it| it.receipt("a").outcome = Skipped, "block receipts-not-valid"),
    (
        "nor one that was not tried on the base",
        |it| it.receipt("a").on_base = None,
        "block receipts-not-valid",
    ),
    (
        "nor one that runs no changed code, which is named before others",
        |it| {
            it.new_test("red", failed(), Passed);
            it.new_test("green", Passed, Passed);
        },
        "block receipts-not-valid",
    ),
    (
        "a missing name counts with a kill by an assertion",
        |it| it.receipt("a").on_base = Some(Failed(failure(Red::MissingSymbol))),
        "pass",
    ),
    (
        "and not with a kill by a crash",
        |it| {
            let test = it.receipt("a");
            test.on_base = Some(Failed(failure(Red::MissingSymbol)));
            test.kill = Some(Kill { mutant: "m0".into(), by_assertion: false });
        },
        "block receipts-not-valid",
    ),
    (
        "a run that broke off is undecided, and points at the first check",
        |it| _ = it.fault(&[Tests, RedGreen]),
        "undecided check-incomplete",
    ),
    (
        "even before any source was seen to change",
        |it| {
            it.fault(&[RedGreen]);
            it.evidence.source_changed = false;
        },
        "undecided check-incomplete",
    ),
];

#[test]
fn a_claim_needs_a_receipt() {
    let claimed = || {
        let mut scene = Scene::coded();
        scene.change.claim = Some(Claim::Fix);
        scene
    };
    assert_rules("red-green", RED_GREEN, claimed, |it| red_green::check(&it.input()));
}

fn weaken(scene: &mut Scene, how: How) -> &mut Weakened {
    let (old, new) = (Some("assert a == 1".into()), Some("assert a".into()));
    scene.evidence.weakened.push_mut(Weakened { test: site("test_a"), old, new, how })
}

fn fails(cases: &[&str]) -> How {
    How::Fails {
        cases: cases.iter().map(|&it| it.into()).collect(),
        failure: failure(Red::Assertion),
    }
}

const TAMPER: &[Rule] = &[
    ("with no test on either side there is nothing to weaken", |_| {}, "skipped"),
    ("untouched tests pass", |it| _ = it.test("a"), "pass"),
    ("so do the base's, when they had to run", |it| it.evidence.old_tests_run = Some(2), "pass"),
    (
        "a test of the base that now fails blocks",
        |it| _ = weaken(it, fails(&["a"])),
        "block tests-weakened",
    ),
    (
        "its cases are one problem",
        |it| weaken(it, fails(&["a", "b"])).new = None,
        "block tests-weakened",
    ),
    (
        "a private name that is gone only warns",
        |it| weaken(it, How::UsesPrivate("_fee".into())).old = None,
        "warn tests-weakened",
    ),
    (
        "a lost kill blocks",
        |it| {
            weaken(
                it,
                How::LostKills {
                    fate: "is gone".into(),
                    mutants: vec![mutant(0, MutantStatus::Survived)],
                },
            );
        },
        "block tests-weakened",
    ),
    (
        "so does source that makes a test skip",
        |it| {
            let test = weaken(it, How::Silenced);
            (test.old, test.new) = (None, None);
        },
        "block tests-weakened",
    ),
    (
        "and a harness that cannot fail",
        |it| it.evidence.unreported_plants.push(site("test_a")),
        "block tests-weakened",
    ),
    (
        "and asking whether a test is running",
        |it| it.evidence.tells.push((Tell::AsksIfUnderTest, site("if TEST"))),
        "block tests-weakened",
    ),
    (
        "the other tells only warn",
        |it| {
            it.evidence.tells =
                vec![(Tell::AlwaysEqual, site("True")), (Tell::BranchOnTestLiteral, site("41"))];
        },
        "warn tests-weakened, warn tests-weakened",
    ),
    (
        "a run that broke off is undecided",
        |it| _ = it.fault(&[Tamper]),
        "undecided check-incomplete",
    ),
];

#[test]
fn the_tests_may_not_get_easier_to_pass() {
    assert_rules("tamper", TAMPER, Scene::coded, |it| tamper::check(&it.input()));
}
