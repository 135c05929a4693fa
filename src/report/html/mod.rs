//! One offline page for a reviewer. It has no script: links and `<details>` do all that it needs,
//! by mouse or by keyboard, and its content policy lets it load nothing.

mod changes;
mod problems;

use std::fmt::Write;

use anyhow::Result;

use super::{Report, words};
use crate::escape::html;
use crate::verdict::{Decision, Level, Mutation, Verdict};

const STYLE: &str = include_str!("style.css");
/// Lines of one run's output.
const OUTPUT_LINES: usize = 200;
/// Past this many, receipts are listed without their output.
const RECEIPT_OUTPUTS: usize = 300;

pub fn render(report: &Report) -> Result<String> {
    let verdict = report.verdict;
    let (diff, lines) = changes::render(report)?;
    let files = verdict.change.as_ref().map_or(0, |change| change.files.len());
    let sections = [
        ("problems", "Problems", verdict.problems.len(), problems::render(report, &lines)?),
        ("changes", "Changed files", files, diff),
        ("receipts", "Receipts", verdict.receipts.len(), receipts(verdict)?),
        ("requirements", "Requirements", verdict.requirements.len(), requirements(verdict)?),
    ];
    let sections: Vec<_> = sections.into_iter().filter(|&(_, _, count, _)| count > 0).collect();
    let (headline, decision) = (words::headline(verdict), words::decision(verdict));
    let partial = verdict.decision == Decision::Pass && verdict.partial;
    let tone = if partial { Decision::Undecided } else { verdict.decision };
    let mut out = String::new();
    writeln!(
        out,
        r##"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{headline} · landgate</title>
<style>{STYLE}</style>
</head>
<body>
<nav aria-label="Sections"><div><a class="brand" href="#verdict">landgate <span class="tag {tone}">{decision}</span></a>"##
    )?;
    for (id, title, count, _) in &sections {
        writeln!(out, r##"<a href="#{id}">{title} <span class="count">{count}</span></a>"##)?;
    }
    writeln!(out, "</div></nav>\n<main>")?;
    overview(&mut out, verdict, tone)?;
    for (id, title, _, body) in &sections {
        writeln!(out, "<section id=\"{id}\">\n<h2>{title}</h2>\n{body}</section>")?;
    }
    writeln!(out, "</main>")?;
    footer(&mut out, verdict)?;
    Ok(out + "</body>\n</html>\n")
}

fn overview(out: &mut String, verdict: &Verdict, tone: Decision) -> Result<()> {
    let (decision, tally) = (words::decision(verdict), words::tally(verdict));
    writeln!(
        out,
        r#"<header id="verdict" class="{tone}"><h1>{decision} <small>{tally}</small></h1>"#
    )?;
    let Some(change) = &verdict.change else { return Ok(writeln!(out, "</header>")?) };
    let (head, target) = (html(words::head_name(change)), html(&change.target));
    let scope = words::scope(verdict, change);
    writeln!(out, "<p><code>{head}</code> into <code>{target}</code>: {scope}.</p>")?;
    for caveat in words::caveats(verdict, 20) {
        writeln!(out, "<p>{}</p>", html(&caveat))?;
    }
    writeln!(
        out,
        r#"</header><div class="overview"><div class="card"><table aria-label="Checks">"#
    )?;
    for check in &verdict.checks {
        let (name, status) = (check.name, check.status);
        let own = || verdict.problems.iter().filter(|problem| problem.check == name);
        let title = own().min_by_key(|problem| problem.level).map_or_else(
            || name.to_string(),
            |first| format!(r##"<a href="#p-{}">{name}</a>"##, html(&first.id)),
        );
        let warnings = match own().filter(|problem| problem.level == Level::Warn).count() {
            0 => String::new(),
            found => format!(" {}", tag("warn", words::count(found, "warning"))),
        };
        let (badge, summary) = (tag(status, status), prose(words::check_summary(check)));
        writeln!(
            out,
            r#"<tr class="{status}"><td>{badge}</td><th scope="row">{title}</th><td>{summary}{warnings}</td></tr>"#
        )?;
    }
    writeln!(out, "</table></div>")?;
    score(out, &verdict.mutation)?;
    Ok(writeln!(out, "</div>")?)
}

fn score(out: &mut String, mutation: &Mutation) -> Result<()> {
    let Mutation { total, killed, survived, uncovered, unviable, .. } = *mutation;
    if total == 0 {
        return Ok(());
    }
    let parts = [
        ("killed", killed, "a test fails"),
        ("survived", survived, "the tests still pass"),
        ("uncovered", uncovered, "no test runs the code"),
    ];
    writeln!(out, r#"<div class="card score"><p><b>{killed}</b> of {total} mutants killed</p>"#)?;
    write!(out, r#"<div class="bar" aria-hidden="true">"#)?;
    for (status, count, _) in parts.iter().filter(|(_, count, _)| *count > 0) {
        write!(out, r#"<i class="{status}" style="flex:{count}"></i>"#)?;
    }
    writeln!(
        out,
        r#"</div><p class="quiet">Each is one small fault put into the change.</p><dl>"#
    )?;
    for (status, count, meaning) in
        parts.into_iter().chain([("unviable", unviable, "does not build")])
    {
        if count > 0 {
            writeln!(
                out,
                "<dt>{}</dt><dd>{meaning}</dd>",
                tag(status, format!("{count} {status}"))
            )?;
        }
    }
    Ok(writeln!(out, "</dl></div>")?)
}

fn receipts(verdict: &Verdict) -> Result<String> {
    let mut out = String::from(
        r#"<p class="quiet">Each of these tests was seen to fail on the base and to pass with the change.</p><div class="card">"#,
    );
    for (index, receipt) in verdict.receipts.iter().enumerate() {
        let (test, red, run) = (html(&receipt.test), words::red(receipt.red), &receipt.failing_run);
        let proves: Vec<String> =
            receipt.requirements.iter().map(|id| tag("approved", html(id))).collect();
        let open = if verdict.receipts.len() <= 2 { " open" } else { "" };
        let printed = if index < RECEIPT_OUTPUTS { output(&run.output) } else { String::new() };
        writeln!(
            out,
            r#"<details class="item"{open}><summary id="r-{index}"><code>{test}</code> <span class="quiet">{red}</span> {}</summary>
<div class="body"><p class="quiet">On <code>{}</code> it exited with {}. Log digest: <code>{}</code></p>{printed}</div></details>"#,
            proves.join(" "),
            html(receipt.commit.short()),
            run.exit_code,
            html(&words::clip(&run.log_digest, 16)),
        )?;
    }
    Ok(out + "</div>\n")
}

fn requirements(verdict: &Verdict) -> Result<String> {
    let mut out = String::from(
        r#"<div class="card"><table><tr><th>Status</th><th>Id</th><th>Requirement</th><th>Proved by</th></tr>"#,
    );
    for requirement in &verdict.requirements {
        let link = |test: &String| {
            let code = format!("<code>{}</code>", html(test));
            match verdict.receipts.iter().position(|receipt| receipt.test == *test) {
                Some(index) => format!(r##"<div><a href="#r-{index}">{code}</a></div>"##),
                None => format!("<div>{code}</div>"),
            }
        };
        let tests: String = requirement.tests.iter().map(link).collect();
        let status =
            if tests.is_empty() { tag("block", "unproved") } else { tag("pass", "proved") };
        let (id, text) = (html(&requirement.id), prose(&requirement.text));
        writeln!(
            out,
            r#"<tr><td>{status}</td><th scope="row">{id}</th><td>{text}</td><td>{tests}</td></tr>"#
        )?;
    }
    Ok(out + "</table></div>\n")
}

fn footer(out: &mut String, verdict: &Verdict) -> Result<()> {
    let time = words::duration(verdict.timings.total_ms);
    write!(out, r#"<footer class="quiet">landgate {} · {time}"#, html(&verdict.gate_version))?;
    if let Some(change) = &verdict.change {
        let ids = [
            ("base", change.base.short()),
            ("head", change.head.short()),
            ("candidate tree", change.candidate.short()),
        ];
        for (name, id) in ids {
            write!(out, " · {name} <code>{}</code>", html(id))?;
        }
    }
    Ok(writeln!(out, "</footer>")?)
}

/// A coloured label. Its word carries the meaning too, for readers who cannot tell the colours.
fn tag(tone: impl std::fmt::Display, markup: impl std::fmt::Display) -> String {
    format!(r#"<span class="tag {tone}">{markup}</span>"#)
}

/// A sentence whose quoted names are shown as code.
fn prose(text: &str) -> String {
    let piece =
        |(text, quoted)| if quoted { format!("<code>{}</code>", html(text)) } else { html(text) };
    words::quoted(text).into_iter().map(piece).collect()
}

fn output(text: &str) -> String {
    if text.trim().is_empty() {
        return String::new();
    }
    format!(r#"<pre class="output">{}</pre>"#, html(&words::ends(text, OUTPUT_LINES).join("\n")))
}
