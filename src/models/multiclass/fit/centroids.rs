//! The nearest-centroid head, as a second start for the finish.
//!
//! Many classes along one direction need huge weights, and a light class beside a heavy one is
//! worth little loss. The ridge gives up on both, however far apart the classes are.

use ndarray::Array2;

use crate::data::Sample;

/// No variance is taken to be below this, in standard coordinates.
const LEAST_VARIANCE: f64 = 1e-6;

/// The position of Fisher's rule with a diagonal covariance, and with no regard to the classes'
/// weights.
pub(super) fn nearest_centroid(sample: &Sample<'_>) -> Vec<f64> {
    let targets = &sample.targets;
    let mut means = Array2::<f64>::zeros((sample.n_columns(), targets.n_classes()));
    let mut squares = vec![0.0; sample.n_columns()];
    let mut buffer = Vec::new();
    for row in (0..targets.n_rows()).filter(|&row| targets.weight(row) > 0.0) {
        let (class, weight) = (targets.class(row), targets.weight(row));
        let share = weight / targets.class_shares[class];
        for (column, value) in sample.rows.row(row, &mut buffer).entries() {
            means[(column, class)] += share * value;
            squares[column] += weight * value * value;
        }
    }

    let mut intercepts = vec![0.0; targets.n_classes()];
    for (mut means, square) in means.outer_iter_mut().zip(squares) {
        let between: f64 =
            means.iter().zip(&targets.class_shares).map(|(mean, share)| share * mean * mean).sum();
        let variance = (square - between).max(LEAST_VARIANCE);
        for (mean, intercept) in means.iter_mut().zip(&mut intercepts) {
            *intercept -= 0.5 * *mean * *mean / variance;
            *mean /= variance;
        }
    }
    means.into_iter().chain(intercepts).collect()
}
