//! The files that other libraries' models were saved in.

use ndarray::Array2;
use robust_linear::{Float, Result, RobustTrees, TreeArrays};

const FOLDER: &str = "tests/fixtures/boosters";

pub fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(format!("{FOLDER}/{name}")).unwrap()
}

pub fn text(name: &str) -> String {
    String::from_utf8(bytes(name)).unwrap()
}

pub fn numbers(name: &str) -> Vec<f64> {
    text(name).split_whitespace().map(|word| word.parse().unwrap()).collect()
}

/// They lie on and beside thresholds, and have missing values and odd codes.
pub fn rows() -> Array2<f64> {
    let values = numbers("rows.txt");
    Array2::from_shape_vec((values.len() / 4, 4), values).unwrap()
}

/// The `name` tells the library.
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

pub fn load(name: &str) -> RobustTrees<f64, bool> {
    read(name, bytes(name)).unwrap()
}
