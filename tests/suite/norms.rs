//! The built-in norms and smoothing functions, checked against their definitions and against finite
//! differences. A smoothing function is a differentiable approximation of the 0-1 loss.

use approx::assert_relative_eq;
use proptest::prelude::*;
use robust_linear::{Gaussian, Lp, Mahalanobis, Norm, Sigmoid, Smoothing};

use crate::support::{correlated_covariance, dot, lp, normals, rng, seeded_config};

/// Returns ℓp norms for a wide range of `p`, and both forms of the Mahalanobis norm.
fn norms(columns: usize) -> Vec<Box<dyn Norm>> {
    let mut norms: Vec<Box<dyn Norm>> =
        [1.0, 1.001, 1.5, 2.0, 3.0, 500.0, f64::INFINITY].map(|p| Box::new(lp(p)) as _).into();
    norms.push(Box::new(Mahalanobis::from_covariance(&correlated_covariance(columns)).unwrap()));
    norms.push(Box::new(Mahalanobis::from_precision(&correlated_covariance(columns)).unwrap()));
    norms
}

proptest! {
    #![proptest_config(seeded_config(100))]

    /// The worst direction for `w` is the `δ` of norm 1 that maximises `w·δ`. That maximum is the
    /// dual norm of `w`.
    #[test]
    fn holders_inequality_is_tight_at_the_worst_direction(seed: u64, columns in 1_usize..20, exponent in -200..200) {
        let mut rng = rng(seed);
        let w: Vec<f64> = normals(&mut rng, columns).iter().map(|w| w * 10_f64.powi(exponent)).collect();
        for norm in norms(columns) {
            let (worst, other) = (norm.worst_direction(&w), normals(&mut rng, columns));
            assert_relative_eq!(norm.norm(&worst), 1.0, max_relative = 1e-12);
            assert_relative_eq!(dot(&w, &worst) / norm.dual(&w), 1.0, max_relative = 1e-12);
            prop_assert!(dot(&w, &other) <= norm.dual(&w) * norm.norm(&other) * (1.0 + 1e-12));
        }
    }
}

#[test]
fn mahalanobis_matches_its_quadratic_form_and_finite_differences() {
    let (matrix, w, v) =
        (correlated_covariance(4), ndarray::array![0.3, -1.0, 2.0, 0.5], [1.0, 0.2, -0.4, 0.7]);
    let (root_of_quadratic_form, w) = (w.dot(&matrix.dot(&w)).sqrt(), w.to_vec());
    let [covariance, precision] =
        [Mahalanobis::from_covariance(&matrix), Mahalanobis::from_precision(&matrix)]
            .map(Result::unwrap);
    assert_relative_eq!(covariance.dual(&w), root_of_quadratic_form, max_relative = 1e-14);
    assert_relative_eq!(precision.norm(&w), root_of_quadratic_form, max_relative = 1e-14);
    for norm in [&covariance as &dyn Norm, &precision, &lp(3.0)] {
        let dual_along_v =
            |step: f64| norm.dual(&std::array::from_fn::<_, 4, _>(|j| w[j] + step * v[j]));
        let second_difference =
            (dual_along_v(1e-4) - 2.0 * dual_along_v(0.0) + dual_along_v(-1e-4)) / 1e-8;
        // `dual_curvature(w, v)` is the product of the dual norm's Hessian at `w` with `v`.
        assert_relative_eq!(
            dot(&v, &norm.dual_curvature(&w, &v)),
            second_difference,
            max_relative = 1e-5
        );
    }
    // A vector of the wrong length has no norm.
    assert!(covariance.dual(&[1.0]).is_nan());
}

#[test]
fn norms_round_trip_through_display_and_parse() {
    for norm in [Lp::ONE, lp(1.5), Lp::TWO, Lp::INFINITY] {
        assert_eq!(norm.to_string().parse(), Ok(norm));
    }
    assert_eq!(
        ["inf", "Linf", "2"].map(str::parse),
        [Ok(Lp::INFINITY), Ok(Lp::INFINITY), Ok(Lp::TWO)]
    );
    assert!(["0.5", "nan", "max"].iter().all(|text| text.parse::<Lp>().is_err()));
}

#[test]
fn smoothings_match_finite_differences_and_their_curvature_bounds() {
    for smoothing in [&Gaussian as &dyn Smoothing, &Sigmoid] {
        let mut max_curvature = 0.0_f64;
        for t in (-8000..8000).map(|step| f64::from(step) / 1000.0) {
            let central_difference = |f: &dyn Fn(f64) -> f64| (f(t + 1e-5) - f(t - 1e-5)) / 2e-5;
            assert_relative_eq!(
                smoothing.derivative(t),
                central_difference(&|t| smoothing.value(t)),
                epsilon = 1e-9
            );
            assert_relative_eq!(
                smoothing.second_derivative(t),
                central_difference(&|t| smoothing.derivative(t)),
                epsilon = 1e-9
            );
            max_curvature = max_curvature.max(smoothing.second_derivative(t).abs());
        }
        assert_relative_eq!(smoothing.curvature_bound(), max_curvature, max_relative = 1e-6);
    }
}

#[test]
fn vectorised_smoothings_match_the_scalar_ones_over_the_whole_range() {
    let arguments: Vec<f64> = [f64::MIN, -1e100, 1e100, f64::MAX]
        .into_iter()
        .chain((-80_000..80_000).map(|step| f64::from(step) / 100.3))
        .collect();
    for smoothing in [&Gaussian as &dyn Smoothing, &Sigmoid] {
        for t in arguments.chunks(37) {
            let [mut values, mut first, mut second] = [(); 3].map(|()| vec![f64::NAN; t.len()]);
            smoothing.evaluate(t, &mut values, &mut first, &mut second);
            for (i, &t) in t.iter().enumerate() {
                assert_relative_eq!(
                    values[i],
                    smoothing.value(t),
                    max_relative = 1e-12,
                    epsilon = 1e-300
                );
                assert_relative_eq!(
                    first[i],
                    smoothing.derivative(t),
                    max_relative = 1e-12,
                    epsilon = 1e-300
                );
                assert_relative_eq!(
                    second[i],
                    smoothing.second_derivative(t),
                    max_relative = 1e-12,
                    epsilon = 1e-300
                );
            }
        }
    }
}
