//! Threads, for jobs large enough to repay them.

use std::error::Error;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

/// Multiply-adds below which waking another thread costs more than it saves.
const WORTH_THREADS: usize = 200_000;

/// Maps `items` in order, on the caller's rayon pool if the job's total `work` is large.
pub(crate) fn map<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    work: usize,
    job: impl Fn(T) -> U + Sync + Send,
) -> Vec<U> {
    let items: Vec<T> = items.into_iter().collect();
    if work < WORTH_THREADS || items.len() < 2 || !has_threads() {
        items.into_iter().map(job).collect()
    } else {
        items.into_par_iter().with_max_len(1).map(job).collect()
    }
}

/// As [`map`], for results too large to hold at once. `take` gets them in order.
pub(crate) fn map_in_waves<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    work: usize,
    job: impl Fn(T) -> U + Sync + Send,
    mut take: impl FnMut(U),
) {
    let mut items = items.into_iter().peekable();
    while items.peek().is_some() {
        map(items.by_ref().take(n_threads(work)), work, &job).into_iter().for_each(&mut take);
    }
}

/// As [`map`], for jobs that use threads themselves, with no more under way than there are threads.
/// A thread that waits inside one of [`map`]'s jobs would start another.
pub(crate) fn map_one_at_a_time<U: Send>(
    count: usize,
    work: usize,
    job: impl Fn(usize) -> U + Sync + Send,
) -> Vec<U> {
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Relaxed)).filter(|&index| index < count);
    let worker = |_| std::iter::from_fn(take).map(|index| (index, job(index))).collect::<Vec<_>>();
    let mut results: Vec<_> =
        map(0..n_threads(work).min(count), work, worker).into_iter().flatten().collect();
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

fn n_threads(work: usize) -> usize {
    if work < WORTH_THREADS || !has_threads() { 1 } else { rayon::current_num_threads() }
}

/// Runs a `job` that calls [`map`] many times on one of the pool's threads, which then joins in the
/// work. A thread outside would fall asleep and have to be woken at every call.
pub(crate) fn within_pool<T: Send>(work: usize, job: impl FnOnce() -> T + Send) -> T {
    if work < WORTH_THREADS || !has_threads() { job() } else { rayon::scope(|_| job()) }
}

/// Rayon panics if the system refuses the threads of its global pool. Starting that pool here, just
/// when rayon would, turns the refusal into an error.
fn has_threads() -> bool {
    static GLOBAL_POOL_RUNS: LazyLock<bool> = LazyLock::new(|| {
        // WebAssembly always refuses, and rayon has its own fallback there. An error with no source
        // says only that the pool was running already.
        cfg!(target_family = "wasm")
            || rayon::ThreadPoolBuilder::new()
                .build_global()
                .err()
                .is_none_or(|error| error.source().is_none())
    });
    rayon::current_thread_index().is_some() || *GLOBAL_POOL_RUNS
}
