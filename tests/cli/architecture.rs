//! The map in `ARCHITECTURE.md` stays true.

use std::path::Path;

#[test]
fn the_map_names_every_folder_of_the_source_and_nothing_that_is_gone() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("ARCHITECTURE.md")).unwrap();
    let named: Vec<&str> = page.split('`').skip(1).step_by(2).collect();
    for name in named.iter().filter(|name| name.starts_with("src/") || name.contains(".rs")) {
        let exists = ["", "src", "src/engine"].iter().any(|at| root.join(at).join(name).exists());
        assert!(exists, "{name} is gone");
    }
    for entry in root.join("src").read_dir().unwrap().map(Result::unwrap) {
        let name = format!("src/{}", entry.file_name().display());
        assert!(
            entry.path().is_file() || named.iter().any(|it| it.trim_end_matches(".rs") == name),
            "{name} is not on the map"
        );
    }
}
