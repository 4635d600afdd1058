//! The radius within which a prediction cannot change.
//!
//! Under ℓ∞ each column is attacked on its own. As ε grows, the margin falls at each jump that
//! comes within reach, and the radius is the size of the jump that takes the last of it. Any other
//! ℓp ball lies inside that box, and the model's [`Exposure`] tightens the bound.

use super::exposure::{ExposedSteps, Preparation};
use super::reach::{Jump, Reach};
use super::score::{Prediction, Scorer, Term};
use crate::classifier::{Outcome, Verdict};
use crate::data::{ClassIndex, NEGATIVE, POSITIVE, Row, Rows};
use crate::error::{Error, Result};
use crate::norm::{Lp, as_lp};
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;
use crate::threat::{Attacker, Exposure, Knapsack, Level, Offers, always_finishes};

/// A score under an attacker. The rows that it is given keep to the attacker's rules.
#[derive(Clone, Debug)]
pub(crate) struct Certifier {
    pub scorer: Scorer,
    pub attacker: Attacker,
    pub knapsack: Knapsack,
    prepared: [Preparation; 2],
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
struct LossChange {
    size: f64,
    loss: i128,
}

impl LossChange {
    fn undone(self) -> Self {
        Self { loss: -self.loss, ..self }
    }
}

impl Losses {
    fn new(mut changes: Vec<LossChange>) -> Self {
        sort_by_size(&mut changes);
        let totals = changes.iter().scan(0, |total, change| {
            *total += change.loss;
            Some(*total)
        });
        Self { totals: totals.collect(), sizes: changes.iter().map(|change| change.size).collect() }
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

/// The ℓp norm of an attacker that steps and trees support.
pub(crate) fn supported_norm(attacker: &Attacker) -> Result<Lp> {
    as_lp(&*attacker.norm)
        .ok_or(Error::Unsupported { what: "steps or trees with a norm other than ℓp" })
}

impl Certifier {
    pub fn new(scorer: Scorer, attacker: Attacker) -> Result<Self> {
        let common_increment = attacker.edit_increment(scorer.terms.iter().map(|term| term.column));
        let mut certifier = Self {
            knapsack: Knapsack { lp: supported_norm(&attacker)?, common_increment },
            prepared: [NEGATIVE, POSITIVE].map(|class| Preparation::new(&scorer, &attacker, class)),
            zero_row_losses: Default::default(),
            scorer,
            attacker,
        };
        certifier.zero_row_losses =
            [NEGATIVE, POSITIVE].map(|class| certifier.losses_of_zeros(class));
        Ok(certifier)
    }

    fn losses_of_zeros(&self, class: usize) -> Losses {
        let of_term = |term| changes(Reach::new(term, &self.attacker, class, 0.0));
        let switches =
            (0..self.attacker.groups.len()).filter_map(|group| self.switch(class, group, None));
        Losses::new(self.scorer.terms.iter().flat_map(of_term).chain(switches).collect())
    }

    pub(super) fn exposed(&self, class: usize) -> ExposedSteps<'_> {
        let Self { scorer, attacker, knapsack, prepared, .. } = self;
        ExposedSteps { scorer, attacker, knapsack: *knapsack, prepared: &prepared[class] }
    }

    pub fn is_exact(&self) -> bool {
        let is_frozen = |term: &Term| self.attacker.column(term.column).is_frozen();
        let moves_of = |term: &Term| {
            let rules = self.attacker.column(term.column);
            (term.thresholds.len(), rules.high - rules.low)
        };
        let terms = self.scorer.terms.iter();
        let is_alone =
            |term: &&Term| !is_frozen(term) && self.attacker.column(term.column).group().is_none();
        let switches = self.attacker.groups.iter().map(|_| (1, 1.0));
        let items = terms.filter(is_alone).map(moves_of).chain(switches);
        self.knapsack.lp == Lp::INFINITY
            || (self.knapsack.edit_size().is_some() && always_finishes(items))
            || self.scorer.terms.iter().all(is_frozen)
    }

    /// Radii are rounded down to `F`.
    pub fn verdicts<F: Float>(&self, rows: &dyn Rows) -> Result<Vec<Verdict>> {
        self.scorer.map_predictions(rows, |_, row, prediction| self.verdict::<F>(row, prediction))
    }

    /// What the verdicts give at `eps`, but mostly without a sort of each row's jumps.
    pub fn outcomes<F: Float>(
        &self,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<Outcome>> {
        let horizon = Self::horizon::<F>(eps);
        self.scorer.map_predictions(rows, |index, row, prediction| match classes[index] {
            class if class != prediction.class() => Outcome::Misclassified,
            _ if self.withstands(row, prediction, horizon) => Outcome::Robust,
            _ => Outcome::Uncertified,
        })
    }

    /// The least radius that is above `eps` once it is rounded down to `F`.
    pub fn horizon<F: Float>(eps: f64) -> f64 {
        F::at_least(eps.next_up()).widen()
    }

    /// Whether the radius is at least `horizon`.
    pub fn withstands(&self, row: Row<'_>, prediction: Prediction, horizon: f64) -> bool {
        self.withstands_box(row, prediction, horizon)
            || (self.knapsack.lp != Lp::INFINITY && self.radius(row, prediction) >= horizon)
    }

    /// At least the margin that an attack of `size` takes from a row of `class`.
    pub fn greatest_gain(&self, class: usize, row: Row<'_>, size: f64) -> f64 {
        self.exposed(class).greatest_gain(row, size)
    }

    fn verdict<F: Float>(&self, row: Row<'_>, prediction: Prediction) -> Verdict {
        let radius = F::at_most(self.radius(row, prediction)).widen();
        Verdict::of_two_classes(prediction.class(), radius)
    }

    /// The ε below which no attack takes the `prediction`'s margin.
    pub fn radius(&self, row: Row<'_>, prediction: Prediction) -> f64 {
        let mut radius = self.box_radius(row, prediction);
        if self.knapsack.lp != Lp::INFINITY && radius > 0.0 && radius.is_finite() {
            let class = prediction.class().into();
            let size = self.exposed(class).least_size(row, prediction.margin as f64);
            radius = radius.max(self.attacker.radius_of(class, size));
        }
        radius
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
        let switches =
            self.switches(row, prediction).into_iter().filter(|switch| switch.size < horizon);
        loss + switches.map(|switch| switch.loss).sum::<i128>() < prediction.margin
    }

    /// The radius under ℓ∞.
    fn box_radius(&self, row: Row<'_>, prediction: Prediction) -> f64 {
        let unstored = self.unstored_losses(row, prediction);
        let mut corrections = self.switches(row, prediction);
        self.scorer.for_each_stored(row, |_, term, value| {
            corrections.extend(changes(self.reach(term, prediction, value)));
            if unstored.is_some() {
                let replaced = changes(self.reach(term, prediction, 0.0));
                corrections.extend(replaced.map(LossChange::undone));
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

    /// The best switch of a group, if it gains anything.
    fn switch(&self, class: usize, group: usize, from: Level) -> Option<LossChange> {
        let steps = self.exposed(class);
        let size = self.attacker.radius_of(class, self.attacker.groups[group].cost);
        steps.switch(group, from)?;
        size.is_finite().then(|| LossChange {
            size,
            loss: steps.exact_switch_gain(from, steps.best_level(group)),
        })
    }

    /// What the row's one-hot groups add to its [`unstored_losses`](Self::unstored_losses).
    fn switches(&self, row: Row<'_>, prediction: Prediction) -> Vec<LossChange> {
        let class = prediction.class().into();
        let n_uncounted = if row.columns.is_none() { self.attacker.groups.len() } else { 0 };
        let mut changes: Vec<_> =
            (0..n_uncounted).filter_map(|group| self.switch(class, group, None)).collect();
        for (group, level) in self.attacker.levels(row) {
            changes.extend(self.switch(class, group, Some(level)));
            changes.extend(self.switch(class, group, None).map(LossChange::undone));
        }
        changes
    }
}

/// What each of a column's best jumps gains over the one before.
fn changes(reach: Reach<'_>) -> impl Iterator<Item = LossChange> {
    reach.best_jumps().scan(0, |before, Jump { size, gain, .. }| {
        Some(LossChange { size, loss: gain - std::mem::replace(before, gain) })
    })
}

/// A size of −0 ties with one of 0.
fn sort_by_size(changes: &mut [LossChange]) {
    sort_by_key(changes, |change| change.size.abs());
}
