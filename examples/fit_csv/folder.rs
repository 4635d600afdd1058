//! The files that a run leaves.

use std::fs::{read_to_string, remove_file, write};
use std::path::Path;

use robust_linear::pipeline::{Pipeline, Word};
use robust_linear::{AnyModel, RobustTrees};
use serde_json::{Value, json};

use crate::findings;
use crate::plot::{self, Panel};
use crate::review::{Ranking, Report};
use crate::tabular::{Layout, PlacedColumn, Result};

pub fn save(
    folder: &Path,
    pipeline: &Pipeline<Word>,
    layout: &Layout,
    report: &Report,
    (curve, ranking): (&[Panel], Option<&Ranking>),
) -> Result<()> {
    plot::save(&folder.join("curve.svg"), curve)?;
    // An earlier model's plot or rules would pass for this one's.
    if let Ok(earlier) = read_to_string(folder.join("model.json")) {
        _ = remove_file(folder.join("roc.svg"));
        if RobustTrees::<f64, Word>::from_json(&earlier).is_ok() {
            _ = remove_file(folder.join("rules.txt"));
        }
    }
    if let Some(ranking) = ranking {
        plot::save(&folder.join("roc.svg"), &ranking.panels()?)?;
    }
    let (calibrated, json) = (pipeline.model(), pipeline.to_json()?);
    if let AnyModel::Trees(model) = calibrated.model() {
        write(folder.join("rules.txt"), findings::rules(model, pipeline.schema()))?;
    }
    write(folder.join("report.html"), report.page())?;
    write(folder.join("model.json"), calibrated.model().to_json()?)?;
    write(folder.join("calibrated.json"), calibrated.to_json()?)?;
    write(folder.join("columns.json"), format!("{:#}", columns(&json.parse()?, layout)))?;
    Ok(write(folder.join("pipeline.json"), json)?)
}

/// The `layout`, and those parts of a saved `pipeline` that programs for version 0.2 read here.
fn columns(pipeline: &Value, layout: &Layout) -> Value {
    let column = |(index, PlacedColumn { name, place }): (usize, &PlacedColumn)| {
        let saved = &pipeline["columns"][index];
        json!({
            "name": name,
            "place": place,
            "categories": saved["categories"],
            "median": saved["stand_in"].as_f64().unwrap_or(0.0),
            "has_missing": saved["has_missing"],
            "is_flag": saved["is_flag"],
            "quantiles": saved["usual"],
        })
    };
    json!({
        "model": pipeline["classifier"]["classifier"]["model"].as_str().unwrap_or("linear"),
        "eps": pipeline["eps"],
        "names": layout.names,
        "has_header": layout.has_header,
        "label": layout.label,
        "has_pipeline": layout.has_pipeline,
        "missing": pipeline["missing"],
        "not_missing": pipeline["not_missing"],
        "columns": layout.columns.iter().enumerate().map(column).collect::<Value>(),
    })
}
