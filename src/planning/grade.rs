//! How serious a finding is.

use serde::{Deserialize, Serialize};

use super::mentions;
use super::text::as_seen;
use crate::policy::planning::{SECURITY_CATEGORIES, Strength};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Severity {
    /// None was given. Only a security finding can do without.
    #[default]
    Ungraded,
    Low,
    Medium,
    High,
    Critical,
}

impl Severity {
    pub fn parse(word: &str) -> Option<Self> {
        Some(match as_seen(word).trim().trim_matches(['*', '`']).to_lowercase().as_str() {
            "" | "ungraded" => Self::Ungraded,
            "critical" | "crit" | "blocker" | "fatal" | "p0" => Self::Critical,
            "high" | "block" | "blocking" | "major" | "error" | "severe" | "p1" => Self::High,
            "medium" | "med" | "harden" | "moderate" | "warning" | "warn" | "p2" => Self::Medium,
            "low" | "nit" | "minor" | "trivial" | "note" | "info" | "informational" | "p3"
            | "p4" => Self::Low,
            _ => return None,
        })
    }
}

/// Kinds of weakness that belong to each default category, as [`mentions::key`] spells them.
const KINDS: [(&str, &str); 6] = [
    (
        "security",
        "sec vuln vulnerability vulnerabilities owasp csrf xsrf ssrf rce path-traversal \
         directory-traversal open-redirect prototype-pollution buffer-overflow use-after-free redos \
         re-do-s clickjacking",
    ),
    (
        "auth",
        "authn authz authentication authorization authorisation access-control idor \
         privilege-escalation session-fixation",
    ),
    ("crypto", "cryptography cryptographic encryption"),
    ("injection", "xss sqli xxe ssti cross-site-scripting"),
    ("secrets", "secret credential credentials"),
    ("deserialization", "deserialisation"),
];

/// The categories whose findings block at any severity.
#[derive(Clone, Debug)]
pub struct SecurityCategories {
    /// Each between hyphens, so that only whole words match.
    phrases: Vec<String>,
}

impl SecurityCategories {
    pub fn of(strength: &Strength) -> Self {
        let mut listed: Vec<String> =
            strength.security_categories.iter().map(|it| mentions::key(&as_seen(it))).collect();
        listed.retain(|it| !it.is_empty());
        if listed.is_empty() {
            listed = SECURITY_CATEGORIES.map(str::to_owned).into();
        }
        let kinds = KINDS.iter().filter(|(category, _)| listed.iter().any(|it| it == category));
        let kinds = kinds.flat_map(|(_, kinds)| kinds.split_whitespace());
        // An entry of a public catalogue of weaknesses is a security matter under any list.
        let all = listed.iter().map(String::as_str).chain(kinds);
        let phrases = all.chain(["cwe", "cve", "ghsa", "rustsec"]).map(|it| format!("-{it}-"));
        Self { phrases: phrases.collect() }
    }

    /// Whether a category or tag, such as `SQL injection` or `external/cwe/cwe-79`, is one of them.
    pub fn include(&self, category: &str) -> bool {
        let category = as_seen(category);
        // The second form is for odd capitals, which the first takes for new words.
        [&category, &category.to_lowercase()].into_iter().any(|form| {
            let words = format!("-{}-", mentions::key(form)).replace("-dependency-injection-", "-");
            self.phrases.iter().any(|phrase| words.contains(phrase))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds_of_weakness_are_security_and_look_alikes_are_not() {
        let categories = SecurityCategories::of(&Strength::default());
        for name in [
            " AUTH ",
            "sEcUrItY",
            "xss",
            "SQL injection",
            "SqlInjection",
            "CWE-79",
            "**SEC**",
            "ReDoS",
            "ｓｅｃｕｒｉｔｙ",
            "𝐗𝐒𝐒",
            "in\u{ad}jec\u{200b}tion",
        ] {
            assert!(categories.include(name), "{name}");
        }
        for name in ["author", "dependency-injection", "second", "performance", ""] {
            assert!(!categories.include(name), "{name}");
        }
    }

    #[test]
    fn a_configured_list_replaces_the_defaults_but_not_the_catalogues() {
        let list = |list: &[&str]| {
            let security_categories = list.iter().map(|&it| it.to_owned()).collect();
            SecurityCategories::of(&Strength { security_categories, ..Strength::default() })
        };
        let found = ["Data loss", "xss", "CWE-79"].map(|it| list(&["data-loss"]).include(it));
        assert_eq!(found, [true, false, true]);
        assert!(list(&[]).include("auth"));
    }
}
