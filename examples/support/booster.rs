//! Reading a model that XGBoost or LightGBM saved.

use std::error::Error;
use std::path::Path;

use robust_linear::{Label, RobustTrees};

/// The file's content tells which library it is from, as its name may be anything.
#[cfg(feature = "serde")]
pub fn read<L: Label>(path: &Path, classes: [L; 2]) -> Result<RobustTrees<f64, L>, Box<dyn Error>> {
    let in_file = |error: &dyn Error| format!("{}: {error}", path.display());
    let file = std::fs::read(path).map_err(|error| in_file(&error))?;
    let model = match file.iter().find(|byte| byte.is_ascii_graphic()) {
        Some(b'{') => RobustTrees::from_xgboost(file, classes),
        _ => RobustTrees::from_lightgbm(file, classes),
    };
    Ok(model.map_err(|error| in_file(&error))?)
}

/// In a checkout the examples always have the feature, but in the published package they do not.
#[cfg(not(feature = "serde"))]
pub fn read<L: Label>(_: &Path, _: [L; 2]) -> Result<RobustTrees<f64, L>, Box<dyn Error>> {
    Err("reading a model needs --features serde".into())
}
