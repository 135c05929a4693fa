//! `landgate trust`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use super::Exit;
use crate::change::Target;
use crate::disk::read_input;
use crate::error::hinted;
use crate::escape;
use crate::git::{Commit, Git};
use crate::policy::Policy;
use crate::prose::count;
use crate::terminal;
use crate::trust::cases::{self, Results};
use crate::trust::ledger::{self, Ledger, Writer};
use crate::trust::promotion::{Promotion, Standard};
use crate::trust::recommendation;
use crate::trust::record::{Batch, Record};
use crate::trust::reverts::{self, Fingerprint};
use crate::trust::status::{self, Status};
use crate::trust::tiers::{self, Tiers};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add scored cases, or a verdict of `landgate check`, to the ledger
    Record(RecordArgs),
    /// Count the recorded changes that landed and were reverted as failures
    Sync(Writing),
    /// Say whether the evidence is sufficient for a tier: exit 0 if so, 1 if not
    Verdict(VerdictArgs),
    /// Show every class with its cases, bound and tier, and what the next tier needs
    Status(StatusArgs),
    /// Test that the ledger was neither rewritten nor shortened
    Verify,
    /// Take in a remote's cases
    Fetch(Remote),
    /// Give a remote this clone's cases, and take in its own
    Push(Remote),
}

#[derive(clap::Args)]
struct RecordArgs {
    #[command(flatten)]
    class: Class,
    /// JSON Lines with `case_id`, `score` and `passed`, or a verdict in JSON; `-` is standard input
    file: PathBuf,
    /// The case that a verdict is for [default: its branch]
    #[arg(long, value_name = "ID")]
    case_id: Option<String>,
    #[command(flatten)]
    writing: Writing,
}

#[derive(clap::Args)]
struct VerdictArgs {
    #[command(flatten)]
    class: Class,
    /// The tier to judge it for
    #[arg(long, value_name = "TIER")]
    target_tier: String,
    /// How to print the verdict
    #[arg(long, value_parser = ["text", "json"], default_value = "text")]
    format: String,
    /// Also write the verdict as a recommendation
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    out: Out,
    #[command(flatten)]
    base: Base,
}

#[derive(clap::Args)]
struct StatusArgs {
    /// How to print the table; html also plots each bound over time
    #[arg(long, value_parser = ["text", "json", "html"], default_value = "text")]
    format: String,
    #[command(flatten)]
    base: Base,
}

#[derive(clap::Args)]
struct Writing {
    /// Fetch the ledger first and push it afterwards [default: origin]
    #[arg(long, value_name = "REMOTE", num_args = 0..=1, require_equals = true, default_missing_value = "origin")]
    push: Option<String>,
    #[command(flatten)]
    out: Out,
    #[command(flatten)]
    base: Base,
}

#[derive(clap::Args)]
struct Class {
    /// The kind of task, such as dependency-updates
    #[arg(long, value_name = "NAME", value_parser = class_name)]
    task_class: String,
}

#[derive(clap::Args)]
struct Out {
    /// The folder for recommendations [default: landgate/recommendations in the git directory]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Base {
    /// The branch that holds the tiers [default: the CI's target, else the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
}

#[derive(clap::Args)]
struct Remote {
    /// A remote's name or URL
    #[arg(default_value = "origin")]
    remote: String,
}

fn class_name(name: &str) -> Result<String, &'static str> {
    let name = name.trim();
    if name.is_empty() || name.len() > 200 || name.contains(char::is_control) {
        return Err("a class's name is one line of 1 to 200 bytes");
    }
    Ok(name.to_owned())
}

pub fn run(args: &Args) -> Result<Exit> {
    let git = &Git::current()?;
    match &args.command {
        Command::Record(args) => record(git, args),
        Command::Sync(args) => sync(git, args),
        Command::Verdict(args) => verdict(git, args),
        Command::Status(args) => status(git, args),
        Command::Verify => verify(git),
        Command::Fetch(Remote { remote }) => fetch(git, remote),
        Command::Push(Remote { remote }) => {
            let mut writer = Writer::open(git)?;
            push(&mut writer, remote)?;
            say(&format!("{remote} and this clone hold {}", extent(&writer.ledger)))
        }
    }
}

/// What the target branch says.
struct Rules {
    target: Target,
    policy: Policy,
    /// Absent while the target has no tiers file. Cases can be recorded before it has.
    standard: Option<Standard>,
}

impl Rules {
    fn load(git: &Git, base: &Base) -> Result<Self> {
        let target = Target::find(git, base.base.as_deref())?;
        let tree = git.tree_of(&target.tip)?;
        let policy = Policy::load(git, &tree)?;
        let standard = Tiers::load(git, &tree)?.map(|tiers| Standard::new(tiers, &policy.trust));
        Ok(Self { standard: standard.transpose()?, target, policy })
    }

    fn standard(&self) -> Result<&Standard> {
        self.standard.as_ref().ok_or_else(|| tiers::missing(&self.target.name))
    }
}

fn record(git: &Git, args: &RecordArgs) -> Result<Exit> {
    let class = &args.class.task_class;
    let mut batch = Batch::new(class);
    match read(&args.file)? {
        Results::Cases(_) if args.case_id.is_some() => {
            return Err(hinted(
                "--case-id is for a verdict, and these cases have ids",
                "Leave it out.",
            ));
        }
        Results::Cases(cases) => batch.cases = cases,
        Results::Verdict(verdict) => {
            let (case, change) = cases::of_verdict(&verdict, args.case_id.as_deref())?;
            // A rerun is no new case, but it is the last run's change that lands and can be reverted.
            batch.changes.push(Fingerprint::take(git, &case.case_id, change)?);
            batch.cases.push(case);
        }
    }
    let (given, mut new) = (batch.cases.len(), 0);
    append(git, &args.writing, |ledger, _| {
        batch.keep_news(ledger.batches());
        new = batch.cases.len();
        Ok(vec![batch])
    })?;
    say(&format!("{class}: {}, {} already counted", count(new, "new case"), given - new))
}

fn read(path: &Path) -> Result<Results> {
    let name = path.display().to_string();
    let bytes = read_input(path, cases::MAX_BYTES)
        .map_err(|error| hinted(format!("{error:#}"), "Name a file of cases or a verdict."))?;
    if bytes.len() > cases::MAX_BYTES {
        return Err(hinted(format!("{name} is larger than 256 MiB"), "Record it in parts."));
    }
    cases::parse(if name == "-" { "standard input" } else { &name }, &bytes)
}

fn sync(git: &Git, args: &Writing) -> Result<Exit> {
    if git.shallow {
        return Err(hinted(
            "this clone is shallow, so reverts in the missing history would go uncounted",
            "Run `git fetch --unshallow`.",
        ));
    }
    let mut lines = Vec::new();
    append(git, args, |ledger, target| {
        let found = reverts::find(git, target, &ledger.batches().collect::<Vec<_>>())?;
        for Batch { task_class, reverts, .. } in &found {
            lines.extend(reverts.iter().map(|it| {
                format!(
                    "{task_class}: {} was reverted by {}, and counts as failed",
                    it.case_id,
                    it.by.short()
                )
            }));
        }
        Ok(found)
    })?;
    say(&if lines.is_empty() {
        "no new revert of a recorded change".to_owned()
    } else {
        lines.join("\n")
    })
}

/// Add the batches that `make` gives for the ledger and the target's tip, and recommend what they call for.
fn append(
    git: &Git,
    args: &Writing,
    make: impl FnOnce(&Ledger, &Commit) -> Result<Vec<Batch>>,
) -> Result<()> {
    let rules = Rules::load(git, &args.base)?;
    let mut writer = Writer::open(git)?;
    if let Some(remote) = &args.push {
        // The cases are kept even if the remote is down. The push then reports it.
        let _ = writer.fetch(remote);
    }
    let batches = make(&writer.ledger, &rules.target.tip)?.into_iter().filter(|it| !it.is_empty());
    let added: Vec<Commit> = batches.map(|batch| writer.append(batch)).collect::<Result<_>>()?;
    let pushed = args.push.as_ref().map_or(Ok(()), |remote| push(&mut writer, remote));
    // After the push, so that of writers racing past a threshold exactly one sees the crossing.
    let entries = &writer.ledger.entries;
    for (place, (_, batch)) in entries.iter().enumerate().filter(|(_, it)| added.contains(&it.0)) {
        let class = &batch.task_class;
        let until = |end| Record::of(class, writer.ledger.batches().take(end));
        let news =
            rules.standard.as_ref().and_then(|it| it.news(class, &until(place), &until(place + 1)));
        if let Some(verdict) = news {
            say(&headline(&verdict))?;
            say(&recommend(git, &args.out, &verdict)?)?;
        }
    }
    pushed
}

fn push(writer: &mut Writer, remote: &str) -> Result<()> {
    if let Some(loss) = writer.push(remote)? {
        terminal::note(&escape::log(&format!(
            "warning: the ledger of {remote} is restored: {loss}"
        )));
    }
    Ok(())
}

fn fetch(git: &Git, remote: &str) -> Result<Exit> {
    let mut writer = Writer::open(git)?;
    let Some(loss) = writer.fetch(remote)? else {
        return say(&format!("this clone holds {}", extent(&writer.ledger)));
    };
    terminal::error(&hinted(
        format!("the ledger of {remote} does not verify: {loss}"),
        format!("Find out who forced it. `landgate trust push {remote}` restores what it lost."),
    ));
    Ok(Exit::Block)
}

fn verify(git: &Git) -> Result<Exit> {
    let ledger = Ledger::read(git)?;
    match ledger.fault {
        None => say(&format!("the ledger verifies: it holds {}", extent(&ledger))),
        Some(fault) => {
            terminal::error(&fault.into());
            Ok(Exit::Block)
        }
    }
}

fn extent(ledger: &Ledger) -> String {
    let results: usize = ledger.batches().map(|batch| batch.cases.len()).sum();
    let tip = ledger.tip.as_ref().map(|tip| format!(", up to {}", tip.short()));
    count(results, "result") + &tip.unwrap_or_default()
}

fn verdict(git: &Git, args: &VerdictArgs) -> Result<Exit> {
    let rules = Rules::load(git, &args.base)?;
    let standard = rules.standard()?;
    let rank = standard.tiers.rank(&args.target_tier)?;
    let (ledger, class) = (read_ledger(git)?, &args.class.task_class);
    let record = Record::of(class, ledger.batches());
    let verdict = standard.judge(class, &record, rank, ledger.fault.as_ref());
    if args.write {
        terminal::note(&escape::log(&recommend(git, &args.out, &verdict)?));
    }
    if let Some(decline) = standard.decline(class, &record) {
        terminal::note(&escape::log(&format!("warning: {decline}")));
    }
    if args.format == "json" {
        terminal::print(&escape::json(&verdict)?)?;
    } else {
        say(&format!(
            "{}\ntier held {}, lower bound {:.6}, cases {}, threshold {}\nOnly a person's edit moves a tier.",
            headline(&verdict),
            verdict.current_tier.as_deref().unwrap_or("none"),
            verdict.lower_bound_95,
            record.cases.len(),
            verdict.threshold_at_target,
        ))?;
    }
    Ok(if verdict.evidence_sufficient { Exit::Pass } else { Exit::Block })
}

fn headline(verdict: &Promotion) -> String {
    let Promotion { task_class, target_tier, .. } = verdict;
    let not = if verdict.evidence_sufficient { "" } else { "not " };
    let reasons = verdict.reasons.join("\n  - ");
    format!("{task_class}: the evidence is {not}sufficient for {target_tier}\n  - {reasons}")
}

fn recommend(git: &Git, out: &Out, verdict: &Promotion) -> Result<String> {
    let path = recommendation::write(git, out.out.as_deref(), verdict, Timestamp::now())?;
    Ok(format!("wrote {}", path.display()))
}

fn status(git: &Git, args: &StatusArgs) -> Result<Exit> {
    let rules = Rules::load(git, &args.base)?;
    let standard = rules.standard()?;
    let ledger = read_ledger(git)?;
    let status = Status::of(&ledger, standard, &rules.policy.trust);
    terminal::print(&match args.format.as_str() {
        "json" => escape::json(&status)?,
        "html" => status::html::page(&status, &ledger, &standard.tiers)?,
        _ => escape::log(&status.text()),
    })?;
    Ok(if ledger.fault.is_some() { Exit::Block } else { Exit::Pass })
}

fn read_ledger(git: &Git) -> Result<Ledger> {
    let ledger = Ledger::read(git)?;
    if ledger.tip.is_none() && ledger.fault.is_none() {
        let name = ledger::REF;
        terminal::note(&format!(
            "note: this clone has no {name}; `landgate trust fetch` brings a shared one"
        ));
    }
    Ok(ledger)
}

fn say(text: &str) -> Result<Exit> {
    terminal::print(&(escape::log(text) + "\n")).map(|()| Exit::Pass)
}
