//! The "Rule conformance" table of a manifest.

use super::pointer::{self, Pointer};
use crate::planning::markdown::{self, Document, Inline};
use crate::planning::text::Unreadable;

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    /// The line of each "Rule conformance" heading. Rows are read only if there is exactly one.
    pub sections: Vec<usize>,
    pub rows: Vec<Row>,
    /// The lines of the section that look like rows and are none.
    pub unreadable: Vec<Unreadable>,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub line: usize,
    pub slug: String,
    pub status: Status,
    pub evidence: Inline,
    /// What the evidence cites, or why that cannot be told.
    pub pointers: Result<Vec<Pointer>, String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Applied,
    Deviated,
    NotApplicable,
    Other(String),
}

impl Status {
    fn parse(text: &str) -> Self {
        match &*text.to_lowercase() {
            "applied" => Self::Applied,
            "deviated" => Self::Deviated,
            "n/a" => Self::NotApplicable,
            other => Self::Other(other.to_owned()),
        }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Applied => "applied",
            Self::Deviated => "deviated",
            Self::NotApplicable => "n/a",
            Self::Other(text) => text,
        }
    }
}

/// The columns of the rule, the status and the evidence, unless a header names others.
const USUAL: [usize; 3] = [0, 1, 2];

impl Manifest {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let document = Document::parse(text)?;
        let is_ours = |text: &str| {
            let words = text.trim_start_matches(|c: char| !c.is_alphabetic());
            words.to_lowercase().starts_with("rule conformance")
        };
        let headings = &document.headings;
        let sections = headings.iter().filter(|it| is_ours(&it.text)).map(|it| it.line).collect();
        let mut manifest = Self { sections, ..Self::default() };
        let [start] = manifest.sections[..] else { return Ok(manifest) };
        let end = headings.iter().map(|it| it.line).find(|&line| line > start);
        let mut rows: Vec<_> = document.strays.iter().map(|row| (row, USUAL)).collect();
        for table in &document.tables {
            let columns = match ["rule", "status", "evidence"].map(|name| table.column(&[name])) {
                [Some(rule), Some(status), Some(evidence)] => [rule, status, evidence],
                _ => USUAL,
            };
            // A row with a line of dashes below it is still a row.
            let header =
                Some(&table.header).filter(|_| table.column(&["rule", "status"]).is_none());
            rows.extend(header.into_iter().chain(&table.rows).map(|row| (row, columns)));
        }
        rows.retain(|(row, _)| (start..end.unwrap_or(usize::MAX)).contains(&row.line));
        rows.sort_by_key(|(row, _)| row.line);
        for (row, columns) in rows {
            manifest.add(row, columns);
        }
        Ok(manifest)
    }

    fn add(&mut self, row: &markdown::Row, [rule, status, evidence]: [usize; 3]) {
        let slug = row.text(rule).unwrap_or_default().to_lowercase();
        if slug == "rule" || (slug.starts_with('[') && slug.ends_with(']')) {
            return;
        }
        if slug.is_empty() || row.cells.len() <= rule.max(status).max(evidence) {
            let cause = "a row needs a rule, a status and evidence";
            return self.unreadable.push(Unreadable::at(row.line, cause));
        }
        // A pipe in the evidence starts a new cell, and must not hide what follows it.
        let cells =
            (evidence..row.cells.len()).filter(|&column| column != rule && column != status);
        let cells: Vec<&str> =
            cells.map(|it| &*row.cells[it].raw).filter(|it| !it.is_empty()).collect();
        let evidence = Inline::new(&cells.join(" | "));
        let status = Status::parse(row.text(status).unwrap_or_default());
        let pointers = match status {
            Status::Applied | Status::Deviated => pointer::parse(&evidence.raw),
            _ => Ok(Vec::new()),
        };
        let slug = slug.strip_suffix(".md").unwrap_or(&slug).to_owned();
        self.rows.push(Row { line: row.line, slug, status, evidence, pointers });
    }
}

/// Whether a line is shaped like a row of any manifest, in a table or a sample.
pub fn looks_like_row(line: &str) -> bool {
    let is_status = |cell: &str| {
        let word = cell.trim_matches([' ', '\t', '`', '*', '_']).trim_start_matches("proposed:");
        !matches!(Status::parse(word), Status::Other(_))
    };
    line.matches('|').nth(1).is_some() && line.split('|').any(is_status)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: &str = "## Rule conformance\n\n| Rule | Status | Evidence |\n|---|---|---|\n| a-rule | applied | file:a.py |\n";

    fn rows(text: &str) -> Vec<String> {
        let manifest = Manifest::parse(text).unwrap();
        assert_eq!(manifest.unreadable, []);
        let show = |row: &Row| format!("{} {} {}", row.slug, row.status.as_str(), row.evidence.raw);
        manifest.rows.iter().map(show).collect()
    }

    #[test]
    fn a_table_is_read_however_it_is_typed() {
        for (old, new) in [
            ("\n", "\r\n"),
            ("## Rule conformance", "\u{feff}# Plan\n### 4. **RULE Conformance** (floor)\nA title"),
            ("a-rule | applied", "[`A-Rule`](rules/a-rule.md) | **Applied**"),
            ("a.py |", "a.py"),
            ("| a-rule", "| | | |\n| [slug] | [status] | [why] |\n\n| a-rule"),
            ("| Rule | Status | Evidence |\n|---|---|---|\n", ""),
            (
                TABLE,
                "# Rule conformance\nStatus | Evidence | Rule\n-|-|-\napplied | file:a.py | a-rule",
            ),
            (TABLE, "# Rule conformance\n| a-rule | applied | file:a.py |\n|-|-|-|\n"),
            ("a.py |\n", "a.py |\n### Notes\n| x | y |\n"),
        ] {
            assert_eq!(rows(&TABLE.replace(old, new)), ["a-rule applied file:a.py"], "{new}");
        }
    }

    #[test]
    fn a_pipe_in_the_evidence_hides_nothing() {
        let text = TABLE.replace("a.py", "a.py | file:b.py");
        assert_eq!(rows(&text), ["a-rule applied file:a.py | file:b.py"]);
    }
}
