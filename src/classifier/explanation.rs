//! Each column's share of a decision.

use ndarray::ArrayView1;

use super::attribution::{Attribution, Background};
use super::scores::narrow_score;
use super::scoring::Scoring;
use crate::data::{Label, Rows};
use crate::error::{Error, Result, check};
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;

/// The most contributions that one call works out.
const MAX_CONTRIBUTIONS: u64 = 1 << 26;

/// Why one row got its label, and not the next best.
///
/// `baseline` and the `contributions` add up to the lead of `label` over `rival`. With two classes
/// that is the score, or minus the score if `label` is the negative class. With more, it is the
/// difference of a head's two scores, or the score of their pair. A piecewise model is explained by
/// the best piece of each of the two classes on this row, as if those were a head.
///
/// ```
/// use robust_linear::{RobustLinear, ndarray::array};
///
/// // Income and debt.
/// let model = RobustLinear::from_weights(&[0.5, -2.0], 0.0, ["refuse", "lend"])?;
/// let customers = array![[30.0, 2.0], [50.0, 8.0]];
/// let why = model.explain(&array![[44.0, 12.0]], &customers)?.remove(0);
/// assert_eq!((why.label, why.baseline), ("refuse", -10.0));
/// assert_eq!(why.contributions, [(1, 14.0), (0, -2.0)]); // the debt decides
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation<F, L> {
    /// The prediction.
    pub label: L,
    /// The best of the other classes.
    pub rival: L,
    /// The mean lead of `label` over `rival` on the background rows.
    pub baseline: F,
    /// Pairs of a column and what it adds to the baseline, from the greatest down. A negative one
    /// speaks for the rival, and those of 0 are left out.
    pub contributions: Vec<(usize, F)>,
}

pub(super) fn summarise(model: &dyn Scoring, background: &dyn Rows) -> Result<Background> {
    background.check_not_empty()?;
    model.background(background).map_err(|error| match error {
        Error::NotFinite { row, column, .. } => {
            Error::NotFinite { input: "the background", row, column }
        }
        error => error,
    })
}

pub(super) fn explain<F: Float, L: Label>(
    model: &dyn Scoring,
    labels: &[L],
    rows: &dyn Rows,
    background: &Background,
) -> Result<Vec<Explanation<F, L>>> {
    let explain_row = |(index, ([class, rival], found)): (usize, ([usize; 2], Attribution))| {
        let narrow_pair = |(column, share)| Ok((column, narrow_score(index, share)?));
        Ok(Explanation {
            label: labels[class].clone(),
            rival: labels[rival].clone(),
            baseline: narrow_score(index, found.baseline)?,
            contributions: found.shares.into_iter().map(narrow_pair).collect::<Result<_>>()?,
        })
    };
    attribute_decisions(model, labels.len(), rows, background)?
        .into_iter()
        .enumerate()
        .map(explain_row)
        .collect()
}

/// Each row's predicted class and runner-up, with the shares of that lead from the greatest down.
fn attribute_decisions(
    model: &dyn Scoring,
    n_classes: usize,
    rows: &dyn Rows,
    background: &Background,
) -> Result<Vec<([usize; 2], Attribution)>> {
    let per_row = rows.entries_per_row().max(background.n_columns_in_use);
    check::limit(
        "contributions, rows times columns",
        &[rows.n_rows(), per_row],
        MAX_CONTRIBUTIONS,
    )?;

    let mut contests: Vec<[usize; 2]> = Vec::new();
    rows.try_batches(n_classes, &mut |rows, _| {
        let (classes, scores) = (model.predict_classes(rows)?, model.class_scores(rows)?);
        let contest_of = |(row, class): (usize, usize)| [class, runner_up(scores.row(row), class)];
        contests.extend(classes.into_iter().map(usize::from).enumerate().map(contest_of));
        Ok(())
    })?;
    let mut order: Vec<usize> = (0..contests.len()).collect();
    sort_by_key(&mut order, |&row| (contests[row][0] * n_classes + contests[row][1]) as f64);
    let mut decisions = vec![Default::default(); rows.n_rows()];
    for chosen in order.chunk_by(|&a, &b| contests[a] == contests[b]) {
        let contest @ [class, rival] = contests[chosen[0]];
        let attributions = model
            .attribute(class, rival, &*rows.pick(chosen), background)
            .map_err(|error| error.renumbered(chosen))?;
        for (&row, mut attribution) in chosen.iter().zip(attributions) {
            attribution.shares.retain(|&(_, share)| share != 0.0);
            sort_by_key(&mut attribution.shares, |(_, share)| -share);
            decisions[row] = (contest, attribution);
        }
    }
    Ok(decisions)
}

/// The class with the greatest score but for the `winner`, or the last of several.
fn runner_up(scores: ArrayView1<'_, f64>, winner: usize) -> usize {
    let others = (0..scores.len()).filter(|&class| class != winner);
    others.max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(winner)
}
