//! Threads, for jobs large enough to repay them.

use std::error::Error;
use std::sync::LazyLock;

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
