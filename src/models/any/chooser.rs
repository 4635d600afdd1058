//! The public entry to the fit that chooses, and its options.

use ndarray::AsArray;

use super::choice::Choice;
use super::model::AnyModel;
use super::selection::choose;
use crate::data::{Features, Label};
use crate::error::Result;
use crate::estimator::{Task, Train, builder};
use crate::models::head::MAX_PIECES;
use crate::norm::Lp;
use crate::numeric::float::Float;

impl<F: Float, L: Label> AnyModel<F, L> {
    /// Tries the kinds of model that suit these rows, and trains the one that certifies most
    /// held-out rows against an attacker who may move each by up to `eps` in the ℓ2 norm.
    ///
    /// A richer kind wins only if it is clearly better. `y` may have two labels or more. A NaN in
    /// `x` is a missing value, and leaves only trees to choose.
    ///
    /// ```
    /// use robust_linear::{AnyModel, ndarray::{Array1, Array2}};
    ///
    /// // A ring around a disc, which no hyperplane separates.
    /// let y = Array1::from_shape_fn(200, |row| ["disc", "ring"][row % 2]);
    /// let x = Array2::from_shape_fn((200, 2), |(row, column)| {
    ///     [1.0, 4.0][row % 2] * [(row as f64).cos(), (row as f64).sin()][column]
    /// });
    /// let choice = AnyModel::choose(&x, &y, 1.0)?;
    /// println!("{choice}");
    /// assert_eq!(choice.model.robust_error(&x, &y, 1.0)?, 0.0);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`RobustMulticlass::fit`](crate::RobustMulticlass::fit), but for a NaN in `x`. That is an
    /// [`Error::MissingValue`](crate::Error::MissingValue) if filling it in would let another kind
    /// beat trees by over two points of validation error.
    pub fn choose<'y>(
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<Choice<F, L>>
    where
        L: 'y,
    {
        Self::builder().choose(x, y, eps)
    }
}

builder! {
    /// The options of [`AnyModel::choose`]. Setters cannot fail; [`choose`](Self::choose) checks
    /// everything.
    ///
    /// They hold for every kind's fit and for the choice, and a kind that cannot honour one is left
    /// out. If the progress callback breaks before the winner is known, the simplest kind is returned.
    /// [`fit`](Self::fit) returns the chosen model without the table of trials.
    pub struct Chooser {
        model: AnyModel,
        settings: (),
        setters: [false_positive_rate, monotone],
        max_classes: MAX_PIECES,
        default_norm: Lp::TWO,
    }
}

impl<F: Float, L: Label> Chooser<F, L> {
    /// Chooses and trains a model for an attacker with radius `eps`.
    ///
    /// # Errors
    /// As [`AnyModel::choose`], and if an option, a weight or the threat model is faulty or does
    /// not suit the table.
    pub fn choose<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<Choice<F, L>>
    where
        L: 'y,
    {
        self.run(x.as_table()?, y.into(), eps, choose)
    }

    fn train_model(&self, task: &Task<'_>, labels: &[L]) -> Result<AnyModel<F, L>> {
        choose(task, labels).map(|choice| choice.model)
    }
}
