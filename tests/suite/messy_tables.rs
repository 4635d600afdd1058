//! The default linear fit on tables with common real-world defects, such as mixed scales, heavy
//! tails, placeholder values (such as −999 for "missing") and label noise. Each table has a known
//! good classifier, whose robust test error the fit must nearly match.

use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use robust_linear::{Lp, RobustLinear};

use crate::support::{Rng, lp, normal, rng};

const EPS: f64 = 0.1;

/// A generator of one row and its label, which is ±1.
type RowGenerator<'a> = &'a dyn Fn(&mut Rng) -> (Vec<f64>, f64);

/// Returns 1 with probability `chance`, and otherwise −1.
fn random_sign(rng: &mut Rng, chance: f64) -> f64 {
    if rng.random_bool(chance) { 1.0 } else { -1.0 }
}

/// Draws a row for the label `y`. The difference of its first two columns predicts the label,
/// although each is mostly noise on its own. They are followed by `n_noise_columns` values of
/// `noise(rng, index)`, where the index counts from the first noise column.
fn row_with_difference_signal(
    rng: &mut Rng,
    y: f64,
    n_noise_columns: usize,
    noise: impl Fn(&mut Rng, usize) -> f64,
) -> Vec<f64> {
    let shared = 3.0 * normal(rng);
    let signal = [shared + y + 0.3 * normal(rng), shared - y + 0.3 * normal(rng)];
    signal.into_iter().chain((0..n_noise_columns).map(|column| noise(rng, column))).collect()
}

/// Asserts, under four norms, that a fit on `rows` rows from `draw` has a robust test error at most
/// `tolerance` above that of a reference classifier. The reference has no intercept, and its
/// weights are `known_weights` padded with zeros.
#[track_caller]
fn assert_matches_reference(
    rows: usize,
    draw: RowGenerator<'_>,
    known_weights: &[f64],
    tolerance: f64,
) {
    for (seed, norm) in [Lp::ONE, Lp::TWO, lp(3.0), Lp::INFINITY].into_iter().enumerate() {
        let mut rng = rng(seed as u64);
        let [(x, y), (x_test, y_test)] = [rows, rows.max(5000)].map(|rows| {
            let (x, y): (Vec<Vec<f64>>, Vec<f64>) = (0..rows).map(|_| draw(&mut rng)).unzip();
            (Array2::from_shape_vec((rows, x[0].len()), x.concat()).unwrap(), Array1::from(y))
        });
        let weights = Array1::from_shape_fn(x.ncols(), |column| {
            known_weights.get(column).copied().unwrap_or(0.0)
        });
        let reference_error = RobustLinear::from_weights(&weights, 0.0, [-1.0, 1.0])
            .unwrap()
            .with_threat(norm)
            .unwrap()
            .robust_error(&x_test, &y_test, EPS)
            .unwrap();
        // Sort the rows by label and then by the first column, as exported data often is.
        let mut order: Vec<usize> = (0..rows).collect();
        order.sort_by(|&a, &b| y[a].total_cmp(&y[b]).then(x[(a, 0)].total_cmp(&x[(b, 0)])));
        let model = RobustLinear::builder()
            .norm(norm)
            .fit(&x.select(Axis(0), &order), &y.select(Axis(0), &order), EPS)
            .unwrap();
        let error = model.robust_error(&x_test, &y_test, EPS).unwrap();
        assert!(
            error <= reference_error + tolerance,
            "{norm}: {error} against {reference_error}; {:?}",
            model.report()
        );
    }
}

/// Asserts that the fit tolerates added columns of `noise`, on a small and on a large table.
fn assert_tolerates_noise_columns(n_noise_columns: usize, noise: impl Fn(&mut Rng, usize) -> f64) {
    let draw = |rng: &mut Rng| {
        let y = random_sign(rng, 0.4);
        (row_with_difference_signal(rng, y, n_noise_columns, &noise), y)
    };
    assert_matches_reference(500, &draw, &[1.0, -1.0], 0.02);
    assert_matches_reference(6000, &draw, &[1.0, -1.0], 0.005);
}

#[test]
fn the_fit_tolerates_columns_on_very_different_scales() {
    assert_tolerates_noise_columns(9, |rng, column| {
        (normal(rng) + 50.0) * 1e3_f64.powi(column as i32 - 4)
    });
}

#[test]
fn the_fit_tolerates_heavy_tails() {
    assert_tolerates_noise_columns(8, |rng, column| {
        if column % 2 == 0 { normal(rng) / normal(rng) } else { (4.0 * normal(rng)).exp() }
    });
}

#[test]
fn the_fit_tolerates_placeholder_values() {
    assert_tolerates_noise_columns(6, |rng, column| {
        if rng.random_bool(0.1 * (1 + column) as f64) {
            [-999.0, 1e9][column % 2]
        } else {
            normal(rng)
        }
    });
    let with_placeholders_in_signal = |rng: &mut Rng| {
        let y = random_sign(rng, 0.5);
        (
            row_with_difference_signal(rng, y, 3, |rng, _| normal(rng))
                .into_iter()
                .map(|value| if rng.random_bool(0.08) { -9999.0 } else { value })
                .collect(),
            y,
        )
    };
    assert_matches_reference(3000, &with_placeholders_in_signal, &[1.0, -1.0], 0.015);
}

#[test]
fn the_fit_learns_one_hot_columns() {
    let draw = |rng: &mut Rng| {
        let (informative, irrelevant) = (rng.random_range(0..12), rng.random_range(12..40));
        (
            (0..40)
                .map(|column| f64::from(column == informative || column == irrelevant))
                .collect(),
            random_sign(rng, if informative % 2 == 0 { 0.95 } else { 0.05 }),
        )
    };
    assert_matches_reference(3000, &draw, &[1.0, -1.0].repeat(6), 0.005);
}

#[test]
fn the_fit_learns_a_very_rare_class() {
    let draw = |rng: &mut Rng| {
        let y = random_sign(rng, 0.002);
        (row_with_difference_signal(rng, y, 4, |rng, _| normal(rng)), y)
    };
    assert_matches_reference(30_000, &draw, &[1.0, -1.0], 0.0005);
}

#[test]
fn the_fit_tolerates_heavy_label_noise() {
    let draw = |rng: &mut Rng| {
        let y = random_sign(rng, 0.5);
        (row_with_difference_signal(rng, y, 6, |rng, _| normal(rng)), y * random_sign(rng, 0.7))
    };
    assert_matches_reference(4000, &draw, &[1.0, -1.0], 0.015);
}

#[test]
fn the_fit_tolerates_a_distant_cluster_of_wrong_labels() {
    let draw = |rng: &mut Rng| {
        let (y, is_distant) = (random_sign(rng, 0.5), rng.random_bool(0.15));
        (
            row_with_difference_signal(rng, if is_distant { -20.0 * y } else { y }, 8, |rng, _| {
                normal(rng)
            }),
            y,
        )
    };
    assert_matches_reference(3000, &draw, &[1.0, -1.0], 0.015);
}
