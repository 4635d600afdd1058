//! The public [`Explanation`], and the code that builds one for each row from a model's feature
//! contributions.

use ndarray::ArrayView1;

use super::attribution::{Attribution, Background};
use super::scores::narrow_score;
use super::scoring::Scoring;
use crate::data::{Label, Rows};
use crate::error::{Error, Result, check};
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;

/// The maximum number of contributions that one call computes.
const MAX_CONTRIBUTIONS: u64 = 1 << 26;

/// The feature contributions that explain why one row got its label and not the runner-up.
///
/// `baseline` and the `contributions` add up to the margin of `label` over `rival`, which is
/// defined as follows.
///
/// | Model | Margin | Contributions |
/// | --- | --- | --- |
/// | Linear, additive | The score, negated if `label` is the negative class | Exact Shapley values |
/// | Tree ensemble | The score, negated if `label` is the negative class | Path-dependent TreeSHAP |
/// | Multiclass linear | The difference between the two classes' scores | Exact Shapley values |
/// | Piecewise-linear | The difference between the two classes' highest linear scores (pieces) on this row | Exact Shapley values of that linear function |
/// | One-vs-one | The margin of the binary model for the two classes | Those of that binary model |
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
    /// The predicted label.
    pub label: L,
    /// The runner-up: the other class with the highest score.
    pub rival: L,
    /// The mean margin of `label` over `rival` on the background rows.
    pub baseline: F,
    /// `(column, contribution)` pairs, sorted from the largest contribution to the smallest. A
    /// negative contribution favours `rival`. Contributions of 0 are omitted.
    pub contributions: Vec<(usize, F)>,
}

/// Checks the `background` rows, and computes the statistics that the `model` needs from them.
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
    let explain_row =
        |(index, ([class, other_class], attribution)): (usize, ([usize; 2], Attribution))| {
            let narrow_pair =
                |(column, contribution)| Ok((column, narrow_score(index, contribution)?));
            Ok(Explanation {
                label: labels[class].clone(),
                rival: labels[other_class].clone(),
                baseline: narrow_score(index, attribution.baseline)?,
                contributions: attribution
                    .contributions
                    .into_iter()
                    .map(narrow_pair)
                    .collect::<Result<_>>()?,
            })
        };
    attribute_decisions(model, labels.len(), rows, background)?
        .into_iter()
        .enumerate()
        .map(explain_row)
        .collect()
}

/// For each row, `[predicted class, runner-up]` and the attribution of the margin between them,
/// with the contributions in decreasing order.
fn attribute_decisions(
    model: &dyn Scoring,
    n_classes: usize,
    rows: &dyn Rows,
    background: &Background,
) -> Result<Vec<([usize; 2], Attribution)>> {
    let contributions_per_row = rows.entries_per_row().max(background.n_columns_in_use);
    check::limit(
        "contributions, rows times columns",
        &[rows.n_rows(), contributions_per_row],
        MAX_CONTRIBUTIONS,
    )?;

    let mut class_pairs: Vec<[usize; 2]> = Vec::new();
    rows.try_for_each_batch(n_classes, &mut |rows, _| {
        let (classes, scores) = (model.predict_classes(rows)?, model.class_scores(rows)?);
        let class_pair_of =
            |(row, class): (usize, usize)| [class, runner_up(scores.row(row), class)];
        class_pairs.extend(classes.into_iter().map(usize::from).enumerate().map(class_pair_of));
        Ok(())
    })?;
    // Rows that compare the same two classes are attributed together, in one call.
    let mut order: Vec<usize> = (0..class_pairs.len()).collect();
    sort_by_key(&mut order, |&row| (class_pairs[row][0] * n_classes + class_pairs[row][1]) as f64);
    let mut decisions = vec![Default::default(); rows.n_rows()];
    for pair_rows in order.chunk_by(|&a, &b| class_pairs[a] == class_pairs[b]) {
        let class_pair @ [class, other_class] = class_pairs[pair_rows[0]];
        let attributions = model
            .attribute(class, other_class, &*rows.select_rows(pair_rows), background)
            .map_err(|error| error.with_original_rows(pair_rows))?;
        for (&row, mut attribution) in pair_rows.iter().zip(attributions) {
            attribution.contributions.retain(|&(_, contribution)| contribution != 0.0);
            sort_by_key(&mut attribution.contributions, |(_, contribution)| -contribution);
            decisions[row] = (class_pair, attribution);
        }
    }
    Ok(decisions)
}

/// The class with the highest score other than `winner`. A tie goes to the later class.
fn runner_up(scores: ArrayView1<'_, f64>, winner: usize) -> usize {
    let others = (0..scores.len()).filter(|&class| class != winner);
    others.max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(winner)
}
