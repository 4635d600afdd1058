//! Checks that stop an audit if its flags do not suit the model, or if its result depends on
//! something that no file records: the input's float type, or the labels of the classes.

use robust_linear::Finding;

use crate::AuditJob;
use crate::audit_file::AuditFile;
use crate::booster::Precision;
use crate::class_order::better_order;
use crate::labelled::Dataset;
use crate::model::AuditedModel;
use crate::options::AuditArgs;
use crate::review::Report;
use crate::tabular::{Result, is_same_file, progress};

/// Fails if a flag needs the other kind of `model`, or if an output file would replace another file
/// of the run.
pub fn check_flags(options: &AuditArgs, model: &AuditedModel) -> Result<()> {
    let for_binary = [
        ("--positive", options.positive.is_some()),
        ("--false-positive-rate", options.false_positive_rate.is_some()),
        ("--directions", options.report_monotonicity),
    ];
    match (model, for_binary.iter().find(|(_, is_given)| *is_given)) {
        (AuditedModel::Multiclass(_), Some((flag, _))) => {
            return Err(format!("{flag} is for a binary model, and this one is multiclass; see --classes and --target").into());
        }
        (AuditedModel::Binary(_), _) if options.target.is_some() => {
            return Err("--target is for a multiclass model; with two classes, use --catch, or spare a class with --budget".into());
        }
        _ => {}
    }
    let outputs = Vec::from_iter(options.report_files().into_iter().chain(options.save.clone()));
    for (index, output) in outputs.iter().enumerate() {
        let mut others = options.input_files().chain(outputs[..index].iter().map(|path| &**path));
        if others.any(|other| is_same_file(output, other)) {
            return Err(format!(
                "the audit would overwrite {}, which it needs; choose another --out or --save",
                output.display()
            )
            .into());
        }
    }
    Ok(())
}

impl AuditJob<'_> {
    /// Fails if any row's prediction or robustness depends on whether the model gets `f64` or `f32`
    /// input, unless `--precision` says which it gets. `findings` are the audit's results for
    /// `f64`. This matters only for LightGBM, which compares values in the precision that it
    /// receives.
    pub fn check_precision(&self, findings: &[Finding<f64>]) -> Result<()> {
        let Self {
            options, model, test: AuditFile { schema, labels, dataset, .. }, attacker, ..
        } = self;
        if !model.is_lightgbm() || options.serving.precision.is_some() {
            return Ok(());
        }
        progress::step("verifying the test rows as f32 (--precision skips this)");
        let f32_model =
            model.reload(options, (schema, labels, dataset), attacker, Precision::F32)?;
        let f32_findings =
            f32_model.audit((dataset, schema), attacker.eps, self.target.as_ref())?.findings;
        let (labels, f32_labels) = (model.predict(&dataset.x)?, f32_model.predict(&dataset.x)?);
        let differs = |&row: &usize| {
            labels[row] != f32_labels[row]
                || matches!(
                    (&findings[row], &f32_findings[row]),
                    (Finding::Robust, Finding::Broken(_)) | (Finding::Broken(_), Finding::Robust)
                )
        };
        let rows = Vec::from_iter((0..labels.len()).filter(differs));
        let Some(&first) = rows.first() else { return Ok(()) };
        Err(format!(
            "the results for {} rows, first on line {}, depend on whether LightGBM gets f32 or f64 input; pass --precision f32 for float32 data or an array of integers, or else --precision f64",
            rows.len(),
            dataset.row(first).line
        )
        .into())
    }

    /// Fails or warns if the model's predictions suggest that the labels are in another order. For a
    /// binary model, that is an AUC below 0.5.
    pub fn check_labels(&self, report: &mut Report) -> Result<()> {
        let AuditFile { dataset: Dataset { x, y, .. }, labels, .. } = &self.test;
        let AuditedModel::Binary(booster) = &self.model else {
            return self.check_class_order(report);
        };
        let (negative, positive) = (&labels[0], &labels[1]);
        let auc = booster.model.roc_curve(x, y, 0.0)?.area();
        if auc >= 0.5 {
            return Ok(());
        }
        let problem = format!(
            "with {positive:?} as class 1, the model does worse than chance (AUC {auc:.3})"
        );
        // Without `--positive`, class 1 is the label that sorts last. Text labels may have been
        // numbered in another order when the model was trained, so the audit stops. With numeric
        // labels, class 1 is always the greater, so a warning is enough.
        if self.options.positive.is_none()
            && self.options.classes.is_empty()
            && positive.as_str().parse::<f64>().is_err()
        {
            return Err(format!(
                "{problem}; name the label of class 1, as in --positive {negative:?}"
            )
            .into());
        }
        report.warn(&format!("{problem}; try --positive {negative:?}"));
        Ok(())
    }

    fn check_class_order(&self, report: &mut Report) -> Result<()> {
        let AuditFile { dataset: Dataset { x, y, .. }, labels, .. } = &self.test;
        let Some(order) = better_order(labels, y.iter().zip(&self.model.predict(x)?)) else {
            return Ok(());
        };
        let problem = format!(
            "the model's predictions fit the test set much better if its classes are {order:?} than if they are {labels:?}"
        );
        if self.options.classes.is_empty() {
            return Err(format!("{problem}; give their order with --classes").into());
        }
        report.warn(&format!("{problem}; check the order in --classes"));
        Ok(())
    }
}
