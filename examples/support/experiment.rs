//! Repeated draws over a grid, with a progress bar.

use indicatif::ProgressBar;
use ndarray::Array1;
use rayon::prelude::*;
use robust_linear::Result;

/// For each of `grid`, the mean and the standard deviation of `trial(value, seed)` over `draws`
/// seeds.
pub fn repeat(
    grid: &[usize],
    draws: u64,
    progress: &ProgressBar,
    trial: impl Fn(usize, u64) -> Result<f64> + Sync,
) -> Result<Vec<(f64, f64, f64)>> {
    let summarise = |&value: &usize| {
        let results = Array1::from(
            (0..draws)
                .into_par_iter()
                .map(|seed| trial(value, seed))
                .collect::<Result<Vec<f64>>>()?,
        );
        progress.inc(1);
        Ok((value as f64, results.sum() / draws as f64, results.std(1.0)))
    };
    grid.iter().map(summarise).collect()
}
