//! How the time and memory of additive models scale. Name some parts to run only those:
//! `cargo bench --bench additive -- memory growth row progress`.

mod support;

use std::hint::black_box;

use ndarray::Array2;
use robust_linear::{Csr, RobustAdditive, StepFunction};
use support::{gaussians, min_times, print_growth, print_memory, print_progress_gap, run_chosen};

/// An attack radius of a fifth of the class mean, which is `±1/√d` in each of the `d` columns.
fn eps_for(columns: usize) -> f32 {
    0.2 / (columns as f32).sqrt()
}

/// A noise level that is the same in every column.
fn unit_deviation(_column: f64) -> f64 {
    1.0
}

fn memory() {
    print_memory(RobustAdditive::builder(), (1_000_000, 100), unit_deviation, eps_for(100));
}

/// Measures fit time with equal noise in all columns, and with noise that grows column by column.
fn growth() {
    print_growth("even", RobustAdditive::builder(), unit_deviation, eps_for);
    print_growth("fading", RobustAdditive::builder(), f64::sqrt, eps_for);
}

/// Times prediction and certification of a single row, for models that use `in_use` of the columns.
fn row() {
    const CALLS: usize = 200;
    for (columns, in_use) in [(1_000, 30), (1_000, 1_000), (1_000_000, 30), (1_000_000, 100_000)] {
        let function = |index: usize| {
            let sign = if index.is_multiple_of(2) { 1.0 } else { -1.0 };
            StepFunction::new(index * (columns / in_use), [0.25, 0.5], [0.0, sign, 2.0 * sign])
                .unwrap()
        };
        let model =
            RobustAdditive::from_steps(columns, (0..in_use).map(function), 0.5, [0, 1]).unwrap();
        let indices: Vec<usize> = (0..30).map(|index| index * (columns / in_use)).collect();
        let sparse = Csr::new(columns, &[0, 30], &indices, &[1.0; 30]);
        let dense = Array2::<f64>::ones((1, columns));
        let repeat = |call: &dyn Fn()| (0..CALLS).for_each(|_| call());
        let times = min_times(
            5,
            [
                &|| repeat(&|| _ = black_box(model.predict(&sparse))),
                &|| repeat(&|| _ = black_box(model.certified_radius(&sparse))),
                &|| repeat(&|| _ = black_box(model.predict(&dense))),
                &|| repeat(&|| _ = black_box(dense.sum())),
            ],
        );
        let [predict, certify, predict_dense, read] = times.map(|time| 1e6 * time / CALLS as f64);
        println!(
            "row, {in_use} of {columns} columns in use: 30 entries take {predict:.2} µs to predict and \
             {certify:.2} µs to certify; a dense row {predict_dense:.2} µs to predict and {read:.2} µs to add up"
        );
    }
}

/// Measures the longest gap between progress callbacks in large fits.
fn progress() {
    for (rows, columns) in [(10_000_000, 20), (100_000, 2_000)] {
        let (x, y) = gaussians::<f32>(rows, columns, unit_deviation);
        print_progress_gap(&format!("{rows}x{columns}"), |callback| {
            let builder = RobustAdditive::builder().progress(callback);
            black_box(builder.fit(&x, &y, eps_for(columns)).unwrap());
        });
    }
}

fn main() {
    // Memory comes first, because the process's peak memory never falls.
    run_chosen(&[("memory", memory), ("growth", growth), ("row", row), ("progress", progress)]);
}
