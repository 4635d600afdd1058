//! Notes: warnings about individual cells, returned with encoded records and with decisions.

use std::fmt;

use serde::Serialize;

/// A warning about a cell that is unlike the training data, or that affects the record's
/// certificate. It prints as a sentence.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// The column's name.
    pub column: String,
    /// The cell's text.
    pub cell: String,
    /// What is unusual about the cell.
    pub kind: NoteKind,
}

/// What is unusual about a cell. It prints as the end of a sentence, such as "is a category that
/// was not seen in training".
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoteKind {
    /// The category was not seen in training. It is encoded as none of the known categories.
    UnseenCategory,
    /// The cell is missing, but the column had no missing cells in training. A number is imputed
    /// with the column's fill value, and a category is encoded as none of the known categories.
    UnseenMissing,
    /// The number lies outside the training range by more than the width of that range. It may be a
    /// placeholder, or in the wrong unit. It is used unchanged.
    FarNumber,
    /// The number is outside the threat model's range for the column, so the record has no
    /// certificate.
    OutOfRange {
        /// The lower limit.
        low: f64,
        /// The upper limit.
        high: f64,
    },
    /// The number is not an integer, but the threat model requires one, so the record has no
    /// certificate.
    NotWhole,
    /// The cell is a second 1 in a one-hot group, so the record has no certificate.
    SecondLevel,
    /// The number is missing, in a column that the attacker can change. An attacker may have
    /// blanked the cell to change the prediction, so nothing certifies that the record is
    /// unaltered: its [`reverse_radius`](super::Certificate::reverse_radius) is 0.
    MaybeBlanked,
    /// An attack within ε can turn the number into a *marker*: a number that is read as a missing
    /// value. The certified radius is at most the distance to the marker, and the probability range
    /// is `[0, 1]`.
    NearMarker {
        /// The missing-value marker, such as −1.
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
        const UNCOVERED: &str = "so the threat model does not cover it";
        match self {
            Self::UnseenCategory => {
                write!(formatter, "is a category that was not seen in training")
            }
            Self::UnseenMissing => {
                write!(formatter, "is a missing value, and this column had none in training")
            }
            Self::FarNumber => write!(formatter, "is far from every number seen in training"),
            Self::OutOfRange { low, high } => {
                write!(formatter, "is outside the column's range of {low} to {high}, {UNCOVERED}")
            }
            Self::NotWhole => write!(formatter, "is not a whole number, {UNCOVERED}"),
            Self::SecondLevel => {
                write!(formatter, "is a second 1 in its one-hot group, {UNCOVERED}")
            }
            Self::MaybeBlanked => {
                write!(formatter, "is a missing value, and an attacker may have blanked the cell")
            }
            Self::NearMarker { marker } => write!(
                formatter,
                "is within the attacker's reach of {marker}, which is read as a missing value"
            ),
        }
    }
}
