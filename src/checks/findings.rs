//! The `findings` check: nothing serious is open, and the author graded nothing.

use std::collections::{HashMap, HashSet};

use super::{ASK_A_PERSON, Input, Judgement, backlog, for_want_of_a_receipt};
use crate::evidence::Evidence;
use crate::planning::Facts;
use crate::planning::diff::Diff;
use crate::planning::findings::{Finding, KEYS};
use crate::planning::grade::{SecurityCategories, Severity};
use crate::planning::mentions::{self, Ids};
use crate::planning::review::{Review, Standing};
use crate::policy::planning::Strength;
use crate::prose::excerpt;
use crate::verdict::{CheckName, Level, Problem, Reason};

const CHECK: CheckName = CheckName::Findings;
pub(super) const REVIEW: &str =
    "have someone else record a review with `landgate review --judge ID FILE`";

/// Why findings keep a change from landing. The numbers are places in the list that was routed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blocker {
    Security(usize),
    Serious(usize),
    /// MEDIUM findings on one surface, which together make a HIGH.
    Cluster {
        surface: String,
        members: Vec<usize>,
    },
}

impl Blocker {
    pub fn members(&self) -> &[usize] {
        match self {
            Self::Security(index) | Self::Serious(index) => std::slice::from_ref(index),
            Self::Cluster { members, .. } => members,
        }
    }
}

/// Everything that blocks among open findings: security first, and clusters last, in the order
/// in which their surfaces appear. A serious security finding is listed as both.
pub fn blockers(open: &[&Finding], strength: &Strength) -> Vec<Blocker> {
    let categories = SecurityCategories::of(strength);
    let all = || open.iter().enumerate();
    let security = all().filter(|(_, it)| it.is_security(&categories));
    let serious = all().filter(|(_, it)| it.severity >= Severity::High);
    let mut blockers: Vec<Blocker> = security.map(|(index, _)| Blocker::Security(index)).collect();
    blockers.extend(serious.map(|(index, _)| Blocker::Serious(index)));
    let mut surfaces: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, finding) in all().filter(|(_, it)| it.severity == Severity::Medium) {
        surfaces.entry(finding.surface()).or_default().push(index);
    }
    let threshold = strength.medium_cluster_threshold.get();
    let mut clusters: Vec<_> =
        surfaces.into_iter().filter(|(_, it)| it.len() >= threshold).collect();
    clusters.sort_by_key(|(_, members)| members[0]);
    blockers.extend(
        clusters.into_iter().map(|(surface, members)| Blocker::Cluster { surface, members }),
    );
    blockers
}

/// An open finding, and why it is open.
struct Open<'a> {
    finding: &'a Finding,
    source: Source<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum Source<'a> {
    /// In the store on both sides.
    Inherited,
    Added,
    /// Taken out of the store with nothing to show for it.
    Removed,
    /// Raised by this judge, of this tree or an earlier state of the change.
    Review {
        judge: &'a str,
        current: bool,
    },
}

pub fn check(input: &Input, facts: &Facts) -> Judgement {
    if let Some(problem) = facts.unsettled(CHECK) {
        return problem.into();
    }
    let (store, reviews) = (&facts.store, &facts.reviews);
    if !store.file.exists()
        && reviews.all.is_empty()
        && reviews.problems.is_empty()
        && !input.strict
    {
        return Judgement::Skipped(format!(
            "there is no review, and git has no {}",
            store.file.path
        ));
    }
    let mut problems = [&store.problems[..], &reviews.problems].concat();
    problems.extend(review_problems(input, facts));
    let open = open_findings(input.evidence, facts);
    let findings: Vec<&Finding> = open.iter().map(|it| it.finding).collect();
    let blockers = blockers(&findings, &facts.settings.strength);
    let pays_down = pays_down(input.evidence, facts);
    for blocker in &blockers {
        let problem = blocked(blocker, &open, facts);
        let inherited = blocker.members().iter().all(|&it| open[it].source == Source::Inherited);
        let removed = blocker.members().iter().any(|&it| open[it].source == Source::Removed);
        problems.push(match (inherited && pays_down, removed) {
            (true, _) => left_open(problem),
            (_, true) => for_want_of_a_receipt(problem, input.evidence),
            _ => problem,
        });
    }
    let blocking: HashSet<usize> = blockers.iter().flat_map(Blocker::members).copied().collect();
    for (_, it) in open.iter().enumerate().filter(|(index, _)| !blocking.contains(index)) {
        problems.extend(lesser(it, facts).map(|it| for_want_of_a_receipt(it, input.evidence)));
    }
    problems.extend(self_graded(facts));
    let judges: Vec<&str> = reviews.of_this_tree().map(|it| it.judge.as_str()).collect();
    let reviewed = if judges.is_empty() {
        "this tree has no review".to_owned()
    } else {
        format!("reviewed by {}", judges.join(", "))
    };
    Judgement::Ran { summary: format!("{} open; {reviewed}", open.len()), problems }
}

/// Whether the change fixes something that blocked on the base. What else was open there may then
/// stay open, or no two of them could be fixed one at a time.
pub(super) fn pays_down(evidence: &Evidence, facts: &Facts) -> bool {
    let diff = &facts.store.diff;
    let released = released(evidence, facts);
    let before: Vec<&Finding> =
        diff.removed.iter().chain(diff.kept.iter().map(|(old, _)| old)).collect();
    let blockers = blockers(&before, &facts.settings.strength);
    blockers.iter().flat_map(Blocker::members).any(|&index| released.get(index) == Some(&true))
        || backlog::fixes_a_blocker(evidence, facts)
}

pub(super) fn left_open(problem: Problem) -> Problem {
    let hint =
        "This change fixes another, so it may land. This one blocks every change that fixes none.";
    Problem { hint: hint.to_owned(), level: Level::Warn, ..problem }
}

/// For each of `findings`, whether a test that holds a receipt names it.
fn fixed(findings: &[&Finding], evidence: &Evidence) -> Vec<bool> {
    let names: Vec<String> = findings.iter().map(|it| it.name()).collect();
    let ids = Ids::new(names.iter().map(String::as_str));
    let named = ids.tests(evidence.tests.iter().filter(|test| test.receipt().is_some()));
    names.iter().map(|name| named.contains_key(mentions::key(name).as_str())).collect()
}

/// A scanner knows nothing of what another judge found.
fn answers_for(review: &Review, finding: &Finding) -> bool {
    !review.scanner
        || finding.judge.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(&review.judge))
}

/// For each finding that left the store, whether it had the right to.
fn released(evidence: &Evidence, facts: &Facts) -> Vec<bool> {
    let removed: Vec<&Finding> = facts.store.diff.removed.iter().collect();
    let reviews: Vec<&Review> = facts.reviews.of_this_tree().collect();
    let cleared = |finding: &Finding| reviews.iter().any(|review| answers_for(review, finding));
    removed.iter().zip(fixed(&removed, evidence)).map(|(it, fixed)| fixed || cleared(it)).collect()
}

fn open_findings<'a>(evidence: &Evidence, facts: &'a Facts) -> Vec<Open<'a>> {
    let diff = &facts.store.diff;
    let from = |source| move |finding| Open { finding, source };
    let mut open: Vec<Open> =
        diff.kept.iter().map(|(_, new)| new).map(from(Source::Inherited)).collect();
    open.extend(diff.added.iter().map(from(Source::Added)));
    let unreleased = diff.removed.iter().zip(released(evidence, facts)).filter(|(_, may)| !may);
    open.extend(unreleased.map(|(finding, _)| finding).map(from(Source::Removed)));
    let readers = facts.reviews.of_this_tree().filter(|review| !review.scanner);
    let dismissed: HashSet<String> = (readers.flat_map(|review| &review.findings))
        .filter(|it| it.resolution.is_some())
        .map(|it| mentions::key(&it.name()))
        .collect();
    for recorded in facts.reviews.in_force() {
        let (review, current) = (&recorded.review, recorded.current);
        let resolved = |it: &Finding| it.resolution.is_some() && recorded.is_independent();
        let raised: Vec<&Finding> = review.findings.iter().filter(|it| !resolved(it)).collect();
        // A finding that is also in the store, or in another review, counts once.
        let mut known: HashMap<(String, String), usize> = HashMap::new();
        for it in &open {
            *known.entry((it.finding.name(), it.finding.grade())).or_default() += 1;
        }
        for (finding, fixed) in raised.iter().zip(fixed(&raised, evidence)) {
            let name = finding.name();
            // A reviewer who saw this very tree saw the test too, and still raised the finding.
            let closed = (fixed && !current)
                || (review.scanner && dismissed.contains(&mentions::key(&name)));
            match known.get_mut(&(name, finding.grade())) {
                Some(count @ 1..) => *count -= 1,
                _ if closed => {}
                _ => open.push(Open {
                    finding,
                    source: Source::Review { judge: &review.judge, current },
                }),
            }
        }
    }
    open
}

impl Open<'_> {
    fn problem(&self, reason: Reason, what: &str, facts: &Facts) -> Problem {
        let (finding, store) = (self.finding, &facts.store.file.path);
        let (name, described) = (finding.name(), finding.describe());
        let (message, hint) = match self.source {
            Source::Inherited | Source::Added => (
                format!("{what} is open: {described}"),
                format!(
                    "Fix it with a test that names {name} and fails without the fix, and take it out of {store}."
                ),
            ),
            Source::Removed => (
                format!(
                    "{what} was removed or regraded with no review and no receipt: {described}"
                ),
                format!(
                    "Put it back, or name {name} in a test that fails without the fix, or {REVIEW}."
                ),
            ),
            Source::Review { judge, current } => (
                format!("{what} from {} is open: {described}", excerpt(judge)),
                if current {
                    format!(
                        "Fix it with a test that names {name} and fails without the fix, or fix it and {REVIEW}."
                    )
                } else {
                    format!(
                        "If it is fixed, name {name} in a test that fails without the fix, or {REVIEW}."
                    )
                },
            ),
        };
        let removed = if self.source == Source::Removed { "removed" } else { "" };
        let content = [removed, &name, &finding.grade(), &finding.title];
        self.place(Problem::new(CHECK, reason, content, message, hint), store)
    }

    fn place(&self, problem: Problem, store: &str) -> Problem {
        match (self.source, &self.finding.path) {
            (Source::Inherited | Source::Added, _) => problem.at(store, self.finding.written_at),
            (Source::Removed, _) => problem.at(store, None),
            (Source::Review { current, .. }, Some(path)) => {
                problem.at(path, self.finding.line.filter(|_| current))
            }
            (Source::Review { .. }, None) => problem,
        }
    }
}

fn blocked(blocker: &Blocker, open: &[Open], facts: &Facts) -> Problem {
    match blocker {
        Blocker::Security(at) => {
            open[*at].problem(Reason::SecurityOpen, "a security finding", facts)
        }
        Blocker::Serious(at) => {
            open[*at].problem(Reason::CriticalHighOpen, "a serious finding", facts)
        }
        Blocker::Cluster { surface, members } => {
            let names: Vec<String> = members.iter().map(|&at| open[at].finding.name()).collect();
            let place = if surface.is_empty() {
                "with no surface".to_owned()
            } else {
                format!("on {}", excerpt(surface))
            };
            let message = format!(
                "{} MEDIUM findings {place} make a HIGH: {}",
                names.len(),
                excerpt(&names.join(", "))
            );
            let hint = format!(
                "Fix them until fewer than {} are open, each with a test that names it, or {REVIEW}.",
                facts.settings.strength.medium_cluster_threshold
            );
            let content = members.iter().map(|&at| open[at].finding.describe());
            let problem = Problem::new(CHECK, Reason::CriticalHighOpen, content, message, hint);
            open[members[0]].place(problem, &facts.store.file.path)
        }
    }
}

/// What is said of a finding that is not serious.
fn lesser(open: &Open, facts: &Facts) -> Option<Problem> {
    match open.source {
        Source::Inherited | Source::Added => None,
        Source::Removed => Some(open.problem(Reason::ReviewMissing, "a finding", facts)),
        Source::Review { .. } => Some(Problem {
            hint: format!(
                "It does not block. To keep track of it, copy it into {}.",
                facts.store.file.path
            ),
            ..open.problem(Reason::CriticalHighOpen, "a finding", facts).level(Level::Warn)
        }),
    }
}

/// The findings that the change put in the store on its own authority.
fn self_graded(facts: &Facts) -> Vec<Problem> {
    let added = &facts.store.diff.added;
    if added.is_empty() || facts.reviews.read_this_tree() {
        return Vec::new();
    }
    let independent = facts.reviews.all.iter().filter(|it| it.is_independent());
    let raised = independent.flat_map(|it| it.review.findings.clone()).collect();
    let problem = |finding: &Finding| {
        let message = format!("no independent review gave this grade: {}", finding.describe());
        let hint = format!("The author does not grade findings: {REVIEW}. {ASK_A_PERSON}");
        Problem::new(CHECK, Reason::SelfJudged, [finding.describe()], message, hint)
            .at(&facts.store.file.path, finding.written_at)
    };
    Diff::of(raised, added.clone(), &KEYS).added.iter().map(problem).collect()
}

fn review_problems(input: &Input, facts: &Facts) -> Vec<Problem> {
    let reviewed = facts.reviews.of_this_tree().next().is_some();
    let problem = |reason, message: String| {
        let content = [message.as_str(), input.change.candidate.as_str()];
        Problem::new(CHECK, reason, content, &message, format!("Stop and {REVIEW}."))
    };
    let mut problems = Vec::new();
    for recorded in facts.reviews.in_force().filter(|it| it.current) {
        let judge = excerpt(&recorded.review.judge);
        let found = match &recorded.standing {
            Standing::Independent => continue,
            Standing::SelfJudged(who) => problem(
                Reason::SelfJudged,
                format!("the review by {judge} is not independent: {} is an author", excerpt(who)),
            ),
            Standing::Unsigned => problem(
                Reason::ReviewMissing,
                format!("the review by {judge} is not signed by one of the target's approvers"),
            ),
        };
        problems.push(if reviewed { found.level(Level::Warn) } else { found });
    }
    if input.strict && !reviewed {
        let stale = facts.reviews.all.iter().any(|it| !it.current);
        let since = if stale { ", which has changed since it was reviewed" } else { "" };
        let message =
            format!("strict mode asks for an independent review of this very tree{since}");
        problems.push(problem(Reason::ReviewMissing, message));
    }
    problems
}
