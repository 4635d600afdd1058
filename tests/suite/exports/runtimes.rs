//! The real LightGBM, XGBoost and ONNX Runtime must give a model's labels and scores.
//!
//! `tests/fixtures/exports` holds the exported files and the runtimes' results. Each test checks
//! that the export still writes the same file, and that the results match the model. With
//! `WRITE_EXPORTS=1` the tests write the files instead, for that folder's `make_results.py` to score.

use std::fmt::Display;

use ndarray::{Array2, array};
use rand::seq::IndexedRandom;
use robust_linear::{
    AnyModel, Condition, Label, Result, RobustLinear, RobustPiecewise, RobustTrees, Rule,
};
use serde_json::{Value, json};

use super::{
    CELLS, ENCODED_THRESHOLDS, NAMES, TOLERANCES, combinations, pipeline, random_rules, schema,
    to_array,
};
use crate::support::rng;

const FOLDER: &str = "tests/fixtures/exports";

/// Checks the `[LightGBM, XGBoost, ONNX]` files of the case `name` against `model`. `records` are
/// the file's input, with a header, and `x` holds the same rows as `model` takes them.
fn check<L: Label + Display>(
    name: &str,
    files: [Option<Vec<u8>>; 3],
    records: &[Vec<String>],
    (model, x): (&AnyModel<f64, L>, &Array2<f64>),
) {
    let mut table = csv::Writer::from_writer(Vec::new());
    records.iter().for_each(|record| table.write_record(record).unwrap());
    let is_writing = std::env::var_os("WRITE_EXPORTS").is_some();
    let write_or_compare = |extension: &str, content: &[u8]| {
        let path = format!("{FOLDER}/{name}.{extension}");
        if is_writing {
            std::fs::write(&path, content).unwrap();
        }
        assert!(
            std::fs::read(&path).unwrap() == content,
            "{path} is out of date; run make_results.py"
        );
    };
    write_or_compare("csv", &table.into_inner().unwrap());

    let (labels, scores) = (model.predict(x).unwrap(), model.scores(x).unwrap());
    assert!(
        model.classes().iter().all(|class| labels.iter().any(|label| label == class)),
        "{name}"
    );
    let formats = [("txt", TOLERANCES[0]), ("json", TOLERANCES[1]), ("onnx", 1e-6)];
    for ((extension, tolerance), file) in formats.into_iter().zip(files) {
        let Some(file) = file else { continue };
        write_or_compare(extension, &file);
        if is_writing {
            continue;
        }
        let results = std::fs::read_to_string(format!("{FOLDER}/{name}.{extension}.out")).unwrap();
        assert_eq!(results.lines().count(), x.nrows());
        for ((line, label), scores) in results.lines().zip(&labels).zip(scores.outer_iter()) {
            let expected_label = match extension {
                "onnx" => label.to_string(),
                _ => u8::from(*label == model.classes()[1]).to_string(),
            };
            let expected = match (model, scores.to_vec()) {
                (AnyModel::Piecewise(_), scores) if scores.len() == 2 => {
                    vec![scores[1] - scores[0]]
                }
                (_, scores) if scores.len() == 2 => vec![scores[1]],
                (_, scores) => scores,
            };
            let words = Vec::from_iter(line.split(' '));
            let is_close = |(word, score): (&&str, &f64)| {
                (word.parse::<f64>().unwrap() - score).abs() <= tolerance
            };
            assert!(
                words[0].eq_ignore_ascii_case(&expected_label)
                    && words.len() == 1 + expected.len()
                    && words[1..].iter().zip(&expected).all(is_close),
                "{name}.{extension} gave {line}, instead of {expected_label} {expected:?}"
            );
        }
    }
}

/// The file of a tree format, or `None` if that format cannot hold the model.
fn tree_file(export: Result<String>) -> Option<Vec<u8>> {
    export
        .inspect_err(|error| assert!(error.to_string().contains("export it as ONNX")))
        .ok()
        .map(Into::into)
}

/// Checks a model on every row that has one of `values` in each column.
fn check_model<L: Label + Display + serde::Serialize>(
    name: &str,
    model: impl Into<AnyModel<f64, L>>,
    values: &[f32],
) {
    let model = model.into();
    let values = Vec::from_iter(values.iter().map(|&value| f64::from(value)));
    let rows = combinations(&vec![&values[..]; model.n_columns()]);
    let header = Vec::from_iter((0..model.n_columns()).map(|column| format!("x{column}")));
    let cells = rows.iter().map(|row| row.iter().map(|value| format!("{value:?}")).collect());
    let records = Vec::from_iter([header].into_iter().chain(cells));
    let files = [
        tree_file(model.to_lightgbm()),
        tree_file(model.to_xgboost()),
        Some(model.to_onnx().unwrap()),
    ];
    check(name, files, &records, (&model, &to_array(&rows)));
}

fn saved(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(format!("tests/fixtures/{name}.json")).unwrap()).unwrap()
}

fn load(file: Value) -> AnyModel<f64, String> {
    AnyModel::from_json(&file.to_string()).unwrap()
}

/// Neither 0.1 nor 0.7 is an `f32`. The first rounds up and the second down.
#[test]
fn trees_take_the_same_branches_on_and_beside_thresholds() {
    let rules = random_rules(&mut rng(1), 40, &[&[0.0, 0.1, 0.7][..]; 2]);
    let model = RobustTrees::from_rules(2, rules, -0.3, [false, true]).unwrap();
    let model = model.with_column_names(["x0", "x1"]).unwrap();
    let values = [f32::NAN, -0.5, 0.0, 0.1_f32.next_down(), 0.1, 0.7, 0.7_f32.next_up(), f32::MAX];
    check_model("trees", model, &values);
}

/// LightGBM and XGBoost predict class 0 at a score of 0.
#[test]
fn a_score_of_exactly_zero_is_positive() {
    let vote = |column| Rule::new([Condition::at_least(column, 0.5)], 0.1);
    let model = RobustTrees::from_rules(3, (0..3).map(vote), -0.2, [0, 1]).unwrap();
    assert_eq!(model.scores(&[1.0, 0.0, 1.0]).unwrap()[0], 0.0);
    check_model("trees-of-votes", model, &[0.0, 1.0]);
}

#[test]
fn models_of_earlier_releases_export() {
    let cases = [
        ("linear", "model-v1"),
        ("additive", "model-v2"),
        ("multiclass", "model-v2-multiclass"),
        ("piecewise", "model-v6"),
        ("one-vs-one-additive", "model-v2-pairwise-additive"),
    ];
    for (name, file) in cases {
        check_model(name, load(saved(file)), &[-2.0, 0.5, 3.0]);
    }
}

/// The first class has the most pieces, and the grid has ties between classes.
#[test]
fn a_piecewise_model_may_have_unequal_numbers_of_pieces() {
    let weights = array![[1.0, 0.0], [-1.0, 0.0], [0.5, 0.75], [0.0, 1.0], [0.0, -1.0], [0.0, 0.0]];
    let owners = [1.5, 1.5, 1.5, 2.5, 2.5, 3.5];
    let model = RobustPiecewise::from_weights(&weights, &[0.0, 0.0, 0.0, 0.0, 0.0, 1.0], &owners);
    check_model("piecewise-classes", model.unwrap(), &[-2.0, -1.0, 0.0, 0.5, 2.0]);
}

/// Each pair tests a column of its own, so the rows give every combination of wins, cycles included.
#[test]
fn one_vs_one_models_vote_and_break_ties_as_here() {
    let mut linear = saved("model-v2-pairwise-linear");
    let pair = |column: usize| json!({ "weights": Array2::<f64>::eye(3).row(column).to_vec(), "intercept": -0.5, "report": null });
    linear["pairs"] = (0..3).map(pair).collect();
    check_model("one-vs-one-linear", load(linear), &[0.0, 0.5, 2.0]);

    let mut trees = saved("model-v7-pairwise");
    let pair = |column: usize| {
        let mut pair = trees["pairs"][0].clone();
        pair["trees"][0]["splits"][0]["column"] = column.into();
        pair
    };
    (trees["pairs"], trees["classes"]) = ((0..3).map(pair).collect(), json!(["a", "b", "c"]));
    check_model("one-vs-one-trees", load(trees), &[f32::NAN, 0.0, 2.0]);
}

#[test]
fn pipelines_take_the_original_data_frame() {
    let rng = &mut rng(2);
    let records =
        Vec::from_iter((0..60).map(|_| CELLS.map(|cells| *cells.choose(rng).unwrap()).to_vec()));
    let x = schema().encode(NAMES, &records).unwrap().x;
    let trees =
        RobustTrees::from_rules(13, random_rules(rng, 40, &ENCODED_THRESHOLDS), 0.0, [0, 1])
            .unwrap();
    let median = {
        let mut scores = trees.scores(&x).unwrap().to_vec();
        scores.sort_by(f64::total_cmp);
        scores[30]
    };
    let trees = trees.with_intercept(0.001 - median).unwrap();
    let weights = [0.01, 0.3, -0.7, 0.2, 0.9, -0.4, 0.6, -0.5, 0.1, -0.2, 0.35, 0.45, -0.15];
    let linear = RobustLinear::from_weights(&weights, -0.6, [0, 1]).unwrap();

    let with_header = [NAMES.to_vec()].into_iter().chain(records.clone());
    let table =
        Vec::from_iter(with_header.map(|record| record.into_iter().map(String::from).collect()));
    for (name, model) in
        [("pipeline-trees", AnyModel::from(trees)), ("pipeline-linear", linear.into())]
    {
        let pipeline = pipeline(schema(), model.clone(), &records);
        let files = [
            tree_file(pipeline.to_lightgbm()),
            tree_file(pipeline.to_xgboost()),
            Some(pipeline.to_onnx().unwrap()),
        ];
        check(name, files, &table, (&model, &x));
    }
}
