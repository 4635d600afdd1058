//! Tells the user, on standard error, which step a long run is at. A quick step prints nothing.

use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use super::print_stderr;

/// A step is first reported after this time, and then once in every `REPORT_INTERVAL`.
const FIRST_REPORT: Duration = Duration::from_secs(2);
const REPORT_INTERVAL: Duration = Duration::from_secs(10);
const POLLING_INTERVAL: Duration = Duration::from_millis(200);

struct Step {
    name: String,
    detail: String,
    start: Instant,
    next_report: Instant,
}

static CURRENT_STEP: Mutex<Option<Step>> = Mutex::new(None);

/// Starts a step, which lasts until the next one starts. `name` is a phrase such as "training".
pub fn step(name: impl Into<String>) {
    static REPORTER: Once = Once::new();
    let start = Instant::now();
    let (name, detail, next_report) = (name.into(), String::new(), start + FIRST_REPORT);
    *current_step() = Some(Step { name, detail, start, next_report });
    // If no thread can be started, the run goes on without reports.
    REPORTER.call_once(|| _ = std::thread::Builder::new().spawn(report_long_steps));
}

/// Says how far the current step has come.
pub fn detail(text: String) {
    if let Some(step) = &mut *current_step() {
        step.detail = format!(": {text}");
    }
}

fn current_step() -> MutexGuard<'static, Option<Step>> {
    CURRENT_STEP.lock().unwrap_or_else(PoisonError::into_inner)
}

fn report_long_steps() {
    loop {
        std::thread::sleep(POLLING_INTERVAL);
        if let Some(Step { name, detail, start, next_report }) = &mut *current_step()
            && Instant::now() >= *next_report
        {
            print_stderr(format!("progress: {name} for {} s{detail}", start.elapsed().as_secs()));
            *next_report = Instant::now() + REPORT_INTERVAL;
        }
    }
}
