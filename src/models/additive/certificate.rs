//! Certified radii of an additive model: the ε below which no attack changes a prediction.
//!
//! Under ℓ∞ each column can be attacked independently, as in the exact verification of boosted
//! stumps by Andriushchenko and Hein (2019). As ε grows, the worst-case margin drops each time a
//! column can reach a worse interval of its step function. The radius is the ε at which the drops
//! add up to the whole margin.
//!
//! Any other ℓp ball lies inside the ℓ∞ ball of the same radius, so the ℓ∞ radius is a lower bound
//! there. A knapsack bound from the model's [`SeparableMargin`] then tightens it.
//!
//! Margins and their reductions are integers, in the scorer's fixed-point units. A *switch* changes
//! a one-hot group's [`Level`]: the index of its column that is 1, or `None` if all are 0.

use super::attack_surface::{AdditiveAttackSurface, ClassAttackCache};
use super::reachable::{IntervalChange, ReachableIntervals};
use super::score::{AdditiveTerm, FixedPointPrediction, FixedPointScorer};
use crate::classifier::{CertifiedPrediction, Outcome};
use crate::data::{ClassIndex, NEGATIVE, POSITIVE, Row, Rows};
use crate::error::{Error, Result};
use crate::norm::{Lp, as_lp};
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;
use crate::threat::{
    Attacker, ItemSource, KnapsackSolver, Level, SeparableMargin, is_knapsack_tractable,
};

/// Certifies an additive score against one attacker. The caller must check that rows satisfy the
/// threat model's constraints.
#[derive(Clone, Debug)]
pub(crate) struct AdditiveCertifier {
    pub scorer: FixedPointScorer,
    pub attacker: Attacker,
    pub knapsack: KnapsackSolver,
    /// Indexed by class.
    class_caches: [ClassAttackCache; 2],
    /// For each class, the margin reduction of the all-zero row as a function of ε. Certifying a
    /// sparse row starts from this curve, and corrects it for the columns that the row stores.
    zero_row_curves: [ReductionCurve; 2],
}

/// The worst-case reduction of a row's margin under ℓ∞, as a non-decreasing step function of ε.
#[derive(Clone, Debug, Default)]
struct ReductionCurve {
    /// The values of ε at which the reduction changes, in increasing order.
    breakpoints: Vec<f64>,
    /// The total reduction once ε reaches each breakpoint.
    totals: Vec<i128>,
}

/// A change in the margin reduction that takes effect once ε reaches `eps`. A negative `reduction`
/// cancels an event of the all-zero row's curve, for a column or group in which the actual row
/// differs.
#[derive(Clone, Copy)]
struct ReductionEvent {
    eps: f64,
    reduction: i128,
}

impl ReductionEvent {
    fn negated(self) -> Self {
        Self { reduction: -self.reduction, ..self }
    }
}

impl ReductionCurve {
    fn new(mut events: Vec<ReductionEvent>) -> Self {
        sort_by_eps(&mut events);
        let totals = events.iter().scan(0, |total, event| {
            *total += event.reduction;
            Some(*total)
        });
        Self {
            totals: totals.collect(),
            breakpoints: events.iter().map(|event| event.eps).collect(),
        }
    }

    /// The smallest ε at which the reduction is at least `margin`, or infinity if it never is.
    fn eps_to_reduce_by(&self, margin: i128) -> f64 {
        let first_sufficient =
            self.breakpoints.get(self.totals.partition_point(|&total| total < margin));
        if margin <= 0 { 0.0 } else { first_sufficient.copied().unwrap_or(f64::INFINITY) }
    }

    /// The reduction from all breakpoints strictly below `required_radius`.
    fn reduction_below(&self, required_radius: f64) -> i128 {
        let n_below = self.breakpoints.partition_point(|&eps| eps < required_radius);
        self.totals[..n_below].last().copied().unwrap_or(0)
    }
}

/// The attacker's ℓp norm, or an error: additive models and tree ensembles support no other norm.
pub(crate) fn supported_norm(attacker: &Attacker) -> Result<Lp> {
    as_lp(&*attacker.norm).ok_or(Error::Unsupported {
        what: "an additive model or a tree ensemble with a norm other than ℓp",
    })
}

impl AdditiveCertifier {
    pub fn new(scorer: FixedPointScorer, attacker: Attacker) -> Result<Self> {
        let common_increment = attacker.edit_increment(scorer.terms.iter().map(|term| term.column));
        let mut certifier = Self {
            knapsack: KnapsackSolver { lp: supported_norm(&attacker)?, common_increment },
            class_caches: [NEGATIVE, POSITIVE]
                .map(|class| ClassAttackCache::new(&scorer, &attacker, class)),
            zero_row_curves: Default::default(),
            scorer,
            attacker,
        };
        certifier.zero_row_curves =
            [NEGATIVE, POSITIVE].map(|class| certifier.zero_row_curve(class));
        Ok(certifier)
    }

    fn zero_row_curve(&self, class: usize) -> ReductionCurve {
        let term_events =
            |term| column_events(ReachableIntervals::new(term, &self.attacker, class, 0.0));
        let switches = (0..self.attacker.groups.len())
            .filter_map(|group| self.switch_event(class, group, None));
        ReductionCurve::new(
            self.scorer.terms.iter().flat_map(term_events).chain(switches).collect(),
        )
    }

    /// The model as the knapsack solver sees it, for attacks on rows of `class`.
    pub(super) fn attack_surface(&self, class: usize) -> AdditiveAttackSurface<'_> {
        let Self { scorer, attacker, knapsack, class_caches, .. } = self;
        AdditiveAttackSurface { scorer, attacker, knapsack: *knapsack, cache: &class_caches[class] }
    }

    /// Whether radii are exact rather than lower bounds. They are exact in any of these cases:
    /// - The norm is ℓ∞.
    /// - The norm is ℓ1, all changes are multiples of one increment (the size of a change by 1),
    ///   and the knapsack is small enough to always be solved exactly.
    /// - Every column in use is frozen.
    pub fn is_exact(&self) -> bool {
        let is_frozen = |term: &AdditiveTerm| self.attacker.column(term.column).is_frozen();
        // `(number of options, increments in the largest option)` for a column: it has up to one
        // option per threshold, and its largest change spans its range.
        let options_and_increments = |term: &AdditiveTerm| {
            let constraints = self.attacker.column(term.column);
            (term.thresholds.len(), constraints.high - constraints.low)
        };
        let terms = self.scorer.terms.iter();
        let is_movable_and_ungrouped = |term: &&AdditiveTerm| {
            !is_frozen(term) && self.attacker.column(term.column).group().is_none()
        };
        // A one-hot group has one option (its best switch), which takes one increment.
        let switches = self.attacker.groups.iter().map(|_| (1, 1.0));
        let items =
            terms.filter(is_movable_and_ungrouped).map(options_and_increments).chain(switches);
        self.knapsack.lp == Lp::INFINITY
            || (self.knapsack.edit_size().is_some() && is_knapsack_tractable(items))
            || self.scorer.terms.iter().all(is_frozen)
    }

    /// Each row's predicted class and certified radius. Radii are rounded down to `F`.
    pub fn certified_predictions<F: Float>(
        &self,
        rows: &dyn Rows,
    ) -> Result<Vec<CertifiedPrediction>> {
        self.scorer.map_predictions(rows, |_, row, prediction| {
            self.certified_prediction::<F>(row, prediction)
        })
    }

    /// Whether each row is misclassified, robust or uncertified at `eps`. This agrees with
    /// comparing the certified radii with `eps`. It is faster because it sums the reductions up to
    /// `eps`, whereas finding a radius must sort them.
    pub fn outcomes<F: Float>(
        &self,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<Outcome>> {
        let required_radius = Self::required_radius::<F>(eps);
        self.scorer.map_predictions(rows, |index, row, prediction| match classes[index] {
            class if class != prediction.class() => Outcome::Misclassified,
            _ if self.has_radius_at_least(row, prediction, required_radius) => Outcome::Robust,
            _ => Outcome::Uncertified,
        })
    }

    /// The smallest radius that is still above `eps` after it is rounded down to `F`.
    pub fn required_radius<F: Float>(eps: f64) -> f64 {
        F::at_least(eps.next_up()).widen()
    }

    /// Whether the row's certified radius is at least `required_radius`.
    pub fn has_radius_at_least(
        &self,
        row: Row<'_>,
        prediction: FixedPointPrediction,
        required_radius: f64,
    ) -> bool {
        self.has_linf_radius_at_least(row, prediction, required_radius)
            || (self.knapsack.lp != Lp::INFINITY && self.radius(row, prediction) >= required_radius)
    }

    /// An upper bound, in fixed-point units, on how much an attack of norm `size` can reduce the
    /// margin of a row of `class`.
    pub fn max_margin_reduction(&self, class: usize, row: Row<'_>, size: f64) -> f64 {
        self.attack_surface(class).max_gain(row, size)
    }

    fn certified_prediction<F: Float>(
        &self,
        row: Row<'_>,
        prediction: FixedPointPrediction,
    ) -> CertifiedPrediction {
        let radius = F::at_most(self.radius(row, prediction)).widen();
        CertifiedPrediction::binary(prediction.class(), radius)
    }

    /// The certified radius: no attack with a smaller ε reduces the `prediction`'s margin to 0.
    pub fn radius(&self, row: Row<'_>, prediction: FixedPointPrediction) -> f64 {
        let mut radius = self.linf_radius(row, prediction);
        if self.knapsack.lp != Lp::INFINITY && radius > 0.0 && radius.is_finite() {
            let class = prediction.class().into();
            let size = self.attack_surface(class).min_attack_size(row, prediction.margin as f64);
            radius = radius.max(self.attacker.eps_for_size(class, size));
        }
        radius
    }

    fn reachable_intervals<'a>(
        &'a self,
        term: &'a AdditiveTerm,
        prediction: FixedPointPrediction,
        value: f64,
    ) -> ReachableIntervals<'a> {
        ReachableIntervals::new(term, &self.attacker, prediction.class().into(), value)
    }

    /// For a sparse row, the reduction curve of the all-zero row of the predicted class. `None` for
    /// a dense row, which stores every column and so needs no baseline.
    fn sparse_baseline(
        &self,
        row: Row<'_>,
        prediction: FixedPointPrediction,
    ) -> Option<&ReductionCurve> {
        row.columns.map(|_| &self.zero_row_curves[usize::from(prediction.class())])
    }

    /// Whether the radius under ℓ∞ is at least `required_radius`.
    fn has_linf_radius_at_least(
        &self,
        row: Row<'_>,
        prediction: FixedPointPrediction,
        required_radius: f64,
    ) -> bool {
        let baseline = self.sparse_baseline(row, prediction);
        let mut reduction = baseline.map_or(0, |curve| curve.reduction_below(required_radius));
        self.scorer.for_each_stored(row, |_, term, value| {
            reduction +=
                self.reachable_intervals(term, prediction, value).max_gain(required_radius);
            if baseline.is_some() {
                reduction -=
                    self.reachable_intervals(term, prediction, 0.0).max_gain(required_radius);
            }
        });
        let switches = self
            .switch_events(row, prediction)
            .into_iter()
            .filter(|switch| switch.eps < required_radius);
        reduction + switches.map(|switch| switch.reduction).sum::<i128>() < prediction.margin
    }

    /// The certified radius under ℓ∞, found by sweeping over the row's events in order of ε.
    fn linf_radius(&self, row: Row<'_>, prediction: FixedPointPrediction) -> f64 {
        let baseline = self.sparse_baseline(row, prediction);
        let mut corrections = self.switch_events(row, prediction);
        self.scorer.for_each_stored(row, |_, term, value| {
            corrections.extend(column_events(self.reachable_intervals(term, prediction, value)));
            if baseline.is_some() {
                let replaced = column_events(self.reachable_intervals(term, prediction, 0.0));
                corrections.extend(replaced.map(ReductionEvent::negated));
            }
        });
        sort_by_eps(&mut corrections);

        // `corrections` has the row's own events, and cancels the baseline's events that they
        // replace. Between two corrections only the baseline curve grows. Stop as soon as the
        // baseline uses up the remaining margin before the next correction.
        let empty_curve = ReductionCurve::default();
        let baseline = baseline.unwrap_or(&empty_curve);
        let mut remaining_margin = prediction.margin;
        let mut current_eps = 0.0;
        for correction in corrections {
            if baseline.eps_to_reduce_by(remaining_margin).max(current_eps) < correction.eps {
                break;
            }
            remaining_margin -= correction.reduction;
            current_eps = correction.eps;
        }
        baseline.eps_to_reduce_by(remaining_margin).max(current_eps)
    }

    /// The event for the attacker's best switch of one-hot `group` away from level `from`. `None`
    /// if no allowed switch reduces the margin.
    fn switch_event(&self, class: usize, group: usize, from: Level) -> Option<ReductionEvent> {
        let surface = self.attack_surface(class);
        let eps = self.attacker.eps_for_size(class, self.attacker.groups[group].cost);
        // Called only to check that an allowed switch reduces the margin.
        surface.switch_item(group, from)?;
        eps.is_finite().then(|| ReductionEvent {
            eps,
            reduction: surface.exact_switch_gain(from, surface.best_level(group)),
        })
    }

    /// The events of the row's one-hot groups, as corrections to its
    /// [`sparse_baseline`](Self::sparse_baseline). A dense row has no baseline, so its list covers
    /// every group.
    fn switch_events(&self, row: Row<'_>, prediction: FixedPointPrediction) -> Vec<ReductionEvent> {
        let class = prediction.class().into();
        // Start from every group at level `None`, unless the baseline already does. Then correct
        // the groups in which the row has a 1.
        let n_groups_without_baseline =
            if row.columns.is_none() { self.attacker.groups.len() } else { 0 };
        let mut events: Vec<_> = (0..n_groups_without_baseline)
            .filter_map(|group| self.switch_event(class, group, None))
            .collect();
        for (group, level) in self.attacker.active_levels(row) {
            events.extend(self.switch_event(class, group, Some(level)));
            events.extend(self.switch_event(class, group, None).map(ReductionEvent::negated));
        }
        events
    }
}

/// One event for each of a column's Pareto-optimal changes (each gains more than any smaller
/// change). An event holds only the extra reduction over the previous change.
fn column_events(reachable: ReachableIntervals<'_>) -> impl Iterator<Item = ReductionEvent> {
    reachable.pareto_changes().scan(0, |previous_gain, IntervalChange { size, gain, .. }| {
        Some(ReductionEvent { eps: size, reduction: gain - std::mem::replace(previous_gain, gain) })
    })
}

/// Sorts by increasing ε. The absolute value makes −0 tie with 0.
fn sort_by_eps(events: &mut [ReductionEvent]) {
    sort_by_key(events, |event| event.eps.abs());
}
