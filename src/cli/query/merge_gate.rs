//! `strength.merge-gate`: every decision at once, from what the caller claims.

use anyhow::Result;
use serde_json::{Value, json};

use super::project::Project;
use super::{burndown, claimed_findings, claimed_items, killed, not_empty, verify_receipt};
use crate::checks::coordination::undeclared;
use crate::checks::findings::{Blocker, blockers};
use crate::planning::backlog::{self, Class, Row};
use crate::planning::coordination::{Paths, Seams, clean};
use crate::planning::diff::Diff;
use crate::planning::findings;
use crate::planning::grade::SecurityCategories;
use crate::verdict::Reason;

#[derive(clap::Args)]
pub struct Claims {
    /// A name for the piece of work
    #[arg(long, value_name = "NAME", value_parser = not_empty)]
    increment: String,
    /// The requirements that it meets, with commas between
    #[arg(long, value_name = "IDS", value_parser = not_empty)]
    requirements: String,
    /// The paths that it was to stay within
    #[arg(long, value_name = "PATHS")]
    declared: String,
    /// The paths that it changed
    #[arg(long, value_name = "PATHS")]
    actual: String,
    /// The paths to test for hot seams
    #[arg(long, value_name = "PATHS")]
    files: String,
    /// How many backlog rows it opened
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    opened: String,
    /// How many backlog rows it resolved
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    resolved: String,
    /// The test that was run against a mutant
    #[arg(long, value_name = "NAME")]
    mutation_test: String,
    /// `true` if that test failed
    #[arg(long, value_name = "BOOL")]
    mutation_flipped: String,
    /// `true` if no other work touched the hot seams meanwhile
    #[arg(long, value_name = "BOOL")]
    hot_seam_serialized: Option<String>,
    /// Open findings, besides those in the store
    #[arg(long, value_name = "JSON")]
    findings: Option<String>,
    /// Open backlog items, besides those in the file
    #[arg(long, value_name = "JSON")]
    items: Option<String>,
    /// A number from the migration store; it is checked, and not spent
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    migration_number: Option<String>,
    /// Callers pass these to have evidence waived. They are accepted, and waive nothing.
    #[arg(long, aliases = ["diff-base", "audit-tier", "cross-audit"], hide = true)]
    depth: Vec<String>,
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|part| !part.is_empty())
}

/// What went wrong in gathering the inputs. A step that fails also fails its own row.
#[derive(Default)]
struct Errors(Vec<String>);

impl Errors {
    fn step<T>(&mut self, name: &str, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(format!("{name}:{error:#}"))).ok()
    }
}

pub fn decide(claims: &Claims, project: &Project) -> Value {
    let strength = &project.settings.strength;
    let mut errors = Errors::default();
    let receipts: Result<Vec<&str>> =
        list(&claims.requirements).map(|id| verify_receipt(project, id)).collect();
    let receipts = errors.step("verify-receipt", receipts).unwrap_or_default();
    let landed = coverage_landed(project, &mut errors);
    let actual: Vec<String> = list(&claims.actual).map(clean).collect();
    let strayed =
        undeclared(&Paths::new(list(&claims.declared)), actual.iter().map(String::as_str));
    let seams = Seams::of(&project.settings.coordination);
    let serialized = claims.hot_seam_serialized.as_deref() == Some("true")
        || !list(&claims.files).any(|path| seams.cover(&clean(path)));
    let rows = errors.step("burndown-check", backlog_rows(project));
    let items = errors.step("burndown-check", claimed_items(claims.items.as_deref(), strength));
    let burns_down = rows.as_ref().zip(items).is_some_and(|(rows, mut items)| {
        items.extend(rows.iter().map(|row| (row.class, row.written_age)));
        burndown(Some(&claims.opened), Some(&claims.resolved), &items, strength).is_none()
    });
    let open = errors.step("severity-route", open_blockers(claims, project));
    let none_open = |security: bool, class: Class| {
        let is_security = |it: &Blocker| matches!(it, Blocker::Security(_));
        open.as_ref().is_some_and(|open| open.iter().all(|it| is_security(it) != security))
            && rows.as_ref().is_some_and(|rows| rows.iter().all(|row| row.class != class))
    };
    if let Some(number) = &claims.migration_number {
        let fault = errors.step("consume-migration", migration_fault(number, project)).flatten();
        errors.0.extend(fault.map(|fault| format!("consume-migration:{fault}")));
    }
    let rows = [
        (
            Reason::ReceiptsNotValid,
            !receipts.is_empty() && receipts.iter().all(|it| *it == "valid"),
        ),
        (Reason::CoverageNotLanded, landed),
        (Reason::MutationSurvived, killed(&claims.mutation_test, &claims.mutation_flipped)),
        (Reason::OwnershipNotOk, strayed.is_empty()),
        (Reason::HotSeamNotSerialized, serialized),
        (Reason::BurndownNotOk, burns_down),
        (Reason::SecurityOpen, none_open(true, Class::Security)),
        (Reason::CriticalHighOpen, none_open(false, Class::Critical)),
    ];
    let mut reasons: Vec<String> =
        rows.iter().filter(|(_, ok)| !ok).map(|(it, _)| it.to_string()).collect();
    if errors.0.is_empty() {
        return json!({"decision": if reasons.is_empty() { "pass" } else { "block" }, "reasons": reasons});
    }
    reasons.push("input-verb-error".to_owned());
    json!({"decision": "block", "reasons": reasons, "errors": errors.0})
}

fn coverage_landed(project: &Project, errors: &mut Errors) -> bool {
    let store =
        project.store(project.settings.strength.coverage_store.as_str()).unwrap_or_default();
    let Some(before) = store.get("covered").and_then(Value::as_u64) else {
        errors.0.push("coverage-baseline-missing".to_owned());
        return false;
    };
    errors.step("coverage-source", project.coverage()).is_some_and(|(now, _)| now as u64 > before)
}

fn backlog_rows(project: &Project) -> Result<Vec<Row>> {
    let strength = &project.settings.strength;
    let parse = |bytes: &[u8]| backlog::parse(bytes, &SecurityCategories::of(strength))?.whole();
    project.parse(strength.backlog_path.as_str(), backlog::HINT, parse)
}

fn open_blockers(claims: &Claims, project: &Project) -> Result<Vec<Blocker>> {
    let strength = &project.settings.strength;
    let parse = |bytes: &[u8]| findings::parse_store(bytes, &SecurityCategories::of(strength));
    let stored = project.parse(strength.findings_store.as_str(), findings::HINT, parse)?;
    let claimed = claims.findings.as_deref().filter(|json| !json.trim().is_empty());
    let claimed = claimed.map(|json| claimed_findings(json, strength)).transpose()?;
    // A caller may well repeat the store's findings, and they must not add up to a cluster.
    let both = Diff::of(stored, claimed.unwrap_or_default(), &findings::KEYS);
    Ok(blockers(&both.present().chain(&both.removed).collect::<Vec<_>>(), strength))
}

fn migration_fault(number: &str, project: &Project) -> Result<Option<&'static str>> {
    let Ok(number) = number.trim().parse::<i64>() else { return Ok(Some("non-finite-number")) };
    let store = project.store(project.settings.coordination.migration_store.as_str())?;
    let is_in = |key| {
        store.get(key).and_then(Value::as_array).is_some_and(|it| it.contains(&json!(number)))
    };
    Ok(if is_in("allocated") {
        is_in("consumed").then_some("rejected-replay")
    } else {
        Some("rejected-uncentral")
    })
}
