//! The saved form of a threat model.

use std::sync::Arc;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::header::malformed;
use crate::error::{Error, Result, check};
use crate::norm::{Lp, Mahalanobis, Norm, downcast};
use crate::numeric::float::Float;
use crate::threat::{Attacker, ColumnSelection, Columns, Constraint, Threat};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedThreat {
    norm: SavedNorm,
    /// The multiples of ε by which rows of the negative class and the positive class may be moved.
    budgets: [f64; 2],
    /// The per-column constraints, in the order in which they were set.
    rules: Vec<SavedRule>,
}

/// A built-in norm. ℓ∞ has its own variant because JSON cannot represent infinity. `Covariance` and
/// `Precision` are Mahalanobis norms, each with the rows of its matrix.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedNorm {
    Lp(f64),
    LInfinity,
    Covariance(Vec<Vec<f64>>),
    Precision(Vec<Vec<f64>>),
}

/// The saved form of a [`Constraint`].
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedRule {
    Scales(Vec<f64>),
    NoRise(SavedColumns),
    NoFall(SavedColumns),
    /// The lower and upper ends of the range. An infinite end is `None`.
    Range(SavedColumns, Option<f64>, Option<f64>),
    /// The columns hold integers.
    Whole(SavedColumns),
    /// A one-hot group, with the cost of switching to another category.
    OneHot(SavedColumns, f64),
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct SavedColumns(#[serde(with = "SavedSelection")] ColumnSelection);

#[derive(Serialize, Deserialize)]
#[serde(remote = "ColumnSelection", rename = "SavedColumns", rename_all = "snake_case")]
enum SavedSelection {
    List(Vec<usize>),
    /// A start and an exclusive end, which is `None` for the end of the table.
    Span(usize, Option<usize>),
}

impl SavedThreat {
    pub fn new(threat: &Threat) -> Result<Self> {
        Ok(Self {
            norm: SavedNorm::new(threat.norm())?,
            budgets: threat.budgets,
            rules: threat.constraints.iter().map(SavedRule::new).collect(),
        })
    }

    /// Validates the saved threat model for a model with `n_columns` columns, and returns it as an
    /// [`Attacker`], the form that certificates and attacks use.
    pub fn load<F: Float>(self, n_columns: usize) -> Result<Attacker> {
        let mut attacker =
            Attacker::new::<F>(&self.into_threat()?, n_columns).map_err(malformed)?;
        // A file does not record whether the user said which class is positive.
        attacker.is_positive_class_unconfirmed = true;
        Ok(attacker)
    }

    fn into_threat(self) -> Result<Threat> {
        Ok(Threat {
            norm: self.norm.load().map_err(malformed)?,
            budgets: self.budgets,
            constraints: Arc::new(self.rules.into_iter().map(SavedRule::load).collect()),
        })
    }
}

impl SavedNorm {
    fn new(norm: &dyn Norm) -> Result<Self> {
        if let Some(&lp) = downcast::<Lp>(norm) {
            return Ok(if lp == Lp::INFINITY { Self::LInfinity } else { Self::Lp(lp.p()) });
        }
        let what = "saving a norm of your own; save the model under an ℓp norm, and restore yours with `with_threat`";
        let norm = downcast::<Mahalanobis>(norm).ok_or(Error::Unsupported { what })?;
        let rows = norm.matrix.outer_iter().map(|row| row.to_vec()).collect();
        Ok(if norm.is_covariance { Self::Covariance(rows) } else { Self::Precision(rows) })
    }

    fn load(self) -> Result<Arc<dyn Norm>> {
        Ok(match self {
            Self::Lp(p) => Arc::new(Lp::new(p)?),
            Self::LInfinity => Arc::new(Lp::INFINITY),
            Self::Covariance(rows) => {
                Arc::new(Mahalanobis::from_saved(square_matrix(&rows)?, true)?)
            }
            Self::Precision(rows) => {
                Arc::new(Mahalanobis::from_saved(square_matrix(&rows)?, false)?)
            }
        })
    }
}

fn square_matrix(rows: &[Vec<f64>]) -> Result<Array2<f64>> {
    for row in rows {
        check::size("columns in a square matrix", rows.len(), row.len())?;
    }
    Ok(Array2::from_shape_fn((rows.len(), rows.len()), |(i, j)| rows[i][j]))
}

impl SavedRule {
    fn new(constraint: &Constraint) -> Self {
        let saved = |columns: &Columns| SavedColumns(columns.0.clone());
        let end = |&end: &f64| end.is_finite().then_some(end);
        match constraint {
            Constraint::Scales(scales) => Self::Scales(scales.clone()),
            Constraint::NoRise(columns) => Self::NoRise(saved(columns)),
            Constraint::NoFall(columns) => Self::NoFall(saved(columns)),
            Constraint::Range(columns, low, high) => {
                Self::Range(saved(columns), end(low), end(high))
            }
            Constraint::Integer(columns) => Self::Whole(saved(columns)),
            Constraint::OneHot(columns, cost) => Self::OneHot(saved(columns), *cost),
        }
    }

    fn load(self) -> Constraint {
        match self {
            Self::Scales(scales) => Constraint::Scales(scales),
            Self::NoRise(columns) => Constraint::NoRise(Columns(columns.0)),
            Self::NoFall(columns) => Constraint::NoFall(Columns(columns.0)),
            Self::Range(columns, low, high) => Constraint::Range(
                Columns(columns.0),
                low.unwrap_or(f64::NEG_INFINITY),
                high.unwrap_or(f64::INFINITY),
            ),
            Self::Whole(columns) => Constraint::Integer(Columns(columns.0)),
            Self::OneHot(columns, cost) => Constraint::OneHot(Columns(columns.0), cost),
        }
    }
}
