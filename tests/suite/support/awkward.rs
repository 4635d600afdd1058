//! A seeded generator of awkward tables, each labelled by a planted hyperplane.

use ndarray::{Array1, Array2};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal, Zipf};

/// Larger tables are always passed as sparse rows.
const MAX_DENSE_VALUES: usize = 6_000_000;
/// Periods that defeat a sampler with a fixed stride, or with the golden ratio's.
const PERIODS: [usize; 7] = [2, 7, 24, 64, 233, 377, 987];

pub struct AwkwardTable {
    /// Each row's stored entries, by increasing column.
    pub rows: Vec<Vec<(usize, f64)>>,
    pub y: Array1<bool>,
    pub weights: Vec<f64>,
    pub intercept: f64,
    /// The attack's exponent and radius.
    pub p: f64,
    pub eps: f64,
    pub is_dense: bool,
    pub description: String,
}

impl AwkwardTable {
    pub fn new(seed: u64, max_rows: usize) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let n_rows = log_uniform(&mut rng, 300.0, max_rows as f64) as usize;
        let mut draft =
            Draft { rng, rows: vec![Vec::new(); n_rows], weights: Vec::new(), notes: Vec::new() };
        let kinds = [
            (0.7, Draft::add_numbers as fn(&mut Draft)),
            (0.3, Draft::add_nearly_dependent_columns),
            (0.15, Draft::add_ill_conditioned_gaussians),
            (0.35, Draft::add_long_tailed_category),
            (0.15, Draft::add_periodic_category),
        ];
        while draft.weights.is_empty() {
            for (chance, add) in kinds {
                if draft.rng.random_bool(chance) {
                    add(&mut draft);
                }
            }
        }
        if draft.rng.random_bool(0.3) {
            draft.add_rare_flags();
        }
        draft.label()
    }

    pub fn to_dense(&self) -> Array2<f64> {
        let mut x = Array2::zeros((self.rows.len(), self.weights.len()));
        for (row, entries) in self.rows.iter().enumerate() {
            entries.iter().for_each(|&(column, value)| x[(row, column)] = value);
        }
        x
    }

    /// Offsets, indices and values.
    pub fn to_csr(&self) -> (Vec<usize>, Vec<usize>, Vec<f64>) {
        let mut offsets = vec![0];
        self.rows.iter().for_each(|row| offsets.push(offsets[offsets.len() - 1] + row.len()));
        let (indices, values) = self.rows.iter().flatten().copied().unzip();
        (offsets, indices, values)
    }
}

fn log_uniform(rng: &mut Xoshiro256PlusPlus, low: f64, high: f64) -> f64 {
    rng.random_range(low.ln()..high.ln()).exp()
}

/// A table under construction. Each group of columns adds a term of about unit spread to the score.
struct Draft {
    rng: Xoshiro256PlusPlus,
    rows: Vec<Vec<(usize, f64)>>,
    weights: Vec<f64>,
    notes: Vec<String>,
}

impl Draft {
    fn normal(&mut self) -> f64 {
        self.rng.sample(StandardNormal)
    }

    fn sign(&mut self) -> f64 {
        if self.rng.random() { 1.0 } else { -1.0 }
    }

    /// Zero, or with the given chance a value from `low` to `high`.
    fn sometimes(&mut self, chance: f64, low: f64, high: f64) -> f64 {
        if self.rng.random_bool(chance) { log_uniform(&mut self.rng, low, high) } else { 0.0 }
    }

    /// `entries` gives a row's values, by their places among the new columns.
    fn add_columns(
        &mut self,
        weights: Vec<f64>,
        mut entries: impl FnMut(&mut Self, usize) -> Vec<(usize, f64)>,
    ) {
        let first = self.weights.len();
        for row in 0..self.rows.len() {
            let new = entries(self, row).into_iter().filter(|&(_, value)| value != 0.0);
            self.rows[row].extend(new.map(|(place, value)| (first + place, value)));
        }
        self.weights.extend(weights);
    }

    /// Independent columns of several shapes, perhaps in mixed units. Some are idle.
    fn add_numbers(&mut self) {
        let count = log_uniform(&mut self.rng, 1.0, 60.0) as usize;
        let has_mixed_units = self.rng.random_bool(0.6);
        self.notes.push(format!(
            "{count} numbers{}",
            if has_mixed_units { " in mixed units" } else { "" }
        ));
        for column in 0..count {
            let unit = if has_mixed_units { log_uniform(&mut self.rng, 1e-3, 1e5) } else { 1.0 };
            let offset = self.sometimes(0.3, 1.0, 1e4);
            let is_idle = column > 0 && self.rng.random_bool(0.3);
            let effect = if is_idle { 0.0 } else { self.normal() / (count as f64).sqrt() };
            let shape = self.rng.random_range(0..5);
            self.add_columns(vec![effect / unit], |draft, row| {
                let value = match shape {
                    0 => draft.rng.random_range(-1.7..1.7),
                    1 => draft.normal().exp(),
                    2 => draft.rng.sample::<f64, _>(Exp1).floor(),
                    3 if column == 0 => 3.5 * row as f64 / draft.rows.len() as f64,
                    _ => draft.normal(),
                };
                vec![(0, (value + offset) * unit)]
            });
        }
    }

    /// Large parts, and a total that exceeds their sum by a small amount, which is what matters.
    fn add_nearly_dependent_columns(&mut self) {
        let parts = self.rng.random_range(1..4);
        let ratio = log_uniform(&mut self.rng, 10.0, 1e7);
        let unit = log_uniform(&mut self.rng, 0.01, 100.0);
        let has_idle_twin = self.rng.random_bool(0.3);
        self.notes.push(format!(
            "{parts} parts {ratio:.0e} times their gap{}",
            if has_idle_twin { " and a twin" } else { "" }
        ));
        let effect = 1.5 * self.sign() / unit;
        let mut weights = vec![-effect; parts];
        weights.extend(has_idle_twin.then_some(0.0));
        weights.push(effect);
        self.add_columns(weights, |draft, _| {
            let mut values: Vec<f64> =
                (0..parts).map(|_| draft.rng.random_range(0.0..ratio)).collect();
            let sum: f64 = values.iter().sum();
            values.extend(has_idle_twin.then(|| sum - draft.rng.sample::<f64, _>(Exp1)));
            values.push(sum + draft.rng.sample::<f64, _>(Exp1));
            values.into_iter().map(|value| value * unit).enumerate().collect()
        });
    }

    /// Rotated Gaussians whose faint directions matter as much as their strong ones.
    fn add_ill_conditioned_gaussians(&mut self) {
        let count = log_uniform(&mut self.rng, 3.0, 60.0) as usize;
        let condition = log_uniform(&mut self.rng, 1e2, 1e8);
        self.notes.push(format!("{count} Gaussians of condition {condition:.0e}"));
        let deviation = |k: usize| condition.powf(0.5 * k as f64 / (count - 1) as f64);
        let mut axes: Vec<Array1<f64>> = Vec::new();
        for _ in 0..count {
            let mut axis = Array1::from_shape_simple_fn(count, || self.normal());
            for other in &axes {
                axis -= &(other * axis.dot(other));
            }
            axes.push(&axis / axis.dot(&axis).sqrt());
        }
        let mix = |draft: &mut Self, factor: &dyn Fn(usize) -> f64| {
            let mut sum = Array1::zeros(count);
            axes.iter()
                .enumerate()
                .for_each(|(k, axis)| sum.scaled_add(factor(k) * draft.normal(), axis));
            sum.to_vec()
        };
        let weights = mix(self, &|k| (deviation(k) * (count as f64).sqrt()).recip());
        self.add_columns(weights, |draft, _| {
            mix(draft, &deviation).into_iter().enumerate().collect()
        });
    }

    fn add_one_hot(&mut self, levels: usize, mut level: impl FnMut(&mut Self, usize) -> usize) {
        let has_equal_effects = self.rng.random();
        let weights = (0..levels)
            .map(|_| if has_equal_effects { self.sign() } else { self.normal() })
            .collect();
        self.add_columns(weights, |draft, row| vec![(level(draft, row), 1.0)]);
    }

    fn add_long_tailed_category(&mut self) {
        let levels = log_uniform(&mut self.rng, 10.0, 3000.0) as usize;
        let zipf = Zipf::new(1e6, self.rng.random_range(1.0..1.6)).unwrap();
        self.notes.push(format!("{levels} long-tailed levels"));
        self.add_one_hot(levels, |draft, _| draft.rng.sample::<f64, _>(zipf) as usize % levels);
    }

    fn add_periodic_category(&mut self) {
        let period = *PERIODS.choose(&mut self.rng).unwrap();
        self.notes.push(format!("period {period}"));
        self.add_one_hot(period, |_, row| row % period);
    }

    /// Flags that overrule the other columns.
    fn add_rare_flags(&mut self) {
        let count = log_uniform(&mut self.rng, 1.0, 40.0) as usize;
        let rate = log_uniform(&mut self.rng, 5e-4, 1e-2);
        self.notes.push(format!("{count} flags at {rate:.0e}"));
        let weights = (0..count).map(|_| 8.0 * self.sign()).collect();
        self.add_columns(weights, |draft, _| {
            (0..count).map(|flag| (flag, f64::from(draft.rng.random_bool(rate)))).collect()
        });
    }

    /// Plants the hyperplane, spoils some labels, orders the rows and chooses the attack.
    fn label(mut self) -> AwkwardTable {
        let n_rows = self.rows.len();
        let score = |row: &Vec<(usize, f64)>| {
            row.iter().map(|&(column, value)| self.weights[column] * value).sum()
        };
        let scores: Vec<f64> = self.rows.iter().map(score).collect();
        let mut sorted = scores.clone();
        sorted.sort_by(f64::total_cmp);
        sorted.dedup();
        let quantile = |share: f64| sorted[(share * sorted.len() as f64) as usize];
        let above = ((self.rng.random_range(0.4..0.92) * sorted.len() as f64) as usize)
            .max(1)
            .min(sorted.len() - 1);
        let threshold = 0.5 * (sorted[above.saturating_sub(1)] + sorted[above]);
        let spread = (quantile(0.84) - quantile(0.16)) / 2.0;

        let blur = self.sometimes(0.5, 0.05, 0.7);
        let flips = self.sometimes(0.6, 0.005, 0.2);
        let mut y: Vec<bool> = scores
            .iter()
            .map(|score| {
                (score + blur * spread * self.normal() > threshold) != self.rng.random_bool(flips)
            })
            .collect();
        // Both classes must occur.
        y[0] = !y[1];

        let mut order: Vec<usize> = (0..n_rows).collect();
        let ordering =
            *["as drawn", "as drawn", "by label", "by score"].choose(&mut self.rng).unwrap();
        match ordering {
            "by label" => order.sort_by_key(|&row| y[row]),
            "by score" => order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b])),
            _ => {}
        }

        let p: f64 =
            *[1.0, 1.5, 2.0, 2.0, 3.0, f64::INFINITY, f64::INFINITY].choose(&mut self.rng).unwrap();
        let q = 1.0 + (p - 1.0).recip();
        let sizes = self.weights.iter().map(|weight| weight.abs());
        let dual_norm = match q {
            f64::INFINITY => sizes.fold(0.0, f64::max),
            _ => sizes.map(|size| size.powf(q)).sum::<f64>().powf(q.recip()),
        };
        let taken = self.sometimes(0.8, 0.003, 0.3);
        let is_dense = n_rows * self.weights.len() <= MAX_DENSE_VALUES && self.rng.random_bool(0.6);
        let description = format!(
            "{n_rows} × {} {}, {ordering}, ℓ{p} taking {taken:.3}, blur {blur:.2}, flips {flips:.3}: {}",
            self.weights.len(),
            if is_dense { "dense" } else { "sparse" },
            self.notes.join(", "),
        );
        AwkwardTable {
            rows: order.iter().map(|&row| std::mem::take(&mut self.rows[row])).collect(),
            y: order.iter().map(|&row| y[row]).collect(),
            weights: self.weights,
            intercept: -threshold,
            p,
            eps: taken * spread / dual_norm,
            is_dense,
            description,
        }
    }
}
