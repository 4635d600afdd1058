//! A seeded generator of tables that are hard for a linear fit, for the tests in `planted_solutions.rs`.
//!
//! A table mixes badly scaled, nearly collinear, ill-conditioned, high-cardinality and rare binary
//! columns. Its labels come from a known ("planted") hyperplane, with optional noise, so that
//! hyperplane's error is a target for the fit.

use ndarray::{Array1, Array2};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal, Zipf};

/// The largest `rows × columns` for which a table may be passed as a dense array.
const MAX_DENSE_VALUES: usize = 6_000_000;
/// Periods of a categorical column whose levels repeat in a cycle down the rows. A fit that samples
/// rows at a fixed stride could see only a few of those levels. The Fibonacci numbers set the same
/// trap for a golden-ratio stride.
const PERIODS: [usize; 7] = [2, 7, 24, 64, 233, 377, 987];

/// A generated table with its planted hyperplane and the attack to train against.
pub struct AwkwardTable {
    /// Each row's non-zero `(column, value)` entries, by increasing column.
    pub rows: Vec<Vec<(usize, f64)>>,
    pub y: Array1<bool>,
    /// The weights of the planted hyperplane, one for each column.
    pub weights: Vec<f64>,
    pub intercept: f64,
    /// The exponent of the attacker's ℓp norm.
    pub p: f64,
    /// The attack radius.
    pub eps: f64,
    /// Whether the test should pass the table as a dense array rather than as a sparse matrix.
    pub is_dense: bool,
    /// A summary of how the table was generated, for failure messages.
    pub description: String,
}

impl AwkwardTable {
    /// Generates a table with between 300 and `max_rows` rows.
    pub fn new(seed: u64, max_rows: usize) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let n_rows = log_uniform(&mut rng, 300.0, max_rows as f64) as usize;
        let mut builder = TableBuilder {
            rng,
            rows: vec![Vec::new(); n_rows],
            weights: Vec::new(),
            notes: Vec::new(),
        };
        let kinds = [
            (0.7, TableBuilder::add_numeric_columns as fn(&mut TableBuilder)),
            (0.3, TableBuilder::add_nearly_dependent_columns),
            (0.15, TableBuilder::add_ill_conditioned_gaussians),
            (0.35, TableBuilder::add_long_tailed_categorical),
            (0.15, TableBuilder::add_periodic_categorical),
        ];
        while builder.weights.is_empty() {
            for (chance, add) in kinds {
                if builder.rng.random_bool(chance) {
                    add(&mut builder);
                }
            }
        }
        if builder.rng.random_bool(0.3) {
            builder.add_rare_flags();
        }
        builder.finish()
    }

    pub fn to_dense(&self) -> Array2<f64> {
        let mut x = Array2::zeros((self.rows.len(), self.weights.len()));
        for (row, entries) in self.rows.iter().enumerate() {
            entries.iter().for_each(|&(column, value)| x[(row, column)] = value);
        }
        x
    }

    /// Returns the table in CSR form: row offsets, column indices and values.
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

/// A table under construction. Each group of columns adds a term with a standard deviation of about
/// 1 to the planted score. Only the rare binary columns ("flags") have larger effects.
struct TableBuilder {
    rng: Xoshiro256PlusPlus,
    rows: Vec<Vec<(usize, f64)>>,
    weights: Vec<f64>,
    notes: Vec<String>,
}

impl TableBuilder {
    fn normal(&mut self) -> f64 {
        self.rng.sample(StandardNormal)
    }

    fn sign(&mut self) -> f64 {
        if self.rng.random() { 1.0 } else { -1.0 }
    }

    /// Returns a log-uniform draw from `low..high` with probability `chance`, and otherwise 0.
    fn log_uniform_or_zero(&mut self, chance: f64, low: f64, high: f64) -> f64 {
        if self.rng.random_bool(chance) { log_uniform(&mut self.rng, low, high) } else { 0.0 }
    }

    /// Appends one column for each of the planted `weights`. `entries(self, row)` returns the row's
    /// `(index, value)` pairs, where the index counts from the first new column.
    fn add_columns(
        &mut self,
        weights: Vec<f64>,
        mut entries: impl FnMut(&mut Self, usize) -> Vec<(usize, f64)>,
    ) {
        let first = self.weights.len();
        for row in 0..self.rows.len() {
            let new = entries(self, row).into_iter().filter(|&(_, value)| value != 0.0);
            self.rows[row].extend(new.map(|(index, value)| (first + index, value)));
        }
        self.weights.extend(weights);
    }

    /// Adds independent numeric columns with various distributions, offsets and scales. Some have a
    /// planted weight of 0.
    fn add_numeric_columns(&mut self) {
        let count = log_uniform(&mut self.rng, 1.0, 60.0) as usize;
        let has_mixed_units = self.rng.random_bool(0.6);
        self.notes.push(format!(
            "{count} numbers{}",
            if has_mixed_units { " in mixed units" } else { "" }
        ));
        for column in 0..count {
            let unit = if has_mixed_units { log_uniform(&mut self.rng, 1e-3, 1e5) } else { 1.0 };
            let offset = self.log_uniform_or_zero(0.3, 1.0, 1e4);
            let is_irrelevant = column > 0 && self.rng.random_bool(0.3);
            let effect = if is_irrelevant { 0.0 } else { self.normal() / (count as f64).sqrt() };
            // Uniform, log-normal, a count, a trend down the rows, or Gaussian.
            let distribution = self.rng.random_range(0..5);
            self.add_columns(vec![effect / unit], |builder, row| {
                let value = match distribution {
                    0 => builder.rng.random_range(-1.7..1.7),
                    1 => builder.normal().exp(),
                    2 => builder.rng.sample::<f64, _>(Exp1).floor(),
                    3 if column == 0 => 3.5 * row as f64 / builder.rows.len() as f64,
                    _ => builder.normal(),
                };
                vec![(0, (value + offset) * unit)]
            });
        }
    }

    /// Adds large columns ("parts") and a total that exceeds their sum by a small amount. Only that
    /// small difference affects the label. An optional decoy column is also close to the sum, but
    /// has a planted weight of 0.
    fn add_nearly_dependent_columns(&mut self) {
        let parts = self.rng.random_range(1..4);
        let part_to_gap_ratio = log_uniform(&mut self.rng, 10.0, 1e7);
        let unit = log_uniform(&mut self.rng, 0.01, 100.0);
        let has_decoy = self.rng.random_bool(0.3);
        self.notes.push(format!(
            "{parts} parts {part_to_gap_ratio:.0e} times their gap{}",
            if has_decoy { " and a decoy" } else { "" }
        ));
        let effect = 1.5 * self.sign() / unit;
        let mut weights = vec![-effect; parts];
        weights.extend(has_decoy.then_some(0.0));
        weights.push(effect);
        self.add_columns(weights, |builder, _| {
            let mut values: Vec<f64> =
                (0..parts).map(|_| builder.rng.random_range(0.0..part_to_gap_ratio)).collect();
            let sum: f64 = values.iter().sum();
            values.extend(has_decoy.then(|| sum - builder.rng.sample::<f64, _>(Exp1)));
            values.push(sum + builder.rng.sample::<f64, _>(Exp1));
            values.into_iter().map(|value| value * unit).enumerate().collect()
        });
    }

    /// Adds Gaussian columns with a randomly rotated, ill-conditioned covariance. Directions of low
    /// variance affect the label as much as directions of high variance.
    fn add_ill_conditioned_gaussians(&mut self) {
        let count = log_uniform(&mut self.rng, 3.0, 60.0) as usize;
        let condition = log_uniform(&mut self.rng, 1e2, 1e8);
        self.notes.push(format!("{count} Gaussians of condition {condition:.0e}"));
        // The standard deviation along axis `k`. The variances range from 1 to `condition`.
        let deviation = |k: usize| condition.powf(0.5 * k as f64 / (count - 1) as f64);
        // Random orthonormal axes, by Gram–Schmidt.
        let mut axes: Vec<Array1<f64>> = Vec::new();
        for _ in 0..count {
            let mut axis = Array1::from_shape_simple_fn(count, || self.normal());
            for other in &axes {
                axis -= &(other * axis.dot(other));
            }
            axes.push(&axis / axis.dot(&axis).sqrt());
        }
        let random_combination = |builder: &mut Self, factor: &dyn Fn(usize) -> f64| {
            let mut sum = Array1::zeros(count);
            axes.iter()
                .enumerate()
                .for_each(|(k, axis)| sum.scaled_add(factor(k) * builder.normal(), axis));
            sum.to_vec()
        };
        let weights = random_combination(self, &|k| (deviation(k) * (count as f64).sqrt()).recip());
        self.add_columns(weights, |builder, _| {
            random_combination(builder, &deviation).into_iter().enumerate().collect()
        });
    }

    /// Adds a one-hot categorical column. `level(self, row)` returns the row's level.
    fn add_one_hot(&mut self, n_levels: usize, mut level: impl FnMut(&mut Self, usize) -> usize) {
        let has_equal_effects = self.rng.random();
        let weights = (0..n_levels)
            .map(|_| if has_equal_effects { self.sign() } else { self.normal() })
            .collect();
        self.add_columns(weights, |builder, row| vec![(level(builder, row), 1.0)]);
    }

    fn add_long_tailed_categorical(&mut self) {
        let n_levels = log_uniform(&mut self.rng, 10.0, 3000.0) as usize;
        let zipf = Zipf::new(1e6, self.rng.random_range(1.0..1.6)).unwrap();
        self.notes.push(format!("{n_levels} long-tailed levels"));
        self.add_one_hot(n_levels, |builder, _| {
            builder.rng.sample::<f64, _>(zipf) as usize % n_levels
        });
    }

    fn add_periodic_categorical(&mut self) {
        let period = *PERIODS.choose(&mut self.rng).unwrap();
        self.notes.push(format!("period {period}"));
        self.add_one_hot(period, |_, row| row % period);
    }

    /// Adds rare binary columns whose weights are large enough to decide the label when they are 1.
    fn add_rare_flags(&mut self) {
        let count = log_uniform(&mut self.rng, 1.0, 40.0) as usize;
        let rate = log_uniform(&mut self.rng, 5e-4, 1e-2);
        self.notes.push(format!("{count} flags at {rate:.0e}"));
        let weights = (0..count).map(|_| 8.0 * self.sign()).collect();
        self.add_columns(weights, |builder, _| {
            (0..count).map(|flag| (flag, f64::from(builder.rng.random_bool(rate)))).collect()
        });
    }

    /// Completes the table: chooses the intercept, labels the rows with optional noise, orders the
    /// rows and chooses the attack.
    fn finish(mut self) -> AwkwardTable {
        let n_rows = self.rows.len();
        let score = |row: &Vec<(usize, f64)>| {
            row.iter().map(|&(column, value)| self.weights[column] * value).sum()
        };
        let scores: Vec<f64> = self.rows.iter().map(score).collect();
        let mut sorted = scores.clone();
        sorted.sort_by(f64::total_cmp);
        sorted.dedup();
        let quantile = |fraction: f64| sorted[(fraction * sorted.len() as f64) as usize];
        // Put the threshold midway between two adjacent scores. `above` indexes the higher one.
        let above = ((self.rng.random_range(0.4..0.92) * sorted.len() as f64) as usize)
            .max(1)
            .min(sorted.len() - 1);
        let threshold = 0.5 * (sorted[above.saturating_sub(1)] + sorted[above]);
        // A robust estimate of the scores' standard deviation.
        let score_std = (quantile(0.84) - quantile(0.16)) / 2.0;

        let score_noise = self.log_uniform_or_zero(0.5, 0.05, 0.7);
        let flip_probability = self.log_uniform_or_zero(0.6, 0.005, 0.2);
        let mut y: Vec<bool> = scores
            .iter()
            .map(|score| {
                (score + score_noise * score_std * self.normal() > threshold)
                    != self.rng.random_bool(flip_probability)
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
        let magnitudes = self.weights.iter().map(|weight| weight.abs());
        let dual_norm = match q {
            f64::INFINITY => magnitudes.fold(0.0, f64::max),
            _ => magnitudes.map(|magnitude| magnitude.powf(q)).sum::<f64>().powf(q.recip()),
        };
        // The most that an attack lowers a planted score (ε times the dual norm of the weights), as
        // a fraction of `score_std`.
        let relative_penalty = self.log_uniform_or_zero(0.8, 0.003, 0.3);
        let is_dense = n_rows * self.weights.len() <= MAX_DENSE_VALUES && self.rng.random_bool(0.6);
        let description = format!(
            "{n_rows} × {} {}, {ordering}, ℓ{p} with margin penalty {relative_penalty:.3}, score noise {score_noise:.2}, label flips {flip_probability:.3}: {}",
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
            eps: relative_penalty * score_std / dual_norm,
            is_dense,
            description,
        }
    }
}
