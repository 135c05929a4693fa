//! The diff, with each line marked by its mutants and problems.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;

use anyhow::Result;

use super::{problems, prose, tag};
use crate::change::Role;
use crate::escape::html;
use crate::report::diff::{self, Row};
use crate::report::sources::Content;
use crate::report::{Report, words};
use crate::verdict::{FileReport, Mutant, MutantStatus, Problem};

/// A browser stays quick up to about this many rows.
const FILE_ROWS: usize = 5_000;
const PAGE_ROWS: usize = 30_000;
/// Files are read in batches of this many, so that a huge change is never in memory at once.
const BATCH: usize = 32;

/// The files and lines that the page shows, for links to them.
#[derive(Default)]
pub struct Lines {
    files: HashMap<String, usize>,
    marked: HashSet<(usize, usize)>,
}

impl Lines {
    pub fn anchor(&self, path: &str, line: Option<usize>) -> Option<String> {
        let file = *self.files.get(path)?;
        Some(match line.filter(|&line| self.marked.contains(&(file, line))) {
            Some(line) => format!("f-{file}-{line}"),
            None => format!("f-{file}"),
        })
    }
}

/// What is said of one line.
#[derive(Default)]
struct Marks<'a> {
    mutants: Vec<&'a Mutant>,
    problems: Vec<&'a Problem>,
}

type FileMarks<'a> = BTreeMap<usize, Marks<'a>>;

struct Page<'r, 'a> {
    report: &'r Report<'a>,
    out: String,
    lines: Lines,
    rows_left: usize,
}

pub fn render(report: &Report) -> Result<(String, Lines)> {
    let mut page =
        Page { report, out: String::new(), lines: Lines::default(), rows_left: PAGE_ROWS };
    let Some(change) = &report.verdict.change else { return Ok((page.out, page.lines)) };
    let mut marks: HashMap<&str, FileMarks> = HashMap::new();
    for mutant in &report.verdict.mutation.mutants {
        if mutant.status != MutantStatus::Unviable {
            marks
                .entry(&mutant.path)
                .or_default()
                .entry(mutant.line)
                .or_default()
                .mutants
                .push(mutant);
        }
    }
    for problem in &report.verdict.problems {
        if let Some((path, line)) = problem.path.as_ref().zip(problem.line) {
            marks.entry(path).or_default().entry(line).or_default().problems.push(problem);
        }
    }
    if !marks.is_empty() {
        writeln!(
            page.out,
            r#"<p class="quiet">Open a marked line to see its mutants and problems.</p>"#
        )?;
    }
    let mut files: Vec<&FileReport> = change.files.iter().collect();
    let order = [Role::Policy, Role::Source, Role::Test, Role::Harness];
    files.sort_by_key(|file| {
        order.iter().position(|&role| role == file.role).unwrap_or(order.len())
    });
    let (available, none) = (report.sources.available(), FileMarks::new());
    for batch in files.chunks(BATCH) {
        let wanted = if available && page.rows_left > 0 { batch } else { &[] };
        let mut sides = report.sources.sides(wanted).into_iter();
        for file in batch {
            let texts = match sides.next() {
                None if available => Err("The page is full."),
                None => Err("The judged trees are not in this repository."),
                // A stray `.env` or key file must not travel in a report that gets passed around.
                Some(_) if file.role == Role::Other && change.uncommitted.contains(&file.path) => {
                    Err("It is uncommitted and is not code, so its content is left out.")
                }
                Some(sides) => texts(sides),
            };
            page.file(file, marks.get(file.path.as_str()).unwrap_or(&none), &texts)?;
        }
    }
    Ok((page.out, page.lines))
}

/// Both versions of a file, or why they are not shown.
fn texts(sides: [Option<Content>; 2]) -> Result<[String; 2], &'static str> {
    let [old, new] = sides.map(|side| match side {
        None => Ok(String::new()),
        Some(Content::Text(file)) => Ok(file.text().trim_start_matches('\u{feff}').to_owned()),
        Some(Content::Binary) => Err("It is a binary file."),
        Some(Content::TooLarge) => Err("It is too large to show."),
    });
    Ok([old?, new?])
}

impl Page<'_, '_> {
    fn file(
        &mut self,
        file: &FileReport,
        marks: &FileMarks,
        texts: &Result<[String; 2], &str>,
    ) -> Result<()> {
        let index = self.lines.files.len();
        self.lines.files.insert(file.path.clone(), index);
        let rows = texts.as_ref().map(|[old, new]| diff::rows(old, new)).unwrap_or_default();
        let [added, removed] =
            ['+', '-'].map(|sign| rows.iter().filter(|row| row.sign() == sign).count());
        let mutants: Vec<&Mutant> = marks.values().flat_map(|it| &it.mutants).copied().collect();
        let long = added + removed > 300 && marks.is_empty();
        let open =
            if long || (file.role == Role::Other && marks.is_empty()) { "" } else { " open" };
        let was = file.old_path.as_ref().map(|old| format!("{} → ", html(old))).unwrap_or_default();
        writeln!(
            self.out,
            r#"<details class="card item file"{open}><summary id="f-{index}"><code>{was}<b>{}</b></code> <span class="quiet">{} · +{added} −{removed}</span> <span class="marks">{}</span></summary>"#,
            html(&file.path),
            file.role,
            tags(&mutants),
        )?;
        let hunks = diff::hunks(&rows, |row| row.new.is_some_and(|line| marks.contains_key(&line)));
        let total: usize = hunks.iter().map(|hunk| hunk.len()).sum();
        let mut room = self.rows_left.min(FILE_ROWS).min(total);
        let left_out = total - room;
        self.rows_left -= room;
        for (at, hunk) in hunks.iter().enumerate() {
            if at > 0 && room > 0 {
                writeln!(self.out, r#"<div class="gap" aria-hidden="true">⋯</div>"#)?;
            }
            for row in hunk.iter().take(room) {
                self.row(index, row, row.new.and_then(|line| marks.get(&line)))?;
                room -= 1;
            }
        }
        let note = match texts {
            Err(why) => Some((*why).to_owned()),
            Ok(_) if total == 0 => Some("No line differs.".to_owned()),
            Ok(_) => {
                (left_out > 0).then(|| format!("Not shown: {}.", words::count(left_out, "line")))
            }
        };
        if let Some(note) = note {
            writeln!(self.out, r#"<p class="gap">{note}</p>"#)?;
        }
        Ok(writeln!(self.out, "</details>")?)
    }

    fn row(&mut self, file: usize, row: &Row, marks: Option<&Marks>) -> Result<()> {
        let number = |line: Option<usize>| line.map(|line| line.to_string()).unwrap_or_default();
        let (old, new, sign) = (number(row.old), number(row.new), row.sign());
        let kind = match sign {
            '+' => "row add",
            '-' => "row cut",
            _ => "row",
        };
        let text = html(&words::clip(row.text, 1000));
        let cells = format!("<i>{old}</i><i>{new}</i><i>{sign}</i><code>{text}</code>");
        let Some((marks, line)) = marks.zip(row.new) else {
            return Ok(writeln!(self.out, r#"<div class="{kind}">{cells}</div>"#)?);
        };
        self.lines.marked.insert((file, line));
        let mut mutants = marks.mutants.clone();
        mutants.sort_by_key(|mutant| STATUSES.iter().position(|&status| status == mutant.status));
        let worst = mutants.first().map(|mutant| mutant.status.to_string());
        let gravest = marks.problems.iter().map(|problem| problem.level).min();
        let tone = worst.or(gravest.map(|level| level.to_string())).unwrap_or_default();
        let level = gravest.map(|level| tag(level, level)).unwrap_or_default();
        writeln!(
            self.out,
            r#"<details class="line {tone}"><summary class="{kind}" id="f-{file}-{line}">{cells}<span class="marks">{level}{}</span></summary><div class="notes">"#,
            tags(&mutants),
        )?;
        for problem in &marks.problems {
            let (badge, id) = (tag(problem.level, problem.level), html(&problem.id));
            writeln!(
                self.out,
                r##"<p>{badge} <a href="#p-{id}">{}</a></p>"##,
                prose(&problem.message)
            )?;
        }
        for mutant in mutants {
            problems::mutant(&mut self.out, self.report, mutant)?;
        }
        Ok(writeln!(self.out, "</div></details>")?)
    }
}

/// What a reviewer should see first comes first.
const STATUSES: [MutantStatus; 4] =
    [MutantStatus::Survived, MutantStatus::Uncovered, MutantStatus::Pending, MutantStatus::Killed];

fn tags(mutants: &[&Mutant]) -> String {
    let counted = |status: MutantStatus| {
        let count = mutants.iter().filter(|mutant| mutant.status == status).count();
        (count > 0).then(|| tag(status, format!("{count} {status}")))
    };
    STATUSES.into_iter().filter_map(counted).collect()
}
