//! What several pieces for each class cost. Name some parts to run only those:
//! `cargo bench --bench piecewise -- growth row`.

mod support;

use std::hint::black_box;

use ndarray::{Array1, Array2};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use robust_linear::RobustPiecewise;
use support::{race, run_chosen};

const EPS: f32 = 0.3;

/// The centres of some clusters, whose two classes alternate, and rows about them with their
/// classes.
fn clusters(
    rows: usize,
    columns: usize,
    count: usize,
) -> (Array2<f32>, Array2<f32>, Array1<usize>) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut noise = || rng.sample::<f32, _>(StandardNormal);
    let centres = Array2::from_shape_simple_fn((count, columns), &mut noise);
    let x = Array2::from_shape_fn((rows, columns), |(row, column)| {
        centres[(row % count, column)] + 0.7 * noise()
    });
    (centres, x, Array1::from_shape_fn(rows, |row| row % 2))
}

fn growth() {
    const COLUMNS: usize = 32;
    // In the order of their memory, because the peak never falls.
    for (rows, pieces) in
        [(20_000, 100), (20_000, 1000), (200_000, 100), (200_000, 1000), (2_000_000, 1000)]
    {
        let (_, x, y) = clusters(rows, COLUMNS, pieces);
        let builder = RobustPiecewise::builder().pieces(pieces / 2);
        let model = builder.fit(&x, &y, EPS).unwrap();
        let [fit, certify] = race(
            2,
            [&|| _ = black_box(builder.fit(&x, &y, EPS)), &|| {
                _ = black_box(model.certified_radius(&x))
            }],
        );
        println!(
            "{rows}x{COLUMNS} f32, {} pieces: {fit:.2} s to fit and {certify:.3} s to certify, peak {:.0} MB \
             with the table's {:.0}",
            model.n_pieces(),
            support::peak_memory().unwrap_or(f64::NAN) / 1e6,
            4e-6 * x.len() as f64
        );
    }
}

fn row() {
    const ROWS: usize = 200;
    for (columns, pieces) in [(16, 8), (16, 512), (784, 128), (384, 1232)] {
        let (centres, x, y) = clusters(ROWS, columns, pieces);
        let owners = Array1::from_shape_fn(pieces, |piece| piece % 2);
        let model = RobustPiecewise::from_prototypes(&centres, &owners).unwrap();
        let predict = || x.outer_iter().for_each(|row| _ = black_box(model.predict(&row)));
        let certify = || x.outer_iter().for_each(|row| _ = black_box(model.certified_radius(&row)));
        let [first] = race(1, [&certify]);
        let [predict, certify] = race(5, [&predict, &certify]);
        let [attack, evade] = race(
            1,
            [&|| _ = black_box(model.attack(&x, &y, EPS)), &|| {
                _ = black_box(model.cheapest_evasion(&x))
            }],
        );
        let [first, predict, certify, attack, evade] =
            [first, predict, certify, attack, evade].map(|time| 1e6 * time / ROWS as f64);
        println!(
            "row, {pieces} pieces of {columns} columns: {predict:.1} µs to predict, {certify:.1} µs to \
             certify ({first:.0} over the first {ROWS}), {attack:.0} µs to attack and {evade:.0} µs to evade"
        );
    }
}

fn main() {
    run_chosen(&[("growth", growth), ("row", row)]);
}
