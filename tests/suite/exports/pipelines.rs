//! An exported pipeline must score a data frame as the pipeline scores its records.

use ndarray::Array2;
use robust_linear::pipeline::{Column, Pipeline, Schema};
use robust_linear::{Condition, RobustTrees, Rule};

use super::{
    CELLS, ENCODED_THRESHOLDS, NAMES, TOLERANCES, combinations, pipeline, random_rules, read_back,
    schema,
};
use crate::support::rng;

/// The `records` as a library gets them from pandas, given the levels in the `served` file.
fn data_frame<L: robust_linear::Label>(
    served: &RobustTrees<f64, L>,
    records: &[Vec<&str>],
) -> Array2<f64> {
    Array2::from_shape_fn((records.len(), served.n_columns()), |(row, column)| {
        match (served.categories(column), records[row][column]) {
            (Some(levels), cell) => {
                levels.iter().position(|level| level == cell).map_or(f64::NAN, |code| code as f64)
            }
            (None, "True") => 1.0,
            (None, "False") => 0.0,
            (None, cell) => cell.parse().unwrap_or(f64::NAN),
        }
    })
}

#[test]
fn random_rules_on_encoded_columns_keep_their_scores_on_every_record() {
    let records = combinations(&CELLS);
    let x = schema().encode(NAMES, &records).unwrap().x;
    for seed in 0..20 {
        let rules = random_rules(&mut rng(seed), 4 * seed as usize, &ENCODED_THRESHOLDS);
        let model = RobustTrees::from_rules(13, rules, 0.25, [0, 1]).unwrap();
        let expected = model.scores(&x).unwrap();
        let pipeline = pipeline(schema(), model, &records[..8]);
        for (served, tolerance) in
            read_back([pipeline.to_lightgbm(), pipeline.to_xgboost()]).iter().zip(TOLERANCES)
        {
            let found = served.scores(&data_frame(served, &records)).unwrap();
            assert!(found.abs_diff_eq(&expected, 3.0 * tolerance), "seed {seed}");
        }
    }
}

#[test]
fn names_stay_text_and_levels_are_numbered_as_pandas_numbers_them() {
    let model = RobustTrees::from_rules(13, [], 1.0, [0, 1]).unwrap();
    let pipeline = pipeline(schema(), model, &combinations(&CELLS)[..8]);
    let [lightgbm, xgboost] = read_back([pipeline.to_lightgbm(), pipeline.to_xgboost()]);
    assert_eq!(lightgbm.column_names().unwrap()[2], "net__income___€");
    assert_eq!(xgboost.column_names().unwrap(), NAMES);
    let jobs = ["007", "Clerk", "a \"b\",\nc\\", "cook"];
    assert_eq!(lightgbm.categories(1).unwrap(), jobs);
    assert_eq!(xgboost.categories(1).unwrap()[..5], [&jobs[..], &["?"]].concat());
    for served in [lightgbm, xgboost] {
        assert_eq!(served.categories(3).unwrap(), ["7", "30", "5411"]);
        assert_eq!(served.categories(4), None);
    }
}

/// pandas fails on a list of categories in which two entries are equal, as `1` and `1.0` are.
#[test]
fn lightgbm_lists_each_numeric_level_once_more_as_a_number() {
    let levels = ["042", "42", "-0.0", "0", "2.50", "1e3", "9007199254740993", "inf", "x"];
    let model =
        RobustTrees::from_rules(1, [Rule::new([Condition::below(0, 1.5)], 1.0)], 0.0, [0, 1]);
    let file = model.unwrap().with_categories(0, levels).unwrap().to_lightgbm().unwrap();
    assert!(file.ends_with("\"inf\", \"x\", 0, 1000, 2.5, 42, 9007199254740993]]\n"), "{file}");
    // The set has the codes of "042" and "42", and that of the number 42.
    assert!(file.contains(&format!("cat_threshold={}\n", 1 + 2 + (1 << 12))));
    let served = RobustTrees::<f64, _>::from_lightgbm(file, [0, 1]).unwrap();
    assert_eq!(served.categories(0).unwrap(), levels);
}

#[test]
fn a_marker_is_exported_as_the_training_records_spell_it() {
    let records = [["cook", "0"], ["Null", "1"], ["clerk", "0"], ["Null", "1"]];
    let schema = Schema::learn(["job", "label"], records, "label").unwrap();
    let model = RobustTrees::from_rules(3, [], 1.0, [0, 1]).unwrap();
    let pipeline = pipeline(schema, model, &[vec!["cook"], vec!["Null"]]);
    let [_, xgboost] = read_back([pipeline.to_lightgbm(), pipeline.to_xgboost()]);
    assert_eq!(xgboost.categories(0).unwrap(), ["clerk", "cook", "?", "Null"]);
}

#[test]
fn a_pipeline_of_category_codes_keeps_their_order() {
    let schema = Schema::new([Column::codes("size", ["small", "large"])], "label").unwrap();
    let model =
        RobustTrees::from_rules(1, [Rule::new([Condition::at_least(0, 0.5)], 2.0)], -1.0, [0, 1]);
    let model = model.unwrap().with_categories(0, ["small", "large"]).unwrap();
    let records = [vec!["small"], vec!["large"], vec![""]];
    let pipeline = pipeline(schema, model, &records);
    for served in read_back([pipeline.to_lightgbm(), pipeline.to_xgboost()]) {
        assert_eq!(served.categories(0).unwrap(), ["small", "large"]);
        assert_eq!(served.predict(&data_frame(&served, &records)).unwrap().to_vec(), [0, 1, 0]);
    }
}

#[test]
fn a_saved_pipeline_exports_the_same_files() {
    let model = RobustTrees::from_rules(
        13,
        random_rules(&mut rng(0), 30, &ENCODED_THRESHOLDS),
        0.1,
        [0, 1],
    );
    let original = pipeline(schema(), model.unwrap(), &combinations(&CELLS)[..8]);
    let loaded = Pipeline::<i8>::from_json(&original.to_json().unwrap()).unwrap();
    let files = |pipeline: &Pipeline<i8>| {
        (
            pipeline.to_lightgbm().unwrap(),
            pipeline.to_xgboost().unwrap(),
            pipeline.to_onnx().unwrap(),
        )
    };
    assert!(files(&loaded) == files(&original));
}
