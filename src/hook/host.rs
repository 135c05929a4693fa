//! The coding agents: where each declares its hooks, and how it wants to be answered.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Host {
    Claude,
    Codex,
    Cursor,
    Gemini,
    Copilot,
}

/// What marks a line of a script or a setting as the gate's.
pub const MARK: &str = "landgate hook";

impl Host {
    /// The file that declares its hooks, from the top of the working tree.
    pub fn settings(self) -> &'static str {
        match self {
            Self::Claude => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json",
            Self::Cursor => ".cursor/hooks.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Copilot => ".github/hooks/landgate.json",
        }
    }

    /// Its name for the moment before a tool runs.
    pub fn event(self) -> &'static str {
        match self {
            Self::Claude | Self::Codex => "PreToolUse",
            Self::Cursor | Self::Copilot => "preToolUse",
            Self::Gemini => "BeforeTool",
        }
    }

    /// The entry that `init` adds under that event. Codex asks for trust again whenever it changes.
    pub fn entry(self) -> Value {
        let plain = format!("{MARK} {self}");
        // These hosts let a call through on any exit code but 2, as when the program is missing.
        let closed = format!(
            "command -v landgate >/dev/null || echo 'This repository is gated: ask a person to install landgate.' >&2; {plain} || exit 2"
        );
        match self {
            Self::Claude => json!({
                "matcher": "Bash|PowerShell|Monitor|Edit|MultiEdit|Write|NotebookEdit|mcp__.*",
                "hooks": [{ "type": "command", "command": closed, "onFailure": "block" }],
            }),
            Self::Codex => json!({
                "matcher": "Bash|apply_patch|mcp__.*",
                "hooks": [{ "type": "command", "command": closed }],
            }),
            Self::Gemini => json!({
                "matcher": "run_shell_command|write_file|replace|mcp_.*",
                "hooks": [{ "type": "command", "name": "landgate", "command": closed, "timeout": 120_000 }],
            }),
            Self::Cursor => json!({ "command": plain, "timeout": 120, "failClosed": true }),
            Self::Copilot => json!({ "type": "command", "bash": plain, "timeoutSec": 120 }),
        }
    }

    /// What goes to standard output. A refusal also has exit code 2 and its reason on standard error.
    pub fn answer(self, refusal: Option<&str>) -> Option<Value> {
        match (self, refusal) {
            // With `failClosed`, Cursor takes silence for a refusal.
            (Self::Cursor, None) => Some(json!({ "permission": "allow" })),
            (Self::Cursor, Some(why)) => {
                Some(json!({ "permission": "deny", "user_message": why, "agent_message": why }))
            }
            (Self::Copilot, Some(why)) => {
                Some(json!({ "permissionDecision": "deny", "permissionDecisionReason": why }))
            }
            // An explicit "allow" would skip the user's own permission prompt.
            _ => None,
        }
    }
}

/// Whether a piece of a host's settings starts the gate.
pub fn starts_gate(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(MARK),
        Value::Array(items) => items.iter().any(starts_gate),
        Value::Object(fields) => fields.values().any(starts_gate),
        _ => false,
    }
}

/// Whether a host's settings switch all its hooks, or the gate's, off.
pub fn switched_off(settings: &Value) -> bool {
    let listed = |list: &Value| list.to_string().contains("landgate");
    settings["disableAllHooks"] == true
        || ["/hooksConfig/enabled", "/hooks/enabled", "/tools/enableHooks"]
            .iter()
            .any(|at| settings.pointer(at) == Some(&Value::Bool(false)))
        || listed(&settings["hooksConfig"]["disabled"])
        || listed(&settings["hooks"]["disabled"])
}
