//! `landgate query`: the `strength.*` verbs.
//!
//! They decide by the same rules as `check`, but from what the caller says and from the working
//! tree. So they store no verdict, and nothing that they print opens a merge.

mod merge_gate;
mod project;

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Exit;
use crate::checks::backlog::{grew, too_old};
use crate::checks::findings::{Blocker, blockers};
use crate::error::hinted;
use crate::planning::backlog::Class;
use crate::planning::findings::{self, Finding};
use crate::planning::grade::SecurityCategories;
use crate::planning::review::is_independent;
use crate::planning::text;
use crate::policy::planning::Strength;
use crate::sign::Authors;
use crate::terminal;
use project::Project;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    call: Call,
    /// Print the JSON on one line
    #[arg(long, global = true)]
    raw: bool,
    /// Print only this field
    #[arg(long, global = true, value_name = "FIELD")]
    pick: Option<String>,
    /// Look for the project from this folder
    #[arg(long, global = true, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
}

#[derive(clap::Subcommand)]
enum Call {
    #[command(flatten)]
    Dotted(Verb),
    /// The same verbs, with a space for the dot
    #[command(subcommand, hide = true)]
    Strength(Verb),
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Whether a judge is someone other than the author
    #[command(name = "strength.judge-check", alias = "judge-check")]
    JudgeCheck {
        /// Who wrote the work
        #[arg(long, value_name = "ID")]
        author: String,
        /// Who graded it
        #[arg(long, value_name = "ID")]
        judge: String,
    },
    /// Whether findings may go to the backlog
    #[command(name = "strength.severity-route", alias = "severity-route")]
    SeverityRoute {
        /// A list of objects with category, severity and surface
        #[arg(long, value_name = "JSON")]
        findings: String,
    },
    /// Record that a requirement's test was seen to fail
    #[command(name = "strength.receipt", alias = "receipt")]
    Receipt(Receipt),
    /// Whether a requirement has a recorded failing run
    #[command(name = "strength.verify-receipt", alias = "verify-receipt")]
    VerifyReceipt {
        /// The requirement's id
        #[arg(long, value_name = "ID", value_parser = not_empty)]
        requirement: String,
    },
    /// Whether a test caught a mutant
    #[command(name = "strength.mutation-check", alias = "mutation-check")]
    MutationCheck {
        /// The test's name
        #[arg(long, value_name = "NAME", value_parser = not_empty)]
        test: String,
        /// `true` if it failed under the mutant
        #[arg(long, value_name = "BOOL")]
        flipped: String,
        /// A requirement's id, to be echoed
        #[arg(long, value_name = "ID")]
        requirement: Option<String>,
    },
    /// Whether the backlog neither grew nor holds an aged item
    #[command(name = "strength.burndown-check", alias = "burndown-check")]
    BurndownCheck {
        /// How many rows were opened
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        opened: Option<String>,
        /// How many rows were resolved
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        resolved: Option<String>,
        /// A list of objects with a category and an age in days
        #[arg(long, value_name = "JSON")]
        items: Option<String>,
    },
    /// Count the ticked requirements
    #[command(name = "strength.coverage-source", alias = "coverage-source")]
    CoverageSource,
    /// Store the count of ticked requirements, for merge-gate to compare with
    #[command(name = "strength.coverage-baseline", alias = "coverage-baseline")]
    CoverageBaseline {
        /// Replace the stored count
        #[arg(long, required = true)]
        snapshot: bool,
    },
    /// All the decisions at once, from claims; `landgate check` observes instead
    #[command(name = "strength.merge-gate", alias = "merge-gate")]
    MergeGate(Box<merge_gate::Claims>),
}

#[derive(clap::Args)]
struct Receipt {
    /// The requirement's id
    #[arg(long, value_name = "ID", value_parser = not_empty)]
    requirement: String,
    /// The test's name
    #[arg(long, value_name = "NAME", value_parser = not_empty)]
    test: String,
    /// The exit code of the failing run
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    exit_code: i64,
    /// A digest of its output
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    log_digest: String,
    /// The commit at which it failed
    #[arg(long, value_name = "REV", value_parser = not_empty)]
    commit: String,
}

fn not_empty(value: &str) -> Result<String, &'static str> {
    if value.is_empty() { Err("it is empty") } else { Ok(value.to_owned()) }
}

/// Every other decision is a refusal.
const AFFIRMATIVE: [&str; 7] =
    ["accepted", "route-backlog", "valid", "killed", "ok", "snapshotted", "pass"];

pub fn run(args: &Args) -> Result<Exit> {
    let (Call::Dotted(verb) | Call::Strength(verb)) = &args.call;
    let answer = answer(verb, &Project::around(&args.cwd)?)?;
    let shown = match &args.pick {
        Some(field) => answer.pointer(&format!("/{}", field.replace('.', "/"))),
        None => Some(&answer),
    };
    let text = match shown {
        None => String::new(),
        Some(Value::String(text)) => terminal::plain(text),
        Some(value) if args.raw => value.to_string(),
        Some(value) => crate::escape::json(value)?.trim_end().to_owned(),
    };
    terminal::print(&format!("{text}\n"))?;
    let refused = answer["decision"].as_str().is_some_and(|it| !AFFIRMATIVE.contains(&it));
    Ok(if refused { Exit::Block } else { Exit::Pass })
}

fn answer(verb: &Verb, project: &Project) -> Result<Value> {
    let strength = &project.settings.strength;
    Ok(match verb {
        Verb::JudgeCheck { author, judge } => {
            let mailmap = text::decode(&project.read(".mailmap")?.unwrap_or_default())?;
            let accepted = is_independent(judge, &Authors::new([author.as_str()], &mailmap));
            let decision = if accepted { "accepted" } else { "rejected-self-judged" };
            json!({"decision": decision, "author_id": author, "judge_id": judge})
        }
        Verb::SeverityRoute { findings } => route(&claimed_findings(findings, strength)?, strength),
        Verb::Receipt(Receipt { requirement, test, exit_code, log_digest, commit }) => {
            let receipt = json!({
                "requirement": requirement,
                "test": test,
                "failing_run": {"exit_code": exit_code, "log_digest": log_digest},
                "commit": commit,
            });
            project.update(strength.receipt_store.as_str(), |store| {
                let receipts = store.entry("receipts").or_insert(json!({})).as_object_mut();
                receipts
                    .context("`receipts` is not an object")?
                    .insert(requirement.clone(), receipt.clone());
                Ok(())
            })?;
            receipt
        }
        Verb::VerifyReceipt { requirement } => {
            json!({"decision": verify_receipt(project, requirement)?, "requirement": requirement})
        }
        Verb::MutationCheck { test, flipped, requirement } => {
            let mut answer =
                json!({"decision": if killed(test, flipped) { "killed" } else { "survived" }});
            if let Some(requirement) = requirement {
                answer["requirement"] = json!(requirement);
            }
            answer["test"] = json!(test);
            answer
        }
        Verb::BurndownCheck { opened, resolved, items } => {
            let items = claimed_items(items.as_deref(), strength)?;
            match burndown(opened.as_deref(), resolved.as_deref(), &items, strength) {
                Some(reason) => json!({"decision": "blocked", "reason": reason}),
                None => json!({"decision": "ok"}),
            }
        }
        Verb::CoverageSource => {
            let (covered, total) = project.coverage()?;
            json!({"covered": covered, "total": total})
        }
        Verb::CoverageBaseline { .. } => {
            let (covered, _) = project.coverage()?;
            project.update(strength.coverage_store.as_str(), |store| {
                store.insert("covered".to_owned(), json!(covered));
                Ok(())
            })?;
            json!({"decision": "snapshotted", "covered": covered})
        }
        Verb::MergeGate(claims) => merge_gate::decide(claims, project),
    })
}

fn claimed_findings(json: &str, strength: &Strength) -> Result<Vec<Finding>> {
    let findings = findings::parse(json.as_bytes(), &SecurityCategories::of(strength));
    let hint = r#"Pass a list such as [{"category": "perf", "severity": "medium", "surface": "cart"}], or []."#;
    findings
        .and_then(|found| found.ok_or_else(|| text::Unreadable::new("it has no list of findings")))
        .map_err(|error| hinted(format!("cannot read --findings: {error}"), hint))
}

fn route(findings: &[Finding], strength: &Strength) -> Value {
    let routed =
        blockers(&Vec::from_iter(findings), strength).into_iter().find_map(|it| match it {
            Blocker::Security(_) => {
                Some(json!({"decision": "block", "reason": "security-never-backlog"}))
            }
            // This verb sorts findings by category. It is `merge-gate` that stops a lone HIGH.
            Blocker::Serious(_) => None,
            Blocker::Cluster { surface, members } => Some(json!({
                "decision": "synthesize-high",
                "synthesized": "HIGH",
                "surface": surface,
                "medium_count": members.len(),
            })),
        });
    routed.unwrap_or_else(|| json!({"decision": "route-backlog"}))
}

fn verify_receipt(project: &Project, requirement: &str) -> Result<&'static str> {
    let store = Value::Object(project.store(project.settings.strength.receipt_store.as_str())?);
    let receipt = &store["receipts"][requirement];
    if !receipt.is_object() {
        return Ok("missing");
    }
    let run = &receipt["failing_run"];
    let [digest, commit] =
        [&run["log_digest"], &receipt["commit"]].map(|it| it.as_str().unwrap_or("").trim());
    if run["exit_code"].as_f64().is_none_or(|code| code == 0.0)
        || digest.is_empty()
        || commit.is_empty()
    {
        return Ok("never-red");
    }
    Ok(match &project.git {
        Some(git) if git.commit(commit)?.is_none() => "fabricated-commit",
        _ => "valid",
    })
}

fn killed(test: &str, flipped: &str) -> bool {
    flipped == "true" && !test.trim().is_empty()
}

/// A backlog item's class and its age in days.
type Item = (Class, Option<u64>);

fn claimed_items(json: Option<&str>, strength: &Strength) -> Result<Vec<Item>> {
    let invalid = |cause: String| {
        let hint = r#"Pass a list such as [{"category": "correctness", "age_days": 3}]."#;
        hinted(format!("cannot read --items: {cause}"), hint)
    };
    let items =
        match text::json(json.unwrap_or("").as_bytes()).map_err(|it| invalid(it.to_string()))? {
            None => Vec::new(),
            Some(Value::Array(items)) => items,
            Some(item) => vec![item],
        };
    let categories = SecurityCategories::of(strength);
    let read = |item: &Value| {
        let age = match &item["age_days"] {
            Value::Null => Some(None),
            Value::String(age) => whole_days(age).map(Some),
            age => whole_days(&age.to_string()).map(Some),
        };
        let age = age
            .filter(|_| item.is_object())
            .ok_or_else(|| invalid(format!("`{item}` is not an item")))?;
        Ok((Class::of(item["category"].as_str().unwrap_or(""), &categories), age))
    };
    items.iter().map(read).collect()
}

/// Rounded up, since 7.5 days are more than 7.
fn whole_days(age: &str) -> Option<u64> {
    let (days, part) = age.trim().split_once('.').unwrap_or((age.trim(), "0"));
    days.parse::<u64>().ok()?.checked_add((part.parse::<u64>().ok()? > 0).into())
}

/// Why the backlog blocks, if it does.
fn burndown(
    opened: Option<&str>,
    resolved: Option<&str>,
    items: &[Item],
    strength: &Strength,
) -> Option<&'static str> {
    match [opened, resolved].map(|count| count?.trim().parse::<usize>().ok()) {
        [Some(opened), Some(resolved)] if grew(opened, resolved) => Some("net-backlog-grew"),
        [Some(_), Some(_)] => {
            items.iter().any(|&(class, age)| too_old(class, age, strength)).then_some("aged-item")
        }
        _ => Some("missing-inputs"),
    }
}
