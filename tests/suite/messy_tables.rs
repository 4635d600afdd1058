//! Tables as people really have them. Each has a known good classifier, which the defaults must
//! match.

use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use robust_linear::{Lp, RobustLinear};

use crate::support::{Rng, lp, normal, rng};

const EPS: f64 = 0.1;

/// Draws a row, and its label as ±1.
type Draw<'a> = &'a dyn Fn(&mut Rng) -> (Vec<f64>, f64);

fn sign(rng: &mut Rng, chance: f64) -> f64 {
    if rng.random_bool(chance) { 1.0 } else { -1.0 }
}

/// Two columns whose difference tells the label although neither does alone, then `extra` ones.
fn hidden_signal(
    rng: &mut Rng,
    y: f64,
    extra: usize,
    noise: impl Fn(&mut Rng, usize) -> f64,
) -> Vec<f64> {
    let shared = 3.0 * normal(rng);
    let signal = [shared + y + 0.3 * normal(rng), shared - y + 0.3 * normal(rng)];
    signal.into_iter().chain((0..extra).map(|column| noise(rng, column))).collect()
}

/// Requires a test error within `slack` of that of `known`, the first weights of a classifier with
/// no intercept.
#[track_caller]
fn check(rows: usize, draw: Draw<'_>, known: &[f64], slack: f64) {
    for (seed, norm) in [Lp::ONE, Lp::TWO, lp(3.0), Lp::INFINITY].into_iter().enumerate() {
        let mut rng = rng(seed as u64);
        let [(x, y), (x_test, y_test)] = [rows, rows.max(5000)].map(|rows| {
            let (x, y): (Vec<Vec<f64>>, Vec<f64>) = (0..rows).map(|_| draw(&mut rng)).unzip();
            (Array2::from_shape_vec((rows, x[0].len()), x.concat()).unwrap(), Array1::from(y))
        });
        let weights =
            Array1::from_shape_fn(x.ncols(), |column| known.get(column).copied().unwrap_or(0.0));
        let target = RobustLinear::from_weights(&weights, 0.0, [-1.0, 1.0])
            .unwrap()
            .with_threat(norm)
            .unwrap()
            .robust_error(&x_test, &y_test, EPS)
            .unwrap();
        // Rows sorted by label and then by value, as exports often are.
        let mut order: Vec<usize> = (0..rows).collect();
        order.sort_by(|&a, &b| y[a].total_cmp(&y[b]).then(x[(a, 0)].total_cmp(&x[(b, 0)])));
        let model = RobustLinear::builder()
            .norm(norm)
            .fit(&x.select(Axis(0), &order), &y.select(Axis(0), &order), EPS)
            .unwrap();
        let error = model.robust_error(&x_test, &y_test, EPS).unwrap();
        assert!(error <= target + slack, "{norm}: {error} against {target}; {:?}", model.report());
    }
}

fn check_noise(extra: usize, noise: impl Fn(&mut Rng, usize) -> f64) {
    let draw = |rng: &mut Rng| {
        let y = sign(rng, 0.4);
        (hidden_signal(rng, y, extra, &noise), y)
    };
    check(500, &draw, &[1.0, -1.0], 0.02);
    check(6000, &draw, &[1.0, -1.0], 0.005);
}

#[test]
fn columns_on_wildly_different_scales() {
    check_noise(9, |rng, column| (normal(rng) + 50.0) * 1e3_f64.powi(column as i32 - 4));
}

#[test]
fn heavy_tails() {
    check_noise(8, |rng, column| {
        if column % 2 == 0 { normal(rng) / normal(rng) } else { (4.0 * normal(rng)).exp() }
    });
}

#[test]
fn placeholder_values() {
    check_noise(6, |rng, column| {
        if rng.random_bool(0.1 * (1 + column) as f64) {
            [-999.0, 1e9][column % 2]
        } else {
            normal(rng)
        }
    });
    let in_the_signal = |rng: &mut Rng| {
        let y = sign(rng, 0.5);
        (
            hidden_signal(rng, y, 3, |rng, _| normal(rng))
                .into_iter()
                .map(|value| if rng.random_bool(0.08) { -9999.0 } else { value })
                .collect(),
            y,
        )
    };
    check(3000, &in_the_signal, &[1.0, -1.0], 0.015);
}

#[test]
fn one_hot_columns() {
    let draw = |rng: &mut Rng| {
        let (telling, idle) = (rng.random_range(0..12), rng.random_range(12..40));
        (
            (0..40).map(|column| f64::from(column == telling || column == idle)).collect(),
            sign(rng, if telling % 2 == 0 { 0.95 } else { 0.05 }),
        )
    };
    check(3000, &draw, &[1.0, -1.0].repeat(6), 0.005);
}

#[test]
fn a_very_rare_class() {
    let draw = |rng: &mut Rng| {
        let y = sign(rng, 0.002);
        (hidden_signal(rng, y, 4, |rng, _| normal(rng)), y)
    };
    check(30_000, &draw, &[1.0, -1.0], 0.0005);
}

#[test]
fn many_wrong_labels() {
    let draw = |rng: &mut Rng| {
        let y = sign(rng, 0.5);
        (hidden_signal(rng, y, 6, |rng, _| normal(rng)), y * sign(rng, 0.7))
    };
    check(4000, &draw, &[1.0, -1.0], 0.015);
}

#[test]
fn a_far_cluster_of_wrong_labels() {
    let draw = |rng: &mut Rng| {
        let (y, far) = (sign(rng, 0.5), rng.random_bool(0.15));
        (hidden_signal(rng, if far { -20.0 * y } else { y }, 8, |rng, _| normal(rng)), y)
    };
    check(3000, &draw, &[1.0, -1.0], 0.015);
}
