//! The files that a run leaves.

use std::fs::{create_dir_all, read_to_string, remove_file};
use std::path::Path;

use robust_linear::pipeline::{Pipeline, Word};
use robust_linear::{AnyModel, RobustTrees};

use crate::findings;
use crate::plot::{self, Panel};
use crate::review::{Ranking, Report};
use crate::tabular::{Layout, Replacement, Result};

pub fn save(
    folder: &Path,
    pipeline: &Pipeline<Word>,
    layout: &Layout,
    report: &Report,
    (curve, ranking): (&[Panel], Option<&Ranking>),
) -> Result<()> {
    let calibrated = pipeline.model();
    let rules = match calibrated.model() {
        AnyModel::Trees(model) => Some(findings::rules(model, pipeline.schema())),
        _ => None,
    };
    let contents = [
        ("curve.svg", Some(plot::svg(curve)?)),
        ("roc.svg", ranking.map(|own| plot::svg(&own.panels()?)).transpose()?),
        ("rules.txt", rules),
        ("report.html", Some(report.page())),
        ("model.json", Some(calibrated.model().to_json()?)),
        ("calibrated.json", Some(calibrated.to_json()?)),
        ("columns.json", Some(serde_json::to_string_pretty(layout)?)),
        ("pipeline.json", Some(pipeline.to_json()?)),
    ];
    let earlier = read_to_string(folder.join("model.json")).ok();
    create_dir_all(folder)?;
    let mut files = Replacement::default();
    for (name, content) in &contents {
        content.iter().try_for_each(|content| files.write(&folder.join(name), content))?;
    }
    files.finish()?;

    // An earlier model's plot or rules would pass for this one's.
    let is_earlier_models = |name: &str| {
        let has_rules = |json| RobustTrees::<f64, String>::from_json(json).is_ok();
        earlier.as_deref().is_some_and(|json| name != "rules.txt" || has_rules(json))
    };
    for (name, _) in contents.iter().filter(|(name, own)| own.is_none() && is_earlier_models(name))
    {
        _ = remove_file(folder.join(name));
    }
    Ok(())
}
