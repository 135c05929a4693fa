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
use super::plan::{Plan, Planned, Want};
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

impl<'a> LostKills<'a> {
    /// `killed` are the ids of mutants that the candidate's tests are already known to kill.
    pub fn find(&self, killed: &HashSet<String>) -> Result<Vec<Weakened>> {
        self.group.progress.step("finding what the base's tests caught");
        let ids: HashSet<&str> = self.altered.iter().map(|case| case.id.as_str()).collect();
        let is_altered = |case: &Case| ids.contains(case.id.as_str());
        let files: BTreeSet<String> = self.altered.iter().map(|case| case.path.clone()).collect();
        let old =
            Setup { files: Some(&files), thorough: false, ..Setup::new(Side::Old, self.overlay) };
        let sources = self.sources()?;
        let under_old_tests: Vec<Arc<Source>> =
            sources.iter().map(|source| self.on_old_side(source)).collect();
        let reached = self.reached(old, &under_old_tests, &is_altered)?;

        let mut now = reached.plan(&sources);
        now.sample(MAX_OWN_BUILDS, |planned| planned.site.is_none());
        now.sample(self.group.workshop.policy.limits.max_mutants.min(MAX_MUTANTS), |_| true);
        now.mutants.retain(|planned| !killed.contains(&planned.mutant.id));
        if now.mutants.is_empty() {
            return Ok(Vec::new());
        }
        let nothing = Overlay::new();
        let spare = Setup { thorough: false, ..Setup::new(Side::Spare, &nothing) };
        let bench = self.open(spare, &mut now)?;

        // Most edits keep their kills, and a mutant that the edited test still kills needs no more.
        let is_heir = |case: &Case| is_altered(case) || self.edits.edit(case) != Edit::Unchanged;
        let mut fields = Vec::new();
        self.hunt(self.holding(&bench, &is_heir), &mut now, &is_heir, &mut fields, Effort::Glance)?;

        let alive: HashSet<&String> =
            now.mutants.iter().filter(|it| is_alive(it)).map(|it| &it.mutant.id).collect();
        let mut before = reached.plan(&under_old_tests);
        before.mutants.retain(|planned| alive.contains(&planned.mutant.id));
        let killers = self.killers(old, before, &is_altered)?;

        let is_lost =
            |planned: &Planned| is_alive(planned) && killers.contains_key(&planned.mutant.id);
        for planned in now.mutants.iter_mut().filter(|planned| !is_lost(planned)) {
            // It is out of the hunt. Its number has to stay as it was built.
            planned.mutant.status = MutantStatus::Unviable;
        }
        let batches = hunt::batches(&now);
        for field in &fields {
            hunt::hunt(self.group, field, &mut now, &batches, Effort::Full)?;
        }
        // A test that was moved or merged is in a changed file, so the others may not have to run.
        for near in [true, false] {
            let touched = |case: &Case| self.group.workshop.touched.contains(&case.path);
            let pick = |case: &Case| !is_heir(case) && touched(case) == near;
            self.hunt(self.holding(&bench, &pick), &mut now, &pick, &mut fields, Effort::Full)?;
        }
        self.hunt_by_building(spare, &fields, &mut now)?;

        let mut lost: BTreeMap<(&str, &str), (&Case, Vec<Mutant>)> = BTreeMap::new();
        for planned in now.mutants.iter().filter(|planned| is_alive(planned)) {
            let killer = &killers[&planned.mutant.id];
            let Some(case) = self.altered.iter().find(|case| case.id == *killer) else { continue };
            let status =
                if planned.is_open() { MutantStatus::Uncovered } else { planned.mutant.status };
            let mutant =
                Mutant { status, killed_by: Some(killer.clone()), ..planned.mutant.clone() };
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
        Ok(lost.into_values().map(describe).collect())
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

    /// The parts of a copy of the candidate that hold a picked test. A slow part costs a build.
    fn holding<'b>(&self, bench: &'b Bench, pick: Pick) -> std::vec::IntoIter<Part<'b>> {
        let holds = |field: &Field| field.survey.tests.iter().any(|test| pick(&test.case));
        let parts = bench.parts().zip(&self.green.fields).filter(|(_, field)| holds(field));
        parts.map(|(part, _)| part).collect::<Vec<_>>().into_iter()
    }

    /// By a mutant's id, the test of the base that kills it.
    fn killers(
        &self,
        old: Setup,
        mut plan: Plan,
        is_altered: Pick,
    ) -> Result<HashMap<String, String>> {
        if !plan.mutants.is_empty() {
            let (bench, mut fields) = (self.open(old, &mut plan)?, Vec::new());
            self.hunt(bench.parts(), &mut plan, is_altered, &mut fields, Effort::Full)?;
            self.hunt_by_building(old, &fields, &mut plan)?;
        }
        let mutants = plan.mutants.into_iter().map(|planned| planned.mutant);
        Ok(mutants.filter_map(|mutant| Some((mutant.id, mutant.killed_by?))).collect())
    }

    /// While any mutant is alive, survey more of the tests that `pick` accepts, add them to
    /// `fields`, and try the mutants on them.
    fn hunt<'b>(
        &self,
        mut parts: impl Iterator<Item = Part<'b>>,
        plan: &mut Plan,
        pick: Pick,
        fields: &mut Vec<Field<'b>>,
        effort: Effort,
    ) -> Result<()>
    where
        'a: 'b,
    {
        let batches = hunt::batches(plan);
        while plan.mutants.iter().any(is_alive)
            && let Some((project, suite, slow)) = parts.next()
        {
            let mut survey = finished(self.group, bench::survey(suite, slow, pick)?)?;
            survey.tests.retain(|test| pick(&test.case));
            let field = Field::new(self.group, (project, suite, slow), survey, self.edits, plan);
            hunt::hunt(self.group, &field, plan, &batches, effort)?;
            fields.push(field);
        }
        Ok(())
    }

    fn hunt_by_building(&self, setup: Setup, fields: &[Field], plan: &mut Plan) -> Result<()> {
        // The red run is over, so its copy is free.
        let setup = Setup { side: Side::Red, ..setup };
        hunt::hunt_by_building(self.group, setup, fields, plan, &hunt::batches(plan))
    }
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
