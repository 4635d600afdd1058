//! The input types accepted as a feature matrix `x`, and their conversion to the internal
//! [`Table`].

use std::rc::Rc;
use std::sync::Arc;

use ndarray::{ArrayBase, ArrayRef, ArrayRef1, ArrayRef2, Axis, Data};

use super::dense::Dense;
use super::rows::Table;
use super::sparse::Sparse;
use crate::error::{Error, Result, check};
use crate::numeric::float::{Either, EitherSlice, EitherView, Float};

/// The maximum number of columns. It bounds memory: a model stores a weight for every column, even
/// an empty column of a sparse table, and a fit holds dozens of vectors of that length.
const MAX_COLUMNS: u64 = 1 << 26;

/// A feature matrix, with one example per row. The trait is sealed, so only the types below
/// implement it.
///
/// | You have | Types |
/// | --- | --- |
/// | A dense table | Any two-dimensional ndarray array or view |
/// | A list of rows | `Vec<Vec<F>>`, or any `Vec`, slice or array of them |
/// | One row | A `Vec<F>`, a slice, an array, or a one-dimensional ndarray array or view |
/// | Sparse rows | [`Csr`], a schema's `SparseRows`, or under the `sprs` feature a `sprs` matrix in CSR order |
///
/// ```
/// use robust_linear::RobustLinear;
///
/// let x = vec![vec![2.0, 1.0], vec![3.0, 2.5], vec![-2.0, -1.0], vec![-1.5, -3.0]];
/// let model = RobustLinear::fit(&x, &["spam", "spam", "ham", "ham"], 0.5)?;
/// assert_eq!(model.predict(&[2.5, 2.0])?[0], "spam");
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// Contiguous rows are read in place. Any other layout, such as column-major, is copied once per
/// call. A table may have up to 2²⁶ columns.
///
/// An `f32` table is never copied to `f64`. Sparse rows stay sparse: their indices are copied as
/// `u32`, and their values only if some row needs sorting. A linear fit also copies samples of the
/// rows, of which the largest has 1,024 rows, 16 million values or a quarter of the table,
/// whichever is most. Multiclass linear and piecewise-linear fits copy the whole table, usually as
/// `f32`.
///
/// On sparse rows, training, predicting, certifying and attacking cost about as much as the stored
/// entries and the edits. A row costs more if its attack needs most of the columns, or if edits
/// have more than a dozen different costs.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a table with the float type of `eps` or the model",
    label = "expected one example in each row",
    note = "pass an ndarray `Array2` or view, a `Vec<Vec<_>>`, a `Csr`, or one row as a slice",
    note = "the values must be `f32` or `f64`, of the same type as `eps` and the model; convert them with `mapv`, or the model with `cast`",
    note = "an ndarray must be of the version that `robust_linear::ndarray` exports, and a `sprs` matrix needs the `sprs` feature"
)]
pub trait Features<F: Float>: AsTable<F> {}

#[diagnostic::do_not_recommend]
impl<F: Float, X: AsTable<F> + ?Sized> Features<F> for X {}

/// The conversion behind [`Features`]. It is not part of the public API.
#[doc(hidden)]
pub trait AsTable<F> {
    /// Converts to a table. The shape and any sparse structure are checked, but the values are not.
    fn as_table(&self) -> Result<Table<'_>>;
}

fn dense(view: EitherView<'_>) -> Table<'_> {
    match view {
        Either::Single(view) => Arc::new(Dense::new(view)),
        Either::Double(view) => Arc::new(Dense::new(view)),
    }
}

fn sparse(
    n_columns: usize,
    offsets: Vec<usize>,
    columns: Vec<u32>,
    values: EitherSlice<'_>,
) -> Result<Table<'_>> {
    check_n_columns(offsets.len().saturating_sub(1), n_columns)?;
    Ok(match values {
        Either::Single(values) => Arc::new(Sparse::new(n_columns, offsets, columns, values)?),
        Either::Double(values) => Arc::new(Sparse::new(n_columns, offsets, columns, values)?),
    })
}

/// A table with no rows. A generic caller that built it would compile all of [`Dense`] again in
/// each user's crate.
#[inline(never)]
fn empty_table(n_columns: usize) -> Table<'static> {
    Arc::new(Dense::<f64>::from_rows(Vec::new(), n_columns))
}

/// Checks that a table has from 1 to `MAX_COLUMNS` columns. `rows` is only for the error message.
pub(crate) fn check_n_columns(rows: usize, columns: usize) -> Result<()> {
    check::limit("columns", &[columns], MAX_COLUMNS)?;
    if columns == 0 { Err(Error::Empty { rows, columns }) } else { Ok(()) }
}

/// Converts `x` to a table, and checks that it has the `n_columns` columns that a model expects.
pub(crate) fn table_with_columns<F: Float>(
    x: &(impl Features<F> + ?Sized),
    n_columns: usize,
) -> Result<Table<'_>> {
    let rows = match x.as_table() {
        // An empty list of rows has no width, so it becomes an empty table of the expected width.
        Err(Error::Empty { rows: 0, columns: 0 }) => empty_table(n_columns),
        rows => rows?,
    };
    check::size("columns", n_columns, rows.n_columns()).map(|()| rows)
}

impl<F: Float> AsTable<F> for ArrayRef2<F> {
    fn as_table(&self) -> Result<Table<'_>> {
        check_n_columns(self.nrows(), self.ncols())?;
        Ok(dense(F::either_view(self.view())))
    }
}

impl<F: Float> AsTable<F> for ArrayRef1<F> {
    fn as_table(&self) -> Result<Table<'_>> {
        check_n_columns(1, self.len())?;
        Ok(dense(F::either_view(self.view().insert_axis(Axis(0)))))
    }
}

impl<F: Float, S: Data<Elem = F>, D> AsTable<F> for ArrayBase<S, D>
where
    ArrayRef<F, D>: AsTable<F>,
{
    fn as_table(&self) -> Result<Table<'_>> {
        (**self).as_table()
    }
}

/// The element type of a slice that can be used as a table. A slice of floats is one row, and a
/// slice of rows is a table. It is not part of the public API.
#[doc(hidden)]
pub trait Element<F>: Sized {
    fn rows(elements: &[Self]) -> Vec<&[F]>;
}

impl<F: Float> Element<F> for F {
    fn rows(values: &[F]) -> Vec<&[F]> {
        vec![values]
    }
}

/// Implements `Element` for each type that can hold one row.
macro_rules! row_types {
    ($($row:ty $(where $length:ident)?),*) => {$(
        impl<F: Float $(, const $length: usize)?> Element<F> for $row {
            fn rows(rows: &[Self]) -> Vec<&[F]> {
                rows.iter().map(|row| &row[..]).collect()
            }
        }
    )*};
}
row_types!(Vec<F>, &Vec<F>, &[F], [F; N] where N);

impl<F: Float, E: Element<F>> AsTable<F> for [E] {
    fn as_table(&self) -> Result<Table<'_>> {
        let rows = E::rows(self);
        let n_columns = rows.first().map_or(0, |row| row.len());
        check_n_columns(rows.len(), n_columns)?;
        if let Some(row) = rows.iter().position(|row| row.len() != n_columns) {
            return Err(Error::RowLength { row, expected: n_columns, found: rows[row].len() });
        }
        Ok(match F::either_rows(rows) {
            Either::Single(rows) => Arc::new(Dense::from_rows(rows, n_columns)),
            Either::Double(rows) => Arc::new(Dense::from_rows(rows, n_columns)),
        })
    }
}

/// Implements `AsTable` for each type by dereferencing or coercing it to the target type.
macro_rules! tables_by_reference {
    ($([$($generics:tt)*] $type:ty => $target:ty),*) => {$(
        impl<F: Float, $($generics)*> AsTable<F> for $type {
            fn as_table(&self) -> Result<Table<'_>> {
                <$target>::as_table(self)
            }
        }
    )*};
}
tables_by_reference!(
    [E: Element<F>] Vec<E> => [E],
    [E: Element<F>, const N: usize] [E; N] => [E],
    [X: AsTable<F> + ?Sized] &X => X,
    [X: AsTable<F> + ?Sized] &mut X => X,
    [X: AsTable<F> + ?Sized] Box<X> => X,
    [X: AsTable<F> + ?Sized] Rc<X> => X,
    [X: AsTable<F> + ?Sized] Arc<X> => X
);

/// A compressed sparse row (CSR) matrix that borrows three slices, laid out like `indptr`,
/// `indices` and `data` in SciPy.
///
/// The slices are checked when the table is used. The column indices within a row need not be
/// sorted, but a repeated or out-of-range index is an [`Error::Sparse`]. The index type `I` and the
/// offset type `P` may be any integer types.
///
/// ```
/// use robust_linear::{Csr, RobustLinear};
///
/// // [[2, 0, 0], [0, 0, 0], [0, 0, 3]]
/// let x = Csr::new(3, &[0, 1, 1, 2], &[0, 2], &[2.0, 3.0]);
/// let model = RobustLinear::fit(&x, &["spam", "ham", "ham"], 0.1)?;
/// assert_eq!(model.predict(&x)?.to_vec(), ["spam", "ham", "ham"]);
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Csr<'a, F, I = usize, P = I> {
    columns: usize,
    offsets: &'a [P],
    indices: &'a [I],
    values: &'a [F],
}

impl<'a, F, I, P> Csr<'a, F, I, P> {
    /// Creates a matrix with `columns` columns. Row `i` has the values
    /// `values[offsets[i]..offsets[i + 1]]`, and the same range of `indices` gives their columns.
    pub fn new(columns: usize, offsets: &'a [P], indices: &'a [I], values: &'a [F]) -> Self {
        Self { columns, offsets, indices, values }
    }
}

impl<F: Float, I: Copy + TryInto<u32>, P: Copy + TryInto<usize>> AsTable<F> for Csr<'_, F, I, P> {
    fn as_table(&self) -> Result<Table<'_>> {
        // An index that does not convert, such as a negative index, becomes the maximum value,
        // which the checks then reject.
        let offsets = self.offsets.iter().map(|&offset| offset.try_into().unwrap_or(usize::MAX));
        let columns = self.indices.iter().map(|&index| index.try_into().unwrap_or(u32::MAX));
        sparse(self.columns, offsets.collect(), columns.collect(), F::either_slice(self.values))
    }
}

#[cfg(feature = "sprs")]
impl<F, I, P, Offsets, Indices, Values> AsTable<F>
    for sprs::CsMatBase<F, I, Offsets, Indices, Values, P>
where
    F: Float,
    I: sprs::SpIndex,
    P: sprs::SpIndex,
    Offsets: std::ops::Deref<Target = [P]>,
    Indices: std::ops::Deref<Target = [I]>,
    Values: std::ops::Deref<Target = [F]>,
{
    fn as_table(&self) -> Result<Table<'_>> {
        if !self.is_csr() {
            return Err(Error::Unsupported {
                what: "a sparse matrix in CSC order; convert it with `to_csr`",
            });
        }
        let offsets = self
            .proper_indptr()
            .iter()
            .map(|offset| offset.try_index().unwrap_or(usize::MAX))
            .collect();
        let columns = self.indices().iter().map(|index| index.to_u32().unwrap_or(u32::MAX));
        sparse(self.cols(), offsets, columns.collect(), F::either_slice(self.data()))
    }
}
