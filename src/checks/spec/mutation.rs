use super::{Rule, Scene, assert_rules};
use crate::checks::{Judgement, mutation, policy};
use crate::evidence::Gap;
use crate::verdict::CheckName::Mutation;
use crate::verdict::Level;

const RULES: &[Rule] = &[
    (
        "with no source changed there is nothing to break",
        |it| it.evidence.source_changed = false,
        "skipped",
    ),
    ("mutants that do not build are not counted", |it| _ = it.mutants("xx"), "pass"),
    ("kills pass", |it| _ = it.mutants("kkx"), "pass"),
    ("a function with no kill blocks", |it| _ = it.mutants("s"), "block mutation-survived"),
    ("so does one that no test runs", |it| _ = it.mutants("uu"), "block mutation-survived"),
    (
        "uncovered mutants count with the survivors",
        |it| _ = it.mutants("su"),
        "block mutation-survived",
    ),
    ("one survivor beside a kill only warns", |it| _ = it.mutants("ku"), "warn mutation-survived"),
    ("but not in strict mode", |it| _ = it.strict().mutants("ks"), "block mutation-survived"),
    (
        "a survivor that undoes the edit always blocks, and comes first",
        |it| it.mutants("kkkkkkkkss").restores_base = true,
        "block mutation-survived",
    ),
    (
        "so does one that no test reaches",
        |it| it.mutants("ku").restores_base = true,
        "block mutation-survived",
    ),
    (
        "the top level is a function of its own",
        |it| it.mutants("kks").function = None,
        "block mutation-survived",
    ),
    (
        "so is a namesake in another file",
        |it| it.mutants("kks").path = "other.py".into(),
        "block mutation-survived",
    ),
    (
        "a function with an unjudged mutant is undecided",
        |it| _ = it.mutants("ssp"),
        "undecided check-incomplete",
    ),
    (
        "which a fault explains once",
        |it| {
            it.mutants("p");
            it.fault(&[Mutation]);
        },
        "undecided check-incomplete",
    ),
    (
        "a shard only counts",
        |it| {
            it.mutants("kkspp");
            it.sharded = true;
        },
        "pass",
    ),
    (
        "an ignore comment exempts nothing by itself",
        |it| {
            it.mutants("s");
            it.ignore();
        },
        "block mutation-survived",
    ),
    (
        "once approved it does",
        |it| {
            it.mutants("sk");
            it.approved = vec![policy::added_ignore(it.ignore()).id];
        },
        "pass",
    ),
    (
        "unchecked code is for `tests` to name",
        |it| _ = it.unchecked("a.c", Gap::UnknownLanguage),
        "pass",
    ),
    (
        "unless that is left out",
        |it| {
            it.unchecked("a.c", Gap::UnknownLanguage).checks = vec![Mutation];
            it.evidence.source_changed = false;
        },
        "undecided code-not-checked",
    ),
];

#[test]
fn the_tests_must_notice_when_changed_code_is_broken() {
    assert_rules("mutation", RULES, Scene::coded, |it| mutation::check(&it.input()));
}

#[test]
fn a_function_blocks_with_no_kill_or_with_more_than_one_and_a_fifth_alive_in_any_order() {
    let mut random = fastrand::Rng::with_seed(1);
    for (alive, kills_needed) in [(1, 1), (2, 8), (3, 12), (4, 16)] {
        for killed in 0..20 {
            let mut letters: Vec<char> =
                (0..alive).map(|_| if random.bool() { 's' } else { 'u' }).collect();
            letters.extend(vec!['k'; killed].into_iter().chain(vec!['x'; random.usize(..9)]));
            random.shuffle(&mut letters);
            let mut scene = Scene::coded();
            scene.mutants(&String::from_iter(&letters));
            let Judgement::Ran { problems, .. } = mutation::check(&scene.input()) else {
                panic!("skipped")
            };
            let expected = if killed < kills_needed { Level::Block } else { Level::Warn };
            assert_eq!(
                problems.iter().map(|it| it.level).collect::<Vec<_>>(),
                [expected],
                "{letters:?}"
            );
        }
    }
}
