//! Linear models under combinations of threat options: scales, ranges, direction constraints and
//! class budgets. A change to a column is divided by the column's scale before the norm is taken,
//! and a class budget multiplies ε for the rows of that class.
//!
//! Attacks are checked against a random search, and fits against a grid search.

use ndarray::{Array1, Array2, array};
use proptest::prelude::*;
use rand::RngExt;
use robust_linear::{Lp, RobustLinear, Threat};

use crate::support::threats::ThreatSpec;
use crate::support::{dot, lp, normal, normals, rng, seeded_config, table};

proptest! {
    #![proptest_config(seeded_config(400))]

    #[test]
    fn attacks_are_feasible_and_optimal_and_succeed_just_beyond_the_certified_radius(seed: u64, columns in 1_usize..6, p in prop::sample::select(vec![1.0, 1.5, 2.0, 4.0, f64::INFINITY])) {
        let mut rng = rng(seed);
        let (x, w, eps) = (normals(&mut rng, columns), normals(&mut rng, columns), rng.random_range(0.0..2.0));
        let spec = ThreatSpec::random(&mut rng, Threat::new(lp(p)), &x, |limit| limit);
        let model = RobustLinear::from_weights(&w, 0.5 * normal(&mut rng) - dot(&w, &x), [-1.0, 1.0]).unwrap().with_threat(spec.threat.clone()).unwrap();
        let row = Array2::from_shape_vec((1, columns), x.clone()).unwrap();

        for (y, budget) in [-1.0, 1.0].into_iter().zip(spec.budgets) {
            let (point, signed_weights) = (model.attack(&row, &[y], eps).unwrap().row(0).to_vec(), w.iter().map(|w| y * w).collect::<Vec<f64>>());
            prop_assert!(point.iter().zip(&spec.bounds).all(|(value, (low, high))| (low..=high).contains(&value)));
            prop_assert!(spec.perturbation_size(lp(p), &x, &point) <= budget * eps);
            prop_assert!(dot(&signed_weights, &point) <= spec.random_search_minimum(&mut rng, lp(p), &x, &signed_weights, budget * eps) + 1e-10);
        }

        let (label, radius) = (model.predict(&row).unwrap(), model.certified_radius(&row).unwrap()[0]);
        let keeps_label = |eps: f64| model.predict(&model.attack(&row, &label, eps).unwrap()).unwrap() == label;
        prop_assert!(keeps_label(radius.min(1e9) * (1.0 - 1e-9)));
        prop_assert!(radius.is_infinite() || !keeps_label(radius * (1.0 + 1e-6)));
    }
}

#[test]
fn the_fit_relies_on_columns_that_the_attacker_cannot_exploit() {
    // Column 0 is more informative, but an attack with ε = 5 can reverse its sign. Column 1 is
    // noisier, and its scale is 10,000 times as large.
    let (x, y) = table((2000, 2), 0, |rng, y, column| {
        [y + 0.3 * normal(rng), 1e4 * (y + normal(rng))][column]
    });
    for p in [1.0, 1.5, 2.0, 3.0, f64::INFINITY] {
        let error = |threat: Threat| {
            RobustLinear::builder()
                .threat(threat)
                .fit(&x, &y, 5.0)
                .unwrap()
                .report()
                .unwrap()
                .robust_error
        };
        let ball = Threat::new(lp(p)).scales([1.0, 1e4]);
        assert_eq!(error(ball.clone()), 0.5);
        assert!(
            (0.14..0.175).contains(&error(ball.clone().freeze(1))),
            "ℓ{p}: the optimum is Φ(−1) = 0.159"
        );
        assert!(error(ball.clone().freeze(..)) < 0.002, "ℓ{p}");
        assert!(error(ball.only_rise(..).negative_budget(0.0)) < 0.002, "ℓ{p}");
    }
}

#[test]
fn training_under_combined_constraints_matches_a_grid_search() {
    for (seed, p) in (0..24).zip([1.0, 1.5, 2.0, f64::INFINITY].into_iter().cycle()) {
        let (x, y) = table((1500, 2), seed, |rng, y, column| {
            ([0.8, -0.6][column] * y + 0.6 * normal(rng)).clamp(-1.2, 1.2)
        });
        let threat = match seed / 4 {
            0 => Threat::new(lp(p)).only_rise(..),
            1 => Threat::new(lp(p)).only_fall(0).positive_budget(2.0),
            2 => Threat::new(lp(p)).freeze(1).scales([1.5, 1.0]),
            3 => Threat::new(lp(p)).only_rise(..).negative_budget(0.0).positive_budget(3.0),
            4 => Threat::new(lp(p)).scales([2.0, 0.3]).negative_budget(0.2),
            // These cases are all ℓ∞, so `p` serves only to vary the class budget.
            _ => Threat::new(Lp::INFINITY)
                .range(.., -1.2, 1.2)
                .only_fall(seed as usize % 2)
                .positive_budget(p.min(3.0)),
        };
        // The reference is a grid search over intercepts from −2 to 2, and over the angles of the
        // weights within 90° of the direction (1, −1).
        let attacked_scores_at = |angle: f64| {
            let model = RobustLinear::from_weights(&array![angle.cos(), angle.sin()], 0.0, [-1, 1])
                .unwrap()
                .with_threat(threat.clone())
                .unwrap();
            model.scores(&model.attack(&x, &y, 0.5).unwrap()).unwrap()
        };
        let min_errors_over_intercepts = |scores: Array1<f64>| {
            (-40..40)
                .map(|step| {
                    scores
                        .iter()
                        .zip(&y)
                        .filter(|(score, y)| {
                            f64::from(**y) * (**score + 0.05 * f64::from(step)) <= 0.0
                        })
                        .count()
                })
                .min()
        };
        let grid_error = (-12..=4)
            .filter_map(|step| {
                min_errors_over_intercepts(attacked_scores_at(
                    f64::from(step) * std::f64::consts::PI / 16.0,
                ))
            })
            .min()
            .unwrap() as f64
            / 1500.0;
        let fitted_error = RobustLinear::builder()
            .threat(threat.clone())
            .fit(&x, &y, 0.5)
            .unwrap()
            .report()
            .unwrap()
            .robust_error;
        assert!(
            fitted_error < grid_error + 0.012,
            "{threat:?}: {fitted_error} against {grid_error}"
        );
    }
}
