//! What the README and the manual tell people to type.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser as _;
use clap::error::ErrorKind;
use landgate::cli::Cli;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::ROOT;
use crate::repo::{Ran, Repo};

#[derive(Default)]
struct Page {
    path: PathBuf,
    /// The fenced `sh` blocks.
    scripts: Vec<String>,
    /// The code spans.
    spans: Vec<String>,
    links: Vec<String>,
}

fn page(path: PathBuf) -> Page {
    let text = fs::read_to_string(&path).unwrap();
    let mut page = Page { path, ..Page::default() };
    let mut in_script = false;
    for event in Parser::new(&text) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) if &*language == "sh" => {
                page.scripts.push(String::new());
                in_script = true;
            }
            Event::Text(text) if in_script => page.scripts.last_mut().unwrap().push_str(&text),
            Event::End(_) => in_script = false,
            Event::Code(span) => page.spans.push(span.into_string()),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                page.links.push(dest_url.into_string());
            }
            _ => {}
        }
    }
    page
}

fn pages() -> Vec<Page> {
    let files = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = files(ROOT.into()).chain(files(Path::new(ROOT).join("docs")));
    all.filter(|path| path.extension().is_some_and(|it| it == "md")).map(page).collect()
}

/// The words of each landgate command in a script, up to any redirection.
fn commands(script: &str) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    for line in script.replace("\\\n", " ").lines().filter(|line| line.contains("landgate ")) {
        let words = shlex::split(line).unwrap_or_else(|| panic!("unclosed quote in `{line}`"));
        for command in words.split(|word| ["|", "||", "&&", ";"].contains(&word.as_str())) {
            let redirects = |word: &String| word.trim_start_matches('2').starts_with(['<', '>']);
            let words = command.iter().skip_while(|word| word.contains('='));
            found.push(words.take_while(|word| !redirects(word)).cloned().collect::<Vec<_>>());
        }
    }
    found.retain(|words| words.first().is_some_and(|program| program == "landgate"));
    found
}

#[test]
fn every_command_in_a_shell_block_parses() {
    let mut count = 0;
    for page in pages() {
        for words in page.scripts.iter().flat_map(|script| commands(script)) {
            count += 1;
            if let Err(error) = Cli::try_parse_from(&words) {
                assert!(!error.use_stderr(), "{}: {words:?}: {error}", page.path.display());
            }
        }
    }
    assert!(count > 10, "only {count} commands were found");
}

#[test]
fn every_command_in_a_sentence_has_real_names_and_flags() {
    for page in pages() {
        for span in page.spans.iter().filter(|span| span.starts_with("landgate ")) {
            // Such a command may be cut short or hold placeholders, so only unknown words count.
            let mut command = <Cli as clap::CommandFactory>::command();
            for word in span.split([' ', '[', ']', '=']).skip(1) {
                if let Some(inner) = command.find_subcommand(word) {
                    command = inner.clone();
                } else if word.starts_with("--")
                    || (command.has_subcommands()
                        && word.starts_with(char::is_lowercase)
                        && !word.contains('|'))
                {
                    let error = command.clone().try_get_matches_from(["landgate", word]).err();
                    let unknown = [ErrorKind::UnknownArgument, ErrorKind::InvalidSubcommand];
                    let real = error.is_none_or(|error| !unknown.contains(&error.kind()));
                    assert!(real, "{}: `{word}` in `{span}`", page.path.display());
                }
            }
        }
    }
}

#[test]
fn every_link_to_a_file_leads_to_one() {
    for page in pages() {
        for link in page.links.iter().filter(|link| !link.contains(':')) {
            let file = page.path.with_file_name(link.split('#').next().unwrap());
            assert!(link.starts_with('#') || file.exists(), "{}: {link}", page.path.display());
        }
    }
}

/// A tested fix on a branch, and one landed change before it.
fn project() -> Repo {
    let test = "from cart import total\n\ndef test_sum():\n    assert total([2, 3], 1) == 4\n";
    let repo = Repo::new(&[
        ("cart.py", "def total(prices, coupon):\n    return sum(prices) - coupon\n"),
        ("test_cart.py", test),
    ]);
    repo.write("README.md", "A cart\n").commit("Docs").git(&["branch", "-f", "main"]);
    repo.edit("cart.py", "sum(prices) - coupon", "max(sum(prices) - coupon, 0)");
    repo.write(
        "test_cart.py",
        format!("{test}\ndef test_floor():\n    assert total([2], 9) == 0\n"),
    );
    repo.commit("fix: never owe money");
    repo
}

/// These pages need no more than a branch with a change, so their blocks are run as they stand.
#[test]
fn the_blocks_that_need_only_a_branch_run() {
    for name in ["reports", "ci", "replay", "install", "agents"] {
        let page = page(Path::new(ROOT).join(format!("docs/{name}.md")));
        let repo = project();
        // The other blocks install landgate from a registry or a release.
        let runs = |script: &&String| !script.contains("install ") && !commands(script).is_empty();
        for script in page.scripts.iter().filter(runs) {
            let ran = Ran::of(repo.command("bash").args(["-ec", script]), "");
            assert_eq!(ran.code, 0, "{name}: {script}{ran:#?}");
        }
    }
}

#[test]
fn bash_completes_commands_and_formats() {
    let repo = Repo::new(&[("README.md", "")]);
    let script = r#"source <(landgate completions bash)
        ask() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _landgate landgate "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"; }
        ask landgate rep; ask landgate check --format st"#;
    assert_eq!(Ran::of(repo.command("bash").args(["-c", script]), "").stdout, "replay\nstryker\n");
}
