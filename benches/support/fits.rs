//! Measures the time and memory of any builder's fit on two Gaussian classes.

use std::hint::black_box;

use robust_linear::{Fit, Float};

use super::{Callback, gaussians, longest_progress_gap, min_times, peak_memory};

/// Rows and columns.
type Shape = (usize, usize);
/// Maps a column's number, counted from 1, to its standard deviation.
pub type ColumnDeviation = fn(f64) -> f64;

/// Fits once, and prints the process's peak memory as a multiple of the size of the data.
pub fn print_memory<F: Float>(
    builder: impl Fit<F, i8>,
    (rows, columns): Shape,
    deviation: ColumnDeviation,
    eps: F,
) {
    let (x, y) = gaussians::<F>(rows, columns, deviation);
    black_box(builder.fit(&x, &y, eps).unwrap());
    let ratio = peak_memory().unwrap_or(f64::NAN) / (size_of::<F>() * x.len()) as f64;
    println!("memory: a fit of {rows}x{columns} peaks at {ratio:.2} times the data");
}

/// Prints how fit time grows with the number of rows, and then with the number of columns.
/// `eps_for` maps the number of columns to the attack's radius.
pub fn print_growth<F: Float>(
    name: &str,
    builder: impl Fit<F, i8>,
    deviation: ColumnDeviation,
    eps_for: fn(usize) -> F,
) {
    let fit_time = |(rows, columns)| {
        let (x, y) = gaussians::<F>(rows, columns, deviation);
        min_times(3, [&|| _ = black_box(builder.fit(&x, &y, eps_for(columns)).unwrap())])[0]
    };
    for shapes in [
        [(100_000, 20), (1_000_000, 20), (10_000_000, 20)],
        [(100_000, 20), (100_000, 200), (100_000, 2_000)],
    ] {
        let times @ [small, medium, large] = shapes.map(fit_time);
        let factors = [medium / small, large / medium];
        println!("growth {name} {shapes:?}: {times:.3?} s, by {factors:.1?}");
    }
}

/// Runs `fit`, and prints the longest gap between two calls of the progress callback that it is
/// given.
pub fn print_progress_gap(name: &str, fit: impl FnOnce(Callback)) {
    let (longest_gap, fit_seconds) = longest_progress_gap(fit);
    let gap_ms = 1e3 * longest_gap;
    println!("progress {name}: silent for {gap_ms:.0} ms at most, in a fit of {fit_seconds:.2} s");
}
