//! Hearing from a fit, and stopping it.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use robust_linear::baselines::ConvexTraining;
use robust_linear::{
    Bandwidth, Error, Lp, Progress, RobustAdditive, RobustLinear, RobustPiecewise, RobustTrees,
    Stage, StopReason,
};

use crate::support::{bits, board, overlapping};

/// A callback that counts the calls that `counts` picks, and breaks at call number `last` of those.
fn counter(
    last: usize,
    counts: fn(&Progress) -> bool,
) -> (Arc<AtomicUsize>, impl Fn(&Progress) -> ControlFlow<()> + Send + Sync) {
    let calls = Arc::new(AtomicUsize::new(0));
    let own = calls.clone();
    let callback = move |progress: &Progress| match counts(progress)
        && own.fetch_add(1, Relaxed) + 1 >= last
    {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    (calls, callback)
}

#[test]
fn the_callback_hears_from_a_fit_before_any_round_ends_and_changes_nothing() {
    let (x, y) = overlapping(600, 1000, 0);
    let (calls, callback) =
        counter(usize::MAX, |progress| progress.stage == Stage::Search && progress.iteration == 0);
    let builder = RobustLinear::builder().norm(Lp::INFINITY);
    let watched = builder.clone().progress(callback).fit(&x, &y, 0.01).unwrap();
    assert!(calls.load(Relaxed) >= 10);
    assert_eq!(bits(&watched), bits(&builder.fit(&x, &y, 0.01).unwrap()));
}

#[test]
fn a_break_at_any_call_is_the_last_call_and_gives_a_model() {
    let (x, y) = overlapping(6000, 200, 0);
    for last in [1, 2, 3, 5, 8] {
        let (calls, callback) = counter(last, |_| true);
        let model = RobustLinear::builder().progress(callback).fit(&x, &y, 0.2).unwrap();
        let report = model.report().unwrap();
        assert_eq!((calls.load(Relaxed), report.stop), (last, StopReason::Interrupted));
        assert!(report.robust_error < 0.3);
    }
}

#[test]
fn an_additive_fit_is_heard_throughout_and_stops_at_any_call() {
    let (x, y) = overlapping(6000, 200, 0);
    let (calls, callback) = counter(usize::MAX, |_| true);
    let watched = RobustAdditive::builder().progress(callback).fit(&x, &y, 0.2).unwrap();
    assert_eq!(bits(&watched), bits(&RobustAdditive::fit(&x, &y, 0.2).unwrap()));
    let total = calls.load(Relaxed);
    for last in [1, 3, total / 2, total * 3 / 4] {
        let (calls, callback) = counter(last, |_| true);
        let model = RobustAdditive::builder().progress(callback).fit(&x, &y, 0.2).unwrap();
        let report = model.report().unwrap();
        assert_eq!((calls.load(Relaxed), report.stop), (last, StopReason::Interrupted));
        assert_eq!(report.robust_error, model.robust_error(&x, &y, 0.2).unwrap());
    }
}

#[test]
fn a_piecewise_fit_is_heard_throughout_and_stops_at_any_call() {
    let (x, y) = board(900, 3, 2, 0);
    let (calls, callback) = counter(usize::MAX, |_| true);
    let watched = RobustPiecewise::builder().progress(callback).fit(&x, &y, 0.2).unwrap();
    assert_eq!(bits(&watched), bits(&RobustPiecewise::fit(&x, &y, 0.2).unwrap()));
    let total = calls.load(Relaxed);
    for last in [1, total / 8, total / 3, total - 5] {
        let (calls, callback) = counter(last, |_| true);
        let model = RobustPiecewise::builder().progress(callback).fit(&x, &y, 0.2).unwrap();
        let report = model.report().unwrap();
        assert_eq!((calls.load(Relaxed), report.stop), (last, StopReason::Interrupted));
        assert_eq!(report.robust_error, model.robust_error(&x, &y, 0.2).unwrap());
        assert!(last < total / 2 || report.robust_error < 0.05);
    }
}

#[test]
fn a_fit_of_rules_is_heard_throughout_and_stops_at_any_call() {
    let (x, y) = board(3000, 3, 2, 0);
    let (calls, callback) = counter(usize::MAX, |_| true);
    let watched = RobustTrees::builder().progress(callback).fit(&x, &y, 0.2).unwrap();
    assert_eq!(bits(&watched), bits(&RobustTrees::fit(&x, &y, 0.2).unwrap()));
    let total = calls.load(Relaxed);
    for last in [1, total / 3, total / 2, total - 3] {
        let (calls, callback) = counter(last, |_| true);
        let model = RobustTrees::builder().progress(callback).fit(&x, &y, 0.2).unwrap();
        let report = model.report().unwrap();
        assert_eq!((calls.load(Relaxed), report.stop), (last, StopReason::Interrupted));
        assert_eq!(report.robust_error, model.robust_error(&x, &y, 0.2).unwrap());
        assert!(last < total - 3 || report.robust_error < 0.05);
    }
}

#[test]
fn a_break_during_the_checks_is_reported() {
    let (x, y) = overlapping(6000, 400, 0);
    let builder = RobustLinear::builder();
    let last_iteration = builder.fit(&x, &y, 0.2).unwrap().report().unwrap().iterations;
    // The last iteration is announced once, and then repeated while the fit goes on working.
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
fn a_break_stops_cross_validation() {
    let (x, y) = overlapping(500, 3, 0);
    let (calls, callback) = counter(7, |_| true);
    let builder = RobustLinear::builder().progress(callback);
    let result = builder.cross_validate(&x, &y, 0.2, &[0.5, 1.0, 2.0].map(Bandwidth::Scaled), 5);
    assert_eq!((result.unwrap_err(), calls.load(Relaxed)), (Error::Interrupted, 7));
}

#[test]
fn convex_training_can_be_stopped() {
    let (x, y) = overlapping(500, 3, 0);
    let (calls, callback) = counter(4, |_| true);
    let model = ConvexTraining::hinge().progress(callback).fit(&x, &y, 0.2).unwrap();
    let report = model.report().unwrap();
    assert_eq!(
        (calls.load(Relaxed), report.stop, report.iterations),
        (4, StopReason::Interrupted, 3)
    );
}
