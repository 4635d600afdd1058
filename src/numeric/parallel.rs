//! Parallel maps on rayon's thread pool, which run sequentially when the job is small.
//!
//! The `work` argument of each function is the estimated total cost in multiply-adds. Jobs are
//! passed to rayon as trait objects, so its scheduler is compiled once instead of once per caller.

use std::error::Error;
use std::sync::{LazyLock, Mutex};

/// Below this many multiply-adds, waking another thread costs more time than it saves.
const MIN_PARALLEL_WORK: usize = 200_000;

/// Applies `job` to each item, and returns the results in order. The jobs run on the current rayon
/// pool if `work` is large enough.
pub(crate) fn map<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    work: usize,
    job: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    Call::run_all(Call::from_arguments(items, &job), work, run_by_splitting)
}

/// Like [`map`], for results that are too large to hold all at once. The items run in batches of
/// one per thread, and `consume` receives the results in order.
pub(crate) fn map_in_batches<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    work: usize,
    job: impl Fn(T) -> U + Sync,
    mut consume: impl FnMut(U),
) {
    let mut items = items.into_iter().peekable();
    while items.peek().is_some() {
        for result in map(items.by_ref().take(n_threads(work)), work, &job) {
            consume(result);
        }
    }
}

/// Like [`map`] over `0..count`, for jobs that are themselves parallel. At most one job per thread
/// is in progress at a time. [`map`] has no such limit, because a thread that waits inside one job
/// steals and starts another.
pub(crate) fn map_one_per_thread<U: Send>(
    count: usize,
    work: usize,
    job: impl Fn(usize) -> U + Sync,
) -> Vec<U> {
    Call::run_all(Call::from_arguments(0..count, &job), work, run_from_queue)
}

/// Runs `job` on a thread of the pool. Use it for a job that calls [`map`] many times: a pool
/// thread takes part in each call, whereas an outside thread would sleep and be woken every time.
pub(crate) fn within_pool<T: Send>(work: usize, job: impl FnOnce() -> T + Send) -> T {
    if should_parallelise(work) { rayon_core::scope(|_| job()) } else { job() }
}

/// A type-erased [`Call`].
trait Job: Send {
    fn run(&mut self);
}

/// A pending function call. It holds the argument before it runs, and the result afterwards.
struct Call<'a, T, U> {
    function: &'a (dyn Fn(T) -> U + Sync),
    argument: Option<T>,
    result: Option<U>,
}

impl<T: Send, U: Send> Job for Call<'_, T, U> {
    fn run(&mut self) {
        self.result = self.argument.take().map(self.function);
    }
}

// These methods are compiled for dozens of types, so they use plain loops, which generate far less
// code than iterator adapters.
impl<'a, T: Send, U: Send> Call<'a, T, U> {
    fn from_arguments(
        arguments: impl IntoIterator<Item = T>,
        function: &'a (dyn Fn(T) -> U + Sync),
    ) -> Vec<Self> {
        let mut calls = Vec::new();
        for argument in arguments {
            calls.push(Self { function, argument: Some(argument), result: None });
        }
        calls
    }

    #[inline(never)]
    fn run_all(mut calls: Vec<Self>, work: usize, schedule: fn(&mut [&mut dyn Job])) -> Vec<U> {
        let mut jobs: Vec<&mut dyn Job> = Vec::new();
        for call in &mut calls {
            jobs.push(call);
        }
        run(&mut jobs, work, schedule);
        let mut results = Vec::with_capacity(calls.len());
        for call in &mut calls {
            if let Some(result) = call.result.take() {
                results.push(result);
            }
        }
        results
    }
}

/// Runs the `jobs`. If `work` is large enough, the function `schedule` runs them in parallel, and
/// otherwise they run in order on this thread.
#[inline(never)]
fn run(jobs: &mut [&mut dyn Job], work: usize, schedule: fn(&mut [&mut dyn Job])) {
    if jobs.len() > 1 && should_parallelise(work) {
        schedule(jobs);
    } else {
        jobs.iter_mut().for_each(|job| job.run());
    }
}

/// Splits `jobs` in half recursively, so that an idle thread can steal any single job.
fn run_by_splitting(jobs: &mut [&mut dyn Job]) {
    if jobs.len() < 2 {
        return jobs.iter_mut().for_each(|job| job.run());
    }
    let (first, second) = jobs.split_at_mut(jobs.len() / 2);
    rayon_core::join(|| run_by_splitting(first), || run_by_splitting(second));
}

/// Starts one worker per thread. A worker takes the next job from a shared queue only when its
/// current job has finished.
fn run_from_queue(jobs: &mut [&mut dyn Job]) {
    let n_workers = rayon_core::current_num_threads().min(jobs.len());
    let queue = Mutex::new(jobs.iter_mut());
    let next = || queue.lock().ok()?.next();
    // A `work` of `usize::MAX` forces the workers to run in parallel.
    map(0..n_workers, usize::MAX, |_| std::iter::from_fn(next).for_each(|job| job.run()));
}

fn n_threads(work: usize) -> usize {
    if should_parallelise(work) { rayon_core::current_num_threads() } else { 1 }
}

fn should_parallelise(work: usize) -> bool {
    work >= MIN_PARALLEL_WORK && has_threads()
}

/// Whether a thread pool is available. Rayon starts its global pool on first use, and panics if the
/// system cannot create the threads. Starting the pool explicitly just before that first use gives
/// an error instead, so that jobs can run sequentially.
fn has_threads() -> bool {
    static GLOBAL_POOL_RUNS: LazyLock<bool> = LazyLock::new(|| {
        // WebAssembly cannot create threads, and rayon has its own fallback there.
        cfg!(target_family = "wasm")
            || match rayon_core::ThreadPoolBuilder::new().build_global() {
                // An error without a source means that other code has already tried to start the
                // pool. The only way to learn whether that failed is to see if rayon panics.
                Err(error) if error.source().is_none() => {
                    std::panic::catch_unwind(rayon_core::current_num_threads).is_ok()
                }
                result => result.is_ok(),
            }
    });
    rayon_core::current_thread_index().is_some() || *GLOBAL_POOL_RUNS
}
