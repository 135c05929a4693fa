//! The hooks that make a verdict binding: for agents, for `git push`, and for the server.

pub mod agent;
pub mod host;
pub mod landing;
pub mod place;
pub mod pre_push;
pub mod pre_receive;
pub mod shell;

use anyhow::{Result, bail};

/// Set by `doctor`. A hook that sees it refuses with [`PROBE_ANSWER`] and does nothing else.
pub const PROBE: &str = "LANDGATE_PROBE";
pub const PROBE_ANSWER: &str = "the landgate hook was reached";

/// Refuse if this run is only a probe.
pub fn answer_probe() -> Result<()> {
    if std::env::var_os(PROBE).is_some() {
        bail!("{PROBE_ANSWER}, and refuses because {PROBE} is set");
    }
    Ok(())
}
