//! Time and memory of tree ensembles. To run only certain benchmarks, name them:
//! `cargo bench --bench trees -- growth row`.

mod support;

use std::cell::OnceCell;
use std::hint::black_box;

use ndarray::{Array1, Array2, ArrayRef1, ArrayView1};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use robust_linear::{Explainer, RobustTrees};
use support::{min_times, run_chosen};

const COLUMNS: usize = 50;
const EPS: f32 = 0.02;

/// Standard normal columns. The label is the sign of a noisy sum of products of the first twelve.
fn interaction_data(rows: usize, seed: u64) -> (Array2<f32>, Array1<bool>) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut normal = || rng.sample::<f32, _>(StandardNormal);
    let x = Array2::from_shape_simple_fn((rows, COLUMNS), &mut normal);
    let signal = |row: ArrayView1<'_, f32>| {
        (0..6).map(|pair| (row[2 * pair] + 0.5) * row[2 * pair + 1]).sum::<f32>()
    };
    let y = x.outer_iter().map(|row| signal(row) + 0.3 * normal() > 0.0).collect();
    (x, y)
}

/// Measures how fit time and memory grow with the number of rows.
fn growth() {
    let (x_test, y_test) = interaction_data(10_000, 1);
    // Smallest first, because the process's peak memory never falls.
    for rows in [100_000, 300_000, 1_000_000] {
        let ((x, y), model) = (interaction_data(rows, 0), OnceCell::new());
        let [seconds] = min_times(1, [&|| _ = model.set(RobustTrees::fit(&x, &y, EPS).unwrap())]);
        let (model, peak) = (model.get().unwrap(), support::peak_memory().unwrap_or(f64::NAN));
        println!(
            "{rows}x{COLUMNS} f32: {seconds:.1} s to fit {} rules, with a clean error of {:.1}% and a \
             robust error of {:.1}%; peak {:.0} MB with the table's {:.0}",
            model.rules().len(),
            100.0 * model.robust_error(&x_test, &y_test, 0.0).unwrap(),
            100.0 * model.robust_error(&x_test, &y_test, EPS).unwrap(),
            peak / 1e6,
            4e-6 * x.len() as f64
        );
    }
}

/// Times each operation on a single row, for ensembles of several sizes.
fn row() {
    const ROWS: usize = 200;
    let ((x, y), (x_test, y_test)) = (interaction_data(30_000, 0), interaction_data(ROWS, 1));
    for max_rules in [30, 300, usize::MAX] {
        let model = RobustTrees::builder().max_rules(max_rules).fit(&x, &y, EPS).unwrap();
        // Without branch and bound, radii come from a fast bound that attacks each tree separately.
        let bound_only = model.with_search_budget(0);
        let explainer = Explainer::new(model.clone(), &x_test).unwrap();
        let each_row = |call: &dyn Fn(&ArrayRef1<f32>, &[bool])| {
            x_test.outer_iter().zip(&y_test).for_each(|(row, &label)| call(&row, &[label]))
        };
        let times = min_times(
            3,
            [
                &|| each_row(&|row, _| _ = black_box(model.predict(row))),
                &|| each_row(&|row, _| _ = black_box(bound_only.certified_radius(row))),
                &|| each_row(&|row, _| _ = black_box(model.certified_radius(row))),
                &|| each_row(&|row, _| _ = black_box(explainer.explain(row))),
                &|| each_row(&|row, label| _ = black_box(model.attack(row, label, EPS))),
                &|| each_row(&|row, _| _ = black_box(model.cheapest_evasion(row))),
            ],
        );
        let [predict, bound, certify, explain, attack, evade] =
            times.map(|time| 1e6 * time / ROWS as f64);
        println!(
            "row, {} rules: {predict:.1} µs to predict, {bound:.1} µs to bound the radius, \
             {certify:.0} µs to tighten it by branch and bound, \
             {explain:.0} µs to explain, {attack:.0} µs to attack and {evade:.0} µs to evade",
            model.rules().len()
        );
    }
}

fn main() {
    run_chosen(&[("growth", growth), ("row", row)]);
}
