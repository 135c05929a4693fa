//! `init --rules`.

/// The policy for rules that the repository already has or, with `starter`, for a new set.
pub fn addition(_git: &crate::git::Git, _starter: bool) -> anyhow::Result<super::Addition> {
    Ok(super::Addition::default())
}

/// What `doctor` should flag about the rules, each as a cause and its fix.
pub fn ailments(
    _git: &crate::git::Git,
    _tree: &crate::git::Tree,
    _policy: &crate::policy::Policy,
) -> anyhow::Result<Vec<(String, String)>> {
    Ok(Vec::new())
}
