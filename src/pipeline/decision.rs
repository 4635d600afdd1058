//! `Decision` and its parts: the prediction, certificate and explanation that a pipeline returns
//! for one record.

use std::fmt;

use serde::Serialize;

use super::note::Note;

/// A pipeline's result for one record. It implements `Serialize`, so a server can return it as
/// JSON.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Decision<L> {
    /// The predicted label.
    pub label: L,
    /// With two classes, the score of the positive class, which is predicted if the score is at
    /// least 0. With more classes, the predicted label's smallest margin over any other class.
    pub score: f64,
    /// The calibrated probability of the predicted label. The label is not chosen by its
    /// probability, so this may be below 0.5, especially for a rare class.
    pub probability: f64,
    /// The calibrated probability of each of the model's classes. With two classes, the second is
    /// the positive class.
    pub probabilities: Vec<f64>,
    /// `None` if the record violates the threat model's constraints. The last note then says how.
    pub certificate: Option<Certificate>,
    /// The columns that contribute towards the predicted label, largest first. Columns with less
    /// than 1% of the total are omitted.
    pub reasons: Vec<Reason>,
    /// Cells that are unusual in some way, and so may have affected the decision.
    pub notes: Vec<Note>,
}

/// The robustness guarantees for one decision. JSON has no infinity, so an infinite radius is
/// serialised as `null`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Certificate {
    /// Lower and upper bounds on the predicted label's probability, under any attack within the
    /// pipeline's ε.
    pub probability_range: [f64; 2],
    /// The certified radius: no smaller attack changes the label.
    pub radius: f64,
    /// The certified radius under the [reversed threat model](crate::Threat::reversed): no smaller
    /// attack could have produced this record from a record with a different prediction. It is 0,
    /// which guarantees nothing, if a numeric cell that the attacker can change is missing, because
    /// the attacker may have blanked it.
    pub reverse_radius: f64,
    /// The smallest change found that alters the predicted label, or `None` if none was found.
    pub evasion: Option<Vec<Change>>,
}

/// One column's contribution to a decision. It prints as `job = cook (67%)`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// The column's name.
    pub column: String,
    /// The record's cell in that column.
    pub cell: String,
    /// The column's contribution to the predicted label, divided by the sum of all positive
    /// contributions. Contributions are measured relative to the pipeline's background data,
    /// typically the training set.
    pub share: f64,
}

/// One changed cell in an evasion (adversarial example). It prints as `job: "cook" → "clerk"`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The column's name.
    pub column: String,
    /// The original cell.
    pub from: String,
    /// The new cell. `(any other)` means any category that the model does not know.
    pub to: String,
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (column, percent) = (&self.column, 100.0 * self.share);
        match &*self.cell {
            "" => write!(formatter, "{column} is missing ({percent:.0}%)"),
            cell => write!(formatter, "{column} = {cell} ({percent:.0}%)"),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown =
            |cell: &str| if cell.is_empty() { "missing".into() } else { format!("{cell:?}") };
        write!(formatter, "{}: {} → {}", self.column, shown(&self.from), shown(&self.to))
    }
}
