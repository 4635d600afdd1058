//! Synthetic two-class distributions, with seeded samplers and, where known, exact robust risks.
//!
//! They reproduce the experiments of Dohmatob (2024) and of Bhattacharjee, Jha and Chaudhuri
//! (2021). The labels are −1 and 1, with equal probability.

mod gaussian_pair;
mod separated;

use ndarray::{Array1, Array2};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub use gaussian_pair::{BayesOptimum, GaussianPair};
pub use separated::Separated;

use crate::error::{Error, Result, check};
use crate::numeric::float::Float;

/// The limit on `rows × columns` for a sample.
const MAX_VALUES: u64 = 1 << 31;

/// Draws `n_rows` random labels, and calls `draw(rng, label)` to generate the row for each.
fn sample<F: Float>(
    n_rows: usize,
    n_columns: usize,
    seed: u64,
    draw: impl Fn(&mut Xoshiro256PlusPlus, f64) -> Vec<f64>,
) -> Result<(Array2<F>, Array1<i8>)> {
    check::limit("values (rows × columns)", &[n_rows, n_columns], MAX_VALUES)?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let (mut x, mut y) = (Array2::zeros((n_rows, n_columns)), Array1::zeros(n_rows));
    for (mut row, label) in x.outer_iter_mut().zip(&mut y) {
        *label = if rng.random() { 1 } else { -1 };
        row.iter_mut()
            .zip(draw(&mut rng, f64::from(*label)))
            .for_each(|(slot, value)| *slot = F::nearest(value));
    }
    if x.iter().all(|value: &F| value.is_finite()) {
        Ok((x, y))
    } else {
        Err(Error::Overflow { what: "the sample", row: None })
    }
}

fn standard_normal(rng: &mut Xoshiro256PlusPlus, n_columns: usize) -> Vec<f64> {
    (0..n_columns).map(|_| rng.sample(StandardNormal)).collect()
}
