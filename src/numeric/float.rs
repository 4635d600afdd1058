//! The [`Float`] trait for `f32` and `f64`, with conversions that round in a known direction.

use std::fmt::{Debug, Display};

use ndarray::ArrayView2;

/// `f32` or `f64`: the type of a table's values and of a model's weights. The trait is sealed, so
/// no other type can implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `f32` or `f64`",
    note = "rows and `eps` are floats of one type; write `1.0`, not `1`"
)]
pub trait Float: num_traits::Float + Debug + Display + Send + Sync + 'static + Sealed {}

impl Float for f32 {}
impl Float for f64 {}

/// Data of either `f32` (`Single`) or `f64` (`Double`). A function that takes this enum is not
/// generic, so the code behind it is compiled once in this crate instead of in every calling crate.
#[derive(Debug)]
pub enum Either<A, B> {
    Single(A),
    Double(B),
}

pub(crate) type EitherView<'a> = Either<ArrayView2<'a, f32>, ArrayView2<'a, f64>>;
pub(crate) type EitherSlice<'a> = Either<&'a [f32], &'a [f64]>;

/// The internal methods of [`Float`]. It is not part of the public API.
#[doc(hidden)]
pub trait Sealed: Copy {
    /// The type's name.
    const NAME: &'static str;

    /// The same value as an `f64`.
    fn widen(self) -> f64;

    /// The nearest value of this type.
    fn nearest(value: f64) -> Self;

    /// Rounds down: the largest value of this type that is at most `value`.
    fn at_most(value: f64) -> Self;

    /// Rounds up: the smallest value of this type that is at least `value`.
    fn at_least(value: f64) -> Self;

    /// Tags `view` as `f32` or `f64` data. The next two methods do so for a slice and for rows.
    fn either_view(view: ArrayView2<'_, Self>) -> EitherView<'_>;

    fn either_slice(values: &[Self]) -> EitherSlice<'_>;

    fn either_rows(rows: Vec<&[Self]>) -> Either<Vec<&[f32]>, Vec<&[f64]>>;
}

macro_rules! seal {
    ($float:ty, $variant:ident) => {
        impl Sealed for $float {
            const NAME: &'static str = stringify!($float);

            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn nearest(value: f64) -> Self {
                value as Self
            }

            #[inline]
            fn at_most(value: f64) -> Self {
                let near = Self::nearest(value);
                if near.widen() > value { near.next_down() } else { near }
            }

            fn at_least(value: f64) -> Self {
                -Self::at_most(-value)
            }

            fn either_view(view: ArrayView2<'_, Self>) -> EitherView<'_> {
                Either::$variant(view)
            }

            fn either_rows(rows: Vec<&[Self]>) -> Either<Vec<&[f32]>, Vec<&[f64]>> {
                Either::$variant(rows)
            }

            fn either_slice(values: &[Self]) -> EitherSlice<'_> {
                Either::$variant(values)
            }
        }
    };
}
seal!(f32, Single);
seal!(f64, Double);

pub(crate) fn widen_all<'a, F: Float>(values: impl IntoIterator<Item = &'a F>) -> Vec<f64> {
    values.into_iter().map(|value| value.widen()).collect()
}
