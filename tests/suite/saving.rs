//! Saving and loading models: round trips, files in every earlier format version, and corrupt
//! files.
//!
//! The files are in `tests/fixtures`, and expected scores and radii follow from the parameters in
//! them. A list of `(from, to, expected_text)` gives text replacements that corrupt a file, each
//! with part of the error message that it must cause.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2, array};

use robust_linear::{
    AnyModel, Calibrated, Error, Float, Lp, Mahalanobis, Pairwise, Result, RobustAdditive,
    RobustLinear, RobustMulticlass, RobustPiecewise, RobustTrees, StopReason, Threat,
};
use serde_json::Value;

use crate::support::{
    NON_BASELINE_METHODS, assert_refused, correlated_covariance, in_current_version, lp, normals,
    overlapping, parameter_bits, rng,
};

const VERSION_1: &str = include_str!("../fixtures/model-v1.json");
const VERSION_2: &str = include_str!("../fixtures/model-v2.json");
const PAIRWISE_LINEAR: &str = include_str!("../fixtures/model-v2-pairwise-linear.json");
const PIECEWISE: &str = include_str!("../fixtures/model-v6.json");
const TREES: &str = include_str!("../fixtures/model-v7.json");
const PAIRWISE_TREES: &str = include_str!("../fixtures/model-v7-pairwise.json");

/// A saved file of each kind of model, with the name of the type that loads it.
const FILES: [(&str, &str); 8] = [
    (VERSION_1, "RobustLinear"),
    (VERSION_2, "RobustAdditive"),
    (include_str!("../fixtures/model-v2-multiclass.json"), "RobustMulticlass"),
    (PAIRWISE_LINEAR, "Pairwise<RobustLinear>"),
    (include_str!("../fixtures/model-v2-pairwise-additive.json"), "Pairwise<RobustAdditive>"),
    (PIECEWISE, "RobustPiecewise"),
    (TREES, "RobustTrees"),
    (PAIRWISE_TREES, "Pairwise<RobustTrees>"),
];

const VERSION_3: &str = include_str!("../fixtures/model-v3.json");
const VERSION_4: &str = include_str!("../fixtures/model-v4.json");
const VERSION_5: &str = include_str!("../fixtures/model-v5.json");
const VERSION_9: &str = include_str!("../fixtures/model-v9.json");

fn all_files() -> impl Iterator<Item = &'static str> {
    FILES.into_iter().map(|(file, _)| file).chain([VERSION_3, VERSION_4, VERSION_5, VERSION_9])
}

fn load_any(json: &str) -> Result<AnyModel<f64, String>> {
    AnyModel::from_json(json)
}

/// Loads `json` as the model type at index `kind` of `FILES`.
fn load_kind(kind: usize, json: &str) -> Result<AnyModel<f64, String>> {
    match kind {
        0 => RobustLinear::from_json(json).map(AnyModel::Linear),
        1 => RobustAdditive::from_json(json).map(AnyModel::Additive),
        2 => RobustMulticlass::from_json(json).map(AnyModel::Multiclass),
        3 => Pairwise::from_json(json).map(AnyModel::PairwiseLinear),
        4 => Pairwise::from_json(json).map(AnyModel::PairwiseAdditive),
        5 => RobustPiecewise::from_json(json).map(AnyModel::Piecewise),
        6 => RobustTrees::from_json(json).map(AnyModel::Trees),
        _ => Pairwise::from_json(json).map(AnyModel::PairwiseTrees),
    }
}

fn reloaded<F: Float>(model: &AnyModel<F, i8>) -> AnyModel<F, i8> {
    AnyModel::from_json(&model.to_json().unwrap()).unwrap()
}

#[test]
fn every_file_loads_as_any_model_and_round_trips() {
    for file in all_files() {
        let fields: Value = file.parse().unwrap();
        // A `Value` sorts its keys, so loading from it checks that the `model` field, which names
        // the kind of model, may come after fields whose meaning depends on the kind.
        for model in [load_any(file).unwrap(), serde_json::from_value(fields.clone()).unwrap()] {
            assert_eq!(
                model.to_json().unwrap().parse::<Value>().unwrap(),
                in_current_version(file)
            );
        }
    }
    let calibrated = Calibrated::<AnyModel<f64, String>>::from_json(VERSION_4).unwrap();
    assert!(matches!(calibrated.model(), AnyModel::Linear(_)));
    assert_refused(load_any(&VERSION_2.replace("additive", "forest")), "lacks: \"forest\"");
    assert_refused(load_any(&VERSION_2.replace("f64", "f32")), "holds f32 weights");
}

#[test]
fn each_kind_loads_as_its_own_type_and_as_no_other() {
    for (kind, (file, name)) in FILES.into_iter().enumerate() {
        assert_eq!(load_kind(kind, file).unwrap().to_json(), load_any(file).unwrap().to_json());
        for other in (0..FILES.len()).filter(|&other| other != kind) {
            assert_refused(load_kind(other, file), &format!("load it with `{name}`"));
        }
    }
}

#[test]
fn the_overall_report_of_a_pairwise_model_loads() {
    let model = load_any(VERSION_5).unwrap();
    let report = model.report().unwrap();
    assert_eq!((report.eps, report.clean_error, report.robust_error), (0.5, 0.125, 0.25));
    assert_eq!(load_any(VERSION_9).unwrap().report(), None);
}

/// Binary formats store a struct as a list of values without field names. A JSON array imitates
/// that here. Such a list ends with a report only from version 5 on, and must load either way.
#[test]
fn a_pairwise_file_without_field_names_has_a_report_only_from_version_5() {
    let names =
        ["format", "version", "model", "float", "classes", "columns", "pairs", "threat", "report"];
    let without_names = |fields: &Value| {
        Value::from_iter(names.iter().filter_map(|&name| fields.get(name).cloned()))
    };
    serde_json::from_value::<Pairwise<RobustTrees<f64, String>>>(without_names(
        &PAIRWISE_TREES.parse().unwrap(),
    ))
    .unwrap();
    for file in [PAIRWISE_LINEAR, VERSION_5, VERSION_9] {
        let fields: Value = file.parse().unwrap();
        let model: Pairwise<RobustLinear<f64, String>> =
            serde_json::from_value(without_names(&fields)).unwrap();
        assert_eq!(model.to_json().unwrap().parse::<Value>().unwrap(), in_current_version(file));
    }
}

#[test]
fn every_kind_round_trips_through_a_binary_format() {
    for file in all_files() {
        let model = load_any(file).unwrap();
        let loaded: AnyModel<f64, String> =
            postcard::from_bytes(&postcard::to_allocvec(&model).unwrap()).unwrap();
        assert_eq!(loaded.to_json(), model.to_json());
    }
}

#[test]
fn deeply_nested_calibrations_hit_the_recursion_limit() {
    let (opening, _) = VERSION_4.split_once("\"classifier\":").unwrap();
    let nested = |depth: usize| {
        format!("{opening}\"classifier\":").repeat(depth) + VERSION_1 + &"}".repeat(depth)
    };
    assert_eq!(load_any(&nested(3)).unwrap().n_columns(), 3);
    assert_refused(load_any(&nested(10_000)), "recursion limit");
}

#[test]
fn a_piecewise_file_gives_known_results_and_is_validated() {
    let (file, x) = (PIECEWISE, array![[0.0, 1.5, 0.0], [3.0, 0.0, 0.0], [0.0, 3.0, 0.0]]);
    let model = load_any(file).unwrap();
    assert_eq!(model.predict(&x).unwrap().to_vec(), ["ham", "spam", "spam"]);
    assert_relative_eq!(
        model.certified_radius(&x).unwrap(),
        array![0.5, 2.0, 1.0],
        epsilon = 1e-12
    );
    assert_eq!(model.report().unwrap().stop, StopReason::Completed);
    for (from, to, expected_text) in [
        ("[1, 2]", "[3]", "expected 2 counts of pieces"),
        ("[1, 2]", "[3, 0]", "a class's pieces"),
        ("[1, 2]", "[2, 2]", "expected 4 rows of weights"),
        ("[1, 2]", "[1, 5000]", "4096"),
        ("[0.0, -1.0, -1.0]", "[0.0, -1.0]", "expected 3 intercepts"),
        ("\"version\": 6", "\"version\": 3", "has no piecewise-linear models"),
    ] {
        assert_refused(load_any(&file.replace(from, to)), expected_text);
    }
}

#[test]
fn a_tree_file_gives_known_results_and_is_validated() {
    let nan = f64::NAN;
    let x =
        array![[5.0, 0.0, 0.0], [0.0, 1.0, 0.0], [nan, nan, 0.0], [0.0, 0.0, nan], [0.0, 9.0, 0.0]];
    let (file, model) = (TREES, RobustTrees::<f64, String>::from_json(TREES).unwrap());
    assert_eq!(model.scores(&x).unwrap(), array![1.5, -0.5, 0.5, 0.25, 0.5]);
    let radii = model.certified_radius(&x).unwrap();
    assert_relative_eq!(
        radii,
        array![1.0, 2.0, f64::INFINITY, f64::INFINITY, 2.0],
        epsilon = 1e-12
    );
    assert!(model.to_string().ends_with("if age is missing"));
    for (from, to, expected_text) in [
        ("\"low\": 1, \"high\": 2 },", "\"low\": 0, \"high\": 2 },", "a later split"),
        ("\"low\": 3", "\"low\": 2", "no other parent"),
        ("\"low\": 1, \"high\": 2 },", "\"low\": 1, \"high\": 3 },", "the child of another"),
        ("\"low\": 5", "\"low\": 6", "a leaf"),
        ("[0.75, 0.0]", "[]", "number of leaves"),
        ("\"column\": 2", "\"column\": 3", "number of columns, but is 3"),
        ("\"high_if\": \"any_number\", ", "", "missing field `high_if`"),
        (", \"age\"", "", "expected 3 names"),
        ("\"version\": 7", "\"version\": 6", "has no tree ensemble models"),
    ] {
        assert_refused(load_any(&file.replacen(from, to, 1)), expected_text);
    }
}

#[test]
fn a_tree_file_with_categorical_columns_gives_known_results_and_is_validated() {
    let file = include_str!("../fixtures/model-v7-categories.json");
    let model = RobustTrees::<f64, String>::from_json(file).unwrap();
    let x = array![[20.0, 3.0], [20.0, 2.0], [0.0, 1.0]];
    assert_eq!(model.scores(&x).unwrap(), array![1.5, -0.5, -0.0625]);
    // Changing the level (value) of the categorical column costs 4. The file's `score_error` bounds
    // the rounding error of a score. The last score is closer to 0 than that bound, so its radius
    // is 0.
    assert_eq!(model.certified_radius(&x).unwrap(), array![4.0, 4.0, 0.0]);
    assert!(model.to_string().ends_with(r#"if channel in {"mail", "web"} and amount ≥ 10"#));
    let parsed = |json: &str| serde_json::from_str::<serde_json::Value>(json).unwrap();
    assert_eq!(parsed(&model.to_json().unwrap()), in_current_version(file));
    for (from, to, expected_text) in [
        ("[2.0, 3.0,", "[3.0, 2.0,", "must rise"),
        ("1, \"levels", "2, \"levels", "number of columns, but is 2"),
        ("0.125", "-0.125", "score_error"),
    ] {
        assert_refused(load_any(&file.replacen(from, to, 1)), expected_text);
    }
}

#[test]
fn three_class_files_give_known_results_and_are_validated() {
    let x = array![[0.0, 0.0, 0.0], [3.0, 0.0, 0.0], [0.0, 3.0, 0.0]];
    for (kind, radii) in
        [(2, [1.0, 4.0 / 3.0, 5.0 / 3.0]), (3, [1.0, 2.0, 2.0]), (4, [1.0, 2.0, 0.0])]
    {
        let model = load_kind(kind, FILES[kind].0).unwrap();
        // In the one-vs-one additive model, each class wins one comparison on the third row, and
        // the tie goes to the last class.
        assert_eq!(model.predict(&x).unwrap().to_vec(), ["ham", "phish", "spam"]);
        assert_relative_eq!(
            model.certified_radius(&x).unwrap(),
            Array1::from_iter(radii),
            max_relative = 1e-12
        );
    }
    for (kind, from, to, expected_text) in [
        (2, "[1.0, 0.0, 0.5]", "[1.0, 0.0]", "2 weights for 3 columns"),
        (2, "\"phish\", ", "", "expected 2 rows of weights"),
        (3, "\"phish\", ", "", "expected 1 pairs, found 3"),
        (3, "\"phish\"", "\"ham\"", "distinct labels"),
        (4, "[1.0, 1.0]", "[0.0, 1.0]", "unequal class budgets"),
    ] {
        assert_refused(load_kind(kind, &FILES[kind].0.replacen(from, to, 1)), expected_text);
    }
}

fn load_linear(json: &str) -> Result<RobustLinear<f64, String>> {
    RobustLinear::from_json(json)
}

fn load_additive(json: &str) -> Result<RobustAdditive<f64, String>> {
    RobustAdditive::from_json(json)
}

#[test]
fn integer_and_one_hot_constraints_are_saved_by_every_kind() {
    let model = load_linear(VERSION_3).unwrap();
    assert_eq!(model.to_json().unwrap().parse::<Value>().unwrap(), in_current_version(VERSION_3));
    // The margin is 4.5. Switching the one-hot group to another level costs 1 and lowers the margin
    // by 3. Lowering the integer column by 2 costs 2 and removes the rest.
    let x = array![[3.0, 1.0, 0.0]];
    assert_eq!(model.certified_radius(&x).unwrap()[0], 3.0);
    assert_refused(load_linear(&VERSION_3.replace("\"version\": 3", "\"version\": 99")), "upgrade");

    for (kind, (file, _)) in FILES.into_iter().enumerate() {
        let constrained =
            load_kind(kind, file).unwrap().with_threat(model.threat().clone()).unwrap();
        let json = constrained.to_json().unwrap();
        assert_eq!(
            load_any(&json).unwrap().certified_radius(&x).unwrap(),
            constrained.certified_radius(&x).unwrap()
        );
    }
}

#[test]
fn a_calibrated_file_gives_known_results_and_is_validated() {
    type Filter = Calibrated<RobustLinear<f64, String>>;
    for filter in [Filter::from_json(VERSION_4).unwrap(), serde_json::from_str(VERSION_4).unwrap()]
    {
        assert_eq!(
            filter.to_json().unwrap().parse::<Value>().unwrap(),
            in_current_version(VERSION_4)
        );
        let probabilities = filter.probabilities(&array![[3.0, 0.0], [0.0, 1.0]]).unwrap();
        // The scores are 3 and −1. The link has a slope of 2 up to a score of 1 and of 0.5 above,
        // and the classes' offsets differ by −1.
        let logits = array![2.0_f64 + 0.5 * 2.0 - 1.0, -2.0 - 1.0];
        assert_relative_eq!(
            probabilities.column(1),
            (1.0 + (-logits).exp()).recip(),
            max_relative = 1e-14
        );
    }
    assert_refused(load_linear(VERSION_4), "load it with `Calibrated`");
    assert_refused(Filter::from_json(VERSION_1), "load it with `RobustLinear`");
    assert_refused(
        Calibrated::<RobustAdditive<f64, String>>::from_json(VERSION_4),
        "its model is linear",
    );
    for (from, to, expected_text) in [
        ("\"version\": 4", "\"version\": 3", "has no calibrated models"),
        ("[1.0],", "[],", "expected 1 slopes"),
        ("0.5]", "-0.5]", "rising function"),
        ("0.25, ", "", "expected 2 offsets"),
        ("f64", "f32", "holds f32 weights"),
    ] {
        assert_refused(Filter::from_json(&VERSION_4.replacen(from, to, 1)), expected_text);
    }
}

#[test]
fn a_version_2_additive_file_gives_known_results() {
    let model = load_additive(VERSION_2).unwrap();
    let x = array![[3.0, 1.0, 0.0], [1.0, 0.0, -2.0], [5.0, 0.0, 0.0]];
    assert_eq!(model.scores(&x).unwrap(), array![0.5, 0.75, -0.25]);
    // Only spam is attacked, by raising column 0 to 4 or lowering it below 0.5.
    let radii = model.certified_radius(&x).unwrap();
    assert_relative_eq!(radii, array![1.0, 0.5, f64::INFINITY], max_relative = 1e-12);
}

#[test]
fn corrupt_additive_files_are_rejected() {
    for (from, to, expected_text) in [
        ("\"version\": 2", "\"version\": 99", "upgrade"),
        ("\"version\": 2", "\"version\": 1", "has no additive models"),
        ("additive", "forest", "lacks: \"forest\""),
        ("\"column\": 2", "\"column\": 0", "increasing column"),
        ("\"column\": 2", "\"column\": 3", "below the number of columns"),
        ("0.5, 4.0", "4.0, 0.5", "above the one before"),
        ("1.5, ", "", "expected 3 values"),
    ] {
        assert_refused(load_additive(&VERSION_2.replacen(from, to, 1)), expected_text);
    }
}

#[test]
fn a_version_1_linear_file_gives_known_results() {
    let model = load_linear(VERSION_1).unwrap();
    assert_eq!(
        (model.weights().to_vec(), model.intercept(), model.report().unwrap().stop),
        (vec![0.5, -0.25, 0.1], -0.125, StopReason::Converged)
    );
    let x = array![[3.0, 1.0, 0.0], [0.0, 1.0, 0.0], [1.0, 0.0, 5.0]];
    assert_eq!(model.predict(&x).unwrap().to_vec(), ["spam", "ham", "spam"]);
    // Only spam is attacked, and only by lowering column 0, whose range ends at 0.
    assert_relative_eq!(
        model.certified_radius(&x).unwrap(),
        array![1.125, f64::INFINITY, f64::INFINITY],
        max_relative = 1e-12
    );
}

#[test]
fn models_round_trip_bit_for_bit() {
    fn check<F: Float>(columns: usize, threat: Threat) {
        let draw = |seed| {
            normals(&mut rng(seed), columns)
                .into_iter()
                .map(|value| F::from(value).unwrap())
                .collect::<Array1<F>>()
        };
        let model = RobustLinear::from_weights(&draw(0), -F::zero(), [3, 7])
            .unwrap()
            .with_threat(threat)
            .unwrap();
        let x = draw(1).mapv(F::abs).insert_axis(ndarray::Axis(0));
        let loaded = reloaded(&model.clone().into());
        assert_eq!(
            (parameter_bits(&loaded), loaded.classes(), loaded.certified_radius(&x)),
            (parameter_bits(&model), &[3, 7][..], model.certified_radius(&x))
        );
    }
    let mahalanobis_cases = [
        Mahalanobis::from_covariance(&correlated_covariance(4)),
        Mahalanobis::from_precision(&correlated_covariance(4)),
    ]
    .map(|norm| (4, norm.unwrap().into()));
    for (columns, threat) in [
        (1000, Threat::new(Lp::INFINITY).range(.., 0.0, f64::INFINITY)),
        (9, Threat::new(lp(1.3).conjugate()).freeze([1, 4])),
    ]
    .into_iter()
    .chain(mahalanobis_cases)
    {
        check::<f32>(columns, threat.clone());
        check::<f64>(columns, threat);
    }
}

#[test]
fn fitted_models_load_with_their_reports() {
    let (x, y) = overlapping(200, 3, 0);
    let x = x.mapv(|value| value as f32);
    for fitted in NON_BASELINE_METHODS.map(|method| method.fit(&x, &y, 0.1).unwrap()) {
        let loaded = reloaded(&fitted);
        assert_eq!(
            (parameter_bits(&loaded), loaded.report()),
            (parameter_bits(&fitted), fitted.report())
        );
    }
}

#[test]
fn corrupt_linear_files_are_rejected() {
    assert!(
        (0..VERSION_1.trim_end().len()).all(|length| load_linear(&VERSION_1[..length]).is_err())
    );
    for (from, to, expected_text) in [
        ("\"version\": 1,", "\"version\": 2, \"new\": 0,", "version is 2"),
        ("robust-linear", "other", "its format is"),
        ("f64", "f32", "holds f32 weights"),
        ("0.5, ", "", "2 weights for 3 columns"),
        ("\"ham\"", "\"spam\"", "found 1"),
        ("[1]", "[3]", "column 3"),
        ("\"l_infinity\"", "{ \"lp\": 0.5 }", "p must be"),
        ("\"l_infinity\"", "{ \"precision\": [[1.0], []] }", "square"),
        ("0.2,", "1.2,", "impossible"),
        ("budgets", "budget", "unknown field"),
    ] {
        assert_refused(load_linear(&VERSION_1.replacen(from, to, 1)), expected_text);
    }
}

/// Each file is split at its JSON punctuation, and each token in turn is replaced by each of
/// several values.
#[test]
fn a_damaged_file_is_a_format_error_or_a_working_model() {
    let replacements =
        ["", "null", "0", "-1", "1e308", "5e-324", "18446744073709551615", "[]", "\"x\""];
    for file in all_files() {
        let tokens: Vec<&str> = file.split_inclusive([',', '[', ']', ':']).collect();
        let (mut n_refused, mut n_working) = (0, 0);
        for (index, replacement) in
            (0..tokens.len()).flat_map(|index| replacements.map(|replacement| (index, replacement)))
        {
            let (before, after) = (tokens[..index].concat(), tokens[index + 1..].concat());
            let separator = &tokens[index][tokens[index].len() - 1..];
            let damaged = [&before, replacement, separator, &after].concat();
            match load_any(&damaged) {
                Err(Error::Format { .. }) => n_refused += 1,
                Err(other) => panic!("{other:?} for {damaged}"),
                Ok(model) => n_working += usize::from(can_certify_a_row(&model)),
            }
        }
        // Without `n_working`, the test would pass if every file or every row were rejected.
        assert!(n_refused >= tokens.len() && n_working >= 25, "{n_refused}, {n_working}: {file}");
    }
}

/// Returns whether a model loaded from a damaged file can certify a row. Panics if the model does
/// not survive a round trip, or fails with an error that a changed parameter cannot explain.
fn can_certify_a_row(model: &AnyModel<f64, String>) -> bool {
    let saved_again = model.to_json().unwrap();
    assert_eq!(load_any(&saved_again).unwrap().to_json().unwrap(), saved_again);
    let row =
        Array2::from_shape_fn((1, model.n_columns().min(3)), |(_, column)| f64::from(column < 2));
    match model.certified_radius(&row) {
        Ok(radii) => {
            assert!(radii[0] >= 0.0 && model.classes().contains(&model.predict(&row).unwrap()[0]))
        }
        Err(Error::Overflow { .. } | Error::OutOfRange { .. } | Error::TwoLevels { .. }) => {
            return false;
        }
        Err(other) => panic!("{other:?} for {saved_again}"),
    }
    true
}

#[test]
fn an_f32_matrix_that_is_symmetric_only_to_its_own_precision_loads() {
    let norm = Mahalanobis::from_covariance(&array![[1.0_f32, 0.5], [0.500001, 1.0]]).unwrap();
    let model =
        RobustLinear::from_weights(&[1.0, -2.0], 0.5, [0, 1]).unwrap().with_threat(norm).unwrap();
    let loaded = RobustLinear::<f64, i8>::from_json(&model.to_json().unwrap()).unwrap();
    let x = array![[3.0, 0.1]];
    assert_eq!(loaded.certified_radius(&x), model.certified_radius(&x));
}

#[test]
fn a_label_loads_unchanged_or_not_at_all() {
    fn saved<L: robust_linear::Label + serde::Serialize>(classes: [L; 2]) -> String {
        RobustLinear::from_weights(&[1.0], 0.0, classes).unwrap().to_json().unwrap()
    }
    let huge = saved([0, (1_u64 << 53) + 1]);
    assert_refused(RobustLinear::<f64, f64>::from_json(&huge), "a label would change");
    assert!(serde_json::from_str::<RobustLinear<f64, f64>>(&huge).is_err());
    assert_refused(RobustLinear::<f64, f32>::from_json(&saved([0, -16_777_217])), "would change");
    assert_refused(
        RobustLinear::<f64, f32>::from_json(&saved([0.0, 0.123_456_789_012])),
        "would change",
    );

    assert_eq!(RobustLinear::<f64, u64>::from_json(&huge).unwrap().classes()[1], (1 << 53) + 1);
    assert_eq!(
        RobustLinear::<f64, f64>::from_json(&saved([-1, 7])).unwrap().classes(),
        &[-1.0, 7.0]
    );
    let tenths = saved([0.1_f32, 0.7]);
    assert_eq!(RobustLinear::<f64, f32>::from_json(&tenths).unwrap().classes(), &[0.1, 0.7]);
}

#[test]
fn a_format_that_leaves_out_nulls_loads() {
    let mut file: Value = VERSION_1.parse().unwrap();
    file["report"].as_object_mut().unwrap().remove("bandwidth");
    assert_eq!(load_linear(&file.to_string()).unwrap().report().unwrap().bandwidth, None);
    file.as_object_mut().unwrap().remove("report");
    assert_eq!(load_linear(&file.to_string()).unwrap().report(), None);
}
