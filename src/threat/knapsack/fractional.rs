//! Exact solver for ℓp attacks on continuous columns with ranges, by water-filling.
//!
//! Each such column is a *fractional item* of a knapsack problem. Changing item `j` by a size
//! `zⱼ ≤ max_sizeⱼ` reduces the margin by `efficiencyⱼ·zⱼ`, which is its *gain*. The budget limits
//! `‖z‖ₚ`. As the budget grows, the items *saturate* (reach the ends of their ranges) in a fixed
//! order. At the optimum a prefix of that order is saturated, and the other items share the
//! remaining budget as if they had no ranges.

use crate::norm::{Lp, Norm};
use crate::numeric::order::sort_by_key;
use crate::numeric::vector::{dot, power, zip};
use crate::threat::item::{Item, ItemOptions};

/// The fractional items, sorted in the order in which they saturate.
pub(super) struct WaterFilling {
    lp: Lp,
    n_items: usize,
    /// The index of each sorted item in the original list.
    indices: Vec<usize>,
    efficiencies: Vec<f64>,
    max_sizes: Vec<f64>,
}

/// The sort key for the order in which items saturate, lowest first.
///
/// Without ranges, the optimal change is proportional to `efficiency^(q − 1)`, where `q` is the
/// dual exponent. Items therefore saturate in order of `max_size / efficiency^(q − 1)`. For
/// `1 < q < ∞` the key is the logarithm of that ratio, divided by `q`, so that it cannot overflow.
pub(crate) fn saturation_rank(lp: Lp, efficiency: f64, max_size: f64) -> f64 {
    match lp.conjugate().p() {
        1.0 => max_size,
        f64::INFINITY => -efficiency,
        q => max_size.ln() / q - (q - 1.0) / q * efficiency.ln(),
    }
}

impl WaterFilling {
    pub fn new(lp: Lp, items: &[Item]) -> Self {
        let with_rank = |(index, item): (usize, &Item)| match item.options {
            ItemOptions::Fractional { efficiency, max_size, .. } => {
                Some((saturation_rank(lp, efficiency, max_size), (index, efficiency, max_size)))
            }
            _ => None,
        };
        let mut ranked: Vec<_> = items.iter().enumerate().filter_map(with_rank).collect();
        sort_by_key(&mut ranked, |&(rank, _)| rank);
        let (indices, efficiencies, max_sizes) = ranked.into_iter().map(|(_, item)| item).collect();
        Self { lp, n_items: items.len(), indices, efficiencies, max_sizes }
    }

    /// The number of saturated items at the optimum, found by binary search.
    ///
    /// `size_of_rest(k, dual_norm)` is the norm of the changes to the unsaturated items when the
    /// first `k` are saturated. `dual_norm` is the dual norm of the unsaturated items'
    /// efficiencies.
    fn count_saturated(&self, size_of_rest: impl Fn(usize, f64) -> f64) -> usize {
        // Whether the next item's unconstrained share of `size_of_rest` would exceed its range.
        let saturates = |&n_saturated: &usize| {
            let dual_norm = self.lp.dual(&self.efficiencies[n_saturated..]);
            size_of_rest(n_saturated, dual_norm)
                * power(self.efficiencies[n_saturated] / dual_norm, self.lp.conjugate().p() - 1.0)
                > self.max_sizes[n_saturated]
        };
        (0..self.efficiencies.len()).collect::<Vec<_>>().partition_point(saturates)
    }

    /// The size of the change to each item in the attack with the largest gain within
    /// `allowed_size`. Requires p < ∞.
    pub fn best_sizes(&self, allowed_size: f64) -> Vec<f64> {
        let p = self.lp.p();
        let remaining_size = |n_saturated: usize| match self.lp.norm(&self.max_sizes[..n_saturated])
            / allowed_size
        {
            used if used < 1.0 => allowed_size * (1.0 - used.powf(p)).powf(p.recip()),
            _ => 0.0,
        };
        let n_saturated = self.count_saturated(|n_saturated, _| remaining_size(n_saturated));
        let size = remaining_size(n_saturated);
        let direction = self.lp.worst_direction(&self.efficiencies[n_saturated..]);
        let rest = zip(&direction, &self.max_sizes[n_saturated..], |component, max_size| {
            max_size.min(size * component)
        });
        let mut sizes = vec![0.0; self.n_items];
        for (&index, &size) in
            self.indices.iter().zip(self.max_sizes[..n_saturated].iter().chain(&rest))
        {
            sizes[index] = size;
        }
        sizes
    }

    /// A lower bound on the size of any attack whose gain is at least `clean_margin`. It is tight
    /// up to rounding.
    ///
    /// The bound comes from weak duality: for any vector `0 ≤ α ≤ efficiency`, an attack of size
    /// `r` gains at most `r‖α‖* + (efficiency − α)·max_size`. Water-filling is used only to choose
    /// `α`, so its rounding errors cannot make the bound unsound.
    pub fn min_attack_size(&self, clean_margin: f64) -> f64 {
        let count = self.efficiencies.len();
        // `slack` covers relative rounding errors. `underflow` is one smallest subnormal number per
        // item, and covers products that underflow.
        let slack = 1.0 + self.lp.rounding_bound(count);
        let underflow = f64::from_bits(count as u64);
        if dot(&self.efficiencies, &self.max_sizes) * slack + underflow < clean_margin {
            return f64::INFINITY;
        }
        // `dot` stops at the end of the shorter slice, so this subtracts only the saturated gains.
        let size_of_rest = |n_saturated: usize, dual_norm: f64| {
            (clean_margin - dot(&self.efficiencies[..n_saturated], &self.max_sizes)) / dual_norm
        };
        let n_saturated = self.count_saturated(size_of_rest).min(count.saturating_sub(1));
        let dual_norm = self.lp.dual(&self.efficiencies[n_saturated..]);
        let size = size_of_rest(n_saturated, dual_norm);

        // The optimal `α` equals the efficiency for an unsaturated item. For a saturated item it is
        // lowered to the efficiency at which the item would just reach its `max_size` without a
        // range.
        let mut alpha = self.efficiencies.clone();
        for (alpha, max_size) in alpha.iter_mut().zip(&self.max_sizes[..n_saturated]) {
            let fraction_of_dual_norm = if self.lp.p().is_infinite() {
                0.0
            } else {
                power((max_size / size).abs(), self.lp.p() - 1.0)
            };
            *alpha = alpha.min(dual_norm * fraction_of_dual_norm);
        }
        let saturated_gain = dot(
            &zip(&self.efficiencies[..n_saturated], &alpha, |efficiency, alpha| efficiency - alpha),
            &self.max_sizes,
        );
        let remainder = (clean_margin - (saturated_gain * slack + underflow)).next_down();
        (remainder / (self.lp.dual(&alpha) * slack).next_up()).next_down().max(0.0)
    }
}
