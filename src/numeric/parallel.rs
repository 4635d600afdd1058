//! Threads, for jobs large enough to repay them.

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
    if work < WORTH_THREADS || items.len() < 2 {
        items.into_iter().map(job).collect()
    } else {
        items.into_par_iter().with_max_len(1).map(job).collect()
    }
}
