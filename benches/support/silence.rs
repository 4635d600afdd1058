//! The longest stretch of a fit with no call to its progress callback.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use robust_linear::Progress;

pub type Callback = Box<dyn Fn(&Progress) -> ControlFlow<()> + Send + Sync>;

/// Runs `fit` with a callback. Returns the longest silence, counting those before the first call
/// and after the last, and the whole time, both in seconds.
pub fn longest_silence(fit: impl FnOnce(Callback)) -> (f64, f64) {
    let moments = Arc::new(Mutex::new(vec![Instant::now()]));
    let shared = moments.clone();
    fit(Box::new(move |_| {
        shared.lock().unwrap().push(Instant::now());
        ControlFlow::Continue(())
    }));
    let mut moments = moments.lock().unwrap();
    moments.push(Instant::now());
    let gaps = moments.windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64());
    (gaps.clone().fold(0.0, f64::max), gaps.sum())
}
