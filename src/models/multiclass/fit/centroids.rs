//! The nearest-centroid classifier, as an alternative start for fine-tuning a multiclass linear
//! model.
//!
//! The L2-regularised convex fit can fail on well-separated classes in two cases. Many classes
//! along one direction need very large weights, and a rare class next to a frequent one adds too
//! little to the loss to outweigh the regularisation. Nearest centroids handle both cases.

use ndarray::Array2;

use crate::data::Sample;

/// The floor on a column's within-class variance, in standardised coordinates.
const MIN_VARIANCE: f64 = 1e-6;

/// Returns the parameters of the nearest-centroid classifier, with each column scaled by its
/// within-class standard deviation. That is linear discriminant analysis with a diagonal covariance
/// and equal class priors. The result holds a row-major `(n_columns, n_classes)` weight matrix, and
/// then the intercepts.
pub(super) fn nearest_centroid(sample: &Sample<'_>) -> Vec<f64> {
    let targets = &sample.targets;
    let mut means = Array2::<f64>::zeros((sample.n_columns(), targets.n_classes()));
    let mut second_moments = vec![0.0; sample.n_columns()];
    let mut buffer = Vec::new();
    for row in (0..targets.n_rows()).filter(|&row| targets.weight(row) > 0.0) {
        let (class, weight) = (targets.class(row), targets.weight(row));
        let weight_in_class = weight / targets.class_fractions[class];
        for (column, value) in sample.rows.row(row, &mut buffer).entries() {
            means[(column, class)] += weight_in_class * value;
            second_moments[column] += weight * value * value;
        }
    }

    // Turn each mean `μ` into the weight `μ / variance` in place, with `−μ² / (2·variance)` added
    // to the intercept.
    let mut intercepts = vec![0.0; targets.n_classes()];
    for (mut column_means, second_moment) in means.outer_iter_mut().zip(second_moments) {
        let second_moment_of_means: f64 = column_means
            .iter()
            .zip(&targets.class_fractions)
            .map(|(mean, fraction)| fraction * mean * mean)
            .sum();
        let variance = (second_moment - second_moment_of_means).max(MIN_VARIANCE);
        for (mean, intercept) in column_means.iter_mut().zip(&mut intercepts) {
            *intercept -= 0.5 * *mean * *mean / variance;
            *mean /= variance;
        }
    }
    means.into_iter().chain(intercepts).collect()
}
