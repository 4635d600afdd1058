//! The synthetic distributions. Their exact robust risks (expected robust errors) are checked
//! against known values, a grid search and large samples. The Bayes risk is the lowest robust risk
//! of any classifier.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2, array};
use robust_linear::baselines::separation;
use robust_linear::synthetic::{GaussianPair, Separated};
use robust_linear::{Gaussian, Lp, Norm, RobustLinear, Smoothing, Threat};

use crate::support::{correlated_covariance, lp};

#[test]
fn the_bayes_risk_matches_known_values() {
    let in_2d = GaussianPair::new(&[1.0, 0.2], &array![[1.0, 0.0], [0.0, 0.01]]).unwrap();
    assert_relative_eq!(
        in_2d.bayes_optimum(Lp::TWO, 0.3).unwrap().risk,
        0.219_618_818_0,
        epsilon = 1e-10
    );
    let decaying_covariance =
        Array2::from_diag(&Array1::from_shape_fn(20, |k| (k as f64 + 1.0).powi(-2)));
    let in_20d = GaussianPair::new(&[20_f64.sqrt().recip(); 20], &decaying_covariance).unwrap();
    assert_relative_eq!(
        in_20d.bayes_optimum(Lp::TWO, 0.9).unwrap().risk,
        0.301_464_838_0,
        epsilon = 1e-10
    );
    // The class means have norm 1, so an attack of 1.01 can move both to the origin.
    let overwhelmed = in_20d.bayes_optimum(Lp::TWO, 1.01).unwrap();
    assert!(overwhelmed.risk == 0.5 && overwhelmed.model.is_constant());
}

#[test]
fn the_bayes_risk_matches_brute_force_in_the_plane() {
    let (mean, covariance) = (array![1.0, -0.4], correlated_covariance(2));
    let distribution = GaussianPair::new(&mean, &covariance).unwrap();
    for (norm, eps) in [1.0, 2.0, 3.0, f64::INFINITY]
        .into_iter()
        .flat_map(|p| [0.1, 0.5, 0.9].map(|eps| (lp(p), eps)))
    {
        // The risk of the unit weight vector at this `step` around the circle. `Gaussian.value(t)`
        // is `1 − Φ(t)`.
        let risk_at = |step: u32| {
            let angle = f64::from(step) * std::f64::consts::TAU / 40_000.0;
            let w = array![angle.cos(), angle.sin()];
            Gaussian.value(
                (w.dot(&mean) - eps * norm.dual(&w.to_vec())) / w.dot(&covariance.dot(&w)).sqrt(),
            )
        };
        assert_relative_eq!(
            distribution.bayes_optimum(norm, eps).unwrap().risk,
            (0..40_000).map(risk_at).fold(0.5, f64::min),
            epsilon = 1e-8
        );
    }
}

#[test]
fn the_error_on_a_large_sample_matches_the_exact_risk() {
    let distribution = GaussianPair::new(&[1.0, -0.4, 0.2], &correlated_covariance(3)).unwrap();
    let (x, y) = distribution.sample::<f64>(200_000, 0).unwrap();
    let model = RobustLinear::from_weights(&[1.0, -0.8, 0.3], 0.4, [-1, 1])
        .unwrap()
        .with_threat(Threat::new(lp(3.0)).only_rise(1).positive_budget(2.0))
        .unwrap();
    assert_relative_eq!(
        model.robust_error(&x, &y, 0.2).unwrap(),
        distribution.robust_risk(&model, 0.2).unwrap(),
        epsilon = 0.003
    );
    assert_eq!(
        distribution.sample_relu::<f64>(9, 0).unwrap().0,
        x.slice(ndarray::s![..9, ..]).mapv(|value| value.max(0.0))
    );
}

#[test]
fn separated_data_has_the_chosen_gap() {
    for norm in [Lp::ONE, Lp::TWO, Lp::INFINITY] {
        // The gap is 0.1: the distance from the separating hyperplane to the rows after an attack
        // of 0.2.
        let (x, y) = Separated::new(3, norm, 0.2, 0.1).unwrap().sample::<f64>(1000, 0).unwrap();
        assert!((0.1..0.11).contains(&separation(&x, &y, norm, 0.2).unwrap().robust_margin));
    }
}
