//! The `requirements` check: a box is ticked only together with a test that proves it.

use std::collections::{HashMap, HashSet};

use super::{ASK_A_PERSON, Input, Judgement, for_want_of_a_receipt};
use crate::change::Claim;
use crate::evidence::{Evidence, Outcome, Test};
use crate::git::Entry;
use crate::planning::Facts;
use crate::planning::mentions::{self, Ids};
use crate::planning::requirements::{HINT, Requirement};
use crate::planning::text::fold;
use crate::verdict::{
    CheckName, Expectation, Level, MutantStatus, Problem, Reason, RequirementTrace,
};

const CHECK: CheckName = CheckName::Requirements;

pub fn check(input: &Input, facts: &Facts) -> Judgement {
    if let Some(problem) = facts.unsettled(CHECK) {
        return problem.into();
    }
    let (found, path) = (&facts.requirements, facts.settings.strength.requirements_path.as_str());
    if !found.exists && facts.asked.is_empty() && !input.strict {
        return Judgement::Skipped(format!("git has no {path}"));
    }
    let mut problems = found.problems.clone();
    let proofs = proofs(input.evidence, facts);
    problems.extend(proofs.iter().filter_map(|proof| proof.problem(input.evidence)));
    let newly_ticked = found.newly_ticked().count();
    for it in found.newly_ticked().filter(|it| it.id.is_none()) {
        let message = format!("{} is ticked, but has no id for a test to name", it.name());
        problems.push(Problem::incomplete(CHECK, message, HINT).at(&it.path, it.line));
    }
    let is_feature = found.exists && input.change.claim == Some(Claim::Feature);
    if newly_ticked == 0 && found.problems.is_empty() && (is_feature || input.strict) {
        problems.push(no_advance(input, is_feature, path));
    }
    problems.extend(found.diff.removed.iter().filter(|it| it.id.is_some()).map(dropped));
    problems.extend(found.diff.kept.iter().filter_map(|(old, new)| edited(old, new)));
    let ticked = found.diff.present().filter(|it| it.ticked).count();
    let proved = proofs.iter().filter(|proof| !proof.proving.is_empty()).count();
    let summary = format!(
        "{proved} of {} proved; {ticked} of {} ticked",
        proofs.len(),
        found.diff.present().count()
    );
    Judgement::Ran { summary, problems }
}

/// The requirements that the change had to prove, each with the receipts that do.
pub fn traces(input: &Input, facts: &Facts) -> Vec<RequirementTrace> {
    let trace = |proof: Proof| RequirementTrace {
        id: proof.id.to_owned(),
        text: proof.listed.map(|it| it.text.clone()).unwrap_or_default(),
        path: proof.listed.map(|it| it.path.clone()),
        line: proof.listed.map(|it| it.line),
        tests: proof.proving.iter().map(|test| test.id.clone()).collect(),
    };
    proofs(input.evidence, facts).into_iter().map(trace).collect()
}

/// What the tests show of one requirement.
struct Proof<'a> {
    id: &'a str,
    /// Absent when only `--requirements` knows it.
    listed: Option<&'a Requirement>,
    naming: Vec<&'a Test>,
    proving: Vec<&'a Test>,
}

fn proofs<'a>(evidence: &'a Evidence, facts: &'a Facts) -> Vec<Proof<'a>> {
    let with_id = |it: &'a Requirement| Some((it.id.as_deref()?, Some(it)));
    let mut due: Vec<_> = facts.requirements.newly_ticked().filter_map(with_id).collect();
    if due.is_empty() && facts.asked.is_empty() {
        return Vec::new();
    }
    let listed = || facts.requirements.diff.present().filter_map(with_id);
    let known: HashMap<String, _> = listed().map(|it| (mentions::key(it.0), it)).collect();
    let mut taken: HashSet<String> = due.iter().map(|(id, _)| mentions::key(id)).collect();
    for id in facts.asked.iter().filter(|id| taken.insert(mentions::key(id))) {
        due.push(known.get(&mentions::key(id)).copied().unwrap_or((id, None)));
    }
    let ids = Ids::new(listed().chain(due.iter().copied()).map(|(id, _)| id));
    let naming = ids.tests(evidence.tests.iter());
    // A change such as a bare deletion has no mutant to kill, and then its receipt is enough.
    let can_kill = evidence.mutants.iter().any(|it| it.status != MutantStatus::Unviable);
    let proves = |test: &&Test| test.receipt().is_some() && (test.kill.is_some() || !can_kill);
    let proof = |(id, listed)| {
        let naming = naming.get(mentions::key(id).as_str()).cloned().unwrap_or_default();
        Proof { id, listed, proving: naming.iter().copied().filter(proves).collect(), naming }
    };
    due.into_iter().map(proof).collect()
}

impl Proof<'_> {
    fn problem(&self, evidence: &Evidence) -> Option<Problem> {
        if !self.proving.is_empty() {
            return None;
        }
        let id = self.id;
        let was_red = |test: &Test| test.on_base.as_ref().is_some_and(|it| it.failure().is_some());
        let nearest =
            self.naming.iter().max_by_key(|it| (it.outcome == Outcome::Passed, was_red(it)));
        let (lack, hint) = match nearest {
            None => (
                "no test names it".to_owned(),
                format!(
                    "Put {id} in the name, docstring, marker or a comment of a test that fails without this change, as in `test_{}_…`.",
                    mentions::key(id).replace('-', "_")
                ),
            ),
            Some(test) if test.outcome != Outcome::Passed => {
                (format!("{} does not pass", test.id), "Make that test run and pass.".to_owned())
            }
            Some(test) if !was_red(test) => (
                format!("{} was not seen to fail without the change", test.id),
                format!(
                    "Test what this change adds. If {id} was met before, stop and ask a person to approve the tick."
                ),
            ),
            Some(test) => (
                format!("{} catches no mutant of the changed code", test.id),
                "Make that test run the changed code and assert on its result.".to_owned(),
            ),
        };
        let message = format!("{id} is not proved: {lack}");
        let text = self.listed.map_or("", |it| &it.text);
        let problem = Problem::new(CHECK, Reason::ReceiptsNotValid, [id, text], message, hint);
        let problem = for_want_of_a_receipt(problem, evidence);
        Some(match self.listed {
            Some(it) => problem.at(&it.path, it.line),
            None => problem,
        })
    }
}

fn no_advance(input: &Input, is_feature: bool, path: &str) -> Problem {
    let message = if is_feature {
        "the change is a feature, but ticks no requirement"
    } else {
        "the change ticks no requirement, and strict mode asks that of every change"
    };
    let hint = format!(
        "Tick the requirement that it meets in {path}, adding it if it is new. {ASK_A_PERSON}"
    );
    let blobs = input.change.files.iter().map(|it| Entry::id_of(it.new.as_ref()));
    let content = input.change.paths().chain(blobs);
    Problem::new(CHECK, Reason::CoverageNotLanded, content, message, hint).at(path, None)
}

fn dropped(old: &Requirement) -> Problem {
    let message = format!("the requirement {} was dropped", old.name());
    let content = ["dropped", &old.name(), &old.text];
    let hint = format!("Put it back. {ASK_A_PERSON}");
    Problem {
        expectation: Some(Expectation { old: Some(old.text.clone()), new: None }),
        ..Problem::new(CHECK, Reason::CoverageNotLanded, content, message, hint).at(&old.path, None)
    }
}

fn edited(old: &Requirement, new: &Requirement) -> Option<Problem> {
    let problem = |verb: &str, hint: String| {
        let message = format!("the requirement {} was {verb}", new.name());
        let content = [verb, &new.name(), &old.text, &new.text];
        Problem::new(CHECK, Reason::CoverageNotLanded, content, message, hint)
            .at(&new.path, new.line)
    };
    if old.ticked && !new.ticked {
        return Some(problem("unticked", format!("Tick it again. {ASK_A_PERSON}")));
    }
    (new.ticked && old.text != new.text && fold(&old.text) != fold(&new.text)).then(|| Problem {
        expectation: Some(Expectation { old: Some(old.text.clone()), new: Some(new.text.clone()) }),
        level: Level::Warn,
        ..problem("reworded", "Check that its tests prove the new wording.".to_owned())
    })
}
