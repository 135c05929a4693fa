//! The `conformance` check: every CRITICAL or HIGH rule of a phase is accounted for.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::{ASK_A_PERSON, Input, Judgement};
use crate::conformance::exceptions::Exception;
use crate::conformance::manifest::{Row, Status};
use crate::conformance::row::{Fault, Grounds, Judge};
use crate::conformance::rule::Rule;
use crate::conformance::{Account, Facts, Phase, Reading};
use crate::planning::text::Unreadable;
use crate::policy;
use crate::verdict::{CheckName, Level, Problem, Reason};

const CHECK: CheckName = CheckName::Conformance;

pub fn check(input: &Input, facts: &Facts) -> Judgement {
    let Some(facts) = &facts.0 else {
        return Judgement::Skipped("the policy has no [conformance]".to_owned());
    };
    let [current, proposed] = [&facts.current, &facts.proposed]
        .map(|it| it.as_ref().map(|it| Audit::of(input, facts, it)));
    let summary = current.as_ref().map_or("the change switches it on".to_owned(), Audit::summary);
    let mut problems = current.map(Audit::into_problems).unwrap_or_default();
    if let Some(proposed) = proposed {
        let known: HashSet<String> = problems.iter().map(|problem| problem.id.clone()).collect();
        // Rules that fall short by their own measure would block every later change, so they do
        // not land. Rows for new rules can follow.
        let level = if input.change.policy.adopted { Level::Block } else { Level::Warn };
        let of_rules = proposed.of_rules.into_iter().map(|it| it.level(level));
        let of_rows = proposed.of_rows.into_iter().map(|it| it.level(Level::Warn));
        problems.extend(of_rules.chain(of_rows).filter(|it| !known.contains(&it.id)).map(
            |problem| Problem {
                message: format!("once this change lands, {}", problem.message),
                ..problem
            },
        ));
    }
    if let Some(account) = facts.current.as_ref().or(facts.proposed.as_ref()) {
        problems.extend(new_exceptions(input, facts, account));
    }
    Judgement::Ran { summary, problems }
}

/// The ratchet. Entries are compared and not counted, so a swap is an addition.
fn new_exceptions(input: &Input, facts: &Reading, account: &Account) -> Vec<Problem> {
    let listed = account.exceptions.iter().flatten().filter(|it| facts.options.wants(&it.phase));
    let new = listed.filter(|it| !facts.allowed.iter().any(|older| it.is_within(older)));
    let problem = |Exception { line, phase, rule, reason, expires }: &Exception| {
        let until = expires.map_or("with no expiry".to_owned(), |day| format!("until {day}"));
        let message =
            format!("{rule} is given a new or wider exception in {phase}, {until}: {reason}");
        let hint = format!("Close the gap instead. {ASK_A_PERSON}");
        Problem::new(CHECK, Reason::PolicyChanged, [&message], &message, hint)
            .at(&account.settings.exceptions, *line)
            .level(if input.change.policy.adopted { Level::Block } else { Level::Warn })
    };
    new.map(problem).collect()
}

fn gap(message: impl Into<String>, hint: impl Into<String>) -> Problem {
    let message = message.into();
    Problem::new(CHECK, Reason::ConformanceGap, [&message], &message, hint)
}

/// The judging of one set of rules.
struct Audit<'a> {
    input: &'a Input<'a>,
    facts: &'a Reading,
    account: &'a Account,
    of_rules: Vec<Problem>,
    of_rows: Vec<Problem>,
    /// How many demanded rules ended each way.
    tally: BTreeMap<&'a str, usize>,
    cites_code: bool,
}

impl<'a> Audit<'a> {
    fn of(input: &'a Input<'a>, facts: &'a Reading, account: &'a Account) -> Self {
        let (of_rules, of_rows, tally) = Default::default();
        let mut audit = Self { input, facts, account, of_rules, of_rows, tally, cites_code: false };
        audit.rules();
        for phase in &account.phases {
            audit.phase(phase);
        }
        audit.exceptions();
        if audit.tally.contains_key("applied") && !audit.cites_code {
            let message = "every applied rule cites only documents";
            audit.advise(gap(message, "Cite the code and the tests that follow the rules."));
        }
        audit
    }

    fn summary(&self) -> String {
        let counts = ["applied", "deviated", "n/a", "excepted", "open"]
            .map(|end| format!("{} {end}", self.tally.get(end).unwrap_or(&0)));
        counts.join(", ")
    }

    fn into_problems(mut self) -> Vec<Problem> {
        // Nobody can approve what is undecided, so the repair of a rule has to get by. It needs
        // approval anyway.
        let edited = |path: &String| self.input.change.paths().any(|it| it == path);
        self.of_rules
            .retain(|it| it.level != Level::Undecided || !it.path.as_ref().is_some_and(edited));
        self.of_rules.extend(self.of_rows);
        self.of_rules
    }

    /// A weakness that the rules allow, and that only a strict run blocks.
    fn advise(&mut self, problem: Problem) {
        self.of_rows.push(if self.input.strict { problem } else { problem.level(Level::Warn) });
    }

    fn rules(&mut self) {
        let Account { rules, settings, phases, .. } = self.account;
        for (path, why) in &rules.unreadable {
            let hint = "Correct the rule's header. A file that is no rule needs a name that starts with `_`.";
            self.of_rules.push(why.problem(CHECK, path, hint));
        }
        if settings.phases.is_empty() {
            let message = "[conformance] names no phase, so it checks nothing";
            let hint = "Add [conformance.phases.NAME], with a manifest and a floor.";
            self.of_rules.push(gap(message, hint).at(policy::FILE, None));
        }
        let shortfalls =
            phases.iter().filter_map(|it| rules.shortfall(&it.name, it.floor, &settings.rules));
        self.of_rules.extend(shortfalls.map(|(cause, fix)| gap(cause, fix).at(policy::FILE, None)));
    }

    /// The rows of a phase, if its manifest has exactly one table of them.
    fn rows(&mut self, phase: &'a Phase) -> Option<&'a [Row]> {
        let Phase { name, path, .. } = phase;
        let shape = "Under one `## Rule conformance` heading, give each rule a row: | RULE | STATUS | EVIDENCE |";
        let unreadable = |why: &Unreadable| why.problem(CHECK, path, shape);
        let problem = match &phase.manifest {
            None => {
                gap(format!("{path}, the manifest of {name}, is missing"), shape).at(path, None)
            }
            Some(Err(why)) => unreadable(why),
            Some(Ok(manifest)) => match manifest.sections[..] {
                [] => {
                    gap(format!("{path} has no \"Rule conformance\" section"), shape).at(path, None)
                }
                [_] => {
                    self.of_rows.extend(manifest.unreadable.iter().map(unreadable));
                    return Some(&manifest.rows);
                }
                [_, second, ..] => {
                    gap(format!("{path} has more than one \"Rule conformance\" section"), shape)
                        .at(path, second)
                }
            },
        };
        self.of_rows.push(problem);
        None
    }

    fn phase(&mut self, phase: &'a Phase) {
        let (facts, account) = (self.facts, self.account);
        let demanded: Vec<(&String, &Rule)> = account.rules.demanded_in(&phase.name).collect();
        let Some(rows) = self.rows(phase) else {
            *self.tally.entry("open").or_default() += demanded.len();
            return;
        };
        let mut by_slug: BTreeMap<&str, Vec<&Row>> = BTreeMap::new();
        for row in rows {
            by_slug.entry(&row.slug).or_default().push(row);
        }
        let judge = Judge { facts, account, phase, tests: &self.input.evidence.tests };
        let rows_of = |slug: &str| by_slug.get(slug).map_or(&[][..], Vec::as_slice);
        let settle = |&(slug, rule): &(&String, &Rule)| match rows_of(slug) {
            [] => Err(Fault::new(
                "it has no row",
                "Add one, as applied, deviated or n/a, with its evidence.",
            )),
            [row] => judge.row(row, rule).map(|grounds| (*row, grounds)),
            _ => Err(Fault::new("it has more than one row", "Keep one.")),
        };
        let outcomes: Vec<_> = demanded.par_iter().map(settle).collect();
        let mut idle = 0;
        for (&(slug, rule), outcome) in demanded.iter().zip(outcomes) {
            let end = match outcome {
                Ok((row, grounds)) => self.accounted(phase, row, rule, &grounds),
                Err(fault) => self.unaccounted(phase, slug, rows_of(slug), &fault),
            };
            idle += usize::from(matches!(end, "n/a" | "excepted"));
            *self.tally.entry(end).or_default() += 1;
        }
        if idle > 0 && idle == demanded.len() {
            let message = format!(
                "every rule of {} is n/a or excepted, so the phase checks nothing",
                phase.name
            );
            let hint = "Show at least one rule applied, or have a person remove the phase from landgate.toml.";
            self.of_rows.push(gap(message, hint).at(&phase.path, None));
        }
        for row in rows {
            self.optional(&judge, row);
        }
    }

    fn exception(&self, phase: &Phase, slug: &str) -> Option<&'a Exception> {
        self.account.exceptions.iter().flatten().find(|it| it.is_for(&phase.name, slug))
    }

    fn accounted(
        &mut self,
        phase: &Phase,
        row: &'a Row,
        rule: &Rule,
        grounds: &Grounds,
    ) -> &'a str {
        let Row { slug, status, .. } = row;
        if let Some(exception) = self.exception(phase, slug) {
            self.stale(exception, "its row now holds");
        }
        let about = |cause: &str, hint| about(phase, slug, &[row], &Fault::new(cause, hint));
        if *status == Status::Applied {
            self.cites_code |= grounds.has_code;
            if let Some(kind) =
                rule.requires.as_deref().filter(|kind| !grounds.kinds.contains(kind))
            {
                let hint = "Cite evidence of that kind. A `test:` pointer counts as junit.";
                self.advise(about(&format!("the rule asks for evidence of the kind {kind}"), hint));
            }
        } else {
            let earlier = self.facts.earlier.iter().filter(|(name, _)| *name == phase.name);
            let mut earlier = earlier.flat_map(|(_, rows)| rows);
            if earlier.any(|it| it.slug == *slug && it.status == Status::Applied) {
                let cause = format!("it was applied, and is now {}", status.as_str());
                self.advise(about(&cause, "Make sure that a reviewer sees this."));
            }
        }
        status.as_str()
    }

    fn unaccounted(&mut self, phase: &Phase, slug: &str, rows: &[&Row], fault: &Fault) -> &'a str {
        let mut fault = fault.clone();
        match self.exception(phase, slug).map(|exception| exception.fault(self.facts.today)) {
            Some(None) => return "excepted",
            Some(Some(why)) => fault.cause = format!("{}, and its exception {why}", fault.cause),
            None => {}
        }
        self.of_rows.push(about(phase, slug, rows, &fault));
        "open"
    }

    /// A row that nothing demands is still read, so that it cannot mislead.
    fn optional(&mut self, judge: &Judge, row: &Row) {
        let phase = judge.phase;
        let fault = match self.account.rules.by_slug.get(&row.slug) {
            Some(rule) if rule.is_demanded_in(&phase.name) => None,
            Some(rule) => judge.row(row, rule).err(),
            None if self.will_demand(&phase.name, &row.slug) => None,
            None => {
                Some(Fault::new("there is no such rule", "Correct the name, or remove the row."))
            }
        };
        let problem = fault.map(|fault| about(phase, &row.slug, &[row], &fault));
        self.of_rows.extend(problem.map(|problem| problem.level(Level::Warn)));
    }

    fn will_demand(&self, phase: &str, slug: &str) -> bool {
        self.facts.proposed.as_ref().is_some_and(|proposed| demands(proposed, phase, slug))
    }

    fn exceptions(&mut self) {
        let account = self.account;
        if let Err(why) = &account.exceptions {
            let hint =
                "Give each [[exception]] a phase, a rule, a reason and, if you like, `expires`.";
            self.of_rows.push(why.problem(CHECK, &account.settings.exceptions, hint));
        }
        for exception in account.exceptions.iter().flatten() {
            let Exception { phase, rule, .. } = exception;
            if self.facts.options.wants(phase)
                && !demands(account, phase, rule)
                && !self.will_demand(phase, rule)
            {
                self.stale(exception, "the phase demands no such rule");
            }
        }
    }

    fn stale(&mut self, Exception { line, phase, rule, .. }: &Exception, why: &str) {
        let message = format!("the exception for {rule} in {phase} is no longer needed: {why}");
        let problem = gap(message, "Remove it, so that the gap cannot come back unseen.");
        self.of_rows.push(problem.at(&self.account.settings.exceptions, *line));
    }
}

fn demands(account: &Account, phase: &str, slug: &str) -> bool {
    account.phases.iter().any(|it| it.name.eq_ignore_ascii_case(phase))
        && account.rules.by_slug.get(slug).is_some_and(|rule| rule.is_demanded_in(phase))
}

/// The problem with one rule of a phase. An approval of it lapses when the row is edited.
fn about(phase: &Phase, slug: &str, rows: &[&Row], fault: &Fault) -> Problem {
    let message = format!("{slug} in {}: {}", phase.name, fault.cause);
    let problem = if fault.undecided {
        Problem::incomplete(CHECK, message, fault.hint)
    } else {
        let cells = rows.iter().flat_map(|row| [row.status.as_str(), &row.evidence.raw]);
        Problem::new(CHECK, Reason::ConformanceGap, cells.chain([&*message]), &message, fault.hint)
    };
    problem.at(&phase.path, rows.last().map(|row| row.line))
}
