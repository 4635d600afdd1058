//! Progress callbacks: observing a fit must not change its result, and returning `Break` must stop
//! it.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use robust_linear::baselines::ConvexTraining;
use robust_linear::{
    Bandwidth, Error, Lp, Progress, RobustAdditive, RobustLinear, RobustPiecewise, RobustTrees,
    Stage, StopReason,
};

use crate::support::{checkerboard, overlapping, parameter_bits};

/// Returns a counter and a progress callback. The callback counts the calls for which `is_counted`
/// is true, and returns `Break` once the count reaches `stop_at`.
fn counting_callback(
    stop_at: usize,
    is_counted: fn(&Progress) -> bool,
) -> (Arc<AtomicUsize>, impl Fn(&Progress) -> ControlFlow<()> + Send + Sync) {
    let calls = Arc::new(AtomicUsize::new(0));
    let shared_calls = calls.clone();
    let callback = move |progress: &Progress| match is_counted(progress)
        && shared_calls.fetch_add(1, Relaxed) + 1 >= stop_at
    {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    (calls, callback)
}

#[test]
fn the_callback_is_called_early_and_does_not_change_the_model() {
    let (x, y) = overlapping(600, 1000, 0);
    // Count only the calls made before the first iteration, while starting points are compared.
    let (calls, callback) = counting_callback(usize::MAX, |progress| {
        progress.stage == Stage::Search && progress.iteration == 0
    });
    let builder = RobustLinear::builder().norm(Lp::INFINITY);
    let observed = builder.clone().progress(callback).fit(&x, &y, 0.01).unwrap();
    assert!(calls.load(Relaxed) >= 10);
    assert_eq!(parameter_bits(&observed), parameter_bits(&builder.fit(&x, &y, 0.01).unwrap()));
}

#[test]
fn a_linear_fit_stops_at_any_call_and_returns_a_model() {
    let (x, y) = overlapping(6000, 200, 0);
    for stop_at in [1, 2, 3, 5, 8] {
        let (calls, callback) = counting_callback(stop_at, |_| true);
        let model = RobustLinear::builder().progress(callback).fit(&x, &y, 0.2).unwrap();
        let report = model.report().unwrap();
        assert_eq!((calls.load(Relaxed), report.stop), (stop_at, StopReason::Interrupted));
        assert!(report.robust_error < 0.3);
    }
}

#[test]
fn an_additive_fit_reports_progress_and_stops_at_any_call() {
    let (x, y) = overlapping(6000, 200, 0);
    let (calls, callback) = counting_callback(usize::MAX, |_| true);
    let observed = RobustAdditive::builder().progress(callback).fit(&x, &y, 0.2).unwrap();
    assert_eq!(
        parameter_bits(&observed),
        parameter_bits(&RobustAdditive::fit(&x, &y, 0.2).unwrap())
    );
    let total_calls = calls.load(Relaxed);
    for stop_at in [1, 3, total_calls / 2, total_calls * 3 / 4] {
        let (calls, callback) = counting_callback(stop_at, |_| true);
        let model = RobustAdditive::builder().progress(callback).fit(&x, &y, 0.2).unwrap();
        let report = model.report().unwrap();
        assert_eq!((calls.load(Relaxed), report.stop), (stop_at, StopReason::Interrupted));
        assert_eq!(report.robust_error, model.robust_error(&x, &y, 0.2).unwrap());
    }
}

#[test]
fn a_piecewise_fit_reports_progress_and_stops_at_any_call() {
    let (x, y) = checkerboard(900, 3, 2, 0);
    let (calls, callback) = counting_callback(usize::MAX, |_| true);
    let observed = RobustPiecewise::builder().progress(callback).fit(&x, &y, 0.2).unwrap();
    assert_eq!(
        parameter_bits(&observed),
        parameter_bits(&RobustPiecewise::fit(&x, &y, 0.2).unwrap())
    );
    let total_calls = calls.load(Relaxed);
    for stop_at in [1, total_calls / 8, total_calls / 3, total_calls - 5] {
        let (calls, callback) = counting_callback(stop_at, |_| true);
        let model = RobustPiecewise::builder().progress(callback).fit(&x, &y, 0.2).unwrap();
        let report = model.report().unwrap();
        assert_eq!((calls.load(Relaxed), report.stop), (stop_at, StopReason::Interrupted));
        assert_eq!(report.robust_error, model.robust_error(&x, &y, 0.2).unwrap());
        // A fit that is stopped late must already be accurate.
        assert!(stop_at < total_calls / 2 || report.robust_error < 0.05);
    }
}

#[test]
fn a_tree_fit_reports_progress_and_stops_at_any_call() {
    let (x, y) = checkerboard(3000, 3, 2, 0);
    let (calls, callback) = counting_callback(usize::MAX, |_| true);
    let observed = RobustTrees::builder().progress(callback).fit(&x, &y, 0.2).unwrap();
    assert_eq!(parameter_bits(&observed), parameter_bits(&RobustTrees::fit(&x, &y, 0.2).unwrap()));
    let total_calls = calls.load(Relaxed);
    for stop_at in [1, total_calls / 3, total_calls / 2, total_calls - 3] {
        let (calls, callback) = counting_callback(stop_at, |_| true);
        let model = RobustTrees::builder().progress(callback).fit(&x, &y, 0.2).unwrap();
        let report = model.report().unwrap();
        assert_eq!((calls.load(Relaxed), report.stop), (stop_at, StopReason::Interrupted));
        assert_eq!(report.robust_error, model.robust_error(&x, &y, 0.2).unwrap());
        // A fit that is stopped near its end must already be accurate.
        assert!(stop_at < total_calls - 3 || report.robust_error < 0.05);
    }
}

/// After its last iteration, the linear fit checks its result against alternatives such as convex
/// training. The callback interrupts those checks.
#[test]
fn an_interruption_after_the_last_iteration_is_reported() {
    let (x, y) = overlapping(6000, 400, 0);
    let builder = RobustLinear::builder();
    let last_iteration = builder.fit(&x, &y, 0.2).unwrap().report().unwrap().iterations;
    // The last iteration is reported once when it ends, and again while those checks run.
    let repeats = AtomicUsize::new(0);
    let builder = builder.progress(move |progress| {
        let is_last = progress.stage == Stage::Descent && progress.iteration == last_iteration;
        if is_last && repeats.fetch_add(1, Relaxed) > 0 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    assert_eq!(builder.fit(&x, &y, 0.2).unwrap().report().unwrap().stop, StopReason::Interrupted);
}

#[test]
fn cross_validation_can_be_stopped() {
    let (x, y) = overlapping(500, 3, 0);
    let (calls, callback) = counting_callback(7, |_| true);
    let builder = RobustLinear::builder().progress(callback);
    let result = builder.cross_validate(&x, &y, 0.2, &[0.5, 1.0, 2.0].map(Bandwidth::Scaled), 5);
    assert_eq!((result.unwrap_err(), calls.load(Relaxed)), (Error::Interrupted, 7));
}

#[test]
fn convex_training_can_be_stopped() {
    let (x, y) = overlapping(500, 3, 0);
    let (calls, callback) = counting_callback(4, |_| true);
    let model = ConvexTraining::hinge().progress(callback).fit(&x, &y, 0.2).unwrap();
    let report = model.report().unwrap();
    assert_eq!(
        (calls.load(Relaxed), report.stop, report.iterations),
        (4, StopReason::Interrupted, 3)
    );
}
