//! A two-dimensional data set of two concentric classes.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// Samples two classes: `true` from a disc of radius 0.8, and `false` from a ring around it with
/// radii from 1.7 to 2.2.
pub fn rings(rows: usize, seed: u64) -> (Array2<f64>, Array1<bool>) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let inside = Array1::from_shape_fn(rows, |row| row % 2 == 0);
    let point = |&inside: &bool| {
        let radius: f64 = rng.random_range(if inside { 0.0..0.8 } else { 1.7..2.2 });
        let angle = rng.random_range(0.0..TAU);
        [radius * angle.cos(), radius * angle.sin()]
    };
    (inside.iter().map(point).collect::<Vec<_>>().into(), inside)
}
