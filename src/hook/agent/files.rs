//! The files that keep the gate on: its store, git's hook and refs, and the agents' settings.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::state::State;
use super::{Session, UNKNOWN, cost, for_a_person, is_known};
use crate::error::hinted;
use crate::hook::host::{MARK, starts_gate, switched_off};
use crate::hook::place::{Place, resolve};
use crate::policy::enforcement::wildcard;

const MAX_READ: u64 = 256 << 10;
const MAX_MATCHES: usize = 2000;
/// Below a working tree or a home folder.
const SETTINGS: [&str; 10] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".cursor/hooks.json",
    ".gemini/settings.json",
    ".github/hooks/landgate.json",
    ".github/copilot/settings.json",
    ".husky/pre-push",
    ".githooks/pre-push",
];
/// Below a git directory.
const INTERNALS: [&str; 9] = [
    "hooks/pre-push",
    "hooks/pre-push.legacy",
    "landgate",
    "packed-refs",
    "refs/heads",
    "refs/remotes",
    "refs/landgate",
    "config",
    "config.worktree",
];

/// What happens to a file. Any text may have unknown parts.
pub enum Edit {
    Write(String),
    Append(String),
    /// Old and new text.
    Replace(Vec<(String, String)>),
    /// Also a move, or the loss of its permission to run. A folder goes with all that it holds.
    Remove,
}

impl Edit {
    pub fn unknown() -> Self {
        Self::Write(UNKNOWN.to_owned())
    }

    fn applied(&self, old: &str) -> String {
        match self {
            Self::Write(text) => text.clone(),
            Self::Append(text) => format!("{old}{text}"),
            Self::Remove => String::new(),
            Self::Replace(pairs) => pairs.iter().fold(old.to_owned(), |text, (old, new)| {
                let fits = text.len() + text.matches(old.as_str()).count() * new.len() < 1 << 20;
                match (old.as_str(), new.as_str()) {
                    ("", "") => text,
                    _ if !old.is_empty() && text.contains(old) && fits => text.replace(old, new),
                    // Hosts match loosely, so the edit may still be made somewhere.
                    _ => format!("{UNKNOWN}{new}"),
                }
            }),
        }
    }
}

impl Session {
    /// What a small file holds at this point in the line.
    pub fn content(&mut self, state: &State, typed: &str) -> String {
        if matches!(typed, "-" | "/dev/stdin") {
            return state.input.to_string();
        } else if typed == "/dev/null" {
            return String::new();
        }
        let path =
            if typed.starts_with("/dev/") { PathBuf::from(typed) } else { state.path(typed) };
        let text = self.written.get(&path).cloned().unwrap_or_else(|| on_disk(&path));
        self.budget = self.budget.saturating_sub(cost::FILE + text.len());
        text
    }

    /// Judge and remember an edit that the line makes.
    pub fn write(&mut self, state: &State, typed: &str, edit: Edit) -> Result<()> {
        if typed.starts_with("/dev/") {
            return Ok(());
        }
        self.spend(cost::FILE)?;
        self.guard_file(state, typed, &edit)?;
        let text = match edit {
            Edit::Write(text) => text,
            Edit::Append(text)
                if !state.path(typed).exists()
                    && !self.written.contains_key(&state.path(typed)) =>
            {
                text
            }
            Edit::Append(text) => self.content(state, typed) + &text,
            Edit::Replace(_) | Edit::Remove => UNKNOWN.to_owned(),
        };
        self.written.insert(state.path(typed), text);
        Ok(())
    }

    /// Refuse an edit that would switch the gate off or write its records.
    pub fn guard_file(&mut self, state: &State, typed: &str, edit: &Edit) -> Result<()> {
        if (!is_known(typed) || state.shell.is_lost) && self.skipped_query {
            self.need_git()?;
        }
        let mut paths = matches(&state.shell.folder.join(typed));
        // `$UNKNOWN/.git/hooks/pre-push` is taken to be in this repository.
        if let Some((_, tail)) = typed.rsplit_once("\0/").filter(|_| !self.in_script)
            && let Some(place) =
                Place::around(&state.shell.folder).filter(|_| tail.contains(['/', '-']))
        {
            paths.extend(
                [place.root, place.git_dir.join("hooks"), place.git_dir].map(|it| it.join(tail)),
            );
        }
        for path in paths {
            // Removing a link leaves what it points at, and writing goes through it.
            let followed = resolve(&path);
            let itself = path
                .parent()
                .zip(path.file_name())
                .map(|(folder, name)| resolve(folder).join(name));
            let itself = itself.unwrap_or_else(|| followed.clone());
            if followed != itself && !matches!(edit, Edit::Remove) {
                self.guard_path(state, &followed, edit)?;
            }
            self.guard_path(state, &itself, edit)?;
        }
        Ok(())
    }

    fn guard_path(&mut self, state: &State, path: &Path, edit: &Edit) -> Result<()> {
        let refusal = || {
            format!("changing {} would switch the gate off or write its records", path.display())
        };
        if path.ends_with("landgate") && std::env::current_exe().is_ok_and(|own| own == path) {
            return Err(for_a_person(refusal()));
        }
        let removes = matches!(edit, Edit::Remove);
        if let Some(git_dir) = git_dir_around(path) {
            let inside = path.strip_prefix(git_dir)?;
            let is_hit = INTERNALS.iter().any(|name| {
                let is_file = inside.starts_with(name)
                    && (!name.starts_with("config") || redirects_hooks(path, edit));
                (is_file || (removes && Path::new(name).starts_with(inside)))
                    && inside.extension().is_none_or(|it| it != "lock")
            });
            if is_hit {
                self.refuse_if_gated(&State::new(git_dir.to_owned()), &refusal())?;
            }
        }
        if (path.ends_with(".gitconfig") || path.ends_with("git/config"))
            && !removes
            && redirects_hooks(path, edit)
        {
            self.refuse_if_gated(state, &refusal())?;
        }
        for file in settings_at(path, removes) {
            let old = if file.exists() { on_disk(&file) } else { String::new() };
            let new = edit.applied(&old);
            if old.contains(MARK)
                && !is_known(&new)
                && file.extension().is_some_and(|it| it == "json")
            {
                return Err(hinted(
                    format!(
                        "{} starts the gate, and what this would leave of it cannot be seen",
                        file.display()
                    ),
                    "Edit it with a tool that shows the old and new text, and leave landgate's entry as it is.",
                ));
            } else if old.contains(MARK) && gate_entries(&old) != gate_entries(&new) {
                return Err(for_a_person(refusal()));
            } else if disables_hooks(&new) && !disables_hooks(&old) {
                self.refuse_if_gated(state, &refusal())?;
            }
        }
        // Git reaches the gate through the script that husky generates.
        if path.to_string_lossy().contains(".husky/_") {
            let husky = path.ancestors().find(|it| it.ends_with(".husky"));
            if husky.is_some_and(|it| on_disk(&it.join("pre-push")).contains(MARK)) {
                return Err(for_a_person(refusal()));
            }
        }
        Ok(())
    }
}

fn on_disk(path: &Path) -> String {
    let is_small = path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_READ);
    is_small.then(|| fs::read_to_string(path).ok()).flatten().unwrap_or_else(|| UNKNOWN.to_owned())
}

/// The files that a pattern stands for, or the path itself if it is none.
pub fn matches(pattern: &Path) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for part in pattern {
        let text = part.to_string_lossy();
        if !text.contains(['*', '?', '[']) {
            for path in &mut found {
                path.push(part);
            }
            continue;
        }
        let wanted =
            text.split_once('[').map_or_else(|| text.to_string(), |(start, _)| format!("{start}*"));
        let entries =
            found.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let fitting = entries.take(10 * MAX_MATCHES).filter(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            (wanted.starts_with('.') || !name.starts_with('.')) && wildcard(&wanted, &name)
        });
        found = fitting.map(|entry| entry.path()).take(MAX_MATCHES).collect();
    }
    found
}

fn git_dir_around(path: &Path) -> Option<&Path> {
    let is_named = |folder: &&Path| folder.as_os_str().as_encoded_bytes().ends_with(b".git");
    path.ancestors().filter(is_named).find(|folder| folder.join("HEAD").is_file())
}

/// The files that may declare the gate which `path` is or, as a folder that is removed, holds.
fn settings_at(path: &Path, removes: bool) -> Vec<PathBuf> {
    let is_script =
        path.file_stem().is_some_and(|name| name == "pre-push" || name == "pre-receive");
    if is_script || SETTINGS.iter().any(|name| path.ends_with(name)) {
        return vec![path.to_owned()];
    } else if !removes || !path.is_dir() || path.is_symlink() {
        return Vec::new();
    }
    let below = |name: &&str| {
        let folder = Path::new(name)
            .ancestors()
            .find(|it| !it.as_os_str().is_empty() && path.ends_with(it))?;
        Some(path.join(Path::new(name).strip_prefix(folder).ok()?))
    };
    SETTINGS.iter().filter_map(below).chain([path.join("pre-push")]).collect()
}

/// The part of a file that starts the gate: in settings its entries, and in a script all that comes
/// up to the end of its lines.
fn gate_entries(text: &str) -> Vec<String> {
    let Ok(settings) = serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')) else {
        let end = text.find("# <<< landgate").unwrap_or(text.len());
        return vec![text[..end].to_owned()];
    };
    let events = settings["hooks"].as_object().into_iter().flatten();
    let entries = events
        .flat_map(|(event, list)| list.as_array().into_iter().flatten().map(move |it| (event, it)));
    let spelled = |(event, entry): (&String, &Value)| {
        let mut entry = entry.clone();
        if let Some(Value::Array(hooks)) = entry.get_mut("hooks") {
            hooks.retain(starts_gate);
        }
        entry.sort_all_objects();
        format!("{event} {entry}")
    };
    entries.filter(|(_, entry)| starts_gate(entry)).map(spelled).collect()
}

fn disables_hooks(text: &str) -> bool {
    if let Ok(settings) = serde_json::from_str::<Value>(text) {
        return switched_off(&settings);
    }
    let text = text.replace([' ', '"'], "");
    text.contains("disableAllHooks") || text.contains("hooks=false")
}

/// Whether an edit of git's settings could change where hooks are found.
fn redirects_hooks(path: &Path, edit: &Edit) -> bool {
    let lines = |text: &str| -> Vec<String> {
        let matters = |line: &String| {
            !is_known(line) || ["hookspath", "[include", "[hook"].iter().any(|it| line.contains(it))
        };
        text.lines().map(str::to_lowercase).filter(matters).collect()
    };
    let old = if path.exists() { on_disk(path) } else { String::new() };
    lines(&old) != lines(&edit.applied(&old))
}
