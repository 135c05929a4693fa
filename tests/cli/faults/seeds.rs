//! The fuzzer's targets still compile, and get through their seeds.

#[path = "../../../fuzz/src/targets.rs"]
mod targets;

use super::*;

#[test]
fn every_fuzz_target_has_seeds_and_survives_them() {
    for (name, run) in targets::TARGETS {
        let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(name);
        let seeds: Vec<_> = fs::read_dir(folder).unwrap().map(Result::unwrap).collect();
        assert!(!seeds.is_empty(), "{name}");
        seeds.iter().for_each(|seed| run(&fs::read(seed.path()).unwrap()));
    }
}
