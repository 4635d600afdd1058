//! Refusing an audit whose result rests on something that the files do not say.

use robust_linear::Finding;

use crate::booster::Precision;
use crate::cases::Cases;
use crate::labelled::Part;
use crate::review::Report;
use crate::tabular::Result;
use crate::{Job, under_attack};

impl Job<'_> {
    /// LightGBM compares a row's numbers as it gets them. Unless the user has said in which type
    /// that is, the `findings` for `f64` must hold for `f32` too.
    pub fn check_precision(&self, findings: &[Finding<f64>]) -> Result<()> {
        let Self { options, booster, cases, attacker, .. } = self;
        if !booster.is_lightgbm || options.serving.precision.is_some() {
            return Ok(());
        }
        let Part { x, y, .. } = &cases.part;
        let rounded = under_attack(options, cases, attacker, Precision::F32)?.model;
        let others = rounded.audit(x, y, attacker.eps)?.findings;
        let (labels, other_labels) = (booster.model.predict(x)?, rounded.predict(x)?);
        let differs = |&row: &usize| {
            labels[row] != other_labels[row]
                || matches!(
                    (&findings[row], &others[row]),
                    (Finding::Robust, Finding::Broken(_)) | (Finding::Broken(_), Finding::Robust)
                )
        };
        let rows = Vec::from_iter((0..y.len()).filter(differs));
        let Some(&first) = rows.first() else { return Ok(()) };
        Err(format!(
            "the verdicts of {} rows, first on line {}, depend on whether LightGBM gets f32 or f64 numbers; pass --precision f32 for float32 data or an array of integers, or else --precision f64",
            rows.len(),
            cases.part.row(first).line
        )
        .into())
    }

    /// The file does not say which label the model knows as 1. If it ranks the rows backwards, that
    /// was probably the other one.
    pub fn check_labels(&self, report: &mut Report) -> Result<()> {
        let Cases { part: Part { x, y, .. }, labels: [negative, positive], .. } = &self.cases;
        let area = self.booster.model.roc_curve(x, y, 0.0)?.area();
        if area >= 0.5 {
            return Ok(());
        }
        let problem = format!(
            "with {positive:?} as its 1, the model does worse than chance, with a ROC area of {area:.3}"
        );
        // Words sort otherwise in Python than here, but the greater number is the 1 everywhere.
        if self.options.positive.is_none() && positive.as_str().parse::<f64>().is_err() {
            return Err(format!("{problem}; name its 1, as in --positive {negative:?}").into());
        }
        report.warn(&format!("{problem}; try --positive {negative:?}"));
        Ok(())
    }
}
