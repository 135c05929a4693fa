//! The mutants and probes of one scratch copy.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::diff::{Edited, hunks};
use super::files::{Source, is_code_line};
use super::operators::{is_same_number, mutations, plain_spots};
use super::stream::Owners;
use crate::digest::short_id;
use crate::lang::outline::{Kind, Slot, Span, Spans, Spot};
use crate::verdict::{Mutant, MutantStatus};

/// The number of a site or a mutant in a switch is its index here plus one.
#[derive(Clone, Default)]
pub struct Plan {
    pub sites: Vec<Site>,
    pub mutants: Vec<Planned>,
}

/// A slot that holds a fork.
#[derive(Clone)]
pub struct Site {
    pub source: Arc<Source>,
    pub slot: Slot,
    pub function: Option<String>,
    /// Whether reaching it is executing the code of interest, which a loop's probe is not.
    pub counts: bool,
    /// Whether it is wanted even with no mutant, to see a function entered or to count a loop's turns.
    pub is_probe: bool,
    /// The site at the entry of its function.
    pub entry: Option<usize>,
    /// Whether it is a parameter's default, which is made once but acts only in a call.
    pub is_default: bool,
    /// False once it is known that no fork can stand there.
    pub usable: bool,
}

#[derive(Clone)]
pub struct Planned {
    pub source: Arc<Source>,
    /// The index of its site, unless it needs a build of its own.
    pub site: Option<usize>,
    pub platform_only: bool,
    /// The statement or element whose change it tests.
    pub unit: Span,
    pub mutant: Mutant,
    /// Whether its killer failed by an assertion.
    pub by_assertion: bool,
}

impl Planned {
    pub fn span(&self) -> Span {
        self.mutant.start_byte..self.mutant.end_byte
    }

    pub fn is_open(&self) -> bool {
        self.mutant.status == MutantStatus::Pending
    }
}

/// What is wanted of a spot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Want {
    Nothing,
    Probe,
    Mutants,
}

pub fn number(index: usize) -> u32 {
    u32::try_from(index + 1).unwrap_or(u32::MAX)
}

impl Plan {
    /// The mutants of changed statements, and a probe in each changed function.
    /// `exempt` is the code under ignore comments that the base has too.
    pub fn add_edited(&mut self, edited: &Edited, exempt: &Spans) {
        let Some(outline) = &edited.source.outline else { return };
        let want = |spot: &Spot, function: Option<usize>| {
            let in_changed = function.filter(|index| edited.functions.contains(index));
            let marked = match spot.kind {
                Kind::Body(_) => in_changed
                    .is_some_and(|index| edited.marks.touch(&outline.functions[index].span)),
                _ => edited.marks.touch(&spot.unit),
            };
            match spot.kind {
                _ if marked && !exempt.cover(&spot.span) => Want::Mutants,
                Kind::Body(_) if in_changed.is_some() => Want::Probe,
                _ => Want::Nothing,
            }
        };
        self.add(&edited.source, want, &edited.replaced);
    }

    /// Add what `want` asks for, given a spot and the index of its function. `replaced` is the
    /// base's text for tokens that took another's place.
    pub fn add(
        &mut self,
        source: &Arc<Source>,
        want: impl Fn(&Spot, Option<usize>) -> Want,
        replaced: &HashMap<Span, String>,
    ) {
        let Some(outline) = &source.outline else { return };
        let owners = Owners::of(outline);
        let mut sites: HashMap<&Slot, usize> = HashMap::new();
        let defaults = Spans::new(outline.defaults.iter().cloned());
        let (mut entries, mut waiting) = (HashMap::new(), Vec::new());
        let mut made = HashSet::new();
        let mut ids = Ids::default();
        let first = self.mutants.len();
        let (loops, spots): (Vec<&Spot>, Vec<&Spot>) =
            outline.spots.iter().partition(|spot| spot.kind == Kind::Loop);
        for spot in spots.into_iter().chain(loops) {
            let owner = owners.at(&spot.span);
            let function = owner.map(|index| &outline.functions[index]);
            let name = function.map(|function| function.name.clone());
            let wanted = match spot.kind {
                Kind::Loop if self.mutants.len() > first => Want::Probe,
                Kind::Loop => Want::Nothing,
                _ => want(spot, owner),
            };
            let original = &source.text[spot.span.clone()];
            let (operator, mut replacements, base) = match wanted {
                Want::Nothing => continue,
                Want::Probe => ("", Vec::new(), None),
                Want::Mutants => {
                    let (operator, replacements) =
                        mutations(&spot.kind, original, source.language.dialect(), owner.is_none());
                    (operator, replacements, base_text(spot, original, replaced))
                }
            };
            replacements.extend(base.clone());
            replacements.retain(|text| {
                !text.split_whitespace().eq(original.split_whitespace())
                    && made.insert((spot.span.clone(), text.clone()))
            });
            if replacements.is_empty() && !matches!(spot.kind, Kind::Body(_) | Kind::Loop) {
                continue;
            }
            let site = spot.slot.as_ref().map(|slot| {
                *sites.entry(slot).or_insert_with(|| {
                    let counts = spot.kind != Kind::Loop;
                    self.sites.push(Site {
                        source: source.clone(),
                        slot: slot.clone(),
                        function: name.clone(),
                        counts,
                        is_probe: false,
                        entry: None,
                        is_default: defaults.cover(&slot.span),
                        usable: true,
                    });
                    self.sites.len() - 1
                })
            });
            match (site, &spot.kind) {
                (Some(site), Kind::Body(_)) => {
                    self.sites[site].is_probe = true;
                    entries.insert(owner, site);
                }
                (Some(site), Kind::Loop) => self.sites[site].is_probe = true,
                (Some(site), _) => waiting.push((site, owner)),
                (None, _) => {}
            }
            for replacement in replacements {
                let context = function.map_or(&spot.unit, |function| &function.span);
                let mutant = Mutant {
                    operator: operator.to_owned(),
                    function: name.clone(),
                    restores_base: base.as_ref() == Some(&replacement),
                    ..ids.mutant(source, context, spot.span.clone(), replacement)
                };
                self.mutants.push(Planned {
                    source: source.clone(),
                    site,
                    platform_only: spot.platform_only,
                    unit: spot.unit.clone(),
                    mutant,
                    by_assertion: false,
                });
            }
        }
        for (site, function) in waiting {
            self.sites[site].entry = entries.get(&function).copied();
        }
        self.mutants[first..].sort_by_key(|planned| planned.mutant.start_byte);
    }

    /// For text without a grammar: one mutant for each hunk, which puts the base's lines back. Taking
    /// new lines away shows only that they are used, so their operators and numbers are mutated too.
    pub fn add_hunks(&mut self, old: &str, source: &Arc<Source>) {
        let [before, after] =
            [old, &source.text].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let mut ids = Ids::default();
        let code = |lines: &[&str]| {
            lines
                .iter()
                .filter(|line| is_code_line(line))
                .map(|line| line.trim().to_owned())
                .collect::<Vec<_>>()
        };
        for (gone, added) in hunks(before.iter().copied(), after.iter().copied()) {
            if code(&before[gone.clone()]) != code(&after[added.clone()]) {
                let [start, end] = [added.start, added.end]
                    .map(|line| after[..line].iter().map(|line| line.len()).sum());
                let is_new = code(&before[gone.clone()]).is_empty();
                let mut mutants =
                    vec![ids.mutant(source, &(start..end), start..end, before[gone].concat())];
                let (dialect, mut line_start) = (source.language.dialect(), start);
                for line in after[added].iter().filter(|_| is_new) {
                    for (offset, word, kind) in
                        plain_spots(line, dialect).into_iter().filter(|_| is_code_line(line))
                    {
                        let span = line_start + offset..line_start + offset + word.len();
                        let (operator, replacements) = mutations(&kind, word, dialect, false);
                        mutants.extend(replacements.into_iter().map(|text| Mutant {
                            operator: operator.to_owned(),
                            ..ids.mutant(source, &(start..end), span.clone(), text)
                        }));
                    }
                    line_start += line.len();
                }
                self.mutants.extend(mutants.into_iter().map(|mutant| Planned {
                    source: source.clone(),
                    site: None,
                    platform_only: false,
                    unit: start..end,
                    mutant,
                    by_assertion: false,
                }));
            }
        }
    }

    /// Keep at most `limit` of the mutants that `counted` accepts, taking from each function in turn.
    /// True if any was dropped.
    pub fn sample(&mut self, limit: usize, counted: impl Fn(&Planned) -> bool) -> bool {
        let mut ranked: Vec<&Mutant> =
            self.mutants.iter().filter(|it| counted(it)).map(|it| &it.mutant).collect();
        if ranked.len() <= limit {
            return false;
        }
        ranked.sort_by_key(|mutant| (!mutant.restores_base, mutant.operator != "body", &mutant.id));
        let mut taken: HashMap<(&str, Option<&String>), usize> = HashMap::new();
        let mut turns: Vec<(usize, &Mutant)> = Vec::new();
        for mutant in ranked {
            let turn = taken
                .entry((&mutant.path, mutant.function.as_ref()))
                .and_modify(|turn| *turn += 1)
                .or_default();
            turns.push((if mutant.restores_base { 0 } else { *turn }, mutant));
        }
        turns.sort_by_key(|(turn, _)| *turn);
        // However large the change, no function goes without a mutant.
        let kept = limit.max(turns.partition_point(|(turn, _)| *turn == 0));
        let dropped: HashSet<String> =
            turns[kept..].iter().map(|(_, mutant)| mutant.id.clone()).collect();
        self.mutants.retain(|planned| !dropped.contains(&planned.mutant.id));
        !dropped.is_empty()
    }

    /// Keep the mutants that `wanted` accepts, and no fork that only the others needed.
    pub fn retain(&mut self, wanted: impl Fn(&Planned) -> bool) {
        self.mutants.retain(wanted);
        let needed: HashSet<usize> = self.mutants.iter().filter_map(|it| it.site).collect();
        for (index, site) in self.sites.iter_mut().enumerate() {
            site.usable &= site.is_probe || needed.contains(&index);
        }
    }

    /// Take the fork out of a site, so that its mutants get builds of their own.
    pub fn give_up(&mut self, site: usize) {
        self.sites[site].usable = false;
        self.mutants
            .iter_mut()
            .filter(|planned| planned.site == Some(site))
            .for_each(|planned| planned.site = None);
    }

    /// The sites among `reached` that count.
    pub fn counted<'a>(
        &'a self,
        reached: impl IntoIterator<Item = &'a u32>,
    ) -> impl Iterator<Item = &'a Site> {
        reached
            .into_iter()
            .filter_map(|&site| self.sites.get((site as usize).checked_sub(1)?))
            .filter(|site| site.counts)
    }
}

/// What the base had in place of an operator or a literal.
fn base_text(spot: &Spot, original: &str, replaced: &HashMap<Span, String>) -> Option<String> {
    let token = spot.span.start..spot.span.start + original.trim_end().len();
    let base = replaced.get(&token)?;
    let fits = match spot.kind {
        Kind::Not => base.is_empty(),
        Kind::Operator | Kind::Number | Kind::Boolean | Kind::Text(_) | Kind::Fixed => {
            !base.is_empty()
        }
        _ => false,
    };
    // `starts_with(".")` and `starts_with('.')` ask the same.
    let same_text = unquoted(base).is_some_and(|text| Some(text) == unquoted(original));
    (fits && !same_text && !is_same_number(base, original)).then(|| base.clone())
}

fn unquoted(literal: &str) -> Option<&str> {
    literal.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])
}

/// Names mutants by their code and not by its place, so that an id survives a move.
#[derive(Default)]
struct Ids {
    contexts: HashMap<Span, String>,
    seen: HashMap<String, usize>,
    /// An offset and its line, from which the next line is counted.
    last: (usize, usize),
}

impl Ids {
    fn mutant(
        &mut self,
        source: &Source,
        context: &Span,
        span: Span,
        replacement: String,
    ) -> Mutant {
        let code = self
            .contexts
            .entry(context.clone())
            .or_insert_with(|| short_id(source.spelling(context)));
        let place = source
            .outline
            .as_ref()
            .map_or(0, |outline| outline.tokens_in(&(context.start..span.start)).len());
        let edit = [
            &source.path,
            code.as_str(),
            &place.to_string(),
            &source.spelling(&span).concat(),
            &replacement.split_whitespace().collect::<String>(),
        ]
        .map(str::to_owned);
        let key = short_id(edit);
        let twin = self.seen.entry(key.clone()).and_modify(|count| *count += 1).or_default();
        let (from, lines) = if self.last.0 <= span.start { self.last } else { (0, 0) };
        let line = lines + crate::lang::outline::line_at(&source.text[from..], span.start - from);
        self.last = (span.start, line - 1);
        Mutant {
            id: short_id([key, twin.to_string()]),
            path: source.path.clone(),
            line,
            start_byte: span.start,
            end_byte: span.end,
            original: source.text[span].to_owned(),
            replacement,
            operator: "hunk".to_owned(),
            function: None,
            restores_base: false,
            status: MutantStatus::Pending,
            killed_by: None,
        }
    }
}
