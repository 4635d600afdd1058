//! The saved form of a piecewise model.

use super::model::RobustPiecewise;
use crate::classifier::ModelKind;
use crate::classifier::saving::{
    SavedLabel, SavedReport, load_floats, load_matrix, malformed, model_file, saving_methods,
};
use crate::data::{Label, check_labels};
use crate::error::{Result, check};
use crate::models::head::{Head, MAX_PIECES};
use crate::numeric::float::{Float, widen_all};

model_file! {
    struct PiecewiseFile<L> {
        ...classes: Vec<SavedLabel<L>>,
        // The number that each class has.
        pieces: Vec<u16>,
        weights: Vec<Vec<f64>>,
        intercepts: Vec<f64>,
        ...threat,
        report: Option<SavedReport>,
    }
}

saving_methods!(RobustPiecewise<F, L>, ModelKind::Piecewise);

impl<F: Float, L: Label> RobustPiecewise<F, L> {
    fn to_saved(&self) -> Result<PiecewiseFile<&L>> {
        let head = &self.rivals.head;
        PiecewiseFile::new(
            self,
            self.classes().iter().map(SavedLabel).collect(),
            (0..head.n_classes()).map(|class| head.pieces_of(class).len() as u16).collect(),
            self.weights().outer_iter().map(widen_all).collect(),
            widen_all(self.intercepts()),
            SavedReport::of(self),
        )
    }

    fn from_saved(file: PiecewiseFile<L>) -> Result<Self> {
        let (classes, attacker, pieces, weights, intercepts, report) =
            file.open::<F>(ModelKind::Piecewise)?;
        let classes: Vec<L> = classes.into_iter().map(|saved| saved.0).collect();
        check_labels(&classes, MAX_PIECES).map_err(malformed)?;
        let sizes = [weights.len(), intercepts.len()];
        let owners = owners(&pieces, classes.len(), sizes).map_err(malformed)?;
        let weights = load_matrix(weights, attacker.n_columns)?;
        let head =
            Head::new(weights, load_floats(intercepts)?.into(), owners).map_err(malformed)?;
        SavedReport::attach(report, Self::of_head(head, classes, attacker).map_err(malformed)?)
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
