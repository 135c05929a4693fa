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
        let mut before = reached.plan(&under_old_tests);
        let sampled = ids_of(&now, |_| true);
        before.retain(|planned| sampled.contains(&planned.mutant.id));
        if before.mutants.is_empty() {
            return Ok(Vec::new());
        }
        let old_bench = self.open(old, &mut before)?;
        let survey = |part| self.survey(part, &is_altered, &|_| true, &before);
        let old_fields: Vec<Field> = old_bench.parts().map(survey).collect::<Result<_>>()?;
        let is_met = |site| old_fields.iter().any(|it| !it.hunters(Some(number(site))).is_empty());
        let at_stake = ids_of(&before, |it| is_alive(it) && it.site.is_none_or(is_met));
        now.retain(|planned| at_stake.contains(&planned.mutant.id));
        if now.mutants.is_empty() {
            return Ok(Vec::new());
        }

        // Most edits keep their kills, and a mutant that the edited test still kills needs no more.
        let nothing = Overlay::new();
        let spare = Setup { thorough: false, ..Setup::new(Side::Spare, &nothing) };
        let bench = self.open(spare, &mut now)?;
        let is_heir = |case: &Case| is_altered(case) || self.edits.edit(case) != Edit::Unchanged;
        let (mut fields, all) = (Vec::new(), hunt::batches(&now, |_| true));
        let mut unsurveyed = self.holding(&bench, &is_heir);
        // Slow tests cost a build, which waits until the base's tests have killed something.
        for part in unsurveyed.extract_if(.., |(_, _, slow)| !*slow) {
            fields.push(self.survey(part, &is_heir, &is_altered, &now)?);
        }
        for field in &fields {
            hunt::hunt(self.group, field, &mut now, &all, Effort::Glance)?;
        }

        let alive = ids_of(&now, is_alive);
        let batches = hunt::batches(&before, |planned| alive.contains(&planned.mutant.id));
        for field in &old_fields {
            hunt::hunt(self.group, field, &mut before, &batches, Effort::Full)?;
        }
        self.hunt_by_building(old, &old_fields, &mut before, &batches)?;
        let killers: HashMap<&String, &String> = (before.mutants.iter().map(|it| &it.mutant))
            .filter_map(|mutant| Some((&mutant.id, mutant.killed_by.as_ref()?)))
            .collect();

        let batches = hunt::batches(&now, |planned| killers.contains_key(&planned.mutant.id));
        for field in &fields {
            hunt::hunt(self.group, field, &mut now, &batches, Effort::Full)?;
        }
        // A test that was moved or merged is in a changed file, so the others may not have to run.
        let is_near =
            |case: &Case| !is_heir(case) && self.group.workshop.touched.contains(&case.path);
        let is_far = |case: &Case| !is_heir(case) && !is_near(case);
        let rest: [(Vec<Part>, Pick); 3] = [
            (unsurveyed, &is_heir),
            (self.holding(&bench, &is_near), &is_near),
            (self.holding(&bench, &is_far), &is_far),
        ];
        for (part, pick) in
            rest.iter().flat_map(|(parts, pick)| parts.iter().map(move |it| (*it, *pick)))
        {
            let mut left = batches.iter().flatten().map(|&index| &now.mutants[index]);
            if left.any(|planned| is_alive(planned) && planned.site.is_some()) {
                let field = self.survey(part, pick, &is_altered, &now)?;
                hunt::hunt(self.group, &field, &mut now, &batches, Effort::Full)?;
            }
        }
        self.hunt_by_building(spare, &self.green.fields, &mut now, &batches)?;
        Ok(self.describe(&now, &killers))
    }

    /// One entry for each test function that killed mutants which are alive in `now`.
    fn describe(&self, now: &Plan, killers: &HashMap<&String, &String>) -> Vec<Weakened> {
        let mut lost: BTreeMap<(&str, &str), (&Case, Vec<Mutant>)> = BTreeMap::new();
        for planned in now.mutants.iter().filter(|planned| is_alive(planned)) {
            let killer = killers.get(&planned.mutant.id);
            let Some(case) = self.altered.iter().find(|case| Some(&&case.id) == killer) else {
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
