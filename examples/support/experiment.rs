//! Repeats an experiment with several seeds at each value of a grid, and tabulates the results.

use indicatif::ProgressBar;
use ndarray::Array1;
use rayon::prelude::*;
use robust_linear::Result;

/// A value of the grid, with the mean and the standard deviation of its trials.
type GridPoint = (f64, f64, f64);

/// For each value in `grid`, runs `trial(value, seed)` with the seeds `0..draws`, and returns the
/// mean and the standard deviation of the results.
pub fn repeat(
    grid: &[usize],
    draws: u64,
    progress: &ProgressBar,
    trial: impl Fn(usize, u64) -> Result<f64> + Sync,
) -> Result<Vec<GridPoint>> {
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

/// A text table with one line of means for each named result of [`repeat`]. The first line lists
/// the grid's values.
#[allow(dead_code, reason = "the `consistency` example prints its own table")]
pub fn table<'a>(
    grid_name: &str,
    results: impl Iterator<Item = (&'a str, &'a [GridPoint])>,
) -> String {
    let mut text = String::new();
    for (name, points) in results {
        if text.is_empty() {
            text += &format!("{grid_name:24}");
            text.extend(points.iter().map(|(value, ..)| format!("{value:9}")));
        }
        text += &format!("\n{name:24}");
        text.extend(points.iter().map(|(_, mean, _)| format!("{mean:9.5}")));
    }
    text
}
