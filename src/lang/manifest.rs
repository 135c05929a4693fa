//! Manifests, which describe both a project's source and how it is tested.

use toml::{Table, Value};

/// `source` with the values that `tests` has at the dotted `keys`, and unchanged if they agree.
pub fn blend_toml(source: &str, tests: &str, keys: &[&str]) -> Option<String> {
    let (ours, theirs): (Table, Table) = (source.parse().ok()?, tests.parse().ok()?);
    let mut blended = ours.clone();
    for key in keys {
        take(&mut blended, Some(&theirs), &key.split('.').collect::<Vec<_>>());
    }
    if blended == ours { Some(source.to_owned()) } else { toml::to_string(&blended).ok() }
}

/// A `*` in `key` stands for every table at that level.
fn take(ours: &mut Table, theirs: Option<&Table>, key: &[&str]) {
    let Some((&first, rest)) = key.split_first() else { return };
    let names: Vec<String> = if first == "*" {
        ours.keys().chain(theirs.into_iter().flat_map(Table::keys)).cloned().collect()
    } else {
        vec![first.to_owned()]
    };
    for name in names {
        let other = theirs.and_then(|theirs| theirs.get(&name));
        if rest.is_empty() {
            match other {
                Some(value) => ours.insert(name, value.clone()),
                None => ours.remove(&name),
            };
            continue;
        }
        let mut inner = ours.get(&name).and_then(Value::as_table).cloned().unwrap_or_default();
        take(&mut inner, other.and_then(Value::as_table), rest);
        if !inner.is_empty() || ours.get(&name).is_some_and(Value::is_table) {
            ours.insert(name, Value::Table(inner));
        }
    }
}
