//! All that a pipeline says about one record.

use std::fmt;

use serde::Serialize;

use super::note::Note;

/// A pipeline's answer for one record. It implements `Serialize`, so a server can pass it on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Decision<L> {
    /// The prediction.
    pub label: L,
    /// With two classes, the positive one's score, which from 0 up predicts it. With more, the
    /// label's least lead over another class.
    pub score: f64,
    /// The chance that the label is right. For a rare class it may be below one half.
    pub probability: f64,
    /// That of each of the model's classes. Of two, the second is the positive one.
    pub probabilities: Vec<f64>,
    /// `None` if the record breaks the attacker's rules. The last note then says how.
    pub certificate: Option<Certificate>,
    /// The columns that speak for the label, from the strongest down to a share of 1%.
    pub reasons: Vec<Reason>,
    /// What is unusual about the record. Any of these may have swayed the decision.
    pub notes: Vec<Note>,
}

/// What an attacker can do to a decision. JSON has no infinity, so there an infinite radius is
/// `null`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Certificate {
    /// The least and the greatest that an attack within the pipeline's ε can make the probability.
    pub probability_range: [f64; 2],
    /// No attack below this size changes the label.
    pub radius: f64,
    /// No attack below this size [made this record](crate::Threat::reversed) from one that had
    /// another label. It is 0, which promises nothing, if a number that the attacker can move is
    /// missing.
    pub reverse_radius: f64,
    /// The cheapest change to the record that alters its label, if one is found.
    pub evasion: Option<Vec<Change>>,
}

/// One column's part in a decision. It prints as `job = cook (67%)`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// Its name.
    pub column: String,
    /// The record's cell.
    pub cell: String,
    /// Its part of all that pushes this record towards its label, compared with a usual one.
    pub share: f64,
}

/// One cell of an evasion. It prints as `job: "cook" → "clerk"`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// Its column's name.
    pub column: String,
    /// The record's cell.
    pub from: String,
    /// The cell to put in its place. `(any other)` stands for a category that the model does not
    /// know.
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
