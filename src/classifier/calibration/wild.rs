//! Setting aside the rows whose scores say nothing.
//!
//! A placeholder such as −9999 gives a row a huge score, whatever its class. The link only rises, so
//! it could allow for such rows only by doubting all others too.

use ndarray::{Array2, Axis};

use super::fit::fit_link;
use super::link::{Link, softmax_against};
use crate::data::ClassIndex;
use crate::numeric::order::sort_by_key;
use crate::numeric::vector::dot;

/// Rows lie beyond a gap if their scores are all this many times as large as any before it.
const GAP: f64 = 4.0;
/// A gap has at least this share of the rows before it.
const LEAST_KEPT: f64 = 0.25;
/// A loss on the rows beyond a gap counts for this much. They are set aside only if the others gain
/// more, for they may just be the flagged rows of a rare class, which one link serves too.
const FAR_WEIGHT: f64 = 0.1;

/// As [`fit_link`], but without the rows that would flatten the link for all others.
pub(super) fn fit_link_despite_wild_rows(
    scores: Array2<f64>,
    classes: &[ClassIndex],
    may_bend: bool,
) -> Link {
    let Some([near, far]) = split_at_gap(&scores, classes) else {
        return fit_link(scores, classes, may_bend);
    };
    let near_classes: Vec<ClassIndex> = near.iter().map(|&row| classes[row]).collect();
    let of_near = fit_link(scores.select(Axis(0), &near), &near_classes, may_bend);
    let of_all = fit_link(scores.clone(), classes, may_bend);
    // Brier's score is bounded, however sure a link is of a far row.
    let brier = |link: &Link, rows: &[usize]| -> f64 {
        let of_row = |&row: &usize| {
            let logits = link.logits(scores.row(row));
            let mut errors = softmax_against(&logits, &logits);
            errors[usize::from(classes[row])] -= 1.0;
            dot(&errors, &errors)
        };
        rows.iter().map(of_row).sum()
    };
    let loss = |link| brier(link, &near) + FAR_WEIGHT * brier(link, &far);
    if loss(&of_near) < loss(&of_all) { of_near } else { of_all }
}

/// The rows before and beyond the first gap past which the scores are wrong more often than before.
/// A class that is merely far from the others is right more often.
fn split_at_gap(scores: &Array2<f64>, classes: &[ClassIndex]) -> Option<[Vec<usize>; 2]> {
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
            let sides = [&rows[..count], &rows[count..]];
            return Some(sides.map(|side| side.iter().map(|&(row, ..)| row).collect()));
        }
    }
    None
}
