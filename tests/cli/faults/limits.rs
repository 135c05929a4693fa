//! Input past a limit is refused by name, within a cap on processor time and memory.

use super::*;

fn capped(repo: &Repo, args: &str, input: &str) -> Ran {
    let script = format!("ulimit -t 30; ulimit -d 1000000; exec landgate {args}");
    Ran::of(repo.command("sh").args(["-c", &script]), input)
}

#[test]
fn a_file_past_its_limit_is_undecided() {
    for (path, content, cause) in [
        ("big.py", "x = 1\n".repeat(700_000), "4 MiB"),
        (".planning/REQUIREMENTS.md", "- [ ] A-1: a\n".repeat(1_300_000), "16 MiB"),
    ] {
        let repo = shop(&[]);
        repo.write(path, content);
        let ran = capped(&repo, "check --jobs 2", "");
        assert!(ran.code == 2 && (ran.stdout.clone() + &ran.stderr).contains(cause), "{ran:#?}");
    }
}

#[test]
fn source_that_is_nested_too_deep_is_still_judged() {
    let repo = shop(&[]);
    repo.write("deep.py", format!("x = {}1{}\n", "(".repeat(20_000), ")".repeat(20_000)));
    let ran = capped(&repo, "check --jobs 2 --only mutation --format json", "");
    Verdict(ran.json()).assert("block", &["mutation-survived"]).problem("block", "deep.py");
}

#[test]
fn a_policy_past_its_limits_is_undecided() {
    for policy in ["#\n".repeat(600_000), format!("a = {}", "[".repeat(100_000))] {
        let repo = Repo::new(&[("landgate.toml", &policy)]);
        repo.write("README.md", "one\n");
        let ran = capped(&repo, "check", "");
        assert!(ran.code == 2 && ran.stderr.contains("landgate.toml"), "{:.500}", ran.stderr);
    }
}

#[test]
fn a_shell_line_past_its_limits_is_refused() {
    let repo = Repo::new(&[("landgate.toml", "")]);
    for line in ["$(".repeat(50_000) + "git push", "git push o; ".repeat(100_000)] {
        let event = serde_json::json!({
            "hook_event_name": "PreToolUse",
            "cwd": repo.root,
            "tool_name": "Bash",
            "tool_input": { "command": line },
        });
        let ran = capped(&repo, "hook claude", &event.to_string());
        assert!(ran.code == 2 && !ran.stderr.contains("panicked"), "{:.500}", ran.stderr);
    }
}
