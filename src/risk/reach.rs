//! The threat model in standard coordinates: how much margin the attacker takes from each class.

use std::sync::Arc;

use super::gauge::{Gauge, Shape};
use super::limits::Limits;
use crate::data::Standardiser;
use crate::norm::{Lp, as_lp, dual_axis_lengths};
use crate::numeric::vector::median;
use crate::threat::{AttackSet, Attacker};

#[derive(Clone)]
pub(crate) struct Reach {
    /// The first fixes the scale of the weights, and is a true norm. A plain ball needs no other.
    pub(super) gauges: Vec<Gauge>,
    /// Each class loses a multiple of one gauge: its index, and the factor.
    pub(super) classes: [(usize, f64); 2],
    pub(super) limits: Option<Limits>,
    /// The length, in the data's units, that a margin of 1 stands for when the first gauge is 1.
    pub unit: f64,
}

/// One class's reach as a function of its gauge's value.
pub(super) struct Loses {
    pub value: f64,
    pub slope: f64,
    /// The slope over the gauge's value, which stays finite at 0 once the corner there is rounded.
    pub stiffness: f64,
    pub curvature: f64,
}

impl Reach {
    pub fn new(attacker: &Attacker, standardiser: &Standardiser, eps: f64) -> Self {
        let n_columns = standardiser.scale.len();
        let movable = (0..n_columns).filter(|&column| !attacker.column(column).is_frozen());
        let mut spans: Vec<f64> = movable
            .map(|column| standardiser.scale[column] / attacker.column(column).scale)
            .collect();
        let unit = median(&mut spans).unwrap_or(1.0);
        let gains = |gain: &dyn Fn(usize) -> f64| (0..n_columns).map(gain).collect::<Arc<[f64]>>();

        let q = as_lp(&*attacker.norm).map(|lp| lp.conjugate().p());
        let restricted = attacker.set_without_ranges() != AttackSet::Ball;
        let shape = match q {
            // Beside the classes' own gauges, any norm fixes the scale, so take the smoothest.
            Some(q) if restricted && q > 1.0 => Shape::Power(2.0),
            Some(q) => Shape::Power(q),
            None => Shape::Dual(
                attacker.norm.clone(),
                dual_axis_lengths(&*attacker.norm, n_columns).into(),
            ),
        };
        // A frozen column has no scale of its own. It is priced like the median column of the
        // others.
        let both_ways = gains(&|column| match attacker.column(column) {
            freedom if freedom.is_frozen() => 1.0,
            freedom => unit / standardiser.scale[column] * freedom.scale,
        });
        let mut gauges = vec![Gauge { shape, gains: [both_ways.clone(), both_ways] }];
        let mut classes = attacker.budgets.map(|budget| (0, eps * budget / unit));

        let limits = (attacker.set == AttackSet::Ranged(Lp::INFINITY))
            .then(|| Limits::new(attacker, standardiser, eps));
        for (class, entry) in
            classes.iter_mut().enumerate().filter(|_| restricted || limits.is_some())
        {
            if entry.1 == 0.0 {
                continue;
            }
            // The attacker raises a column where its weight opposes the row's class.
            let gains = [class == 1, class == 0].map(|rising| match &limits {
                Some(limits) => {
                    gains(&|column| limits.move_from_zero(class, column, rising) / entry.1)
                }
                None => gains(&|column| {
                    unit / standardiser.scale[column] * attacker.column(column).unit_move(rising)
                }),
            });
            entry.0 = gauges.len();
            gauges.push(Gauge { shape: Shape::Power(q.unwrap_or(2.0)), gains });
        }
        Self { gauges, classes, limits, unit }
    }

    /// The size of `θ` by which bandwidths are measured.
    pub fn size(&self, theta: &[f64]) -> f64 {
        self.gauges[0].value(theta)
    }

    /// What both classes together lose when a column has the only weight, of size 1 and the sign
    /// `side`.
    pub fn cost_of_column(&self, column: usize, side: f64) -> f64 {
        self.classes
            .iter()
            .map(|&(index, factor)| factor * self.gauges[index].axis_length(column, side))
            .sum()
    }

    /// The weights that widen `gap` most for their size, were that size Euclidean.
    pub fn steepest(&self, gap: &[f64]) -> Vec<f64> {
        gap.iter()
            .enumerate()
            .map(|(column, gap)| gap / self.gauges[0].axis_length(column, 1.0).powi(2))
            .collect()
    }

    /// Whether weights are measured in ℓ1, so that most end up zero.
    pub fn is_sparse(&self) -> bool {
        self.gauges[0].exponent() == 1.0
    }

    /// Whether a class's own gauge has creases that the solver cannot follow, so that it needs
    /// rounding.
    pub fn has_creases(&self) -> bool {
        self.gauges[1..].iter().any(|gauge| gauge.exponent() > 1.0)
    }

    /// A gauge with its creases rounded: a class's own maximum becomes a high power.
    pub(super) fn gauge(&self, index: usize, rounding: f64) -> Gauge {
        let mut gauge = self.gauges[index].clone();
        if index > 0 && gauge.exponent().is_infinite() {
            gauge.shape = Shape::Power(2.0 / rounding);
        }
        gauge
    }

    /// What `class` loses when its gauge has `value`. The cone's tip at 0 is rounded by a
    /// hyperbola, unless the solver's faces follow it or, `on_sphere`, the weights never come near
    /// it.
    pub(super) fn loses(&self, class: usize, value: f64, rounding: f64, on_sphere: bool) -> Loses {
        let (index, factor) = self.classes[class];
        let q = self.gauges[index].exponent();
        let sharp = rounding == 0.0 || q == 1.0 || (index == 0 && (on_sphere || q.is_infinite()));
        if sharp || factor == 0.0 {
            let stiffness = if value > 0.0 { factor / value } else { 0.0 };
            return Loses { value: factor * value, slope: factor, stiffness, curvature: 0.0 };
        }
        let root = (factor * value).hypot(rounding);
        let stiffness = factor * (factor / root);
        Loses {
            value: root - rounding,
            slope: stiffness * value,
            stiffness,
            curvature: stiffness * (rounding / root).powi(2),
        }
    }
}
