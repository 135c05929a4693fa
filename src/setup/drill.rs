//! `doctor --drill`.

/// Plant one violation per active check in a scratch clone. True if every one was caught.
pub fn run(_git: &crate::git::Git) -> anyhow::Result<bool> {
    anyhow::bail!("not built yet")
}
