//! Progress reporting and cancellation: what a fit passes to the user's callback, and the
//! [`Monitor`] through which trainers call it.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::data::{Table, with_work_callback};

/// The callback is called after this many multiply-adds, even if no iteration has finished. That
/// much work takes between one and a few dozen milliseconds. Counting work avoids the need for a
/// clock.
const HEARTBEAT_WORK: usize = 1 << 22;

/// The phase of a fit that is in progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// The work before the main optimisation: comparing starting points on subsamples of the rows,
    /// choosing an additive model's thresholds, or choosing the size of a piecewise-linear model or
    /// a tree ensemble.
    Search,
    /// The main optimisation on all rows, and the checks that follow it. If a check fails, the
    /// optimisation restarts from a better starting point. Additive and multiclass fits optimise
    /// twice: a convex loss, and then the smoothed 0-1 loss.
    Descent,
    /// Fitting the two-class models of a one-vs-one model, one for each pair of classes.
    /// [`Progress::iteration`] counts the finished pairs.
    Pairs,
}

/// The state of a fit, as passed to the progress callback. During a long round or iteration, the
/// callback receives the same state repeatedly.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// What the fit is doing.
    pub stage: Stage,
    /// The number of finished rounds in [`Stage::Search`], iterations in [`Stage::Descent`], or
    /// pairs in [`Stage::Pairs`].
    pub iteration: usize,
    /// The number of rows in use.
    pub rows: usize,
    /// The lowest value of the objective on the rows in use so far, or 1 before any is known.
    pub objective: f64,
}

type CallbackFn = dyn Fn(&Progress) -> ControlFlow<()> + Send + Sync;

/// The user's progress callback, wrapped so that it can implement `Debug`.
#[derive(Clone)]
pub(crate) struct Callback(pub Arc<CallbackFn>);

impl fmt::Debug for Callback {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Callback(..)")
    }
}

/// Forwards progress to the user's callback from any thread, and records a request to stop. Clones
/// share their state.
#[derive(Clone)]
pub(crate) struct Monitor {
    /// `None` if the user has set no callback.
    listener: Option<Arc<Listener>>,
    /// Whether this monitors a sub-fit, such as one fold or one pair of classes. A sub-fit triggers
    /// periodic callbacks but does not change the reported [`Progress`].
    is_subfit: bool,
}

/// The state that all clones of a [`Monitor`] share.
struct Listener {
    callback: Callback,
    /// Locked while the callback runs.
    latest: Mutex<Progress>,
    /// The multiply-adds done since the callback was last called.
    unreported_work: AtomicUsize,
    is_interrupted: AtomicBool,
}

impl Monitor {
    pub fn new(callback: Option<&Callback>) -> Self {
        let listener = callback.map(|callback| {
            Arc::new(Listener {
                callback: callback.clone(),
                latest: Mutex::new(Progress {
                    stage: Stage::Search,
                    iteration: 0,
                    rows: 0,
                    objective: 1.0,
                }),
                unreported_work: AtomicUsize::new(0),
                is_interrupted: AtomicBool::new(false),
            })
        });
        Self { listener, is_subfit: false }
    }

    /// Returns a monitor for a sub-fit, such as one fold or one pair of classes.
    pub fn for_subfit(&self) -> Self {
        Self { is_subfit: true, ..self.clone() }
    }

    /// Resets the progress to the start of `stage`, unless this is a sub-fit. Returns `rows`
    /// wrapped so that any work on them, or on a copy of them, counts towards the periodic
    /// callback.
    pub fn begin<'a>(&self, stage: Stage, rows: &Table<'a>) -> Table<'a> {
        let Some(listener) = self.listener.clone() else { return rows.clone() };
        if !self.is_subfit
            && let Ok(mut latest) = listener.latest.try_lock()
        {
            *latest = Progress { stage, iteration: 0, rows: rows.n_rows(), objective: 1.0 };
        }
        with_work_callback(rows.clone(), Arc::new(move |work| listener.add_work(work)))
    }

    /// Counts `work` multiply-adds towards the periodic callback. Work on the rows returned by
    /// [`begin`](Self::begin) is counted automatically.
    pub fn report_work(&self, work: usize) {
        self.listener.iter().for_each(|listener| listener.add_work(work));
    }

    /// Whether reported progress reaches a callback. If not, an objective that is needed only for
    /// the report need not be computed.
    pub fn is_reporting(&self) -> bool {
        self.listener.is_some() && !self.is_subfit
    }

    pub fn is_interrupted(&self) -> bool {
        self.listener.as_ref().is_some_and(|listener| listener.is_interrupted.load(Relaxed))
    }

    /// Returns `Break` if the fit has been interrupted, for a loop that reports no progress of its
    /// own.
    pub fn control_flow(&self) -> ControlFlow<()> {
        if self.is_interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Reports a finished round of multi-start optimisation, which used this many `rows` and
    /// reached this `objective`.
    pub fn report_round(&self, rows: usize, objective: f64) {
        self.notify(|latest| {
            *latest = Progress { iteration: latest.iteration + 1, rows, objective, ..*latest }
        });
    }

    /// Reports an iteration of the main optimisation, and returns whether to continue.
    pub fn report_iteration(
        &self,
        iteration: usize,
        rows: usize,
        objective: f64,
    ) -> ControlFlow<()> {
        self.notify(|latest| {
            *latest = Progress { stage: Stage::Descent, iteration, rows, objective }
        });
        self.control_flow()
    }

    /// Reports that `count` pairs of classes have been fitted.
    pub fn report_pairs(&self, count: usize) {
        self.notify(|latest| latest.iteration = latest.iteration.max(count));
    }

    fn notify(&self, update: impl FnOnce(&mut Progress)) {
        if let Some(listener) = self.listener.as_ref().filter(|_| !self.is_subfit) {
            listener.notify(update);
        }
    }
}

impl Listener {
    fn add_work(&self, work: usize) {
        if self.unreported_work.fetch_add(work, Relaxed).saturating_add(work) >= HEARTBEAT_WORK {
            self.notify(|_| {});
        }
    }

    /// Applies `update` to the progress and calls the callback. If another thread is already in the
    /// callback, does nothing, so that no thread ever waits.
    fn notify(&self, update: impl FnOnce(&mut Progress)) {
        let Ok(mut latest) = self.latest.try_lock() else { return };
        update(&mut latest);
        self.unreported_work.store(0, Relaxed);
        let Callback(callback) = &self.callback;
        if !self.is_interrupted.load(Relaxed) && callback(&latest).is_break() {
            self.is_interrupted.store(true, Relaxed);
        }
    }
}
