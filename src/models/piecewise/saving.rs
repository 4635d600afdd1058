//! The saved form of a piecewise model.

use serde::{Deserialize, Serialize};

use super::model::RobustPiecewise;
use crate::classifier::saving::{
    Header, Kind, SavedLabel, SavedReport, SavedThreat, load_floats, load_matrix, malformed,
    saving_methods,
};
use crate::data::{Label, check_labels};
use crate::error::{Result, check};
use crate::models::head::{Head, MAX_PIECES};
use crate::numeric::float::{Float, widen_all};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PiecewiseFile<L> {
    format: String,
    version: u64,
    model: String,
    float: String,
    classes: Vec<SavedLabel<L>>,
    columns: usize,
    /// The number that each class has.
    pieces: Vec<u16>,
    weights: Vec<Vec<f64>>,
    intercepts: Vec<f64>,
    threat: SavedThreat,
    report: Option<SavedReport>,
}

saving_methods!(RobustPiecewise, Kind::Piecewise);

impl<F: Float, L: Label> RobustPiecewise<F, L> {
    fn save(&self) -> Result<PiecewiseFile<&L>> {
        let threat = SavedThreat::new(self.threat())?;
        let Header { format, version, model, float } =
            Header::new::<F>(Kind::Piecewise, threat.version());
        let head = &self.rivals.head;
        Ok(PiecewiseFile {
            format,
            version,
            model,
            float,
            classes: self.classes().iter().map(SavedLabel).collect(),
            columns: self.n_columns(),
            pieces: (0..head.n_classes()).map(|class| head.pieces_of(class).len() as u16).collect(),
            weights: self.weights().outer_iter().map(widen_all).collect(),
            intercepts: widen_all(self.intercepts()),
            threat,
            report: self.report().map(SavedReport::new),
        })
    }

    fn load(file: PiecewiseFile<L>) -> Result<Self> {
        let PiecewiseFile { format, version, model, float, columns, .. } = file;
        Header { format, version, model, float }
            .check::<F>(Kind::Piecewise, file.threat.version())?;
        let classes: Vec<L> = file.classes.into_iter().map(|SavedLabel(label)| label).collect();
        check_labels(&classes, MAX_PIECES).map_err(malformed)?;
        let sizes = [file.weights.len(), file.intercepts.len()];
        let owners = owners(&file.pieces, classes.len(), sizes).map_err(malformed)?;
        let (weights, intercepts) =
            (load_matrix(file.weights, columns)?, load_floats(file.intercepts)?);
        let head = Head::new(weights, intercepts.into(), owners).map_err(malformed)?;
        let mut model =
            Self::of_head(head, classes, file.threat.load::<F>(columns)?).map_err(malformed)?;
        model.report = file.report.map(|report| report.load(model.is_constant())).transpose()?;
        Ok(model)
    }
}

/// Each piece's class, given the `counts` of the classes' pieces.
fn owners(
    counts: &[u16],
    n_classes: usize,
    [n_rows, n_intercepts]: [usize; 2],
) -> Result<Vec<usize>> {
    check::size("counts of pieces, one for each class", n_classes, counts.len())?;
    let mut owners = Vec::new();
    for (class, &count) in counts.iter().enumerate() {
        owners.resize(owners.len() + check::count("a class's pieces", count.into())?, class);
        check::limit("pieces", &[owners.len()], MAX_PIECES as u64)?;
    }
    check::size("rows of weights, one for each piece", owners.len(), n_rows)?;
    check::size("intercepts, one for each piece", owners.len(), n_intercepts).map(|()| owners)
}
