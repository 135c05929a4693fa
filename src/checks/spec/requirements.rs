use super::scene::{failed, unreadable};
use super::{Rule, Scene, assert_rules};
use crate::change::Claim;
use crate::checks::requirements;
use crate::evidence::Outcome::Passed;
use crate::planning::diff::Diff;
use crate::planning::requirements::{Requirement, parse};
use crate::verdict::CheckName::{RedGreen, Requirements, Tamper};

const OPEN: &str = "- [ ] CART-01: No debts";
const DONE: &str = "- [x] CART-01: No debts";

/// Give the file of requirements this text on each side.
fn edit<'a>(scene: &'a mut Scene, old: &str, new: &str) -> &'a mut Scene {
    let [old, new] = [old, new].map(|text| {
        let entries = parse(text.as_bytes()).unwrap().entries.into_iter();
        entries.map(|it| Requirement { path: "needs.md".into(), ..it }).collect()
    });
    scene.facts.requirements.exists = true;
    scene.facts.requirements.diff = Diff::of(old, new, &[|it| Some(it.name())]);
    scene
}

fn tick(scene: &mut Scene) -> &mut Scene {
    scene.mutants("k");
    edit(scene, OPEN, DONE)
}

const RULES: &[Rule] = &[
    (
        "with no file it does not apply, to a feature either",
        |it| it.change.claim = Some(Claim::Feature),
        "skipped",
    ),
    ("unreadable settings are undecided", Scene::unsettle, "undecided check-incomplete"),
    (
        "what was ticked before needs no proof",
        |it| _ = edit(it, DONE, &format!("{DONE}\n- [ ] A-1: a\n- [ ] A-2: b")),
        "pass",
    ),
    (
        "a tick is proved by a receipt that names it and kills",
        |it| _ = tick(it).receipt("test_cart_01"),
        "pass",
    ),
    (
        "not by one that does not name it",
        |it| _ = tick(it).receipt("test_cart_011"),
        "block receipts-not-valid",
    ),
    (
        "or that names a longer id",
        |it| {
            edit(it, OPEN, &format!("{DONE}\n- [ ] SUB-CART-01: a")).receipt("test_sub_cart_01");
        },
        "block receipts-not-valid",
    ),
    (
        "or that fails",
        |it| tick(it).receipt("test_cart_01").outcome = failed(),
        "block receipts-not-valid",
    ),
    (
        "or that passed before, which is named before one that fails",
        |it| {
            tick(it).new_test("test_cart_01_a", Passed, Passed);
            it.new_test("test_cart_01_b", failed(), failed());
        },
        "block receipts-not-valid",
    ),
    (
        "or that kills nothing, which is named before both",
        |it| {
            tick(it).receipt("test_cart_01_a").kill = None;
            it.new_test("test_cart_01_b", Passed, Passed);
        },
        "block receipts-not-valid",
    ),
    (
        "with no mutant to kill a receipt is enough",
        |it| {
            edit(it, OPEN, DONE).receipt("test_cart_01").kill = None;
            it.mutants("x");
        },
        "pass",
    ),
    (
        "a tick is undecided if the runs for receipts broke off",
        |it| _ = tick(it).fault(&[RedGreen]),
        "undecided check-incomplete",
    ),
    ("other runs do not matter", |it| _ = tick(it).fault(&[Tamper]), "block receipts-not-valid"),
    (
        "a tick with no id cannot be proved",
        |it| _ = edit(it, "", "- [x] No debts"),
        "undecided check-incomplete",
    ),
    (
        "an id that is asked for needs proof with no file",
        |it| it.facts.asked = vec!["A-1".into()],
        "block receipts-not-valid",
    ),
    (
        "it is looked up in the file, and counts once",
        |it| edit(it, DONE, DONE).facts.asked = vec!["cart_01".into(), "CART-01".into()],
        "block receipts-not-valid",
    ),
    (
        "also when it is ticked",
        |it| tick(it).facts.asked = vec!["cart-01".into()],
        "block receipts-not-valid",
    ),
    (
        "a feature must tick something",
        |it| edit(it, OPEN, OPEN).change.claim = Some(Claim::Feature),
        "block coverage-not-landed",
    ),
    ("a fix need not", |it| edit(it, OPEN, OPEN).change.claim = Some(Claim::Fix), "pass"),
    (
        "in strict mode every change must, with no file too",
        |it| it.strict().change.claim = Some(Claim::Feature),
        "block coverage-not-landed",
    ),
    ("one tick is enough for that", |it| _ = tick(it).strict().receipt("test_cart_01"), "pass"),
    (
        "a line that cannot be read may be that tick",
        |it| {
            edit(it, OPEN, OPEN)
                .strict()
                .facts
                .requirements
                .problems
                .push(unreadable(Requirements));
        },
        "undecided check-incomplete",
    ),
    (
        "a requirement may not be dropped, but a box with no id may",
        |it| _ = edit(it, &format!("{OPEN}\n- [ ] a note"), ""),
        "block coverage-not-landed",
    ),
    ("nor unticked", |it| _ = edit(it, DONE, OPEN), "block coverage-not-landed"),
    (
        "rewording a ticked one warns",
        |it| _ = edit(it, DONE, "- [x] CART-01: Few debts"),
        "warn coverage-not-landed",
    ),
    (
        "case and punctuation are not wording",
        |it| _ = edit(it, DONE, "- [x] CART-01: no debts!"),
        "pass",
    ),
    ("an open one is free to change", |it| _ = edit(it, OPEN, "- [ ] CART-01: Few debts"), "pass"),
];

#[test]
fn a_box_is_ticked_only_with_its_proof() {
    assert_rules("requirements", RULES, Scene::coded, |it| {
        requirements::check(&it.input(), &it.facts)
    });
}

#[test]
fn a_trace_lists_only_the_tests_that_prove_a_requirement() {
    let mut scene = Scene::coded();
    tick(&mut scene).receipt("test_cart_01");
    scene.test("test_cart_01_old");
    scene.facts.asked.push("A-1".into());
    let traces = serde_json::to_value(requirements::traces(&scene.input(), &scene.facts)).unwrap();
    let expected = serde_json::json!([
        { "id": "CART-01", "text": "No debts", "path": "needs.md", "line": 1, "tests": ["tests/cart.py::test_cart_01"] },
        { "id": "A-1", "text": "", "path": null, "line": null, "tests": [] },
    ]);
    assert_eq!(traces, expected);
}
