//! Settings for hooks and approvals.

use schemars::JsonSchema;
use serde::Deserialize;

/// The refs that move only with a passing verdict. The default branch is always one of them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Protect {
    /// Branch names, in which `*` stands for any text, slashes included.
    pub branches: Vec<String>,
    /// Tag names, in the same form.
    pub tags: Vec<String>,
}

impl Default for Protect {
    fn default() -> Self {
        Self {
            branches: ["main", "master", "release/*"].map(str::to_owned).into(),
            tags: vec!["*".to_owned()],
        }
    }
}

impl Protect {
    /// Whether a full ref name, such as `refs/heads/main`, is listed.
    pub fn covers(&self, full: &str) -> bool {
        [("refs/heads/", &self.branches), ("refs/tags/", &self.tags)].into_iter().any(
            |(prefix, patterns)| {
                full.strip_prefix(prefix).is_some_and(|name| {
                    patterns.iter().any(|it| wildcard(it.trim_start_matches(prefix), name))
                })
            },
        )
    }
}

/// Who may accept a problem.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Approvals {
    /// The approvers' keys, in OpenSSH's allowed-signers format. By default both
    /// `.landgate/approvers` and `approvers` are read.
    pub file: Option<String>,
}

pub const APPROVERS: &str = ".landgate/approvers";
/// The keys whose verdicts the server accepts, unless its own settings name others.
pub const SIGNERS: &str = ".landgate/signers";
const DEFAULT_APPROVERS: [&str; 2] = [APPROVERS, "approvers"];

impl Approvals {
    /// The files that list approvers, from the top of the repository.
    pub fn files(&self) -> Vec<&str> {
        match &self.file {
            Some(file) => vec![file.trim_start_matches("./").trim_start_matches('/')],
            None => DEFAULT_APPROVERS.into(),
        }
    }
}

pub(super) fn guards(policy: &super::Policy, path: &str) -> bool {
    // The defaults stay guarded while another file is named, or keys could be planted for later.
    path == SIGNERS || DEFAULT_APPROVERS.contains(&path) || policy.approvals.files().contains(&path)
}

/// Whether `text` fits `pattern`, in which `*` stands for any text and `?` for one character.
/// Hooks match a name or two a run, where compiling a glob would be most of the cost.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let (pattern, text): (Vec<char>, Vec<char>) =
        (pattern.chars().collect(), text.chars().collect());
    let (mut p, mut t, mut star) = (0, 0, None);
    while t < text.len() {
        match (pattern.get(p), star) {
            (Some('*'), _) => (p, star) = (p + 1, Some((p + 1, t))),
            (Some(&c), _) if c == '?' || c == text[t] => (p, t) = (p + 1, t + 1),
            (_, Some((after, from))) => (p, t, star) = (after, from + 1, Some((after, from + 1))),
            (_, None) => return false,
        }
    }
    pattern[p..].iter().all(|&c| c == '*')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_names_are_protected_and_look_alikes_are_not() {
        let protect = Protect::default();
        for name in ["heads/main", "heads/master", "heads/release/1/x", "tags/v1", "tags/a/b"] {
            assert!(protect.covers(&format!("refs/{name}")), "{name}");
        }
        for name in ["heads/main2", "heads/fix/main", "heads/release-notes", "remotes/o/main"] {
            assert!(!protect.covers(&format!("refs/{name}")), "{name}");
        }
    }

    #[test]
    fn wildcards_agree_with_globset() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut word = |letters: &[u8]| -> String {
                (0..random.usize(..6))
                    .map(|_| letters[random.usize(..letters.len())] as char)
                    .collect()
            };
            let (pattern, text) = (word(b"ab*?"), word(b"ab"));
            let glob = globset::Glob::new(&pattern).unwrap().compile_matcher();
            assert_eq!(wildcard(&pattern, &text), glob.is_match(&text), "{pattern} {text}");
        }
    }
}
