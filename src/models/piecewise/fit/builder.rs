//! The public entry to a piecewise fit, and its options.

use std::marker::PhantomData;

use ndarray::AsArray;

use super::ladder::{Pieces, train};
use crate::data::{ClassOptions, Features, Label, TrainingSet};
use crate::error::Result;
use crate::estimator::{FitOptions, Task, shared_setters};
use crate::models::head::MAX_PIECES;
use crate::models::piecewise::model::RobustPiecewise;
use crate::numeric::float::Float;

impl<F: Float, L: Label> RobustPiecewise<F, L> {
    /// Trains for an attacker who may move each row by up to `eps` in the ℓ2 norm, with the
    /// defaults of [`PiecewiseBuilder`].
    ///
    /// `x` has one example in each row, and `y` has a label for each. Held-out rows choose among 1,
    /// 4, 16, 64 and 256 pieces for each class. One piece is the fit of
    /// [`RobustLinear`](crate::RobustLinear) for two classes, and that of
    /// [`RobustMulticlass`](crate::RobustMulticlass) for more.
    ///
    /// # Errors
    /// As [`RobustMulticlass::fit`](crate::RobustMulticlass::fit).
    pub fn fit<'y>(x: &(impl Features<F> + ?Sized), y: impl AsArray<'y, L>, eps: F) -> Result<Self>
    where
        L: 'y,
    {
        Self::builder().fit(x, y, eps)
    }

    /// The fit's options, at their defaults.
    pub fn builder() -> PiecewiseBuilder<F, L> {
        PiecewiseBuilder::default()
    }
}

/// The options of a piecewise fit. Setters cannot fail; [`fit`](Self::fit) checks everything.
///
/// Several pieces train with the threat model's norm, scales, frozen columns and class budgets.
/// They ignore ranges and one-way columns, and so prepare for a stronger attacker. Certificates,
/// attacks and the choice of their number use them all.
///
/// ```
/// use robust_linear::{RobustPiecewise, Threat, ndarray::array};
///
/// let x = array![[0.0, 0.0], [9.0, 1.0], [0.0, 1.0], [9.0, 0.0]];
/// let y = [false, false, true, true];
/// let threat = Threat::default().freeze(1);
/// let model = RobustPiecewise::builder().threat(threat).pieces(2).fit(&x, &y, 2.0)?;
/// assert_eq!(model.robust_error(&x, &y, 2.0)?, 0.0);
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct PiecewiseBuilder<F, L> {
    options: FitOptions,
    class_options: ClassOptions<L>,
    pieces: Pieces,
    float: PhantomData<F>,
}

impl<F, L> Default for PiecewiseBuilder<F, L> {
    fn default() -> Self {
        Self {
            options: FitOptions::default(),
            class_options: ClassOptions::default(),
            pieces: Pieces::default(),
            float: PhantomData,
        }
    }
}

impl<F: Float, L: Label> PiecewiseBuilder<F, L> {
    shared_setters!(false_positive_rate, groups, seed);

    /// Trains `count` pieces for each class, and holds no rows out. A class gets no more than it
    /// has rows, and pieces that win no row are dropped. This replaces a [cap](Self::max_pieces).
    pub fn pieces(mut self, count: usize) -> Self {
        self.pieces = Pieces::Fixed(count);
        self
    }

    /// Lets held-out rows choose among the powers of 4 below `count`, and `count` itself, for each
    /// class. Numbers that the table is too short or too wide for are left out. This replaces a
    /// [fixed number](Self::pieces). The default is 256.
    pub fn max_pieces(mut self, count: usize) -> Self {
        self.pieces = Pieces::AtMost(count);
        self
    }

    /// Trains for an attacker with radius `eps`.
    ///
    /// # Errors
    /// As [`RobustPiecewise::fit`], and if an option, a weight or the threat model is faulty or
    /// does not suit the table. A fixed number that gives more than 4,096 pieces in all is an
    /// [`Error::TooLarge`](crate::Error::TooLarge).
    pub fn fit<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<RobustPiecewise<F, L>>
    where
        L: 'y,
    {
        let data = TrainingSet::multiclass(x, y.into(), &self.class_options, MAX_PIECES)?;
        let task = Task::new(&data, eps, &self.options)?;
        train::<F>(&task, self.pieces).map(|model| model.with_labels(data.labels))
    }
}
