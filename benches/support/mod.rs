//! Data and measurements that the benchmarks share.

#![allow(dead_code, unused_imports, reason = "each benchmark uses a part")]

mod fits;
mod gaussians;
mod memory;
mod progress;
mod timing;

use ndarray::{Array1, Array2};
use rayon::prelude::*;
use robust_linear::Float;

pub use fits::{print_growth, print_memory, print_progress_gap};
pub use gaussians::{clusters, gaussians};
pub use memory::peak_memory;
pub use progress::{Callback, longest_progress_gap};
pub use timing::{min_times, run_chosen};

/// The unit vector in the direction of the class means of [`gaussians()`].
pub fn mean_direction(columns: usize) -> Array1<f64> {
    Array1::from_elem(columns, (columns as f64).sqrt().recip())
}

/// Sums a matrix on all threads, to measure the time that merely reading it from memory takes. The
/// values are added in blocks of 16, and an incomplete last block is skipped.
pub fn plain_read<F: Float>(x: &Array2<F>) -> F {
    let sum = |chunk: &[F]| {
        let mut lanes = [F::zero(); 16];
        for values in chunk.as_chunks::<16>().0 {
            lanes.iter_mut().zip(values).for_each(|(lane, &value)| *lane = *lane + value);
        }
        lanes.into_iter().fold(F::zero(), F::add)
    };
    x.as_slice().unwrap().par_chunks(1 << 20).map(sum).reduce(F::zero, F::add)
}
