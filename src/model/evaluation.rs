//! Error counts, their confidence bounds and the curve of robust error against ε.

use std::fmt;

use statrs::function::beta::checked_beta_reg;

use super::certificate::Verdict;
use crate::error::{Result, check};
use crate::numeric::float::Float;

/// Errors among some rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ErrorCounts {
    rows: usize,
    clean: usize,
    robust: usize,
}

impl ErrorCounts {
    /// The number of rows.
    pub fn rows(self) -> usize {
        self.rows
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
    /// in training or choosing the model.
    ///
    /// # Errors
    /// [`Error::Parameter`](crate::Error::Parameter) unless `confidence` is between 0 and 1.
    pub fn robust_error_bound(self, confidence: f64) -> Result<f64> {
        check::that(
            confidence > 0.0 && confidence < 1.0,
            "the confidence",
            "between 0 and 1",
            confidence,
        )?;
        // The chance of more errors than were seen, which rises with the true rate. Bisection is
        // used because the library's own inverse loses accuracy from a million rows on.
        let excess = |rate: f64| {
            checked_beta_reg(self.robust as f64 + 1.0, (self.rows - self.robust) as f64, rate)
        };
        let (mut low, mut high) = (0.0, 1.0);
        for _ in 0..64 {
            let middle = 0.5 * (low + high);
            if excess(middle).is_ok_and(|chance| chance >= confidence) {
                high = middle
            } else {
                low = middle
            }
        }
        Ok(high)
    }
}

/// A model's errors on labelled rows at one ε. It prints as a table, with a 95% bound in its last
/// column.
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
    names: [String; 2],
    classes: [ErrorCounts; 2],
}

impl Evaluation {
    pub(super) fn new(
        verdicts: &[Verdict],
        positive: &[bool],
        eps: impl Float,
        names: [String; 2],
    ) -> Self {
        let mut classes = [ErrorCounts::default(); 2];
        for (verdict, &positive) in verdicts.iter().zip(positive) {
            let counts = &mut classes[usize::from(positive)];
            counts.rows += 1;
            counts.clean += usize::from(!verdict.is_right(positive));
            counts.robust += usize::from(verdict.fails_at(positive, eps.widen()));
        }
        Self { eps: format!("{eps:?}"), names, classes }
    }

    /// The errors on all rows.
    pub fn overall(&self) -> ErrorCounts {
        let [a, b] = self.classes;
        ErrorCounts { rows: a.rows + b.rows, clean: a.clean + b.clean, robust: a.robust + b.robust }
    }

    /// The errors on rows of the negative class. Their clean error is the false-positive rate.
    pub fn negative(&self) -> ErrorCounts {
        self.classes[0]
    }

    /// The errors on rows of the positive class. Their clean error is the false-negative rate.
    pub fn positive(&self) -> ErrorCounts {
        self.classes[1]
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = format!("ε = {}", self.eps);
        let lines = [
            (&*self.names[0], self.negative()),
            (&*self.names[1], self.positive()),
            ("all", self.overall()),
        ];
        let width = lines
            .iter()
            .fold(title.chars().count(), |width, (name, _)| width.max(name.chars().count()))
            .min(60);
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
        Ok(())
    }
}

/// Robust error as a function of ε: a staircase that rises at each row's certified radius.
#[derive(Clone, Debug, PartialEq)]
pub struct RobustCurve {
    /// The ε from which each row is an error, in increasing order.
    breaks: Vec<f64>,
}

impl RobustCurve {
    pub(super) fn new(verdicts: &[Verdict], positive: &[bool]) -> Self {
        let mut breaks: Vec<f64> = verdicts
            .iter()
            .zip(positive)
            .map(|(verdict, &positive)| verdict.holds_until(positive))
            .collect();
        breaks.sort_unstable_by(f64::total_cmp);
        Self { breaks }
    }

    /// The robust error at `eps`.
    ///
    /// # Errors
    /// [`Error::Parameter`](crate::Error::Parameter) if `eps` is negative or not finite.
    pub fn at(&self, eps: f64) -> Result<f64> {
        check::non_negative("eps", eps).map(|eps| self.error_at(eps))
    }

    /// Pairs of an ε and the error from there to the next pair, starting at ε = 0.
    pub fn steps(&self) -> Vec<(f64, f64)> {
        let mut corners: Vec<f64> = [0.0]
            .into_iter()
            .chain(self.breaks.iter().copied().filter(|eps| eps.is_finite()))
            .collect();
        corners.dedup();
        corners.into_iter().map(|eps| (eps, self.error_at(eps))).collect()
    }

    fn error_at(&self, eps: f64) -> f64 {
        self.breaks.partition_point(|&radius| radius <= eps) as f64 / self.breaks.len() as f64
    }
}
