//! The [`Certify`] trait, through which each kind of model supplies predictions, certified radii
//! and attacks, and the generic search for a minimal adversarial perturbation.

use super::certified_prediction::{CertifiedPrediction, Outcome};
use crate::data::{ClassIndex, Rows, edited_row};
use crate::error::{Error, Result};
use crate::numeric::bisection::bisect_upwards;
use crate::threat::{Attacker, Edit, Edits};

/// The certification and attack methods behind [`Classifier`](crate::Classifier). Not part of the
/// public API.
///
/// Callers guarantee that `rows` has the model's number of columns. Implementations must check the
/// values.
#[doc(hidden)]
pub trait Certify {
    fn attacker(&self) -> &Attacker;

    fn predict_classes(&self, rows: &dyn Rows) -> Result<Vec<ClassIndex>>;

    /// Each row's predicted class and certified radius. The radius is exactly representable in the
    /// model's float type.
    fn certified_predictions(&self, rows: &dyn Rows) -> Result<Vec<CertifiedPrediction>>;

    /// The outcome at `eps` of each row, given the rows' true `classes`. A model may override this,
    /// for example to avoid storing a radius for every row of a large table.
    fn outcomes(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        let predictions = self.certified_predictions(rows)?;
        Ok(predictions
            .iter()
            .zip(classes)
            .map(|(prediction, &class)| prediction.outcome(class, eps))
            .collect())
    }

    /// Whether radii and attacks are exact, up to rounding.
    fn is_exact(&self) -> bool;

    /// The worst-case attack within `eps` on each row, given the rows' true `classes`. Each attack
    /// is a list of edits (changes to single values), sorted by column.
    fn attacks(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Edits>>;

    /// The smallest attack found that changes the `prediction` for `row`, which is a table of one
    /// row. `None` if no attack is found.
    fn evasion(&self, row: &dyn Rows, prediction: CertifiedPrediction) -> Result<Option<Evasion>> {
        let attack = |eps| Ok(self.attacks(row, &[prediction.class], eps)?.concat());
        smallest_flip(self, row, prediction.class, prediction.radius, attack)
    }
}

/// An adversarial example: the edits that change a prediction, and the ε that allows them.
#[derive(Clone, Debug)]
pub struct Evasion {
    pub eps: f64,
    pub edits: Edits,
}

/// Whether the `model` predicts a class other than `class` after `edits` are applied to `row`,
/// which is a table of one row.
pub(crate) fn flips(
    model: &(impl Certify + ?Sized),
    row: &dyn Rows,
    class: ClassIndex,
    edits: &[Edit<f64>],
) -> Result<bool> {
    let changes = edits.iter().map(|edit| (edit.column, edit.to));
    Ok(model.predict_classes(&*edited_row(row, changes.collect()))? != [class])
}

/// Searches upwards from `radius` for the smallest ε at which `attack(ε)` makes the `model` stop
/// predicting `class` for `row`, which is a table of one row.
///
/// `radius` is the row's certified radius. An attack of exactly that size can fail: the radius may
/// be only a lower bound, rounding to the model's float type may weaken the attack, or a tie may go
/// to `class`. Returns `None` if no attack succeeds.
pub(crate) fn smallest_flip(
    model: &(impl Certify + ?Sized),
    row: &dyn Rows,
    class: ClassIndex,
    radius: f64,
    attack: impl Fn(f64) -> Result<Edits>,
) -> Result<Option<Evasion>> {
    if radius.is_infinite() {
        return Ok(None);
    }
    let mut found = None;
    let flips_or_overflows = |eps: f64| {
        let edits = attack(eps)?;
        match flips(model, row, class, &edits) {
            Ok(false) => return Ok(false),
            Ok(true) => found = Some(Evasion { eps, edits }),
            // An attack that overflows is too large, so the search continues below this ε.
            Err(Error::Overflow { .. }) => {}
            Err(error) => return Err(error),
        }
        Ok(true)
    };
    bisect_upwards(radius, flips_or_overflows)?;
    Ok(found)
}
