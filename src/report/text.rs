//! The verdict for a person or an agent at a terminal.

use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Element, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use anyhow::Result;

use super::{Report, diff, words};
use crate::escape::log;
use crate::verdict::{CheckStatus, Decision, Level, Mutant, MutantStatus, Problem, Verdict};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

/// How much is shown. An agent pays for every line, and a person has one screen.
#[derive(Clone, Copy)]
struct Limits {
    /// Blocking and undecided problems in full.
    failures: usize,
    /// Warnings are shown in full only when there are no more problems than this.
    few: usize,
    /// Items in a list of one line each.
    listed: usize,
    names: usize,
    mutants: usize,
    mutant_lines: usize,
    lines: usize,
}

const BRIEF: Limits =
    Limits { failures: 8, few: 3, listed: 10, names: 5, mutants: 3, mutant_lines: 4, lines: 14 };
const ALL: Limits = {
    let all = usize::MAX;
    Limits {
        failures: all,
        few: all,
        listed: all,
        names: all,
        mutants: all,
        mutant_lines: all,
        lines: all,
    }
};

pub fn render(report: &Report, all: bool) -> Result<String> {
    let limits = if all { ALL } else { BRIEF };
    let verdict = report.verdict;
    let mut out = String::new();
    checks(&mut out, verdict)?;
    receipts(&mut out, verdict, limits)?;
    let problems = report.problems();
    let failures = problems.iter().filter(|it| it.level.decision() != Decision::Pass).count();
    let in_full = if problems.len() <= limits.few { problems.len() } else { failures };
    let (full, brief) = problems.split_at(in_full.min(limits.failures));
    for problem in full {
        writeln!(out, "{}\n", snippet(report, problem, limits)?)?;
    }
    for same in brief.chunk_by(|a, b| a.level == b.level) {
        list(&mut out, same, limits)?;
    }
    for caveat in words::caveats(verdict, limits.names) {
        writeln!(out, "{BOLD}note{BOLD:#}: {}", log(&caveat))?;
    }
    out.push_str(&closing(verdict));
    if !problems.is_empty() && verdict.change.is_some() {
        writeln!(out, "{DIM}`landgate show ID` explains one problem or mutant in full.{DIM:#}")?;
    }
    Ok(out)
}

/// The line that states the decision.
pub fn closing(verdict: &Verdict) -> String {
    let partial = verdict.decision == Decision::Pass && verdict.partial;
    let style = if partial { YELLOW.bold() } else { colour(verdict.decision) };
    let decision = words::decision(verdict);
    if verdict.change.is_none() {
        return format!("{style}{decision}{style:#}: nothing was judged\n");
    }
    let (tally, time) = (words::tally(verdict), words::duration(verdict.timings.total_ms));
    format!("{style}{decision}{style:#}: {tally} {DIM}({time}){DIM:#}\n")
}

pub fn colour(decision: Decision) -> Style {
    match decision {
        Decision::Pass => GREEN.bold(),
        Decision::Undecided => YELLOW.bold(),
        Decision::Block => RED.bold(),
    }
}

fn level_colour(level: Level) -> Style {
    match level {
        Level::Block => RED.bold(),
        Level::Undecided | Level::Warn => YELLOW.bold(),
        Level::Approved => AnsiColor::Cyan.on_default().bold(),
    }
}

pub fn one_line(text: &str) -> String {
    log(&words::clip(&text.replace(['\r', '\n'], " "), 200))
}

fn checks(out: &mut String, verdict: &Verdict) -> Result<()> {
    let Some(change) = &verdict.change else { return Ok(()) };
    let (head, target) = (log(words::head_name(change)), log(&change.target));
    let scope = words::scope(verdict, change);
    writeln!(out, "{BOLD}{head}{BOLD:#} into {BOLD}{target}{BOLD:#}: {scope}\n")?;
    for check in &verdict.checks {
        let (style, rest) = match check.status {
            CheckStatus::Pass => (colour(Decision::Pass), Style::new()),
            CheckStatus::Block => (colour(Decision::Block), Style::new()),
            CheckStatus::Undecided => (colour(Decision::Undecided), Style::new()),
            CheckStatus::Skipped => (DIM, DIM),
        };
        let own = verdict.problems.iter().filter(|it| it.check == check.name);
        let warnings = match own.filter(|it| it.level == Level::Warn).count() {
            0 => String::new(),
            found => format!(" {YELLOW}({}){YELLOW:#}", words::count(found, "warning")),
        };
        let (status, name, summary) =
            (check.status, check.name, one_line(words::check_summary(check)));
        writeln!(
            out,
            "  {style}{status:<9}{style:#} {rest}{name:<13} {summary}{rest:#}{warnings}"
        )?;
    }
    Ok(writeln!(out)?)
}

fn receipts(out: &mut String, verdict: &Verdict, limits: Limits) -> Result<()> {
    if verdict.receipts.is_empty() {
        return Ok(());
    }
    writeln!(out, "{BOLD}Receipts{BOLD:#}: tests that pass only with the change")?;
    for receipt in verdict.receipts.iter().take(limits.names) {
        let proves = match &receipt.requirements[..] {
            [] => String::new(),
            ids => format!("; proves {}", one_line(&ids.join(", "))),
        };
        let (test, red) = (one_line(&receipt.test), words::red(receipt.red));
        writeln!(out, "  {test} {DIM}({red} on the base{proves}){DIM:#}")?;
    }
    more(out, verdict.receipts.len(), limits.names)
}

fn list(out: &mut String, problems: &[&Problem], limits: Limits) -> Result<()> {
    for problem in problems.iter().take(limits.listed) {
        let (level, style, id) = (problem.level, level_colour(problem.level), log(&problem.id));
        let named = problem.line.is_none()
            && problem.path.as_ref().is_some_and(|it| problem.message.contains(it));
        let place =
            words::problem_place(problem).filter(|_| !named).map(|place| one_line(&place) + ": ");
        let (place, message) = (place.unwrap_or_default(), one_line(&problem.message));
        writeln!(out, "{style}{level}{style:#} {DIM}{id}{DIM:#} {place}{message}")?;
        if let Some(approval) = words::approval(problem) {
            writeln!(out, "  {}", one_line(&approval))?;
        }
    }
    more(out, problems.len(), limits.listed)
}

/// End a list, counting what it left out.
fn more(out: &mut String, total: usize, limit: usize) -> Result<()> {
    if total > limit {
        writeln!(out, "  {DIM}and {} more: `landgate show --all`{DIM:#}", total - limit)?;
    }
    Ok(writeln!(out)?)
}

/// One problem with nothing left out.
pub fn problem(report: &Report, problem: &Problem) -> Result<String> {
    let mut out = snippet(report, problem, ALL)?;
    writeln!(out, "\n\n{}: {}.", problem.reason, words::meaning(problem.reason))?;
    if problem.can_be_approved() {
        let id = log(&problem.id);
        writeln!(out, "Only a person may accept it: `landgate approve {id} --reason TEXT`")?;
    }
    Ok(out)
}

/// One mutant, with what it takes to try it by hand.
pub fn mutant(report: &Report, mutant: &Mutant) -> String {
    let within = mutant.function.as_ref().map(|name| format!(" in `{name}`")).unwrap_or_default();
    let title = log(&format!("{} mutant{within}", mutant.operator));
    let named = report.verdict.problems.iter().filter(|it| it.mutants.contains(&mutant.id));
    let by_hand = format!(
        "replace bytes {}..{} of {} with {:?}",
        mutant.start_byte, mutant.end_byte, mutant.path, mutant.replacement
    );
    let group = annotate_snippets::Level::NOTE
        .no_name()
        .primary_title(title)
        .element(source(report, &mutant.path, Some(mutant.line)))
        .element(mutant_note(report, mutant, usize::MAX))
        .element(note("by hand", log(&by_hand)))
        .elements(named.map(|it| note("problem", one_line(&format!("{} {}", it.id, it.message)))));
    Renderer::styled().render(&[group]) + "\n"
}

fn snippet(report: &Report, problem: &Problem, limits: Limits) -> Result<String> {
    let mut elements = Vec::new();
    elements.extend(problem.path.as_ref().map(|path| source(report, path, problem.line)));
    let mutants = report.mutants_of(problem);
    let shown = mutants.iter().take(limits.mutants);
    elements.extend(shown.map(|it| mutant_note(report, it, limits.mutant_lines)));
    if mutants.len() > limits.mutants {
        let rest = words::count(mutants.len() - limits.mutants, "more mutant");
        elements.push(block(&format!("{DIM}and {rest}{DIM:#}"), &[]));
    }
    if let Some(expectation) = &problem.expectation {
        let about = match (&expectation.old, &expectation.new) {
            (old, new) if old == new => "unchanged",
            (_, None) => "- old; there is no new one",
            _ => "- old, + new",
        };
        let lines = signed(&diff::expectation(expectation, limits.lines));
        elements.push(block(&format!("{BOLD}expectation{BOLD:#}: {about}"), &lines));
    }
    if let Some(output) = problem.output.as_ref().filter(|output| !output.trim().is_empty()) {
        let mut lines = Vec::new();
        for line in words::ends(output, limits.lines) {
            lines.push(format!("{DIM}|{DIM:#} {}", log(&line)).trim_end().to_owned());
        }
        elements.push(block(&format!("{BOLD}output{BOLD:#}:"), &lines));
    }
    elements.push(match words::approval(problem) {
        Some(approval) => block(&log(&approval), &[]),
        None => note("next", log(&problem.hint)),
    });
    elements.push(note("id", log(&problem.id)));
    let mut message = String::new();
    for line in words::head(&problem.message, limits.lines) {
        writeln!(message, "{}", log(&line))?;
    }
    let title = annotate_snippets::Level::ERROR
        .with_name(problem.level.to_string())
        .primary_title(message.trim_end().to_owned())
        .id(problem.reason.to_string());
    Ok(Renderer::styled().error(level_colour(problem.level)).render(&[title.elements(elements)]))
}

/// The line with a mark under it or, where there is none to show, just the place.
fn source(report: &Report, path: &str, line: Option<usize>) -> Element<'static> {
    let text = line.and_then(|line| report.sources.file(path)?.line(line));
    let path = one_line(path);
    match (line, text.map(|text| one_line(text.trim_end()))) {
        (Some(line), Some(text)) if !text.is_empty() => {
            let code = text.len() - text.trim_start().len()..text.len();
            let mark = AnnotationKind::Primary.span(code);
            Snippet::source(text).path(path).line_start(line).annotation(mark).into()
        }
        (Some(line), _) => Origin::path(path).line(line).into(),
        (None, _) => Origin::path(path).into(),
    }
}

fn mutant_note(report: &Report, mutant: &Mutant, lines: usize) -> Element<'static> {
    let style = if mutant.status == MutantStatus::Killed { GREEN.bold() } else { BOLD };
    let (status, line) = (mutant.status, mutant.line);
    let (fate, id) = (one_line(&words::fate(mutant)), log(&mutant.id));
    let title = format!("{style}{status}{style:#}: {fate} {DIM}(line {line}, mutant {id}){DIM:#}");
    block(&title, &signed(&report.sources.edit(mutant).diff(lines)))
}

fn signed(lines: &[String]) -> Vec<String> {
    let paint = |line: &String| {
        let style = match line.chars().next() {
            Some('-') => RED,
            Some('+') => GREEN,
            _ => Style::new(),
        };
        format!("{style}{}{style:#}", log(line.trim_end()))
    };
    lines.iter().map(paint).collect()
}

/// The renderer prints notes as they are, so their text must already be escaped.
fn note(name: &'static str, text: String) -> Element<'static> {
    annotate_snippets::Level::NOTE.with_name(name).message(text).into()
}

fn block(title: &str, lines: &[String]) -> Element<'static> {
    let text = lines.iter().fold(title.to_owned(), |text, line| text + "\n  " + line);
    annotate_snippets::Level::NOTE.no_name().message(text).into()
}
