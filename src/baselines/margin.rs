//! Baseline: the hard-margin linear SVM, and measures of how well a sample is separated.
//!
//! Both follow Bhattacharjee, Jha and Chaudhuri, "Sample Complexity of Robust Linear Classification
//! on Separated Data" (ICML 2021). A row's *attack ball* is the set of points within ε of the row.

use ndarray::AsArray;

use super::points::{DensePoints, difference, max_l2_norm_in_ball};
use crate::data::{
    ClassOptions, Features, Label, NEGATIVE, POSITIVE, Rows, Targets, TrainingSet, label_pair,
};
use crate::error::{Error, Result, check};
use crate::models::linear::RobustLinear;
use crate::norm::{Lp, Norm, checked_direction};
use crate::numeric::float::Float;
use crate::numeric::vector::{add_scaled, dot, zip};
use crate::solver::separate_from_origin;
use crate::threat::{Attacker, Threat};

/// The limit on `min(rows, columns)`, which is about the most support vectors that can be needed.
const MAX_SUPPORT_VECTORS: u64 = 2_000;
/// The limit on the total number of values in the support vectors.
const MAX_SUPPORT_VALUES: u64 = 50_000_000;
/// The limit on `rows² × columns` for computing a diameter.
const MAX_DIAMETER_WORK: u64 = 10_000_000_000;

/// Trains a robust hard-margin SVM: the separating hyperplane with the largest Euclidean distance
/// from the rows' attack balls, which have radius `eps` in `norm`. Its weights have unit ℓ2 norm.
///
/// With `eps = 0`, or with ℓ2, it is the hard-margin classifier in Theorem 10 of Bhattacharjee, Jha
/// and Chaudhuri (2021).
///
/// ```
/// use robust_linear::{Lp, baselines::hard_margin, ndarray::array};
///
/// let (x, y) = (array![[0.0, 0.0], [2.0, 0.0], [3.0, 5.0]], [0, 1, 1]);
/// assert_eq!(hard_margin(&x, &y, Lp::TWO, 0.0)?.robust_error(&x, &y, 0.99)?, 0.0);
/// assert!(hard_margin(&x, &y, Lp::TWO, 1.5).is_err());
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// # Errors
/// - The same errors as [`RobustLinear::fit`].
/// - [`Error::NotSeparable`] if no hyperplane separates the balls. A margin below about 10⁻⁷ of the
///   data's diameter may be treated as zero.
/// - [`Error::TooLarge`] if `min(rows, columns)` exceeds 2,000, or `min(rows, columns) × columns`
///   exceeds 5·10⁷.
pub fn hard_margin<'y, F: Float, L: Label + 'y>(
    x: &(impl Features<F> + ?Sized),
    y: impl AsArray<'y, L>,
    norm: impl Norm,
    eps: F,
) -> Result<RobustLinear<F, L>> {
    let (eps, threat) = (check::non_negative("eps", eps.widen())?, Threat::new(norm));
    let data = TrainingSet::two_class(x, y.into(), &ClassOptions::default())?;
    // This only checks that the norm suits the number of columns.
    Attacker::new::<F>(&threat, data.rows.n_columns())?;
    let slab = widest_slab(&*data.rows, &data.targets, threat.norm(), eps)?;
    RobustLinear::from_f64_weights(&slab.normal, -slab.offset, label_pair(&data.labels), threat)
}

/// How well a sample is separated. All distances are Euclidean, and the definition numbers refer to
/// Bhattacharjee, Jha and Chaudhuri (2021).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Separation {
    /// `γ`, the greatest distance from a separating hyperplane to the nearest row (Definition 8).
    pub margin: f64,
    /// The diameter of the rows divided by `γ` (Definition 9).
    pub aspect_ratio: f64,
    /// `γᵣ`, the greatest distance from a separating hyperplane to the nearest attack ball
    /// (Definition 17).
    pub robust_margin: f64,
    /// The diameter of the union of the attack balls divided by `γᵣ` (Definition 18). For
    /// `1 < p < 2` the diameter is found by local search, and may be underestimated.
    pub robust_aspect_ratio: f64,
}

/// The margins and aspect ratios of a sample, for ℓp balls of radius `eps`.
///
/// # Errors
/// The same errors as [`hard_margin`]. Computing a diameter takes quadratic time, so the result is
/// [`Error::TooLarge`] if `rows² × columns` exceeds 10¹⁰ or `rows × columns` exceeds 5·10⁷.
pub fn separation<'y, F: Float, L: Label + 'y>(
    x: &(impl Features<F> + ?Sized),
    y: impl AsArray<'y, L>,
    norm: Lp,
    eps: F,
) -> Result<Separation> {
    let eps = check::non_negative("eps", eps.widen())?;
    let data = TrainingSet::two_class(x, y.into(), &ClassOptions::default())?;
    let points = DensePoints::new(&data, MAX_DIAMETER_WORK)?;
    let robust_margin = widest_slab(&*data.rows, &data.targets, &norm, eps)?.half_width;
    let margin = widest_slab(&*data.rows, &data.targets, &norm, 0.0)?.half_width;
    let ratios =
        [diameter(&points, norm, 0.0) / margin, diameter(&points, norm, eps) / robust_margin];
    check::no_overflow("an aspect ratio", &ratios)?;
    Ok(Separation {
        margin,
        aspect_ratio: ratios[0],
        robust_margin,
        robust_aspect_ratio: ratios[1],
    })
}

/// The region `|normal·x − offset| ≤ half_width` between the classes, where `normal` has length 1.
struct Slab {
    normal: Vec<f64>,
    offset: f64,
    half_width: f64,
}

/// Returns the widest slab that separates the attack balls of the two classes.
///
/// Let `P` and `N` be the convex hulls of the positive and the negative balls. The slab's width is
/// the distance from the origin to the Minkowski difference `P − N`.
fn widest_slab(rows: &dyn Rows, targets: &Targets, norm: &dyn Norm, eps: f64) -> Result<Slab> {
    let (n_columns, max_support_vectors) = (rows.n_columns(), rows.n_columns().min(rows.n_rows()));
    check::limit(
        "support vectors (the lesser of rows and columns)",
        &[max_support_vectors],
        MAX_SUPPORT_VECTORS,
    )?;
    check::limit(
        "values in the support vectors",
        &[max_support_vectors, n_columns],
        MAX_SUPPORT_VALUES,
    )?;
    // The negative row with the highest score along `direction`, and the positive row with the
    // lowest.
    let extreme_rows = |direction: &[f64]| {
        let scores = rows.map_chunks(|chunk| rows.bounded_scores(chunk, direction)).concat();
        let by_score = |a: &usize, b: &usize| scores[*a].value.total_cmp(&scores[*b].value);
        [
            targets.rows_of_class(NEGATIVE).max_by(by_score),
            targets.rows_of_class(POSITIVE).min_by(by_score),
        ]
        .map(|row| rows.dense_row(row.unwrap_or(0)))
    };
    // The point of `P − N` with the lowest score along `direction`.
    let lowest_point = |direction: &[f64]| {
        let [negative, positive] = extreme_rows(direction);
        let mut gap = difference(&positive, &negative);
        add_scaled(&mut gap, -2.0 * eps, &checked_direction(norm, direction)?);
        Ok(gap)
    };
    let max_iterations = 2_000 + 50 * max_support_vectors;
    let separator =
        separate_from_origin(lowest_point(&vec![0.0; n_columns])?, max_iterations, lowest_point)?
            .ok_or(Error::NotSeparable { eps })?;
    let offset = extreme_rows(&separator.direction)
        .iter()
        .map(|row| 0.5 * dot(row, &separator.direction))
        .sum();
    Ok(Slab { normal: separator.direction, offset, half_width: 0.5 * separator.distance })
}

/// Returns the largest Euclidean distance between two points in the rows' attack balls.
fn diameter(points: &DensePoints, norm: Lp, eps: f64) -> f64 {
    let max_widening = 2.0 * eps * max_l2_norm_in_ball(norm.p(), points.n_columns);
    let mut longest = 0.0_f64;
    for (index, a) in points.rows.iter().enumerate() {
        for b in &points.rows[..index] {
            // Even identical rows can be moved apart, but the search below needs a non-zero
            // direction to start from. So each entry of the difference is at least a tiny value.
            let gap = zip(a, b, |a, b| (a - b).abs().max(1e-12 * eps));
            let (mut attacked_gap, mut length) = (gap.clone(), Lp::TWO.norm(&gap));
            let upper_bound = length + max_widening;
            // Each iteration moves the two points apart, to the extremes of their balls along the
            // line between them.
            for _ in (0..100).take_while(|_| upper_bound > longest) {
                attacked_gap = zip(&gap, &norm.worst_direction(&attacked_gap), |gap, direction| {
                    gap + 2.0 * eps * direction
                });
                let previous_length = length;
                length = Lp::TWO.norm(&attacked_gap);
                if previous_length >= length * (1.0 - 1e-14) {
                    break;
                }
            }
            longest = longest.max(length);
        }
    }
    longest
}
