//! Additive models and tree ensembles against an attacker who is a little stronger than the one
//! that they were trained for.

use ndarray::{Array1, Array2};
use rand::RngExt;
use robust_linear::{AnyBuilder, AnyModel, Fit, FitOptions, Lp, ModelKind};

use crate::support::table;

const KINDS: [ModelKind; 2] = [ModelKind::Additive, ModelKind::Trees];

/// Negative rows are 0, and positive rows are uniform on [0, 1]. At ε = 0.1 the best threshold is
/// just above 0.1, and misses the fifth of the positive rows that lie below 0.2. That is a robust
/// error of 10%, but any larger attack moves every negative row across the threshold.
fn zeros_and_uniform(seed: u64) -> (Array2<f64>, Array1<i8>) {
    table((3000, 1), seed, |rng, y, _| if y > 0.0 { rng.random() } else { 0.0 })
}

#[test]
fn headroom_removes_the_jump_in_the_error_at_a_small_cost() {
    let ((x, y), (x_test, y_test)) = (zeros_and_uniform(0), zeros_and_uniform(1));
    for kind in KINDS {
        let errors = |options: FitOptions<f64, i8>| {
            let model = AnyBuilder::of_kind(kind).options(&options).fit(&x, &y, 0.1).unwrap();
            [0.1, 0.11].map(|eps| model.robust_error(&x_test, &y_test, eps).unwrap())
        };
        let [exact_at_eps, exact_above] = errors(FitOptions::new(Lp::INFINITY).headroom(false));
        assert!(exact_at_eps < 0.115 && exact_above > 0.5, "{kind}: {exact_at_eps} {exact_above}");
        // A threshold of 0.11 has the errors 10.5% and 11%.
        let [at_eps, above] = errors(FitOptions::new(Lp::INFINITY));
        assert!(at_eps < exact_at_eps + 0.01 && above < 0.125, "{kind}: {at_eps} {above}");
    }
}

/// No threshold separates neighbouring integers at 1.1ε, so headroom would cost a whole level.
#[test]
fn headroom_is_given_up_where_it_is_costly() {
    for (kind, n_levels) in KINDS.into_iter().flat_map(|kind| [(kind, 2), (kind, 10)]) {
        let x = Array2::from_shape_fn((400, 1), |(row, _)| (row % n_levels) as f64);
        let y = x.column(0).mapv(|level| 2.0 * level >= n_levels as f64);
        let model = AnyBuilder::of_kind(kind).fit(&x, &y, 0.49).unwrap();
        assert_eq!(model.robust_error(&x, &y, 0.49).unwrap(), 0.0, "{kind}, {n_levels} levels");
    }
}

#[test]
fn model_selection_shows_the_error_above_eps() {
    let (x, y) = zeros_and_uniform(0);
    for (headroom, expected) in [(true, 0.08..0.14), (false, 0.5..0.7)] {
        let builder = AnyModel::builder().norm(Lp::INFINITY).headroom(headroom);
        let choice = builder.choose(&x, &y, 0.1).unwrap();
        let error = choice.trials[1].error_above_eps.unwrap();
        assert!(expected.contains(&error), "{choice}");
        assert!(choice.to_string().contains(&format!("{:.2}%", 100.0 * error)), "{choice}");
        assert!(
            choice
                .trials
                .iter()
                .all(|trial| trial.errors.is_ok() == trial.error_above_eps.is_some())
        );
    }
}
