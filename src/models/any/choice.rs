//! The result of the fit that chooses.

use std::fmt;
use std::time::Duration;

use super::model::AnyModel;
use crate::classifier::ModelKind;
use crate::data::Label;
use crate::numeric::float::Float;

/// The model that held-out rows chose, and how each kind fared on them. It prints as a table.
///
/// Those errors come from quicker fits on three quarters of the rows, and the least of several is a
/// little lucky. Test the `model` on rows of its own.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Choice<F: Float, L: Label> {
    /// The winner, trained on all rows.
    pub model: AnyModel<F, L>,
    /// One for each kind, in the order in which they came up.
    pub trials: Vec<Trial>,
    /// The winner's place among those.
    pub winner: usize,
    pub(super) n_held_out: usize,
    pub(super) rate: Option<f64>,
}

/// How one kind of model fared on the held-out rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trial {
    /// The kind of model that was tried.
    pub model_kind: ModelKind,
    /// Its name in the printed table:
    /// `"linear"`, `"additive"`, `"piecewise"` or `"trees"`. With more than two classes it is
    /// `"head"`, `"additive pairs"`, `"piecewise"`, `"tree pairs"` or `"linear pairs"`.
    pub kind: &'static str,
    /// The clean error and the certified one, with the rows' weights, or else why it has none.
    ///
    /// For a false-positive rate they are the shares of the positive class that are missed, on
    /// average over the rates from 0 to twice that one.
    pub errors: Result<[f64; 2], String>,
    /// The winner's includes its fit on all rows. It is 0 on `wasm32-unknown-unknown`, which has no
    /// clock.
    pub time: Duration,
}

impl<F: Float, L: Label> fmt::Display for Choice<F, L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = format!("{} held-out rows", self.n_held_out);
        let width = title.len().max("additive pairs".len());
        write!(formatter, "{title:width$}  clean error  certified error       time")?;
        for (place, Trial { kind, errors, time, .. }) in self.trials.iter().enumerate() {
            write!(formatter, "\n{kind:width$}  ")?;
            match errors.as_ref().map(|errors| errors.map(|error| 100.0 * error)) {
                Ok([clean, certified]) => {
                    let seconds = time.as_secs_f64();
                    write!(formatter, "{clean:10.2}%  {certified:14.2}%  {seconds:7.3} s")?
                }
                Err(reason) => write!(formatter, "({reason})")?,
            }
            formatter.write_str(if place == self.winner { "  ← chosen" } else { "" })?;
        }
        let error = |trial: &Trial| trial.errors.as_ref().map_or(f64::NAN, |errors| errors[1]);
        let chosen = self.trials.get(self.winner).map_or(f64::NAN, error);
        if self.trials.iter().any(|trial| error(trial) < chosen) {
            formatter.write_str("\nA richer kind is chosen only if it is clearly better.")?;
        }
        match self.rate {
            Some(rate) => write!(
                formatter,
                "\nAn error is a missed {:?}, at false-positive rates around {rate}.",
                self.model.classes()[1]
            ),
            None => Ok(()),
        }
    }
}
