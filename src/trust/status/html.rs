//! The status as one page, with each class's bound plotted against the thresholds.

use std::fmt::Write;

use anyhow::Result;
use jiff::Timestamp;

use super::{HEADINGS, Status};
use crate::escape::html;
use crate::trust::bound;
use crate::trust::ledger::Ledger;
use crate::trust::record::{Batch, Record};
use crate::trust::tiers::Tiers;

/// Each point costs a bound over the whole record so far.
const MAX_POINTS: usize = 60;
const WIDTH: f64 = 600.0;
const HEIGHT: f64 = 200.0;
const LINE_HEIGHT: f64 = 12.0;

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Trust tiers</title>
<style>
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .3rem .6rem; border-bottom: 1px solid #8884 }
.note { border-left: 3px solid #d9480f; padding-left: .6rem }
svg { width: 100%; font-size: 11px; fill: currentColor }
.grid { stroke: #8884 }
.threshold { stroke: #b7791f; stroke-dasharray: 5 4 }
polyline { fill: none; stroke: #2f7de1; stroke-width: 2 }
circle { fill: #2f7de1 }
</style>
<h1>Trust tiers</h1>
<p>The bound is a 95% lower confidence bound on the mean score. Each plot follows it case by case.</p>
"#;

/// The bound as it stood after some result.
struct Point {
    /// How far through the class's results it is, from 0 to 1.
    progress: f64,
    label: String,
    bound: f64,
}

pub fn page(status: &Status, ledger: &Ledger, tiers: &Tiers) -> Result<String> {
    let mut page = format!("{HEAD}<table>\n<tr><th>{}</tr>\n", HEADINGS.join("<th>"));
    for class in &status.classes {
        writeln!(page, "<tr><td>{}</tr>", class.cells().map(|cell| html(&cell)).join("<td>"))?;
    }
    page.push_str("</table>\n");
    for note in status.notes() {
        writeln!(page, r#"<p class="note">{}</p>"#, html(&note))?;
    }
    for class in status.classes.iter().filter(|class| class.cases > 0) {
        let batches: Vec<&Batch> =
            ledger.batches().filter(|batch| batch.task_class == class.task_class).collect();
        writeln!(page, "<h2>{}</h2>", html(&class.task_class))?;
        plot(&mut page, &points(&batches), tiers)?;
    }
    Ok(page + "</html>\n")
}

#[expect(clippy::cast_precision_loss, reason = "a place on a plot")]
fn points(batches: &[&Batch]) -> Vec<Point> {
    let total: usize = batches.iter().map(|batch| batch.cases.len() + batch.reverts.len()).sum();
    let step = total.div_ceil(MAX_POINTS);
    let (mut points, mut record, mut done) = (Vec::new(), Record::default(), 0);
    for batch in batches {
        let mut mark = |record: &Record| {
            done += 1;
            if done == 1 || (total - done).is_multiple_of(step) {
                let time = Timestamp::from_second(batch.recorded).unwrap_or_default();
                points.push(Point {
                    progress: (done - 1) as f64 / (total - 1).max(1) as f64,
                    label: format!("{}, case {}", time.strftime("%Y-%m-%d"), record.cases.len()),
                    bound: bound::lower(record.scores()),
                });
            }
        };
        for case in &batch.cases {
            record.add_case(case);
            mark(&record);
        }
        for revert in &batch.reverts {
            record.add_revert(revert);
            mark(&record);
        }
    }
    points
}

fn plot(page: &mut String, points: &[Point], tiers: &Tiers) -> Result<()> {
    let height = |value: f64| format!("{:.1}", HEIGHT * (1.0 - value));
    let across = |point: &Point| format!("{:.1}", WIDTH * point.progress);
    let label = "The 95% lower bound over time";
    writeln!(page, r#"<svg viewBox="-40 -12 760 244" role="img" aria-label="{label}">"#)?;
    for value in [0.0, 0.25, 0.5, 0.75, 1.0] {
        let y = height(value);
        writeln!(page, r#"<line class="grid" x2="{WIDTH}" y1="{y}" y2="{y}"/>"#)?;
        writeln!(page, r#"<text x="-8" y="{y}" dy="4" text-anchor="end">{value}</text>"#)?;
    }
    // The names of close thresholds move down, so that none covers another.
    let mut place = f64::MIN;
    for tier in tiers.ladder.iter().rev() {
        let (y, name) = (height(tier.threshold), html(&tier.name));
        place = (HEIGHT * (1.0 - tier.threshold)).max(place + LINE_HEIGHT);
        writeln!(page, r#"<line class="threshold" x2="{WIDTH}" y1="{y}" y2="{y}"/>"#)?;
        writeln!(
            page,
            r#"<text x="{WIDTH}" dx="8" y="{place:.1}" dy="4">{name} {}</text>"#,
            tier.threshold
        )?;
    }
    let line: Vec<String> =
        points.iter().map(|point| format!("{},{}", across(point), height(point.bound))).collect();
    writeln!(page, r#"<polyline points="{}"/>"#, line.join(" "))?;
    for (index, point) in points.iter().enumerate() {
        let (x, y, Point { label, bound, .. }) = (across(point), height(point.bound), point);
        writeln!(
            page,
            r#"<circle cx="{x}" cy="{y}" r="2.5"><title>{label}: {bound:.6}</title></circle>"#
        )?;
        let anchor = match index {
            0 => "start",
            _ if index + 1 == points.len() => "end",
            _ if index == points.len() / 2 => "middle",
            _ => continue,
        };
        writeln!(
            page,
            r#"<text x="{x}" y="{HEIGHT}" dy="20" text-anchor="{anchor}">{label}</text>"#
        )?;
    }
    page.push_str("</svg>\n");
    Ok(())
}
