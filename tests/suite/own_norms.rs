//! Fits under norms with corners that the crate sees only through the trait's required methods.

use std::ops::ControlFlow;

use ndarray::{Array1, Array2};
use robust_linear::baselines::ConvexTraining;
use robust_linear::{Lp, Norm, RobustLinear, RobustMulticlass, StopReason, Threat};

use crate::support::{Model, bits, dot, normal, normals, rng, table};

const COLUMNS: usize = 12;
/// Each norm with a radius at which its corners shape the best weights.
const CASES: [(Lp, f64); 2] = [(Lp::ONE, 2.0), (Lp::INFINITY, 0.35)];

/// `‖Aδ‖ₚ`, where `A` divides by the `scales` and then reflects in the plane normal to `mirror`.
#[derive(Clone, Debug)]
struct Disguised {
    lp: Lp,
    scales: Vec<f64>,
    mirror: Vec<f64>,
}

impl Disguised {
    fn copy_of(lp: Lp) -> Self {
        Self { lp, scales: vec![1.0; COLUMNS], mirror: vec![0.0; COLUMNS] }
    }

    fn reflect(&self, v: Vec<f64>) -> Vec<f64> {
        assert!(v.iter().all(|value| !value.is_nan()));
        let share = 2.0 * dot(&v, &self.mirror) / dot(&self.mirror, &self.mirror).max(1e-300);
        v.iter().zip(&self.mirror).map(|(value, mirror)| value - share * mirror).collect()
    }

    fn stretch(&self, v: &[f64], power: i32) -> Vec<f64> {
        assert!(v.iter().all(|value| value.is_finite()));
        v.iter().zip(&self.scales).map(|(value, scale)| value * scale.powi(power)).collect()
    }

    /// The rows that are to this norm what `x` is to the plain one.
    fn rows(&self, x: &Array2<f64>) -> Array2<f64> {
        let rows = x.outer_iter().flat_map(|row| self.stretch(&self.reflect(row.to_vec()), 1));
        Array2::from_shape_vec(x.dim(), rows.collect()).unwrap()
    }
}

impl Norm for Disguised {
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

/// An ℓp norm of the Euclidean lengths of groups of three columns.
#[derive(Debug)]
struct Grouped(Lp);

fn lengths(v: &[f64]) -> Vec<f64> {
    v.chunks(3).map(|group| Lp::TWO.norm(group)).collect()
}

impl Norm for Grouped {
    fn norm(&self, delta: &[f64]) -> f64 {
        self.0.norm(&lengths(delta))
    }

    fn dual(&self, w: &[f64]) -> f64 {
        self.0.dual(&lengths(w))
    }

    fn worst_direction(&self, w: &[f64]) -> Vec<f64> {
        let groups = w.chunks(3).zip(self.0.worst_direction(&lengths(w)));
        let scaled = |(group, share): (&[f64], f64)| {
            Lp::TWO.worst_direction(group).into_iter().map(move |value| share * value)
        };
        groups.flat_map(scaled).collect()
    }
}

/// How far each class's mean lies from the origin, in a column with noise of spread 1.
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
        let best = RobustLinear::builder().norm(lp).fit(&x, &y, eps).unwrap();
        let best = best.robust_error(&x, &y, eps).unwrap();
        let copy = Disguised::copy_of(lp);
        let scales = (0..COLUMNS).map(|column| 3_f64.powi(column as i32 % 5)).collect();
        let weighted = Disguised { scales, ..copy.clone() };
        let rotated = Disguised { mirror: normals(&mut rng(1), COLUMNS), ..copy.clone() };
        for norm in [copy, weighted, rotated] {
            let x = norm.rows(&x);
            let model = RobustLinear::builder().norm(norm.clone()).fit(&x, &y, eps).unwrap();
            let error = model.robust_error(&x, &y, eps).unwrap();
            assert!(error < best + 0.006, "{norm:?}: {error} and {best}");
            assert_eq!(model.report().unwrap().stop, StopReason::Converged);
        }
    }
}

#[test]
fn group_norms_come_close_to_the_best_hyperplane() {
    let mean: Vec<f64> = (0..36).map(|column| 0.9 * 0.93_f64.powi(column)).collect();
    let (x, y) = table((20_000, mean.len()), 0, |rng, y, column| y * mean[column] + normal(rng));
    let groups = lengths(&mean);
    // The best margin, in standard deviations, is the distance from the mean to the attacker's
    // ball. These radii take 0.6 from every group, and cut each group down to 0.6.
    let shrunk: Vec<f64> = groups.iter().map(|length| (length - 0.6).max(0.0)).collect();
    let cut: Vec<f64> = groups.iter().map(|length| length.min(0.6)).collect();
    for (lp, eps, left) in [(Lp::INFINITY, 0.6, &shrunk), (Lp::ONE, shrunk.iter().sum(), &cut)] {
        let model = RobustLinear::builder().norm(Grouped(lp)).fit(&x, &y, eps).unwrap();
        let w = model.weights().to_vec();
        let margin = (dot(&w, &mean) - eps * Grouped(lp).dual(&w)) / Lp::TWO.norm(&w);
        let best = Lp::TWO.norm(left);
        assert!(margin > 0.985 * best, "{lp}: {margin} and {best}");
    }
}

#[test]
fn convex_training_reaches_the_minimum_of_lp() {
    let (x, y) = two_classes(300);
    for (lp, eps) in CASES {
        for trainer in [ConvexTraining::logistic(), ConvexTraining::hinge()] {
            let [best, own] = [Threat::new(lp), Threat::new(Disguised::copy_of(lp))]
                .map(|threat| objective(&trainer.clone().threat(threat).fit(&x, &y, eps).unwrap()));
            assert!((own / best - 1.0).abs() < 1e-3, "{lp}: {own} and {best}");
        }
    }
}

#[test]
fn a_head_trains_as_well_as_under_lp() {
    let (mut rng, y) = (rng(0), Array1::from_shape_fn(1200, |row| row % 3));
    let x = Array2::from_shape_fn((y.len(), COLUMNS), |(row, column)| {
        2.5 * signal(column) * f64::from(column % 3 == y[row]) + normal(&mut rng)
    });
    for (lp, eps) in [(Lp::ONE, 1.5), (Lp::INFINITY, 0.4)] {
        let [best, own] = [Threat::new(lp), Threat::new(Disguised::copy_of(lp))].map(|threat| {
            let model = RobustMulticlass::builder().threat(threat).fit(&x, &y, eps).unwrap();
            model.robust_error(&x, &y, eps).unwrap()
        });
        assert!(own < best + 0.015, "{lp}: {own} and {best}");
    }
}

#[test]
fn constraints_hold_and_cost_no_more_than_under_lp() {
    let (x, y) = two_classes(2000);
    for (lp, eps) in CASES {
        let builders = [
            RobustLinear::builder().decreasing(1).increasing(2).intercept(false),
            RobustLinear::builder().false_positive_rate(0.05),
        ];
        let [monotone, at_rate] = builders.map(|builder| {
            [Threat::new(lp), Threat::new(Disguised::copy_of(lp))]
                .map(|threat| builder.clone().threat(threat).fit(&x, &y, eps).unwrap())
        });
        assert_eq!((monotone[1].weights()[1], monotone[1].intercept()), (0.0, 0.0));
        for models in [monotone, at_rate] {
            let [best, own] = models.map(|model| model.robust_error(&x, &y, eps).unwrap());
            assert!(own < best + 0.01, "{lp}: {own} and {best}");
        }
    }
}

#[test]
fn a_fit_has_the_same_bits_on_any_number_of_threads_and_can_be_interrupted() {
    let (x, y) = two_classes(20_000);
    let builder = RobustLinear::builder().norm(Disguised::copy_of(Lp::ONE));
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        bits(&pool.install(|| builder.fit(&x, &y, 2.0).unwrap()))
    });
    assert_eq!(one, three);
    let model = builder.progress(|_| ControlFlow::Break(())).fit(&x, &y, 2.0).unwrap();
    assert_eq!(model.report().unwrap().stop, StopReason::Interrupted);
}

#[test]
fn extreme_sizes_reach_the_norm_only_as_finite_values() {
    let (x, y) = two_classes(60);
    for (size, eps) in [(1e150, 1.0), (1e-150, 1e150), (1.0, 1e300), (0.0, 1.0), (1.0, 0.0)] {
        // An error is allowed. The norm itself asserts that its input is finite.
        let (x, norm) = (&x * size, Disguised::copy_of(Lp::INFINITY));
        let _ = RobustLinear::builder().norm(norm.clone()).fit(&x, &y, eps);
        let _ = ConvexTraining::logistic().norm(norm.clone()).fit(&x, &y, eps);
        let _ = RobustMulticlass::builder().norm(norm).fit(&x, &y, eps);
    }
}
