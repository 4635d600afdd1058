//! The crate's one error type.

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call refused its input. Rows and columns count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A NaN or an infinity.
    #[error("{input} has a value that is not finite{}", place(*row, *column))]
    #[non_exhaustive]
    NotFinite {
        /// The argument that holds it.
        input: &'static str,
        /// Its row, if the argument has rows.
        row: Option<usize>,
        /// Its column, if the argument has columns.
        column: Option<usize>,
    },
    /// A table with no rows or no columns.
    #[error("the table is empty: it has {rows} rows and {columns} columns")]
    #[non_exhaustive]
    Empty {
        /// The number of rows.
        rows: usize,
        /// The number of columns.
        columns: usize,
    },
    /// Two sizes that must agree do not.
    #[error("expected {expected} {what}, found {found}")]
    #[non_exhaustive]
    Shape {
        /// What was counted.
        what: &'static str,
        /// The size that the other arguments call for.
        expected: usize,
        /// The size given.
        found: usize,
    },
    /// A list of rows has one of another length than the first.
    #[error("row {row} has length {found}, but the first row has length {expected}")]
    #[non_exhaustive]
    RowLength {
        /// The row, counted from 0.
        row: usize,
        /// The length of the first row.
        expected: usize,
        /// The length of this one.
        found: usize,
    },
    /// The labels, less those of zero weight, are of one class, or of more than a two-class model
    /// takes.
    #[error(
        "expected {}two classes of positive weight, found {found}{}",
        if *found < 2 { "at least " } else { "" },
        if *found > 2 { "; `RobustMulticlass` and `fit_pairwise` take more, as does `RobustPiecewise`" } else { "" }
    )]
    #[non_exhaustive]
    Classes {
        /// The number of distinct labels.
        found: usize,
    },
    /// A class of a table with more than two, all of whose rows have zero weight.
    #[error("the class {label} has no weight; give it some, or leave its rows out")]
    #[non_exhaustive]
    EmptyClass {
        /// Its label, as `Debug` prints it.
        label: String,
    },
    /// Labels that look like measurements.
    #[error(
        "y looks continuous, with many values such as {label} at row {row}; group them into classes"
    )]
    #[non_exhaustive]
    ContinuousTargets {
        /// A label that is not a whole number, as `Debug` prints it.
        label: String,
        /// Its row.
        row: usize,
    },
    /// A label that is not among the classes.
    #[error("the label {label}{} is {} classes", place(*row, None), none_of(*classes))]
    #[non_exhaustive]
    UnknownLabel {
        /// The label, as `Debug` prints it.
        label: String,
        /// Its row, if it came from `y`.
        row: Option<usize>,
        /// The number of classes.
        classes: usize,
    },
    /// Too few rows to promise a false-positive rate, even by flagging none of them.
    #[error("that rate and confidence need at least {needed} negative rows, but there are {found}")]
    #[non_exhaustive]
    TooFewNegatives {
        /// The fewest that would do.
        needed: usize,
        /// The number given.
        found: usize,
    },
    /// A number outside its domain.
    #[error("{name} must be {requirement}, but is {value}{}", place(*row, None))]
    #[non_exhaustive]
    Parameter {
        /// The argument or option.
        name: &'static str,
        /// Its domain.
        requirement: &'static str,
        /// The value given.
        value: f64,
        /// Its row, if there is one value for each row.
        row: Option<usize>,
    },
    /// A matrix that is not symmetric and positive definite.
    #[error("the matrix {problem}")]
    #[non_exhaustive]
    Matrix {
        /// What is wrong with it, and where.
        problem: String,
    },
    /// Slices that do not form a CSR matrix.
    #[error("sparse row {row} {problem}")]
    #[non_exhaustive]
    Sparse {
        /// The first faulty row.
        row: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// A threat model or a constraint names a column that the table lacks.
    #[error("{input} names column {column}, but there are only {columns} columns")]
    #[non_exhaustive]
    NoSuchColumn {
        /// What names it.
        input: &'static str,
        /// The column named.
        column: usize,
        /// The number of columns in the table.
        columns: usize,
    },
    /// A feature outside the range that the threat model gives it.
    #[error("x is {value} at row {row}, column {column}, outside its range [{low}, {high}]")]
    #[non_exhaustive]
    OutOfRange {
        /// Its row.
        row: usize,
        /// Its column.
        column: usize,
        /// Its value.
        value: f64,
        /// The lower limit.
        low: f64,
        /// The upper limit.
        high: f64,
    },
    /// A fraction in a column that the threat model calls whole or one-hot.
    #[error(
        "x is {value} at row {row}, column {column}, which the threat model limits to whole numbers"
    )]
    #[non_exhaustive]
    NotWhole {
        /// Its row.
        row: usize,
        /// Its column.
        column: usize,
        /// Its value.
        value: f64,
    },
    /// A row with more than one level of a one-hot group.
    #[error("row {row} has a 1 in both column {} and column {} of one one-hot group", columns[0], columns[1])]
    #[non_exhaustive]
    TwoLevels {
        /// The row.
        row: usize,
        /// Two of the levels.
        columns: [usize; 2],
    },
    /// A threat model puts a column in two one-hot groups.
    #[error("the threat model puts column {column} in two one-hot groups")]
    #[non_exhaustive]
    OverlappingGroups {
        /// The column.
        column: usize,
    },
    /// Options that do not work together.
    #[error("not supported: {what}")]
    #[non_exhaustive]
    Unsupported {
        /// The combination.
        what: &'static str,
    },
    /// A job past its stated size limit.
    #[error("too many {what}: {size}, where the limit is {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The count.
        size: u64,
        /// The most that is allowed.
        limit: u64,
    },
    /// No hyperplane separates the classes' attack balls.
    #[error("the classes are not linearly separable at radius {eps}")]
    #[non_exhaustive]
    NotSeparable {
        /// The attack radius.
        eps: f64,
    },
    /// Finite input whose result does not fit the float type.
    #[error("{what} overflows{}; rescale the features", place(*row, None))]
    #[non_exhaustive]
    Overflow {
        /// The quantity.
        what: &'static str,
        /// Its row, if it has one.
        row: Option<usize>,
    },
    /// The progress callback stopped a job that had no model to return yet.
    #[error("the progress callback stopped the job before it had a result")]
    Interrupted,
    /// A record with more or fewer cells than there are names.
    #[error("record {row} has {found} cells, but there are {expected} names")]
    #[non_exhaustive]
    RecordLength {
        /// Its row.
        row: usize,
        /// The number of names.
        expected: usize,
        /// The number of cells.
        found: usize,
    },
    /// A named column that is absent, or cannot be used as it is.
    #[error("the column {column:?} {problem}")]
    #[non_exhaustive]
    Column {
        /// Its name.
        column: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A cell of a record that cannot be used.
    #[error("{cell:?} in the column {column:?}{} {problem}", place(*row, None))]
    #[non_exhaustive]
    Cell {
        /// Its row, if there are several records.
        row: Option<usize>,
        /// Its column's name.
        column: String,
        /// Its text.
        cell: String,
        /// What is wrong with it.
        problem: String,
    },
    /// Input that can be read in more than one way, with different results.
    #[error("{problem}; settle that with `{option}`")]
    #[non_exhaustive]
    Ambiguous {
        /// What is unclear.
        problem: String,
        /// The name of the method that says which reading is meant.
        option: &'static str,
    },
    /// A NaN that keeps [`AnyModel::choose`](crate::AnyModel::choose) from the model that suits the
    /// table, because only trees take missing values.
    #[error(
        "x has a NaN at row {row}, column {column}, and only trees take missing values; fill in each NaN, because a {better} model then does clearly better, or train `RobustTrees` directly"
    )]
    #[non_exhaustive]
    MissingValue {
        /// The row of the first NaN.
        row: usize,
        /// Its column.
        column: usize,
        /// The kind of model that beat trees on the validation rows, with each NaN filled in.
        better: &'static str,
    },
    /// A user-defined [`Norm`](crate::Norm) or [`Smoothing`](crate::Smoothing) that breaks the
    /// contract of its trait.
    #[error("the {what} {name} {problem}")]
    #[non_exhaustive]
    Contract {
        /// `"norm"` or `"smoothing"`.
        what: &'static str,
        /// The value, as `Debug` prints it.
        name: String,
        /// What it returned, and why that cannot be right.
        problem: String,
    },
    /// A saved model that cannot be read or written.
    #[error("bad model file: {problem}")]
    #[non_exhaustive]
    Format {
        /// What is wrong with it.
        problem: String,
    },
}

impl Error {
    /// The error of a table that holds these `rows` of the caller's, in the caller's numbering.
    pub(crate) fn renumbered(mut self, rows: &[usize]) -> Self {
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

fn none_of(count: usize) -> String {
    if count == 2 { "neither of the two".into() } else { format!("none of the {count}") }
}

fn place(row: Option<usize>, column: Option<usize>) -> String {
    match (row, column) {
        (Some(row), Some(column)) => format!(" at row {row}, column {column}"),
        (Some(row), None) => format!(" at row {row}"),
        (None, Some(column)) => format!(" at column {column}"),
        (None, None) => String::new(),
    }
}

/// The checks that the whole crate shares.
pub(crate) mod check {
    use ndarray::ArrayRef2;
    use num_traits::Float;

    use super::{Error, Result};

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

    pub fn fraction(name: &'static str, value: f64) -> Result<f64> {
        that(value > 0.0 && value < 1.0, name, "between 0 and 1", value)
    }

    pub fn count(name: &'static str, value: usize) -> Result<usize> {
        that(value > 0, name, "at least 1", value as f64).map(|_| value)
    }

    pub fn size(what: &'static str, expected: usize, found: usize) -> Result<()> {
        if expected == found { Ok(()) } else { Err(Error::Shape { what, expected, found }) }
    }

    pub fn supported(holds: bool, what: &'static str) -> Result<()> {
        if holds { Ok(()) } else { Err(Error::Unsupported { what }) }
    }

    /// Refuses a job whose size, the product of `factors`, is past `limit`.
    pub fn limit(what: &'static str, factors: &[usize], limit: u64) -> Result<()> {
        let size = factors.iter().fold(1_u64, |size, &factor| size.saturating_mul(factor as u64));
        if size <= limit { Ok(()) } else { Err(Error::TooLarge { what, size, limit }) }
    }

    /// Checks a vector that has one value for each column.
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

    pub fn no_overflow(what: &'static str, values: &[f64]) -> Result<()> {
        finite(what, values).map_err(|_| Error::Overflow { what, row: None })
    }
}
