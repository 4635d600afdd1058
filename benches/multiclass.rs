//! Time and memory of a multiclass linear model with many classes. Name parts to run only those:
//! `cargo bench --bench multiclass -- fit row`.

mod support;

use std::hint::black_box;

use ndarray::{Array1, Array2};
use robust_linear::RobustMulticlass;
use support::{clusters, min_times, run_chosen};

const COLUMNS: usize = 512;
/// The expected Euclidean length of a class's mean. The noise added to each row has a length of
/// about 1. Dividing either length by `√COLUMNS` gives a standard deviation per column.
const SIGNAL: f32 = 0.3;
const EPS: f32 = 0.02;

/// The class means, and the rows. Row `i` belongs to class `i % classes`.
fn classes_and_rows(rows: usize, classes: usize) -> [Array2<f32>; 2] {
    clusters((rows, COLUMNS), classes, [SIGNAL, 1.0].map(|length| length / (COLUMNS as f32).sqrt()))
}

/// Measures one large fit: its time, the longest gap between progress reports, and its peak memory.
fn fit() {
    let [_, x] = classes_and_rows(100_000, 1_000);
    let y = Array1::from_shape_fn(x.nrows(), |row| row % 1_000);
    let mut error = f64::NAN;
    let (longest_gap, fit_seconds) = support::longest_progress_gap(|callback| {
        let model = RobustMulticlass::builder().progress(callback).fit(&x, &y, EPS).unwrap();
        error = model.report().unwrap().robust_error;
    });
    let memory_per_data_byte = support::peak_memory().unwrap_or(f64::NAN) / (4 * x.len()) as f64;
    println!(
        "fit of 1000 classes on 100000x{COLUMNS} f32: {fit_seconds:.1} s, silent for {:.0} ms at most, peaks at \
         {memory_per_data_byte:.2} times the data, robust training error {error:.3}",
        1e3 * longest_gap
    );
}

/// Times scoring and certifying single rows. A model's first rows are timed separately, because
/// they fill its caches.
fn row() {
    const ROWS: usize = 200;
    for classes in [10, 1_000] {
        let [means, x] = classes_and_rows(ROWS, classes);
        let build_model =
            || RobustMulticlass::from_weights(&means, &vec![0.0; classes], 0..classes).unwrap();
        let certify = |model: &RobustMulticlass<_, _>| {
            x.outer_iter().for_each(|row| _ = black_box(model.certified_radius(&row)))
        };
        let (model, fresh_model) = (build_model(), build_model());
        let score = || x.outer_iter().for_each(|row| _ = black_box(model.scores(&row)));
        let [first_certify_time] = min_times(1, [&|| certify(&fresh_model)]);
        let [score_time, certify_time] = min_times(5, [&score, &|| certify(&model)]);
        let [first_certify_us, score_us, certify_us] =
            [first_certify_time, score_time, certify_time].map(|time| 1e6 * time / ROWS as f64);
        println!(
            "row, {classes} classes: {score_us:.1} µs to score and {certify_us:.1} µs to certify, or {first_certify_us:.1} µs \
             over a model's first {ROWS} rows"
        );
    }
}

fn main() {
    // The fit comes first, because the peak memory never falls.
    run_chosen(&[("fit", fit), ("row", row)]);
}
