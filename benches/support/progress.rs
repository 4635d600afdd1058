//! Measures the longest interval between two calls of a fit's progress callback.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use robust_linear::Progress;

pub type Callback = Box<dyn Fn(&Progress) -> ControlFlow<()> + Send + Sync>;

/// Runs `fit`, passing it a progress callback to install. Returns the longest gap between calls and
/// the total time, in seconds. The gaps before the first call and after the last count too.
pub fn longest_progress_gap(fit: impl FnOnce(Callback)) -> (f64, f64) {
    let call_times = Arc::new(Mutex::new(vec![Instant::now()]));
    let shared = call_times.clone();
    fit(Box::new(move |_| {
        shared.lock().unwrap().push(Instant::now());
        ControlFlow::Continue(())
    }));
    let mut call_times = call_times.lock().unwrap();
    call_times.push(Instant::now());
    let gaps = call_times.windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64());
    (gaps.clone().fold(0.0, f64::max), gaps.sum())
}
