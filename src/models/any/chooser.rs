//! The public entry points and options of automatic model selection: [`AnyModel::choose`] and
//! [`Chooser`].

use ndarray::AsArray;

use super::choice::Choice;
use super::model::AnyModel;
use super::selection::choose;
use crate::data::{Features, Label};
use crate::error::Result;
use crate::estimator::{Task, Train, builder};
use crate::models::linear_scores::MAX_PIECES;
use crate::norm::Lp;
use crate::numeric::float::Float;

impl<F: Float, L: Label> AnyModel<F, L> {
    /// Selects a kind of model on a validation set, and trains it on all rows. The criterion is the
    /// robust error against an attacker who may move each row by up to `eps` in the ℓ2 norm.
    ///
    /// A more complex kind is selected only if it is clearly better. The result is the model that
    /// its own `fit` gives, except that an additive model or a tree ensemble never merely
    /// approximates the linear model. `y` may have two or more distinct labels. A NaN in `x` is a
    /// missing value, which only tree ensembles support.
    ///
    /// If imputing the NaN would let another kind beat the trees by over two points of validation
    /// error, the result is an [`Error::MissingValue`](crate::Error::MissingValue) that names the
    /// first NaN.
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
    /// As [`RobustMulticlass::fit`](crate::RobustMulticlass::fit), except that `x` may contain NaN,
    /// which limits the choice to tree ensembles. The result is an
    /// [`Error::MissingValue`](crate::Error::MissingValue) if imputing the missing values would let
    /// another kind of model lower the validation error significantly, and by over two percentage
    /// points.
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
    /// The options apply to every candidate's fit and to the selection. A kind of model that does
    /// not support an option is skipped. If the progress callback stops the fit before a kind is
    /// selected, the simplest kind is returned. [`fit`](Self::fit) returns only the selected model,
    /// without the validation results.
    pub struct Chooser {
        model: AnyModel,
        settings: (),
        setters: [false_positive_rate, monotone, headroom],
        // Each class needs at least one linear score (piece).
        max_classes: MAX_PIECES,
        default_norm: Lp::TWO,
    }
}

impl<F: Float, L: Label> Chooser<F, L> {
    /// Selects and trains a model for an attacker with radius `eps`.
    ///
    /// # Errors
    /// As [`AnyModel::choose`]. It also fails if an option, a weight or the threat model is invalid
    /// or does not match the table.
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
