//! The error type that every fallible call in the crate returns, and shared input checks.

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error from any call in this crate, usually because the input is invalid.
///
/// The `Display` message describes the problem, and the fields locate it. Row and column indices
/// count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input contains NaN or an infinity where a finite number is required.
    #[error("{input} has a value that is not finite{}", location(*row, *column))]
    #[non_exhaustive]
    NotFinite {
        /// The name of the input, such as `"x"` or `"y"`.
        input: &'static str,
        /// The row of the value, or `None` if the input is not indexed by row.
        row: Option<usize>,
        /// The column of the value, or `None` if the input is not indexed by column.
        column: Option<usize>,
    },
    /// A table has no rows or no columns.
    #[error("the table is empty: it has {rows} rows and {columns} columns")]
    #[non_exhaustive]
    Empty {
        /// The number of rows.
        rows: usize,
        /// The number of columns.
        columns: usize,
    },
    /// An input has the wrong size: for example, the number of labels differs from the number of
    /// rows.
    #[error("expected {expected} {what}, found {found}")]
    #[non_exhaustive]
    Shape {
        /// What was counted, such as `"labels"` or `"columns"`.
        what: &'static str,
        /// The size that the model or the other arguments require.
        expected: usize,
        /// The size given.
        found: usize,
    },
    /// A table was given as a list of rows, and the rows differ in length.
    #[error("row {row} has length {found}, but the first row has length {expected}")]
    #[non_exhaustive]
    RowLength {
        /// The first row whose length differs from the length of row 0.
        row: usize,
        /// The length of the first row.
        expected: usize,
        /// The length of row `row`.
        found: usize,
    },
    /// There are fewer than two classes, or a binary classifier was given more than two.
    ///
    /// A class whose rows all have zero weight does not count towards the minimum of two.
    #[error(
        "expected {}two classes of positive weight, found {found}{}",
        if *found < 2 { "at least " } else { "" },
        if *found > 2 {
            "; `RobustMulticlass` and `fit_pairwise` support more than two classes, as does `RobustPiecewise`"
        } else {
            "; check that the labels are not all equal, and that no class has a total weight of 0"
        }
    )]
    #[non_exhaustive]
    Classes {
        /// The number of classes found.
        found: usize,
    },
    /// With more than two classes, the sample weights or class weights leave one class with a total
    /// weight of 0.
    #[error("the class {label} has no weight; give it a weight above 0, or remove its rows")]
    #[non_exhaustive]
    EmptyClass {
        /// The label of the class, as `Debug` prints it.
        label: String,
    },
    /// The labels look like a regression target: there are many distinct values, and some are not
    /// integers.
    #[error(
        "y looks continuous, with many distinct values such as {label} at row {row}; bin the values into classes"
    )]
    #[non_exhaustive]
    ContinuousTargets {
        /// A label that is not an integer, as `Debug` prints it.
        label: String,
        /// The first row that has this label.
        row: usize,
    },
    /// A label in `y` or in an option is not one of the model's classes.
    #[error("the label {label}{} is {} classes", location(*row, None), none_of(*classes))]
    #[non_exhaustive]
    UnknownLabel {
        /// The label, as `Debug` prints it.
        label: String,
        /// The row of the label in `y`, or `None` if the label came from an option.
        row: Option<usize>,
        /// The number of classes.
        classes: usize,
    },
    /// There are too few negative rows to guarantee the requested false-positive rate at the
    /// requested confidence, even with a threshold that gives no false positives on those rows.
    #[error(
        "the requested false-positive rate and confidence need at least {needed} negative rows, but there are {found}; add negative rows, raise the rate or lower the confidence"
    )]
    #[non_exhaustive]
    TooFewNegatives {
        /// The minimum number of negative rows.
        needed: usize,
        /// The number of negative rows given.
        found: usize,
    },
    /// A numeric argument or option is outside its valid range.
    #[error("{name} must be {requirement}, but is {value}{}", location(*row, None))]
    #[non_exhaustive]
    Parameter {
        /// The name of the argument or option.
        name: &'static str,
        /// The condition that the value must meet, such as `"finite and positive"`.
        requirement: &'static str,
        /// The value given.
        value: f64,
        /// The row of the value, if the argument has one value per row, as sample weights do.
        row: Option<usize>,
    },
    /// A covariance or precision matrix is not symmetric and positive definite.
    #[error("the matrix {problem}")]
    #[non_exhaustive]
    Matrix {
        /// What is wrong with the matrix, and where.
        problem: String,
    },
    /// The offsets, indices and values of a sparse table do not form a valid CSR matrix.
    #[error("sparse row {row} {problem}")]
    #[non_exhaustive]
    Sparse {
        /// The first invalid row.
        row: usize,
        /// What is wrong with the row.
        problem: String,
    },
    /// A threat model or a constraint refers to a column index that the table does not have.
    #[error("{input} names column {column}, but there are only {columns} columns")]
    #[non_exhaustive]
    NoSuchColumn {
        /// The argument or option that refers to the column.
        input: &'static str,
        /// The column index given.
        column: usize,
        /// The number of columns in the table.
        columns: usize,
    },
    /// A value in `x` is outside the range that the threat model declares for its column.
    #[error("x is {value} at row {row}, column {column}, outside its range [{low}, {high}]")]
    #[non_exhaustive]
    OutOfRange {
        /// The row of the value.
        row: usize,
        /// The column of the value.
        column: usize,
        /// The value.
        value: f64,
        /// The lower limit of the column's range.
        low: f64,
        /// The upper limit of the column's range.
        high: f64,
    },
    /// A value in `x` is not an integer, although the threat model declares its column with
    /// [`Threat::whole`](crate::Threat::whole) or [`Threat::one_hot`](crate::Threat::one_hot).
    #[error(
        "x is {value} at row {row}, column {column}, which the threat model limits to whole numbers"
    )]
    #[non_exhaustive]
    NotWhole {
        /// The row of the value.
        row: usize,
        /// The column of the value.
        column: usize,
        /// The value.
        value: f64,
    },
    /// A row has a 1 in more than one column of the same one-hot group, so it is in two levels
    /// (categories) at once.
    #[error(
        "row {row} has a 1 in both column {} and column {}, which are in the same one-hot group; at most one may be 1",
        columns[0],
        columns[1]
    )]
    #[non_exhaustive]
    TwoLevels {
        /// The row.
        row: usize,
        /// Two columns of the group that are both 1.
        columns: [usize; 2],
    },
    /// A threat model puts a column in two one-hot groups.
    #[error("the threat model puts column {column} in two one-hot groups")]
    #[non_exhaustive]
    OverlappingGroups {
        /// The column.
        column: usize,
    },
    /// An input, an option or a combination of options is not supported.
    #[error("not supported: {what}")]
    #[non_exhaustive]
    Unsupported {
        /// A description of what is not supported.
        what: &'static str,
    },
    /// An input, or the computation that it would need, exceeds a documented size limit.
    #[error("too many {what}: {size}, where the limit is {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// What was counted, such as `"columns"` or `"classes"`.
        what: &'static str,
        /// The count.
        size: u64,
        /// The largest count allowed.
        limit: u64,
    },
    /// No hyperplane classifies every row correctly under all perturbations of size up to `eps`.
    #[error("the classes are not linearly separable at radius {eps}")]
    #[non_exhaustive]
    NotSeparable {
        /// The attack radius.
        eps: f64,
    },
    /// The input is finite, but a quantity computed from it is too large for the float type.
    #[error("{what} overflows{}; rescale the features", location(*row, None))]
    #[non_exhaustive]
    Overflow {
        /// The quantity that overflowed.
        what: &'static str,
        /// The row for which it overflowed, or `None` if the quantity does not belong to a row.
        row: Option<usize>,
    },
    /// The progress callback stopped a fit or a cross-validation before there was a result to
    /// return.
    #[error("the progress callback stopped the job before it had a result")]
    Interrupted,
    /// A record (a row given as text) has more or fewer cells than there are column names.
    #[error("record {row} has {found} cells, but there are {expected} column names")]
    #[non_exhaustive]
    RecordLength {
        /// The index of the record.
        row: usize,
        /// The number of column names.
        expected: usize,
        /// The number of cells in the record.
        found: usize,
    },
    /// A column that is referred to by name is missing, or cannot be used as requested.
    #[error("the column {column:?} {problem}")]
    #[non_exhaustive]
    Column {
        /// The name of the column.
        column: String,
        /// What is wrong with the column.
        problem: String,
    },
    /// A cell (one value of a record, which is a row given as text) is invalid for its column.
    #[error("{cell:?} in the column {column:?}{} {problem}", location(*row, None))]
    #[non_exhaustive]
    Cell {
        /// The index of the record, or `None` if the call takes a single record.
        row: Option<usize>,
        /// The name of the cell's column.
        column: String,
        /// The text of the cell.
        cell: String,
        /// What is wrong with the cell.
        problem: String,
    },
    /// The input has several interpretations that give different results, and the crate does not
    /// guess. For example, a false-positive rate was requested, but it is unclear which class is
    /// positive.
    #[error("{problem}; resolve the ambiguity with `{option}`")]
    #[non_exhaustive]
    Ambiguous {
        /// What is ambiguous.
        problem: String,
        /// The name of the method that selects the intended interpretation.
        option: &'static str,
    },
    /// Missing values (NaN) in `x` would force [`AnyModel::choose`](crate::AnyModel::choose) to
    /// select a much worse model.
    ///
    /// Only tree ensembles support missing values, but another kind of model has a clearly lower
    /// validation error once the missing values are imputed with column medians.
    #[error(
        "x has a NaN at row {row}, column {column}, and only tree ensembles support missing values; impute them, because a {better} model then has a clearly lower validation error, or train `RobustTrees` directly"
    )]
    #[non_exhaustive]
    MissingValue {
        /// The row of the first NaN.
        row: usize,
        /// The column of the first NaN.
        column: usize,
        /// The kind of model that outperformed the tree ensemble after imputation, as
        /// [`ModelKind`](crate::ModelKind) prints it.
        better: &'static str,
    },
    /// A user-defined [`Norm`](crate::Norm) or [`Smoothing`](crate::Smoothing) returned results
    /// that violate the documented requirements of its trait.
    #[error("the {what} {name} {problem}")]
    #[non_exhaustive]
    Contract {
        /// `"norm"` or `"smoothing"`.
        what: &'static str,
        /// The norm or smoothing function, as `Debug` prints it.
        name: String,
        /// The result that was returned, and the requirement that it violates.
        problem: String,
    },
    /// A saved or imported model is malformed, or a model cannot be serialised.
    #[error("bad model file: {problem}")]
    #[non_exhaustive]
    Format {
        /// What is wrong with the file or the model.
        problem: String,
    },
    /// An attacker file is not valid TOML, or has an unknown key or a value of the wrong type.
    #[error("bad attacker file: {problem}")]
    #[non_exhaustive]
    AttackerFile {
        /// What is wrong with the file, and where.
        problem: String,
    },
}

impl Error {
    /// Converts an error about a subset of a table to the row numbering of the full table. Row `i`
    /// of the subset is row `rows[i]` of the full table.
    pub(crate) fn with_original_rows(mut self, rows: &[usize]) -> Self {
        if let Self::NotFinite { row: Some(row), .. }
        | Self::Overflow { row: Some(row), .. }
        | Self::OutOfRange { row, .. }
        | Self::NotWhole { row, .. }
        | Self::TwoLevels { row, .. } = &mut self
        {
            *row = rows[*row];
        }
        self
    }
}

/// The phrase that precedes "classes" in the message of [`Error::UnknownLabel`].
fn none_of(count: usize) -> String {
    if count == 2 { "neither of the two".into() } else { format!("none of the {count}") }
}

/// A phrase such as " at row 3, column 1" for a message. It is empty if both indices are `None`.
fn location(row: Option<usize>, column: Option<usize>) -> String {
    match (row, column) {
        (Some(row), Some(column)) => format!(" at row {row}, column {column}"),
        (Some(row), None) => format!(" at row {row}"),
        (None, Some(column)) => format!(" at column {column}"),
        (None, None) => String::new(),
    }
}

/// Input checks shared by the whole crate. Each check returns an [`Error`] if it fails.
///
/// The `name`, `what` and `input` arguments appear in the error message. The checks of a single
/// number return that number on success.
pub(crate) mod check {
    use ndarray::ArrayRef2;
    use num_traits::Float;

    use super::{Error, Result};

    /// Returns `value` if `holds`, and otherwise the error "`name` must be `requirement`".
    pub fn that(
        holds: bool,
        name: &'static str,
        requirement: &'static str,
        value: f64,
    ) -> Result<f64> {
        if holds {
            Ok(value)
        } else {
            Err(Error::Parameter { name, requirement, value, row: None })
        }
    }

    pub fn positive(name: &'static str, value: f64) -> Result<f64> {
        that(value.is_finite() && value > 0.0, name, "finite and positive", value)
    }

    pub fn non_negative(name: &'static str, value: f64) -> Result<f64> {
        that(value.is_finite() && value >= 0.0, name, "finite and at least 0", value)
    }

    /// Checks that `0 < value < 1`.
    pub fn fraction(name: &'static str, value: f64) -> Result<f64> {
        that(value > 0.0 && value < 1.0, name, "between 0 and 1", value)
    }

    /// Checks that `value` is at least 1.
    pub fn count(name: &'static str, value: usize) -> Result<usize> {
        that(value > 0, name, "at least 1", value as f64).map(|_| value)
    }

    pub fn size(what: &'static str, expected: usize, found: usize) -> Result<()> {
        if expected == found { Ok(()) } else { Err(Error::Shape { what, expected, found }) }
    }

    /// Returns the error "not supported: `what`" unless `holds`.
    pub fn supported(holds: bool, what: &'static str) -> Result<()> {
        if holds { Ok(()) } else { Err(Error::Unsupported { what }) }
    }

    /// Checks that a size, given as the product of `factors`, is at most `limit`.
    pub fn limit(what: &'static str, factors: &[usize], limit: u64) -> Result<()> {
        let size = factors.iter().fold(1_u64, |size, &factor| size.saturating_mul(factor as u64));
        if size <= limit { Ok(()) } else { Err(Error::TooLarge { what, size, limit }) }
    }

    /// Checks that all `values`, one for each column, are finite. The error names the first column
    /// that is not.
    pub fn finite(input: &'static str, values: &[f64]) -> Result<()> {
        match values.iter().position(|value| !value.is_finite()) {
            None => Ok(()),
            column => Err(Error::NotFinite { input, row: None, column }),
        }
    }

    pub fn finite_matrix(input: &'static str, matrix: &ArrayRef2<impl Float>) -> Result<()> {
        match matrix.indexed_iter().find(|(_, value)| !value.is_finite()) {
            None => Ok(()),
            Some(((row, column), _)) => {
                Err(Error::NotFinite { input, row: Some(row), column: Some(column) })
            }
        }
    }

    /// Checks that computed `values` are finite, and otherwise reports an overflow.
    pub fn no_overflow(what: &'static str, values: &[f64]) -> Result<()> {
        finite(what, values).map_err(|_| Error::Overflow { what, row: None })
    }
}
