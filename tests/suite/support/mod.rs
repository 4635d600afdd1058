//! Data generators, reference implementations and assertions that the integration tests share. Test
//! files import from this module, and never from each other.

pub mod additive_reference;
pub mod attack_space;
pub mod awkward;
pub mod boosters;
pub mod exact;
mod methods;
pub mod threats;

pub use methods::{ALL_METHODS, LOSS_MINIMISERS, MULTICLASS_METHODS, Method, NON_BASELINE_METHODS};

use ndarray::{Array1, Array2};
use proptest::test_runner::{Config, RngSeed};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use robust_linear::{
    AnyModel, Float, Label, Lp, Result, RobustAdditive, RobustLinear, RobustTrees,
};

/// The largest difference allowed between a result and its brute-force reference value.
pub const TOLERANCE: f64 = 1e-8;

pub type Rng = Xoshiro256PlusPlus;
pub type Model = RobustLinear<f64, i8>;

pub fn rng(seed: u64) -> Rng {
    Rng::seed_from_u64(seed)
}

pub fn normal(rng: &mut Rng) -> f64 {
    rng.sample(rand_distr::StandardNormal)
}

pub fn normals(rng: &mut Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| normal(rng)).collect()
}

pub fn dot<'a>(a: impl IntoIterator<Item = &'a f64>, b: impl IntoIterator<Item = &'a f64>) -> f64 {
    a.into_iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn lp(p: f64) -> Lp {
    Lp::new(p).unwrap()
}

/// Returns a proptest configuration that runs this many cases from a fixed seed.
pub fn seeded_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

/// The number of random cases to check against exact arithmetic. The environment variable
/// `ROUNDING_CASES` overrides the default.
pub fn n_rounding_cases() -> u64 {
    std::env::var("ROUNDING_CASES").map_or(2_000, |count| count.parse().unwrap())
}

/// The number of random cases to check against an enumeration of all perturbations.
pub fn n_enumerated_cases() -> u64 {
    n_rounding_cases() / 2
}

/// Generates a two-class table whose labels alternate between 1 and −1, starting with 1. Each value
/// is `draw_value(rng, label, column)`.
pub fn table(
    shape: (usize, usize),
    seed: u64,
    draw_value: impl Fn(&mut Rng, f64, usize) -> f64,
) -> (Array2<f64>, Array1<i8>) {
    let (mut rng, y) =
        (rng(seed), Array1::from_shape_fn(shape.0, |row| if row % 2 == 0 { 1 } else { -1 }));
    (
        Array2::from_shape_fn(shape, |(row, column)| {
            draw_value(&mut rng, f64::from(y[row]), column)
        }),
        y,
    )
}

/// Generates 40 linearly separable points: half within distance 1 of (2, 2), and half within
/// distance 1 of (−2, −2).
pub fn blobs() -> (Array2<f64>, Array1<i8>) {
    table((40, 2), 1, |rng, y, _| 2.0 * y + rng.random_range(-0.7..0.7))
}

/// Generates two overlapping Gaussian classes with labels `y = ±1`. Column `j` has mean
/// `y / (1 + j)` and variance 1, so later columns carry less signal.
pub fn overlapping(rows: usize, columns: usize, seed: u64) -> (Array2<f64>, Array1<i8>) {
    table((rows, columns), seed, |rng, y, column| y / (1.0 + column as f64) + normal(rng))
}

/// Generates isotropic Gaussian classes in the plane, with standard deviation `noise` and means
/// spaced evenly on a circle of radius 2.
pub fn ring(rows: usize, classes: usize, noise: f64, seed: u64) -> (Array2<f64>, Array1<usize>) {
    let mut rng = rng(seed);
    let y = Array1::from_shape_fn(rows, |row| row % classes);
    let x = Array2::from_shape_fn((rows, 2), |(row, column)| {
        let (sine, cosine) = (std::f64::consts::TAU * y[row] as f64 / classes as f64).sin_cos();
        2.0 * [cosine, sine][column] + noise * normal(&mut rng)
    });
    (x, y)
}

/// Generates a checkerboard: points uniform in squares of width 0.4, centred on a `side × side`
/// integer grid. The square at `(i, j)` has class `(i + j) % classes`. The best classifier has a
/// certified radius of at least 0.3 on every row.
pub fn checkerboard(
    rows: usize,
    side: usize,
    classes: usize,
    seed: u64,
) -> (Array2<f64>, Array1<usize>) {
    let mut rng = rng(seed);
    let cell = |row: usize| [row % side, row / side % side];
    let x = Array2::from_shape_fn((rows, 2), |(row, column)| {
        cell(row)[column] as f64 + rng.random_range(-0.2..0.2)
    });
    (x, (0..rows).map(|row| cell(row).iter().sum::<usize>() % classes).collect())
}

/// Returns a positive definite covariance matrix with correlations `0.6^|i − j|` and decreasing
/// variances.
pub fn correlated_covariance(columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((columns, columns), |(i, j)| {
        0.6_f64.powi(i.abs_diff(j) as i32) / (1.0 + 0.3 * i as f64) / (1.0 + 0.3 * j as f64)
    })
}

/// Returns a copy of the table with one more row at the end.
pub fn with_row(
    x: &Array2<f64>,
    y: &Array1<i8>,
    row: &[f64],
    label: i8,
) -> (Array2<f64>, Array1<i8>) {
    let mut x = x.clone();
    x.push_row(row.into()).unwrap();
    (x, y.iter().copied().chain([label]).collect())
}

/// Returns every number that a model's scores depend on, as one flat list.
pub fn parameters<F: Float, L: Label>(model: &AnyModel<F, L>) -> Vec<f64> {
    let linear =
        |model: &RobustLinear<F, L>| [model.weights().to_vec(), vec![model.intercept()]].concat();
    let additive = |model: &RobustAdditive<F, L>| {
        let mut numbers = vec![model.intercept()];
        for function in model.steps() {
            numbers.push(F::from(function.column()).unwrap());
            numbers.extend([function.thresholds(), function.values()].concat());
        }
        numbers
    };
    let trees = |model: &RobustTrees<F, L>| {
        let mut numbers = vec![model.intercept()];
        for rule in model.rules() {
            for condition in rule.conditions {
                // One number encodes both the column and whether a missing value is accepted.
                numbers
                    .push(F::from(2 * condition.column + usize::from(condition.missing)).unwrap());
                // Write infinite ends as ±1, so that callers can check that every number is finite.
                let ends = [condition.low, condition.high];
                numbers.extend(ends.map(|end| if end.is_infinite() { end.signum() } else { end }));
            }
            numbers.push(rule.value);
        }
        numbers
    };
    let numbers = match model {
        AnyModel::Trees(model) => trees(model),
        AnyModel::PairwiseTrees(model) => model.pairs().iter().flat_map(trees).collect(),
        AnyModel::Linear(model) => linear(model),
        AnyModel::Additive(model) => additive(model),
        AnyModel::Multiclass(model) => {
            model.weights().iter().chain(model.intercepts()).copied().collect()
        }
        AnyModel::Piecewise(model) => {
            model.weights().iter().chain(model.intercepts()).copied().collect()
        }
        AnyModel::PairwiseLinear(model) => model.pairs().iter().flat_map(linear).collect(),
        AnyModel::PairwiseAdditive(model) => model.pairs().iter().flat_map(additive).collect(),
        other => panic!("{other:?} has no list of parameters"),
    };
    numbers.into_iter().map(|number| number.to_f64().unwrap()).collect()
}

/// Returns the bit patterns of a model's parameters, to check that two models are identical.
pub fn parameter_bits<F: Float, L: Label>(model: &(impl Clone + Into<AnyModel<F, L>>)) -> Vec<u64> {
    parameters(&model.clone().into()).into_iter().map(f64::to_bits).collect()
}

/// Converts a dense table to CSR form: row offsets, column indices and non-zero values.
pub fn csr_parts<F: Float>(x: &Array2<F>) -> (Vec<i32>, Vec<i32>, Vec<F>) {
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in x.outer_iter() {
        for (column, &value) in (0..).zip(row).filter(|(_, value)| !value.is_zero()) {
            indices.push(column);
            values.push(value);
        }
        offsets.push(values.len() as i32);
    }
    (offsets, indices, values)
}

/// Returns the JSON expected from loading a saved model `file` and saving it again: the same
/// fields, with the current format version and defaults for the fields that were added later.
pub fn in_current_version(file: &str) -> serde_json::Value {
    let mut fields: serde_json::Value = file.parse().unwrap();
    // A calibrated model nests another saved model under `classifier`, so update each level.
    let mut next_model = Some(&mut fields);
    while let Some(object) = next_model {
        object["version"] = 9.into();
        if object.get("pairs").is_some() {
            // This sets `report` to null if it is absent, and otherwise leaves it unchanged.
            object["report"] = object["report"].take();
        }
        // A tree ensemble is saved under `sum`, or as an entry of `pairs`.
        object.get_mut("sum").into_iter().for_each(add_tree_defaults);
        let pairs = object.get_mut("pairs").and_then(|pairs| pairs.as_array_mut());
        pairs
            .into_iter()
            .flatten()
            .filter(|pair| pair.get("trees").is_some())
            .for_each(add_tree_defaults);
        next_model = object.get_mut("classifier");
    }
    fields
}

/// Adds the fields that older files of tree ensembles lack, with their default values.
fn add_tree_defaults(ensemble: &mut serde_json::Value) {
    let add = |object: &mut serde_json::Value, field: &str, default: &str| {
        object.as_object_mut().unwrap().entry(field).or_insert(default.parse().unwrap());
    };
    add(ensemble, "categories", "[]");
    add(ensemble, "score_error", "null");
    add(ensemble, "search_budget", "null");
    for tree in ensemble["trees"].as_array_mut().unwrap() {
        tree["splits"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|split| add(split, "changes_at", "[]"));
    }
}

/// Asserts that `result` is an error whose message contains `expected_text`.
#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T>, expected_text: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected_text), "{message:?} lacks {expected_text:?}");
}
