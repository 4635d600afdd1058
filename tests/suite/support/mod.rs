//! What several test files share. They import from here, and never from each other.

pub mod awkward;
pub mod boosters;
pub mod cells;
pub mod exact;
mod methods;
pub mod threats;

pub use methods::{ESTIMATORS, MANY_CLASSES, METHODS, MINIMISERS, Method};

use ndarray::{Array1, Array2};
use proptest::test_runner::{Config, RngSeed};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use robust_linear::{
    AnyModel, Float, Label, Lp, Result, RobustAdditive, RobustLinear, RobustTrees,
};

/// How far a result may be from that of an enumeration.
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

pub fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

/// How many cases a search in exact arithmetic tries.
pub fn n_rounding_cases() -> u64 {
    std::env::var("ROUNDING_CASES").map_or(2_000, |count| count.parse().unwrap())
}

/// How many cases are compared with an enumeration of all moves.
pub fn n_enumerated_cases() -> u64 {
    n_rounding_cases() / 2
}

/// A table from `entry(rng, label, column)`, whose labels alternate from 1.
pub fn table(
    shape: (usize, usize),
    seed: u64,
    entry: impl Fn(&mut Rng, f64, usize) -> f64,
) -> (Array2<f64>, Array1<i8>) {
    let (mut rng, y) =
        (rng(seed), Array1::from_shape_fn(shape.0, |row| if row % 2 == 0 { 1 } else { -1 }));
    (Array2::from_shape_fn(shape, |(row, column)| entry(&mut rng, f64::from(y[row]), column)), y)
}

/// 40 points, half within 1 of (2, 2) and half within 1 of (−2, −2).
pub fn blobs() -> (Array2<f64>, Array1<i8>) {
    table((40, 2), 1, |rng, y, _| 2.0 * y + rng.random_range(-0.7..0.7))
}

/// Classes that overlap, with less signal in each further column.
pub fn overlapping(rows: usize, columns: usize, seed: u64) -> (Array2<f64>, Array1<i8>) {
    table((rows, columns), seed, |rng, y, column| y / (1.0 + column as f64) + normal(rng))
}

/// Round classes in the plane, with their means spread evenly on a circle of radius 2.
pub fn ring(rows: usize, classes: usize, noise: f64, seed: u64) -> (Array2<f64>, Array1<usize>) {
    let mut rng = rng(seed);
    let y = Array1::from_shape_fn(rows, |row| row % classes);
    let x = Array2::from_shape_fn((rows, 2), |(row, column)| {
        let (sine, cosine) = (std::f64::consts::TAU * y[row] as f64 / classes as f64).sin_cos();
        2.0 * [cosine, sine][column] + noise * normal(&mut rng)
    });
    (x, y)
}

/// Squares of side 0.4 about the points of a grid, whose classes alternate. The best model's radius
/// is at least 0.3 on every row.
pub fn board(rows: usize, side: usize, classes: usize, seed: u64) -> (Array2<f64>, Array1<usize>) {
    let mut rng = rng(seed);
    let cell = |row: usize| [row % side, row / side % side];
    let x = Array2::from_shape_fn((rows, 2), |(row, column)| {
        cell(row)[column] as f64 + rng.random_range(-0.2..0.2)
    });
    (x, (0..rows).map(|row| cell(row).iter().sum::<usize>() % classes).collect())
}

pub fn correlated(columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((columns, columns), |(i, j)| {
        0.6_f64.powi(i.abs_diff(j) as i32) / (1.0 + 0.3 * i as f64) / (1.0 + 0.3 * j as f64)
    })
}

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

/// Every number that a model's scores depend on.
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
            for test in rule.conditions {
                numbers.push(F::from(2 * test.column + usize::from(test.missing)).unwrap());
                let ends = [test.low, test.high];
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

pub fn bits<F: Float, L: Label>(model: &(impl Clone + Into<AnyModel<F, L>>)) -> Vec<u64> {
    parameters(&model.clone().into()).into_iter().map(f64::to_bits).collect()
}

/// Offsets, indices and values.
pub fn compress<F: Float>(x: &Array2<F>) -> (Vec<i32>, Vec<i32>, Vec<F>) {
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

/// What an older saved `file` becomes when it is loaded and saved again.
pub fn in_current_version(file: &str) -> serde_json::Value {
    let mut fields: serde_json::Value = file.parse().unwrap();
    let mut part = Some(&mut fields);
    while let Some(own) = part {
        own["version"] = 9.into();
        if own.get("pairs").is_some() {
            own["report"] = own["report"].take();
        }
        own.get_mut("sum").into_iter().for_each(add_defaults_of_trees);
        let pairs = own.get_mut("pairs").and_then(|pairs| pairs.as_array_mut());
        pairs
            .into_iter()
            .flatten()
            .filter(|pair| pair.get("trees").is_some())
            .for_each(add_defaults_of_trees);
        part = own.get_mut("classifier");
    }
    fields
}

fn add_defaults_of_trees(sum: &mut serde_json::Value) {
    let add = |object: &mut serde_json::Value, field: &str, default: &str| {
        object.as_object_mut().unwrap().entry(field).or_insert(default.parse().unwrap());
    };
    add(sum, "categories", "[]");
    add(sum, "score_error", "null");
    add(sum, "search_budget", "null");
    for tree in sum["trees"].as_array_mut().unwrap() {
        tree["splits"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|split| add(split, "changes_at", "[]"));
    }
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}
