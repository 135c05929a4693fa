//! Starting pytest: imported once, and forked for each scratch copy.

use std::collections::hash_map::{Entry, HashMap};
use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::Result;
use serde_json::json;
use tempfile::NamedTempFile;

use super::project::{self, Layout};
use super::server::{Channel, Event};
use super::session::Session;
use crate::digest::short_id;
use crate::disk::write_atomically;
use crate::error::hinted;
use crate::lang::runner::{Opened, Runner, Side, Stage, Workshop};
use crate::process::Running;
use crate::sandbox::Overlay;

const SHIMS: [(&str, &str); 5] = [
    ("landgate_defaults.py", include_str!("shim/landgate_defaults.py")),
    ("landgate_channel.py", include_str!("shim/landgate_channel.py")),
    ("landgate_lenient.py", include_str!("shim/landgate_lenient.py")),
    ("sitecustomize.py", include_str!("shim/sitecustomize.py")),
    ("landgate_pytest.py", include_str!("shim/landgate_pytest.py")),
];

pub struct Pytest<'a> {
    workshop: &'a Workshop<'a>,
    layout: Layout,
    servers: Arc<Servers>,
    python: OnceLock<PathBuf>,
}

/// By their interpreter, and the folder whose version file chooses it.
pub type Servers = Mutex<HashMap<(PathBuf, Option<PathBuf>), Arc<Server>>>;

/// A process that has imported pytest and nothing of the project.
pub struct Server {
    pub channel: Channel,
    version: String,
    _process: Running,
}

impl<'a> Pytest<'a> {
    pub fn new(workshop: &'a Workshop<'a>, layout: Layout, servers: Arc<Servers>) -> Self {
        Self { workshop, layout, servers, python: OnceLock::new() }
    }

    fn server(&self, stage: &Stage) -> Result<Arc<Server>> {
        let python =
            self.python.get_or_init(|| project::interpreter(self.workshop, &self.layout.host));
        let chooses = |folder: &&Path| {
            let files = [".python-version", ".tool-versions", "mise.toml", ".mise.toml"];
            files.iter().any(|file| stage.top.join(folder).join(file).exists())
        };
        let chooser = Path::new(&self.layout.root).ancestors().find(chooses);
        let mut servers = self.servers.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(match servers.entry((python.clone(), chooser.map(Path::to_owned))) {
            Entry::Occupied(running) => running.get().clone(),
            Entry::Vacant(place) => place.insert(Arc::new(self.start(python, stage)?)).clone(),
        })
    }

    fn start(&self, python: &Path, stage: &Stage) -> Result<Server> {
        let Workshop { sandbox, supervisor, .. } = self.workshop;
        let shims = sandbox.cache(&format!("pytest-{}", short_id(SHIMS.map(|(_, text)| text))))?;
        for (name, text) in SHIMS {
            if fs::read_to_string(shims.join(name)).ok().as_deref() != Some(text) {
                write_atomically(&shims.join(name), text.as_bytes())?;
            }
        }
        let log = NamedTempFile::new_in(sandbox.temp())?;
        let (ours, theirs) = UnixStream::pair()?;
        // Importing pytest makes no garbage worth looking for.
        // Version managers choose the interpreter by the folder, which must not shadow pytest.
        let mut command = supervisor.command(python, &stage.top.join(&self.layout.root));
        command.args(["-c", "import gc, sys; gc.disable(); sys.path[0] = sys.argv[1]; import landgate_pytest as shim; shim.main()"]).arg(&shims);
        command
            .env("PYTHONPATH", prepended(&shims, "PYTHONPATH")?)
            .env_remove("PYTHONDONTWRITEBYTECODE")
            .env_remove("PYTHONPYCACHEPREFIX");
        if let Some(bin) = python.parent().filter(|bin| bin.is_absolute()) {
            command.env("PATH", prepended(bin, "PATH")?);
        }
        let process = supervisor.start(
            command.stdin(OwnedFd::from(theirs)).stdout(log.reopen()?).stderr(log.reopen()?),
        )?;
        drop(command);
        let mut channel = Channel::new(ours);
        let Event::Ready { version } = channel.next(None, supervisor)? else {
            let said = read_log(&log);
            return Err(hinted(
                format!(
                    "{} cannot run pytest: {}",
                    python.display(),
                    said.lines().last().unwrap_or("it printed nothing")
                ),
                "Install pytest 7 or later in the project's .venv, or name the interpreter with `python` under [pytest].",
            ));
        };
        Ok(Server { channel, version, _process: process })
    }
}

fn prepended(folder: &Path, variable: &str) -> Result<std::ffi::OsString> {
    let rest = std::env::var_os(variable).filter(|value| !value.is_empty());
    let rest = rest.iter().flat_map(std::env::split_paths);
    Ok(std::env::join_paths(std::iter::once(folder.to_owned()).chain(rest))?)
}

/// The end of the log, which a mutant may have flooded.
pub fn read_log(log: &NamedTempFile) -> String {
    const MOST: u64 = 1 << 20;
    let mut bytes = Vec::new();
    // What cannot be read only makes a message shorter.
    let _ = log.reopen().and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MOST)))?;
        file.take(MOST).read_to_end(&mut bytes)
    });
    String::from_utf8_lossy(&bytes).trim().to_owned()
}

impl Runner for Pytest<'_> {
    fn version(&self, stage: &Stage) -> Result<String> {
        Ok(format!("pytest {}", self.server(stage)?.version))
    }

    fn furnish(&self, overlay: &mut Overlay, _instrumented: &[String]) -> Result<()> {
        project::add_generated(self.workshop, &self.layout, overlay)
    }

    fn opens_beside_others(&self) -> bool {
        true
    }

    fn can_wait(&self) -> bool {
        true
    }

    fn open(&self, stage: &Stage) -> Result<Opened<'_>> {
        let Workshop { sandbox, policy, .. } = self.workshop;
        let server = self.server(stage)?;
        let line = |paths: Vec<PathBuf>| {
            paths
                .iter()
                .map(|it| it.to_string_lossy().trim_end_matches('/').to_owned())
                .collect::<Vec<_>>()
                .join("\t")
        };
        let import_roots =
            line(self.layout.import_roots.iter().map(|root| stage.top.join(root)).collect());
        let log = NamedTempFile::new_in(sandbox.temp())?;
        let request = json!({
            "top": stage.top,
            "folder": line(vec![stage.top.join(&self.layout.root)]),
            "places": format!("{}\n{}\n{import_roots}", stage.top.display(), line(self.workshop.checkouts())),
            "nested": self.layout.nested,
            "files": stage.files,
            "mixed": stage.mixed,
            "old": stage.side == Side::Old,
            "instrumented": !stage.instrumented.is_empty(),
            "arguments": policy.pytest.args,
            "log": log.path(),
        });
        Session::open(self.workshop, server, stage, request, log)
    }
}
