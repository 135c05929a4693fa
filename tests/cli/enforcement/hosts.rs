//! Each host's protocol, tools other than the shell, and what a stored verdict covers.

use serde_json::{Value, json};

use super::{assert_says, bash, gated, hook, tool};
use crate::repo::{BIN, Ran, Repo};

const LAND: &str = "git push origin HEAD:main";

#[test]
fn each_host_is_answered_in_its_own_way() {
    let repo = gated(&[]);
    let (home, root) = (repo.root.parent().unwrap(), &repo.root);
    let events = |line: &str| {
        [
            (
                "codex",
                json!({ "cwd": root, "tool_name": "Bash", "tool_input": { "command": line } }),
            ),
            (
                "codex",
                json!({ "cwd": root, "tool_name": "shell", "tool_input": { "command": ["bash", "-lc", line] } }),
            ),
            (
                "claude",
                json!({ "cwd": root, "tool_name": "Monitor", "tool_input": { "command": line } }),
            ),
            (
                "gemini",
                json!({ "cwd": home, "tool_name": "run_shell_command", "tool_input": { "command": line, "dir_path": "repo" } }),
            ),
            (
                "cursor",
                json!({ "cwd": "", "workspace_roots": [home], "tool_name": "Shell", "tool_input": { "command": line, "working_directory": root } }),
            ),
            (
                "cursor",
                json!({ "hook_event_name": "beforeShellExecution", "command": line, "cwd": root }),
            ),
            (
                "copilot",
                json!({ "cwd": root, "toolName": "bash", "toolArgs": json!({ "command": line }).to_string() }),
            ),
        ]
    };
    for (host, event) in events(LAND) {
        let ran = hook(&repo, host, &event);
        let why = "landgate refused this: pushing to main needs a passing verdict, and none is stored for this base, tree and claim.\n\
            Run `landgate check --base origin/main --head change`, and try again once it passes.";
        assert_eq!((ran.code, ran.stderr.trim_end()), (2, why), "{event}");
        match host {
            "cursor" => assert_eq!(
                ran.json(),
                json!({ "permission": "deny", "user_message": why, "agent_message": why })
            ),
            "copilot" => assert_eq!(
                ran.json(),
                json!({ "permissionDecision": "deny", "permissionDecisionReason": why })
            ),
            _ => assert_eq!(ran.stdout, ""),
        }
    }
    for (host, event) in events("git push origin HEAD") {
        let ran = hook(&repo, host, &event);
        let answer = if host == "cursor" { "{\"permission\":\"allow\"}\n" } else { "" };
        assert_eq!(
            (ran.code, ran.stdout.as_str(), ran.stderr.as_str()),
            (0, answer, ""),
            "{event}"
        );
    }
}

#[test]
fn a_malformed_or_oversized_event_is_refused() {
    let repo = gated(&[]);
    let deep = "[".repeat(100_000);
    for event in [
        "",
        "[]",
        "7",
        "{}",
        "{\"tool_name\":\"Bash\"",
        r#"{"tool_name":"Bash","tool_input":{"command":7}}"#,
        r#"{"tool_name":"Write","tool_input":{}}"#,
        &deep,
    ] {
        assert_says(
            &Ran::of(repo.command(BIN).args(["hook", "claude"]), event),
            2,
            "cannot be read",
        );
    }
    let doubling = format!("x=ab; {}", "x=$x$x; ".repeat(64));
    let loops = format!("{}:{}", "for a in 1 2 3 4 5 6 7 8; do ".repeat(20), "; done".repeat(20));
    for line in ["a ".repeat(600_000), "$(".repeat(9_000), "env ".repeat(9_000), doubling, loops] {
        assert_says(&bash(&repo, &line), 2, "cannot be followed");
    }
    assert_eq!(bash(&repo, &format!("cat > big.txt <<'E'\n{}E", "text\n".repeat(100_000))).code, 0);
    assert_eq!(bash(&repo, &"test -f a && x=$x. || echo no\n".repeat(300)).code, 0);
}

#[test]
fn a_harmless_call_starts_no_git_and_a_failing_git_refuses_the_rest() {
    let repo = gated(&[]);
    let without_git = |line: &str| {
        let event =
            json!({ "cwd": repo.root, "tool_name": "Bash", "tool_input": { "command": line } });
        Ran::of(
            repo.command(BIN).env("PATH", "/nonesuch").args(["hook", "claude"]),
            &event.to_string(),
        )
    };
    let harmless = "cargo test 2>&1 | tail; git status; git add -A && git commit -m \"$(git log -1 --format=%h)\"; git switch main; rm -rf out";
    assert_eq!(without_git(harmless).code, 0);
    assert_says(&without_git("git push origin change"), 2, "cannot start `git`");
}

#[test]
fn a_verdict_opens_only_its_own_base_tree_and_claim() {
    let repo = gated(&[]);
    repo.check(&["--only", "policy"]).assert_pass();
    assert_says(&bash(&repo, LAND), 2, "none is stored");
    repo.check(&[]).assert_pass();
    assert_eq!(bash(&repo, LAND).code, 0);

    repo.git(&["commit", "-q", "--amend", "-m", "fix: the guide"]);
    assert_says(&bash(&repo, LAND), 2, "--claim fix");
    repo.git(&["commit", "-q", "--amend", "-m", "Reword it"]);
    assert_eq!(bash(&repo, LAND).code, 0);

    repo.write("docs/guide.md", "Newer.\n").commit("One more edit");
    assert_says(&bash(&repo, LAND), 2, "none is stored");
    repo.sh("git reset -q --hard HEAD~1; git switch -q main; echo x > NEWS.md; git add .; git commit -qm News; git push -q");
    assert_says(&bash(&repo, "git merge change"), 2, "`landgate check --base main --head change`");

    repo.sh("git switch -q change; echo 'strict = false' > landgate.toml; git commit -qam Loosen; git switch -q main");
    repo.check(&["--head", "change"]).assert("block", &["policy-changed"]);
    assert_says(&bash(&repo, "git merge change"), 2, "the stored one blocks (policy-changed)");
    repo.sh("for file in .git/landgate/verdicts/*; do echo '{' > $file; done");
    assert_says(&bash(&repo, "git merge change"), 2, "is not a whole verdict");
}

#[test]
fn a_broken_policy_stops_landing_but_not_other_work() {
    let repo = gated(&[("landgate.toml", "strikt = true")]);
    assert_eq!(bash(&repo, "git push origin change").code, 0);
    assert_says(&bash(&repo, LAND), 2, "landgate.toml is not valid");
}

#[test]
fn forge_tools_are_known_under_any_server_name() {
    let repo = gated(&[]);
    repo.sh("git push -q origin change change:refs/pull/7/head");
    let call = |name: &str, mut input: Value| {
        input["owner"] = json!("Acme");
        input["repo"] = input.get("repo").cloned().unwrap_or(json!("shop"));
        tool(&repo, name, &input).code
    };
    let merges = [
        "mcp__plugin_x_hub__merge_pull_request",
        "mcp_gh_merge_pull_request",
        "github-mcp-server-merge_pull_request",
        "MCP:merge_pull_request",
    ];
    let release =
        || call("mcp__x__create_branch", json!({ "branch": "release/1", "from_branch": "change" }));
    assert_eq!((merges.map(|name| call(name, json!({ "pullNumber": 7 }))), release()), ([2; 4], 2));
    repo.check(&[]).assert_pass();
    assert_eq!((merges.map(|name| call(name, json!({ "pullNumber": 7 }))), release()), ([0; 4], 0));
    for (code, name, input) in [
        (2, "merge_pull_request", json!({ "pullNumber": 8 })),
        (2, "create_or_update_file", json!({ "branch": "main", "path": "a.md", "content": "x" })),
        (2, "delete_file", json!({ "branch": "refs/heads/master", "path": "a.md" })),
        (2, "add_issue_comment", json!({ "body": "/landgate approve 0123456789abcdef fine" })),
        (2, "delete_repository", json!({})),
        (0, "push_files", json!({ "branch": "main", "repo": "other" })),
        (0, "create_or_update_file", json!({ "branch": "change", "path": "a.md", "content": "x" })),
        (0, "create_branch", json!({ "branch": "topic", "from_branch": "change" })),
        (0, "get_file_contents", json!({ "branch": "main", "path": "a.md" })),
    ] {
        assert_eq!(call(&format!("mcp__x__{name}"), input), code, "{name}");
    }
}

#[test]
fn a_pull_request_is_judged_against_the_target_that_gh_names() {
    let repo = gated(&[]);
    repo.sh("git push -q origin change main:stacked");
    let merge = |target: &str| {
        let answer = json!({ "baseRefName": target, "headRefName": "change", "headRefOid": repo.git(&["rev-parse", "HEAD"]) });
        repo.write("../bin/gh", format!("#!/bin/sh\necho '{answer}'\n")).sh("chmod +x ../bin/gh");
        let event = json!({ "cwd": repo.root, "tool_name": "Bash", "tool_input": { "command": "gh pr merge 7" } });
        Ran::of(
            repo.command("sh").args(["-c", "PATH=~/bin:$PATH landgate hook claude"]),
            &event.to_string(),
        )
    };
    assert_eq!(merge("stacked").code, 0);
    assert_says(&merge("main"), 2, "`landgate check --base origin/main --head change`");
}

#[test]
fn settings_can_be_edited_as_long_as_the_gate_stays_on() {
    let repo = gated(&[]);
    repo.write(".claude/settings.json", "{\n  \"model\": \"a\"\n}\n");
    repo.landgate(&["init", "--agent", "claude,codex"]);
    let edit = |repo: &Repo, old: &str, new: &str| {
        let path = repo.root.join(".claude/settings.json");
        tool(repo, "Edit", &json!({ "file_path": path, "old_string": old, "new_string": new })).code
    };
    assert_eq!(edit(&repo, "\"a\"", "\"b\""), 0);
    assert_eq!(edit(&repo, "\"a\"", "\"a\", \"disableAllHooks\": true"), 2);
    assert_eq!(edit(&repo, "Bash|", ""), 2);
    assert_eq!(edit(&repo, "exit 2", "true"), 2);
    assert_eq!(edit(&repo, "PreToolUse", "PostToolUse"), 2);
    let write =
        |path: &str| tool(&repo, "Write", &json!({ "file_path": path, "content": "{}" })).code;
    assert_eq!(
        [".git/landgate/verdicts/a.json", "docs/../.claude/settings.json", "src/landgate/a.json"]
            .map(write),
        [2, 2, 0]
    );
    let patch = |body: &str| {
        tool(
            &repo,
            "apply_patch",
            &json!({ "command": format!("*** Begin Patch\n{body}\n*** End Patch") }),
        )
        .code
    };
    assert_eq!(patch("*** Delete File: .codex/hooks.json"), 2);
    assert_eq!(
        patch(
            "*** Update File: .claude/settings.json\n@@\n {\n-  \"model\": \"a\",\n+  \"model\": \"b\","
        ),
        0
    );
    assert_eq!(patch("*** Add File: a.sh\n+git push origin HEAD:main"), 0);
}
