//! Putting the gate into each agent's settings, beside whatever is there.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Map, Value, json};
use strum::IntoEnumIterator;

use super::plan::{Plan, with_line_ends_of};
use crate::error::hinted;
use crate::hook::host::{Host, starts_gate};

/// The agents that this repository or its user has settings for.
pub fn found(root: &Path) -> Vec<Host> {
    let home = std::env::home_dir();
    let is_used = |host: &Host| {
        let signs: &[&str] = match host {
            Host::Claude => &[".claude", "CLAUDE.md"],
            Host::Codex => &[".codex"],
            Host::Cursor => &[".cursor", ".cursorrules"],
            Host::Gemini => &[".gemini", "GEMINI.md"],
            Host::Copilot => {
                &[".github/hooks", ".github/copilot", ".github/copilot-instructions.md"]
            }
        };
        signs.iter().any(|sign| root.join(sign).exists())
            || home.as_ref().is_some_and(|home| home.join(format!(".{host}")).is_dir())
    };
    Host::iter().filter(is_used).collect()
}

/// A host's settings. A missing or blank file has none.
pub fn parse(host: Host, text: &str) -> Result<Value> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let parsed = if text.is_empty() { Ok(Map::new()) } else { serde_json::from_str(text) };
    parsed.map(Value::Object).map_err(|error| unusable(host, &error.to_string()))
}

pub fn install(root: &Path, host: Host, plan: &mut Plan) -> Result<()> {
    let path = root.join(host.settings());
    let old = plan.read(&path)?.unwrap_or_default();
    let mut settings = parse(host, &old)?;
    if starts_gate(&settings["hooks"][host.event()]) {
        return Ok(());
    }
    if matches!(host, Host::Cursor | Host::Copilot) && settings["version"].is_null() {
        settings["version"] = json!(1);
    }
    if !(settings["hooks"].is_null() || settings["hooks"].is_object()) {
        return Err(unusable(host, "`hooks` is not an object"));
    }
    match &mut settings["hooks"][host.event()] {
        Value::Array(entries) => entries.push(host.entry()),
        vacant @ Value::Null => *vacant = json!([host.entry()]),
        _ => return Err(unusable(host, &format!("`{}` is not a list", host.event()))),
    }
    plan.notes.extend(trust_step(host).map(str::to_owned));
    plan.write(path, render(&settings, &old)?, false)
}

pub fn uninstall(root: &Path, host: Host, plan: &mut Plan) -> Result<()> {
    let path = root.join(host.settings());
    let Some(old) = plan.read(&path)?.filter(|text| text.contains("landgate")) else {
        return Ok(());
    };
    let mut settings = parse(host, &old)?;
    if !starts_gate(&settings["hooks"]) {
        return Ok(());
    }
    if let Some(fields) = settings.as_object_mut()
        && fields.get_mut("hooks").is_some_and(strip)
    {
        fields.shift_remove("hooks");
    }
    if settings == json!({}) || settings == json!({ "version": 1 }) {
        plan.remove(path);
        return Ok(());
    }
    plan.write(path, render(&settings, &old)?, false)
}

/// What a person has to do before the host runs a new hook.
pub fn trust_step(host: Host) -> Option<&'static str> {
    match host {
        Host::Codex => Some("Codex skips a new hook until you trust it: open `/hooks` in Codex."),
        Host::Cursor => Some("Cursor runs hooks only in a trusted workspace."),
        Host::Gemini => Some("Gemini CLI runs hooks only in a trusted folder."),
        Host::Copilot => Some("Copilot CLI runs hooks only in a trusted folder."),
        Host::Claude => None,
    }
}

/// Take the gate's entries out. True if nothing else was in `value`.
fn strip(value: &mut Value) -> bool {
    if !starts_gate(value) {
        return false;
    }
    match value {
        Value::Array(items) => {
            items.retain_mut(|item| !strip(item));
            items.is_empty()
        }
        Value::Object(fields) if fields.contains_key("hooks") => {
            fields.get_mut("hooks").is_some_and(strip)
        }
        Value::Object(fields) if !fields.values().any(|it| it.is_string() && starts_gate(it)) => {
            fields.retain(|_, entries| !strip(entries));
            fields.is_empty()
        }
        _ => true,
    }
}

/// Settings in the indentation and line ends that the file had.
fn render(settings: &Value, old: &str) -> Result<String> {
    let indents = old.lines().map(|line| &line[..line.len() - line.trim_start().len()]);
    let indent = indents.into_iter().find(|it| !it.is_empty()).unwrap_or("  ");
    let mut bytes = Vec::new();
    settings.serialize(&mut Serializer::with_formatter(
        &mut bytes,
        PrettyFormatter::with_indent(indent.as_bytes()),
    ))?;
    Ok(with_line_ends_of(old, &(String::from_utf8(bytes)? + "\n")))
}

fn unusable(host: Host, cause: &str) -> anyhow::Error {
    hinted(
        format!("{} is not plain JSON settings: {cause}", host.settings()),
        format!(
            "Correct the file, or add this to the list `hooks.{}` by hand: {}",
            host.event(),
            host.entry()
        ),
    )
}
