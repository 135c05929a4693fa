//! A scratch repository with a home folder of its own and a cleared environment.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const BIN: &str = env!("CARGO_BIN_EXE_landgate");

pub struct Repo {
    /// Holds the repository and any fixtures beside it, and is removed with them.
    _home: TempDir,
    pub root: PathBuf,
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Run a command to its end, feeding it `input`.
    pub fn of(command: &mut Command, input: &str) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // A command may refuse its input before it has read all of it.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

impl Repo {
    /// A repository with `files` committed on `main`, and the branch `change` checked out.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().canonicalize().unwrap().join("repo");
        fs::create_dir(&root).unwrap();
        let config =
            "[user]\nname = Author\nemail = author@example.com\n[maintenance]\nauto = false\n";
        fs::write(home.path().join(".gitconfig"), config).unwrap();
        let repo = Self { _home: home, root };
        repo.git(&["init", "-q", "-b", "main"]);
        for (path, content) in files {
            repo.write(path, content);
        }
        repo.commit("Start");
        repo.git(&["switch", "-qc", "change"]);
        repo
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Replace the one place where `old` stands.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.read(path);
        assert_eq!(text.matches(old).count(), 1, "{old:?} in {path}");
        self.write(path, text.replace(old, new))
    }

    pub fn commit(&self, message: &str) -> &Self {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self
    }

    /// A program in the repository that sees only the scratch home, the toolchains and landgate.
    pub fn command(&self, program: &str) -> Command {
        let real_home = std::env::home_dir().unwrap();
        let inherited = std::env::var_os("PATH").unwrap();
        let folders = Path::new(BIN)
            .parent()
            .map(Path::to_owned)
            .into_iter()
            .chain(std::env::split_paths(&inherited));
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .env_clear()
            .env("PATH", std::env::join_paths(folders).unwrap());
        command
            .env("HOME", self.root.parent().unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_ALLOW_PROTOCOL", "file");
        for (name, default) in
            [("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo"), ("PYENV_ROOT", ".pyenv")]
        {
            command.env(
                name,
                std::env::var_os(name).unwrap_or_else(|| real_home.join(default).into()),
            );
        }
        command
    }

    /// The trimmed output of a git command that has to succeed.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        succeed(self.command("git").args(args))
    }

    /// The trimmed output of a shell script that has to succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        succeed(self.command("sh").args(["-ec", script]))
    }

    pub fn landgate(&self, args: &[&str]) -> Ran {
        Ran::of(self.command(BIN).args(args), "")
    }

    /// The verdict of `landgate check`, whose exit code must agree with it.
    #[track_caller]
    pub fn check(&self, args: &[&str]) -> Verdict {
        let ran = self.landgate(&[&["check", "--format", "json"], args].concat());
        let verdict = ran.json();
        let code = ["pass", "block", "undecided"]
            .iter()
            .position(|decision| verdict["decision"] == *decision);
        assert_eq!(code, usize::try_from(ran.code).ok(), "{ran:#?}");
        Verdict(verdict)
    }
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let ran = Ran::of(command, "");
    assert_eq!(ran.code, 0, "{command:?}: {ran:#?}");
    ran.stdout.trim().to_owned()
}

/// A verdict as JSON, the way that users' programs read it.
pub struct Verdict(pub Value);

impl Verdict {
    #[track_caller]
    pub fn assert_pass(&self) -> &Self {
        self.assert("pass", &[])
    }

    /// Assert the decision and the exact reasons.
    #[track_caller]
    pub fn assert(&self, decision: &str, reasons: &[&str]) -> &Self {
        let found = (&self.0["decision"], &self.0["reasons"]);
        assert_eq!(
            found,
            (&Value::from(decision), &Value::from(reasons)),
            "{:#}",
            self.0["problems"]
        );
        self
    }

    /// The problem at `level` whose message holds `words`.
    #[track_caller]
    pub fn problem(&self, level: &str, words: &str) -> &Value {
        let problems = &self.0["problems"];
        let fits = |problem: &&Value| {
            problem["level"] == level && problem["message"].as_str().unwrap().contains(words)
        };
        problems
            .as_array()
            .unwrap()
            .iter()
            .find(fits)
            .unwrap_or_else(|| panic!("no {level} with {words:?}: {problems:#}"))
    }
}
