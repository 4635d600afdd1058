//! The threat model, as the user states it.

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
/// The attacker may add any `δ` that obeys the rules for single columns and has
/// `‖δ / scale‖ ≤ budget·ε`, where the division is column by column and `budget` belongs to the
/// row's true class. Training, certificates and attacks all use the same model. The default is the
/// plain ℓ2 ball.
///
/// The setters cannot fail; the model is checked when it meets a table. A later scale or range for
/// a column replaces an earlier one, and bans on rising and falling add up. Every rule but scales
/// needs an [`Lp`] norm.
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
    /// For the negative class and the positive class.
    pub(crate) budgets: [f64; 2],
    /// Shared, because each pair of a pairwise model has the threat model.
    pub(crate) rules: Arc<Vec<Rule>>,
}

/// One setter's effect on some columns.
#[derive(Clone, Debug)]
pub(crate) enum Rule {
    Scales(Vec<f64>),
    NoRise(Columns),
    NoFall(Columns),
    Range(Columns, f64, f64),
    Whole(Columns),
    OneHot(Columns, f64),
}

impl Rule {
    pub(super) fn columns(&self) -> Option<&Columns> {
        match self {
            Self::Scales(_) => None,
            Self::NoRise(columns)
            | Self::NoFall(columns)
            | Self::Range(columns, ..)
            | Self::Whole(columns)
            | Self::OneHot(columns, _) => Some(columns),
        }
    }

    fn reversed(&self) -> Self {
        match self.clone() {
            Self::NoRise(columns) => Self::NoFall(columns),
            Self::NoFall(columns) => Self::NoRise(columns),
            symmetric @ (Self::Scales(_) | Self::Range(..) | Self::Whole(_) | Self::OneHot(..)) => {
                symmetric
            }
        }
    }

    pub(super) fn spans(&self, n_columns: usize) -> Vec<Range<usize>> {
        self.columns().map_or_else(Vec::new, |columns| columns.spans(n_columns))
    }
}

impl Threat {
    /// The plain ball of `norm`: every column may move either way, in rows of both classes.
    #[doc(alias("ThreatModel", "Attacker"))]
    pub fn new(norm: impl Norm) -> Self {
        Self { norm: Arc::new(norm), budgets: [1.0; 2], rules: Arc::default() }
    }

    /// Gives each column its own unit: a change of `scales[j]` in column `j` has size 1.
    ///
    /// There must be one finite scale for each column. A scale of 0 freezes it. The default is 1.
    pub fn scales(self, scales: impl Into<Vec<f64>>) -> Self {
        self.with(Rule::Scales(scales.into()))
    }

    /// These columns cannot change.
    pub fn freeze(self, columns: impl Into<Columns>) -> Self {
        let columns = columns.into();
        self.only_rise(columns.clone()).only_fall(columns)
    }

    /// These columns cannot fall.
    pub fn only_rise(self, columns: impl Into<Columns>) -> Self {
        self.with(Rule::NoFall(columns.into()))
    }

    /// These columns cannot rise.
    pub fn only_fall(self, columns: impl Into<Columns>) -> Self {
        self.with(Rule::NoRise(columns.into()))
    }

    /// These columns stay from `low` to `high`, ends included. An infinite end leaves that side
    /// open.
    ///
    /// The ends are rounded to the table's float type, and a row outside them is an
    /// [`Error::OutOfRange`](crate::Error::OutOfRange). Certificates and attacks always use ranges.
    /// A linear fit uses them under ℓ1 and ℓ∞; under other norms it prepares for the stronger
    /// attacker who has none.
    pub fn range(self, columns: impl Into<Columns>, low: f64, high: f64) -> Self {
        self.with(Rule::Range(columns.into(), low, high))
    }

    /// These columns hold whole numbers, before and after an attack: counts, or with a range from 0
    /// to 1, words and permissions.
    ///
    /// A fraction in one of them is an [`Error::NotWhole`](crate::Error::NotWhole). Under ℓ1 with
    /// no scales, ε is then a number of edits, and a certified radius counts those of the cheapest
    /// evasion.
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
        self.with(Rule::Whole(columns.into()))
    }

    /// These columns together hold one category: each is 0 or 1, and at most one is 1. All zeros
    /// stand for a dropped or unseen level. A switch to any other level, that one included, has the
    /// size `cost`.
    ///
    /// The cost is positive and finite, and takes the place of the columns' scales. A level that
    /// cannot rise cannot be entered, and one that cannot fall cannot be left. Two levels in one
    /// row are an [`Error::TwoLevels`](crate::Error::TwoLevels), and no column may be in two
    /// groups.
    ///
    /// ```
    /// use robust_linear::{Lp, RobustLinear, Threat, ndarray::array};
    ///
    /// // An income, and three occupations. Claiming another costs as much as 2 of income.
    /// let threat = Threat::new(Lp::ONE).one_hot(1..4, 2.0);
    /// let model = RobustLinear::from_weights(&[1.0, -3.0, 0.0, 4.0], -3.0, [false, true])?.with_threat(threat)?;
    /// let edits = model.cheapest_evasion(&array![[1.0, 1.0, 0.0, 0.0]])?.remove(0).unwrap();
    /// assert_eq!(edits.iter().map(|edit| (edit.column, edit.to)).collect::<Vec<_>>(), [(1, 0.0), (3, 1.0)]);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    pub fn one_hot(self, columns: impl Into<Columns>, cost: f64) -> Self {
        self.with(Rule::OneHot(columns.into(), cost))
    }

    /// Rows of the positive class may move by `budget·ε`. The default is 1.
    ///
    /// That class is the second of a model's `classes`, which in a fit is by default the greater
    /// label. It is safer to name the class, with a builder's
    /// [`class_budget`](crate::Builder::class_budget) or a model's
    /// [`with_class_budget`](crate::RobustLinear::with_class_budget). With more than two classes,
    /// unequal budgets are an [`Error::Unsupported`].
    pub fn positive_budget(mut self, budget: f64) -> Self {
        self.budgets[1] = budget;
        self
    }

    /// Rows of the other, negative class may move by `budget·ε`. The default is 1.
    pub fn negative_budget(mut self, budget: f64) -> Self {
        self.budgets[0] = budget;
        self
    }

    /// The attacker who undoes this one's changes: rising and falling change places, and so do the
    /// class budgets.
    ///
    /// A certified radius looks forwards, at what may yet be done to a row. Under the reversed
    /// threat it looks back: it is the least ε with which a row that had another prediction could
    /// have been turned into this one. That is the radius to ask of a row that the attacker has
    /// already sent. The cheapest evasion is then the way back to such a row.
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
            rules: Arc::new(self.rules.iter().map(Rule::reversed).collect()),
        }
    }

    /// The norm that measures a change.
    pub fn norm(&self) -> &dyn Norm {
        &*self.norm
    }

    /// The same, with the `named` budgets for the classes that have these `labels`.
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
        if budgets[POSITIVE..].windows(2).any(|pair| pair[0] != pair[1]) {
            return Err(UNEQUAL_BUDGETS);
        }
        Ok(Self { budgets: [budgets[0], budgets[1]], ..self.clone() })
    }

    fn with(mut self, rule: Rule) -> Self {
        Arc::make_mut(&mut self.rules).push(rule);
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
