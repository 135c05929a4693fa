//! A first guess at what a CI job must install before a project's tests can run.

pub struct Toolchain {
    /// The lines of the GitHub step that provides the language.
    pub action: &'static [&'static str],
    /// The container image that provides it on GitLab.
    pub image: &'static str,
    /// What installs the project's dependencies.
    pub commands: Vec<String>,
}

/// `read` gives a file from the top of the project, if it is there.
pub fn needed(read: impl Fn(&str) -> Option<String>) -> Vec<Toolchain> {
    let has = |path: &str| read(path).is_some();
    let mut found = Vec::new();
    found.extend(python(&read).map(|commands| Toolchain {
        action: &["- uses: actions/setup-python@v6", "  with:", "    python-version: \"3.x\""],
        image: "python:3",
        commands,
    }));
    if has("package.json") {
        let managers = [
            ("pnpm-lock.yaml", "npx --yes corepack pnpm install --frozen-lockfile"),
            ("yarn.lock", "npx --yes corepack yarn install"),
            ("package-lock.json", "npm ci"),
        ];
        let install = managers.into_iter().find(|(lock, _)| has(lock));
        found.push(Toolchain {
            action: &["- uses: actions/setup-node@v6", "  with:", "    node-version: lts/*"],
            image: "node:lts",
            commands: vec![install.map_or("npm install", |(_, command)| command).to_owned()],
        });
    }
    if has("go.mod") {
        found.push(Toolchain {
            action: &["- uses: actions/setup-go@v6", "  with:", "    go-version-file: go.mod"],
            image: "golang:1",
            commands: vec!["go mod download".to_owned()],
        });
    }
    if has("Cargo.toml") {
        // GitHub's runners have rustup.
        let commands = vec!["cargo fetch".to_owned()];
        found.push(Toolchain { action: &[], image: "rust:1", commands });
    }
    found
}

fn python(read: &impl Fn(&str) -> Option<String>) -> Option<Vec<String>> {
    let has = |path: &str| read(path).is_some();
    if has("uv.lock") {
        return Some(vec!["pip install uv && uv sync --locked --all-extras --all-groups".into()]);
    }
    if has("poetry.lock") {
        let install = "pip install poetry && POETRY_VIRTUALENVS_IN_PROJECT=true poetry install";
        return Some(vec![install.into()]);
    }
    let mut wanted = Vec::new();
    let project: Option<toml::Table> =
        read("pyproject.toml").and_then(|it| toml::from_str(&it).ok());
    let project = project.unwrap_or_default();
    let for_tests = |table: Option<&toml::Value>| {
        ["test", "tests", "testing", "dev"]
            .into_iter()
            .find(|name| table.is_some_and(|it| it.get(name).is_some()))
    };
    let metadata = project.get("project");
    if metadata.is_some() || project.contains_key("build-system") || has("setup.py") {
        let extra = for_tests(metadata.and_then(|it| it.get("optional-dependencies")));
        wanted.push(extra.map_or("-e .".to_owned(), |name| format!("-e '.[{name}]'")));
    }
    wanted
        .extend(for_tests(project.get("dependency-groups")).map(|name| format!("--group {name}")));
    let lists = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"];
    wanted.extend(lists.into_iter().filter(|list| has(list)).map(|list| format!("-r {list}")));
    let is_python =
        !wanted.is_empty() || ["pyproject.toml", "pytest.ini", "conftest.py"].into_iter().any(has);
    wanted.push("pytest".to_owned());
    is_python.then(|| {
        vec![
            "python -m venv .venv".to_owned(),
            format!(".venv/bin/pip install {}", wanted.join(" ")),
        ]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(files: &[(&str, &str)]) -> String {
        let read = |path: &str| files.iter().find(|it| it.0 == path).map(|it| it.1.to_owned());
        needed(read).into_iter().flat_map(|it| it.commands).collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn the_projects_own_files_choose_the_installer() {
        let extras = "[project.optional-dependencies]\ntests = []\n[dependency-groups]\ndev = []\n";
        assert!(
            commands(&[("pyproject.toml", extras)]).ends_with("-e '.[tests]' --group dev pytest")
        );
        assert!(
            commands(&[("requirements.txt", "")]).ends_with("install -r requirements.txt pytest")
        );
        assert!(commands(&[("pyproject.toml", extras), ("uv.lock", "")]).contains("uv sync"));
        let mixed = [("package.json", ""), ("package-lock.json", ""), ("Cargo.toml", "")];
        assert_eq!(commands(&mixed), "npm ci; cargo fetch");
        assert_eq!(commands(&[("README.md", "")]), "");
    }
}
