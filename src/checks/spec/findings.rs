use super::scene::{planning_file, unreadable};
use super::{Rule, Scene, assert_rules, backlog};
use crate::checks::findings::{self, Blocker};
use crate::planning::backlog::Class;
use crate::planning::findings::Finding;
use crate::planning::grade::Severity;
use crate::planning::review::{Recorded, Standing};
use crate::policy::planning::Strength;
use crate::verdict::CheckName::{Findings, RedGreen};

fn graded(id: &str, severity: Severity, surface: &str) -> Finding {
    Finding {
        id: id.into(),
        category: "speed".into(),
        severity,
        surface: surface.into(),
        title: "It is slow".into(),
        path: Some("cart.py".into()),
        line: Some(7),
        written_at: Some(2),
        ..Finding::default()
    }
}

pub fn high(id: &str) -> Finding {
    graded(id, Severity::High, "cart")
}

fn low(id: &str) -> Finding {
    graded(id, Severity::Low, "cart")
}

fn medium(id: &str) -> Finding {
    graded(id, Severity::Medium, "cart")
}

fn resolved(finding: Finding) -> Finding {
    Finding { resolution: Some("It is cached".into()), ..finding }
}

fn keep(scene: &mut Scene, finding: Finding) -> &mut Scene {
    scene.facts.store.diff.kept.push((finding.clone(), finding));
    scene
}

fn add(scene: &mut Scene, finding: Finding) -> &mut Scene {
    scene.facts.store.diff.added.push(finding);
    scene
}

pub fn remove(scene: &mut Scene, finding: Finding) -> &mut Scene {
    scene.facts.store.diff.removed.push(finding);
    scene
}

fn scan<'a>(scene: &'a mut Scene, findings: &[Finding]) -> &'a mut Recorded {
    let recorded = scene.review("Scanner", findings);
    recorded.review.scanner = true;
    recorded
}

fn no_store(scene: &mut Scene) -> &mut Scene {
    (scene.facts.store.file.old, scene.facts.store.file.new) = (None, None);
    scene
}

const STORE: &[Rule] = &[
    ("with no store and no review it does not apply", |it| _ = no_store(it), "skipped"),
    ("unreadable settings are undecided", Scene::unsettle, "undecided check-incomplete"),
    (
        "so is an unreadable store",
        |it| it.facts.store.problems.push(unreadable(Findings)),
        "undecided check-incomplete",
    ),
    (
        "or review",
        |it| no_store(it).facts.reviews.problems.push(unreadable(Findings)),
        "undecided check-incomplete",
    ),
    (
        "a LOW and two MEDIUMs may stay open",
        |it| _ = keep(keep(keep(it, low("F-1")), medium("F-2")), medium("F-3")),
        "pass",
    ),
    ("a HIGH may not", |it| _ = keep(it, high("F-1")), "block critical-high-open"),
    (
        "nor a security finding of any severity",
        |it| _ = keep(it, Finding { security: true, ..low("F-1") }),
        "block security-open",
    ),
    (
        "nor three MEDIUMs on one surface",
        |it| {
            keep(keep(it, Finding { written_at: Some(5), ..medium("F-1") }), medium("F-2"));
            keep(it, graded("F-3", Severity::Medium, " Cart"));
        },
        "block critical-high-open",
    ),
    (
        "findings with no surface share one",
        |it| {
            ["F-1", "F-2", "F-3"]
                .iter()
                .for_each(|id| _ = keep(it, graded(id, Severity::Medium, "")));
        },
        "block critical-high-open",
    ),
    ("the author does not grade", |it| _ = add(it, low("F-1")), "block self-judged"),
    (
        "a reviewer of this tree answers for the grades",
        |it| _ = add(it, low("F-1")).review("Reviewer", &[]),
        "pass",
    ),
    (
        "a finding may be copied from an earlier review, and counts once",
        |it| add(it, low("F-1")).review("Reviewer", &[low("F-1")]).current = false,
        "pass",
    ),
    (
        "but not from the author's own",
        |it| {
            let own = add(it, low("F-1")).review("Author", &[low("F-1")]);
            (own.current, own.standing) = (false, Standing::SelfJudged("Author".into()));
        },
        "block self-judged",
    ),
    (
        "a serious finding is not closed by deleting it",
        |it| _ = remove(it, high("F-1")),
        "block critical-high-open",
    ),
    ("nor a mild one", |it| _ = remove(it, low("F-1")), "block review-missing"),
    (
        "a receipt that names it closes it",
        |it| _ = remove(it, high("F-1")).receipt("test_f_1"),
        "pass",
    ),
    (
        "a mere passing test does not",
        |it| _ = remove(it, high("F-1")).test("test_f_1"),
        "block critical-high-open",
    ),
    (
        "only what was removed is undecided when the runs for receipts broke off",
        |it| {
            remove(remove(keep(it, high("F-1")), high("F-2")), low("F-3")).fault(&[RedGreen]);
        },
        "block critical-high-open, undecided check-incomplete, undecided check-incomplete",
    ),
    (
        "a review closes it, whoever raised it",
        |it| {
            remove(it, Finding { judge: Some("Other".into()), ..high("F-1") })
                .review("Reviewer", &[]);
        },
        "pass",
    ),
    (
        "a scanner closes its own findings and unclaimed ones",
        |it| {
            scan(
                remove(
                    remove(it, Finding { judge: Some("scanner".into()), ..high("F-1") }),
                    high("F-2"),
                ),
                &[],
            );
        },
        "pass",
    ),
    (
        "but not another's",
        |it| _ = scan(remove(it, Finding { judge: Some("Other".into()), ..high("F-1") }), &[]),
        "block critical-high-open",
    ),
    (
        "fixing one blocker lets the others wait",
        |it| _ = remove(keep(it, high("F-1")), high("F-2")).receipt("test_f_2"),
        "warn critical-high-open",
    ),
    (
        "so does fixing a row of the backlog",
        |it| {
            backlog::close(keep(it, high("F-1")), Class::Security);
            it.receipt("a");
        },
        "warn critical-high-open",
    ),
    (
        "fixing a mild one does not",
        |it| _ = remove(keep(it, high("F-1")), low("F-2")).receipt("test_f_2"),
        "block critical-high-open",
    ),
    (
        "nor does deleting a blocker",
        |it| _ = remove(keep(it, high("F-1")), high("F-2")),
        "block critical-high-open, block critical-high-open",
    ),
    (
        "a cluster that the change completes cannot wait",
        |it| {
            add(keep(keep(it, medium("F-1")), medium("F-3")), medium("F-4"));
            remove(it, high("F-2")).review("Reviewer", &[]);
        },
        "block critical-high-open",
    ),
    (
        "nor can anything else that it adds",
        |it| _ = remove(add(it, high("F-1")), high("F-2")).review("Reviewer", &[]),
        "block critical-high-open",
    ),
];

const REVIEWS: &[Rule] = &[
    (
        "a review's serious finding blocks, with no store too",
        |it| _ = no_store(it).review("Reviewer", &[high("F-1")]),
        "block critical-high-open",
    ),
    (
        "a mild one only warns",
        |it| _ = it.review("Reviewer", &[Finding { path: None, ..low("F-1") }]),
        "warn critical-high-open",
    ),
    (
        "a resolved one is not open",
        |it| _ = it.review("Reviewer", &[resolved(high("F-1"))]),
        "pass",
    ),
    (
        "two reviews of one finding count once",
        |it| {
            it.review("Reviewer", &[high("F-1")]);
            it.review("Other", &[high("F-1")]);
        },
        "block critical-high-open",
    ),
    (
        "a stored finding stands for only one of its twins",
        |it| _ = keep(it, low("F-1")).review("Reviewer", &[low("F-1"), low("F-1")]),
        "warn critical-high-open",
    ),
    (
        "a finding outlasts an edit",
        |it| it.review("Reviewer", &[high("F-1")]).current = false,
        "block critical-high-open",
    ),
    (
        "unless a receipt then names it",
        |it| {
            it.review("Reviewer", &[high("F-1")]).current = false;
            it.receipt("test_f_1");
        },
        "pass",
    ),
    (
        "a receipt that the reviewer saw does not",
        |it| {
            it.review("Reviewer", &[high("F-1")]);
            it.receipt("test_f_1");
        },
        "block critical-high-open",
    ),
    (
        "a reviewer may dismiss a scanner's finding",
        |it| {
            scan(it, &[high("F-1"), high("F-2")]);
            it.review("Reviewer", &[resolved(high("F-1")), low("F-2")]);
        },
        "block critical-high-open, warn critical-high-open",
    ),
    (
        "but not another reviewer's",
        |it| {
            it.review("Other", &[high("F-1")]);
            it.review("Reviewer", &[resolved(high("F-1"))]);
        },
        "block critical-high-open",
    ),
    (
        "a scanner dismisses nothing",
        |it| _ = scan(it, &[high("F-1"), resolved(high("F-1"))]),
        "block critical-high-open",
    ),
    (
        "an author's review blocks, and resolves nothing",
        |it| {
            it.review("Author", &[resolved(high("F-1"))]).standing =
                Standing::SelfJudged("Author".into());
        },
        "block self-judged, block critical-high-open",
    ),
    (
        "so does an unsigned one",
        |it| it.review("Other", &[]).standing = Standing::Unsigned,
        "block review-missing",
    ),
    (
        "beside a good one it only warns",
        |it| {
            it.review("Other", &[]).standing = Standing::Unsigned;
            it.review("Reviewer", &[]);
        },
        "warn review-missing",
    ),
    ("strict mode wants a review", |it| _ = no_store(it).strict(), "block review-missing"),
    (
        "of this very tree",
        |it| it.strict().review("Reviewer", &[]).current = false,
        "block review-missing",
    ),
    (
        "and is content with one",
        |it| {
            it.strict().review("Reviewer", &[]);
            scan(it, &[]);
        },
        "pass",
    ),
];

fn with_store() -> Scene {
    let mut scene = Scene::new();
    scene.facts.store.file = planning_file("findings.json");
    scene
}

#[test]
fn nothing_serious_stays_in_the_store_or_leaves_it_unproved() {
    assert_rules("findings", STORE, with_store, |it| findings::check(&it.input(), &it.facts));
}

#[test]
fn only_an_independent_review_clears_anything() {
    assert_rules("reviews", REVIEWS, with_store, |it| findings::check(&it.input(), &it.facts));
}

#[test]
fn clusters_come_in_the_order_in_which_their_surfaces_appear() {
    // The surfaces' last findings come in the opposite order.
    let surfaces = (0..12).chain((0..12).rev()).chain((0..12).rev());
    let all: Vec<Finding> =
        surfaces.map(|it| graded("F-1", Severity::Medium, &it.to_string())).collect();
    let blockers = findings::blockers(&Vec::from_iter(&all), &Strength::default());
    let cluster = |at: usize| Blocker::Cluster {
        surface: at.to_string(),
        members: vec![at, 23 - at, 35 - at],
    };
    assert_eq!(blockers, (0..12).map(cluster).collect::<Vec<_>>());
}
