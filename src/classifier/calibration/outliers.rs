//! Fits a calibration while leaving out rows whose scores are extreme but uninformative.
//!
//! A placeholder value such as −9999 gives a row a huge score, whatever its class. The link
//! function from scores to logits is monotone, so it could fit such rows only by becoming less
//! confident on all other rows too. This file looks for a large gap in the magnitudes of the
//! scores, fits the link with and without the rows beyond the gap, and keeps the link with the
//! better weighted Brier score.

use ndarray::{Array2, Axis};

use super::fit::fit_link;
use super::link::{Link, softmax_against};
use crate::data::ClassIndex;
use crate::numeric::order::sort_by_key;
use crate::numeric::vector::dot;

/// A gap is a jump by more than this factor in the sorted magnitudes of the rows' scores.
const GAP_RATIO: f64 = 4.0;
/// At least this fraction of the rows must lie below a gap.
const MIN_INLIER_FRACTION: f64 = 0.25;
/// The weight of the outliers' loss when the two links are compared. It is not 0, because the
/// outliers may just be confidently detected rows of a rare class, and the link that is fitted to
/// all the rows should then win.
const OUTLIER_WEIGHT: f64 = 0.1;

/// Like [`fit_link`], but leaves out outliers that would flatten the link for all other rows. The
/// link is piecewise linear if `may_bend`, and otherwise has a single slope.
pub(super) fn fit_link_handling_outliers(
    scores: Array2<f64>,
    classes: &[ClassIndex],
    may_bend: bool,
) -> Link {
    let Some([inliers, outliers]) = split_at_gap(&scores, classes) else {
        return fit_link(scores, classes, may_bend);
    };
    let inlier_classes: Vec<ClassIndex> = inliers.iter().map(|&row| classes[row]).collect();
    let inlier_link = fit_link(scores.select(Axis(0), &inliers), &inlier_classes, may_bend);
    let full_link = fit_link(scores.clone(), classes, may_bend);
    // The Brier score stays bounded, however confidently wrong a link is about an outlier.
    let brier = |link: &Link, rows: &[usize]| -> f64 {
        let row_loss = |&row: &usize| {
            let logits = link.logits(scores.row(row));
            let mut errors = softmax_against(&logits, &logits); // The ordinary softmax.
            errors[usize::from(classes[row])] -= 1.0;
            dot(&errors, &errors)
        };
        rows.iter().map(row_loss).sum()
    };
    let loss = |link| brier(link, &inliers) + OUTLIER_WEIGHT * brier(link, &outliers);
    if loss(&inlier_link) < loss(&full_link) { inlier_link } else { full_link }
}

/// Splits the row indices into `[inliers, outliers]` at the first gap beyond which the error rate
/// is higher than before it. `None` if there is no such gap. A class that is merely well separated
/// from the others has a lower error rate, so it is not split off.
fn split_at_gap(scores: &Array2<f64>, classes: &[ClassIndex]) -> Option<[Vec<usize>; 2]> {
    // `(row, its largest absolute score, 1 if it is misclassified and otherwise 0)`.
    let describe = |row: usize| {
        let (scores, true_score) = (scores.row(row), scores[(row, usize::from(classes[row]))]);
        let magnitude = scores.fold(0.0, |magnitude: f64, score| magnitude.max(score.abs()));
        (row, magnitude, usize::from(scores.iter().any(|&score| score > true_score)))
    };
    let mut rows: Vec<_> = (0..classes.len()).map(describe).collect();
    sort_by_key(&mut rows, |&(_, magnitude, _)| magnitude);

    let n_wrong: usize = rows.iter().map(|&(.., is_wrong)| is_wrong).sum();
    let mut n_wrong_inliers = 0;
    for (n_inliers, pair) in (1..).zip(rows.windows(2)) {
        let ((_, magnitude, is_wrong), (_, next_magnitude, _)) = (pair[0], pair[1]);
        n_wrong_inliers += is_wrong;
        let is_gap = next_magnitude > GAP_RATIO * magnitude
            && n_inliers as f64 >= MIN_INLIER_FRACTION * rows.len() as f64;
        let outlier_error_rate =
            (n_wrong - n_wrong_inliers) as f64 / (rows.len() - n_inliers) as f64;
        // Count one extra error among the inliers. Otherwise a small set of inliers that has no
        // errors by chance would make any error rate beyond the gap look higher.
        if is_gap && outlier_error_rate > (n_wrong_inliers + 1) as f64 / n_inliers as f64 {
            let sides = [&rows[..n_inliers], &rows[n_inliers..]];
            return Some(sides.map(|side| side.iter().map(|&(row, ..)| row).collect()));
        }
    }
    None
}
