//! Imported models against their libraries' decisions. `tests/fixtures/boosters/make_served.py`
//! wrote the files, and the tests of the example `audit_csv` read the rest of them.

use ndarray::{Array1, Array2};
use robust_linear::{Finding, Importer, RobustTrees, TreeArrays};

use crate::support::assert_refused;
use crate::support::boosters::{bytes, load, rows};

/// The rows of a case whose cells are all numbers, and what the library predicts for them.
fn case(name: &str) -> (Array2<f64>, Array1<bool>) {
    let text = String::from_utf8(bytes(&format!("served/{name}.csv"))).unwrap();
    let cells = text.lines().skip(1).flat_map(|line| line.split(','));
    let values = Vec::from_iter(cells.map(|cell| cell.parse::<f64>().unwrap()));
    let table = Array2::from_shape_vec((60, values.len() / 60), values).unwrap();
    let (x, y) = table.view().split_at(ndarray::Axis(1), table.ncols() - 1);
    (x.to_owned(), y.column(0).mapv(|label| label == 1.0))
}

#[test]
fn a_classifiers_file_decides_as_the_classifier_does() {
    for name in ["logitraw", "missing"] {
        let model = RobustTrees::from_xgboost(bytes(&format!("served/{name}.json")), [false, true]);
        let (x, y) = case(name);
        assert_eq!(model.unwrap().predict(&x).unwrap(), y, "{name}");
    }
}

#[test]
fn a_missing_value_that_the_file_lacks_can_be_given() {
    let file = String::from_utf8(bytes("served/missing.json")).unwrap().replace("-999,", "NaN,");
    let (x, y) = case("missing");
    let predict = |importer: Importer| {
        importer.xgboost(&file, [false, true]).unwrap().model.predict(&x).unwrap()
    };
    assert!(predict(Importer::default().missing(-999.0)) == y && predict(Importer::default()) != y);
}

#[test]
fn lightgbm_rounds_an_array_of_integers_to_f32() {
    let (x, y) = case("integers");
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
        let Finding::Broken(edits) = finding else { continue };
        edits.iter().for_each(|edit| x[(row, edit.column)] = f64::from(edit.to as f32));
        attacked.push(row);
    }
    let after = model.predict(&x).unwrap();
    assert!(attacked.len() > 100 && attacked.iter().all(|&row| after[row] != y[row]));
}

#[test]
fn the_forest_recipe_takes_counts_and_ties() {
    let file = bytes("served/sklearn-counts.json");
    let (intercept, trees): (f64, Vec<TreeArrays>) = serde_json::from_slice(&file).unwrap();
    let ((x, y), model) = (
        case("sklearn-counts"),
        RobustTrees::from_trees(1, &trees, intercept, [false, true]).unwrap(),
    );
    assert_eq!(model.predict(&x).unwrap(), y);
    assert!(model.scores(&x).unwrap().iter().any(|score| score.abs() < 1e-6));
}

#[test]
fn an_old_file_is_refused_as_old() {
    let model = RobustTrees::<f64, _>::from_lightgbm(bytes("served/lightgbm-2.1.txt"), [0, 1]);
    assert_refused(model, "LightGBM 2.1 or earlier");
}
