//! The saved form of a piecewise-linear model.

use super::model::RobustPiecewise;
use crate::classifier::ModelKind;
use crate::classifier::saving::{
    SavedLabel, SavedReport, load_floats, load_matrix, malformed, model_file, saving_methods,
};
use crate::data::{Label, check_labels};
use crate::error::{Result, check};
use crate::models::linear_scores::{LinearScores, MAX_PIECES};
use crate::numeric::float::{Float, widen_all};

// `...` marks the fields that every kind of model saves.
model_file! {
    struct PiecewiseFile<L> {
        ...classes: Vec<SavedLabel<L>>,
        // The number of pieces (linear scores) of each class.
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
        let linear_scores = &self.certifier.linear_scores;
        PiecewiseFile::new(
            self,
            self.classes().iter().map(SavedLabel).collect(),
            (0..linear_scores.n_classes())
                .map(|class| linear_scores.pieces_of(class).len() as u16)
                .collect(),
            self.weights().outer_iter().map(widen_all).collect(),
            widen_all(self.intercepts()),
            SavedReport::from_model(self),
        )
    }

    fn from_saved(file: PiecewiseFile<L>) -> Result<Self> {
        let (classes, attacker, piece_counts, weights, intercepts, report) =
            file.open::<F>(ModelKind::Piecewise)?;
        let classes: Vec<L> = classes.into_iter().map(|saved| saved.0).collect();
        check_labels(&classes, MAX_PIECES).map_err(malformed)?;
        let sizes = [weights.len(), intercepts.len()];
        let piece_classes =
            piece_classes(&piece_counts, classes.len(), sizes).map_err(malformed)?;
        let weights = load_matrix(weights, attacker.n_columns)?;
        let linear_scores =
            LinearScores::new(weights, load_floats(intercepts)?.into(), piece_classes)
                .map_err(malformed)?;
        SavedReport::attach(
            report,
            Self::from_linear_scores(linear_scores, classes, attacker).map_err(malformed)?,
        )
    }
}

/// Returns the class of each piece, given the number of pieces of each class. Checks that the total
/// matches the numbers of weight rows and intercepts.
fn piece_classes(
    counts: &[u16],
    n_classes: usize,
    [n_rows, n_intercepts]: [usize; 2],
) -> Result<Vec<usize>> {
    check::size("counts of pieces, one for each class", n_classes, counts.len())?;
    let mut piece_classes = Vec::new();
    for (class, &count) in counts.iter().enumerate() {
        piece_classes
            .resize(piece_classes.len() + check::count("a class's pieces", count.into())?, class);
        check::limit("pieces", &[piece_classes.len()], MAX_PIECES as u64)?;
    }
    check::size("rows of weights, one for each piece", piece_classes.len(), n_rows)?;
    check::size("intercepts, one for each piece", piece_classes.len(), n_intercepts)
        .map(|()| piece_classes)
}
