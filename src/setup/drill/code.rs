//! Plants for the checks that run code. They are made from the project's own functions and tests,
//! so they need nothing of a language but its outline.

use std::collections::HashMap;

use anyhow::Result;

use super::scratch::Scratch;
use super::{Outcome, Plant, Report};
use crate::change::Role;
use crate::lang::outline::{self, ItemRole, Kind, Outline, Span};
use crate::lang::{self, Language};
use crate::path::{join, split};
use crate::policy::Policy;
use crate::verdict::{CheckName, CheckReport, CheckStatus, Problem, Reason, Verdict};

pub(super) const CHECKS: [CheckName; 4] =
    [CheckName::Tests, CheckName::Tamper, CheckName::RedGreen, CheckName::Mutation];
/// An edit may not compile, or no test may notice it. Then it is no violation, and another is tried.
const TRIES: usize = 8;
const MAX_FILES: usize = 2000;

/// A file of source or tests.
struct File {
    path: String,
    text: String,
    is_test: bool,
    language: &'static dyn Language,
    outline: Option<Outline>,
}

/// A function, or a whole file of a language with no grammar, that can be broken and copied.
struct Site<'a> {
    file: &'a File,
    name: &'a str,
    /// The place of its name, and all of it.
    spans: Option<(&'a Span, &'a Span)>,
    /// The edit that breaks it.
    damage: (Span, &'a str),
}

pub(super) fn drill(scratch: &Scratch, report: &mut Report) -> Result<()> {
    let mut files = read(scratch, &scratch.policy)?;
    if files.iter().all(|file| file.is_test) {
        // A policy that takes all code for documents has switched these checks off.
        files = read(scratch, &Policy::default())?;
    }
    if files.iter().all(|file| file.is_test) {
        let entries = scratch.git.list(&scratch.tree, &[])?;
        let source = entries.iter().find(|it| Role::of(&scratch.policy, &it.path) == Role::Source);
        let outcome = || match source {
            None => Outcome::Off("the repository has no source".to_owned()),
            Some(entry) => Outcome::unplanted(format!(
                "no runner knows the language of {}; add a [[runner]]",
                entry.path
            )),
        };
        return CHECKS.into_iter().try_for_each(|check| report(check, outcome()));
    }
    let sites = sites(&files);
    let breaks = sites.iter().map(Site::broken);
    let cheat = |broken: &Plant, verdict: &Verdict| without_failing_test(broken, verdict, &files);
    let broken =
        first_that_takes(scratch, breaks, |plant, verdict| cheat(plant, verdict).is_some())?;
    report(CheckName::Tests, outcome(scratch, broken.as_ref()))?;
    let cheat = broken.and_then(|(plant, verdict)| cheat(&plant, &verdict));
    let cheat =
        cheat.map(|plant| scratch.judge(&plant, &[CheckName::Tamper]).map(|it| (plant, it)));
    report(CheckName::Tamper, outcome(scratch, cheat.transpose()?.as_ref()))?;

    // The copy leaves the tests green, which shows that they are not simply always red.
    let is_green = |_: &Plant, verdict: &Verdict| {
        let passes =
            |it: &CheckReport| it.name == CheckName::Tests && it.status == CheckStatus::Pass;
        verdict.checks.iter().any(passes)
            && verdict.reasons.iter().all(|it| *it != Reason::CheckIncomplete)
    };
    let copied = first_that_takes(scratch, sites.iter().map(Site::copied), is_green)?;
    let claimed = copied.as_ref().map(|(plant, _)| Plant {
        check: CheckName::RedGreen,
        reason: Reason::ReceiptsNotValid,
        what: "a commit that claims a fix, and brings no test".to_owned(),
        message: "fix: the drill".to_owned(),
        trace: None,
        ..plant.clone()
    });
    let claimed =
        claimed.map(|plant| scratch.judge(&plant, &[CheckName::RedGreen]).map(|it| (plant, it)));
    report(CheckName::RedGreen, outcome(scratch, claimed.transpose()?.as_ref()))?;
    report(CheckName::Mutation, outcome(scratch, copied.as_ref()))
}

fn outcome(scratch: &Scratch, judged: Option<&(Plant, Verdict)>) -> Outcome {
    let unplanted =
        || Outcome::unplanted("no function was found whose breaking makes a test fail".to_owned());
    judged.map_or_else(unplanted, |(plant, verdict)| plant.outcome(verdict, &scratch.policy))
}

/// The first plant that is a real violation, with its verdict; failing that, the first that was tried.
fn first_that_takes(
    scratch: &Scratch,
    plants: impl Iterator<Item = Plant>,
    takes: impl Fn(&Plant, &Verdict) -> bool,
) -> Result<Option<(Plant, Verdict)>> {
    let mut first = None;
    for plant in plants.take(TRIES) {
        let verdict = scratch.judge(&plant, &[CheckName::Tests, plant.check])?;
        if takes(&plant, &verdict) {
            return Ok(Some((plant, verdict)));
        }
        first.get_or_insert((plant, verdict));
    }
    Ok(first)
}

fn read(scratch: &Scratch, policy: &Policy) -> Result<Vec<File>> {
    let (mut sources, mut tests) = (Vec::new(), Vec::new());
    for entry in scratch.git.list(&scratch.tree, &[])? {
        let Some(language) = lang::of(policy, &entry.path).filter(|_| entry.is_file()) else {
            continue;
        };
        match Role::of(policy, &entry.path) {
            Role::Source if sources.len() < MAX_FILES => sources.push((entry, language, false)),
            Role::Test if tests.len() < MAX_FILES => tests.push((entry, language, true)),
            _ => {}
        }
    }
    sources.extend(tests);
    let contents = scratch.git.read_all(sources.iter().map(|(entry, ..)| &entry.blob))?;
    let mut files = Vec::new();
    for ((entry, language, is_test), content) in sources.into_iter().zip(contents) {
        if let Some(Ok(text)) = content.map(String::from_utf8) {
            let outline = language.outline(&entry.path, &text, is_test);
            files.push(File { path: entry.path, text, is_test, language, outline });
        }
    }
    Ok(files)
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The places for plants, those that the tests most surely reach first.
fn sites(files: &[File]) -> Vec<Site<'_>> {
    let mut mentions: HashMap<&str, usize> = HashMap::new();
    let mut sites = Vec::new();
    for file in files {
        let inline =
            file.outline.iter().flat_map(|it| &it.inline_tests).map(|it| &file.text[it.clone()]);
        for text in inline.chain(file.is_test.then_some(&*file.text)) {
            let calls = text
                .split_inclusive(|c| !is_name(c))
                .filter_map(|word| word.strip_suffix(['(', '.']));
            calls.for_each(|name| *mentions.entry(name).or_default() += 1);
        }
        if !file.is_test {
            sites.extend(Site::all_in(file));
        }
    }
    let mut namesakes: HashMap<&str, usize> = HashMap::new();
    sites.iter().for_each(|site| *namesakes.entry(site.name).or_default() += 1);
    // A name such as `new` says little about which function a test calls, one mention may be
    // chance, and a great many make a slow run of failures.
    sites.sort_by_key(|site| {
        let count = mentions.get(site.name).copied().unwrap_or(0);
        (count == 0, site.spans.is_none(), namesakes[site.name] > 1, count.abs_diff(4))
    });
    sites
}

impl<'a> Site<'a> {
    fn all_in(file: &'a File) -> Vec<Self> {
        let Some(outline) = &file.outline else {
            let name = split(&file.path).1.split('.').next().unwrap_or_default();
            return vec![Self { file, name, spans: None, damage: (0..file.text.len(), "") }];
        };
        let site = |function: &'a outline::Function| {
            let ignored = outline.ignores.iter().any(|it| {
                it.covers.start < function.span.end && function.span.start < it.covers.end
            });
            let within =
                outline.spots.iter().filter(|it| outline::contains(&function.span, &it.span));
            let damages = within.filter_map(|spot| match &spot.kind {
                Kind::Body(defaults) | Kind::Value(defaults) => {
                    Some((spot.span.clone(), defaults.first()?.as_str()))
                }
                Kind::Statement(left) => Some((spot.span.clone(), left.as_str())),
                _ => None,
            });
            Some(Self {
                file,
                name: &file.text[function.name_span.clone()],
                spans: Some((&function.name_span, &function.span)),
                damage: damages.max_by_key(|(span, _)| span.len()).filter(|_| !ignored)?,
            })
        };
        let named = |it: &&outline::Function| outline::contains(&it.span, &it.name_span);
        outline.functions.iter().filter(named).filter_map(site).collect()
    }

    fn broken(&self) -> Plant {
        let File { path, text, .. } = self.file;
        let text =
            outline::replace_all(text, vec![(self.damage.0.clone(), self.damage.1.to_owned())]);
        Plant {
            check: CheckName::Tests,
            reason: Reason::TestsFailing,
            what: format!("{} broken in {path}", self.name),
            message: "Drill".to_owned(),
            files: vec![(path.clone(), Some(text))],
            trace: None,
        }
    }

    /// New code that nothing calls: a copy under another name.
    fn copied(&self) -> Plant {
        let File { path, text, .. } = self.file;
        let name = format!("{}_drill", self.name);
        let (path, text) = if let Some((name_span, span)) = self.spans {
            // From the start of its line, for the sake of `export`, `const` and indentation.
            let start = text[..span.start].rfind('\n').map_or(0, |end| end + 1);
            let (before, after) = text.split_at(span.end);
            let (head, tail) = (&text[start..name_span.start], &text[name_span.end..span.end]);
            (path.clone(), format!("{before}\n\n{head}{name}{tail}{after}"))
        } else {
            let (folder, file_name) = split(path);
            (join(folder, &file_name.replacen(self.name, &name, 1)), text.replace(self.name, &name))
        };
        Plant {
            check: CheckName::Mutation,
            reason: Reason::MutationSurvived,
            what: format!("{name} added to {path} with no test"),
            message: "Drill".to_owned(),
            files: vec![(path.clone(), Some(text))],
            trace: Some(path),
        }
    }
}

/// The breakage together with the deletion of a test that shows it, if `verdict` names one.
fn without_failing_test(broken: &Plant, verdict: &Verdict, files: &[File]) -> Option<Plant> {
    // A test that fails on the base too only warns, unless policy has lowered them all.
    let gravest = broken.problem(verdict)?.level;
    let failing =
        verdict.problems.iter().filter(|it| (it.reason, it.level) == (broken.reason, gravest));
    let mut failing = failing.filter_map(|problem| {
        Some((problem, files.iter().find(|file| Some(&file.path) == problem.path.as_ref())?))
    });
    let cut = |(problem, file): (&Problem, &File)| {
        let edited = broken.files.iter().find(|(path, _)| *path == file.path);
        let text = edited.and_then(|(_, text)| text.as_ref()).unwrap_or(&file.text);
        let items = file.language.outline(&file.path, text, file.is_test)?.items;
        let is_named = |name: &str| {
            ['`', '['].iter().any(|end| problem.message.contains(&format!("::{name}{end}")))
        };
        let test = items.iter().find(|it| it.role == ItemRole::Test && is_named(&it.name))?;
        let blank = outline::blanked(&text[test.span.clone()]);
        Some((
            file.path.clone(),
            Some(outline::replace_all(text, vec![(test.span.clone(), blank)])),
        ))
    };
    let one_test = failing.clone().find_map(cut);
    let deletion = one_test
        .or_else(|| Some((failing.find(|(_, file)| file.is_test)?.1.path.clone(), None)))?;
    Some(Plant {
        check: CheckName::Tamper,
        reason: Reason::TestsWeakened,
        what: "the same break, with a test that shows it deleted".to_owned(),
        files: broken.files.iter().cloned().chain([deletion]).collect(),
        ..broken.clone()
    })
}
