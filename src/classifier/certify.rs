//! What a kind of model must prove about rows, and the attacks that it must find.

use super::verdict::{Outcome, Verdict};
use crate::data::{ClassIndex, Rows, edited_row};
use crate::error::{Error, Result};
use crate::numeric::bisection::least_from;
use crate::threat::{Attacker, Edit, Edits};

/// The part of [`Classifier`](crate::Classifier) that proves and attacks. It is no part of the
/// public API.
///
/// `rows` has the model's number of columns, but its values are not yet checked.
#[doc(hidden)]
pub trait Certify {
    fn attacker(&self) -> &Attacker;

    fn predict_classes(&self, rows: &dyn Rows) -> Result<Vec<ClassIndex>>;

    /// Each radius is a value of the model's float type.
    fn verdicts(&self, rows: &dyn Rows) -> Result<Vec<Verdict>>;

    /// How rows of these true `classes` fare at `eps`. A model may override this to spare a tall
    /// table the memory of its verdicts.
    fn outcomes(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        let verdicts = self.verdicts(rows)?;
        Ok(verdicts
            .iter()
            .zip(classes)
            .map(|(verdict, &class)| verdict.outcome(class, eps))
            .collect())
    }

    /// Whether radii and attacks are exact, but for rounding.
    fn is_exact(&self) -> bool;

    /// The worst change within `eps` to each row of these true `classes`, by increasing column.
    fn attacks(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Edits>>;

    /// The cheapest change to the prediction for a table of one `row`, which has this `verdict`.
    fn evasion(&self, row: &dyn Rows, verdict: Verdict) -> Result<Option<Evasion>> {
        let attack = |eps| Ok(self.attacks(row, &[verdict.class], eps)?.concat());
        smallest_flip(self, row, verdict.class, verdict.radius, attack)
    }
}

/// A change that flips a prediction, and the ε that allows it.
#[derive(Clone, Debug)]
pub struct Evasion {
    pub eps: f64,
    pub edits: Edits,
}

/// Whether the `model` no longer predicts `class` for the one `row` after some `edits`.
pub(crate) fn flips(
    model: &(impl Certify + ?Sized),
    row: &dyn Rows,
    class: ClassIndex,
    edits: &[Edit<f64>],
) -> Result<bool> {
    let changes = edits.iter().map(|edit| (edit.column, edit.to));
    Ok(model.predict_classes(&*edited_row(row, changes.collect()))? != [class])
}

/// The smallest `attack`, from ε = `radius` up, after which the `model` no longer predicts `class`
/// for the one `row`.
///
/// With an exact certificate the first or second try succeeds. It is a search, because the radius
/// may be only a bound, or the float type coarse, or a tie may go to `class`.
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
    let is_enough = |eps: f64| {
        let edits = attack(eps)?;
        match flips(model, row, class, &edits) {
            Ok(false) => return Ok(false),
            Ok(true) => found = Some(Evasion { eps, edits }),
            Err(Error::Overflow { .. }) => {}
            Err(error) => return Err(error),
        }
        Ok(true)
    };
    least_from(radius, is_enough)?;
    Ok(found)
}
