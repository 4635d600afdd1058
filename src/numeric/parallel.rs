//! Threads, for jobs large enough to repay them.
//!
//! Jobs reach rayon as trait objects, so its scheduler is compiled once and not for each caller.

use std::error::Error;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, PoisonError};

/// Multiply-adds below which waking another thread costs more than it saves.
const WORTH_THREADS: usize = 200_000;

/// Maps `items` in order, on the caller's rayon pool if the job's total `work` is large.
pub(crate) fn map<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    work: usize,
    job: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    let items: Vec<Slot<T>> = items.into_iter().map(|item| Slot(Mutex::new(Some(item)))).collect();
    map_indices(items.len(), work, for_each_index, &|index| items[index].take().map(&job))
}

/// As [`map`], for results too large to hold at once. `take` gets them in order.
pub(crate) fn map_in_waves<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    work: usize,
    job: impl Fn(T) -> U + Sync,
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
    job: impl Fn(usize) -> U + Sync,
) -> Vec<U> {
    map_indices(count, work, for_each_index_in_turn, &|index| Some(job(index)))
}

/// Runs a `job` that calls [`map`] many times on one of the pool's threads, which then joins in the
/// work. A thread outside would fall asleep and have to be woken at every call.
pub(crate) fn within_pool<T: Send>(work: usize, job: impl FnOnce() -> T + Send) -> T {
    if is_worth_threads(work) { rayon_core::scope(|_| job()) } else { job() }
}

type Job<'a> = &'a (dyn Fn(usize) + Sync);

/// A value on its way from one thread to another.
struct Slot<T>(Mutex<Option<T>>);

impl<T> Slot<T> {
    fn take(&self) -> Option<T> {
        self.replace(None)
    }

    fn replace(&self, value: Option<T>) -> Option<T> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), value)
    }
}

fn map_indices<U: Send>(
    count: usize,
    work: usize,
    schedule: fn(Range<usize>, Job<'_>),
    job: &(dyn Fn(usize) -> Option<U> + Sync),
) -> Vec<U> {
    let mut results = Vec::with_capacity(count);
    if count < 2 || !is_worth_threads(work) {
        (0..count).for_each(|index| results.extend(job(index)));
    } else {
        let slots: Vec<Slot<U>> = (0..count).map(|_| Slot(Mutex::new(None))).collect();
        schedule(0..count, &|index| drop(slots[index].replace(job(index))));
        slots.iter().for_each(|slot| results.extend(slot.take()));
    }
    results
}

/// Halves the `indices` down to single ones, any of which an idle thread may steal.
fn for_each_index(indices: Range<usize>, job: Job<'_>) {
    if indices.len() < 2 {
        return indices.for_each(job);
    }
    let middle = indices.start.midpoint(indices.end);
    rayon_core::join(
        || for_each_index(indices.start..middle, job),
        || for_each_index(middle..indices.end, job),
    );
}

fn for_each_index_in_turn(indices: Range<usize>, job: Job<'_>) {
    let next = AtomicUsize::new(indices.start);
    let take = || Some(next.fetch_add(1, Relaxed)).filter(|index| indices.contains(index));
    let n_workers = rayon_core::current_num_threads().min(indices.len());
    for_each_index(0..n_workers, &|_| std::iter::from_fn(take).for_each(job));
}

fn n_threads(work: usize) -> usize {
    if is_worth_threads(work) { rayon_core::current_num_threads() } else { 1 }
}

fn is_worth_threads(work: usize) -> bool {
    work >= WORTH_THREADS && has_threads()
}

/// Rayon panics if the system refuses the threads of its global pool. Starting that pool here, just
/// when rayon would, turns the refusal into an error.
fn has_threads() -> bool {
    static GLOBAL_POOL_RUNS: LazyLock<bool> = LazyLock::new(|| {
        // WebAssembly always refuses, and rayon has its own fallback there. An error with no source
        // says only that the pool was running already.
        cfg!(target_family = "wasm")
            || rayon_core::ThreadPoolBuilder::new()
                .build_global()
                .err()
                .is_none_or(|error| error.source().is_none())
    });
    rayon_core::current_thread_index().is_some() || *GLOBAL_POOL_RUNS
}
