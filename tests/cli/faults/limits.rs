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
fn every_other_file_past_its_limit_is_refused_by_name() {
    let large = "#\n".repeat(600_000);
    let rule = format!("---\nimpact: HIGH\nphases: [a]\nsignature: {}\n---\n", "a".repeat(513));
    let repo = Repo::new(&[
        ("landgate.toml", "[conformance.phases.a]\nmanifest = 'a.md'\nfloor = 0"),
        ("docs/rules/long.md", &rule),
    ]);
    repo.write("README.md", "one\n");
    let refuses = |args: &str, cause: &str| {
        let ran = capped(&repo, args, "");
        assert!(ran.code != 0 && (ran.stdout.clone() + &ran.stderr).contains(cause), "{ran:#?}");
    };
    refuses("check --only conformance", "longer than 512 characters");
    refuses("review --judge reviewer /dev/zero", "/dev/zero: it is larger than 16 MiB");
    refuses("trust record --task-class a /dev/zero", "/dev/zero is larger than 256 MiB");
    refuses("hook claude < /dev/zero", "larger than 64 MiB");
    repo.write("docs/trust-tiers.yaml", &large).write("approvers", &large).commit("Grow");
    repo.git(&["branch", "-f", "main"]);
    refuses("trust status", "larger than 1 MiB");
    refuses("doctor", "approvers is larger than 1 MiB");
}

#[test]
fn a_report_past_its_limits_is_undecided() {
    for (command, cause) in [
        ("head -c 70000000 /dev/zero", "larger than 64 M"),
        ("yes '<testsuite>' | head -n 100000", "deep"),
    ] {
        let policy = format!("[[runner]]\ncommand = \"{command} > out.xml\"\nreport = 'out.xml'");
        let repo = Repo::new(&[("landgate.toml", &policy)]);
        repo.write("fee.rb", "FEE = 4\n");
        let ran = capped(&repo, "check --jobs 2 --only tests", "");
        assert!(ran.code == 2 && ran.stdout.contains(cause), "{ran:#?}");
    }
}

#[test]
fn marks_that_are_never_closed_take_linear_time() {
    let policy = "[conformance.phases.a]\nmanifest = 'a.md'\nfloor = 1";
    let rule = "---\nimpact: HIGH\nphases: [a]\n---\n";
    let repo = Repo::new(&[("landgate.toml", policy), ("docs/rules/b.md", rule)]);
    let quotes = "\\\"".repeat(50_000);
    repo.write(
        "a.md",
        "# Rule conformance\n| b | applied | file:docs/c.rs#pay file:docs/c.js#pay |",
    );
    repo.write("docs/c.rs", format!("pay {quotes}")).write("docs/c.js", format!("pay {quotes}"));
    assert_eq!(capped(&repo, "check --only conformance", "").code, 0);
    assert!(hook(&repo, &"((a '(' ) ); ".repeat(20_000)).stderr.contains("too many steps"));
}

fn hook(repo: &Repo, line: &str) -> Ran {
    let event = serde_json::json!({
        "hook_event_name": "PreToolUse",
        "cwd": repo.root,
        "tool_name": "Bash",
        "tool_input": { "command": line },
    });
    capped(repo, "hook claude", &event.to_string())
}

#[test]
fn a_shell_line_past_its_limits_is_refused_and_a_script_past_its_own_is_not_read() {
    let repo = Repo::new(&[("landgate.toml", "")]);
    for line in ["$(".repeat(50_000) + "git push", "git push o; ".repeat(100_000)] {
        let ran = hook(&repo, &line);
        assert!(ran.code == 2 && !ran.stderr.contains("panicked"), "{:.500}", ran.stderr);
    }
    let script = "landgate approve 123456 #";
    for (size, code) in [(256 << 10, 2), ((256 << 10) + 1, 0)] {
        repo.write("run.sh", script.to_owned() + &"a".repeat(size - script.len()));
        assert_eq!(hook(&repo, "sh run.sh").code, code, "{size}");
    }
}
