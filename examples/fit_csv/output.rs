//! Writes the output folder of `fit_csv`: the model files, the report and its plots.
//!
//! `Word` is the type of class labels that are read as text.

use std::fs::{create_dir_all, read_to_string, remove_file};
use std::path::Path;

use robust_linear::pipeline::{Pipeline, Word};
use robust_linear::{AnyModel, RobustTrees};

use crate::interpretation;
use crate::plot::{self, Panel};
use crate::review::{Report, RocAnalysis};
use crate::tabular::{Layout, Result, StagedFiles};

/// Writes all files to `folder`. Existing files are replaced only after every write has succeeded.
///
/// `layout` holds the positions of the training file's columns, and `curve` is the plot of robust
/// error against attack size. `roc` is `None` if there is no ROC analysis, as with more than two
/// classes.
pub fn save(
    folder: &Path,
    pipeline: &Pipeline<Word>,
    layout: &Layout,
    report: &Report,
    (curve, roc): (&[Panel], Option<&RocAnalysis>),
) -> Result<()> {
    let calibrated = pipeline.model();
    let rules = match calibrated.model() {
        AnyModel::Trees(model) => Some(interpretation::rules_text(model, pipeline.schema())),
        _ => None,
    };
    let contents = [
        ("curve.svg", Some(plot::svg(curve)?)),
        ("roc.svg", roc.map(|roc| plot::svg(&roc.panels()?)).transpose()?),
        ("rules.txt", rules),
        ("report.html", Some(report.to_html())),
        ("metrics.json", Some(report.to_json())),
        ("model.json", Some(calibrated.model().to_json()?)),
        ("calibrated.json", Some(calibrated.to_json()?)),
        ("columns.json", Some(serde_json::to_string_pretty(layout)?)),
        ("pipeline.json", Some(pipeline.to_json()?)),
    ];
    let previous_model = read_to_string(folder.join("model.json")).ok();
    create_dir_all(folder)?;
    let mut files = StagedFiles::default();
    for (name, content) in &contents {
        content.iter().try_for_each(|content| files.write(&folder.join(name), content))?;
    }
    files.commit()?;

    // Remove a previous model's ROC plot or rules if this model has none. To spare a user's own
    // file of the same name, `roc.svg` is removed only if the folder held a model, and `rules.txt`
    // only if that model was a tree ensemble.
    let is_stale = |name: &str| {
        let has_rules = |json| RobustTrees::<f64, String>::from_json(json).is_ok();
        previous_model.as_deref().is_some_and(|json| name != "rules.txt" || has_rules(json))
    };
    for (name, _) in contents.iter().filter(|(name, content)| content.is_none() && is_stale(name)) {
        _ = remove_file(folder.join(name));
    }
    Ok(())
}
