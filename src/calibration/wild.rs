//! Setting aside the rows whose scores say nothing.
//!
//! A placeholder such as −9999 gives a row a huge score, whatever its class. The link only rises, so
//! it could allow for such rows only by doubting all others too.

use ndarray::{Array2, Axis};

use crate::data::ClassIndex;
use crate::numeric::order::sort_by_key;

/// Rows lie beyond a gap if their scores are all this many times as large as any before it.
const GAP: f64 = 4.0;
/// A gap has at least this share of the rows before it.
const LEAST_KEPT: f64 = 0.25;

/// Leaves out the rows beyond the first gap past which the scores are wrong more often than before.
/// A class that is merely far from the others is right more often, and stays.
pub(super) fn without_wild_rows(
    scores: Array2<f64>,
    classes: &[ClassIndex],
) -> (Array2<f64>, Vec<ClassIndex>) {
    let describe = |row: usize| {
        let (scores, own) = (scores.row(row), scores[(row, usize::from(classes[row]))]);
        let size = scores.fold(0.0, |size: f64, score| size.max(score.abs()));
        (row, size, usize::from(scores.iter().any(|&score| score > own)))
    };
    let mut rows: Vec<_> = (0..classes.len()).map(describe).collect();
    sort_by_key(&mut rows, |&(_, size, _)| size);

    let n_wrong: usize = rows.iter().map(|&(.., is_wrong)| is_wrong).sum();
    let mut wrong_before = 0;
    for (count, pair) in (1..).zip(rows.windows(2)) {
        let ((_, size, is_wrong), (_, next_size, _)) = (pair[0], pair[1]);
        wrong_before += is_wrong;
        let is_gap = next_size > GAP * size && count as f64 >= LEAST_KEPT * rows.len() as f64;
        let rate_beyond = (n_wrong - wrong_before) as f64 / (rows.len() - count) as f64;
        // One more error before the gap keeps a few rows that are all right from condemning others.
        if is_gap && rate_beyond > (wrong_before + 1) as f64 / count as f64 {
            let kept: Vec<usize> = rows[..count].iter().map(|&(row, ..)| row).collect();
            return (scores.select(Axis(0), &kept), kept.iter().map(|&row| classes[row]).collect());
        }
    }
    (scores, classes.to_vec())
}
