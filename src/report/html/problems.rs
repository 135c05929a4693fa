//! The problems, each with its evidence.

use std::fmt::Write;

use anyhow::Result;

use super::changes::Lines;
use super::{output, prose, tag};
use crate::escape::html;
use crate::report::{Report, diff, words};
use crate::verdict::{Decision, Expectation, Mutant, Problem};

/// Problems past this many start folded.
const OPEN: usize = 12;
const MUTANTS: usize = 30;
const MUTANT_LINES: usize = 8;
const EXPECTATION_LINES: usize = 400;

pub fn render(report: &Report, lines: &Lines) -> Result<String> {
    let mut out = String::new();
    let problems = report.problems();
    for (index, problem) in problems.iter().enumerate() {
        let (level, id) = (problem.level, html(&problem.id));
        let matters = level.decision() != Decision::Pass || problems.len() <= 2;
        let open = if matters && index < OPEN { " open" } else { "" };
        let place = html(&words::problem_place(problem).unwrap_or_default());
        writeln!(
            out,
            r#"<details class="card item problem {level}"{open}><summary id="p-{id}">{} <span class="message">{}</span> <code class="quiet">{place}</code></summary><div class="body">"#,
            tag(level, level),
            prose(&problem.message),
        )?;
        body(&mut out, report, problem)?;
        write!(out, r#"<p class="quiet">{} · id <code class="copy">{id}</code>"#, problem.reason)?;
        if let Some(anchor) =
            problem.path.as_ref().and_then(|path| lines.anchor(path, problem.line))
        {
            write!(out, r##" · <a href="#{anchor}">See it in the diff</a>"##)?;
        }
        if problem.can_be_approved() {
            write!(
                out,
                r#" · To accept it, comment <code class="copy">/landgate approve {id} REASON</code>"#
            )?;
        }
        writeln!(out, "</p></div></details>")?;
    }
    Ok(out)
}

fn body(out: &mut String, report: &Report, problem: &Problem) -> Result<()> {
    let mutants = report.mutants_of(problem);
    for one in mutants.iter().take(MUTANTS) {
        mutant(out, report, one)?;
    }
    if mutants.len() > MUTANTS {
        writeln!(out, r#"<p class="quiet">And {} more.</p>"#, mutants.len() - MUTANTS)?;
    }
    if let Some(expectation) = &problem.expectation {
        side_by_side(out, expectation)?;
    } else if let Some((path, line)) = problem.path.as_ref().zip(problem.line)
        && let Some(text) = report.sources.file(path).and_then(|file| file.line(line))
        && mutants.is_empty()
    {
        writeln!(out, r#"<pre class="output">{}</pre>"#, html(&words::clip(text.trim(), 400)))?;
    }
    out.push_str(&output(problem.output.as_deref().unwrap_or_default()));
    match words::approval(problem) {
        Some(approval) => writeln!(out, "<p>{}</p>", html(&approval))?,
        None => writeln!(out, "<p><b>Next:</b> {}</p>", prose(&problem.hint))?,
    }
    Ok(())
}

/// A mutant as its line, with the edit marked inside it.
pub fn mutant(out: &mut String, report: &Report, mutant: &Mutant) -> Result<()> {
    let edit = report.sources.edit(mutant);
    let (before, after, status) = (html(&edit.before), html(&edit.after), mutant.status);
    let part = |text: &str| html(&words::head(text, MUTANT_LINES).join("\n"));
    let (original, replacement) = (part(&edit.original), part(&edit.replacement));
    let (fate, operator, id) =
        (html(&words::fate(mutant)), html(&mutant.operator), html(&mutant.id));
    writeln!(
        out,
        r#"<div class="mutant"><p>{} {fate} <span class="quiet">line {} · {operator} · <code class="copy">{id}</code></span></p><pre class="was">{before}<del>{original}</del>{after}</pre><pre class="now">{before}<ins>{replacement}</ins>{after}</pre></div>"#,
        tag(status, status),
        mutant.line,
    )?;
    Ok(())
}

fn side_by_side(out: &mut String, expectation: &Expectation) -> Result<()> {
    let [old, new] = [&expectation.old, &expectation.new].map(|it| it.as_deref().unwrap_or(""));
    let rows = diff::rows(old, new);
    let whole = rows.len() <= 16 || old == new;
    let gap = diff::Row { old: Some(0), new: Some(0), text: "⋯" };
    let rows = diff::hunks(&rows, |_| whole).join(&gap);
    let (left, right) = (expectation.old.is_some(), expectation.new.is_some());
    writeln!(
        out,
        r#"<table class="sides"><tr><th scope="col">On the base{}</th><th scope="col">With the change{}</th></tr>"#,
        if left { "" } else { ": none" },
        if right { "" } else { ": none" },
    )?;
    let shown = &rows[..rows.len().min(EXPECTATION_LINES)];
    for run in shown.chunk_by(|a, b| (a.sign() == ' ') == (b.sign() == ' ')) {
        let olds: Vec<_> = run.iter().filter(|row| row.old.is_some()).collect();
        let news: Vec<_> = run.iter().filter(|row| row.new.is_some()).collect();
        for at in 0..olds.len().max(news.len()) {
            let cell = |row: Option<&&diff::Row>| {
                let text = html(&words::clip(row.map_or("", |row| row.text), 400));
                match row.map(|row| row.sign()) {
                    Some('-') => format!(r#"<td class="was">{text}</td>"#),
                    Some('+') => format!(r#"<td class="now">{text}</td>"#),
                    _ => format!("<td>{text}</td>"),
                }
            };
            writeln!(out, "<tr>{}{}</tr>", cell(olds.get(at)), cell(news.get(at)))?;
        }
    }
    if shown.len() < rows.len() {
        writeln!(
            out,
            r#"<tr><td colspan="2">… {} more lines</td></tr>"#,
            rows.len() - shown.len()
        )?;
    }
    Ok(writeln!(out, "</table>")?)
}
