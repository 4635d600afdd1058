//! [`Choice`], the result of automatic model selection, and the table that it prints.

use std::fmt;
use std::time::Duration;

use super::model::AnyModel;
use crate::classifier::ModelKind;
use crate::data::Label;
use crate::numeric::float::Float;

/// The model that was selected on a validation set, with the validation errors of each kind of
/// model. It prints as a table.
///
/// The errors come from quicker fits on three quarters of the rows, repeated over up to four folds,
/// and the lowest of several validation errors is slightly optimistic. Evaluate `model` on a
/// separate test set.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Choice<F: Float, L: Label> {
    /// The selected model, trained on all rows.
    pub model: AnyModel<F, L>,
    /// The result for each kind of model, in the order in which they were considered.
    pub trials: Vec<Trial>,
    /// The index in `trials` of the selected kind.
    pub winner: usize,
    pub(super) n_validation_rows: usize,
    pub(super) false_positive_rate: Option<f64>,
}

/// The validation result for one kind of model.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trial {
    /// The kind of model that was tried.
    pub model_kind: ModelKind,
    /// A short name for `model_kind`: `"linear"`, `"additive"`, `"piecewise"` or `"trees"`. With
    /// more than two classes it is `"head"` (multiclass linear), `"piecewise"`, or one of the
    /// one-vs-one kinds `"linear pairs"`, `"additive pairs"` and `"tree pairs"`.
    pub kind: &'static str,
    /// The clean error and the robust error on the validation set, using the row weights, or the
    /// reason why this kind was skipped.
    ///
    /// If the fit has a target false-positive rate, both errors are false-negative rates, averaged
    /// over false-positive rates from 0 to twice the target.
    pub errors: Result<[f64; 2], String>,
    /// The robust error on the validation set at 1.1ε, or `None` if this kind was skipped. It does
    /// not affect the selection. If it is much higher than the error at ε, the model depends on ε
    /// being exact.
    pub error_above_eps: Option<f64>,
    /// The time spent on this kind. For the selected kind it includes the final fit on all rows. It
    /// is 0 on `wasm32-unknown-unknown`, which has no clock.
    pub time: Duration,
}

impl<F: Float, L: Label> fmt::Display for Choice<F, L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = format!("{} validation rows", self.n_validation_rows);
        let name_lengths = self.trials.iter().map(|trial| trial.model_kind.to_string().len());
        let width = name_lengths.fold(title.len(), usize::max);
        write!(formatter, "{title:width$}  clean error  robust error  at 1.1ε       time")?;
        for (index, Trial { model_kind, errors, error_above_eps, time, .. }) in
            self.trials.iter().enumerate()
        {
            write!(formatter, "\n{model_kind:width$}  ")?;
            match errors.as_ref().map(|errors| errors.map(|error| 100.0 * error)) {
                Ok([clean, robust]) => {
                    let (above, seconds) =
                        (100.0 * error_above_eps.unwrap_or(f64::NAN), time.as_secs_f64());
                    write!(
                        formatter,
                        "{clean:10.2}%  {robust:11.2}%  {above:6.2}%  {seconds:7.3} s"
                    )?
                }
                // The simplest kind is chosen without validation if the table is too small.
                Err(reason) if index == self.winner => {
                    write!(formatter, "not validated: {reason}")?
                }
                Err(reason) => write!(formatter, "skipped: {reason}")?,
            }
            formatter.write_str(if index == self.winner { "  ← chosen" } else { "" })?;
        }
        let robust_error =
            |trial: &Trial| trial.errors.as_ref().map_or(f64::NAN, |errors| errors[1]);
        let winner_error = self.trials.get(self.winner).map_or(f64::NAN, robust_error);
        if self.trials.iter().any(|trial| robust_error(trial) < winner_error) {
            formatter.write_str(
                "\nA more complex model is chosen only if its robust error is clearly lower.",
            )?;
        }
        if self.model.is_constant() {
            formatter
                .write_str("\nThe chosen model always predicts the same class. Try a smaller ε.")?;
        }
        match self.false_positive_rate {
            Some(rate) => write!(
                formatter,
                "\nErrors are false-negative rates for {:?}, at false-positive rates \
                 around {rate}.",
                self.model.classes()[1]
            ),
            None => Ok(()),
        }
    }
}
