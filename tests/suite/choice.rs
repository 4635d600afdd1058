//! The fit that chooses, on tables whose best kind of model is known.

use std::ops::ControlFlow;

use ndarray::{Array1, Array2};
use rand::RngExt;
use robust_linear::{
    AnyModel, Choice, Label, Lp, Mahalanobis, RobustLinear, RobustPiecewise, RobustTrees,
    StopReason, Threat,
};

use crate::support::{
    assert_refused, correlated, normal, overlapping, parameters, ring, rng, table,
};

fn winner(choice: &Choice<f64, impl Label>) -> &'static str {
    choice.trials[choice.winner].kind
}

fn tried(choice: &Choice<f64, impl Label>) -> Vec<&'static str> {
    choice.trials.iter().filter(|trial| trial.errors.is_ok()).map(|trial| trial.kind).collect()
}

/// Points near the four corners of a square, whose class is that of their diagonal.
fn corners() -> (Array2<f64>, Array1<bool>) {
    let mut rng = rng(0);
    let corner = |(row, column): (usize, usize)| ((row >> column) & 1) as f64;
    let x = Array2::from_shape_fn((240, 2), |cell| corner(cell) + rng.random_range(-0.1..0.1));
    (x, Array1::from_shape_fn(240, |row| row % 4 % 3 == 0))
}

#[test]
fn the_simplest_kind_that_suffices_wins_and_is_its_own_fit() {
    let (x, y) = overlapping(2500, 4, 0);
    let choice = AnyModel::choose(&x, &y, 0.2).unwrap();
    assert_eq!(tried(&choice), ["linear", "additive", "piecewise"]);
    assert_eq!(
        parameters(&choice.model),
        parameters(&RobustLinear::fit(&x, &y, 0.2).unwrap().into())
    );
    // The means are 1.193 from the best boundary, which gives Φ(−1.193) and Φ(−0.993).
    let [clean, certified] = choice.trials[0].errors.clone().unwrap();
    assert!((clean - 0.116).abs() < 0.03 && (certified - 0.160).abs() < 0.03, "{choice}");

    let (x, y) = corners();
    let pieces = AnyModel::choose(&x, &y, 0.3).unwrap();
    let own = RobustPiecewise::fit(&x, &y, 0.3).unwrap();
    assert_eq!(parameters(&pieces.model), parameters(&own.into()));
    let rules = AnyModel::builder().norm(Lp::INFINITY).choose(&x, &y, 0.3).unwrap();
    let own = RobustTrees::fit(&x, &y, 0.3).unwrap();
    assert_eq!(parameters(&rules.model), parameters(&own.into()));
    assert_eq!(tried(&rules), ["linear", "additive", "trees"]);
    let text = rules.to_string();
    assert!(text.starts_with("240 held-out rows") && text.contains("0.00%"), "{text}");
    assert!(text.lines().nth(3).unwrap().ends_with("← chosen"), "{text}");

    // One class lies on both sides of the other.
    let (x, y) = table((200, 1), 0, |rng, y, _| (1.0 + y) * normal(rng).signum());
    let steps = AnyModel::builder().norm(Lp::INFINITY).choose(&x, &y, 0.5).unwrap();
    assert_eq!((winner(&steps), tried(&steps)), ("additive", vec!["linear", "additive"]));
}

#[test]
fn weights_decide_which_errors_count() {
    // A hyperplane separates the first three corners.
    let (x, y) = corners();
    let weights = Array1::from_shape_fn(y.len(), |row| f64::from(row % 4 < 3));
    let choice = AnyModel::builder().sample_weights(&weights).choose(&x, &y, 0.1).unwrap();
    assert_eq!((tried(&choice), choice.trials[0].errors.clone()), (vec!["linear"], Ok([0.0; 2])));
}

#[test]
fn a_rate_and_a_direction_hold_for_whichever_kind_wins() {
    let draw = |rows, seed| {
        table((rows, 2), seed, |rng, y, _| normal(rng) * if y < 0.0 { 4.0 } else { 1.0 })
    };
    let ((x, y), (new_x, new_y)) = (draw(1200, 0), draw(8000, 1));
    for norm in [Lp::TWO, Lp::INFINITY] {
        let builder = AnyModel::builder().norm(norm).positive_class(-1).false_positive_rate(0.05);
        let choice = builder.choose(&x, &y, 0.1).unwrap();
        let errors = choice.model.evaluate(&new_x, &new_y, 0.1).unwrap();
        assert!((errors.negative().clean_error() - 0.05).abs() < 0.025, "{errors}");
        // The best circle misses 18% under attack, and the best hyperplane 67%.
        assert!(errors.positive().robust_error() < 0.25, "{errors}");
        let [_, missed] = choice.trials[0].errors.clone().unwrap();
        assert!((missed - 0.69).abs() < 0.06, "{choice}");
        assert!(choice.to_string().ends_with("missed -1, at false-positive rates around 0.05."));

        let choice = builder.increasing(0).choose(&x, &y, 0.1).unwrap();
        assert!(choice.model.is_increasing(0).unwrap() && winner(&choice) != "linear", "{choice}");
    }
}

#[test]
fn kinds_that_cannot_serve_or_cannot_win_are_left_out() {
    let (mut x, y) = corners();
    let norm = Mahalanobis::from_covariance(&correlated(2)).unwrap();
    let choice = AnyModel::builder().norm(norm).choose(&x, &y, 0.1).unwrap();
    assert_eq!((winner(&choice), tried(&choice)), ("piecewise", vec!["linear", "piecewise"]));

    let edits = Threat::new(Lp::ONE).whole(..).range(.., 0.0, 1.0);
    let choice = AnyModel::builder().threat(edits).choose(&x.mapv(f64::round).abs(), &y, 1.0);
    let choice = choice.unwrap();
    for (kind, reason) in [("additive", "it is linear"), ("trees", "every column at once")] {
        let trial = choice.trials.iter().find(|trial| trial.kind == kind).unwrap();
        assert!(trial.errors.as_ref().unwrap_err().contains(reason), "{choice}");
    }

    x[(0, 0)] = f64::NAN;
    assert_eq!(tried(&AnyModel::choose(&x, &y, 0.1).unwrap()), ["trees"]);

    // No column on its own tells classes apart by as much as the attack.
    let y = Array1::from_shape_fn(200, |row| row % 4);
    let mut rng = rng(0);
    let x = Array2::from_shape_fn((200, 40), |(row, column)| {
        f64::from(column % 4 == y[row]) + 0.3 * normal(&mut rng)
    });
    let choice = AnyModel::choose(&x, &y, 1.8).unwrap();
    assert!(choice.trials[1].errors.as_ref().unwrap_err().contains("a few pairs"), "{choice}");
    assert_refused(AnyModel::builder().increasing(0).choose(&x, &y, 0.1), "more than two classes");
}

#[test]
fn an_interrupted_choice_gives_the_simplest_kind() {
    let (x, y) = ring(300, 3, 1.0, 0);
    let choice = AnyModel::builder().progress(|_| ControlFlow::Break(())).choose(&x, &y, 0.1);
    let choice = choice.unwrap();
    assert_eq!(winner(&choice), "head");
    assert_eq!(choice.model.report().unwrap().stop, StopReason::Interrupted);
}

#[test]
fn a_model_of_any_kind_takes_a_threshold_if_the_one_inside_does() {
    let (x, y) = overlapping(400, 2, 0);
    let linear = RobustLinear::fit(&x, &y, 0.1).unwrap();
    let any = AnyModel::from(linear.clone()).with_positive_class(-1).unwrap();
    let own = linear.with_positive_class(-1).unwrap().with_false_positive_rate(&x, &y, 0.1);
    assert_eq!(
        parameters(&any.with_false_positive_rate(&x, &y, 0.1).unwrap()),
        parameters(&own.unwrap().into())
    );
    let pairs = AnyModel::from(RobustLinear::builder().fit_pairwise(&x, &y, 0.1).unwrap());
    assert_refused(pairs.with_false_positive_rate(&x, &y, 0.1), "a threshold");
}

/// Each column says little, so under ℓ2 trees learn nothing, and a hyperplane errs on about 10%.
#[test]
fn a_nan_that_would_cost_the_best_model_is_named() {
    let (mut x, y) = table((600, 30), 0, |rng, y, _| 0.4 * y + normal(rng));
    x[(17, 3)] = f64::NAN;
    assert_refused(AnyModel::choose(&x, &y, 1.0), "a NaN at row 17, column 3");
}
