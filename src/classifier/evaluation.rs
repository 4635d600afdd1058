//! Error counts at one ε, with their confidence bounds.

use std::fmt;

use super::model::Model;
use super::verdict::{Outcome, Verdict};
use crate::data::{ClassIndex, LabelledRows, NEGATIVE, POSITIVE};
use crate::error::{Result, check};
use crate::numeric::binomial;

/// Errors among some rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ErrorCounts {
    rows: usize,
    clean: usize,
    robust: usize,
    undecided: usize,
    /// The number of ordered pairs of different rows that are not independent of each other.
    dependent_pairs: u64,
}

impl ErrorCounts {
    /// The errors at `eps` among rows of these true `classes`.
    pub(crate) fn of(
        verdicts: impl IntoIterator<Item = Verdict>,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Self {
        let mut counts = Self::default();
        verdicts
            .into_iter()
            .zip(classes)
            .for_each(|(verdict, &class)| counts.add_row(verdict.outcome(class, eps)));
        counts
    }

    fn total(parts: &[Self]) -> Self {
        let total = |count: fn(&Self) -> usize| parts.iter().map(count).sum();
        Self {
            rows: total(|counts| counts.rows),
            clean: total(|counts| counts.clean),
            robust: total(|counts| counts.robust),
            undecided: total(|counts| counts.undecided),
            dependent_pairs: parts.iter().map(|counts| counts.dependent_pairs).sum(),
        }
    }

    fn add_row(&mut self, outcome: Outcome) {
        self.rows += 1;
        self.clean += usize::from(outcome == Outcome::Misclassified);
        self.robust += usize::from(outcome != Outcome::Robust);
        self.undecided += usize::from(outcome == Outcome::Undecided);
    }

    /// Takes each row to be one of at least `design_effect` that are not independent.
    fn raise_design_effect(&mut self, design_effect: f64) {
        let pairs = self.rows as f64 * (design_effect.min(self.rows as f64) - 1.0);
        self.dependent_pairs = self.dependent_pairs.max(pairs.round() as u64);
    }

    /// The number of rows.
    pub fn rows(self) -> usize {
        self.rows
    }

    /// The number of rows for which the search of a [sum of trees](crate::RobustTrees) found
    /// neither an attack nor a proof. They count as robust errors. Other models have no search,
    /// and give 0.
    pub fn undecided(self) -> usize {
        self.undecided
    }

    /// The share of rows that are misclassified, or 0 if there are no rows.
    pub fn clean_error(self) -> f64 {
        self.clean as f64 / self.rows.max(1) as f64
    }

    /// The share of rows that are misclassified or not certified, or 0 if there are no rows.
    pub fn robust_error(self) -> f64 {
        self.robust as f64 / self.rows.max(1) as f64
    }

    /// The exact one-sided binomial (Clopper–Pearson) upper bound on the true robust error.
    ///
    /// It holds with probability `confidence` if the rows are independent draws that played no part
    /// in training or choosing the model. If some rows are [copies](crate::row_groups) of others,
    /// the bound is an approximate one, for the smaller effective sample size that they leave.
    ///
    /// # Errors
    /// [`Error::Parameter`](crate::Error::Parameter) unless `confidence` is between 0 and 1.
    pub fn robust_error_bound(self, confidence: f64) -> Result<f64> {
        check::fraction("the confidence", confidence)?;
        let design_effect = 1.0 + self.dependent_pairs as f64 / self.rows.max(1) as f64;
        let [errors, rows] = [self.robust, self.rows].map(|count| count as f64 / design_effect);
        Ok(binomial::upper_bound(errors.ceil() as usize, rows as usize, confidence))
    }
}

/// A model's errors on labelled rows at one ε. It prints as a table, with a 95% bound in its last
/// column. If the classes' budgets differ, a line below says which is attacked.
///
/// ```
/// use robust_linear::{RobustLinear, ndarray::array};
///
/// let model = RobustLinear::from_weights(&[1.0], 0.0, ["ham", "spam"])?;
/// let (x, y) = (array![[-2.0], [-0.1], [0.3], [4.0]], ["ham", "spam", "spam", "spam"]);
/// let evaluation = model.evaluate(&x, &y, 0.5)?;
/// assert_eq!((evaluation.overall().clean_error(), evaluation.overall().robust_error()), (0.25, 0.5));
/// println!("{evaluation}");
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    /// As the model's float type prints it.
    eps: String,
    names: Vec<String>,
    /// Those of the negative class, and of any other.
    budgets: [f64; 2],
    classes: Vec<ErrorCounts>,
}

impl Evaluation {
    pub(crate) fn new<M: Model>(
        model: &M,
        outcomes: &[Outcome],
        data: &LabelledRows<'_>,
        eps: M::Float,
    ) -> Self {
        let names: Vec<String> = model.labels().iter().map(|label| format!("{label:?}")).collect();
        let mut classes = vec![ErrorCounts::default(); names.len()];
        for (&outcome, &class) in outcomes.iter().zip(&data.classes) {
            classes[usize::from(class)].add_row(outcome);
        }
        for (counts, effect) in classes.iter_mut().zip(data.design_effects(names.len())) {
            counts.raise_design_effect(effect);
        }
        Self { eps: format!("{eps:?}"), names, budgets: model.attacker().budgets, classes }
    }

    /// The same errors with wider bounds, for rows that come in groups, such as one customer's.
    ///
    /// The bounds then count `design_effect` rows as one independent draw. A cautious value is the
    /// mean, over the rows, of the size of a row's group. Copies of a row are allowed for already.
    ///
    /// # Errors
    /// [`Error::Parameter`](crate::Error::Parameter) unless it is at least 1.
    pub fn with_design_effect(mut self, design_effect: f64) -> Result<Self> {
        check::that(design_effect >= 1.0, "the design effect", "at least 1", design_effect)?;
        self.classes.iter_mut().for_each(|counts| counts.raise_design_effect(design_effect));
        Ok(self)
    }

    /// The errors on all rows.
    pub fn overall(&self) -> ErrorCounts {
        ErrorCounts::total(&self.classes)
    }

    /// The errors on the rows of each class, in the order of the model's `classes`.
    pub fn by_class(&self) -> &[ErrorCounts] {
        &self.classes
    }

    /// The errors on rows of the negative class. Their clean error is the false-positive rate.
    /// With more than two classes, that is the first class.
    pub fn negative(&self) -> ErrorCounts {
        self.classes[NEGATIVE]
    }

    /// The errors on rows of the positive class. Their clean error is the false-negative rate.
    /// With more than two classes, these are the errors on all classes but the first.
    pub fn positive(&self) -> ErrorCounts {
        ErrorCounts::total(&self.classes[POSITIVE..])
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = format!("ε = {}", self.eps);
        let classes = self.names.iter().map(String::as_str).zip(self.classes.iter().copied());
        let lines = classes.chain([("all", self.overall())]);
        let first_column = lines.clone().map(|(name, _)| name).chain([&*title]);
        let width = first_column.map(|text| text.chars().count()).fold(0, usize::max).min(60);
        write!(formatter, "{title:width$}  {:>9}  clean error  robust error  95% bound", "rows")?;
        for (name, counts) in lines {
            let bound = counts.robust_error_bound(0.95).unwrap_or(1.0);
            let [clean, robust, bound] =
                [counts.clean_error(), counts.robust_error(), bound].map(|share| {
                    match counts.rows {
                        0 => "-".to_owned(),
                        _ => format!("{:.2}%", 100.0 * share),
                    }
                });
            write!(
                formatter,
                "\n{name:width$}  {:>9}  {clean:>11}  {robust:>12}  {bound:>9}",
                counts.rows
            )?;
        }
        let [negative, positive] = [NEGATIVE, POSITIVE].map(|class| &self.names[class]);
        match self.budgets {
            [0.0, 0.0] => write!(formatter, "\nNo class is attacked.")?,
            [first, second] if first == second => {}
            [0.0, 1.0] => write!(formatter, "\nOnly {positive} is attacked.")?,
            [1.0, 0.0] => write!(formatter, "\nOnly {negative} is attacked.")?,
            [first, second] => write!(
                formatter,
                "\nAttacks move {negative} by {first}·ε, and {positive} by {second}·ε."
            )?,
        }
        match self.overall().undecided {
            0 => Ok(()),
            count => write!(formatter, "\nUndecided rows, which count as robust errors: {count}"),
        }
    }
}
