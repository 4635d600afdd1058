//! Training of `RobustLinear`: statistical accuracy, local optimality and the builder's options.
//!
//! The fit minimises a smoothed 0-1 loss of the margins under attack. The bandwidth `h` is the
//! width of the smoothing.

use std::ops::ControlFlow;

use approx::assert_relative_eq;
use ndarray::{Array1, array};
use robust_linear::synthetic::GaussianPair;
use robust_linear::{
    Bandwidth, Float, Gaussian, Lp, Mahalanobis, Norm, RobustLinear, SmoothedRisk, Smoothing,
    Stage, StopReason, Threat,
};

use crate::support::{
    Model, assert_refused, correlated_covariance, lp, normals, overlapping, parameter_bits, rng,
};

/// The excess robust risk of a fit to 50,000 rows from two Gaussian classes: its true risk minus
/// that of the Bayes-optimal robust classifier.
fn excess_risk<F: Float>(norm: impl Norm + Clone, eps: f64) -> f64 {
    let distribution =
        GaussianPair::new(&[0.9, -0.3, 0.5, 0.0, 0.4, -0.2, 0.1, 0.3], &correlated_covariance(8))
            .unwrap();
    let ((x, y), eps_as_f) = (distribution.sample::<F>(50_000, 0).unwrap(), F::from(eps).unwrap());
    let model = RobustLinear::builder().norm(norm.clone()).fit(&x, &y, eps_as_f).unwrap();
    assert_eq!(model.report().unwrap().stop, StopReason::Converged, "{norm:?}");
    let excess_risk = distribution.robust_risk(&model, eps_as_f).unwrap()
        - distribution.bayes_optimum(norm.clone(), eps).unwrap().risk;
    println!("{norm:.3?} {}: excess risk {excess_risk:.5}", std::any::type_name::<F>());
    excess_risk
}

#[test]
fn excess_risk_is_small_for_every_norm() {
    fn check(norm: impl Norm + Clone, eps: f64) {
        assert!((-1e-7..0.002).contains(&excess_risk::<f32>(norm.clone(), eps)));
        assert!((-1e-7..0.002).contains(&excess_risk::<f64>(norm, eps)));
    }
    for (p, eps) in [(1.0, 1.2), (1.5, 0.7), (2.0, 0.5), (3.0, 0.35), (f64::INFINITY, 0.2)] {
        check(lp(p), eps);
    }
    check(Mahalanobis::from_precision(&correlated_covariance(8)).unwrap(), 0.3);
}

/// The smoothed 0-1 loss at bandwidth `h`, recomputed from the model's public worst-case attack.
/// Margins are divided by the dual norm of the weights, so the scale of the weights does not
/// matter.
fn objective(model: &Model, x: &ndarray::Array2<f64>, y: &Array1<i8>, eps: f64, h: f64) -> f64 {
    let margins = model.scores(&model.attack(x, y, eps).unwrap()).unwrap() * y.mapv(f64::from);
    let dual_norm = model.threat().norm().dual(&model.weights().to_vec());
    margins.mapv(|margin| Gaussian.value(margin / dual_norm / h)).mean().unwrap()
}

#[test]
fn no_small_change_improves_a_converged_fit() {
    let (x, y) = overlapping(400, 7, 3);
    let x = x.mapv(|value| value.clamp(-1.5, 1.5));
    let threats = [1.0, 1.05, 1.5, 2.0, 3.0, 30.0, f64::INFINITY].map(|p| Threat::new(lp(p)));
    let constrained =
        Threat::new(Lp::INFINITY).range(.., -1.5, 1.5).only_rise([1, 2]).negative_budget(0.5);
    for threat in threats.into_iter().chain([
        constrained,
        Mahalanobis::from_covariance(&correlated_covariance(7)).unwrap().into(),
    ]) {
        let builder = RobustLinear::builder()
            .threat(threat.clone())
            .bandwidth(Bandwidth::Fixed(0.4))
            .tolerance(1e-11);
        let model = builder.fit(&x, &y, 0.35).unwrap();
        let (report, fitted_objective) =
            (model.report().unwrap(), objective(&model, &x, &y, 0.35, 0.4));
        assert_eq!(report.stop, StopReason::Converged, "{threat:?}");
        assert_relative_eq!(report.objective, fitted_objective, max_relative = 1e-9);
        assert_relative_eq!(
            threat.norm().dual(&model.weights().to_vec()),
            1.0,
            max_relative = 1e-12
        );

        let mut rng = rng(0);
        for trial in 0..64 {
            // The first 48 trials change only one of the 8 parameters (7 weights and the
            // intercept). Under ℓ1 and ℓ∞ the objective has kinks, where it can decrease along a
            // coordinate although it increases along almost every random direction.
            let mut change = Array1::from(normals(&mut rng, 8)) * 1e-3;
            change
                .indexed_iter_mut()
                .filter(|(index, _)| trial < 48 && *index != trial % 8)
                .for_each(|(_, value)| *value = 0.0);
            let weights = &model.weights() + &change.slice(ndarray::s![..7]);
            let perturbed =
                RobustLinear::from_weights(&weights, model.intercept() + change[7], [-1, 1])
                    .unwrap()
                    .with_threat(threat.clone())
                    .unwrap();
            assert!(
                objective(&perturbed, &x, &y, 0.35, 0.4) > fitted_objective - 1e-8,
                "{threat:?}"
            );
        }
    }
}

/// The fitted weights have a dual norm of 1. Under an ℓ∞ attack the dual norm is ℓ1, which gives
/// the weak columns a weight of exactly 0, as in the lasso. Under an ℓ1 attack it is ℓ∞, which
/// gives all the strong columns a weight of exactly 1.
#[test]
fn linf_attacks_give_exact_zeros_and_l1_attacks_give_equal_weights() {
    let (x, y) = overlapping(3000, 40, 0);
    let sparse = RobustLinear::builder().norm(Lp::INFINITY).fit(&x, &y, 0.3).unwrap();
    assert!(
        sparse.weights().iter().skip(5).all(|&weight| weight == 0.0) && sparse.weights()[0] > 0.5
    );
    let equal_weights = RobustLinear::builder().norm(Lp::ONE).fit(&x, &y, 1.5).unwrap();
    assert_relative_eq!(
        equal_weights.weights().slice(ndarray::s![..3]),
        Array1::ones(3),
        max_relative = 1e-12
    );
}

/// Dohmatob (2024) uses no intercept and the bandwidth `h = √(d ln n / n)`, for `n` rows and `d`
/// columns. The weights are constrained to the unit sphere, so at a stationary point the gradient
/// is parallel to them.
#[test]
fn the_paper_preset_finds_a_stationary_point_of_the_papers_objective() {
    let (x, y) = overlapping(20_000, 6, 0);
    let model = RobustLinear::builder().paper().fit(&x, &y, 0.3).unwrap();
    let (h, w) = ((6.0 * 20_000_f64.ln() / 20_000.0).sqrt(), model.weights());
    assert_eq!((model.report().unwrap().bandwidth, model.intercept()), (Some(h), 0.0));
    let (value, gradient) =
        SmoothedRisk::new(&x, &y, 0.3, h).unwrap().value_and_gradient(w).unwrap();
    assert_relative_eq!(value, model.report().unwrap().objective, max_relative = 1e-12);
    assert_relative_eq!(gradient, &w * gradient.dot(&w), epsilon = 2e-4);
}

#[test]
fn custom_and_scaled_bandwidths_follow_their_formulas() {
    let (x, y) = overlapping(500, 3, 0);
    let fitted_bandwidth = |rule| {
        RobustLinear::builder()
            .bandwidth(rule)
            .fit(&x, &y, 0.2)
            .unwrap()
            .report()
            .unwrap()
            .bandwidth
            .unwrap()
    };
    assert_eq!(
        fitted_bandwidth(Bandwidth::custom(|n, d| d as f64 / n.sqrt())),
        3.0 / 500_f64.sqrt()
    );
    assert_relative_eq!(
        fitted_bandwidth(Bandwidth::Scaled(3.0)),
        3.0 * fitted_bandwidth(Bandwidth::Scaled(1.0)),
        max_relative = 1e-12
    );
}

#[test]
fn a_norm_with_only_the_required_methods_trains_like_the_built_in_one() {
    #[derive(Debug)]
    struct MinimalNorm;
    impl Norm for MinimalNorm {
        fn norm(&self, delta: &[f64]) -> f64 {
            lp(1.5).norm(delta)
        }
        fn dual(&self, w: &[f64]) -> f64 {
            lp(1.5).dual(w)
        }
        fn worst_direction(&self, w: &[f64]) -> Vec<f64> {
            lp(1.5).worst_direction(w)
        }
    }
    let (x, y) = overlapping(500, 5, 0);
    let builder = RobustLinear::builder().bandwidth(Bandwidth::Fixed(0.4)).tolerance(1e-10);
    let [custom, built_in] = [builder.clone().norm(MinimalNorm), builder.norm(lp(1.5))]
        .map(|builder| builder.fit(&x, &y, 0.4).unwrap());
    assert_relative_eq!(custom.weights(), built_in.weights(), epsilon = 1e-4);
}

#[test]
fn multi_start_escapes_a_local_minimum_and_a_warm_start_stays_in_it() {
    // Column 0 alone has an error of 30%, and column 1 alone 10%. A mixture of the two is robust on
    // fewer rows than either, so using only column 0 is a local minimum.
    let x = ndarray::Array2::from_shape_fn((200, 2), |(row, column)| {
        let (sign, is_misleading) =
            (if row % 2 == 0 { 1.0 } else { -1.0 }, [row / 2 % 10 < 3, row / 2 % 10 == 9][column]);
        sign * if is_misleading { -3.0 } else { 1.0 }
    });
    let y = Array1::from_shape_fn(200, |row| if row % 2 == 0 { 1 } else { -1 });
    let builder = RobustLinear::builder().bandwidth(Bandwidth::Fixed(0.05));
    let warm_started =
        builder.clone().warm_start(&RobustLinear::from_weights(&[1.0, 0.0], 0.0, [-1, 1]).unwrap());
    assert_eq!(
        [builder, warm_started].map(|builder| builder
            .fit(&x, &y, 0.8)
            .unwrap()
            .report()
            .unwrap()
            .robust_error),
        [0.1, 0.3]
    );
}

/// `Stage::Search` compares starting points, and `Stage::Descent` is the main optimisation.
#[test]
fn the_progress_callback_can_interrupt_either_stage() {
    let (x, y) = overlapping(5000, 4, 0);
    for stage in [Stage::Search, Stage::Descent] {
        let builder = RobustLinear::builder().progress(move |progress| {
            if progress.stage == stage { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let report = builder.fit(&x, &y, 0.2).unwrap().report().unwrap().clone();
        assert_eq!((report.stop, report.iterations), (StopReason::Interrupted, 0));
        assert!(report.robust_error < 0.2);
    }
}

#[test]
fn the_report_agrees_with_the_model() {
    let (x, y) = overlapping(700, 4, 0);
    let model = RobustLinear::fit(&x, &y, 0.3).unwrap();
    let report = model.report().unwrap();
    assert_eq!(
        (report.clean_error, report.robust_error),
        (model.clean_error(&x, &y).unwrap(), model.robust_error(&x, &y, 0.3).unwrap())
    );
    assert_eq!(model.predict(&array![[3.0, 1.0, 0.0, 0.0]]).unwrap(), array![1]);
}

/// Fails to compile unless the public types can be cloned, printed and shared between threads.
const _: () = {
    use robust_linear::baselines::{
        ConvexTraining, KernelModel, OnlinePerceptron, PrunedNeighbours,
    };
    const fn require<T: Clone + std::fmt::Debug + Send + Sync>() {}
    require::<(
        RobustLinear<f32, String>,
        robust_linear::Builder<f64, bool>,
        robust_linear::Error,
        SmoothedRisk<'_>,
    )>();
    require::<(
        ConvexTraining<f64, i8>,
        OnlinePerceptron<f64, i8>,
        KernelModel<f64, i8>,
        PrunedNeighbours<f64, i8>,
    )>();
};

#[test]
fn a_warm_start_is_independent_of_the_order_of_its_classes() {
    let (x, y) = overlapping(500, 2, 0);
    let fit_from = |weights: [f64; 2], intercept, classes| {
        let start = RobustLinear::from_weights(&weights, intercept, classes).unwrap();
        RobustLinear::builder().warm_start(&start).fit(&x, &y, 0.1)
    };
    let expected = fit_from([1.0, 0.2], 0.1, [-1, 1]).unwrap();
    assert_eq!(
        parameter_bits(&fit_from([-1.0, -0.2], -0.1, [1, -1]).unwrap()),
        parameter_bits(&expected)
    );
    assert_refused(fit_from([1.0, 0.2], 0.1, [0, 1]), "the label 0 is neither");
}
