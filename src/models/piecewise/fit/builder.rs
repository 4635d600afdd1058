//! [`PiecewiseBuilder`], the public entry point and options for training a piecewise-linear model.

use super::trainer::{PieceCount, train};
use crate::data::Label;
use crate::error::Result;
use crate::estimator::{Task, builder};
use crate::models::linear_scores::MAX_PIECES;
use crate::models::piecewise::model::RobustPiecewise;
use crate::norm::Lp;
use crate::numeric::float::Float;

builder! {
    /// The options for training a piecewise-linear model. Setters cannot fail; [`fit`](Self::fit)
    /// checks everything.
    ///
    /// With several pieces (linear scores) per class, training uses the threat model's norm,
    /// scales, frozen columns and class budgets. It ignores ranges and one-way (increase-only or
    /// decrease-only) columns, and so trains against a stronger attacker. Certificates, attacks and
    /// the choice of the number of pieces respect every constraint.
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
    pub struct PiecewiseBuilder {
        model: RobustPiecewise,
        settings: PieceCount,
        setters: [false_positive_rate],
        max_classes: MAX_PIECES,
        default_norm: Lp::TWO,
    }

    /// Trains for an attacker who may move each row by up to `eps` in the ℓ2 norm, with the
    /// defaults of [`PiecewiseBuilder`].
    ///
    /// `x` has one example in each row, and `y` has a label for each. The number of pieces per
    /// class is chosen on a validation set, from 1, 4, 16, 64 and 256. With one piece per class,
    /// the fit is that of [`RobustLinear`](crate::RobustLinear) for two classes, or of
    /// [`RobustMulticlass`](crate::RobustMulticlass) for more.
    ///
    /// # Errors
    /// As [`RobustMulticlass::fit`](crate::RobustMulticlass::fit).
    pub fn fit;
}

impl<F: Float, L: Label> PiecewiseBuilder<F, L> {
    /// Trains `count` pieces for each class, without a validation set. A class gets at most one
    /// piece per row, and pieces that score highest on no training row are dropped. This overrides
    /// [`max_pieces`](Self::max_pieces). More than 4,096 pieces in total give an
    /// [`Error::TooLarge`](crate::Error::TooLarge).
    pub fn pieces(mut self, count: usize) -> Self {
        self.settings = PieceCount::Fixed(count);
        self
    }

    /// Chooses the number of pieces per class on a validation set. The candidates are the powers of
    /// 4 below `count`, and `count` itself. A candidate is skipped if the table has too few rows or
    /// too many columns for it. This overrides [`pieces`](Self::pieces). The default is 256.
    pub fn max_pieces(mut self, count: usize) -> Self {
        self.settings = PieceCount::AtMost(count);
        self
    }

    fn train_model(&self, task: &Task<'_>, labels: &[L]) -> Result<RobustPiecewise<F, L>> {
        task.rows.check_finite()?;
        task.refuse_monotone("a monotone constraint on a piecewise model")?;
        train::<F>(task, self.settings).map(|model| model.with_labels(labels.to_vec()))
    }
}
