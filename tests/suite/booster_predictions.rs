//! Imported LightGBM, XGBoost and scikit-learn models must predict what the original library
//! predicts when it serves them, in cases where the model file is easy to misread.
//!
//! `tests/fixtures/boosters/make_served.py` wrote the fixtures. The tests of the `audit_csv`
//! example cover the fixtures that are not used here.

use ndarray::{Array1, Array2};
use robust_linear::{Finding, Importer, RobustTrees, TreeArrays};

use crate::support::assert_refused;
use crate::support::boosters::{bytes, load, rows, text};

/// Reads a numeric CSV fixture of 60 rows. Returns the rows and the original library's predictions,
/// which are in the last column.
fn rows_and_predictions(name: &str) -> (Array2<f64>, Array1<bool>) {
    let csv = text(&format!("served/{name}.csv"));
    let cells = csv.lines().skip(1).flat_map(|line| line.split(','));
    let values = Vec::from_iter(cells.map(|cell| cell.parse::<f64>().unwrap()));
    let table = Array2::from_shape_vec((60, values.len() / 60), values).unwrap();
    let (x, y) = table.view().split_at(ndarray::Axis(1), table.ncols() - 1);
    (x.to_owned(), y.column(0).mapv(|label| label == 1.0))
}

#[test]
fn an_imported_xgboost_classifier_matches_its_predictions() {
    // One model uses the `binary:logitraw` objective, and the other uses −999 as the marker for
    // missing values.
    for name in ["logitraw", "missing"] {
        let model = RobustTrees::from_xgboost(bytes(&format!("served/{name}.json")), [false, true]);
        let (x, y) = rows_and_predictions(name);
        assert_eq!(model.unwrap().predict(&x).unwrap(), y, "{name}");
    }
}

#[test]
fn a_missing_value_marker_that_the_file_omits_can_be_supplied() {
    // Erase the marker, −999, from the file's settings.
    let file = text("served/missing.json").replace("-999,", "NaN,");
    let (x, y) = rows_and_predictions("missing");
    let predict = |importer: Importer| {
        importer.xgboost(&file, [false, true]).unwrap().model.predict(&x).unwrap()
    };
    assert!(predict(Importer::default().missing(-999.0)) == y && predict(Importer::default()) != y);
}

/// Geospatial data often marks missing values with `f32::MIN`. Any marker must give the scores that
/// NaN gives, and must leave all other values alone.
#[test]
fn a_missing_value_marker_may_be_at_the_limits_of_f32() {
    let file = text("served/missing.json").replace("-999,", "NaN,");
    let scores = |importer: Importer, x: &Array2<f64>| {
        let model: RobustTrees<f64, bool> = importer.xgboost(&file, [false, true]).unwrap().model;
        model.scores(x).unwrap()
    };
    let (x, _) = rows_and_predictions("missing");
    let extremes = [f64::MIN, -1e39, f32::MIN.into(), f32::MAX.into(), 1e39, f64::MAX];
    for marker in [f32::NEG_INFINITY, f32::MIN, f32::MAX, f32::INFINITY] {
        for extreme in extremes {
            let x = x.mapv(|value| if value == -999.0 { extreme } else { value });
            let with_nan = x.mapv(|value| if value as f32 == marker { f64::NAN } else { value });
            assert_eq!(
                scores(Importer::default().missing(marker), &x),
                scores(Importer::default(), &with_nan),
                "marker {marker:e}, value {extreme:e}"
            );
        }
    }
}

/// The fixture's integers are too large for an `f32` to hold exactly, so the predictions match only
/// if the importer rounds them as LightGBM does.
#[test]
fn lightgbm_rounds_an_array_of_integers_to_f32() {
    let (x, y) = rows_and_predictions("integers");
    let predict = |is_rounded| {
        let importer = Importer::default().f32_rows(is_rounded);
        importer
            .lightgbm(bytes("served/integers.txt"), [false, true])
            .unwrap()
            .model
            .predict(&x)
            .unwrap()
    };
    assert!(predict(true) == y && predict(false) != y);
}

#[test]
fn attacks_on_lightgbm_survive_rounding_to_f32() {
    let model = load("lightgbm-plain.txt");
    let mut x = rows().mapv(|value| f64::from(value as f32));
    let y = model.predict(&x).unwrap();
    let mut attacked = Vec::new();
    for (row, finding) in model.audit(&x, &y, 0.123).unwrap().findings.into_iter().enumerate() {
        // `Broken` holds the changes to the row that make an adversarial example.
        let Finding::Broken(edits) = finding else { continue };
        edits.iter().for_each(|edit| x[(row, edit.column)] = f64::from(edit.to as f32));
        attacked.push(row);
    }
    let after = model.predict(&x).unwrap();
    assert!(attacked.len() > 100 && attacked.iter().all(|&row| after[row] != y[row]));
}

/// The random forest was exported as `docs/reference/audits.md` describes, from a version of
/// scikit-learn whose nodes hold class counts. The votes of its two trees often cancel, which gives
/// a score of about 0.
#[test]
fn an_imported_random_forest_handles_class_counts_and_ties() {
    let file = bytes("served/sklearn-counts.json");
    let (intercept, trees): (f64, Vec<TreeArrays>) = serde_json::from_slice(&file).unwrap();
    let ((x, y), model) = (
        rows_and_predictions("sklearn-counts"),
        RobustTrees::from_trees(1, &trees, intercept, [false, true]).unwrap(),
    );
    assert_eq!(model.predict(&x).unwrap(), y);
    assert!(model.scores(&x).unwrap().iter().any(|score| score.abs() < 1e-6));
}

#[test]
fn a_lightgbm_2_1_file_is_rejected_as_too_old() {
    let model = RobustTrees::<f64, _>::from_lightgbm(bytes("served/lightgbm-2.1.txt"), [0, 1]);
    assert_refused(model, "LightGBM 2.1 or earlier");
}
