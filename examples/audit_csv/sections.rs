//! The sections of the `audit_csv` report, in their order.
//!
//! `Word` is the type of class labels that are read as text.

use robust_linear::pipeline::{Pipeline, Word};
use robust_linear::{Calibrated, Evaluation};
use serde_json::json;

use crate::audit_file::AuditFile;
use crate::booster::Booster;
use crate::labelled::Dataset;
use crate::model::AuditedModel;
use crate::review::{
    ModelResults, Report, RocAnalysis, TestErrors, evaluation_to_json, percent, rounded,
};
use crate::row_results::RowResults;
use crate::tabular::{ERRORS_LEGEND, Result, progress};
use crate::{AuditJob, analysis};

impl AuditJob<'_> {
    /// Says how the model and the test file were read, and what the attacker can do.
    pub fn show_setup(&self, report: &mut Report) {
        let Self { options, test: AuditFile { schema, dataset, labels, .. }, .. } = self;
        let (classes, decision_rule, flags) = match &self.model {
            AuditedModel::Binary(Booster { cut, probability, .. }) => (
                format!("class 1 is {:?}, and its class 0 is {:?}", labels[1], labels[0]),
                match probability.map(rounded) {
                    Some(probability) => format!(
                        "predicts {:?} above a raw score of {}, which is a probability of {probability}.",
                        labels[1],
                        rounded(*cut)
                    ),
                    None => format!("predicts {:?} above a raw score of {cut}.", labels[1]),
                },
                "To change the classes or the threshold, pass --positive, --threshold or --cut.",
            ),
            AuditedModel::Multiclass(_) => (
                format!("classes, from 0 up, are {labels:?}"),
                "predicts the class with the highest score.".into(),
                "To change the order of the classes, pass --classes.",
            ),
        };
        report.section("Data");
        report.text(&format!("The label column is {:?}. The model's {classes}.", schema.label()));
        report.text(&format!("The model {decision_rule}"));
        report.print(flags);
        let (path, library) = (
            options.model.display(),
            if self.model.is_lightgbm() { "LightGBM" } else { "XGBoost" },
        );
        report.record(json!({ "model": path.to_string() }));
        report.summary_heading("What was measured");
        report.summarise(
            "Model",
            &format!(
                "The {library} model {path}, for the column {:?}. It {decision_rule}",
                schema.label()
            ),
        );

        let datasets =
            [dataset].into_iter().chain(self.training.as_ref().map(|file| &file.dataset));
        datasets.flat_map(|dataset| &dataset.warnings).for_each(|warning| report.warn(warning));
        report.schema(schema);
        let x = dataset.dense_x();
        let columns = schema.columns().iter().zip(x.columns());
        let incomplete = columns.filter(|(_, values)| values.iter().any(|value| value.is_nan()));
        let incomplete = Vec::from_iter(incomplete.map(|(column, _)| column.name()));
        if !incomplete.is_empty() {
            report.text(&format!("Columns with missing values: {}", incomplete.join(", ")));
        }
        report.attacker(&self.attacker);
    }

    /// Adds the errors in `evaluation`, which is for untargeted attacks, and a binary model's ROC
    /// curves. `unseen_rows` are the indices of the test rows that do not overlap the `--train` file.
    pub fn show_results(
        &self,
        report: &mut Report,
        evaluation: Evaluation,
        unseen_rows: &[usize],
    ) -> Result<ModelResults> {
        let Self {
            options, model, test: AuditFile { schema, dataset, labels, .. }, attacker, ..
        } = self;
        let test_set = format!("{} rows of {}", dataset.y.len(), dataset.path.display());
        let assumption = match &self.training {
            Some(training) => format!(
                "The model is assumed to have been trained on {}.",
                training.dataset.path.display()
            ),
            None => "The model is assumed not to have been trained on them.".into(),
        };
        report.summarise_setup(&format!("{test_set}. {assumption}"), attacker);
        report.summary_heading("Results for the audited model");
        report.section("Clean and robust error");
        report.text(&format!(
            "Errors of {} at {} on the test set ({test_set}):",
            options.model.display(),
            attacker.eps_with_norm()
        ));
        let evaluate = |rows: &Dataset, eps| Ok(model.audit((rows, schema), eps, None)?.evaluation);
        let errors =
            TestErrors::new((evaluate, attacker.eps), evaluation, (dataset, schema), unseen_rows)?;
        report.errors(&errors, labels, usize::from(self.recall_label.as_ref() != Some(&labels[0])));
        report.print(ERRORS_LEGEND);

        let mut results = ModelResults { labels: labels.clone(), errors, roc: None };
        if let (AuditedModel::Binary(booster), Some(label)) = (model, &self.recall_label) {
            let roc = RocAnalysis::new(
                &booster.model.with_positive_class(label.clone())?,
                dataset,
                attacker,
            )?;
            report.section("Certified recall and AUC");
            roc.show(report, options.false_positive_rate, "--catch")?;
            results.roc = Some(roc);
        }
        report.record(results.to_json(options.false_positive_rate)?);
        Ok(results)
    }

    /// Adds the `evaluation` of an audit that asks whether other classes can pass as `target`.
    pub fn show_targeted(&self, report: &mut Report, evaluation: &Evaluation, target: &Word) {
        let (labels, overall) = (&self.test.labels, evaluation.overall());
        report.section(&format!("Passing as {target:?}"));
        report.text(&format!(
            "Rows of other classes that are predicted as {target:?}, without attack and at {}. The second figure is an upper bound, which counts the undecided rows. The example attacks, the certified radii and the limits also refer to these attacks.",
            self.attacker.eps_with_norm()
        ));
        let classes =
            labels.iter().map(|label| format!("{label:?}")).zip(evaluation.by_class().to_vec());
        let mut rows = Vec::new();
        for (name, counts) in
            classes.chain([("all".into(), overall)]).filter(|(_, counts)| counts.rows() > 0)
        {
            let [clean, attacked] = [counts.clean_error(), counts.robust_error()].map(percent);
            rows.push(vec![
                name,
                counts.rows().to_string(),
                clean,
                attacked,
                counts.undecided().to_string(),
            ]);
        }
        report.table(&["class", "rows", "without attack", "under attack", "undecided rows"], rows);
        let [clean, attacked] = [overall.clean_error(), overall.robust_error()].map(percent);
        report.summarise(
            &format!("Passing as {target:?}"),
            &format!("At most {attacked} of the {} rows of other classes can pass under attack, and {clean} pass without one.", overall.rows()),
        );
        let mut figures = evaluation_to_json(evaluation, labels);
        figures["target"] = json!(target);
        report.record(json!({ "targeted": figures }));
    }

    /// Adds what the attacks change, example evasions, the curve over ε, and for a binary model its
    /// monotone columns and main leaves.
    pub fn show_analysis(&self, report: &mut Report, rows: &RowResults<'_>) -> Result<()> {
        let Self { options, test: AuditFile { schema, dataset, .. }, attacker, .. } = self;
        let (x, sample) = (&dataset.dense_x(), rows.radius_sample());
        analysis::non_integer_attacks_warning(&rows.findings, schema, x)
            .inspect(|warning| report.warn(warning));
        // A pipeline finds minimal evasions, as changes to named cells. It needs a calibrated binary
        // model, although the report uses no calibrated probabilities.
        let (binary, pipeline) = match &self.model {
            AuditedModel::Binary(Booster { model, .. }) => {
                let calibrated = Calibrated::fit(model.clone(), x, &dataset.y)?;
                (Some(model), Some(Pipeline::new(schema.clone(), calibrated, attacker.eps, x)?))
            }
            AuditedModel::Multiclass(_) => (None, None),
        };
        report.section("Columns that attacks change");
        analysis::show_attacked_columns(
            report,
            &rows.findings,
            pipeline.as_ref().map_or(schema, Pipeline::schema),
        );
        if options.evasions > 0 {
            report.section("Example evasions");
            report.text(&match &pipeline {
                Some(pipeline) => sample.evasions(pipeline, options.evasions)?,
                None => rows.evasions(options.evasions),
            });
        }
        progress::step("analysing the model");
        if let Some(model) = binary.filter(|_| options.report_monotonicity) {
            report.section("Monotonicity");
            report.text(&analysis::monotonicity(model, schema));
        }
        report.html_only_section("Robust error by attack size");
        report.text(&format!("The vertical line marks {}.", attacker.eps_with_norm()));
        report.chart(&[sample.robust_error_curve()])?;
        if let Some(model) = binary {
            report.html_only_section("Most important leaves");
            report.text(&analysis::most_important_leaves(model, schema, x)?);
        }
        Ok(())
    }
}
