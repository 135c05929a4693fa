//! How the outcomes of rows add up. What makes one row hold is tested with its reader.

use std::collections::BTreeSet;

use super::{Rule, Scene, assert_rules};
use crate::change::Role;
use crate::checks::{Judgement, conformance};
use crate::conformance::files::Files;
use crate::conformance::manifest::Manifest;
use crate::conformance::rule::{self, Rules};
use crate::conformance::{Account, Facts, Options, Phase, Reading, exceptions};
use crate::planning::text::Unreadable;
use crate::policy::Policy;

const A: &str = "| a | applied | file:cart.py#pay |\n";
const B: &str = "| b | n/a | there is no cache |\n";
const EXCEPTION: &str = "[[exception]]\nphase = 'floor'\nrule = 'b'\nreason = 'the old client'\n";
const FILES: [(&str, &str); 3] = [
    ("cart.py", "def pay(): pass"),
    ("guide.md", "We pay once."),
    ("adr/0001-b.md", "# One cache\n\nStatus: accepted\n\nWe depart from the rule b here."),
];

struct Audit {
    scene: Scene,
    facts: Facts,
}

/// The rules `names`, which the phase `floor` demands, and `mild`, which it does not.
fn account(names: &str) -> Account {
    let rule = |name: &str| {
        let impact = if name == "mild" { "LOW" } else { "HIGH" };
        let header = format!("---\nimpact: {impact}\nphases: [floor]\n---\n");
        (name.to_owned(), rule::Rule::parse(header.as_bytes()).unwrap())
    };
    let policy =
        Policy::parse(b"[conformance.phases.floor]\nmanifest = 'floor.md'\nfloor = 2").unwrap();
    let manifest = Some(manifest(&[A, B].concat()));
    Account {
        settings: policy.conformance.unwrap(),
        rules: Rules {
            by_slug: names.split(' ').chain(["mild"]).map(rule).collect(),
            ..Rules::default()
        },
        phases: vec![Phase { name: "floor".into(), floor: 2, path: "floor.md".into(), manifest }],
        exceptions: Ok(Vec::new()),
    }
}

fn manifest(rows: &str) -> Result<Manifest, Unreadable> {
    Manifest::parse(&format!("# Rule conformance\n{rows}"))
}

impl Audit {
    fn new() -> Self {
        let reading = Reading {
            current: Some(account("a b")),
            proposed: None,
            allowed: Vec::new(),
            earlier: Vec::new(),
            files: Files::holding(&FILES),
            test_files: BTreeSet::new(),
            options: Options::default(),
            today: jiff::civil::date(2027, 1, 2),
        };
        Self { scene: Scene::new(), facts: Facts(Some(reading)) }
    }

    fn check(&self) -> Judgement {
        conformance::check(&self.scene.input(), &self.facts)
    }

    fn reading(&mut self) -> &mut Reading {
        self.facts.0.as_mut().unwrap()
    }

    fn account(&mut self) -> &mut Account {
        self.reading().current.as_mut().unwrap()
    }

    fn rows(&mut self, rows: &[&str]) -> &mut Self {
        self.account().phases[0].manifest = Some(manifest(&rows.concat()));
        self
    }

    /// List exceptions on the base and in the candidate.
    fn except(&mut self, old: &str, new: &str) -> &mut Self {
        self.reading().allowed = exceptions::parse(old).unwrap();
        self.account().exceptions = exceptions::parse(new);
        self
    }

    fn propose(&mut self, names: &str) -> &mut Account {
        self.reading().proposed.insert(account(names))
    }

    fn break_a_rule(&mut self) -> &mut Self {
        self.account().rules.unreadable.push(("c.md".into(), Unreadable::new("it has no header")));
        self
    }

    fn earlier(&mut self, phase: &str, rows: &str) {
        self.reading().earlier.push((phase.into(), manifest(rows).unwrap().rows));
    }
}

const GAP: &str = "block conformance-gap";
const WEAK: &str = "warn conformance-gap";
const UNDECIDED: &str = "undecided check-incomplete";

const ROWS: &[Rule<Audit>] = &[
    ("it is off unless the policy has it", |it| it.facts.0 = None, "skipped"),
    ("every rule accounted for passes", |_| {}, "pass"),
    ("a deviation accounts for one", |it| _ = it.rows(&[A, "| b | deviated | ADR-0001 |"]), "pass"),
    ("a rule with no row blocks", |it| _ = it.rows(&[A]), GAP),
    ("so does one with two", |it| _ = it.rows(&[A, B, B]), GAP),
    (
        "or with a row that does not hold",
        |it| _ = it.rows(&["| a | applied | file:cart.py#gone |\n", B]),
        GAP,
    ),
    (
        "a cited test that was not run is undecided",
        |it| _ = it.rows(&["| a | applied | test:cart.py::pay |\n", B]),
        UNDECIDED,
    ),
    (
        "so is a line that is not quite a row",
        |it| _ = it.rows(&[A, B, "| c | applied |"]),
        UNDECIDED,
    ),
    ("and a manifest that cannot be read", |it| _ = it.rows(&["\0"]), UNDECIDED),
    ("a missing manifest blocks", |it| it.account().phases[0].manifest = None, GAP),
    (
        "so does one with no section",
        |it| it.account().phases[0].manifest = Some(Manifest::parse(A)),
        GAP,
    ),
    ("or with two", |it| _ = it.rows(&[A, B, "# Rule conformance"]), GAP),
    (
        "a phase of nothing but n/a checks nothing",
        |it| _ = it.rows(&[&B.replace("| b", "| a"), B]),
        GAP,
    ),
    (
        "documents alone are weak evidence",
        |it| _ = it.rows(&["| a | applied | file:guide.md |\n", B]),
        WEAK,
    ),
    (
        "one row that cites code is enough",
        |it| _ = it.rows(&[A, "| b | applied | file:guide.md |"]),
        "pass",
    ),
    (
        "strict mode blocks on weak evidence",
        |it| it.rows(&["| a | applied | file:guide.md |\n", B]).scene.strict = true,
        GAP,
    ),
    (
        "a rule may ask for a kind of evidence",
        |it| it.account().rules.by_slug.get_mut("a").unwrap().requires = Some("adr".into()),
        WEAK,
    ),
    (
        "and get it",
        |it| {
            it.rows(&["| a | applied | file:cart.py adr:1 |\n", B])
                .account()
                .rules
                .by_slug
                .get_mut("a")
                .unwrap()
                .requires = Some("adr".into());
        },
        "pass",
    ),
    (
        "a rule that is no longer applied is pointed out",
        |it| it.earlier("floor", "| b | applied | file:cart.py |"),
        WEAK,
    ),
    (
        "other rows and other phases do not count for that",
        |it| {
            it.earlier("floor", &[A, B].concat());
            it.earlier("other", "| b | applied | file:cart.py |");
        },
        "pass",
    ),
    (
        "rows that nothing demands are still read",
        |it| _ = it.rows(&[A, B, "| mild | done | x |\n", "| c | n/a | x |"]),
        "warn conformance-gap, warn conformance-gap",
    ),
];

const EXCEPTIONS: &[Rule<Audit>] = &[
    (
        "an exception of the base excuses a gap",
        |it| _ = it.rows(&[A]).except(EXCEPTION, EXCEPTION),
        "pass",
    ),
    (
        "until it expires",
        |it| _ = it.rows(&[A]).except(EXCEPTION, &format!("{EXCEPTION}expires = 2027-01-01")),
        GAP,
    ),
    (
        "a new one needs approval",
        |it| _ = it.rows(&[A]).except("", EXCEPTION),
        "block policy-changed",
    ),
    (
        "so does a longer one",
        |it| {
            it.rows(&[A]).except(
                &format!("{EXCEPTION}expires = 2027-02-01"),
                &format!("{EXCEPTION}expires = 2027-03-01"),
            );
        },
        "block policy-changed",
    ),
    (
        "first adoption only warns",
        |it| it.rows(&[A]).except("", EXCEPTION).scene.change.policy.adopted = false,
        "warn policy-changed",
    ),
    ("one whose row now holds must go", |it| _ = it.except(EXCEPTION, EXCEPTION), GAP),
    (
        "so must one for a rule that is not demanded",
        |it| {
            let mild = EXCEPTION.replace("'b'", "'mild'");
            it.except(&mild, &mild);
        },
        GAP,
    ),
    (
        "or for a phase that is not there",
        |it| {
            it.account().rules.by_slug.get_mut("b").unwrap().phases.push("other".into());
            let other = EXCEPTION.replace("floor", "other");
            it.except(&other, &other);
        },
        GAP,
    ),
    (
        "unless the change brings that rule",
        |it| {
            let later = EXCEPTION.replace("'b'", "'c'");
            it.except(&later, &later).propose("a b c").exceptions = exceptions::parse(&later);
        },
        "pass",
    ),
    (
        "a phase that was left out is not looked at",
        |it| {
            it.except("", &EXCEPTION.replace("floor", "other"))
                .reading()
                .options
                .phases
                .push("floor".into());
        },
        "pass",
    ),
    (
        "exceptions do not make a phase check anything",
        |it| _ = it.rows(&[&B.replace("| b", "| a")]).except(EXCEPTION, EXCEPTION),
        GAP,
    ),
    ("a list that cannot be read is undecided", |it| _ = it.except("", "version = 2"), UNDECIDED),
];

const RULES: &[Rule<Audit>] = &[
    ("a phase may not be under its floor", |it| it.account().phases[0].floor = 3, GAP),
    ("or demand nothing", |it| it.rows(&[]).account().rules.by_slug.clear(), GAP),
    (
        "there must be a phase",
        |it| {
            it.account().phases.clear();
            it.account().settings.phases.clear();
        },
        GAP,
    ),
    (
        "a rule that cannot be read is undecided",
        |it| _ = it.break_a_rule().scene.file("other.md", Role::Other),
        UNDECIDED,
    ),
    ("its repair gets by", |it| _ = it.break_a_rule().scene.file("c.md", Role::Policy), "pass"),
    (
        "an edit of the policy does not excuse a floor",
        |it| {
            it.account().phases[0].floor = 3;
            it.scene.file(crate::policy::FILE, Role::Policy);
        },
        GAP,
    ),
    ("rows for a new rule can follow", |it| _ = it.propose("a b c"), WEAK),
    (
        "or come with it",
        |it| {
            it.rows(&[A, B, &B.replace("| b", "| c")]).propose("a b c").phases[0].manifest =
                Some(manifest(&[A, B, &B.replace("| b", "| c")].concat()));
        },
        "pass",
    ),
    (
        "rules that would be under their floor do not land",
        |it| it.propose("a b").phases[0].floor = 3,
        GAP,
    ),
    (
        "what both sets of rules find is said once",
        |it| it.rows(&[A]).propose("a b").phases[0].manifest = Some(manifest(A)),
        GAP,
    ),
    (
        "first adoption only warns, of its exceptions too",
        |it| {
            it.scene.change.policy.adopted = false;
            it.reading().current = None;
            let account = it.propose("a b");
            (account.phases[0].floor, account.phases[0].manifest) = (3, Some(manifest(A)));
            account.exceptions = exceptions::parse(EXCEPTION);
        },
        "warn conformance-gap, warn policy-changed",
    ),
];

#[test]
fn every_demanded_rule_is_accounted_for() {
    assert_rules("conformance-rows", ROWS, Audit::new, Audit::check);
}

#[test]
fn exceptions_shrink_freely_and_grow_only_with_approval() {
    assert_rules("conformance-exceptions", EXCEPTIONS, Audit::new, Audit::check);
}

#[test]
fn the_rules_themselves_keep_their_floors() {
    assert_rules("conformance-rules", RULES, Audit::new, Audit::check);
}
