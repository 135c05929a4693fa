//! `init --trust`.

pub fn addition(_git: &crate::git::Git) -> anyhow::Result<super::Addition> {
    anyhow::bail!("not built yet")
}
