//! The per-column settings of a `NamedThreat`: how the attacker may change one column of a record.

use crate::threat::UNLIMITED_SCALE;

/// The largest magnitude in an unlimited column. Changes between such values have negligible sizes.
pub(super) const MAX_UNLIMITED_VALUE: f64 = 1e39;
/// If the columns share a budget, the sizes of all limited changes are reduced by this fraction. An
/// attack that spends exactly ε on them then has room for the negligible sizes of unlimited changes.
const ROOM_FOR_UNLIMITED: f64 = 1e-9;

/// The constraints on changing one of a schema's columns, with statistics of its values.
#[derive(Clone, Debug)]
pub(super) struct AllowedChanges {
    pub may_rise: bool,
    pub may_fall: bool,
    /// Whether the attacker can make any allowed change at no cost.
    pub is_unlimited: bool,
    /// Whether the values must be integers.
    pub is_whole: bool,
    /// The unit of a numeric column: changing its value by `scale` counts as a change of size 1.
    pub scale: f64,
    /// The lowest and highest allowed value. An infinite end is unbounded.
    pub range: [f64; 2],
    /// The size of switching a categorical column to another level, or of flipping a binary column.
    pub switch_cost: f64,
    /// Whether the caller set the scale for this column by name.
    pub has_explicit_scale: bool,
    /// Whether the caller set the switch cost for this column by name.
    pub has_explicit_cost: bool,
    /// The standard deviation of the column's encoded values.
    pub standard_deviation: f64,
    /// Whether any of the column's values is not an integer.
    pub has_fractions: bool,
    /// The largest absolute value in the column.
    pub max_magnitude: f64,
}

impl AllowedChanges {
    /// Allows any change, for a column with these encoded `values`. The attack size `eps` caps the
    /// default switch cost.
    pub fn unconstrained(values: &[f64], eps: f64) -> Self {
        // Skip NaN, and infinite cells, which are encoded as `±f64::MAX` and would swamp the
        // statistics.
        let is_ordinary = |value: &f64| value.abs() < f64::MAX;
        let finite_values = ndarray::Array1::from_iter(values.iter().copied().filter(is_ordinary));
        Self {
            may_rise: true,
            may_fall: true,
            is_unlimited: false,
            is_whole: false,
            scale: 1.0,
            range: [f64::NEG_INFINITY, f64::INFINITY],
            // By default a switch must fit within ε. Otherwise categorical columns would silently
            // go unattacked, and certificates would overstate robustness.
            switch_cost: if eps > 0.0 { eps.min(1.0) } else { 1.0 },
            has_explicit_scale: false,
            has_explicit_cost: false,
            standard_deviation: if finite_values.is_empty() { 0.0 } else { finite_values.std(0.0) },
            has_fractions: finite_values.iter().any(|value| value.fract() != 0.0),
            max_magnitude: values.iter().fold(0.0, |max, value| value.abs().max(max)),
        }
    }

    pub fn is_movable(&self) -> bool {
        self.may_rise || self.may_fall
    }

    pub fn has_range(&self) -> bool {
        self.range != [f64::NEG_INFINITY, f64::INFINITY]
    }

    /// Whether the caller set a scale, a switch cost or a single allowed direction, or made the
    /// column unlimited. Freezing the column would contradict such a setting.
    pub fn conflicts_with_freezing(&self) -> bool {
        self.has_explicit_scale
            || self.has_explicit_cost
            || self.is_unlimited
            || self.may_rise != self.may_fall
    }

    /// Whether the adjacent 0/1 columns `members` must be attacked separately, not as a one-hot
    /// group. They must if any member has a constraint that a group cannot express, or if the
    /// members' settings differ.
    pub fn have_individual_constraints(members: &[Self]) -> bool {
        members.iter().any(|member| {
            member.is_whole
                || member.has_explicit_scale
                || member.has_range()
                || member.may_rise != member.may_fall
                || member.is_movable() != members[0].is_movable()
                || member.is_unlimited != members[0].is_unlimited
                || member.switch_cost != members[0].switch_cost
        })
    }

    /// The allowed changes for a column that held only 0 and 1 in training. The attacker flips it
    /// at the switch cost, unless an explicit scale or a wider range shows that it is an ordinary
    /// number.
    pub fn for_binary_column(&self) -> Self {
        let [low, high] = self.range;
        // With this scale, a change by 1 has size `switch_cost`.
        let scale = self.switch_cost.recip();
        match (self.has_range(), self.is_whole) {
            _ if self.has_explicit_scale => self.clone(),
            (true, _) if low < 0.0 || high > 1.0 => self.clone(),
            // A column declared as integer may be a count, so it is not limited to 0 and 1.
            (false, true) => Self { scale, ..self.clone() },
            _ => {
                Self { scale, is_whole: true, range: [low.max(0.0), high.min(1.0)], ..self.clone() }
            }
        }
    }

    /// Expresses the unlimited columns among `all` by their scales and switch costs.
    /// `shares_budget` is false under ℓ∞, which limits each column separately.
    pub fn price_unlimited(all: &mut [Self], shares_budget: bool) {
        let needs_room = shares_budget && all.iter().any(|allowed| allowed.is_unlimited);
        for allowed in all {
            if std::mem::take(&mut allowed.is_unlimited) {
                (allowed.scale, allowed.switch_cost) = (UNLIMITED_SCALE, UNLIMITED_SCALE.recip());
            } else if needs_room {
                allowed.scale *= 1.0 + ROOM_FOR_UNLIMITED;
                allowed.switch_cost /= 1.0 + ROOM_FOR_UNLIMITED;
            }
        }
    }

    /// Whether the only possible change is a flip between 0 and 1, at the switch cost.
    pub fn is_binary_flip(&self) -> bool {
        self.is_whole && self.range == [0.0, 1.0] && !self.has_explicit_scale
    }

    /// The switch cost of a categorical variable that may span several columns: the minimum over
    /// them.
    pub fn min_switch_cost(members: &[Self]) -> f64 {
        let cost = |member: &Self| if member.is_unlimited { 0.0 } else { member.switch_cost };
        members.iter().map(cost).fold(f64::INFINITY, f64::min)
    }
}
