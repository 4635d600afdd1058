//! Time and memory of piecewise-linear models. A *piece* is one linear score of such a model, and
//! the data has one Gaussian cluster for each piece. Name some parts to run only those:
//! `cargo bench --bench piecewise -- growth row`.

mod support;

use std::hint::black_box;

use ndarray::Array1;
use robust_linear::RobustPiecewise;
use support::{clusters, min_times, run_chosen};

const EPS: f32 = 0.3;
/// The standard deviations of the cluster centres, and of the rows around their centres.
const CENTRE_AND_ROW_STD: [f32; 2] = [1.0, 0.7];

/// The labels 0, 1, 0, 1 and so on, for clusters or for rows.
fn alternating(count: usize) -> Array1<usize> {
    Array1::from_shape_fn(count, |index| index % 2)
}

/// Measures how time and memory grow with the numbers of rows and pieces.
fn growth() {
    const COLUMNS: usize = 32;
    // Smallest first, because the process's peak memory never falls.
    for (rows, pieces) in
        [(20_000, 100), (20_000, 1000), (200_000, 100), (200_000, 1000), (2_000_000, 1000)]
    {
        let ([_, x], y) =
            (clusters((rows, COLUMNS), pieces, CENTRE_AND_ROW_STD), alternating(rows));
        // The builder takes the number of pieces for each of the two classes.
        let builder = RobustPiecewise::builder().pieces(pieces / 2);
        let model = builder.fit(&x, &y, EPS).unwrap();
        let [fit, certify] = min_times(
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

/// Times each operation per row, for a model that predicts the class of the nearest cluster centre.
fn time_per_row() {
    const ROWS: usize = 200;
    for (columns, pieces) in [(16, 8), (16, 512), (784, 128), (384, 1232)] {
        let ([centres, x], y) =
            (clusters((ROWS, columns), pieces, CENTRE_AND_ROW_STD), alternating(ROWS));
        let model = RobustPiecewise::from_prototypes(&centres, &alternating(pieces)).unwrap();
        let predict = || x.outer_iter().for_each(|row| _ = black_box(model.predict(&row)));
        let certify = || x.outer_iter().for_each(|row| _ = black_box(model.certified_radius(&row)));
        // The first pass is timed separately, because it fills the cache of distances between
        // pieces.
        let [first_certify] = min_times(1, [&certify]);
        let [predict, certify] = min_times(5, [&predict, &certify]);
        let [attack, evade] = min_times(
            1,
            [&|| _ = black_box(model.attack(&x, &y, EPS)), &|| {
                _ = black_box(model.cheapest_evasion(&x))
            }],
        );
        let [first_certify, predict, certify, attack, evade] =
            [first_certify, predict, certify, attack, evade].map(|time| 1e6 * time / ROWS as f64);
        println!(
            "row, {pieces} pieces of {columns} columns: {predict:.1} µs to predict, {certify:.1} µs to \
             certify ({first_certify:.0} over the first {ROWS}), {attack:.0} µs to attack and {evade:.0} µs to evade"
        );
    }
}

fn main() {
    run_chosen(&[("growth", growth), ("row", time_per_row)]);
}
