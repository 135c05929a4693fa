//! Reading JUnit XML. There is no standard, so this takes what the common runners write. The counts on a suite are not read, since runners get them wrong.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

pub const MAX_BYTES: usize = 64 << 20;
pub const MAX_DEPTH: usize = 64;

/// One `testcase`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// Its `classname` or, without one, its suite's name.
    pub class: String,
    pub name: String,
    /// Its own `file` or its suite's, as written. Often empty.
    pub file: String,
    pub took: Duration,
    pub status: Status,
    /// The type, message and text of its failures.
    pub detail: String,
}

/// In the order in which one overrides another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Passed,
    Skipped,
    Error,
    Failure,
}

/// An element that is open.
enum Element {
    Suite { name: String, file: String },
    Case,
    Fault,
    Other,
}

/// The test cases of a report, in order. One that is cut short or is something else is an error.
pub fn parse(text: &str) -> Result<Vec<Record>> {
    ensure!(text.len() <= MAX_BYTES, "it is larger than {} MB", MAX_BYTES >> 20);
    let mut reader = Reader::from_str(text.trim_start_matches('\u{feff}'));
    reader.config_mut().expand_empty_elements = true;
    let (mut open, mut records, mut is_report) = (Vec::new(), Vec::<Record>::new(), false);
    loop {
        let event = reader
            .read_event()
            .map_err(|error| anyhow::anyhow!("{error}, at byte {}", reader.error_position()))?;
        let words = match event {
            Event::Start(tag) => {
                ensure!(open.len() < MAX_DEPTH, "it is nested more than {MAX_DEPTH} deep");
                if open.is_empty() {
                    let name = tag.local_name().into_inner();
                    ensure!(
                        matches!(name, "testsuite" | "testsuites"),
                        "it starts with <{name}>, not <testsuite>"
                    );
                    is_report = true;
                }
                open.push(start(&tag, &open, &mut records)?);
                continue;
            }
            Event::End(_) => {
                open.pop();
                continue;
            }
            Event::Eof if !is_report => bail!("it holds no <testsuite>"),
            Event::Eof if !open.is_empty() => bail!("it is cut short"),
            Event::Eof => return Ok(records),
            _ if !matches!(open.last(), Some(Element::Fault)) => continue,
            Event::Text(text) => text.xml10_content().into_owned(),
            Event::CData(text) => text.xml10_content().into_owned(),
            Event::GeneralRef(name) => unescaped(&format!("&{};", &*name)),
            _ => continue,
        };
        if let Some(record) = records.last_mut() {
            record.detail.push_str(&words);
        }
    }
}

fn start(tag: &BytesStart, open: &[Element], records: &mut Vec<Record>) -> Result<Element> {
    let get = |key: &str| -> Result<String> {
        Ok(tag.try_get_attribute(key)?.map(|found| unescaped(&found.value)).unwrap_or_default())
    };
    let or = |own: String, inherited: &str| if own.is_empty() { inherited.to_owned() } else { own };
    let (suite, suite_file) = match open.last() {
        Some(Element::Suite { name, file }) => (name.as_str(), file.as_str()),
        _ => ("", ""),
    };
    let status = match (tag.local_name().into_inner(), open.last()) {
        ("testsuite" | "testsuites", _) => {
            return Ok(Element::Suite { name: get("name")?, file: or(get("file")?, suite_file) });
        }
        ("testcase", Some(Element::Suite { .. })) => {
            // Surefire has written `1,234.5`.
            let seconds = get("time")?.replace(',', "").parse().unwrap_or(0.0);
            let status = match get("status")?.as_str() {
                "notrun" | "disabled" | "skipped" => Status::Skipped,
                "fail" | "failed" => Status::Failure,
                _ => Status::Passed,
            };
            let has_class = tag.try_get_attribute("classname")?.is_some();
            records.push(Record {
                class: if has_class { get("classname")? } else { suite.to_owned() },
                name: get("name")?,
                file: or(get("file")?, suite_file),
                took: Duration::try_from_secs_f64(seconds).unwrap_or_default(),
                status,
                detail: String::new(),
            });
            return Ok(Element::Case);
        }
        // A test that passed only when it was retried did fail.
        ("failure" | "flakyFailure", Some(Element::Case)) => Status::Failure,
        ("error" | "flakyError", Some(Element::Case)) => Status::Error,
        ("skipped", Some(Element::Case)) => Status::Skipped,
        _ => return Ok(Element::Other),
    };
    let Some(record) = records.last_mut() else { return Ok(Element::Other) };
    record.status = record.status.max(status);
    if status == Status::Skipped {
        return Ok(Element::Other);
    }
    let head: Vec<String> =
        [get("type")?, get("message")?].into_iter().filter(|it| !it.is_empty()).collect();
    record.detail.extend([&head.join(": "), "\n"]);
    Ok(Element::Fault)
}

/// Runners write references that XML forbids, such as `&#0;`. Those are kept as they are.
fn unescaped(text: &str) -> String {
    unescape(text).map_or_else(|_| text.to_owned(), Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SUREFIRE: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" name="shop.CartTest" tests="4">
  <properties><property name="error" value="x"/></properties>
  <testcase name="adds" classname="shop.CartTest" time="1,200.5"><system-out><![CDATA[<failure/>]]></system-out></testcase>
  <testcase name="rounds(int)[1]" classname="shop.CartTest$Cents" time="0">
    <failure message="expected:&lt;1&gt;" type="java.lang.AssertionError"><![CDATA[at <init>]]></failure>
  </testcase>
  <testcase name="later" classname="shop.CartTest"><skipped message="soon"/></testcase>
  <testcase name="retried" classname="shop.CartTest"><flakyError type="java.io.IOException"><stackTrace>at</stackTrace></flakyError></testcase>
</testsuite>"#;

    fn statuses(text: &str) -> Vec<Status> {
        parse(text).unwrap().iter().map(|record| record.status).collect()
    }

    #[test]
    fn each_case_has_the_status_of_its_own_children() {
        use Status::*;
        assert_eq!(statuses(SUREFIRE), [Passed, Failure, Skipped, Error]);
        let records = parse(SUREFIRE).unwrap();
        assert_eq!(records[0].took, Duration::from_millis(1_200_500));
        assert_eq!(records[1].detail, "java.lang.AssertionError: expected:<1>\nat <init>");
        let both = r#"<testsuite failures="0"><testcase name="a"><failure/><skipped/></testcase><testcase name="b" status="notrun"/></testsuite>"#;
        assert_eq!(statuses(both), [Failure, Skipped]);
    }

    #[test]
    fn a_case_inherits_the_file_and_name_of_its_suite() {
        let text = r#"<testsuites><testsuite name="outer" file="a.js"><testsuite name="inner">
            <testcase name="adds &#x3C;a&#x3E;"><failure>at &#x3C;b&#x3E; &#0;</failure></testcase></testsuite></testsuite></testsuites>"#;
        let record = &parse(text).unwrap()[0];
        assert_eq!([&record.class, &record.name, &record.file], ["inner", "adds <a>", "a.js"]);
        assert_eq!(record.detail.trim(), "at <b> &#0;");
    }

    #[test]
    fn a_mark_and_windows_line_ends_change_nothing() {
        let saved = format!("\u{feff}{}", SUREFIRE.replace('\n', "\r\n"));
        assert_eq!(parse(&saved).unwrap(), parse(SUREFIRE).unwrap());
    }

    #[test]
    fn what_is_not_a_whole_report_is_refused_with_the_cause() {
        let deep = "<testsuite>".repeat(MAX_DEPTH + 1);
        for (text, cause) in [
            ("", "no <testsuite>"),
            ("<project/>", "<project>"),
            ("<testsuite><testcase/>", "cut short"),
            (&deep, "nested"),
        ] {
            assert!(parse(text).unwrap_err().to_string().contains(cause), "{text}");
        }
        for end in 0..SUREFIRE.len() {
            assert!(parse(&SUREFIRE[..end]).is_err(), "{end}");
        }
    }

    #[test]
    fn a_damaged_report_never_gains_a_case() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let mut bytes = SUREFIRE.as_bytes().to_vec();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..bytes.len());
                bytes[at] = random.choice(*b"<>&\"/;![]\0\xff ").unwrap();
            }
            assert!(
                parse(&String::from_utf8_lossy(&bytes)).map_or(0, |records| records.len()) <= 4
            );
        }
    }
}
