//! How time and memory on sparse rows grow with the number of columns. To run only some of the
//! three benchmarks, name them: `cargo bench --bench sparse -- hashed ranges`.

mod support;

use std::hint::black_box;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::index::sample;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use robust_linear::{Csr, Lp, RobustLinear, Threat};
use support::{min_times, run_chosen};

type Model = RobustLinear<f64, bool>;

/// Rows of ones in random columns, with labels.
struct Table {
    columns: usize,
    offsets: Vec<usize>,
    indices: Vec<usize>,
    ones: Vec<f64>,
    y: Vec<bool>,
}

impl Table {
    /// Each row has `entries` nonzero columns. Three of them are drawn from a small set that
    /// indicates the row's class, or, in 10% of the rows, the other class. The rest are noise.
    fn new(rows: usize, columns: usize, entries: usize) -> Self {
        const INFORMATIVE: usize = 50;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let y: Vec<bool> = (0..rows).map(|row| row % 2 == 0).collect();
        let mut indices = Vec::new();
        for &label in &y {
            let start = indices.len();
            let class_offset = INFORMATIVE * usize::from(label != rng.random_bool(0.1));
            indices.extend(
                sample(&mut rng, INFORMATIVE, 3).into_iter().map(|column| class_offset + column),
            );
            indices.extend(
                sample(&mut rng, columns - 2 * INFORMATIVE, entries - 3)
                    .into_iter()
                    .map(|column| 2 * INFORMATIVE + column),
            );
            indices[start..].sort_unstable();
        }
        Self {
            columns,
            offsets: (0..=rows).map(|row| row * entries).collect(),
            ones: vec![1.0; indices.len()],
            indices,
            y,
        }
    }

    fn rows(&self) -> Csr<'_, f64> {
        Csr::new(self.columns, &self.offsets, &self.indices, &self.ones)
    }

    fn for_each_row(&self, call: impl Fn(&Csr<'_, f64>)) {
        for ends in self.offsets.windows(2) {
            let span = ends[0]..ends[1];
            call(&Csr::new(
                self.columns,
                &[0, span.len()],
                &self.indices[span.clone()],
                &self.ones[span],
            ));
        }
    }
}

/// Fits a few rows with very many columns, as feature hashing produces.
fn hashed() {
    for bits in [20, 23, 26] {
        let table = Table::new(1_000, 1 << bits, 20);
        let [seconds] = min_times(
            1,
            [&|| _ = black_box(RobustLinear::fit(&table.rows(), &table.y, 0.1).unwrap())],
        );
        let peak = support::peak_memory().unwrap_or(f64::NAN) / 1e6;
        println!(
            "fit of 1000 rows of 20 entries in 2^{bits} columns: {seconds:.3} s, peaks at {peak:.0} MB"
        );
    }
}

/// Compares the time to process one row, between models with a thousand and a million weights.
fn single_row() {
    const ROWS: usize = 1_000;
    let tables = [1_000, 1_000_000].map(|columns| Table::new(ROWS, columns, 30));
    let models = tables.each_ref().map(|table| {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let weights: Vec<f64> = (0..table.columns).map(|_| rng.sample(StandardNormal)).collect();
        RobustLinear::from_weights(&weights, 0.0, [false, true]).unwrap()
    });
    let compare = |name: &str, models: &[Model; 2], call: &dyn Fn(&Model, &Csr<'_, f64>)| {
        let run = |case: usize| tables[case].for_each_row(|row| call(&models[case], row));
        let [narrow_time, wide_time] =
            min_times(7, [&|| run(0), &|| run(1)]).map(|time| 1e6 * time / ROWS as f64);
        println!(
            "row, {name}: {narrow_time:.2} µs with 1000 weights and {wide_time:.2} µs with 1000000, {:.1} times",
            wide_time / narrow_time
        );
    };
    compare("predict", &models, &|model, row| _ = black_box(model.predict(row).unwrap()));
    for lp in [Lp::ONE, Lp::TWO, Lp::INFINITY] {
        let ranges = Threat::new(lp).range(.., 0.0, 1.0);
        for (constraints, threat) in [
            ("", lp.into()),
            (" with ranges", ranges.clone()),
            (" with integer changes", ranges.whole(..)),
        ] {
            let models =
                models.each_ref().map(|model| model.with_threat(Threat::clone(&threat)).unwrap());
            let certify = |model: &Model, row: &Csr<'_, f64>| {
                _ = black_box(model.certified_radius(row).unwrap())
            };
            compare(&format!("certify under {lp}{constraints}"), &models, &certify);
            if lp == Lp::ONE {
                let evade = |model: &Model, row: &Csr<'_, f64>| {
                    _ = black_box(model.cheapest_evasion(row).unwrap())
                };
                compare(&format!("evade under {lp}{constraints}"), &models, &evade);
            }
        }
    }
}

/// Compares fit times with and without constraining every column to `[0, 1]`.
fn ranges() {
    for (rows, columns) in [(5_000, 20_000), (200_000, 200_000)] {
        let table = Table::new(rows, columns, 30);
        let fit = |threat: Threat| {
            _ = black_box(
                RobustLinear::builder().threat(threat).fit(&table.rows(), &table.y, 0.1).unwrap(),
            )
        };
        let [without, with] = min_times(
            2,
            [&|| fit(Threat::default()), &|| fit(Threat::default().range(.., 0.0, 1.0))],
        );
        println!(
            "ℓ2 fit of {rows}x{columns}: {without:.3} s, and {:.2} times that with ranges",
            with / without
        );
    }
}

fn main() {
    // The hashed tables come first, because the peak memory never falls.
    run_chosen(&[("hashed", hashed), ("row", single_row), ("ranges", ranges)]);
}
