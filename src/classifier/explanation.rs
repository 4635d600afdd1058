//! Each column's share of a decision.

use std::collections::BTreeMap;

use ndarray::ArrayView1;

use super::scores::narrow_score;
use super::scoring::Scoring;
use crate::data::{Label, Row, Rows};
use crate::error::{Error, Result, check};
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;

/// The most contributions that one call works out.
const MAX_CONTRIBUTIONS: u64 = 1 << 26;

/// Why one row got its label, and not the next best.
///
/// `baseline` and the `contributions` add up to the lead of `label` over `rival`. With two classes
/// that is the score, or minus the score if `label` is the negative class. With more, it is the
/// difference of a head's two scores, or the score of their pair.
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

pub(super) fn explain<M: Scoring + ?Sized, F: Float, L: Label>(
    model: &M,
    labels: &[L],
    rows: &dyn Rows,
    background: &dyn Rows,
) -> Result<Vec<Explanation<F, L>>> {
    let background = Background::new(background, M::IS_LINEAR)?;
    let per_row = rows.entries_per_row().max(background.columns.len());
    check::limit(
        "contributions, rows times columns",
        &[rows.n_rows(), per_row],
        MAX_CONTRIBUTIONS,
    )?;

    let (classes, scores) = (model.predict_classes(rows)?, model.class_scores(rows)?);
    let mut contests = BTreeMap::new();
    let mut buffer = Vec::new();
    let explain_row = |(index, class)| {
        let class = usize::from(class);
        let rival = runner_up(scores.row(index), class);
        let term = |column, value| model.lead_term(class, rival, column, value);
        let mean_terms =
            contests.entry((class, rival)).or_insert_with(|| background.mean_terms(term));
        let baseline = model.lead_at_zero(class, rival)
            + mean_terms.iter().map(|&(_, mean)| mean).sum::<f64>();
        let narrow = |value: f64| narrow_score(index, value);
        let contributions = contributions(rows.row(index, &mut buffer), term, mean_terms);
        let narrow_pair = |(column, share)| Ok((column, narrow(share)?));
        Ok(Explanation {
            label: labels[class].clone(),
            rival: labels[rival].clone(),
            baseline: narrow(baseline)?,
            contributions: contributions.into_iter().map(narrow_pair).collect::<Result<_>>()?,
        })
    };
    classes.into_iter().enumerate().map(explain_row).collect()
}

/// The class with the greatest score but for the `winner`, or the last of several.
fn runner_up(scores: ArrayView1<'_, f64>, winner: usize) -> usize {
    let others = (0..scores.len()).filter(|&class| class != winner);
    others.max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(winner)
}

/// Each column's term in `row` less its mean, from the greatest down.
fn contributions(
    row: Row<'_>,
    term: impl Fn(usize, f64) -> f64,
    mean_terms: &[(usize, f64)],
) -> Vec<(usize, f64)> {
    let mut shares: BTreeMap<usize, f64> =
        row.entries().map(|(column, value)| (column, term(column, value))).collect();
    for &(column, mean) in mean_terms {
        *shares.entry(column).or_default() -= mean;
    }
    let mut shares: Vec<_> = shares.into_iter().filter(|&(_, share)| share != 0.0).collect();
    sort_by_key(&mut shares, |(_, share)| -share);
    shares
}

/// The rows with which a decision is compared, column by column.
struct Background {
    /// The values that are not 0.
    columns: BTreeMap<usize, Vec<f64>>,
    n_rows: usize,
}

impl Background {
    /// Terms that are linear need only each column's sum.
    fn new(rows: &dyn Rows, is_linear: bool) -> Result<Self> {
        rows.check_not_empty()?;
        rows.check_finite().map_err(|error| match error {
            Error::NotFinite { row, column, .. } => {
                Error::NotFinite { input: "the background", row, column }
            }
            error => error,
        })?;
        let mut columns = BTreeMap::<usize, Vec<f64>>::new();
        let mut buffer = Vec::new();
        for index in 0..rows.n_rows() {
            for (column, value) in
                rows.row(index, &mut buffer).entries().filter(|&(_, value)| value != 0.0)
            {
                let values = columns.entry(column).or_default();
                match values.last_mut() {
                    Some(sum) if is_linear => *sum += value,
                    _ => values.push(value),
                }
            }
        }
        Ok(Self { columns, n_rows: rows.n_rows() })
    }

    fn mean_terms(&self, term: impl Fn(usize, f64) -> f64) -> Vec<(usize, f64)> {
        let mean = |(&column, values): (&usize, &Vec<f64>)| {
            let sum: f64 = values.iter().map(|&value| term(column, value)).sum();
            (column, sum / self.n_rows as f64)
        };
        self.columns.iter().map(mean).collect()
    }
}
