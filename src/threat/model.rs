//! The public [`Threat`]: a norm, class budgets and per-column constraints, as the user states
//! them. `Attacker` is the form that has been validated against a table.

use std::ops::Range;
use std::sync::Arc;

use super::columns::Columns;
use crate::data::{Label, POSITIVE, class_of};
use crate::error::{Error, Result, check};
use crate::norm::{Lp, Norm};

pub(super) const UNEQUAL_BUDGETS: Error =
    Error::Unsupported { what: "unequal class budgets with more than two classes" };

/// A threat model: the changes that an attacker with radius ε may make to a row.
///
/// The attacker may add any perturbation `δ` that satisfies the per-column constraints and has
/// `‖δ / scale‖ ≤ budget·ε`. Here `scale` holds each column's [unit](Self::scales), and `budget` is
/// a [multiplier](Self::positive_budget) for the row's true class. Both are 1 by default. The norm
/// on the left is called the *size* of the attack. Training, certificates and attacks all use the
/// same threat model. The default is the plain ℓ2 ball.
///
/// The setters cannot fail; a threat model is validated when it is used with a table or a model. A
/// later scale or range for a column replaces an earlier one, whereas `only_rise` and `only_fall`
/// accumulate. Every constraint except scales needs an [`Lp`] norm.
///
/// ```
/// use robust_linear::{Lp, RobustLinear, Threat, ndarray::array};
///
/// // Spam may add words (columns 0 and 1), but cannot age its domain (column 2).
/// let threat = Threat::new(Lp::INFINITY).only_rise(0..2).freeze(2);
/// let x = array![[3.0, 0.0, 1.0], [4.0, 1.0, 2.0], [0.0, 2.0, 9.0], [1.0, 3.0, 7.0]];
/// let y = ["spam", "spam", "ham", "ham"];
/// let model = RobustLinear::builder().threat(threat).class_budget("ham", 0.0).fit(&x, &y, 50.0)?;
/// assert_eq!(model.robust_error(&x, &y, 50.0)?, 0.0);
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Threat {
    pub(crate) norm: Arc<dyn Norm>,
    /// The multiples of ε by which rows of the negative class and the positive class may be moved.
    pub(crate) budgets: [f64; 2],
    /// In the order in which they were set. The `Arc` lets all the binary models of a one-vs-one
    /// model share the list.
    pub(crate) constraints: Arc<Vec<Constraint>>,
}

/// A constraint on some columns, as recorded by one of the setters of [`Threat`].
#[derive(Clone, Debug)]
pub(crate) enum Constraint {
    Scales(Vec<f64>),
    NoRise(Columns),
    NoFall(Columns),
    /// The lower and upper ends of the columns' range.
    Range(Columns, f64, f64),
    Integer(Columns),
    /// A one-hot group, with the cost of switching its level.
    OneHot(Columns, f64),
}

impl Constraint {
    pub(super) fn columns(&self) -> Option<&Columns> {
        match self {
            Self::Scales(_) => None,
            Self::NoRise(columns)
            | Self::NoFall(columns)
            | Self::Range(columns, ..)
            | Self::Integer(columns)
            | Self::OneHot(columns, _) => Some(columns),
        }
    }

    fn reversed(&self) -> Self {
        match self.clone() {
            Self::NoRise(columns) => Self::NoFall(columns),
            Self::NoFall(columns) => Self::NoRise(columns),
            symmetric @ (Self::Scales(_)
            | Self::Range(..)
            | Self::Integer(_)
            | Self::OneHot(..)) => symmetric,
        }
    }

    pub(super) fn spans(&self, n_columns: usize) -> Vec<Range<usize>> {
        self.columns().map_or_else(Vec::new, |columns| columns.spans(n_columns))
    }
}

impl Threat {
    /// The plain ball of `norm`: every column may change in either direction, in rows of every
    /// class.
    #[doc(alias("ThreatModel", "Attacker"))]
    pub fn new(norm: impl Norm) -> Self {
        Self { norm: Arc::new(norm), budgets: [1.0; 2], constraints: Arc::default() }
    }

    /// Gives each column its own unit: a change of `scales[j]` in column `j` has size 1.
    ///
    /// There must be one finite scale for each column. A scale of 0 freezes the column. The default
    /// is 1.
    pub fn scales(self, scales: impl Into<Vec<f64>>) -> Self {
        self.with(Constraint::Scales(scales.into()))
    }

    /// These columns cannot change.
    pub fn freeze(self, columns: impl Into<Columns>) -> Self {
        let columns = columns.into();
        self.only_rise(columns.clone()).only_fall(columns)
    }

    /// These columns may increase, but not decrease.
    pub fn only_rise(self, columns: impl Into<Columns>) -> Self {
        self.with(Constraint::NoFall(columns.into()))
    }

    /// These columns may decrease, but not increase.
    pub fn only_fall(self, columns: impl Into<Columns>) -> Self {
        self.with(Constraint::NoRise(columns.into()))
    }

    /// These columns stay between `low` and `high`, inclusive. An infinite end leaves that side
    /// unbounded.
    ///
    /// The ends are rounded to the table's float type, and a row outside them is an
    /// [`Error::OutOfRange`](crate::Error::OutOfRange). Certificates and attacks always respect
    /// ranges. Training a linear model respects them under ℓ1 and ℓ∞; under other norms it trains
    /// against a stronger attacker that ignores them.
    pub fn range(self, columns: impl Into<Columns>, low: f64, high: f64) -> Self {
        self.with(Constraint::Range(columns.into(), low, high))
    }

    /// These columns are integer-valued (whole numbers), both before and after an attack. Use this
    /// for counts or, with a range from 0 to 1, for binary features such as words and permissions.
    ///
    /// A non-integer value in one of these columns is an
    /// [`Error::NotWhole`](crate::Error::NotWhole). Under ℓ1 with no scales, ε then counts changes
    /// by 1, such as added words, and the certified radius is the number of such changes in the
    /// cheapest evasion.
    ///
    /// Training faces the true edits in these cases, and otherwise an attacker whose changes are
    /// continuous:
    ///
    /// - Linear and additive fits under ℓ∞, except that each level of a category may flip on its
    ///   own.
    /// - A linear fit under ℓ1, unless it is given a fixed bandwidth or a start. If edits differ in
    ///   cost, the last may be taken in part. The same holds with ranges alone.
    /// - An additive fit under ℓ1. The same holds with ranges alone on a table of 0 and 1.
    /// - Both fits under any other ℓp, if every change is an integer and no column can change by
    ///   more than 2. A linear fit prices a change by 2 as two changes in different columns.
    ///
    /// `ConvexTraining` always faces the continuous attacker. That attacker cannot change a column
    /// in which a change by 1 costs more than ε.
    ///
    /// ```
    /// use robust_linear::{Lp, RobustLinear, Threat, ndarray::array};
    ///
    /// let words = Threat::new(Lp::ONE).whole(..).range(.., 0.0, 1.0);
    /// let model = RobustLinear::from_weights(&[2.0, 1.5, -1.0], -0.25, ["ham", "spam"])?.with_threat(words)?;
    /// assert_eq!(model.certified_radius(&array![[1.0, 1.0, 0.0]])?[0], 2.0);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    pub fn whole(self, columns: impl Into<Columns>) -> Self {
        self.with(Constraint::Integer(columns.into()))
    }

    /// These columns are the one-hot encoding of one categorical feature: each is 0 or 1, and at
    /// most one is 1. Each column stands for one *level* (category). All zeros also count as a
    /// level, which stands for a dropped or unseen value. A switch from any level to any other has
    /// the size `cost`.
    ///
    /// The cost must be positive and finite, and replaces the columns' scales. The attacker cannot
    /// switch to a level whose column may not rise, or from a level whose column may not fall. A
    /// row with two active levels is an [`Error::TwoLevels`](crate::Error::TwoLevels), and no
    /// column may be in two groups.
    ///
    /// ```
    /// use robust_linear::{Lp, RobustLinear, Threat, ndarray::array};
    ///
    /// // An income, and three occupations. A switch of occupation costs 2 units of income.
    /// let threat = Threat::new(Lp::ONE).one_hot(1..4, 2.0);
    /// let model = RobustLinear::from_weights(&[1.0, -3.0, 0.0, 4.0], -3.0, [false, true])?.with_threat(threat)?;
    /// let edits = model.cheapest_evasion(&array![[1.0, 1.0, 0.0, 0.0]])?.remove(0).unwrap();
    /// assert_eq!(edits.iter().map(|edit| (edit.column, edit.to)).collect::<Vec<_>>(), [(1, 0.0), (3, 1.0)]);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    pub fn one_hot(self, columns: impl Into<Columns>, cost: f64) -> Self {
        self.with(Constraint::OneHot(columns.into(), cost))
    }

    /// Rows of the positive class may move by `budget·ε`. The default is 1.
    ///
    /// The positive class is the second of a model's `classes`, which by default is the greater
    /// label. It is safer to name the class, with a builder's
    /// [`class_budget`](crate::Builder::class_budget) or a model's
    /// [`with_class_budget`](crate::RobustLinear::with_class_budget). With more than two classes,
    /// unequal budgets are an [`Error::Unsupported`].
    pub fn positive_budget(mut self, budget: f64) -> Self {
        self.budgets[1] = budget;
        self
    }

    /// Rows of the negative class may move by `budget·ε`. The default is 1.
    pub fn negative_budget(mut self, budget: f64) -> Self {
        self.budgets[0] = budget;
        self
    }

    /// The threat model that undoes this one's changes. It swaps `only_rise` with `only_fall`, and
    /// swaps the two class budgets.
    ///
    /// An ordinary certified radius measures how large an attack on this row would have to be.
    /// Under the reversed threat model, the radius is the smallest ε at which an attacker could
    /// have produced this row from a row with a different prediction. Use it for a row that may
    /// already have been attacked. The cheapest evasion is then the change that leads back to such
    /// an original row.
    ///
    /// ```
    /// use robust_linear::{Lp, RobustLinear, Threat, ndarray::array};
    ///
    /// // Spam may add harmless words, which column 1 counts.
    /// let spammer = Threat::new(Lp::ONE).whole(..).freeze(0).only_rise(1);
    /// let filter = RobustLinear::from_weights(&[2.0, -1.0], -0.5, ["ham", "spam"])?;
    /// let filter = filter.with_threat(spammer)?.with_class_budget("ham", 0.0)?;
    /// let message = array![[2.0, 5.0]];
    /// assert_eq!(filter.predict(&message)?[0], "ham");
    /// assert_eq!(filter.certified_radius(&message)?[0], f64::INFINITY); // nobody attacks ham
    ///
    /// let hindsight = filter.with_threat(filter.threat().reversed())?;
    /// assert_eq!(hindsight.certified_radius(&message)?[0], 2.0); // it may be spam plus two words
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    pub fn reversed(&self) -> Self {
        let [negative, positive] = self.budgets;
        Self {
            norm: self.norm.clone(),
            budgets: [positive, negative],
            constraints: Arc::new(self.constraints.iter().map(Constraint::reversed).collect()),
        }
    }

    /// The norm that measures a change.
    pub fn norm(&self) -> &dyn Norm {
        &*self.norm
    }

    /// A copy with the class budgets overridden by the `(label, budget)` pairs in `named`. `labels`
    /// lists the model's classes in order.
    pub(crate) fn with_class_budgets<L: Label>(
        &self,
        named: &[(L, f64)],
        labels: &[L],
    ) -> Result<Self> {
        if named.is_empty() {
            return Ok(self.clone());
        }
        let mut budgets: Vec<f64> =
            (0..labels.len()).map(|class| self.budgets[class.min(POSITIVE)]).collect();
        for (label, budget) in named {
            budgets[class_of(label, labels)?] = check::non_negative("a class budget", *budget)?;
        }
        // Only two budgets are stored, so all classes after class 0 must share the second.
        // `Attacker::check_n_classes` later compares it with the budget of class 0.
        if budgets[POSITIVE..].windows(2).any(|pair| pair[0] != pair[1]) {
            return Err(UNEQUAL_BUDGETS);
        }
        Ok(Self { budgets: [budgets[0], budgets[1]], ..self.clone() })
    }

    fn with(mut self, constraint: Constraint) -> Self {
        Arc::make_mut(&mut self.constraints).push(constraint);
        self
    }
}

impl Default for Threat {
    fn default() -> Self {
        Self::new(Lp::TWO)
    }
}

impl<N: Norm> From<N> for Threat {
    fn from(norm: N) -> Self {
        Self::new(norm)
    }
}
