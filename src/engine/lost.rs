//! Lost kills: mutants that an edited or dropped test killed, and that no test kills now.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::bench::{self, Bench, Group, Part, Setup};
use super::edits::Edits;
use super::field::Field;
use super::files::Source;
use super::green::{Green, finished};
use super::hunt::{self, Effort, is_alive};
use super::old::weakened;
use super::plan::{Plan, Planned, Want, number};
use crate::change::Role;
use crate::evidence::{Edit, How, Outcome, Weakened};
use crate::lang::outline::{Kind, Spans, Spot, words};
use crate::lang::runner::{Case, Pick, Side};
use crate::sandbox::{Content, Overlay};
use crate::verdict::{Mutant, MutantStatus};

/// A test that reaches more code than this is judged on a sample from each function.
const MAX_MUTANTS: usize = 400;
const MAX_OWN_BUILDS: usize = 4;

pub struct LostKills<'a> {
    pub group: &'a Group<'a>,
    pub green: &'a Green<'a>,
    pub edits: &'a Edits<'a>,
    /// The old side's.
    pub overlay: &'a Overlay,
    /// The base's tests that were edited or no longer run.
    pub altered: &'a [Case],
}

/// The code that the altered tests depend on.
#[derive(Default)]
struct Reached {
    /// By path and name.
    functions: HashSet<(String, String)>,
    /// The words of those tests and functions, which name the constants that they use.
    words: HashSet<String>,
}

/// By a mutant's id, the test of the base that kills it.
type Killers = HashMap<String, String>;

impl<'a> LostKills<'a> {
    /// `killed` are the ids of mutants that the candidate's tests are already known to kill.
    pub fn find(&self, killed: &HashSet<String>) -> Result<Vec<Weakened>> {
        self.group.progress.step("finding what the base's tests caught");
        let ids: HashSet<&str> = self.altered.iter().map(|case| case.id.as_str()).collect();
        let is_altered = |case: &Case| ids.contains(case.id.as_str());
        let files: BTreeSet<String> = self.altered.iter().map(|case| case.path.clone()).collect();
        let old =
            Setup { files: Some(&files), thorough: false, ..Setup::new(Side::Old, self.overlay) };
        let (mut before, mut now) = self.plans(old, &is_altered, killed)?;
        if before.mutants.is_empty() {
            return Ok(Vec::new());
        }
        let bench = self.open(old, &mut before)?;
        let survey = |part| self.survey(part, &is_altered, &is_altered, &before);
        let fields: Vec<Field> = bench.parts().map(survey).collect::<Result<_>>()?;
        let is_met = |site| fields.iter().any(|it| !it.hunters(Some(number(site))).is_empty());
        let at_stake = ids_of(&before, |it| is_alive(it) && it.site.is_none_or(is_met));
        now.retain(|planned| at_stake.contains(&planned.mutant.id));

        let try_on_old = |now: &Plan| {
            let alive = ids_of(now, is_alive);
            let batches = hunt::batches(&before, |planned| alive.contains(&planned.mutant.id));
            for field in &fields {
                hunt::hunt(self.group, field, &mut before, &batches, Effort::Full)?;
            }
            self.hunt_by_building(old, &fields, &mut before, &batches)?;
            let mutants = before.mutants.into_iter().map(|planned| planned.mutant);
            Ok(mutants.filter_map(|mutant| Some((mutant.id, mutant.killed_by?))).collect())
        };
        let killers = self.hunt_on_candidate(&mut now, &is_altered, try_on_old)?;
        Ok(self.describe(&now, &killers))
    }

    /// The mutants of the code that the altered tests reach, for the old side and for the candidate.
    fn plans(
        &self,
        old: Setup,
        is_altered: Pick,
        killed: &HashSet<String>,
    ) -> Result<(Plan, Plan)> {
        let sources = self.sources()?;
        let under_old_tests: Vec<Arc<Source>> =
            sources.iter().map(|source| self.on_old_side(source)).collect();
        let reached = self.reached(old, &under_old_tests, is_altered)?;
        let (mut before, mut now) = (reached.plan(&under_old_tests), reached.plan(&sources));
        now.sample(MAX_OWN_BUILDS, |planned| planned.site.is_none());
        now.sample(self.group.workshop.policy.limits.max_mutants.min(MAX_MUTANTS), |_| true);
        let sampled = ids_of(&now, |planned| !killed.contains(&planned.mutant.id));
        before.retain(|planned| sampled.contains(&planned.mutant.id));
        self.group.drop_unswitchable(&mut now);
        Ok((before, now))
    }

    /// Leave in `now` the mutants that the base's tests kill, and try all the candidate's on them.
    /// Most edits keep their kills, so the changed tests have a glance before `try_on_old`.
    fn hunt_on_candidate(
        &self,
        now: &mut Plan,
        is_altered: Pick,
        try_on_old: impl FnOnce(&Plan) -> Result<Killers>,
    ) -> Result<Killers> {
        let is_heir = |case: &Case| is_altered(case) || self.edits.edit(case) != Edit::Unchanged;
        // A test that was moved or merged is in a changed file, so the others may not have to load.
        let is_near =
            |case: &Case| is_heir(case) || self.group.workshop.touched.contains(&case.path);
        let near = self.green.tests().map(|test| &test.case).filter(|case| is_near(case));
        let files: BTreeSet<String> = near.map(|case| case.path.clone()).collect();
        let nothing = Overlay::new();
        let whole = Setup { thorough: false, ..Setup::new(Side::Spare, &nothing) };
        let has_switch = |planned: &Planned| is_alive(planned) && planned.site.is_some();

        let is_worth_it = !files.is_empty() && now.mutants.iter().any(has_switch);
        let open = || self.group.open(Setup { files: Some(&files), ..whole }, now);
        let bench = is_worth_it.then(open).transpose()?;
        let parts = |pick| bench.iter().flat_map(move |bench| self.holding(bench, pick));
        // Slow tests cost a build, which waits until the base's tests have killed something.
        let (slow, quick): (Vec<Part>, _) = parts(&is_heir as Pick).partition(|&(_, _, slow)| slow);
        let survey = |part| self.survey(part, &is_heir, is_altered, now);
        let fields: Vec<Field> = quick.into_iter().map(survey).collect::<Result<_>>()?;
        for field in &fields {
            hunt::hunt(self.group, field, now, &hunt::batches(now, is_alive), Effort::Glance)?;
        }

        let killers = try_on_old(now)?;
        let is_lost =
            |planned: &Planned| is_alive(planned) && killers.contains_key(&planned.mutant.id);
        for field in &fields {
            hunt::hunt(self.group, field, now, &hunt::batches(now, is_lost), Effort::Full)?;
        }
        let mut tried: HashSet<String> = fields.iter().flat_map(passing).collect();
        tried.extend(self.hunt_further(slow, &is_heir, now, &is_lost)?);
        let is_next = |case: &Case| is_near(case) && !is_heir(case);
        tried.extend(self.hunt_further(parts(&is_next).collect(), &is_next, now, &is_lost)?);
        drop(fields);
        drop(bench);

        now.retain(is_lost);
        let is_left = |case: &Case| !tried.contains(&case.id);
        if now.mutants.iter().any(has_switch) && self.green.passing().any(|it| is_left(&it.case)) {
            let bench = self.group.open(whole, now)?;
            self.hunt_further(self.holding(&bench, &is_left), &is_left, now, &is_lost)?;
        }
        self.hunt_by_building(whole, &self.green.fields, now, &hunt::batches(now, is_alive))?;
        Ok(killers)
    }

    /// While a `wanted` mutant with a switch is left, survey the picked tests of the next of `parts`
    /// and try them. Gives the ids of those that passed.
    fn hunt_further(
        &self,
        parts: Vec<Part>,
        pick: Pick,
        plan: &mut Plan,
        wanted: &dyn Fn(&Planned) -> bool,
    ) -> Result<Vec<String>> {
        let mut tried = Vec::new();
        for part in parts {
            let batches = hunt::batches(plan, |planned| wanted(planned) && planned.site.is_some());
            if !batches.is_empty() {
                let field = self.survey(part, pick, pick, plan)?;
                hunt::hunt(self.group, &field, plan, &batches, Effort::Full)?;
                tried.extend(passing(&field));
            }
        }
        Ok(tried)
    }

    /// One entry for each test function that killed mutants which are alive in `now`.
    fn describe(&self, now: &Plan, killers: &Killers) -> Vec<Weakened> {
        let mut lost: BTreeMap<(&str, &str), (&Case, Vec<Mutant>)> = BTreeMap::new();
        for planned in now.mutants.iter().filter(|planned| is_alive(planned)) {
            let killer = killers.get(&planned.mutant.id);
            let Some(case) = self.altered.iter().find(|case| Some(&case.id) == killer) else {
                continue;
            };
            let status =
                if planned.is_open() { MutantStatus::Uncovered } else { planned.mutant.status };
            let mutant =
                Mutant { status, killed_by: Some(case.id.clone()), ..planned.mutant.clone() };
            lost.entry((&case.path, &case.name)).or_insert((case, Vec::new())).1.push(mutant);
        }
        let describe = |(case, mutants): (&Case, Vec<Mutant>)| {
            let fate = match self.green.outcomes.get(&case.id) {
                Some(Outcome::Skipped) => "is skipped",
                Some(_) => "was edited",
                None if self.edits.definition(case).is_some() => "no longer runs",
                None => "is gone",
            };
            weakened(self.edits, case, How::LostKills { fate: fate.to_owned(), mutants })
        };
        lost.into_values().map(describe).collect()
    }

    /// The candidate's source in the affected projects and in those that they use.
    fn sources(&self) -> Result<Vec<Arc<Source>>> {
        let workshop = self.group.workshop;
        let roots = self
            .group
            .projects
            .iter()
            .flat_map(|project| project.needs.iter().chain([&project.root]));
        let entries: BTreeMap<&str, _> = roots
            .flat_map(|root| workshop.sandbox.listing.under(root))
            .map(|entry| (entry.path.as_str(), entry))
            .collect();
        let name = self.group.language.dialect().name;
        let ours = |path: &str| {
            crate::lang::of(workshop.policy, path).is_some_and(|it| it.dialect().name == name)
                && Role::of(workshop.policy, path) == Role::Source
        };
        let entries: Vec<_> = entries
            .into_values()
            .filter(|entry| ours(&entry.path))
            .map(|entry| (entry, Role::Source))
            .collect();
        let sources = Source::load(workshop.git, workshop.policy, &entries)?.into_iter().flatten();
        Ok(sources
            .filter(|source| {
                source.outline.as_ref().is_some_and(|outline| outline.errors.is_empty())
            })
            .collect())
    }

    fn on_old_side(&self, source: &Arc<Source>) -> Arc<Source> {
        match self.overlay.get(&source.path) {
            Some(Content::Text(text)) => {
                Source::parse(source.language, &source.path, text.clone(), Role::Source)
            }
            _ => source.clone(),
        }
    }

    fn reached(&self, old: Setup, sources: &[Arc<Source>], is_altered: Pick) -> Result<Reached> {
        let mut reached = Reached::default();
        let texts: Vec<String> =
            self.altered.iter().filter_map(|case| self.edits.old_definition(case)).collect();
        reached.words.extend(texts.iter().flat_map(|text| words(text)).map(str::to_owned));
        let mut probes = Plan::default();
        for source in sources {
            probes.add(
                source,
                |spot, _| {
                    if matches!(spot.kind, Kind::Body(_)) { Want::Probe } else { Want::Nothing }
                },
                &HashMap::new(),
            );
        }
        self.group.drop_unswitchable(&mut probes);
        if probes.sites.iter().any(|site| site.usable) {
            let bench = self.group.open(old, &mut probes)?;
            let survey = finished(self.group, bench.survey(is_altered)?)?;
            let tests = survey.tests.iter().filter(|test| is_altered(&test.case));
            let sites: BTreeSet<u32> = tests.flat_map(|test| &test.reach.sites).copied().collect();
            for site in probes.counted(&sites) {
                reached.functions.extend(
                    site.function.clone().map(|function| (site.source.path.clone(), function)),
                );
                reached
                    .words
                    .extend(words(&site.source.text[site.slot.span.clone()]).map(str::to_owned));
            }
        }
        Ok(reached)
    }

    fn open(&self, setup: Setup, plan: &mut Plan) -> Result<Bench<'a>> {
        self.group.drop_unswitchable(plan);
        self.group.open(setup, plan)
    }

    /// The parts of a copy of the candidate that hold a picked test.
    fn holding<'b>(&self, bench: &'b Bench, pick: Pick) -> Vec<Part<'b>> {
        let holds = |&(project, _, slow): &Part| {
            let fields =
                self.green.fields.iter().filter(|it| (it.project, it.slow) == (project, slow));
            fields.flat_map(|field| &field.survey.tests).any(|test| pick(&test.case))
        };
        bench.parts().filter(holds).collect()
    }

    fn survey<'b>(
        &self,
        part: Part<'b>,
        pick: Pick,
        favoured: Pick,
        plan: &Plan,
    ) -> Result<Field<'b>>
    where
        'a: 'b,
    {
        let mut survey = finished(self.group, bench::survey(part.1, part.2, pick)?)?;
        survey.tests.retain(|test| pick(&test.case));
        Ok(Field::new(self.group, part, survey, favoured, plan))
    }

    fn hunt_by_building(
        &self,
        setup: Setup,
        fields: &[Field],
        plan: &mut Plan,
        batches: &[Vec<usize>],
    ) -> Result<()> {
        // The red run is over, so its copy is free.
        hunt::hunt_by_building(
            self.group,
            Setup { side: Side::Red, ..setup },
            fields,
            plan,
            batches,
        )
    }
}

fn passing(field: &Field) -> Vec<String> {
    field.hunters(None).into_iter().map(|test| field.survey.tests[test].case.id.clone()).collect()
}

fn ids_of(plan: &Plan, wanted: impl Fn(&Planned) -> bool) -> HashSet<String> {
    plan.mutants.iter().filter(|it| wanted(it)).map(|it| it.mutant.id.clone()).collect()
}

impl Reached {
    fn plan(&self, sources: &[Arc<Source>]) -> Plan {
        let mut plan = Plan::default();
        for source in sources {
            let Some(outline) = &source.outline else { continue };
            let exempt = Spans::new(outline.ignores.iter().map(|ignore| ignore.covers.clone()));
            let want = |spot: &Spot, function: Option<usize>| {
                let used = match function.map(|index| &outline.functions[index].name) {
                    // With no switch there is no probe either, so being named has to do.
                    Some(name) if spot.slot.is_none() => {
                        words(name).last().is_some_and(|word| self.words.contains(word))
                    }
                    Some(name) => self.functions.contains(&(source.path.clone(), name.clone())),
                    None => source
                        .constant_at(spot.span.start)
                        .is_some_and(|name| self.words.contains(name)),
                };
                if used && !exempt.cover(&spot.span) { Want::Mutants } else { Want::Nothing }
            };
            plan.add(source, want, &HashMap::new());
        }
        plan
    }
}
