//! The hosts' events. They are told apart by shape, not by the flag, because Cursor and Copilot
//! also run the hooks in Claude Code's settings.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;

use super::files::Edit;
use crate::error::hinted;

pub const MAX_BYTES: usize = 64 << 20;

pub enum Call {
    Shell(String),
    Program(Vec<String>),
    Files(Vec<(String, Edit)>),
    /// Any other tool, by its name in lower case.
    Other {
        tool: String,
        input: Value,
    },
}

const SHELL_TOOLS: [&str; 7] = [
    "bash",
    "shell",
    "powershell",
    "run_shell_command",
    "exec_command",
    "local_shell",
    "run_in_terminal",
];
const WRITING_WORDS: [&str; 8] =
    ["write", "edit", "create", "replace", "insert", "delete", "move", "patch"];

/// The folder that the call starts in, and the call.
pub fn parse(bytes: &[u8]) -> Result<(PathBuf, Call)> {
    if bytes.len() > MAX_BYTES {
        return Err(malformed("it is larger than 64 MiB"));
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut event: Value =
        serde_json::from_slice(bytes).map_err(|error| malformed(&error.to_string()))?;
    let input =
        ["tool_input", "toolArgs"].iter().find_map(|key| event.get_mut(key).map(Value::take));
    let (tool, input) = match (text(&event, &["tool_name", "toolName"]), input) {
        // Some hosts send the arguments as JSON within JSON, and a patch as plain text.
        (Some(tool), Some(Value::String(inner))) => {
            (tool, serde_json::from_str(&inner).unwrap_or(Value::String(inner)))
        }
        (Some(tool), Some(input)) => (tool, input),
        // Cursor's `beforeShellExecution`.
        (None, None) if event["command"].is_string() => ("shell", event.clone()),
        _ => return Err(malformed("it does not name a tool and its input")),
    };
    let mut folder = std::env::current_dir().unwrap_or_default();
    folder.extend(text(&event, &["cwd"]).or(event["workspace_roots"][0].as_str()));
    folder.extend(text(&input, &["working_directory", "dir_path", "workdir", "directory", "cwd"]));
    let folder = std::path::absolute(folder).context("the call's folder is unknown")?;
    Ok((crate::hook::place::resolve(&folder), call(&tool.to_lowercase(), input)?))
}

fn call(tool: &str, input: Value) -> Result<Call> {
    if tool.ends_with("apply_patch") {
        let patch = input.as_str().or_else(|| text(&input, &["command", "input", "patch"]));
        return patch
            .map(|it| Call::Files(patched(it)))
            .ok_or_else(|| malformed("it holds no patch"));
    }
    let path =
        text(&input, &["file_path", "filePath", "path", "notebook_path", "target_file", "source"]);
    // A forge's tools have a `path` too, but in the repository that they name.
    if WRITING_WORDS.iter().any(|word| tool.contains(word))
        && input["repo"].is_null()
        && input["project_id"].is_null()
    {
        if let Some(path) = path {
            return Ok(Call::Files(edits(tool, path, &input)));
        } else if matches!(tool, "write" | "edit" | "multiedit" | "write_file" | "replace") {
            return Err(malformed("it names no file"));
        }
    }
    let is_shell = SHELL_TOOLS.contains(&tool);
    let line = ["command", "cmd"].iter().map(|key| &input[key]).find(|it| !it.is_null());
    match line {
        Some(Value::String(line)) if tool == "powershell" => {
            Ok(Call::Shell(line.replace("\r\n", "\n")))
        }
        Some(Value::String(line)) => Ok(Call::Shell(line.clone())),
        Some(Value::Array(words)) if words.iter().all(Value::is_string) => {
            Ok(Call::Program(words.iter().filter_map(Value::as_str).map(str::to_owned).collect()))
        }
        // Keys typed into a shell that Copilot has left running.
        None if tool.starts_with("write_") && input["input"].is_string() => {
            Ok(Call::Shell(text(&input, &["input"]).unwrap_or_default().replace("{enter}", "\n")))
        }
        _ if is_shell => Err(malformed("it holds no command")),
        _ if !input.is_object() && !input.is_null() => {
            Err(malformed("the tool's input is not an object"))
        }
        _ => Ok(Call::Other { tool: tool.to_owned(), input }),
    }
}

fn edits(tool: &str, path: &str, input: &Value) -> Vec<(String, Edit)> {
    let replacement = |edit: &Value| {
        let field =
            |keys: &[&str]| keys.iter().find_map(|key| edit[key].as_str()).map(str::to_owned);
        Some((
            field(&["old_string", "old_str", "oldText"])?,
            field(&["new_string", "new_str", "newText"]).unwrap_or_default(),
        ))
    };
    let listed = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
    let edit = if input["command"] == "view" {
        return Vec::new();
    } else if let Some(content) =
        ["content", "contents", "file_text"].iter().find_map(|key| input[key].as_str())
    {
        Edit::Write(content.to_owned())
    } else if let Some(pairs) = listed.iter().map(replacement).collect() {
        Edit::Replace(pairs)
    } else if tool.contains("delete") || tool.contains("move") {
        Edit::Remove
    } else {
        Edit::unknown()
    };
    let destination = text(input, &["destination"]).map(|path| (path.to_owned(), Edit::unknown()));
    [(path.to_owned(), edit)].into_iter().chain(destination).collect()
}

/// The files that a patch in Codex's format changes.
pub fn patched(diff: &str) -> Vec<(String, Edit)> {
    let mut files: Vec<(String, Edit)> = Vec::new();
    for line in diff.lines() {
        let header = line.trim().strip_prefix("*** ").and_then(|it| it.split_once(": "));
        match (header, files.last_mut()) {
            (Some(("Add File", path)), _) => {
                files.push((path.to_owned(), Edit::Write(String::new())));
            }
            (Some(("Delete File", path)), _) => files.push((path.to_owned(), Edit::Remove)),
            (Some(("Update File", path)), _) => {
                files.push((path.to_owned(), Edit::Replace(vec![(String::new(), String::new())])));
            }
            (Some(("Move to", path)), Some((_, edit))) => {
                *edit = Edit::Remove;
                files.push((path.to_owned(), Edit::unknown()));
            }
            (_, Some((_, Edit::Write(content)))) => {
                content.extend(line.strip_prefix('+').into_iter().flat_map(|it| [it, "\n"]));
            }
            (_, Some((_, Edit::Replace(hunks)))) => {
                match (line.split_at_checked(1), hunks.last_mut()) {
                    (Some(("@", _)), _) => hunks.push((String::new(), String::new())),
                    (Some((sign @ (" " | "-" | "+"), rest)), Some((old, new))) => {
                        for (side, skipped) in [(old, "+"), (new, "-")] {
                            side.extend([rest, "\n"].into_iter().filter(|_| sign != skipped));
                        }
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }
    files
}

/// The first of `keys` that holds some text.
pub fn text<'a>(value: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| value[key].as_str().filter(|it| !it.is_empty()))
}

fn malformed(cause: &str) -> anyhow::Error {
    hinted(
        format!("the hook's event cannot be read: {cause}"),
        "Ask a person to run `landgate doctor`. The hook belongs on the event before a tool runs.",
    )
}
