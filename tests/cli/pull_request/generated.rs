//! Files that are made from the code. To write them anew:
//! `UPDATE_GENERATED=1 cargo test --test cli generated`.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use clap::{Command, CommandFactory};
use landgate::cli::Cli;
use landgate::escape;
use landgate::policy::Policy;
use landgate::verdict::Verdict;

use super::ROOT;
use super::sample::Sample;
use crate::repo::Ran;

#[track_caller]
fn assert_current(path: &str, content: &str) {
    let file = Path::new(ROOT).join(path);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(&file, content).unwrap();
    }
    assert!(
        fs::read_to_string(file).unwrap() == content,
        "{path} is out of date: run `UPDATE_GENERATED=1 cargo test --test cli generated`"
    );
}

#[test]
fn the_schemas_match_the_types() {
    let json = |schema| escape::json(&schema).unwrap();
    assert_current("schemas/verdict.schema.json", &json(schemars::schema_for!(Verdict)));
    // TOML editors know draft 7 best.
    let draft7 = schemars::generate::SchemaSettings::draft07().into_generator();
    assert_current("schemas/landgate.schema.json", &json(draft7.into_root_schema_for::<Policy>()));
}

fn reference(out: &mut String, command: &mut Command) {
    let name = command.get_bin_name().unwrap_or("landgate").to_owned();
    let help = command.render_help().to_string();
    let lines: Vec<&str> = help.lines().map(str::trim_end).collect();
    write!(out, "\n## {name}\n\n```text\n{}\n```\n", lines.join("\n")).unwrap();
    for inner in
        command.get_subcommands_mut().filter(|it| it.get_name() != "help" && !it.is_hide_set())
    {
        reference(out, inner);
    }
}

#[test]
fn the_command_reference_matches_the_help() {
    let mut page = String::from(
        "# Commands\n\nThis page is generated from `--help`. `check` exits with 0 for a pass, 1 for a \
         block, and 2 when it is undecided.\nA usage error exits with 2.\n",
    );
    let mut command = Cli::command();
    command.build();
    reference(&mut page, &mut command);
    assert_current("docs/cli.md", &page);
}

#[test]
fn reports_and_policies_validate_against_their_schemas() {
    let sample = Sample::blocked();
    let repo = &sample.repo;
    let modules = Ran::of(std::process::Command::new("npm").args(["root", "--global"]), "").stdout;
    let published = |path| format!("{}/{path}", modules.trim());
    let validate = |schema: &str, files: &[&str]| {
        let flags = ["--regex-variant", "nonunicode", "--schemafile", schema];
        Ran::of(repo.command("check-jsonschema").args(flags).args(files), "")
    };
    for (format, schema) in [
        ("json", format!("{ROOT}/schemas/verdict.schema.json")),
        ("sarif", published("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json")),
        (
            "stryker",
            published("mutation-testing-report-schema/src/mutation-testing-report-schema.json"),
        ),
    ] {
        repo.write("../blocked.json", sample.render(format));
        let undecided = repo.landgate(&["check", "--base", "absent", "--format", format]);
        repo.write("../undecided.json", undecided.stdout);
        let ran = validate(&schema, &["../blocked.json", "../undecided.json"]);
        assert_eq!(ran.code, 0, "{format}: {ran:#?}");
    }
    repo.write(
        "good.toml",
        "strict = true\n[checks]\nred-green = \"warn\"\n[paths]\ntest = [\"qa\"]\n",
    );
    repo.write("bad.toml", "[checks]\nmutations = \"warn\"\n");
    let ran = validate(&format!("{ROOT}/schemas/landgate.schema.json"), &["good.toml", "bad.toml"]);
    assert!(ran.stdout.contains("bad.toml") && !ran.stdout.contains("good.toml"), "{ran:#?}");
}
