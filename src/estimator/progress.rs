//! What a fit tells its progress callback.

use std::cell::Cell;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

/// The part of a fit that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// Finding starts and racing them on growing samples of the rows.
    Search,
    /// The last descent, on all rows.
    Descent,
}

/// The state of a fit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// What the fit is doing.
    pub stage: Stage,
    /// The rounds of the search, or the iterations of the descent, that are done.
    pub iteration: usize,
    /// The number of rows in use.
    pub rows: usize,
    /// The least objective on those rows so far.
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

/// Passes progress on, and remembers a request to stop.
pub(crate) struct Monitor<'a> {
    callback: Option<&'a Callback>,
    rounds: Cell<usize>,
    interrupted: Cell<bool>,
}

impl<'a> Monitor<'a> {
    pub fn new(callback: Option<&'a Callback>) -> Self {
        Self { callback, rounds: Cell::new(0), interrupted: Cell::new(false) }
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.get()
    }

    pub fn searched(&self, rows: usize, objective: f64) {
        self.rounds.update(|rounds| rounds + 1);
        _ = self.tell(Progress {
            stage: Stage::Search,
            iteration: self.rounds.get(),
            rows,
            objective,
        });
    }

    pub fn descended(&self, iteration: usize, rows: usize, objective: f64) -> ControlFlow<()> {
        self.tell(Progress { stage: Stage::Descent, iteration, rows, objective })
    }

    fn tell(&self, progress: Progress) -> ControlFlow<()> {
        self.interrupted.update(|stop| {
            stop || self.callback.is_some_and(|Callback(callback)| callback(&progress).is_break())
        });
        if self.is_interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
