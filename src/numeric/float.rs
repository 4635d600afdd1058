//! The two float types, and conversions that round in a known direction.

use std::fmt::{Debug, Display};

use ndarray::ArrayView2;

/// `f32` or `f64`: the type of a table's values and of a model's weights. Sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `f32` or `f64`",
    note = "rows and `eps` are floats of one type; write `1.0`, not `1`"
)]
pub trait Float: num_traits::Float + Debug + Display + Send + Sync + 'static + Sealed {}

impl Float for f32 {}
impl Float for f64 {}

/// Data of either float type. Code that takes this is not generic, so the kernels behind it are
/// compiled once, here, and not again in every crate that calls this one.
#[derive(Debug)]
pub enum Either<A, B> {
    Single(A),
    Double(B),
}

pub(crate) type EitherView<'a> = Either<ArrayView2<'a, f32>, ArrayView2<'a, f64>>;
pub(crate) type EitherSlice<'a> = Either<&'a [f32], &'a [f64]>;

/// What the crate needs of a float and users do not. It is no part of the public API.
#[doc(hidden)]
pub trait Sealed: Copy {
    /// The type's name.
    const NAME: &'static str;

    /// The same value as an `f64`.
    fn widen(self) -> f64;

    /// The nearest value of this type.
    fn nearest(value: f64) -> Self;

    /// The greatest value of this type that is not above `value`.
    fn at_most(value: f64) -> Self;

    /// The least value of this type that is not below `value`.
    fn at_least(value: f64) -> Self;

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
