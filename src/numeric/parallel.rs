//! Threads, for jobs large enough to repay them.
//!
//! Jobs reach rayon as trait objects, so its scheduler is compiled once and not for each caller.

use std::error::Error;
use std::sync::{LazyLock, Mutex};

/// Multiply-adds below which waking another thread costs more than it saves.
const WORTH_THREADS: usize = 200_000;

/// Maps `items` in order, on the caller's rayon pool if the job's total `work` is large.
pub(crate) fn map<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    work: usize,
    job: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    Call::run_all(Call::for_each(items, &job), work, share_by_halves)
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
        for result in map(items.by_ref().take(n_threads(work)), work, &job) {
            take(result);
        }
    }
}

/// As [`map`], for jobs that use threads themselves, with no more under way than there are threads.
/// A thread that waits inside one of [`map`]'s jobs would start another.
pub(crate) fn map_one_at_a_time<U: Send>(
    count: usize,
    work: usize,
    job: impl Fn(usize) -> U + Sync,
) -> Vec<U> {
    Call::run_all(Call::for_each(0..count, &job), work, share_in_turn)
}

/// Runs a `job` that calls [`map`] many times on one of the pool's threads, which then joins in the
/// work. A thread outside would fall asleep and have to be woken at every call.
pub(crate) fn within_pool<T: Send>(work: usize, job: impl FnOnce() -> T + Send) -> T {
    if is_worth_threads(work) { rayon_core::scope(|_| job()) } else { job() }
}

/// A [`Call`] with its types hidden.
trait Job: Send {
    fn run(&mut self);
}

/// One call of a function. It holds the argument until it has run, and then the result.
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

// These are compiled for dozens of types, and plain loops take far less code than adapters.
impl<'a, T: Send, U: Send> Call<'a, T, U> {
    fn for_each(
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
    fn run_all(mut calls: Vec<Self>, work: usize, share: fn(&mut [&mut dyn Job])) -> Vec<U> {
        let mut jobs: Vec<&mut dyn Job> = Vec::new();
        for call in &mut calls {
            jobs.push(call);
        }
        run(&mut jobs, work, share);
        let mut results = Vec::with_capacity(calls.len());
        for call in &mut calls {
            if let Some(result) = call.result.take() {
                results.push(result);
            }
        }
        results
    }
}

#[inline(never)]
fn run(jobs: &mut [&mut dyn Job], work: usize, share: fn(&mut [&mut dyn Job])) {
    if jobs.len() > 1 && is_worth_threads(work) {
        share(jobs);
    } else {
        jobs.iter_mut().for_each(|job| job.run());
    }
}

/// Halves the `jobs` down to single ones, any of which an idle thread may steal.
fn share_by_halves(jobs: &mut [&mut dyn Job]) {
    if jobs.len() < 2 {
        return jobs.iter_mut().for_each(|job| job.run());
    }
    let (first, second) = jobs.split_at_mut(jobs.len() / 2);
    rayon_core::join(|| share_by_halves(first), || share_by_halves(second));
}

/// Gives each thread one worker, which takes the next job when it has finished the last.
fn share_in_turn(jobs: &mut [&mut dyn Job]) {
    let n_workers = rayon_core::current_num_threads().min(jobs.len());
    let queue = Mutex::new(jobs.iter_mut());
    let next = || queue.lock().ok()?.next();
    map(0..n_workers, usize::MAX, |_| std::iter::from_fn(next).for_each(|job| job.run()));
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
        // WebAssembly always refuses, and rayon has its own fallback there.
        cfg!(target_family = "wasm")
            || match rayon_core::ThreadPoolBuilder::new().build_global() {
                // Someone has tried already, and only rayon's panic tells that they failed.
                Err(error) if error.source().is_none() => {
                    std::panic::catch_unwind(rayon_core::current_num_threads).is_ok()
                }
                result => result.is_ok(),
            }
    });
    rayon_core::current_thread_index().is_some() || *GLOBAL_POOL_RUNS
}
