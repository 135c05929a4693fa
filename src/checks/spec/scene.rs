//! What a check looks at, and short ways to build it.

use crate::change::{Change, ChangedFile, Role, Target};
use crate::checks::Input;
use crate::evidence::{
    AddedIgnore, Edit, Evidence, Failure, Fault, Gap, Kill, Outcome, Site, Test, Unchecked,
};
use crate::git::{Blob, Commit, Entry, FileKind, Tree};
use crate::planning::findings::Finding;
use crate::planning::review::{Recorded, Review, Standing};
use crate::planning::text::Unreadable;
use crate::policy::Policy;
use crate::verdict::{CheckName, Mutant, MutantStatus, Problem, Red};
use crate::{planning, trust};

pub struct Scene {
    pub change: Change,
    pub evidence: Evidence,
    pub strict: bool,
    pub checks: Vec<CheckName>,
    pub approved: Vec<String>,
    pub sharded: bool,
    pub facts: planning::Facts,
    pub trust: trust::Facts,
}

impl Scene {
    /// A change of no file in a repository that has adopted the gate.
    pub fn new() -> Self {
        let base = Commit("base".into());
        let change = Change {
            target: Target { name: "main".into(), tip: base.clone() },
            base: base.clone(),
            base_tree: Tree("old".into()),
            head: Commit("head".into()),
            branch: Some("work".into()),
            merge_base: base,
            candidate: Tree("new".into()),
            claim: None,
            commits: Vec::new(),
            uncommitted: Vec::new(),
            files: Vec::new(),
            policy: Policy::parse(b"").unwrap(),
        };
        Self {
            change,
            evidence: Evidence::default(),
            strict: false,
            checks: <CheckName as strum::IntoEnumIterator>::iter().collect(),
            approved: Vec::new(),
            sharded: false,
            facts: planning::Facts::default(),
            trust: trust::Facts::default(),
        }
    }

    /// The same, with a change of source.
    pub fn coded() -> Self {
        let mut scene = Self::new();
        scene.file("cart.py", Role::Source);
        scene.evidence.source_changed = true;
        scene.evidence.source_digest = "digest".into();
        scene
    }

    pub fn input(&self) -> Input<'_> {
        Input {
            change: &self.change,
            evidence: &self.evidence,
            strict: self.strict,
            checks: &self.checks,
            approved: &self.approved,
            sharded: self.sharded,
        }
    }

    pub fn strict(&mut self) -> &mut Self {
        self.strict = true;
        self
    }

    /// Edit a file. Files must be added in the order of their paths.
    pub fn file(&mut self, path: &str, role: Role) -> &mut ChangedFile {
        self.change.files.push_mut(ChangedFile {
            path: path.into(),
            role,
            was_policy: false,
            old: Some(entry(path, "was")),
            new: Some(entry(path, "is")),
        })
    }

    /// Add a passing test that the change left alone.
    pub fn test(&mut self, name: &str) -> &mut Test {
        self.evidence.tests.push_mut(Test {
            id: format!("tests/cart.py::{name}"),
            path: "tests/cart.py".into(),
            line: Some(3),
            text: "def test(): …".into(),
            edit: Edit::Unchanged,
            outcome: Outcome::Passed,
            reaches_change: false,
            on_base: None,
            kill: None,
        })
    }

    /// Add a new test with these outcomes on the base and on the candidate.
    pub fn new_test(&mut self, name: &str, on_base: Outcome, outcome: Outcome) -> &mut Test {
        let test = self.test(name);
        (test.edit, test.on_base, test.outcome) = (Edit::New, Some(on_base), outcome);
        test
    }

    /// Add a test that holds a receipt and kills a mutant.
    pub fn receipt(&mut self, name: &str) -> &mut Test {
        let test = self.new_test(name, failed(), Outcome::Passed);
        test.reaches_change = true;
        test.kill = Some(Kill { mutant: "m0".into(), by_assertion: true });
        test
    }

    /// Add mutants of the function `total`, a letter each: killed, survived, uncovered, pending, or
    /// `x` for unviable.
    pub fn mutants(&mut self, letters: &str) -> &mut Mutant {
        let mutants = &mut self.evidence.mutants;
        for letter in letters.chars() {
            let status = match letter {
                'k' => MutantStatus::Killed,
                's' => MutantStatus::Survived,
                'u' => MutantStatus::Uncovered,
                'p' => MutantStatus::Pending,
                _ => MutantStatus::Unviable,
            };
            mutants.push(mutant(mutants.len(), status));
        }
        mutants.last_mut().unwrap()
    }

    pub fn unchecked(&mut self, path: &str, gap: Gap) -> &mut Self {
        let line = Some(self.evidence.unchecked.len() + 1);
        self.evidence.unchecked.push(Unchecked { path: path.into(), line, gap });
        self
    }

    /// Add an ignore comment that covers the first mutant.
    pub fn ignore(&mut self) -> &AddedIgnore {
        self.evidence.added_ignores.push_mut(AddedIgnore {
            comment: site("# landgate: ignore slow"),
            covered: "statement".into(),
            mutants: vec!["m0".into()],
        })
    }

    /// Keep these checks from finishing.
    pub fn fault(&mut self, checks: &[CheckName]) -> &mut Fault {
        self.evidence.faults.push_mut(Fault {
            checks: checks.into(),
            message: "the build failed:\nline 1".into(),
            hint: "Mend it.".into(),
        })
    }

    pub fn unsettle(&mut self) {
        self.facts.unsettled = Some(Unreadable::at(2, "it is not JSON"));
    }

    /// Add an independent review of this tree.
    pub fn review(&mut self, judge: &str, findings: &[Finding]) -> &mut Recorded {
        let review = Review {
            version: 1,
            judge: judge.into(),
            trees: Vec::new(),
            scanner: false,
            replaces: Vec::new(),
            findings: findings.into(),
        };
        let standing = Standing::Independent;
        self.facts.reviews.all.push_mut(Recorded {
            id: judge.into(),
            review,
            standing,
            current: true,
        })
    }
}

pub fn entry(path: &str, content: &str) -> Entry {
    Entry { path: path.into(), kind: FileKind::Regular, blob: Blob(content.into()) }
}

/// A planning file that both sides have.
pub fn planning_file(path: &str) -> planning::files::File {
    planning::files::File {
        path: path.into(),
        old: Some(entry(path, "was")),
        new: Some(entry(path, "is")),
    }
}

pub fn site(text: &str) -> Site {
    Site { path: "cart.py".into(), line: Some(7), text: text.into() }
}

pub fn failure(kind: Red) -> Failure {
    Failure { kind, exit_code: 1, output: "5 != 0".into() }
}

pub fn failed() -> Outcome {
    Outcome::Failed(failure(Red::Assertion))
}

pub fn mutant(number: usize, status: MutantStatus) -> Mutant {
    Mutant {
        id: format!("m{number}"),
        path: "cart.py".into(),
        line: number + 1,
        start_byte: 0,
        end_byte: 1,
        original: "<".into(),
        replacement: "<=".into(),
        operator: "comparison".into(),
        function: Some("total".into()),
        restores_base: false,
        status,
        killed_by: None,
    }
}

/// What a reader reports of a line that it cannot read.
pub fn unreadable(check: CheckName) -> Problem {
    Unreadable::at(4, "it is unclear").problem(check, "a.md", "Correct it.")
}
