//! Exports to LightGBM, XGBoost and ONNX.
//!
//! `runtimes` compares models with what the real runtimes made of their files. The other tests read
//! a file back with the importers, which `boosters` checks against the real libraries.

mod pipelines;
mod refusals;
mod round_trips;
mod runtimes;

use ndarray::Array2;
use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::pipeline::{Column, NamedThreat, Pipeline, Schema, Spelling};
use robust_linear::{AnyModel, Calibrated, Condition, Lp, RobustTrees, Rule};

use crate::support::Rng;

/// The largest errors of a score in LightGBM and in XGBoost, for scores of a few units.
const TOLERANCES: [f64; 2] = [1e-12, 2e-5];

/// Reads back a model's `[LightGBM file, XGBoost file]`.
fn read_back([lightgbm, xgboost]: [robust_linear::Result<String>; 2]) -> [RobustTrees<f64, i8>; 2] {
    [
        RobustTrees::from_lightgbm(lightgbm.unwrap(), [0, 1]).unwrap(),
        RobustTrees::from_xgboost(xgboost.unwrap(), [0, 1]).unwrap(),
    ]
}

/// Rules of up to four conditions of every form. `thresholds` lists the choices for each column.
fn random_rules(rng: &mut Rng, count: usize, thresholds: &[&[f64]]) -> Vec<Rule<f64>> {
    let condition = |rng: &mut Rng| {
        let column = rng.random_range(0..thresholds.len());
        let threshold = *thresholds[column].choose(rng).unwrap();
        let mut condition = match rng.random_range(0..12) {
            0 => Condition::missing(column),
            1 => Condition::at_least(column, f64::NEG_INFINITY),
            2..7 => Condition::at_least(column, threshold),
            _ => Condition::below(column, threshold),
        };
        condition.missing |= rng.random_bool(0.3);
        if rng.random_bool(0.1) {
            condition.gaps.push(threshold - 1.0..threshold - 0.25);
        }
        condition
    };
    let rule = |_| {
        let conditions = Vec::from_iter((0..rng.random_range(0..=4)).map(|_| condition(rng)));
        Rule::new(conditions, rng.random_range(-1.0..1.0))
    };
    (0..count).map(rule).collect()
}

/// Every way to take one item from each of the `lists`.
fn combinations<T: Clone>(lists: &[&[T]]) -> Vec<Vec<T>> {
    lists.iter().fold(vec![vec![]], |rows, list| {
        let extend = |row: &Vec<T>| {
            Vec::from_iter(list.iter().map(|item| [&row[..], std::slice::from_ref(item)].concat()))
        };
        rows.iter().flat_map(extend).collect()
    })
}

fn to_array(rows: &[Vec<f64>]) -> Array2<f64> {
    Array2::from_shape_fn((rows.len(), rows[0].len()), |(row, column)| rows[row][column])
}

/// The columns of [`schema`], and the cells of each that tests use.
const NAMES: [&str; 5] = ["age", "job", "net \"income\", €", "shop", "member"];
const CELLS: [&[&str]; 5] = [
    &["20", "40", "60", "", "-999"],
    &["cook", "a \"b\",\nc\\", "Clerk", "007", "", "?"],
    &["-1.5", "0.5", "2", ""],
    &["5411", "30", "7"],
    &["True", "False"],
];
/// Thresholds for each of the encoded columns of [`schema`].
const ENCODED_THRESHOLDS: [&[f64]; 13] = {
    let mut thresholds: [&[f64]; 13] = [&[0.5]; 13];
    (thresholds[0], thresholds[7]) = (&[30.0, 40.0, 50.0], &[0.0, 1.0]);
    thresholds
};

/// A schema with each kind of column that an export folds into the model.
fn schema() -> Schema {
    let columns = [
        Column::number(NAMES[0], 40.0).with_missing(),
        Column::categories(NAMES[1], CELLS[1][..4].iter().copied()).with_missing(),
        Column::number(NAMES[2], 0.5),
        Column::categories(NAMES[3], CELLS[3].iter().copied()),
        Column::categories(NAMES[4], CELLS[4].iter().copied()),
    ];
    Schema::new(columns, "label").unwrap().with_spelling(Spelling::default().missing(["-999"]))
}

/// A pipeline of `schema` and `model`. `records` are only for the calibration, which is not exported.
fn pipeline(
    schema: Schema,
    model: impl Into<AnyModel<f64, i8>>,
    records: &[Vec<&str>],
) -> Pipeline<i8> {
    let x = schema.encode(schema.columns().iter().map(Column::name), records).unwrap().x;
    let threat = NamedThreat::new(&schema, &x, Lp::INFINITY, 0.0).unwrap();
    let model = model.into().with_threat(threat).unwrap();
    let y = Vec::from_iter(model.classes().iter().copied().cycle().take(x.nrows()));
    Pipeline::new(schema, Calibrated::fit(model, &x, &y).unwrap(), 0.0, &x).unwrap()
}
