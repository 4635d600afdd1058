//! The radius within which a prediction cannot change.
//!
//! Under ℓ∞ each column is attacked on its own. As ε grows, the margin falls at each jump that
//! comes within reach, and the radius is the size of the jump that takes the last of it. Any other
//! ℓp ball lies inside that box, and a [`Knapsack`] tightens the bound.

use super::reach::{Jump, Reach};
use super::score::{Prediction, Scorer, Term};
use crate::classifier::{Outcome, Verdict};
use crate::data::{ClassIndex, NEGATIVE, POSITIVE, Row, Rows};
use crate::error::{Error, Result};
use crate::norm::{Lp, as_lp};
use crate::numeric::float::Float;
use crate::threat::{Attacker, Knapsack, Move};

/// A score under an attacker. The rows that it is given keep to the attacker's ranges.
#[derive(Clone, Debug)]
pub(super) struct Certifier {
    pub scorer: Scorer,
    pub attacker: Attacker,
    pub lp: Lp,
    /// For each class, what a row of zeros loses as ε grows. A sparse row starts from that, and
    /// corrects it for the columns that it stores.
    zero_row_losses: [Losses; 2],
}

/// The margin that a row has lost once ε reaches each of some rising sizes.
#[derive(Clone, Debug, Default)]
struct Losses {
    sizes: Vec<f64>,
    totals: Vec<i128>,
}

/// A change in the margin that is lost, once ε reaches some size.
#[derive(Clone, Copy)]
struct Increment {
    size: f64,
    loss: i128,
}

impl Losses {
    fn new(mut increments: Vec<Increment>) -> Self {
        sort_by_size(&mut increments);
        let totals = increments.iter().scan(0, |total, increment| {
            *total += increment.loss;
            Some(*total)
        });
        Self {
            totals: totals.collect(),
            sizes: increments.iter().map(|increment| increment.size).collect(),
        }
    }

    fn size_that_takes(&self, margin: i128) -> f64 {
        let enough = self.sizes.get(self.totals.partition_point(|&total| total < margin));
        if margin <= 0 { 0.0 } else { enough.copied().unwrap_or(f64::INFINITY) }
    }

    fn below(&self, horizon: f64) -> i128 {
        let within = self.sizes.partition_point(|&size| size < horizon);
        self.totals[..within].last().copied().unwrap_or(0)
    }
}

/// The ℓp norm of an attacker that additive models support.
pub(super) fn supported_norm(attacker: &Attacker) -> Result<Lp> {
    as_lp(&*attacker.norm)
        .ok_or(Error::Unsupported { what: "an additive model with a norm other than ℓp" })
}

impl Certifier {
    pub fn new(scorer: Scorer, attacker: Attacker) -> Result<Self> {
        let lp = supported_norm(&attacker)?;
        let zero_row_losses = [NEGATIVE, POSITIVE].map(|class| {
            let of_term = |term| increments(Reach::new(term, &attacker, class, 0.0));
            Losses::new(scorer.terms.iter().flat_map(of_term).collect())
        });
        Ok(Self { scorer, attacker, lp, zero_row_losses })
    }

    /// Radii are rounded down to `F`.
    pub fn verdicts<F: Float>(&self, rows: &dyn Rows) -> Result<Vec<Verdict>> {
        self.scorer
            .map_predictions(rows, None, |_, row, prediction| self.verdict::<F>(row, prediction))
    }

    /// What the verdicts give at `eps`, but mostly without a sort of each row's jumps.
    pub fn outcomes<F: Float>(
        &self,
        rows: &dyn Rows,
        selection: Option<&[usize]>,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<Outcome>> {
        // The least radius that is above `eps` once it is rounded.
        let horizon = F::at_least(eps.next_up()).widen();
        self.scorer.map_predictions(rows, selection, |index, row, prediction| {
            match classes[index] {
                class if class != prediction.class() => Outcome::Misclassified,
                _ if self.withstands_box(row, prediction, horizon) => Outcome::Robust,
                _ if self.lp == Lp::INFINITY => Outcome::Uncertified,
                class => self.verdict::<F>(row, prediction).outcome(class, eps),
            }
        })
    }

    fn verdict<F: Float>(&self, row: Row<'_>, prediction: Prediction) -> Verdict {
        let mut radius = self.box_radius(row, prediction);
        if self.lp != Lp::INFINITY && radius > 0.0 && radius.is_finite() {
            radius = radius.max(self.knapsack_radius(row, prediction, radius));
        }
        Verdict { class: prediction.class(), radius: F::at_most(radius).widen() }
    }

    fn reach<'a>(&'a self, term: &'a Term, prediction: Prediction, value: f64) -> Reach<'a> {
        Reach::new(term, &self.attacker, prediction.class().into(), value)
    }

    /// What the row would lose if it stored nothing. A dense row stores every column.
    fn unstored_losses(&self, row: Row<'_>, prediction: Prediction) -> Option<&Losses> {
        row.columns.map(|_| &self.zero_row_losses[usize::from(prediction.class())])
    }

    /// Whether the radius under ℓ∞ is at least `horizon`.
    fn withstands_box(&self, row: Row<'_>, prediction: Prediction, horizon: f64) -> bool {
        let unstored = self.unstored_losses(row, prediction);
        let mut loss = unstored.map_or(0, |losses| losses.below(horizon));
        self.scorer.for_each_stored(row, |_, term, value| {
            loss += self.reach(term, prediction, value).greatest_gain(horizon);
            if unstored.is_some() {
                loss -= self.reach(term, prediction, 0.0).greatest_gain(horizon);
            }
        });
        loss < prediction.margin
    }

    /// The radius under ℓ∞.
    fn box_radius(&self, row: Row<'_>, prediction: Prediction) -> f64 {
        let unstored = self.unstored_losses(row, prediction);
        let mut corrections = Vec::new();
        self.scorer.for_each_stored(row, |_, term, value| {
            corrections.extend(increments(self.reach(term, prediction, value)));
            if unstored.is_some() {
                let replaced = increments(self.reach(term, prediction, 0.0));
                corrections.extend(
                    replaced.map(|Increment { size, loss }| Increment { size, loss: -loss }),
                );
            }
        });
        sort_by_size(&mut corrections);

        // Between two corrections, only the unstored columns can take what is left.
        let no_losses = Losses::default();
        let unstored = unstored.unwrap_or(&no_losses);
        let mut left = prediction.margin;
        let mut reached = 0.0;
        for correction in corrections {
            if unstored.size_that_takes(left).max(reached) < correction.size {
                break;
            }
            left -= correction.loss;
            reached = correction.size;
        }
        unstored.size_that_takes(left).max(reached)
    }

    fn knapsack_radius(&self, row: Row<'_>, prediction: Prediction, box_radius: f64) -> f64 {
        let mut knapsack = Knapsack::new(self.lp, box_radius);
        let mut values = row.cursor();
        for term in &self.scorer.terms {
            let jumps = self.reach(term, prediction, values.advance_to(term.column)).best_jumps();
            knapsack.add_group(jumps.map(|Jump { size, gain }| Move { size, gain: gain as f64 }));
        }
        knapsack.least_size(prediction.margin as f64)
    }
}

/// What each of a column's best jumps gains over the one before.
fn increments(reach: Reach<'_>) -> impl Iterator<Item = Increment> {
    reach.best_jumps().scan(0, |before, Jump { size, gain }| {
        Some(Increment { size, loss: gain - std::mem::replace(before, gain) })
    })
}

/// Sizes are never negative, so their bits are in the same order.
fn sort_by_size(increments: &mut [Increment]) {
    increments.sort_unstable_by_key(|increment| increment.size.abs().to_bits());
}
