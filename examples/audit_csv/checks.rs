//! Checks that stop an audit if its result depends on something that neither the model file nor the
//! CSV file records: the input's float type, or which label is class 1.

use robust_linear::Finding;

use crate::audit_file::AuditFile;
use crate::booster::Precision;
use crate::labelled::Dataset;
use crate::review::Report;
use crate::tabular::Result;
use crate::{AuditJob, load_with_threat};

impl AuditJob<'_> {
    /// Fails if any row's prediction or robustness depends on whether the model gets `f64` or `f32`
    /// input, unless `--precision` says which it gets. `findings` are the audit's results for
    /// `f64`. This matters only for LightGBM, which compares values in the precision that it
    /// receives.
    pub fn check_precision(&self, findings: &[Finding<f64>]) -> Result<()> {
        let Self { options, booster, test, attacker, .. } = self;
        if !booster.is_lightgbm || options.serving.precision.is_some() {
            return Ok(());
        }
        let Dataset { x, y, .. } = &test.dataset;
        let f32_model = load_with_threat(options, test, attacker, Precision::F32)?.model;
        let f32_findings = f32_model.audit(x, y, attacker.eps)?.findings;
        let (labels, f32_labels) = (booster.model.predict(x)?, f32_model.predict(x)?);
        let differs = |&row: &usize| {
            labels[row] != f32_labels[row]
                || matches!(
                    (&findings[row], &f32_findings[row]),
                    (Finding::Robust, Finding::Broken(_)) | (Finding::Broken(_), Finding::Robust)
                )
        };
        let rows = Vec::from_iter((0..y.len()).filter(differs));
        let Some(&first) = rows.first() else { return Ok(()) };
        Err(format!(
            "the results for {} rows, first on line {}, depend on whether LightGBM gets f32 or f64 input; pass --precision f32 for float32 data or an array of integers, or else --precision f64",
            rows.len(),
            test.dataset.row(first).line
        )
        .into())
    }

    /// Fails or warns if the AUC is below 0.5. The model file does not record which label is class
    /// 1, so such an AUC suggests that the labels are swapped.
    pub fn check_labels(&self, report: &mut Report) -> Result<()> {
        let AuditFile { dataset: Dataset { x, y, .. }, labels: [negative, positive], .. } =
            &self.test;
        let auc = self.booster.model.roc_curve(x, y, 0.0)?.area();
        if auc >= 0.5 {
            return Ok(());
        }
        let problem = format!(
            "with {positive:?} as class 1, the model does worse than chance (AUC {auc:.3})"
        );
        // Without `--positive`, class 1 is the label that sorts last. Text labels may have been
        // numbered in another order when the model was trained, so the audit stops. With numeric
        // labels, class 1 is always the greater, so a warning is enough.
        if self.options.positive.is_none() && positive.as_str().parse::<f64>().is_err() {
            return Err(format!(
                "{problem}; name the label of class 1, as in --positive {negative:?}"
            )
            .into());
        }
        report.warn(&format!("{problem}; try --positive {negative:?}"));
        Ok(())
    }
}
