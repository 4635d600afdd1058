//! An additive model by brute force over its cells, in exact arithmetic.

use crate::support::exact::{Exact, exact, sum};
use crate::support::threats::Mix;
use crate::support::{Rng, lp, normal};
use ndarray::Array2;
use num_traits::{Signed, Zero};
use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::{Float, RobustAdditive, StepFunction, Threat};

/// A random model with a function for every column, one row, and a threat model.
pub struct Cells<F> {
    pub model: RobustAdditive<F, usize>,
    pub x: Vec<f64>,
    pub mix: Mix,
    p: f64,
}

pub fn widen<F: Float>(value: F) -> f64 {
    value.to_f64().unwrap()
}

/// The float of type `F` next to `value`.
pub fn neighbour<F: Float>(value: f64, up: bool) -> f64 {
    match (size_of::<F>(), up) {
        (4, true) => (value as f32).next_up().into(),
        (4, false) => (value as f32).next_down().into(),
        (_, true) => value.next_up(),
        (_, false) => value.next_down(),
    }
}

/// Every way to take one item from each list.
pub fn combinations<T: Clone>(lists: &[Vec<T>]) -> Vec<Vec<T>> {
    lists.iter().fold(vec![Vec::new()], |heads, list| {
        let extend = |head: Vec<T>| {
            list.iter().map(move |item| [&head[..], std::slice::from_ref(item)].concat())
        };
        heads.into_iter().flat_map(extend).collect()
    })
}

impl<F: Float> Cells<F> {
    /// Some numbers are up to `extreme` decades from 1.
    pub fn random(rng: &mut Rng, p: f64, extreme: i32) -> Self {
        let round = |value: f64| widen(F::from(value).unwrap());
        let narrow = |values: &[f64]| {
            values.iter().map(|&value| F::from(value).unwrap()).collect::<Vec<F>>()
        };
        // Quarters make ties, among sums and among distances.
        let number = |rng: &mut Rng| match rng.random_range(0..20) {
            0 => round(normal(rng) * 10_f64.powi(rng.random_range(-extreme..=extreme * 3 / 4))),
            1 => -0.0,
            2..10 => f64::from(rng.random_range(-4..=4)) / 4.0,
            _ => round(normal(rng)),
        };
        let (mut steps, mut x) = (Vec::new(), Vec::new());
        for column in 0..rng.random_range(1..4) {
            let mut thresholds: Vec<f64> =
                (0..rng.random_range(1..4)).map(|_| number(rng)).collect();
            thresholds.sort_by(f64::total_cmp);
            thresholds.dedup();
            let values: Vec<f64> = (0..=thresholds.len()).map(|_| number(rng)).collect();
            let near = *thresholds.choose(rng).unwrap();
            let (below, above) = (neighbour::<F>(near, false), neighbour::<F>(near, true));
            x.push(
                *[near, below, above, 0.0, -0.0, number(rng), number(rng), number(rng)]
                    .choose(rng)
                    .unwrap(),
            );
            steps.push(StepFunction::new(column, narrow(&thresholds), narrow(&values)).unwrap());
        }
        let mix = Mix::random(rng, Threat::new(lp(p)), &x, round);
        let intercept = F::from(number(rng)).unwrap();
        let model = RobustAdditive::from_steps(x.len(), steps, intercept, [0, 1]).unwrap();
        Self { model: model.with_threat(mix.threat.clone()).unwrap(), x, mix, p }
    }

    pub fn row(&self) -> Array2<F> {
        Array2::from_shape_fn((1, self.x.len()), |(_, column)| F::from(self.x[column]).unwrap())
    }

    pub fn score(&self, point: &[f64]) -> Exact {
        let term = |(function, &value): (&StepFunction<F>, &f64)| {
            let passed =
                function.thresholds().iter().filter(|&&threshold| widen(threshold) <= value);
            exact(widen(function.values()[passed.count()]))
        };
        sum(self.model.steps().iter().zip(point).map(term)) + &exact(widen(self.model.intercept()))
    }

    pub fn is_positive(&self) -> bool {
        !self.score(&self.x).0.is_negative()
    }

    /// In each column, the row's own value and the nearest float of every other cell that the rules
    /// allow. Each comes with the edge of its cell.
    pub fn options(&self) -> Vec<Vec<(f64, f64)>> {
        let of_column = |function: &StepFunction<F>| {
            let (value, (low, high)) =
                (self.x[function.column()], self.mix.bounds[function.column()]);
            let across =
                |edge: f64| (if edge > value { edge } else { neighbour::<F>(edge, false) }, edge);
            let options = function.thresholds().iter().map(|&edge| across(widen(edge)));
            options
                .chain([(value, value)])
                .filter(|(point, _)| (low..=high).contains(point))
                .collect()
        };
        self.model.steps().iter().map(of_column).collect()
    }

    pub fn is_within(&self, point: &[f64], r: &Exact) -> bool {
        let size =
            |j: usize| (exact(point[j]) - &exact(self.x[j])).abs() / &exact(self.mix.scales[j]);
        let mut sizes = (0..point.len()).map(size);
        match self.p {
            f64::INFINITY => sizes.all(|size| size.compare(r).is_le()),
            p => sum(sizes.map(|size| size.pow(p as u32))).compare(&r.pow(p as u32)).is_le(),
        }
    }

    /// Whether a change of size `r` reaches, or comes as near as it likes to, a score of 0 or
    /// beyond.
    pub fn can_break(&self, r: &Exact) -> bool {
        let is_positive = self.is_positive();
        let is_powerless = self.mix.budgets[usize::from(is_positive)] == 0.0;
        combinations(&self.options()).into_iter().any(|choice| {
            let (point, edges): (Vec<f64>, Vec<f64>) = choice.into_iter().unzip();
            let score = self.score(&point).0;
            let is_broken = score.is_zero() || score.is_positive() != is_positive;
            is_broken && self.is_within(if is_powerless { &point } else { &edges }, r)
        })
    }
}
