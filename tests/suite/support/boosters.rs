//! Readers for the fixtures in `tests/fixtures/boosters`: models saved by LightGBM, XGBoost and
//! scikit-learn, test rows, and those libraries' own outputs.

use ndarray::Array2;
use robust_linear::{Float, Importer, MulticlassTrees, Result, RobustTrees, TreeArrays};

const FOLDER: &str = "tests/fixtures/boosters";

/// Reads the fixture file called `name`.
pub fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(format!("{FOLDER}/{name}")).unwrap()
}

pub fn text(name: &str) -> String {
    String::from_utf8(bytes(name)).unwrap()
}

/// Reads a fixture of whitespace-separated numbers.
pub fn numbers(name: &str) -> Vec<f64> {
    text(name).split_whitespace().map(|word| word.parse().unwrap()).collect()
}

/// Returns the shared test rows, which have four columns. They include values on and next to split
/// thresholds, missing values and unusual category codes.
pub fn rows() -> Array2<f64> {
    let values = numbers("rows.txt");
    Array2::from_shape_vec((values.len() / 4, 4), values).unwrap()
}

/// Imports a model from the contents of a `file`. The prefix of `name` selects the format:
/// `sklearn`, `xgboost`, or LightGBM for any other.
pub fn read<F: Float>(name: &str, file: impl AsRef<[u8]>) -> Result<RobustTrees<F, bool>> {
    if name.starts_with("sklearn") {
        let (intercept, trees): (f64, Vec<TreeArrays>) =
            serde_json::from_slice(file.as_ref()).unwrap();
        RobustTrees::from_trees(4, &trees, intercept, [false, true])
    } else if name.starts_with("xgboost") {
        RobustTrees::from_xgboost(file, [false, true])
    } else {
        RobustTrees::from_lightgbm(file, [false, true])
    }
}

/// Imports a multiclass model from the contents of a `file`, with the labels 0, 1, and so on. The
/// format is XGBoost's if `name` contains `xgboost`, and otherwise LightGBM's.
pub fn read_multiclass<F: Float>(
    name: &str,
    file: impl AsRef<[u8]>,
) -> Result<MulticlassTrees<F, usize>> {
    let classes = 0..Importer::num_class(&file)?;
    match name.contains("xgboost") {
        true => Importer::default().xgboost_multiclass(file, classes),
        false => Importer::default().lightgbm_multiclass(file, classes),
    }
}

/// Imports the model in the fixture called `name`.
pub fn load(name: &str) -> RobustTrees<f64, bool> {
    read(name, bytes(name)).unwrap()
}
