//! What is unusual about a cell.

use std::fmt;

use serde::Serialize;

/// A cell of a kind that training never saw, or that the attacker's rules do not cover. It prints
/// as a sentence.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// Its column's name.
    pub column: String,
    /// Its text.
    pub cell: String,
    /// What is unusual about it.
    pub kind: NoteKind,
}

/// What is unusual about a cell. It prints as the end of a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoteKind {
    /// It counts as none of the known categories.
    UnseenCategory,
    /// It counts as the column's stand-in, or as none of its categories.
    UnseenMissing,
    /// It lies further outside the training values than their whole range is long, as a placeholder
    /// or a number in another unit may. It counts as it is.
    FarNumber,
    /// It is outside the threat model's range, so the record has no certificate.
    OutOfRange {
        /// The lower limit.
        low: f64,
        /// The upper limit.
        high: f64,
    },
    /// It is a fraction in a column of whole numbers, so the record has no certificate.
    NotWhole,
    /// It is a second 1 among one-hot columns, so the record has no certificate.
    SecondLevel,
    /// It is a missing number in a column that the attacker can move. Blanking it may have changed
    /// the label, so the record's reverse radius is 0.
    MaybeBlanked,
    /// An attack within ε can turn it into a number that stands for a missing value, so the radius
    /// ends there, and the probability may become anything.
    NearMarker {
        /// That number, such as −1.
        marker: f64,
    },
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {:?} {}", self.column, self.cell, self.kind)
    }
}

impl fmt::Display for NoteKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNCOVERED: &str = "so the attacker's rules do not cover it";
        match self {
            Self::UnseenCategory => write!(formatter, "is a category that training never saw"),
            Self::UnseenMissing => {
                write!(formatter, "is a missing cell, and training had none in this column")
            }
            Self::FarNumber => write!(formatter, "is far from every number that training saw"),
            Self::OutOfRange { low, high } => {
                write!(formatter, "is outside its range of {low} to {high}, {UNCOVERED}")
            }
            Self::NotWhole => write!(formatter, "is not a whole number, {UNCOVERED}"),
            Self::SecondLevel => write!(formatter, "is a second 1 in its category, {UNCOVERED}"),
            Self::MaybeBlanked => {
                write!(formatter, "is a missing cell, which the attacker may have blanked")
            }
            Self::NearMarker { marker } => write!(
                formatter,
                "is within the attacker's reach of {marker}, which counts as missing"
            ),
        }
    }
}
