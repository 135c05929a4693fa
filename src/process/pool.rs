//! Workers that wait on processes.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::Result;
use rayon::iter::{ParallelBridge, ParallelIterator};

/// `work` on each item, by `jobs` threads that take the items in order. The first error stops them.
pub fn map<T: Sync, R: Send>(
    jobs: usize,
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let mut done = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { return Ok(done) };
            done.push((
                index,
                work(item).inspect_err(|_| next.store(items.len(), Ordering::Relaxed))?,
            ));
        }
    };
    let parts: Vec<Result<Vec<(usize, R)>>> = std::thread::scope(|scope| {
        let others: Vec<_> = (1..jobs.min(items.len())).map(|_| scope.spawn(worker)).collect();
        let own = worker();
        others
            .into_iter()
            .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .chain([own])
            .collect()
    });
    let mut results: Vec<(usize, R)> =
        parts.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    results.sort_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// Like `map`, for work that calls `find_first`. A worker with no item left helps with that.
pub fn map_and_help<T: Sync, R: Send>(
    jobs: usize,
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Send + Sync,
) -> Result<Vec<R>> {
    let crew = rayon::ThreadPoolBuilder::new().num_threads(jobs.max(1)).build()?;
    crew.install(|| in_turn(items.iter(), work))
}

/// What `search` finds in the first of `items` where it finds anything, whoever gets there first.
pub fn find_first<T: Sync, R: Send>(
    items: &[T],
    search: impl Fn(&T) -> Result<Option<R>> + Send + Sync,
) -> Result<Option<R>> {
    if let [only] = items {
        return search(only);
    }
    let found = AtomicBool::new(false);
    let note = |it: &Option<R>| {
        found.fetch_or(it.is_some(), Ordering::Relaxed);
    };
    let due = items.iter().take_while(|_| !found.load(Ordering::Relaxed));
    Ok(in_turn(due, |item| search(item).inspect(note))?.into_iter().flatten().next())
}

/// `work` on items that rayon's free threads take in order.
fn in_turn<T: Send, R: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<R> + Send + Sync,
) -> Result<Vec<R>> {
    let numbered = items.enumerate().par_bridge().map(|(index, item)| Ok((index, work(item)?)));
    Ok(numbered.collect::<Result<BTreeMap<usize, R>>>()?.into_values().collect())
}
