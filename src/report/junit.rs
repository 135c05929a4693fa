//! JUnit XML: a suite for each check, with a case for the check and one for each of its problems.

use std::fmt::Write;

use anyhow::Result;

use super::{Report, words};
use crate::escape::{html, xml};
use crate::verdict::{CheckReport, CheckStatus, Level};

struct Case {
    name: String,
    path: Option<String>,
    /// The element that marks it as other than passed.
    outcome: Option<&'static str>,
    message: String,
    details: String,
}

pub fn render(report: &Report) -> Result<String> {
    let verdict = report.verdict;
    let suites: Vec<Vec<Case>> = verdict.checks.iter().map(|check| cases(report, check)).collect();
    let ms = verdict.timings.total_ms;
    let mut out = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    let all = counts(&suites.iter().flatten().collect::<Vec<_>>());
    writeln!(out, r#"<testsuites name="landgate" {all} time="{}.{:03}">"#, ms / 1000, ms % 1000)?;
    for (check, cases) in verdict.checks.iter().zip(&suites) {
        let own = counts(&cases.iter().collect::<Vec<_>>());
        let (name, skipped) = (check.name, u8::from(check.status == CheckStatus::Skipped));
        writeln!(out, r#"  <testsuite name="{name}" {own} skipped="{skipped}">"#)?;
        for case in cases {
            let file = case.path.as_ref().map(|path| format!(r#" file="{}""#, xml(path)));
            let (title, file) = (xml(&case.name), file.unwrap_or_default());
            writeln!(out, r#"    <testcase classname="landgate.{name}" name="{title}"{file}>"#)?;
            let (message, details) = (xml(&case.message), html(&case.details));
            match case.outcome {
                Some(tag) => {
                    writeln!(out, r#"      <{tag} message="{message}">{details}</{tag}>"#)?;
                }
                None => writeln!(out, "      <system-out>{details}</system-out>")?,
            }
            writeln!(out, "    </testcase>")?;
        }
        writeln!(out, "  </testsuite>")?;
    }
    Ok(out + "</testsuites>\n")
}

fn cases(report: &Report, check: &CheckReport) -> Vec<Case> {
    let summary = words::check_summary(check).to_owned();
    let mut cases = vec![Case {
        name: check.name.to_string(),
        path: None,
        outcome: match check.status {
            CheckStatus::Pass => None,
            CheckStatus::Block => Some("failure"),
            CheckStatus::Undecided => Some("error"),
            CheckStatus::Skipped => Some("skipped"),
        },
        details: [vec![summary.clone()], words::caveats(report.verdict, 5)].concat().join("\n"),
        message: summary,
    }];
    for problem in report.problems().into_iter().filter(|it| it.check == check.name) {
        let place = words::problem_place(problem).map(|place| format!(" at {place}"));
        let place = place.unwrap_or_default();
        let output = problem.output.iter().map(|output| words::ends(output, 60).join("\n"));
        let details: Vec<String> =
            std::iter::once(words::explanation(report, problem)).chain(output).collect();
        cases.push(Case {
            // GitLab keeps only the first of two cases with one name, so the id is a part of it.
            name: format!("{}: {}{place} [{}]", problem.level, problem.reason, problem.id),
            path: problem.path.clone(),
            outcome: match problem.level {
                Level::Block => Some("failure"),
                Level::Undecided => Some("error"),
                Level::Warn | Level::Approved => None,
            },
            message: words::clip(&problem.message, 2000),
            details: details.join("\n\n"),
        });
    }
    cases
}

fn counts(cases: &[&Case]) -> String {
    let of = |tag| cases.iter().filter(|case| case.outcome == Some(tag)).count();
    format!(r#"tests="{}" failures="{}" errors="{}""#, cases.len(), of("failure"), of("error"))
}
