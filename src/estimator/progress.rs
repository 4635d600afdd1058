//! What a fit tells its progress callback.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::data::{Table, watched};

/// The multiply-adds after which the callback hears from a fit again, though nothing has finished.
/// They take from one millisecond to a few dozen. Counting work needs no clock.
const HEARTBEAT_WORK: usize = 1 << 22;

/// The part of a fit that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// Finding starts and racing them on growing samples of the rows, placing an additive
    /// model's steps, or trying numbers of pieces or rules.
    Search,
    /// A descent on all rows, and the checks that follow it. If one of those fails, the fit
    /// descends again from a better start. Additive and multiclass fits descend twice, on two
    /// objectives.
    Descent,
    /// Fitting a model for each pair of classes. The iteration counts the pairs that are done.
    Pairs,
}

/// The state of a fit. During a long round or iteration, the last state is repeated.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// What the fit is doing.
    pub stage: Stage,
    /// The rounds of the search, or the iterations of the descent, that are done.
    pub iteration: usize,
    /// The number of rows in use.
    pub rows: usize,
    /// The least objective on those rows so far, or 1 before any is known.
    pub objective: f64,
}

type CallbackFn = dyn Fn(&Progress) -> ControlFlow<()> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Callback(pub Arc<CallbackFn>);

impl fmt::Debug for Callback {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Callback(..)")
    }
}

/// Passes progress on from any thread, and remembers a request to stop. Clones share their state.
#[derive(Clone)]
pub(crate) struct Monitor {
    listener: Option<Arc<Listener>>,
    /// Whether the fit is one of many. Then only its work is passed on, and not its state.
    is_part: bool,
}

struct Listener {
    callback: Callback,
    /// Locked while the callback runs.
    latest: Mutex<Progress>,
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
        Self { listener, is_part: false }
    }

    pub fn for_part(&self) -> Self {
        Self { is_part: true, ..self.clone() }
    }

    /// Begins a fit at this `stage`. Work on the rows that it returns, or on any copy of them,
    /// keeps the callback informed.
    pub fn begin<'a>(&self, stage: Stage, rows: &Table<'a>) -> Table<'a> {
        let Some(listener) = self.listener.clone() else { return rows.clone() };
        if !self.is_part
            && let Ok(mut latest) = listener.latest.try_lock()
        {
            *latest = Progress { stage, iteration: 0, rows: rows.n_rows(), objective: 1.0 };
        }
        watched(rows.clone(), Arc::new(move |work| listener.count(work)))
    }

    /// Counts multiply-adds that are spent on something other than the rows.
    pub fn worked(&self, work: usize) {
        self.listener.iter().for_each(|listener| listener.count(work));
    }

    pub fn is_interrupted(&self) -> bool {
        self.listener.as_ref().is_some_and(|listener| listener.is_interrupted.load(Relaxed))
    }

    /// Whether to go on, for a descent that reports nothing itself.
    pub fn flow(&self) -> ControlFlow<()> {
        if self.is_interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub fn searched(&self, rows: usize, objective: f64) {
        self.tell(|latest| {
            *latest = Progress { iteration: latest.iteration + 1, rows, objective, ..*latest }
        });
    }

    pub fn descended(&self, iteration: usize, rows: usize, objective: f64) -> ControlFlow<()> {
        self.tell(|latest| {
            *latest = Progress { stage: Stage::Descent, iteration, rows, objective }
        });
        self.flow()
    }

    pub fn fitted_pairs(&self, count: usize) {
        self.tell(|latest| latest.iteration = latest.iteration.max(count));
    }

    fn tell(&self, update: impl FnOnce(&mut Progress)) {
        if let Some(listener) = self.listener.as_ref().filter(|_| !self.is_part) {
            listener.tell(update);
        }
    }
}

impl Listener {
    fn count(&self, work: usize) {
        if self.unreported_work.fetch_add(work, Relaxed).saturating_add(work) >= HEARTBEAT_WORK {
            self.tell(|_| {});
        }
    }

    /// A thread that finds another in the callback goes on with its work, so that none ever waits.
    fn tell(&self, update: impl FnOnce(&mut Progress)) {
        let Ok(mut latest) = self.latest.try_lock() else { return };
        update(&mut latest);
        self.unreported_work.store(0, Relaxed);
        let Callback(callback) = &self.callback;
        if !self.is_interrupted.load(Relaxed) && callback(&latest).is_break() {
            self.is_interrupted.store(true, Relaxed);
        }
    }
}
