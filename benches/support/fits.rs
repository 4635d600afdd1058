//! What a fit of any builder costs, on Gaussian pairs.

use std::hint::black_box;

use robust_linear::{Fit, Float};

use super::{Callback, gaussians, longest_silence, peak_memory, race};

/// Rows and columns.
type Shape = (usize, usize);
/// Each column's deviation, from its number.
pub type Deviation = fn(f64) -> f64;

pub fn print_memory<F: Float>(
    builder: impl Fit<F, i8>,
    (rows, columns): Shape,
    deviation: Deviation,
    eps: F,
) {
    let (x, y) = gaussians::<F>(rows, columns, deviation);
    black_box(builder.fit(&x, &y, eps).unwrap());
    let share = peak_memory().unwrap_or(f64::NAN) / (size_of::<F>() * x.len()) as f64;
    println!("memory: a fit of {rows}x{columns} peaks at {share:.2} times the data");
}

/// How the time grows with the rows, and then with the columns. `eps` takes the number of those.
pub fn print_growth<F: Float>(
    name: &str,
    builder: impl Fit<F, i8>,
    deviation: Deviation,
    eps: fn(usize) -> F,
) {
    let fit_time = |(rows, columns)| {
        let (x, y) = gaussians::<F>(rows, columns, deviation);
        race(3, [&|| _ = black_box(builder.fit(&x, &y, eps(columns)).unwrap())])[0]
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

pub fn print_silence(name: &str, fit: impl FnOnce(Callback)) {
    let (silence, whole) = longest_silence(fit);
    let silence = 1e3 * silence;
    println!("progress {name}: silent for {silence:.0} ms at most, in a fit of {whole:.2} s");
}
