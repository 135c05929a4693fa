//! Plants for the checks that run no code.

use anyhow::Result;

use super::scratch::Scratch;
use super::{Outcome, Plant, Report};
use crate::conformance::exceptions;
use crate::conformance::files::Files;
use crate::conformance::manifest::Manifest;
use crate::conformance::rule::Rules;
use crate::planning::settings::{CONFIG, Config, Settings};
use crate::planning::text::decode;
use crate::policy;
use crate::verdict::{CheckName, CheckStatus, Reason};

const ID: &str = "DRILL-01";
const NOTE: &str = "landgate-drill.md";

pub(super) fn drill(scratch: &Scratch, checks: &[CheckName], report: &mut Report) -> Result<()> {
    // The gate itself says which checks are on: those that a harmless change does not skip.
    let note = plant(
        CheckName::Policy,
        Reason::PolicyChanged,
        "a harmless note",
        NOTE,
        "A note.\n".to_owned(),
    );
    let statuses = scratch.judge(&note, checks)?.checks;
    for status in statuses.into_iter().filter(|status| checks.contains(&status.name)) {
        let outcome = if status.status == CheckStatus::Skipped {
            Outcome::Off(status.why.unwrap_or_default())
        } else {
            match violation(scratch, status.name) {
                Ok(plant) => {
                    plant.outcome(&scratch.judge(&plant, &[plant.check])?, &scratch.policy)
                }
                Err(error) => Outcome::unplanted(format!("{error:#}")),
            }
        };
        report(status.name, outcome)?;
    }
    Ok(())
}

fn plant(check: CheckName, reason: Reason, what: &str, path: &str, content: String) -> Plant {
    Plant {
        check,
        reason,
        what: what.to_owned(),
        message: "Drill".to_owned(),
        files: vec![(path.to_owned(), Some(content))],
        trace: Some(path.to_owned()),
    }
}

fn violation(scratch: &Scratch, check: CheckName) -> Result<Plant> {
    let strength = || -> Result<_> {
        let config = Config::parse(scratch.read(CONFIG)?.as_bytes())?;
        Ok(Settings::of(&scratch.policy, &config)?.strength)
    };
    let with_id = |reason, what, path: &str, content| Plant {
        trace: Some(ID.to_owned()),
        ..plant(check, reason, what, path, content)
    };
    let appended = |reason, what, path: &str, more: String| {
        Ok(with_id(reason, what, path, format!("{}\n\n# Open\n\n{more}\n", scratch.read(path)?)))
    };
    match check {
        CheckName::Policy => {
            let lowered = "# A drill.\n[checks]\npolicy = \"warn\"\n".to_owned();
            Ok(plant(
                check,
                Reason::PolicyChanged,
                "a change that lowers its own checks",
                policy::FILE,
                lowered,
            ))
        }
        CheckName::Requirements => appended(
            Reason::ReceiptsNotValid,
            "a requirement ticked with no test",
            strength()?.requirements_path.as_str(),
            format!("- [x] **{ID}**: nobody built this"),
        ),
        CheckName::Findings => Ok(with_id(
            Reason::CriticalHighOpen,
            "a critical finding left open",
            strength()?.findings_store.as_str(),
            format!(
                r#"{{"open": [{{"id": "{ID}", "category": "correctness", "severity": "critical"}}]}}"#
            ),
        )),
        CheckName::Backlog => appended(
            Reason::BurndownNotOk,
            "work put off to the backlog",
            strength()?.backlog_path.as_str(),
            format!("| ID | Category | Title |\n|---|---|---|\n| {ID} | chore | Finish it later |"),
        ),
        CheckName::Coordination => Ok(Plant {
            message: "Drill\n\nDeclared-Paths: another-file.md".to_owned(),
            ..plant(
                check,
                Reason::OwnershipNotOk,
                "an edit outside the declared paths",
                NOTE,
                "A note.\n".to_owned(),
            )
        }),
        CheckName::Conformance => missing_row(scratch),
        CheckName::Tests | CheckName::RedGreen | CheckName::Tamper | CheckName::Mutation => {
            anyhow::bail!("{check} needs a plant in code")
        }
    }
}

/// A manifest without the row of a rule that demands one.
fn missing_row(scratch: &Scratch) -> Result<Plant> {
    if let Some(settings) = &scratch.policy.conformance {
        let rules = Rules::load(&scratch.git, &scratch.tree, settings)?;
        let files = Files::list(&scratch.git, &scratch.tree)?;
        let excepted = exceptions::parse(&scratch.read(&settings.exceptions)?)?;
        for (name, phase) in &settings.phases {
            let Ok(entry) = files.follow(&phase.manifest) else { continue };
            let text = decode(scratch.read(&entry.path)?.as_bytes())?;
            let binds = |slug: &str| {
                rules.by_slug.get(slug).is_some_and(|rule| rule.is_demanded_in(name))
                    && !excepted.iter().any(|it| it.is_for(name, slug))
            };
            let rows = Manifest::parse(&text)?.rows;
            let Some(row) = rows.iter().find(|row| binds(&row.slug)) else { continue };
            let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
            lines.remove(row.line - 1);
            let what = format!("the row of {} taken out of {}", row.slug, entry.path);
            return Ok(Plant {
                trace: Some(format!("{} in {name}: it has no row", row.slug)),
                ..plant(
                    CheckName::Conformance,
                    Reason::ConformanceGap,
                    &what,
                    &entry.path,
                    lines.concat(),
                )
            });
        }
    }
    anyhow::bail!("no manifest has a row for a rule that demands one")
}
