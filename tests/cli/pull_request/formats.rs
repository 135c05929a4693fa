//! The formats for programs and for reviewers.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, Options, Parser, Tag};
use quick_xml::events::Event as XmlEvent;
use serde_json::{Value, json};

use super::sample::{NEW, Sample, warning};
use crate::repo::{BIN, Ran, Repo};

const FORMATS: [&str; 9] =
    ["text", "json", "sarif", "junit", "markdown", "html", "github", "gitlab", "stryker"];

/// The names of the elements of a well-formed XML document.
fn elements(xml: &str) -> Vec<String> {
    let mut reader = quick_xml::Reader::from_str(xml);
    let mut names = Vec::new();
    loop {
        match reader.read_event().unwrap() {
            XmlEvent::Start(tag) | XmlEvent::Empty(tag) => {
                assert!(tag.attributes().all(|attribute| attribute.is_ok()), "{tag:?}");
                names.push(tag.name().as_ref().to_owned());
            }
            XmlEvent::Eof => return names,
            _ => {}
        }
    }
}

/// Assert that whoever reads any of the formats sees a failure.
#[track_caller]
fn assert_not_green(sample: &Sample, word: &str) {
    assert!(sample.render("text").contains(&format!("{word}: ")));
    assert!(sample.render("html").contains(&format!("<h1>{word} ")));
    let markdown = sample.render("markdown");
    assert!(markdown.lines().next().unwrap().contains(word) && !markdown.contains('✅'));
    assert!(sample.render("github").contains(&format!("::error title=landgate::{word}")));
    assert!(elements(&sample.render("junit")).iter().any(|it| it == "failure" || it == "error"));
    let result = &sample.json("sarif")["runs"][0]["results"][0];
    assert_eq!(result["level"], "error");
    assert!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].is_string());
    assert!(
        ["blocker", "critical"].map(Value::from).contains(&sample.json("gitlab")[0]["severity"])
    );
    let stryker = sample.json("stryker");
    assert_eq!(stryker["thresholds"]["low"], 100);
    assert!(stryker["files"].to_string().contains(r#""status":"Survived""#));
}

#[test]
fn a_block_with_every_mutant_killed_is_green_in_no_format() {
    let mut sample = Sample::blocked();
    sample.verdict["problems"] = json!([warning("1"), sample.verdict["problems"][0]]);
    sample.verdict["mutation"]["mutants"] = json!([sample.verdict["mutation"]["mutants"][2]]);
    assert_not_green(&sample, "Blocked");
}

#[test]
fn a_check_that_could_not_start_is_green_in_no_format() {
    let repo = Repo::new(&[("README.md", "one\n")]);
    let verdict = repo.check(&[]).0;
    assert_not_green(&Sample { repo, verdict }, "Undecided");
}

#[test]
fn users_text_stays_text_in_every_format() {
    let text = "<img src=x>\"' ]]> ```\n::error::forged ##[error]\r\n# [a](b) \x1b[2J\x7f\u{9b}\u{202e}|%0A";
    let mut sample = Sample::blocked();
    let markup = |sample: &Sample| {
        let markdown = sample.render("markdown");
        let events = Parser::new_ext(&markdown, Options::ENABLE_TABLES).filter(|event| {
            matches!(
                event,
                Event::Html(_)
                    | Event::InlineHtml(_)
                    | Event::Start(Tag::Link { .. } | Tag::Heading { .. } | Tag::TableCell)
            )
        });
        (events.count(), elements(&sample.render("junit")), sample.render("github").lines().count())
    };
    let before = markup(&sample);
    for field in [
        "/gate_version",
        "/change/branch",
        "/change/target",
        "/change/files/1/path",
        "/checks/0/summary",
        "/problems/0/message",
        "/problems/0/hint",
        "/problems/0/path",
        "/problems/0/output",
        "/problems/0/expectation/new",
        "/problems/2/message",
        "/receipts/0/test",
        "/receipts/0/failing_run/output",
        "/receipts/0/requirements/0",
        "/requirements/0/id",
        "/requirements/0/text",
        "/mutation/mutants/0/replacement",
        "/mutation/mutants/0/operator",
        "/mutation/mutants/2/killed_by",
    ] {
        *sample.verdict.pointer_mut(field).unwrap() = text.into();
    }
    assert_eq!(markup(&sample), before);
    for format in FORMATS {
        let shown = sample.render(format);
        let drives = |c: char| (c.is_control() && c != '\n' && c != '\t') || c == '\u{202e}';
        assert!(!shown.contains(drives), "{format}: {shown:?}");
    }
    assert!(!sample.render("html").contains("<img"));
    let log = sample.render("text");
    assert!(
        !log.contains("##[") && !log.lines().any(|it| it.trim_start().starts_with("::")),
        "{log}"
    );
    assert_eq!(sample.json("json")["problems"][0]["message"], text);
}

#[test]
fn each_report_file_equals_the_printed_format() {
    let sample = Sample::blocked();
    let flags = FORMATS.map(|format| format!("--report={format}=../out/{format}"));
    assert_eq!(sample.show(&flags.each_ref().map(String::as_str)).code, 0);
    for format in FORMATS {
        assert_eq!(sample.repo.read(&format!("../out/{format}")), sample.render(format));
    }
}

#[test]
fn a_report_that_cannot_be_written_fails_the_run_and_spares_the_others() {
    let repo = Repo::new(&[("README.md", "one\n")]);
    repo.write("README.md", "two\n").sh("ln -s real.json ../link.json");
    let ran =
        repo.landgate(&["check", "--report", "html=README.md/x", "--report", "json=../link.json"]);
    assert!(ran.code == 2 && ran.stderr.contains("cannot write README.md/x"), "{ran:#?}");
    assert!(ran.stdout.contains("Passed") && repo.read("../real.json").contains("\"pass\""));
    for (flag, error) in [("html", "as in html=report.html"), ("pdf=x", "choose from text, json")] {
        assert!(repo.landgate(&["check", "--report", flag]).stderr.contains(error));
    }
}

#[test]
fn markdown_and_annotations_keep_within_githubs_limits() {
    let mut sample = Sample::blocked();
    let mut long = sample.verdict["problems"][0].clone();
    long["output"] = "x".repeat(500).repeat(100).into();
    let problems = sample.verdict["problems"].as_array_mut().unwrap();
    problems.extend((0..400).flat_map(|n| [warning(&n.to_string()), long.clone()]));
    let markdown = sample.render("markdown");
    assert!(markdown.len() < 65_536 && markdown.contains("402 blocking problems"));
    let commands = sample.render("github");
    let of = |kind| commands.lines().filter(|line| line.starts_with(kind)).count();
    assert_eq!((of("::error "), of("::warning ")), (10, 10));
    assert!(commands.contains("Not annotated: 784"), "{commands}");
}

#[test]
fn markdown_and_annotations_show_the_evidence() {
    let sample = Sample::blocked();
    insta::assert_snapshot!(sample.render("markdown") + &sample.render("github"));
}

#[test]
fn stryker_locations_cut_out_the_original_text() {
    let sample = Sample::blocked();
    let file = &sample.json("stryker")["files"]["src/cart.py"];
    assert_eq!(file["source"], NEW);
    for (at, original) in ["<", "+", "max"].into_iter().enumerate() {
        let place = &file["mutants"][at]["location"];
        let index = |end, part| usize::try_from(place[end][part].as_u64().unwrap() - 1).unwrap();
        let line: Vec<u16> =
            NEW.lines().nth(index("start", "line")).unwrap().encode_utf16().collect();
        let cut = &line[index("start", "column")..index("end", "column")];
        assert_eq!(String::from_utf16(cut).unwrap(), original);
    }
}

#[test]
fn the_page_marks_changed_lines_and_links_only_to_itself() {
    let page = Sample::blocked().render("html");
    let marked = |line: usize| {
        let row = page.lines().find(|row| row.contains(&format!("-{line}\"><i></i><i>{line}</i>")));
        row.unwrap().rsplit_once("class=\"tag ").unwrap().1.split('"').next().unwrap()
    };
    assert_eq!([2, 3, 4].map(marked), ["survived", "uncovered", "killed"]);
    let values = |name| page.split(name).skip(1).map(|rest| rest.split('"').next().unwrap());
    let ids: BTreeSet<String> = values(" id=\"").map(|id| format!("#{id}")).collect();
    assert!(values(" href=\"").count() > 8 && values(" href=\"").all(|link| ids.contains(link)));
    assert!(!page.contains("<script") && !page.contains(" src=") && !page.contains("url("));
    assert!(page.contains(r#"== -4</td><td class="now">    assert total([5], 9) == 0</td>"#));
}

#[test]
fn the_page_leaves_out_stray_and_binary_files() {
    let repo = Repo::new(&[("README.md", "one\n")]);
    repo.write("logo.png", b"\x89PNG\0").write("README.md", "two\r\n").commit("Docs");
    let page = repo.write(".env", "KEY=hunter2\n").landgate(&["check", "--format", "html"]).stdout;
    assert!(page.contains(".env") && !page.contains("hunter2"), "{page}");
    assert!(page.contains("binary file") && page.contains("<code>two</code>"), "{page}");
}

#[test]
fn a_real_verdict_fills_every_format_and_leaks_no_variable() {
    let test = "import os\nfrom cart import total\n\ndef test_total():\n    assert total(5) == 6, os.environ['SHOP_KEY']\n";
    let repo =
        Repo::new(&[("cart.py", "def total(n):\n    return n + 1\n"), ("test_cart.py", test)]);
    repo.edit("cart.py", "n + 1", "n + 2")
        .edit("test_cart.py", "== 6", "== 7")
        .commit("fix: add two");
    let mut check = repo.command(BIN);
    check.arg("check").args(FORMATS.map(|format| format!("--report={format}=../{format}")));
    let ran = Ran::of(check.env("SHOP_KEY", "opensesame-4711"), "");
    assert!(ran.code == 1 && ran.stdout.contains("AssertionError"), "{ran:#?}");
    for format in FORMATS {
        let report = repo.read(&format!("../{format}"));
        assert!(report.contains("tests-weakened") && !report.contains("opensesame"), "{report}");
    }
}
