//! A record of where a check's time went, in the file that `LANDGATE_TRACE` names.

use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;
use std::time::Instant;

static TRACE: LazyLock<Option<(File, Instant)>> = LazyLock::new(|| {
    let file = File::options().append(true).create(true).open(std::env::var_os("LANDGATE_TRACE")?);
    Some((file.ok()?, Instant::now()))
});

/// Do `work`, and note when it began, how long it took, and what `describe` says of its result.
pub fn timed<T>(work: impl FnOnce() -> T, describe: impl FnOnce(&T) -> String) -> T {
    let Some((file, origin)) = &*TRACE else { return work() };
    let began = Instant::now();
    let result = work();
    let [at, took] = [began - *origin, began.elapsed()].map(|it| it.as_secs_f64() * 1000.0);
    // A trace that cannot be written must not cost the verdict.
    let _ = (&*file).write_all(format!("{at:.1}\t{took:.1}\t{}\n", describe(&result)).as_bytes());
    result
}
