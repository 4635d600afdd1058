//! The benchmarks' dense data.

use ndarray::{Array1, Array2};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use robust_linear::Float;

/// Two Gaussian classes with means `±1/√d` in each of the `d` columns. Column `k`, counted from 1,
/// has the standard deviation `deviation(k)`.
pub fn gaussians<F: Float>(
    rows: usize,
    columns: usize,
    deviation: fn(f64) -> f64,
) -> (Array2<F>, Array1<i8>) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let y = Array1::from_shape_fn(rows, |_| if rng.random() { 1_i8 } else { -1 });
    let x = Array2::from_shape_fn((rows, columns), |(row, column)| {
        let noise: f64 = rng.sample(StandardNormal);
        F::from(
            f64::from(y[row]) / (columns as f64).sqrt() + noise * deviation(column as f64 + 1.0),
        )
        .unwrap()
    });
    (x, y)
}

/// Returns `count` cluster centres, and the rows. Row `i` belongs to cluster `i % count`.
/// `deviations` holds the standard deviations of the centres and of the rows around them.
pub fn clusters(
    (rows, columns): (usize, usize),
    count: usize,
    deviations: [f32; 2],
) -> [Array2<f32>; 2] {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut noise = || rng.sample::<f32, _>(StandardNormal);
    let centres = Array2::from_shape_simple_fn((count, columns), || deviations[0] * noise());
    let value = |(row, column)| centres[(row % count, column)] + deviations[1] * noise();
    let x = Array2::from_shape_fn((rows, columns), value);
    [centres, x]
}
