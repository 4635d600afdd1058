//! Training under user-defined, non-smooth norms, which the crate can use only through the required
//! methods of the `Norm` trait. Most tests compare with the fit under an equivalent built-in ℓp
//! norm.

use std::ops::ControlFlow;

use ndarray::{Array1, Array2};
use robust_linear::baselines::ConvexTraining;
use robust_linear::{Lp, Norm, RobustLinear, RobustMulticlass, StopReason, Threat};

use crate::support::{Model, dot, normal, normals, parameter_bits, rng, table};

const COLUMNS: usize = 12;
/// Pairs of a norm and ε. Each ε is large enough that the norm's kinks affect the optimal weights.
const CASES: [(Lp, f64); 2] = [(Lp::ONE, 2.0), (Lp::INFINITY, 0.35)];

/// A user-defined norm `‖Aδ‖ₚ`, where `A` divides by `scales` and then reflects in the hyperplane
/// whose normal is `mirror_normal`. A `mirror_normal` of zeros means no reflection.
#[derive(Clone, Debug)]
struct TransformedLp {
    lp: Lp,
    scales: Vec<f64>,
    mirror_normal: Vec<f64>,
}

impl TransformedLp {
    /// Returns a norm that equals `lp`, but that the crate cannot recognise as built in.
    fn copy_of(lp: Lp) -> Self {
        Self { lp, scales: vec![1.0; COLUMNS], mirror_normal: vec![0.0; COLUMNS] }
    }

    fn reflect(&self, v: Vec<f64>) -> Vec<f64> {
        assert!(v.iter().all(|value| !value.is_nan()));
        // The lower limit on the divisor avoids 0 / 0 when `mirror_normal` is all zeros.
        let factor = 2.0 * dot(&v, &self.mirror_normal)
            / dot(&self.mirror_normal, &self.mirror_normal).max(1e-300);
        v.iter()
            .zip(&self.mirror_normal)
            .map(|(value, mirror_normal)| value - factor * mirror_normal)
            .collect()
    }

    /// Multiplies each element of `v` by its scale raised to `power`.
    fn stretch(&self, v: &[f64], power: i32) -> Vec<f64> {
        assert!(v.iter().all(|value| value.is_finite()));
        v.iter().zip(&self.scales).map(|(value, scale)| value * scale.powi(power)).collect()
    }

    /// Applies `A⁻¹` to each row. Training on the result under this norm is equivalent to training
    /// on `x` under the plain ℓp norm.
    fn transform_rows(&self, x: &Array2<f64>) -> Array2<f64> {
        let rows = x.outer_iter().flat_map(|row| self.stretch(&self.reflect(row.to_vec()), 1));
        Array2::from_shape_vec(x.dim(), rows.collect()).unwrap()
    }
}

impl Norm for TransformedLp {
    fn norm(&self, delta: &[f64]) -> f64 {
        self.lp.norm(&self.reflect(self.stretch(delta, -1)))
    }

    fn dual(&self, w: &[f64]) -> f64 {
        self.lp.dual(&self.reflect(self.stretch(w, 1)))
    }

    fn worst_direction(&self, w: &[f64]) -> Vec<f64> {
        self.stretch(&self.reflect(self.lp.worst_direction(&self.reflect(self.stretch(w, 1)))), 1)
    }
}

/// A group norm: the ℓp norm of the Euclidean lengths of consecutive groups of three columns.
#[derive(Debug)]
struct GroupNorm(Lp);

fn group_lengths(v: &[f64]) -> Vec<f64> {
    v.chunks(3).map(|group| Lp::TWO.norm(group)).collect()
}

impl Norm for GroupNorm {
    fn norm(&self, delta: &[f64]) -> f64 {
        self.0.norm(&group_lengths(delta))
    }

    fn dual(&self, w: &[f64]) -> f64 {
        self.0.dual(&group_lengths(w))
    }

    fn worst_direction(&self, w: &[f64]) -> Vec<f64> {
        let groups = w.chunks(3).zip(self.0.worst_direction(&group_lengths(w)));
        let scaled = |(group, factor): (&[f64], f64)| {
            Lp::TWO.worst_direction(group).into_iter().map(move |value| factor * value)
        };
        groups.flat_map(scaled).collect()
    }
}

/// The distance of each class mean from 0 in this column. The noise has standard deviation 1.
fn signal(column: usize) -> f64 {
    1.2 * 0.8_f64.powi(column as i32)
}

fn two_classes(rows: usize) -> (Array2<f64>, Array1<i8>) {
    table((rows, COLUMNS), 0, |rng, y, column| y * signal(column) + normal(rng))
}

fn objective(model: &Model) -> f64 {
    model.report().unwrap().objective
}

#[test]
fn plain_weighted_and_rotated_copies_train_as_well_as_lp() {
    let (x, y) = two_classes(2000);
    for (lp, eps) in CASES {
        let built_in = RobustLinear::builder().norm(lp).fit(&x, &y, eps).unwrap();
        let built_in_error = built_in.robust_error(&x, &y, eps).unwrap();
        let copy = TransformedLp::copy_of(lp);
        let scales = (0..COLUMNS).map(|column| 3_f64.powi(column as i32 % 5)).collect();
        let weighted = TransformedLp { scales, ..copy.clone() };
        let rotated =
            TransformedLp { mirror_normal: normals(&mut rng(1), COLUMNS), ..copy.clone() };
        for norm in [copy, weighted, rotated] {
            let x = norm.transform_rows(&x);
            let model = RobustLinear::builder().norm(norm.clone()).fit(&x, &y, eps).unwrap();
            let error = model.robust_error(&x, &y, eps).unwrap();
            assert!(error < built_in_error + 0.006, "{norm:?}: {error} and {built_in_error}");
            assert_eq!(model.report().unwrap().stop, StopReason::Converged);
        }
    }
}

#[test]
fn group_norms_come_close_to_the_best_hyperplane() {
    let mean: Vec<f64> = (0..36).map(|column| 0.9 * 0.93_f64.powi(column)).collect();
    let (x, y) = table((20_000, mean.len()), 0, |rng, y, column| y * mean[column] + normal(rng));
    let lengths = group_lengths(&mean);
    // The best margin, in standard deviations, is the Euclidean length of the residual: the mean
    // minus its projection on to the attacker's ball.
    // - Under ℓ∞ with ε = 0.6, the residual is the mean with every group shortened by 0.6.
    // - Under ℓ1, it is the mean with every group's length capped. ε is set to the total length
    //   above 0.6, which puts the cap at 0.6.
    let shrunk: Vec<f64> = lengths.iter().map(|length| (length - 0.6).max(0.0)).collect();
    let capped: Vec<f64> = lengths.iter().map(|length| length.min(0.6)).collect();
    for (lp, eps, residual) in
        [(Lp::INFINITY, 0.6, &shrunk), (Lp::ONE, shrunk.iter().sum(), &capped)]
    {
        let model = RobustLinear::builder().norm(GroupNorm(lp)).fit(&x, &y, eps).unwrap();
        let w = model.weights().to_vec();
        let margin = (dot(&w, &mean) - eps * GroupNorm(lp).dual(&w)) / Lp::TWO.norm(&w);
        let best = Lp::TWO.norm(residual);
        assert!(margin > 0.985 * best, "{lp}: {margin} and {best}");
    }
}

#[test]
fn convex_training_reaches_the_same_objective_as_under_lp() {
    let (x, y) = two_classes(300);
    for (lp, eps) in CASES {
        for trainer in [ConvexTraining::logistic(), ConvexTraining::hinge()] {
            let [built_in, custom] = [Threat::new(lp), Threat::new(TransformedLp::copy_of(lp))]
                .map(|threat| objective(&trainer.clone().threat(threat).fit(&x, &y, eps).unwrap()));
            assert!((custom / built_in - 1.0).abs() < 1e-3, "{lp}: {custom} and {built_in}");
        }
    }
}

#[test]
fn a_multiclass_model_trains_as_well_as_under_lp() {
    let (mut rng, y) = (rng(0), Array1::from_shape_fn(1200, |row| row % 3));
    let x = Array2::from_shape_fn((y.len(), COLUMNS), |(row, column)| {
        2.5 * signal(column) * f64::from(column % 3 == y[row]) + normal(&mut rng)
    });
    for (lp, eps) in [(Lp::ONE, 1.5), (Lp::INFINITY, 0.4)] {
        let [built_in, custom] =
            [Threat::new(lp), Threat::new(TransformedLp::copy_of(lp))].map(|threat| {
                let model = RobustMulticlass::builder().threat(threat).fit(&x, &y, eps).unwrap();
                model.robust_error(&x, &y, eps).unwrap()
            });
        assert!(custom < built_in + 0.015, "{lp}: {custom} and {built_in}");
    }
}

#[test]
fn constrained_fits_obey_their_constraints_and_train_as_well_as_under_lp() {
    let (x, y) = two_classes(2000);
    for (lp, eps) in CASES {
        let builders = [
            RobustLinear::builder().decreasing(1).increasing(2).intercept(false),
            RobustLinear::builder().false_positive_rate(0.05),
        ];
        let [monotone, for_target_rate] = builders.map(|builder| {
            [Threat::new(lp), Threat::new(TransformedLp::copy_of(lp))]
                .map(|threat| builder.clone().threat(threat).fit(&x, &y, eps).unwrap())
        });
        // In each pair of models, index 1 is the fit under the user-defined norm.
        assert_eq!((monotone[1].weights()[1], monotone[1].intercept()), (0.0, 0.0));
        for models in [monotone, for_target_rate] {
            let [built_in, custom] = models.map(|model| model.robust_error(&x, &y, eps).unwrap());
            assert!(custom < built_in + 0.01, "{lp}: {custom} and {built_in}");
        }
    }
}

#[test]
fn a_fit_is_identical_on_any_number_of_threads_and_can_be_interrupted() {
    let (x, y) = two_classes(20_000);
    let builder = RobustLinear::builder().norm(TransformedLp::copy_of(Lp::ONE));
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        parameter_bits(&pool.install(|| builder.fit(&x, &y, 2.0).unwrap()))
    });
    assert_eq!(one, three);
    let model = builder.progress(|_| ControlFlow::Break(())).fit(&x, &y, 2.0).unwrap();
    assert_eq!(model.report().unwrap().stop, StopReason::Interrupted);
}

#[test]
fn the_norm_receives_only_finite_values_at_extreme_scales() {
    let (x, y) = two_classes(60);
    for (data_scale, eps) in [(1e150, 1.0), (1e-150, 1e150), (1.0, 1e300), (0.0, 1.0), (1.0, 0.0)] {
        // A fit may return an error. The check is inside the norm, which asserts that its input is
        // finite.
        let (x, norm) = (&x * data_scale, TransformedLp::copy_of(Lp::INFINITY));
        let _ = RobustLinear::builder().norm(norm.clone()).fit(&x, &y, eps);
        let _ = ConvexTraining::logistic().norm(norm.clone()).fit(&x, &y, eps);
        let _ = RobustMulticlass::builder().norm(norm).fit(&x, &y, eps);
    }
}
