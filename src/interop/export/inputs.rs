//! The columns that an exported file takes as input, and how the model's own columns are computed
//! from them.

use std::ops::Range;

use crate::error::{Error, Result, check};

/// The maximum number of input columns of exported trees. The files list every column.
const MAX_COLUMNS: u64 = 1 << 22;

/// The input of an exported file, and its encoding.
pub(crate) struct ExportInputs {
    pub columns: Vec<InputColumn>,
    /// One entry for each of the model's columns.
    pub encoded: Vec<EncodedColumn>,
}

/// One column of the array or data frame that an exported file takes.
#[derive(Default)]
pub(crate) struct InputColumn {
    pub name: Option<String>,
    /// The names of the codes 0, 1, … of a categorical column. Empty for a numeric column.
    pub levels: Vec<String>,
    /// The texts that mean "missing" in a categorical column, such as `?`. Empty for a numeric
    /// column.
    pub missing_texts: Vec<String>,
    /// The numbers that mean "missing" in a numeric column, such as −999.
    pub missing_numbers: Vec<f64>,
    /// Whether the column had missing values in training.
    pub expects_missing: bool,
}

/// One of the model's columns, as a function of one input column.
pub(crate) struct EncodedColumn {
    /// The index of the input column.
    pub input: usize,
    /// For a 0/1 column, the input values that are encoded as 1. `None` if the input is passed on
    /// unchanged.
    pub ones: Option<Range<f64>>,
    /// The encoding of a missing input.
    pub if_missing: f64,
}

impl ExportInputs {
    /// Unnamed numeric columns that the model takes as they are, except that NaN becomes
    /// `if_missing`.
    pub(super) fn numeric(n_columns: usize, if_missing: f64) -> Result<Self> {
        check::limit("columns in exported trees", &[n_columns], MAX_COLUMNS)?;
        let unchanged = |input| EncodedColumn { input, ones: None, if_missing };
        Ok(Self {
            columns: (0..n_columns).map(|_| InputColumn::default()).collect(),
            encoded: (0..n_columns).map(unchanged).collect(),
        })
    }
}

impl InputColumn {
    pub(super) fn is_categorical(&self) -> bool {
        !self.levels.is_empty()
    }

    pub(super) fn error(&self, problem: String) -> Error {
        Error::Column { column: self.name.clone().unwrap_or_default(), problem }
    }
}

impl EncodedColumn {
    /// Encodes an input `value`, which is a number, the code of a level, or NaN if it is missing.
    pub(super) fn encode(&self, value: f64) -> f64 {
        match &self.ones {
            _ if value.is_nan() => self.if_missing,
            Some(ones) => ones.contains(&value).into(),
            None => value,
        }
    }
}
