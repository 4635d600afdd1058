//! Every public entry point, with arbitrary shapes and floats, gives a finite result or a typed
//! error.

use ndarray::{Array1, Array2};
use proptest::prelude::*;
use rand::RngExt;
use robust_linear::baselines::*;
use robust_linear::synthetic::{GaussianPair, Separated};
use robust_linear::{
    Bandwidth, Csr, Float, Lp, Mahalanobis, Norm, Result, RobustLinear, Sigmoid, SmoothedRisk,
    Threat,
};

use crate::support::{Rng, cases, normal, rng};

/// Draws inputs that are mostly valid, so that most cases get past the checks at the door.
struct Source {
    rng: Rng,
    /// The chance that a value is extreme.
    wildness: f64,
    unit: f64,
}

impl Source {
    fn value<F: Float>(&mut self) -> F {
        let (largest, tiny) = (F::max_value(), F::min_positive_value());
        let extremes =
            [F::zero(), F::one(), largest, largest.sqrt(), tiny, tiny.sqrt(), tiny * F::epsilon()];
        let value = match self.rng.random::<f64>() / self.wildness {
            ..0.01 => [F::nan(), F::infinity()][self.below(2)],
            ..0.5 => extremes[self.below(extremes.len())],
            ..1.0 => largest.powf(F::from(self.rng.random_range(-1.0..1.0)).unwrap()),
            _ => F::from(normal(&mut self.rng).abs()).unwrap(),
        };
        if self.rng.random_bool(0.01) { -value } else { value }
    }

    fn signed<F: Float>(&mut self) -> F {
        self.value::<F>() * F::from(if self.rng.random() { self.unit } else { -self.unit }).unwrap()
    }

    fn below(&mut self, count: usize) -> usize {
        self.rng.random_range(0..count)
    }

    /// Usually `size`.
    fn about(&mut self, size: usize) -> usize {
        if self.rng.random_bool(0.02) { self.below(4) } else { size }
    }

    fn vector<F: Float>(&mut self, size: usize) -> Array1<F> {
        (0..self.about(size)).map(|_| self.signed()).collect()
    }

    fn lp(&mut self) -> Lp {
        Lp::new([1.0, 2.0, f64::INFINITY, 1.0 + self.value::<f64>()][self.below(4)])
            .unwrap_or_default()
    }

    fn matrix(&mut self, columns: usize) -> Array2<f64> {
        Array2::from_diag(&self.vector::<f64>(columns).abs()) + self.value::<f64>()
    }

    fn threat(&mut self, columns: usize) -> Threat {
        let mut threat = Mahalanobis::from_precision(&self.matrix(columns))
            .ok()
            .filter(|_| self.below(5) == 0)
            .map_or(Threat::new(self.lp()), Threat::new);
        for _ in 0..self.below(4) {
            let column = self.below(columns + 1).saturating_sub(1);
            threat = match self.below(6) {
                0 => threat.scales(self.vector::<f64>(columns).abs().to_vec()),
                1 => threat.freeze(column),
                2 => threat.only_rise(..),
                3 => {
                    threat.range(column.., -9.0 * self.unit * self.value::<f64>(), 9.0 * self.unit)
                }
                4 => threat.positive_budget(self.value()),
                _ => threat.negative_budget(self.value()),
            };
        }
        threat
    }
}

#[track_caller]
fn finite<F: Float>(values: Result<impl IntoIterator<Item = F>>) {
    assert!(values.into_iter().flatten().all(F::is_finite));
}

#[track_caller]
fn share(result: Result<f64>) {
    assert!(result.into_iter().all(|share| (0.0..=1.0 + 1e-12).contains(&share)));
}

fn use_model<F: Float>(
    model: Result<RobustLinear<F, i8>>,
    source: &mut Source,
    x: &Array2<F>,
    y: &Array1<i8>,
) {
    let (Ok(model), eps) = (model, source.value::<F>()) else { return };
    finite(Ok(model.weights().iter().copied().chain([model.intercept()])));
    if let Some(report) = model.report() {
        finite(Ok([report.objective, report.bandwidth.unwrap_or(0.0)]));
        share(Ok(report.robust_error));
    }
    finite(model.scores(x));
    finite(model.attack(x, y, eps));
    assert!(model.predict(x).into_iter().flatten().all(|label| model.classes().contains(&label)));
    assert!(model.certified_radius(x).into_iter().flatten().all(|radius| radius >= F::zero()));
    share(model.clean_error(x, y));
    share(model.robust_curve(x, y).and_then(|curve| curve.at(source.value())));
    share(
        model
            .evaluate(x, y, eps)
            .and_then(|evaluation| evaluation.positive().robust_error_bound(source.value())),
    );
    finite(model.with_false_positive_rate(x, y, source.value()).map(|moved| [moved.intercept()]));
    share(
        GaussianPair::isotropic(&source.vector(x.ncols()))
            .and_then(|truth| truth.robust_risk(&model, eps)),
    );
    #[cfg(feature = "serde")]
    assert_eq!(
        RobustLinear::<F, i8>::from_json(&model.to_json().unwrap()).unwrap().weights(),
        model.weights()
    );
}

fn drive<F: Float>(seed: u64, (rows, columns): (usize, usize), wildness: f64) {
    let source = &mut Source { rng: rng(seed), wildness, unit: 1.0 };
    source.unit = source.value::<F>().to_f64().unwrap().abs();
    let x = Array2::from_shape_simple_fn((rows, columns), || source.signed::<F>());
    let y: Array1<i8> = (0..source.about(rows)).map(|_| source.below(2) as i8).collect();
    let (eps, threat, norm) = (source.signed::<F>().abs(), source.threat(columns), source.lp());

    let mut builder =
        RobustLinear::builder().threat(threat.clone()).intercept(source.below(3) > 0).seed(seed);
    let given = RobustLinear::from_weights(&source.vector(columns), source.signed(), [0, 1]);
    builder = match (source.below(9), &given) {
        (0, _) => builder.paper(),
        (1, _) => builder.bandwidth(Bandwidth::Fixed(source.value())).smoothing(Sigmoid),
        (2, _) => builder.bandwidth(Bandwidth::Scaled(source.value())).tolerance(source.value()),
        (3, _) => {
            builder.sample_weights(&source.vector::<F>(rows).abs()).balanced(source.below(2) == 0)
        }
        (4, Ok(given)) => builder.warm_start(given),
        (5, _) => {
            builder.starts([0, 1, usize::MAX][source.below(3)]).class_weight(1, source.value())
        }
        _ => builder,
    };
    let offsets: Vec<usize> = (0..=rows).map(|row| source.about(row)).collect();
    let (indices, values): (Vec<usize>, _) = (
        (0..rows).map(|_| source.below(columns.max(1))).collect(),
        source.vector::<F>(rows).to_vec(),
    );
    let convex = if source.below(2) == 0 {
        ConvexTraining::hinge()
    } else {
        ConvexTraining::logistic().ridge(source.value())
    };
    let mut models = vec![
        builder.fit(&x, &y, eps),
        builder.fit(&Csr::new(columns, &offsets, &indices, &values), &y, eps),
        builder
            .cross_validate(&x, &y, eps, &[Bandwidth::Auto], source.about(2))
            .map(|choice| choice.model),
        given.and_then(|given| given.with_threat(threat.clone())),
        convex.threat(threat).fit(&x, &y, eps),
        Perceptron::new()
            .norm(norm)
            .epochs(source.about(3))
            .averaged(true)
            .intercept(true)
            .fit(&x, &y, eps)
            .map(|fit| fit.model),
        hard_margin(&x, &y, norm, eps),
    ];
    models.extend(
        builder.path(&x, &y, &[eps, F::zero(), source.value()]).into_iter().flatten().map(Ok),
    );
    for model in models {
        use_model(model, source, &x, &y);
    }
    drive_the_rest(source, &x, &y, norm, eps);
}

fn drive_the_rest<F: Float>(source: &mut Source, x: &Array2<F>, y: &Array1<i8>, norm: Lp, eps: F) {
    let (rows, columns) = x.dim();
    if let Ok(risk) = SmoothedRisk::new(x, y, eps, source.value()) {
        finite(
            risk.value_and_gradient(&source.vector(columns))
                .map(|(value, gradient)| gradient.into_iter().chain([value])),
        );
        finite(risk.hessian_product(&source.vector(columns), &source.vector(columns)));
        finite(risk.lipschitz_constant().map(|bound| [bound]));
    }
    finite(separation(x, y, norm, eps).map(|found| {
        [found.margin, found.aspect_ratio, found.robust_margin, found.robust_aspect_ratio]
    }));
    share(robust_error_floor(x, y, norm, eps));
    share(PrunedNeighbours::fit(x, y, norm, eps).and_then(|model| {
        model.with_neighbours(source.about(1))?.robust_error_upper_bound(x, y, eps)
    }));
    let kernels = [
        Rbf::new(source.value()).map(KernelPerceptron::new),
        Polynomial::new(source.below(256) as u8, source.value()).map(KernelPerceptron::new),
    ];
    for model in kernels.into_iter().flat_map(|perceptron| perceptron?.norm(norm).fit(x, y, eps)) {
        finite(model.scores(x));
        share(model.robust_error_lower_bound(x, y, eps));
        share(model.robust_error_upper_bound(x, y, eps));
    }
    if let Ok(truth) = GaussianPair::new(&source.vector(columns), &source.matrix(columns)) {
        finite(truth.sample_relu::<F>(rows, 0).map(|sample| sample.0));
        share(truth.bayes_optimum(norm, source.value()).map(|optimum| optimum.risk));
    }
    finite(
        Separated::new(columns, norm, source.value(), source.value())
            .and_then(|truth| truth.sample::<F>(rows, 0))
            .map(|sample| sample.0),
    );
    if let Ok(norm) = Mahalanobis::from_covariance(&source.matrix(columns)) {
        let (w, v) =
            (source.vector::<f64>(columns).to_vec(), source.vector::<f64>(columns).to_vec());
        assert_eq!(norm.dual_curvature(&w, &v).len(), norm.worst_direction(&w).len());
    }
}

proptest! {
    #![proptest_config(cases(std::env::var("FUZZ_CASES").map_or(400, |count| count.parse().unwrap())))]

    #[test]
    fn results_are_finite_or_errors(seed: u64, shape in (0_usize..20, 0_usize..5), wildness in prop::sample::select(vec![0.01, 0.1, 0.4, 1.0])) {
        drive::<f64>(seed, shape, wildness);
        drive::<f32>(seed, shape, wildness);
    }
}
