//! Implements `audit_csv --train`: trains a robust tree ensemble on the same columns and against
//! the same attacker as the audited model, and compares the two.
//!
//! `Word` is the type of class labels that are read as text.

use robust_linear::pipeline::{Pipeline, Schema, Word};
use robust_linear::{AnyBuilder, AnyModel, Calibrated, Evaluation, Fit, FitOptions, Lp, ModelKind};

use crate::AuditJob;
use crate::audit_file::AuditFile;
use crate::labelled::{Attacker, Dataset, groups};
use crate::review::{ModelResults, Report, RocAnalysis, TestErrors, percent};
use crate::tabular::{Result, SelectedColumns, progress};

/// The robustly trained model, with both files encoded for it.
pub struct ComparisonModel {
    pub model: AnyModel<f64, Word>,
    /// This model's encoding, in which categorical columns are one-hot.
    schema: Schema,
    training: Dataset,
    pub test: Dataset,
}

impl ComparisonModel {
    /// Trains on the job's `--train` file, which is `training`.
    pub fn train(job: &AuditJob<'_>, training: &AuditFile) -> Result<Self> {
        let AuditJob { options, test: test_file, recall_label, .. } = job;
        let schema = test_file.one_hot_schema(training)?;
        let encode = |Dataset { path, sheet, columns, y, group, .. }: &Dataset| -> Result<Dataset> {
            let columns = SelectedColumns::from_schema(&schema, columns.indices.clone());
            let (mut dataset, _notes) =
                Dataset::new(path, sheet.clone(), columns, &schema, y.clone())?;
            dataset.group = *group;
            Ok(dataset)
        };
        let (training, test) = (encode(&training.dataset)?, encode(&test_file.dataset)?);
        // As for the audited model, `--standardise` uses the standard deviations of the test set.
        // The empty list says that no other data set is attacked.
        let attacker = Attacker::new(
            &schema,
            (&test, &[]),
            &test_file.labels,
            Lp::INFINITY,
            &options.attacker,
        )?;

        progress::step("training the comparison model");
        let mut fit_options = FitOptions::new(attacker.threat)
            .groups(groups::from_group_column(&[&training], schema.spelling()))
            .balanced(options.balanced);
        let is_binary = test_file.labels.len() == 2;
        if is_binary {
            fit_options = fit_options
                .positive_class(recall_label.as_ref().unwrap_or(&test_file.labels[1]).clone());
        }
        for (label, budget) in attacker.budgets {
            fit_options = fit_options.class_budget(label, budget);
        }
        if let Some(rate) = options.false_positive_rate {
            fit_options = fit_options.false_positive_rate(rate);
        }
        let kind = if is_binary { ModelKind::Trees } else { ModelKind::PairwiseTrees };
        let builder = AnyBuilder::of_kind(kind).options(&fit_options);
        let model = match (
            training.apply(&schema, |x, y| builder.fit(x, y, attacker.eps))?,
            options.search_budget,
        ) {
            (AnyModel::Trees(model), Some(work)) => model.with_search_budget(work).into(),
            (AnyModel::PairwiseTrees(model), Some(work)) => model.with_search_budget(work).into(),
            (model, _) => model,
        };
        Ok(Self { model, schema, training, test })
    }

    /// Returns the model as the JSON of a pipeline, whose probabilities are calibrated on the test set.
    pub fn to_json(&self, eps: f64) -> Result<String> {
        let Self { model, schema, training, test } = self;
        let model = match model.clone() {
            AnyModel::Trees(model) => model.with_column_names(schema.feature_names())?.into(),
            model => model,
        };
        let calibrated = test.apply(schema, |x, y| Calibrated::fit(model, x, y))?;
        Ok(Pipeline::new(schema.clone(), calibrated, eps, &training.x)?.to_json()?)
    }

    /// Adds this model's results to `report`, beside the `audited_errors`. `unseen_rows` are the
    /// indices of the test rows that do not overlap the `--train` file.
    pub fn show(
        &self,
        report: &mut Report,
        AuditJob { options, attacker, .. }: &AuditJob<'_>,
        audited_errors: &TestErrors,
        unseen_rows: &[usize],
    ) -> Result<()> {
        let (Self { model, schema, training, test }, rate) = (self, options.false_positive_rate);
        progress::step("verifying the comparison model");
        let evaluate = |rows: &Dataset, eps| rows.apply(schema, |x, y| model.evaluate(x, y, eps));
        let errors = TestErrors::new(
            (evaluate, attacker.eps),
            evaluate(test, attacker.eps)?,
            (test, schema),
            unseen_rows,
        )?;
        let description = format!(
            "tree ensemble trained on {} to resist the same attacker",
            training.path.display()
        );
        let attacks = if options.target.is_some() { " against untargeted attacks" } else { "" };
        report.section("Comparison with a robustly trained model");
        report.summary_heading(&format!("Results for a comparison model: a {description}"));
        report.text(&format!(
            "The comparison model is a {description}. Its errors{attacks} at {} on the test set:",
            attacker.eps_with_norm()
        ));
        // With two classes, this model's class 1 is the label to catch.
        let labels = model.classes().to_vec();
        report.errors(&errors, &labels, 1);
        let roc =
            (labels.len() == 2).then(|| RocAnalysis::new(model, test, attacker)).transpose()?;
        if let Some(roc) = &roc {
            report.print("");
            roc.show(report, rate, "--catch")?;
        }
        // With `--false-positive-rate`, only the comparison model's threshold is set for that rate,
        // so the two models' errors are not comparable.
        if let (None, Some(audited), Some(comparison)) =
            (rate, &audited_errors.unseen, &errors.unseen)
        {
            let row = |(name, evaluation): (&str, &Evaluation)| {
                let counts = evaluation.overall();
                let [clean, robust] = [counts.clean_error(), counts.robust_error()].map(percent);
                vec![name.into(), clean, robust, counts.undecided().to_string()]
            };
            report.print("");
            report.text(
                "Both models, each at its own threshold, without any test rows that repeat a training row. A row is undecided if verification found neither an attack nor a proof; it then counts as a robust error.",
            );
            let rows = [("audited model", audited), ("comparison model", comparison)].map(row);
            report.table(&["", "clean error", "robust error", "undecided rows"], rows.into());
        }
        report.record(serde_json::json!({ "comparison": ModelResults { labels, errors, roc }.to_json(rate)? }));
        Ok(())
    }
}
