//! How each scratch copy differs from the candidate.

use std::collections::HashSet;
use std::fmt::Write;

use super::files::{File, Source};
use crate::change::Role;
use crate::sandbox::{Content, Overlay};

/// The base's source under the candidate's tests.
pub fn red(files: &[File]) -> Overlay {
    let mut overlay = Overlay::new();
    for file in files {
        match (file.role, &file.old, &file.new) {
            (Role::Source, Some(old), Some(new)) => {
                let text = old
                    .language
                    .blend_source(&old.text, &new.text)
                    .unwrap_or_else(|| old.text.clone());
                overlay.entry(new.path.clone()).or_insert(Content::Absent);
                overlay.insert(old.path.clone(), Content::Text(with_decoy(text, new)));
            }
            (Role::Source, ..) => revert(&mut overlay, file),
            (Role::Harness, Some(_), Some(new)) if new.language.serves_the_base(&new.path) => {}
            (Role::Harness, old, new) => overlay.extend(
                blend(file, old.as_deref(), new.as_deref()).map(|it| (file.path().to_owned(), it)),
            ),
            _ => {}
        }
    }
    overlay
}

/// The candidate's source under the base's tests.
pub fn old(files: &[File]) -> Overlay {
    let mut overlay = Overlay::new();
    for file in files {
        match (file.role, &file.old, &file.new) {
            (Role::Source, Some(old), Some(new)) => {
                let blended = new
                    .language
                    .blend_source(&new.text, &old.text)
                    .filter(|text| *text != new.text);
                overlay.extend(blended.map(|text| (new.path.clone(), Content::Text(text))));
            }
            (Role::Source, ..) => {}
            (_, old, new) => match blend(file, new.as_deref(), old.as_deref()) {
                Some(Content::Text(text)) if new.as_ref().is_some_and(|new| new.text == text) => {}
                Some(Content::Absent) if new.is_none() => {}
                Some(content) => drop(overlay.insert(file.path().to_owned(), content)),
                None => revert(&mut overlay, file),
            },
        }
    }
    overlay
}

/// The base itself.
pub fn base(files: &[File]) -> Overlay {
    let mut overlay = Overlay::new();
    files.iter().for_each(|file| revert(&mut overlay, file));
    overlay
}

fn revert(overlay: &mut Overlay, file: &File) {
    overlay.entry(file.path().to_owned()).or_insert(Content::Absent);
    overlay.extend(
        file.changed.old.iter().map(|old| (old.path.clone(), Content::Stored(old.clone()))),
    );
}

fn blend(file: &File, source: Option<&Source>, tests: Option<&Source>) -> Option<Content> {
    // A manifest that moved went with its project.
    let in_place =
        file.role == Role::Harness && file.old_path().is_none_or(|old| old == file.path());
    let [source, tests] = [source, tests].map(|side| side.map_or("", |it| &it.text));
    let text = file.language.filter(|_| in_place)?.blend(file.path(), source, tests)?;
    Some(if text.is_empty() { Content::Absent } else { Content::Text(text) })
}

/// `text` with the lines of `other` that it lacks, as comments at its end. A test that only looks
/// for those lines in the file then passes, and so proves nothing.
pub fn with_decoy(mut text: String, other: &Source) -> String {
    let mark = other.language.dialect().comment;
    let known: HashSet<&str> = text.lines().collect();
    let lacking = other.text.lines().filter(|line| !known.contains(line) && !line.contains('\r'));
    let mut decoy = String::new();
    for line in lacking.filter(|_| !mark.is_empty() && other.outline.is_some()) {
        // Writing to a string cannot fail.
        let _ = write!(decoy, "\n{mark} . {}", line.trim());
    }
    if !decoy.is_empty() {
        text.push_str(&decoy);
        text.push('\n');
    }
    text
}
