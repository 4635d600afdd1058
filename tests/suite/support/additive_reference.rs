//! A brute-force reference for the certificates of additive models, in exact rational arithmetic.
//!
//! A column's thresholds divide it into intervals, called cells, on which its step function is
//! constant. The reference therefore only needs to try one value from each cell of each column.

use crate::support::exact::{Exact, exact, sum};
use crate::support::threats::ThreatSpec;
use crate::support::{Rng, lp, normal};
use ndarray::Array2;
use num_traits::{Signed, Zero};
use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::{Float, RobustAdditive, StepFunction, Threat};

/// A test case: a random additive model with a step function for every column, one row `x`, and a
/// threat model.
pub struct AdditiveCase<F> {
    pub model: RobustAdditive<F, usize>,
    pub x: Vec<f64>,
    /// The threat model, with its scales, bounds and class budgets (multiples of ε) as plain
    /// numbers.
    pub spec: ThreatSpec,
    /// The exponent of the attacker's ℓp norm.
    p: f64,
}

pub fn widen<F: Float>(value: F) -> f64 {
    value.to_f64().unwrap()
}

/// Returns the next float of type `F` above `value` if `up` is true, and otherwise the next below.
pub fn adjacent_float<F: Float>(value: f64, up: bool) -> f64 {
    match (size_of::<F>(), up) {
        (4, true) => (value as f32).next_up().into(),
        (4, false) => (value as f32).next_down().into(),
        (_, true) => value.next_up(),
        (_, false) => value.next_down(),
    }
}

/// Returns every way to pick one element from each list.
pub fn cartesian_product<T: Clone>(lists: &[Vec<T>]) -> Vec<Vec<T>> {
    lists.iter().fold(vec![Vec::new()], |prefixes, list| {
        let extend = |prefix: Vec<T>| {
            list.iter().map(move |item| [&prefix[..], std::slice::from_ref(item)].concat())
        };
        prefixes.into_iter().flat_map(extend).collect()
    })
}

impl<F: Float> AdditiveCase<F> {
    /// Draws a case with one to three columns. A few of its numbers have extreme magnitudes, from
    /// about `10^-max_exponent` to `10^(0.75 * max_exponent)`.
    pub fn random(rng: &mut Rng, p: f64, max_exponent: i32) -> Self {
        let round_to_float_type = |value: f64| widen(F::from(value).unwrap());
        let narrow = |values: &[f64]| {
            values.iter().map(|&value| F::from(value).unwrap()).collect::<Vec<F>>()
        };
        // Multiples of 1/4 cause ties between scores and between distances.
        let number = |rng: &mut Rng| match rng.random_range(0..20) {
            0 => round_to_float_type(
                normal(rng) * 10_f64.powi(rng.random_range(-max_exponent..=max_exponent * 3 / 4)),
            ),
            1 => -0.0,
            2..10 => f64::from(rng.random_range(-4..=4)) / 4.0,
            _ => round_to_float_type(normal(rng)),
        };
        let (mut steps, mut x) = (Vec::new(), Vec::new());
        for column in 0..rng.random_range(1..4) {
            let mut thresholds: Vec<f64> =
                (0..rng.random_range(1..4)).map(|_| number(rng)).collect();
            thresholds.sort_by(f64::total_cmp);
            thresholds.dedup();
            let values: Vec<f64> = (0..=thresholds.len()).map(|_| number(rng)).collect();
            let anchor = *thresholds.choose(rng).unwrap();
            let (below, above) =
                (adjacent_float::<F>(anchor, false), adjacent_float::<F>(anchor, true));
            x.push(
                *[anchor, below, above, 0.0, -0.0, number(rng), number(rng), number(rng)]
                    .choose(rng)
                    .unwrap(),
            );
            steps.push(StepFunction::new(column, narrow(&thresholds), narrow(&values)).unwrap());
        }
        let spec = ThreatSpec::random(rng, Threat::new(lp(p)), &x, round_to_float_type);
        let intercept = F::from(number(rng)).unwrap();
        let model = RobustAdditive::from_steps(x.len(), steps, intercept, [0, 1]).unwrap();
        Self { model: model.with_threat(spec.threat.clone()).unwrap(), x, spec, p }
    }

    pub fn row(&self) -> Array2<F> {
        Array2::from_shape_fn((1, self.x.len()), |(_, column)| F::from(self.x[column]).unwrap())
    }

    /// Returns the model's exact score at `point`.
    pub fn score(&self, point: &[f64]) -> Exact {
        let term = |(function, &value): (&StepFunction<F>, &f64)| {
            let crossed_thresholds =
                function.thresholds().iter().filter(|&&threshold| widen(threshold) <= value);
            exact(widen(function.values()[crossed_thresholds.count()]))
        };
        sum(self.model.steps().iter().zip(point).map(term)) + &exact(widen(self.model.intercept()))
    }

    /// Whether the model should predict the positive class for the row.
    pub fn is_positive(&self) -> bool {
        !self.score(&self.x).0.is_negative()
    }

    /// Returns, for each column, the values that an attack needs to consider: the row's current
    /// value, and the nearest float in every other cell that the constraints allow.
    ///
    /// Each entry is `(value, threshold)`, where the threshold is the last one crossed to reach the
    /// value. The current value is paired with itself.
    pub fn candidate_values(&self) -> Vec<Vec<(f64, f64)>> {
        let column_candidates = |function: &StepFunction<F>| {
            let (value, (low, high)) =
                (self.x[function.column()], self.spec.bounds[function.column()]);
            let value_across = |threshold: f64| {
                let nearest = if threshold > value {
                    threshold
                } else {
                    adjacent_float::<F>(threshold, false)
                };
                (nearest, threshold)
            };
            let options =
                function.thresholds().iter().map(|&threshold| value_across(widen(threshold)));
            options
                .chain([(value, value)])
                .filter(|(point, _)| (low..=high).contains(point))
                .collect()
        };
        self.model.steps().iter().map(column_candidates).collect()
    }

    /// Whether `point` is within distance `r` of the row, in the scaled ℓp norm.
    pub fn is_within(&self, point: &[f64], r: &Exact) -> bool {
        let size =
            |j: usize| (exact(point[j]) - &exact(self.x[j])).abs() / &exact(self.spec.scales[j]);
        let mut sizes = (0..point.len()).map(size);
        match self.p {
            f64::INFINITY => sizes.all(|size| size.compare(r).is_le()),
            p => sum(sizes.map(|size| size.pow(p as u32))).compare(&r.pow(p as u32)).is_le(),
        }
    }

    /// Whether a perturbation of size `r` can reach, or come arbitrarily close to, a point whose
    /// score is 0 or has the opposite sign.
    pub fn can_reach_boundary(&self, r: &Exact) -> bool {
        let is_positive = self.is_positive();
        let has_zero_budget = self.spec.budgets[usize::from(is_positive)] == 0.0;
        cartesian_product(&self.candidate_values()).into_iter().any(|choice| {
            let (point, thresholds): (Vec<f64>, Vec<f64>) = choice.into_iter().unzip();
            let score = self.score(&point).0;
            let reaches_boundary = score.is_zero() || score.is_positive() != is_positive;
            // Distances are measured to the thresholds, because a real number can lie arbitrarily
            // close below a threshold. But a row that lies on a threshold is then at distance 0
            // from the interval below, which a class with a budget of 0 must not reach. For such a
            // class, measure to the candidate `point` instead.
            reaches_boundary
                && self.is_within(if has_zero_budget { &point } else { &thresholds }, r)
        })
    }
}
