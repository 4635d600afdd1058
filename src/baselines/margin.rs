//! The hard-margin classifier, and the margins and aspect ratios of a sample.

use ndarray::AsArray;

use super::points::{Points, difference, longest_in_ball};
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

/// The most support vectors that a sample may call for, `min(rows, columns)`, and the most values
/// in them.
const MAX_SUPPORT_VECTORS: u64 = 2_000;
const MAX_SUPPORT_VALUES: u64 = 50_000_000;
/// The most `rows² × columns` for a diameter.
const MAX_DIAMETER_WORK: u64 = 10_000_000_000;

/// The hyperplane that keeps the greatest Euclidean distance from the rows' attack balls. Its
/// weights have Euclidean length 1.
///
/// With `eps = 0`, or with ℓ2, it is the hard-margin classifier of Bhattacharjee, Jha and
/// Chaudhuri's Theorem 10.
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
/// As [`RobustLinear::fit`]. [`Error::NotSeparable`] if no hyperplane separates the balls; a margin
/// under about 10⁻⁷ of the data's diameter may count as none. [`Error::TooLarge`] if the lesser of
/// rows and columns is past 2,000, or past 5·10⁷ when multiplied by the columns.
pub fn hard_margin<'y, F: Float, L: Label + 'y>(
    x: &(impl Features<F> + ?Sized),
    y: impl AsArray<'y, L>,
    norm: impl Norm,
    eps: F,
) -> Result<RobustLinear<F, L>> {
    let (eps, threat) = (check::non_negative("eps", eps.widen())?, Threat::new(norm));
    let data = TrainingSet::two_class(x, y.into(), &ClassOptions::default())?;
    Attacker::new::<F>(&threat, data.rows.n_columns())?;
    let slab = widest_slab(&*data.rows, &data.targets, threat.norm(), eps)?;
    RobustLinear::nearest(&slab.normal, -slab.middle, label_pair(&data.labels), threat)
}

/// How well a sample is separated. All four lengths and ratios are Euclidean.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Separation {
    /// `γ`, the greatest distance from a separating hyperplane to the nearest row (Definition 8).
    pub margin: f64,
    /// The rows' diameter over `γ` (Definition 9).
    pub aspect_ratio: f64,
    /// `γᵣ`, the same as `γ` for the rows' attack balls (Definition 17).
    pub robust_margin: f64,
    /// The balls' diameter over `γᵣ` (Definition 18). For `1 < p < 2` that diameter is a local
    /// maximum, and may fall short.
    pub robust_aspect_ratio: f64,
}

/// The margins and aspect ratios of a sample, for ℓp balls of radius `eps`.
///
/// # Errors
/// As [`hard_margin`]. A diameter is a quadratic job: `rows² × columns` past 10¹⁰, or
/// `rows × columns` past 5·10⁷, is [`Error::TooLarge`].
pub fn separation<'y, F: Float, L: Label + 'y>(
    x: &(impl Features<F> + ?Sized),
    y: impl AsArray<'y, L>,
    norm: Lp,
    eps: F,
) -> Result<Separation> {
    let eps = check::non_negative("eps", eps.widen())?;
    let data = TrainingSet::two_class(x, y.into(), &ClassOptions::default())?;
    let points = Points::new(&data, MAX_DIAMETER_WORK)?;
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

struct Slab {
    normal: Vec<f64>,
    middle: f64,
    half_width: f64,
}

/// The slab's width is the distance from the origin to the set of differences between a point in
/// the hull of the positive balls and one in the hull of the negative balls.
fn widest_slab(rows: &dyn Rows, targets: &Targets, norm: &dyn Norm, eps: f64) -> Result<Slab> {
    let (n_columns, support) = (rows.n_columns(), rows.n_columns().min(rows.n_rows()));
    check::limit("rows and columns at once", &[support], MAX_SUPPORT_VECTORS)?;
    check::limit("values in the support vectors", &[support, n_columns], MAX_SUPPORT_VALUES)?;
    // The highest negative row and the lowest positive one.
    let closest = |direction: &[f64]| {
        let scores = rows.map_chunks(|chunk| rows.bounded_scores(chunk, direction)).concat();
        let by_score = |a: &usize, b: &usize| scores[*a].value.total_cmp(&scores[*b].value);
        [targets.rows_of(NEGATIVE).max_by(by_score), targets.rows_of(POSITIVE).min_by(by_score)]
            .map(|row| rows.dense_row(row.unwrap_or(0)))
    };
    let lowest = |direction: &[f64]| {
        let [negative, positive] = closest(direction);
        let mut gap = difference(&positive, &negative);
        add_scaled(&mut gap, -2.0 * eps, &checked_direction(norm, direction)?);
        Ok(gap)
    };
    let separator =
        separate_from_origin(lowest(&vec![0.0; n_columns])?, 2_000 + 50 * support, lowest)?
            .ok_or(Error::NotSeparable { eps })?;
    let middle =
        closest(&separator.direction).iter().map(|row| 0.5 * dot(row, &separator.direction)).sum();
    Ok(Slab { normal: separator.direction, middle, half_width: 0.5 * separator.distance })
}

/// The greatest Euclidean distance between two points of the rows' balls.
fn diameter(points: &Points, norm: Lp, eps: f64) -> f64 {
    let most_added = 2.0 * eps * longest_in_ball(norm.p(), points.n_columns);
    let mut longest = 0.0_f64;
    for (index, a) in points.rows.iter().enumerate() {
        for b in &points.rows[..index] {
            // A zero gap in some column must still be widened, so none is left exactly zero.
            let gap = zip(a, b, |a, b| (a - b).abs().max(1e-12 * eps));
            let (mut widened, mut length) = (gap.clone(), Lp::TWO.norm(&gap));
            let ceiling = length + most_added;
            // Each round moves the two points to the ends of their balls along the present gap.
            for _ in (0..100).take_while(|_| ceiling > longest) {
                widened = zip(&gap, &norm.worst_direction(&widened), |gap, nudge| {
                    gap + 2.0 * eps * nudge
                });
                if std::mem::replace(&mut length, Lp::TWO.norm(&widened)) >= length * (1.0 - 1e-14)
                {
                    break;
                }
            }
            longest = longest.max(length);
        }
    }
    longest
}
