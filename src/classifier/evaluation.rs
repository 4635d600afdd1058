//! The result of evaluating a model at one ε: clean and robust error counts, with confidence
//! bounds.

use std::fmt;

use super::certified_prediction::{CertifiedPrediction, Outcome};
use super::model::Model;
use crate::data::{ClassIndex, LabelledRows, NEGATIVE, POSITIVE};
use crate::error::{Result, check};
use crate::norm::{Lp, Mahalanobis, Norm, downcast};
use crate::numeric::binomial;
use crate::threat::Attacker;

/// The numbers of clean and robust errors in a set of rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ErrorCounts {
    rows: usize,
    /// The number of misclassified rows.
    n_clean_errors: usize,
    /// The number of rows that are misclassified or not certified.
    n_robust_errors: usize,
    undecided: usize,
    /// The number of ordered pairs of distinct rows that are not independent, such as duplicates.
    /// The *design effect*, the number of rows that count as one independent draw, is
    /// `1 + dependent_pairs / rows`. Pairs are stored because they can be summed over classes.
    dependent_pairs: u64,
}

impl ErrorCounts {
    /// Counts the errors at `eps`, given the rows' predictions and true `classes`.
    pub(crate) fn from_predictions(
        predictions: impl IntoIterator<Item = CertifiedPrediction>,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Self {
        let mut counts = Self::default();
        predictions
            .into_iter()
            .zip(classes)
            .for_each(|(prediction, &class)| counts.add_row(prediction.outcome(class, eps)));
        counts
    }

    fn total(parts: &[Self]) -> Self {
        let total = |count: fn(&Self) -> usize| parts.iter().map(count).sum();
        Self {
            rows: total(|counts| counts.rows),
            n_clean_errors: total(|counts| counts.n_clean_errors),
            n_robust_errors: total(|counts| counts.n_robust_errors),
            undecided: total(|counts| counts.undecided),
            dependent_pairs: parts.iter().map(|counts| counts.dependent_pairs).sum(),
        }
    }

    fn add_row(&mut self, outcome: Outcome) {
        self.rows += 1;
        self.n_clean_errors += usize::from(outcome == Outcome::Misclassified);
        self.n_robust_errors += usize::from(outcome != Outcome::Robust);
        self.undecided += usize::from(outcome == Outcome::Undecided);
    }

    /// Raises the design effect to at least `design_effect`, but not above the number of rows.
    fn raise_design_effect(&mut self, design_effect: f64) {
        let pairs = self.rows as f64 * (design_effect.min(self.rows as f64) - 1.0);
        self.dependent_pairs = self.dependent_pairs.max(pairs.round() as u64);
    }

    /// The number of rows.
    pub fn rows(self) -> usize {
        self.rows
    }

    /// The number of rows for which the verification of a [tree ensemble](crate::RobustTrees) found
    /// neither an attack nor a proof of robustness. These rows count as robust errors. The number
    /// is always 0 for other models.
    pub fn undecided(self) -> usize {
        self.undecided
    }

    /// The fraction of rows that are misclassified, or 0 if there are no rows.
    pub fn clean_error(self) -> f64 {
        self.n_clean_errors as f64 / self.rows.max(1) as f64
    }

    /// The fraction of rows that are misclassified or not certified, or 0 if there are no rows.
    pub fn robust_error(self) -> f64 {
        self.n_robust_errors as f64 / self.rows.max(1) as f64
    }

    /// The exact one-sided binomial (Clopper–Pearson) upper bound on the true robust error.
    ///
    /// The bound holds with probability `confidence` if the rows are independent draws that played
    /// no part in training or selecting the model. If some rows are
    /// [duplicates](crate::row_groups), the bound uses the smaller effective sample size, and is
    /// approximate.
    ///
    /// # Errors
    /// [`Error::Parameter`](crate::Error::Parameter) unless `confidence` is between 0 and 1.
    pub fn robust_error_bound(self, confidence: f64) -> Result<f64> {
        check::fraction("the confidence", confidence)?;
        let design_effect = 1.0 + self.dependent_pairs as f64 / self.rows.max(1) as f64;
        let [errors, rows] =
            [self.n_robust_errors, self.rows].map(|count| count as f64 / design_effect);
        Ok(binomial::upper_bound(errors.ceil() as usize, rows as usize, confidence))
    }
}

/// A model's clean and robust errors on labelled rows at one ε.
///
/// It prints as a table that is headed by the norm and ε. The last column is a 95% upper confidence
/// bound on the robust error. If the classes are attacked with different multiples of ε (their
/// *budgets*), a line below the table says how each class is attacked.
///
/// ```
/// use robust_linear::{RobustLinear, ndarray::array};
///
/// let model = RobustLinear::from_weights(&[1.0], 0.0, ["ham", "spam"])?;
/// let (x, y) = (array![[-2.0], [-0.1], [0.3], [4.0]], ["ham", "spam", "spam", "spam"]);
/// let evaluation = model.evaluate(&x, &y, 0.5)?;
/// assert_eq!((evaluation.overall().clean_error(), evaluation.overall().robust_error()), (0.25, 0.5));
/// println!("{evaluation}");
/// assert!(evaluation.to_string().starts_with("ℓ2, ε = 0.5 "));
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    /// The name of the norm in which ε is measured.
    norm: String,
    /// ε, formatted in the model's float type.
    eps: String,
    /// The class labels, formatted for printing.
    names: Vec<String>,
    /// The multiples of ε that apply to the negative class and to all the other classes.
    budgets: [f64; 2],
    by_class: Vec<ErrorCounts>,
}

impl Evaluation {
    pub(crate) fn new<M: Model>(
        model: &M,
        outcomes: &[Outcome],
        data: &LabelledRows<'_>,
        eps: M::Float,
    ) -> Self {
        Self::from_outcomes(model.labels(), model.attacker(), outcomes, data, eps)
    }

    /// Like [`Self::new`], for any model that has these `labels` and this threat model.
    pub(crate) fn from_outcomes(
        labels: &[impl fmt::Debug],
        attacker: &Attacker,
        outcomes: &[Outcome],
        data: &LabelledRows<'_>,
        eps: impl fmt::Debug,
    ) -> Self {
        let names: Vec<String> = labels.iter().map(|label| format!("{label:?}")).collect();
        let mut by_class = vec![ErrorCounts::default(); names.len()];
        for (&outcome, &class) in outcomes.iter().zip(&data.classes) {
            by_class[usize::from(class)].add_row(outcome);
        }
        for (counts, effect) in by_class.iter_mut().zip(data.design_effects(names.len())) {
            counts.raise_design_effect(effect);
        }
        let (norm, budgets) = (norm_name(attacker.threat.norm()), attacker.budgets);
        Self { norm, eps: format!("{eps:?}"), names, budgets, by_class }
    }

    /// Widens the confidence bounds for rows that come in correlated groups, such as several rows
    /// per customer. The error rates do not change.
    ///
    /// The bounds then count `design_effect` rows as one independent draw. A conservative value is
    /// the mean, over all rows, of the size of the row's group. Duplicate rows are already
    /// accounted for.
    ///
    /// # Errors
    /// [`Error::Parameter`](crate::Error::Parameter) unless `design_effect` is at least 1.
    pub fn with_design_effect(mut self, design_effect: f64) -> Result<Self> {
        check::that(design_effect >= 1.0, "the design effect", "at least 1", design_effect)?;
        self.by_class.iter_mut().for_each(|counts| counts.raise_design_effect(design_effect));
        Ok(self)
    }

    /// The errors on all rows.
    pub fn overall(&self) -> ErrorCounts {
        ErrorCounts::total(&self.by_class)
    }

    /// The errors on the rows of each class, in the order of the model's `classes`.
    pub fn by_class(&self) -> &[ErrorCounts] {
        &self.by_class
    }

    /// The errors on rows of the negative class. Their clean error is the false-positive rate. With
    /// more than two classes, these are the errors on the first class.
    pub fn negative(&self) -> ErrorCounts {
        self.by_class[NEGATIVE]
    }

    /// The errors on rows of the positive class. Their clean error is the false-negative rate.
    /// With more than two classes, these are the errors on all classes but the first.
    pub fn positive(&self) -> ErrorCounts {
        ErrorCounts::total(&self.by_class[POSITIVE..])
    }
}

/// The name of a norm in printed results.
fn norm_name(norm: &dyn Norm) -> String {
    match downcast::<Lp>(norm) {
        Some(lp) => lp.to_string(),
        None if downcast::<Mahalanobis>(norm).is_some() => "Mahalanobis".into(),
        None => "custom norm".into(),
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = format!("{}, ε = {}", self.norm, self.eps);
        let classes = self.names.iter().map(String::as_str).zip(self.by_class.iter().copied());
        let lines = classes.chain([("all", self.overall())]);
        let first_column = lines.clone().map(|(name, _)| name).chain([&*title]);
        let width = first_column.map(|text| text.chars().count()).fold(0, usize::max).min(60);
        write!(formatter, "{title:width$}  {:>9}  clean error  robust error  95% bound", "rows")?;
        for (name, counts) in lines {
            let bound = counts.robust_error_bound(0.95).unwrap_or(1.0);
            let [clean, robust, bound] =
                [counts.clean_error(), counts.robust_error(), bound].map(|fraction| {
                    match counts.rows {
                        0 => "-".to_owned(),
                        _ => format!("{:.2}%", 100.0 * fraction),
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
            [negative_multiple, positive_multiple] if negative_multiple == positive_multiple => {}
            [0.0, 1.0] => write!(formatter, "\nOnly {positive} is attacked.")?,
            [1.0, 0.0] => write!(formatter, "\nOnly {negative} is attacked.")?,
            [negative_multiple, positive_multiple] => write!(
                formatter,
                "\nAttacks move {negative} by {negative_multiple}·ε, and {positive} by {positive_multiple}·ε."
            )?,
        }
        match self.overall().undecided {
            0 => Ok(()),
            count => write!(formatter, "\nUndecided rows, which count as robust errors: {count}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::RobustLinear;

    /// The Euclidean norm, implemented as a user would.
    #[derive(Debug)]
    struct CustomEuclidean;

    impl Norm for CustomEuclidean {
        fn norm(&self, delta: &[f64]) -> f64 {
            Lp::TWO.norm(delta)
        }

        fn dual(&self, w: &[f64]) -> f64 {
            Lp::TWO.dual(w)
        }

        fn worst_direction(&self, w: &[f64]) -> Vec<f64> {
            Lp::TWO.worst_direction(w)
        }
    }

    fn assert_title(norm: impl Norm, title: &str) {
        let model = RobustLinear::from_weights(&[1.0, 2.0], 0.0, [false, true]).unwrap();
        let model = model.with_threat(norm).unwrap();
        let table = model.evaluate(&array![[1.0, 1.0]], &[true], 0.5).unwrap().to_string();
        assert!(table.starts_with(&format!("{title}  ")), "{table}");
    }

    #[test]
    fn the_printed_table_names_the_norm_and_eps() {
        assert_title(Lp::TWO, "ℓ2, ε = 0.5");
        assert_title(Lp::INFINITY, "ℓ∞, ε = 0.5");
        assert_title(Lp::new(1.5).unwrap(), "ℓ1.5, ε = 0.5");
        let covariance = array![[2.0, 0.5], [0.5, 1.0]];
        assert_title(Mahalanobis::from_covariance(&covariance).unwrap(), "Mahalanobis, ε = 0.5");
        assert_title(CustomEuclidean, "custom norm, ε = 0.5");
    }
}
