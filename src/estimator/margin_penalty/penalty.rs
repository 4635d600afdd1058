//! The margin penalty: the most that an attack can reduce a linear model's margin, as a function of
//! the standardised weights `θ`.
//!
//! For an unconstrained norm ball, the penalty is `ε‖w‖*`, where `‖w‖*` is the dual norm of the
//! weights. If some columns can change in only one direction, the penalty is not a norm, and
//! differs between the classes. In general, each class's penalty is a multiple of its own
//! [`Gauge`]: a function that is like a norm, but may differ between `θ` and `−θ`.

use std::sync::Arc;

use super::gauge::{Gauge, GaugeNorm};
use super::ranges::{RangeCorrection, attacker_raises};
use crate::data::{NEGATIVE, POSITIVE, Standardiser};
use crate::norm::{Lp, SmoothedDualNorm, as_lp, dual_axis_lengths};
use crate::numeric::order::median;
use crate::threat::{AttackSet, Attacker};

/// Rescaling a linear model does not change its predictions, so training can fix the scale by
/// keeping the weights on the unit sphere of a norm. This is that norm's index in
/// [`MarginPenalty::gauges`]. For an unconstrained norm ball it is the only gauge.
pub(crate) const SPHERE_GAUGE: usize = 0;

/// The margin penalty of a two-class linear model.
#[derive(Clone)]
pub(crate) struct MarginPenalty {
    /// The norm at index [`SPHERE_GAUGE`], followed by any gauges that are specific to a class.
    pub gauges: Vec<Gauge>,
    pub classes: [ClassPenalty; 2],
    /// The per-row correction, if the attack is ℓ∞ and some columns have a limited range.
    pub ranges: Option<RangeCorrection>,
    /// The *margin unit*: the size of an attack that changes a typical column by 1 in standardised
    /// coordinates. For weights of norm 1, margins are distances in this unit.
    pub margin_unit: f64,
    /// The smoothed dual norm, if the attack uses a user-defined norm that is not differentiable.
    pub smoothed_dual: Option<SmoothedDualNorm>,
}

/// One class's margin penalty: `attack_size` times the value of the gauge at index `gauge`.
#[derive(Clone, Copy)]
pub(crate) struct ClassPenalty {
    pub gauge: usize,
    /// The class's attack radius (ε times the class's budget), divided by the margin unit.
    attack_size: f64,
}

/// The first and second derivatives of a function with respect to a gauge's value.
#[derive(Clone, Copy, Default)]
pub(crate) struct GaugeDerivatives {
    pub first: f64,
    /// `first` divided by the gauge's value. The chain rule uses it because a [`Gauge`] returns
    /// `value·Hessian` instead of its Hessian. It stays finite at a value of 0 if the kink there is
    /// smoothed.
    pub first_over_value: f64,
    pub second: f64,
}

impl MarginPenalty {
    pub fn new(attacker: &Attacker, standardiser: &Standardiser, eps: f64) -> Self {
        // Ranges can be handled column by column only under ℓ∞. Under other norms, training uses
        // the stronger attacker that ignores them.
        let set = match attacker.set {
            AttackSet::RowDependent(lp) if lp != Lp::INFINITY => attacker.without_ranges().set,
            set => set,
        };
        let margin_unit = margin_unit(attacker, standardiser);
        let mut penalty = Self {
            gauges: vec![sphere_gauge(attacker, set, standardiser, margin_unit)],
            classes: attacker.budgets.map(|budget| ClassPenalty {
                gauge: SPHERE_GAUGE,
                attack_size: eps * budget / margin_unit,
            }),
            ranges: None,
            margin_unit,
            smoothed_dual: SmoothedDualNorm::new(&attacker.norm, standardiser.scale.len(), 1),
        };
        match set {
            AttackSet::Ball => {}
            // Some columns are frozen, or may change in only one direction.
            AttackSet::Restricted(lp) => penalty.add_class_gauges(lp, |_, _, column, rising| {
                margin_unit / standardiser.scale[column]
                    * attacker.column(column).unit_change(rising)
            }),
            // Some columns have a range. The gauges give the penalty of a row of zeros, and
            // `ranges` corrects it for each actual row.
            AttackSet::RowDependent(lp) => {
                let ranges = RangeCorrection::new(attacker, standardiser, eps);
                penalty.add_class_gauges(lp, |class, attack_size, column, rising| {
                    ranges.change_from_zero(class, column, rising) / attack_size
                });
                penalty.ranges = Some(ranges);
            }
        }
        penalty
    }

    /// Gives each attacked class its own gauge: the dual norm of `lp`, after each weight is
    /// multiplied by `factor(class, attack_size, column, rising)`. `rising` says whether the
    /// attacker increases the column, which depends on the weight's sign.
    fn add_class_gauges(&mut self, lp: Lp, factor: impl Fn(usize, f64, usize, bool) -> f64) {
        let n_columns = self.gauges[SPHERE_GAUGE].positive_weight_factors.len();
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
                negative_weight_factors: factors(-1.0),
                positive_weight_factors: factors(1.0),
            });
        }
    }

    /// The norm of `theta` that defines the unit sphere.
    pub fn norm(&self, theta: &[f64]) -> f64 {
        self.gauges[SPHERE_GAUGE].value(theta)
    }

    /// The [`norm`](Self::norm) of the unit vector along `column`.
    pub fn axis_length(&self, column: usize) -> f64 {
        self.gauges[SPHERE_GAUGE].axis_length(column, 1.0)
    }

    /// The sum of both classes' penalties when the weight of `column` is `sign` (±1) and all other
    /// weights are 0.
    pub fn single_column_penalty(&self, column: usize, sign: f64) -> f64 {
        let penalty_of = |class: &ClassPenalty| {
            class.attack_size * self.gauges[class.gauge].axis_length(column, sign)
        };
        self.classes.iter().map(penalty_of).sum()
    }

    /// Returns roughly how far the attacker can change this column alone, in standardised units.
    /// The distance is averaged over the classes for each sign of the column's weight, and the
    /// smaller average is returned. Under a norm that is not ℓp, columns change together, and this
    /// returns 0.
    pub fn min_attack_change(&self, column: usize) -> f64 {
        match self.gauges[SPHERE_GAUGE].norm {
            GaugeNorm::Lq(_) => {
                0.5 * self
                    .single_column_penalty(column, 1.0)
                    .min(self.single_column_penalty(column, -1.0))
            }
            GaugeNorm::DualOf { .. } => 0.0,
        }
    }

    /// The mean of the two classes' penalties at `theta`.
    pub fn mean_over_classes(&self, theta: &[f64]) -> f64 {
        self.classes
            .iter()
            .map(|class| 0.5 * class.attack_size * self.gauges[class.gauge].value(theta))
            .sum()
    }

    /// Whether column ranges make the penalty differ from row to row.
    pub fn has_ranges(&self) -> bool {
        self.ranges.is_some()
    }

    /// Whether the weights lie on an ℓ1 sphere, so that most of them end up zero.
    pub fn induces_sparsity(&self) -> bool {
        self.gauges[SPHERE_GAUGE].exponent() == 1.0
    }

    /// Returns the gauge at `index`. If it is a class's own ℓ∞ gauge, it is smoothed to an ℓq norm
    /// with `q = 2 / kink_smoothing`, which tends to ℓ∞ as `kink_smoothing` tends to 0.
    pub fn smoothed_gauge(&self, index: usize, kink_smoothing: f64) -> Gauge {
        let mut gauge = self.gauges[index].clone();
        if index != SPHERE_GAUGE && gauge.exponent().is_infinite() {
            gauge.norm = GaugeNorm::Lq(2.0 / kink_smoothing);
        }
        gauge
    }

    /// Returns a copy in which a user-defined dual norm is smoothed over this `width`, and then
    /// replaced by its tangent at `theta`. The copy has the smoothed norm's value and gradient at
    /// every positive multiple of `theta`.
    pub fn linearised(&self, theta: &[f64], width: f64) -> Self {
        let (mut penalty, scaled) = (self.clone(), self.gauges[SPHERE_GAUGE].scaled(theta));
        if let GaugeNorm::DualOf { tangent, .. } = &mut penalty.gauges[SPHERE_GAUGE].norm {
            *tangent =
                self.smoothed_dual.as_ref().map(|smoothed| smoothed.gradient(&scaled, width));
        }
        penalty
    }

    /// Returns the penalty of `class` when its gauge has this `value`, and the penalty's
    /// derivatives with respect to `value`.
    ///
    /// A gauge has a kink where its value is 0. So the penalty `p` is smoothed to `√(p² + s²) − s`,
    /// where `s` is `kink_smoothing`. No smoothing is needed if the solver's active set handles the
    /// kink exactly. Nor does [`SPHERE_GAUGE`] need any if the weights are kept `on_sphere`, where
    /// its value is 1.
    pub fn class_penalty(
        &self,
        class: usize,
        value: f64,
        kink_smoothing: f64,
        on_sphere: bool,
    ) -> (f64, GaugeDerivatives) {
        let ClassPenalty { gauge, attack_size } = self.classes[class];
        let q = self.gauges[gauge].exponent();
        let solver_handles_kink = q == 1.0 || (gauge == SPHERE_GAUGE && q.is_infinite());
        let is_far_from_kink = gauge == SPHERE_GAUGE && on_sphere;
        if kink_smoothing == 0.0 || attack_size == 0.0 || solver_handles_kink || is_far_from_kink {
            let first_over_value = if value > 0.0 { attack_size / value } else { 0.0 };
            return (
                attack_size * value,
                GaugeDerivatives { first: attack_size, first_over_value, second: 0.0 },
            );
        }
        let hypotenuse = (attack_size * value).hypot(kink_smoothing);
        let first_over_value = attack_size * (attack_size / hypotenuse);
        let derivatives = GaugeDerivatives {
            first: first_over_value * value,
            first_over_value,
            second: first_over_value * (kink_smoothing / hypotenuse).powi(2),
        };
        (hypotenuse - kink_smoothing, derivatives)
    }
}

/// Returns the median, over the columns that the attacker can change, of a column's typical
/// deviation from its centre, in the units of ε.
fn margin_unit(attacker: &Attacker, standardiser: &Standardiser) -> f64 {
    let mut deviations: Vec<f64> = (0..standardiser.scale.len())
        .filter(|&column| !attacker.column(column).is_frozen())
        .map(|column| standardiser.scale[column] / attacker.column(column).scale)
        .collect();
    median(&mut deviations).unwrap_or(1.0)
}

/// Returns the norm that fixes the scale of the weights: the attack's dual norm, as if every column
/// could change in both directions.
fn sphere_gauge(
    attacker: &Attacker,
    set: AttackSet,
    standardiser: &Standardiser,
    margin_unit: f64,
) -> Gauge {
    let n_columns = standardiser.scale.len();
    let norm = match (set, as_lp(&*attacker.norm)) {
        // The classes get their own gauges, so any norm can fix the scale. Use ℓ2, the smoothest,
        // unless the dual norm is ℓ1, whose sphere gives sparse weights.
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
        constraints if constraints.is_frozen() => 1.0,
        constraints => margin_unit / standardiser.scale[column] * constraints.scale,
    };
    Gauge::symmetric(norm, (0..n_columns).map(factor).collect::<Arc<[f64]>>())
}
