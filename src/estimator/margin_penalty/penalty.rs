//! The margin that the attacker takes from a row: the support function of its set of changes, at
//! the weights.
//!
//! For a plain ball it is `ε‖w‖*`. With one-way columns it is no norm, and differs between the
//! classes, so in general each class loses a multiple of its own [`Gauge`].

use std::sync::Arc;

use super::gauge::{Gauge, GaugeNorm};
use super::ranges::{RangeCorrection, attacker_raises};
use crate::data::{NEGATIVE, POSITIVE, Standardiser};
use crate::norm::{Lp, RoundedDual, as_lp, dual_axis_lengths};
use crate::numeric::order::median;
use crate::threat::{AttackSet, Attacker};

/// The index of the gauge that defines the sphere. It is a true norm, and for a plain ball it is
/// the only gauge.
pub(crate) const SPHERE: usize = 0;

#[derive(Clone)]
pub(crate) struct MarginPenalty {
    pub gauges: Vec<Gauge>,
    pub classes: [ClassPenalty; 2],
    pub ranges: Option<RangeCorrection>,
    /// The length, in the units of ε, that a margin of 1 stands for when the weights have norm 1.
    pub margin_unit: f64,
    /// For a user's norm that has corners.
    pub rounded: Option<RoundedDual>,
}

/// A class loses `attack_size` times the value of one gauge.
#[derive(Clone, Copy)]
pub(crate) struct ClassPenalty {
    pub gauge: usize,
    /// ε times the class's budget, in margin units.
    attack_size: f64,
}

/// The derivatives of some function in the value of a gauge.
#[derive(Clone, Copy, Default)]
pub(crate) struct GaugeDerivatives {
    pub first: f64,
    /// `first` over the gauge's value, by which the gauge's scaled Hessian is multiplied. It stays
    /// finite at 0 once the kink there is smoothed.
    pub first_over_value: f64,
    pub second: f64,
}

impl MarginPenalty {
    pub fn new(attacker: &Attacker, standardiser: &Standardiser, eps: f64) -> Self {
        // Ranges are separable only under ℓ∞. Otherwise training faces the stronger attacker who
        // has none.
        let set = match attacker.set {
            AttackSet::Ranged(lp) if lp != Lp::INFINITY => attacker.without_ranges().set,
            set => set,
        };
        let margin_unit = margin_unit(attacker, standardiser);
        let mut penalty = Self {
            gauges: vec![sphere_gauge(attacker, set, standardiser, margin_unit)],
            classes: attacker.budgets.map(|budget| ClassPenalty {
                gauge: SPHERE,
                attack_size: eps * budget / margin_unit,
            }),
            ranges: None,
            margin_unit,
            rounded: RoundedDual::new(&attacker.norm, standardiser.scale.len(), 1),
        };
        match set {
            AttackSet::Ball => {}
            AttackSet::Restricted(lp) => penalty.add_class_gauges(lp, |_, _, column, rising| {
                margin_unit / standardiser.scale[column] * attacker.column(column).unit_move(rising)
            }),
            AttackSet::Ranged(lp) => {
                let ranges = RangeCorrection::new(attacker, standardiser, eps);
                penalty.add_class_gauges(lp, |class, attack_size, column, rising| {
                    ranges.move_from_zero(class, column, rising) / attack_size
                });
                penalty.ranges = Some(ranges);
            }
        }
        penalty
    }

    /// Gives each attacked class a gauge of its own. `factor` takes the class, that size, a column
    /// and whether the attacker raises that column.
    fn add_class_gauges(&mut self, lp: Lp, factor: impl Fn(usize, f64, usize, bool) -> f64) {
        let n_columns = self.gauges[SPHERE].factors_if_positive.len();
        for class in [NEGATIVE, POSITIVE] {
            let attack_size = self.classes[class].attack_size;
            if attack_size == 0.0 {
                continue;
            }
            let factors = |sign: f64| {
                let rising = attacker_raises(class, sign);
                (0..n_columns).map(|column| factor(class, attack_size, column, rising)).collect()
            };
            self.classes[class].gauge = self.gauges.len();
            self.gauges.push(Gauge {
                norm: GaugeNorm::Lq(lp.conjugate().p()),
                factors_if_negative: factors(-1.0),
                factors_if_positive: factors(1.0),
            });
        }
    }

    /// The norm of `θ` that defines the sphere.
    pub fn norm(&self, theta: &[f64]) -> f64 {
        self.gauges[SPHERE].value(theta)
    }

    /// That norm of a unit vector.
    pub fn axis_length(&self, column: usize) -> f64 {
        self.gauges[SPHERE].axis_length(column, 1.0)
    }

    /// What both classes together lose when `θ` is a unit vector times `sign`.
    pub fn of_single_column(&self, column: usize, sign: f64) -> f64 {
        let lost = |class: &ClassPenalty| {
            class.attack_size * self.gauges[class.gauge].axis_length(column, sign)
        };
        self.classes.iter().map(lost).sum()
    }

    /// About how far the attacker can move a column on its own, in standard coordinates, whatever
    /// the weights. Under a norm that is not ℓp, columns move together, and this is 0.
    pub fn least_move(&self, column: usize) -> f64 {
        match self.gauges[SPHERE].norm {
            GaugeNorm::Lq(_) => {
                0.5 * self.of_single_column(column, 1.0).min(self.of_single_column(column, -1.0))
            }
            GaugeNorm::DualOf { .. } => 0.0,
        }
    }

    /// The mean of what the two classes lose at `θ`.
    pub fn mean_over_classes(&self, theta: &[f64]) -> f64 {
        self.classes
            .iter()
            .map(|class| 0.5 * class.attack_size * self.gauges[class.gauge].value(theta))
            .sum()
    }

    /// Whether ranges make it differ from row to row.
    pub fn has_ranges(&self) -> bool {
        self.ranges.is_some()
    }

    /// Whether the sphere is ℓ1's, so that most weights end up zero.
    pub fn induces_sparsity(&self) -> bool {
        self.gauges[SPHERE].exponent() == 1.0
    }

    /// A gauge with its kinks smoothed: a class's own maximum becomes a high power.
    pub fn smoothed_gauge(&self, index: usize, kink_smoothing: f64) -> Gauge {
        let mut gauge = self.gauges[index].clone();
        if index != SPHERE && gauge.exponent().is_infinite() {
            gauge.norm = GaugeNorm::Lq(2.0 / kink_smoothing);
        }
        gauge
    }

    /// The penalty with the norm replaced by the tangent at `θ` to its rounding over this `width`.
    /// That has the rounded norm's value and gradient at each positive multiple of `θ`.
    pub fn tangent(&self, theta: &[f64], width: f64) -> Self {
        let (mut penalty, scaled) = (self.clone(), self.gauges[SPHERE].scaled(theta));
        if let GaugeNorm::DualOf { tangent, .. } = &mut penalty.gauges[SPHERE].norm {
            *tangent = self.rounded.as_ref().map(|rounded| rounded.gradient(&scaled, width));
        }
        penalty
    }

    /// What `class` loses when its gauge has `value`, with the derivatives of that.
    ///
    /// A gauge has a kink where its value is 0. A hyperbola smooths it, unless the solver's faces
    /// follow it or, `on_sphere`, the weights never come near it.
    pub fn of_class(
        &self,
        class: usize,
        value: f64,
        kink_smoothing: f64,
        on_sphere: bool,
    ) -> (f64, GaugeDerivatives) {
        let ClassPenalty { gauge, attack_size } = self.classes[class];
        let q = self.gauges[gauge].exponent();
        let faces_follow_kink = q == 1.0 || (gauge == SPHERE && q.is_infinite());
        let is_far_from_kink = gauge == SPHERE && on_sphere;
        if kink_smoothing == 0.0 || attack_size == 0.0 || faces_follow_kink || is_far_from_kink {
            let first_over_value = if value > 0.0 { attack_size / value } else { 0.0 };
            return (
                attack_size * value,
                GaugeDerivatives { first: attack_size, first_over_value, second: 0.0 },
            );
        }
        let hyperbola = (attack_size * value).hypot(kink_smoothing);
        let first_over_value = attack_size * (attack_size / hyperbola);
        let derivatives = GaugeDerivatives {
            first: first_over_value * value,
            first_over_value,
            second: first_over_value * (kink_smoothing / hyperbola).powi(2),
        };
        (hyperbola - kink_smoothing, derivatives)
    }
}

/// The spread of the median column that can move, in the units of ε.
fn margin_unit(attacker: &Attacker, standardiser: &Standardiser) -> f64 {
    let mut spreads: Vec<f64> = (0..standardiser.scale.len())
        .filter(|&column| !attacker.column(column).is_frozen())
        .map(|column| standardiser.scale[column] / attacker.column(column).scale)
        .collect();
    median(&mut spreads).unwrap_or(1.0)
}

/// The attack's dual norm, as if every column could move both ways.
fn sphere_gauge(
    attacker: &Attacker,
    set: AttackSet,
    standardiser: &Standardiser,
    margin_unit: f64,
) -> Gauge {
    let n_columns = standardiser.scale.len();
    let norm = match (set, as_lp(&*attacker.norm)) {
        // Beside the classes' own gauges, any norm fixes the scale, so take the smoothest.
        (AttackSet::Restricted(lp), _) if lp.conjugate().p() > 1.0 => GaugeNorm::Lq(2.0),
        (_, Some(lp)) => GaugeNorm::Lq(lp.conjugate().p()),
        (_, None) => GaugeNorm::DualOf {
            norm: attacker.norm.clone(),
            axis_lengths: dual_axis_lengths(&*attacker.norm, n_columns).into(),
            tangent: None,
        },
    };
    // A frozen column has no scale of its own, so it gets the median column's factor, which is 1.
    let factor = |column: usize| match attacker.column(column) {
        rules if rules.is_frozen() => 1.0,
        rules => margin_unit / standardiser.scale[column] * rules.scale,
    };
    Gauge::symmetric(norm, (0..n_columns).map(factor).collect::<Arc<[f64]>>())
}
