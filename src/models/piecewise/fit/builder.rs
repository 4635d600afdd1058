//! The public entry to a piecewise fit, and its options.

use super::ladder::{Pieces, train};
use crate::data::Label;
use crate::error::Result;
use crate::estimator::{Task, builder};
use crate::models::head::MAX_PIECES;
use crate::models::piecewise::model::RobustPiecewise;
use crate::norm::Lp;
use crate::numeric::float::Float;

builder! {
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
    pub struct PiecewiseBuilder {
        model: RobustPiecewise,
        settings: Pieces,
        setters: [false_positive_rate],
        max_classes: MAX_PIECES,
        default_norm: Lp::TWO,
    }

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
    pub fn fit;
}

impl<F: Float, L: Label> PiecewiseBuilder<F, L> {
    /// Trains `count` pieces for each class, and holds no rows out. A class gets no more than it
    /// has rows, and pieces that win no row are dropped. This replaces a [cap](Self::max_pieces).
    /// More than 4,096 pieces in all are an [`Error::TooLarge`](crate::Error::TooLarge).
    pub fn pieces(mut self, count: usize) -> Self {
        self.settings = Pieces::Fixed(count);
        self
    }

    /// Lets held-out rows choose among the powers of 4 below `count`, and `count` itself, for each
    /// class. Numbers that the table is too short or too wide for are left out. This replaces a
    /// [fixed number](Self::pieces). The default is 256.
    pub fn max_pieces(mut self, count: usize) -> Self {
        self.settings = Pieces::AtMost(count);
        self
    }

    fn train_model(&self, task: &Task<'_>, labels: &[L]) -> Result<RobustPiecewise<F, L>> {
        task.rows.check_finite()?;
        task.refuse_monotone("a monotone constraint on a piecewise model")?;
        train::<F>(task, self.settings).map(|model| model.with_labels(labels.to_vec()))
    }
}
