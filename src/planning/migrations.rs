//! Database migrations, recognised by their paths.

use crate::path::extension;

/// One migration. Its `up` and `down` files, or the files in its folder, are the same one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Migration {
    /// The folder within which migrations are ordered.
    pub folder: String,
    /// In parts, for `V1.2` and `2024_01_31_120000`. Empty when the name has none.
    pub number: Vec<u128>,
    pub name: String,
}

impl Migration {
    pub fn at(path: &str) -> Option<Self> {
        let parts: Vec<&str> = path.split('/').collect();
        let (file, folders) = parts.split_last()?;
        let home = folders.iter().enumerate().position(|(at, folder)| {
            let folder = folder.to_lowercase();
            let after = |parent: &str| at > 0 && folders[at - 1] == parent;
            folder.ends_with("migrations")
                || folder == "migration"
                || (folder == "migrate" && after("db"))
                || (folder == "versions" && after("alembic"))
        })?;
        // A guide such as `docs/migration/2.0.md` orders nothing.
        let extension = extension(file).to_lowercase();
        if ["md", "mdx", "rst", "txt", "adoc", "html", "png", "svg"].contains(&extension.as_str()) {
            return None;
        }
        // Below the home, `2024/` or `v2/` only groups migrations, while `0003_name/` is one.
        let is_group = |at: usize, rest: &str| {
            at < folders.len() && rest.is_empty() && {
                parts[at].len() <= 4 && numbered(file).is_some()
            }
        };
        let found = (home + 1..parts.len()).find_map(|at| {
            Some((at, numbered(parts[at]).filter(|(_, rest)| !is_group(at, rest))?))
        });
        let Some((at, (number, rest))) = found else {
            let name = (*file).to_owned();
            return Some(Self { folder: folders.join("/"), number: Vec::new(), name });
        };
        let title = rest.split('.').next().unwrap_or_default();
        let directions = ["_up", "_down", "-up", "-down", "_rollback"];
        let title = directions.iter().find_map(|it| title.strip_suffix(it)).unwrap_or(title);
        // Django's squashed migration takes the number of the first that it replaces.
        let number = if title.starts_with("_squashed_") { Vec::new() } else { number };
        let name = format!("{}{title}", &parts[at][..parts[at].len() - rest.len()]);
        Some(Self { folder: parts[..at].join("/"), number, name })
    }
}

/// The number that starts a name, and the rest of the name.
fn numbered(name: &str) -> Option<(Vec<u128>, &str)> {
    // Flyway writes `V1_2__name`, and SeaORM `m20240131_000001_name`.
    let mut rest = name.strip_prefix(['V', 'v', 'm']).unwrap_or(name);
    let versioned = name.starts_with(['V', 'v']) && name.contains("__");
    let mut groups: Vec<&str> = Vec::new();
    loop {
        let start = if groups.is_empty() { Some(rest) } else { rest.strip_prefix(['_', '-', '.']) };
        let Some(start) = start else { break };
        let end = start.find(|c: char| !c.is_ascii_digit()).unwrap_or(start.len());
        let (digits, after) = start.split_at(end);
        // `0002_2024_prices` is number 2, but a date goes on.
        let goes_on = groups.first().is_none_or(|first| {
            versioned || (first.starts_with("20") && matches!(first.len(), 4 | 8) && end % 2 == 0)
        });
        if digits.is_empty() || after.starts_with(char::is_alphabetic) || !goes_on {
            break;
        }
        groups.push(digits);
        rest = after;
    }
    let number: Vec<u128> = groups.iter().map(|it| it.parse().ok()).collect::<Option<_>>()?;
    (!number.is_empty()).then_some((number, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tool_s_numbers_are_read() {
        for (path, folder, number) in [
            ("app/migrations/0002_2024_prices.py", "app/migrations", &[2][..]),
            ("migrations/7.sql", "migrations", &[7]),
            ("db/migrate/20240131120000_add.rb", "db/migrate", &[20_240_131_120_000]),
            ("db/migration/V1_10__add.sql", "db/migration", &[1, 10]),
            ("db/migration/v2/V2.1__add.sql", "db/migration/v2", &[2, 1]),
            ("migrations/2024-01-31-120000_add/up.sql", "migrations", &[2024, 1, 31, 120_000]),
            ("migration/src/m20240131_000001_add.rs", "migration/src", &[20_240_131, 1]),
            ("migrations/versions/1975ea83b712_add.py", "migrations/versions", &[]),
            ("app/migrations/0001_squashed_0004_add.py", "app/migrations", &[]),
        ] {
            let found = Migration::at(path).unwrap();
            assert_eq!((found.folder.as_str(), &found.number[..]), (folder, number), "{path}");
        }
        for path in ["src/0001_a.sql", "migrations.rs", "docs/migration/2.0.md", "migrate/1_a.go"] {
            assert_eq!(Migration::at(path), None, "{path}");
        }
    }

    #[test]
    fn both_directions_are_one_migration() {
        for (up, down) in [
            ("1_a.up.sql", "1_a.down.sql"),
            ("1_a_up.sql", "1_a_down.sql"),
            ("1_a/up.sql", "1_a/down.sql"),
            ("1_A.cs", "1_A.Designer.cs"),
        ] {
            let [up, down] =
                [up, down].map(|it| Migration::at(&format!("Migrations/{it}")).unwrap());
            assert_eq!(up, down);
        }
    }
}
