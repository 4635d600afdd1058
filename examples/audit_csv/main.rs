//! Audits the robustness of a saved XGBoost or LightGBM model on a labelled CSV file, and writes an
//! HTML report.
//!
//! ```text
//! cargo run --release --features serde --example audit_csv -- model.txt test.csv --eps 0.1 --standardise
//! ```

mod analysis;
mod audit_file;
#[path = "../support/booster.rs"]
mod booster;
mod checks;
mod column_matching;
mod comparison;
#[path = "../support/labelled/mod.rs"]
mod labelled;
mod levels;
mod options;
#[path = "../support/plot.rs"]
mod plot;
#[path = "../support/review/mod.rs"]
mod review;
#[path = "../support/tabular/mod.rs"]
#[allow(dead_code, unused_imports, reason = "an imported model has no saved column layout")]
mod tabular;
mod thresholds;

use std::process::ExitCode;

use audit_file::AuditFile;
use booster::{Booster, Precision};
use clap::Parser;
use comparison::ComparisonModel;
use labelled::groups::TrainingOverlap;
use labelled::{Attacker, Dataset, find_class};
use options::AuditArgs;
use review::{RadiusSample, Report, RocAnalysis, TestErrors, percent, rounded};
use robust_linear::pipeline::{Pipeline, Word};
use robust_linear::{Audit, Calibrated, Evaluation, Lp, ModelKind, RobustTrees};
use tabular::{ERRORS_LEGEND, Result, StagedFiles, exit_code, print_stderr, with_path_in_error};

/// The most rows per class that get a certified radius (the ε below which no attack changes the
/// prediction). A radius costs about ten times as much as verifying a row at one ε.
const ROWS_WITH_RADII: usize = 250;

/// The validated inputs of one audit: the model, the test set and the attacker. A `Word` is a class
/// label that was read as text.
struct AuditJob<'a> {
    options: &'a AuditArgs,
    booster: Booster<Word>,
    test: AuditFile,
    /// The `--train` file, on which a robust model is trained for comparison.
    training: Option<AuditFile>,
    attacker: Attacker,
    /// The label whose recall is reported (`--catch`).
    recall_label: Word,
}

impl<'a> AuditJob<'a> {
    fn new(options: &'a AuditArgs) -> Result<Self> {
        // The model is loaded twice: first for its column names, which are needed to read the CSV
        // file, and then again with that file's labels as its classes.
        let unlabelled = options.serving.load_model(&options.model, [0, 1], Precision::F64)?;
        let read = |path: &std::path::Path| {
            with_path_in_error(path, || AuditFile::read(path, &unlabelled, options))
        };
        let test = read(&options.file)?;
        let AuditFile { schema, dataset, labels, .. } = &test;
        let attacker =
            Attacker::new(schema, (dataset, &[]), labels, Lp::INFINITY, &options.attacker)?;
        let precision = options.serving.precision.unwrap_or(Precision::F64);
        let booster = load_with_threat(options, &test, &attacker, precision)?;

        let training = options.train.as_deref().map(read).transpose()?;
        if let Some(training) = training.as_ref().filter(|file| file.labels != *labels) {
            return Err(format!(
                "--train: its labels are {:?}, and not {labels:?}",
                training.labels
            )
            .into());
        }
        let recall_class =
            options.catch.as_ref().map_or(Ok(1), |label| find_class(labels, "--catch", label))?;
        let recall_label = labels[recall_class].clone();
        if options.false_positive_rate.is_some() {
            attacker.check_is_attacked(&recall_label, "--catch")?;
        }
        Ok(Self { options, training, booster, test, attacker, recall_label })
    }

    /// Verifies every test row, prints the results and writes the report.
    fn run(&self) -> Result<()> {
        let Self {
            options,
            booster,
            test: AuditFile { schema, dataset, labels, .. },
            attacker,
            ..
        } = self;
        let Booster { model, cut: score_threshold, probability: probability_threshold, .. } =
            booster;
        let [negative, positive] = labels;
        let report = &mut Report::new(format!("Robustness audit of {}", options.model.display()));
        report.section("Data");
        report.text(&format!(
            "The label column is {:?}. The model's class 1 is {positive:?}, and its class 0 is {negative:?}.",
            schema.label()
        ));
        let decision_rule = match probability_threshold.map(rounded) {
            Some(probability) => format!(
                "predicts {positive:?} above a raw score of {}, which is a probability of {probability}.",
                rounded(*score_threshold)
            ),
            None => format!("predicts {positive:?} above a raw score of {score_threshold}."),
        };
        report.text(&format!("The model {decision_rule}"));
        report.print(
            "To change the classes or the threshold, pass --positive, --threshold or --cut.",
        );
        let library = if booster.is_lightgbm { "LightGBM" } else { "XGBoost" };
        report.summary_heading("What was measured");
        report.summarise(
            "Model",
            &format!(
                "The {library} model {}, for the column {:?}. It {decision_rule}",
                options.model.display(),
                schema.label()
            ),
        );
        let datasets =
            [dataset].into_iter().chain(self.training.as_ref().map(|file| &file.dataset));
        datasets.flat_map(|dataset| &dataset.warnings).for_each(|warning| report.warn(warning));
        report.schema(schema);
        let x = &dataset.dense_x();
        let columns = schema.columns().iter().zip(x.columns());
        let incomplete = Vec::from_iter(
            columns
                .filter(|(_, values)| values.iter().any(|value| value.is_nan()))
                .map(|(column, _)| column.name()),
        );
        if !incomplete.is_empty() {
            report.text(&format!("Columns with missing values: {}", incomplete.join(", ")));
        }
        report.attacker(attacker);

        let Audit { findings, evaluation, .. } =
            dataset.apply(schema, |x, y| model.audit(x, y, attacker.eps))?;
        self.check_precision(&findings)?;
        self.check_labels(report)?;
        analysis::non_integer_attacks_warning(&findings, schema, x)
            .inspect(|warning| report.warn(warning));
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
        // The audited model is assumed to have been trained on the `--train` file too.
        let unseen_rows = match &self.training {
            Some(training) => {
                let TrainingOverlap { unseen_rows, warning } =
                    TrainingOverlap::new(dataset, &[&training.dataset], schema.spelling())?;
                warning.inspect(|warning| report.warn(warning));
                unseen_rows
            }
            None => (0..dataset.y.len()).collect(),
        };
        let audited_errors =
            TestErrors::new((model, attacker.eps), evaluation, (dataset, schema), &unseen_rows)?;
        report.errors(&audited_errors, labels, usize::from(self.recall_label == *positive));
        report.print(ERRORS_LEGEND);
        report.section("Certified recall and AUC");
        self.show_roc(report, model, dataset)?;

        // The pipeline shows evasions as changes to named cells. It needs a calibrated model,
        // although the report uses no calibrated probabilities.
        let calibrated = Calibrated::fit(model.clone(), &dataset.x, &dataset.y)?;
        let pipeline = Pipeline::new(schema.clone(), calibrated, attacker.eps, &dataset.x)?;
        let sample = RadiusSample::new(&pipeline, attacker.norm, dataset, ROWS_WITH_RADII)?;
        report.section("Columns that attacks change");
        analysis::show_attacked_columns(report, &findings, pipeline.schema());
        if options.evasions > 0 {
            report.section("Example evasions");
            report.text(&sample.evasions(options.evasions)?);
        }
        if options.report_monotonicity {
            report.section("Monotonicity");
            report.text(&analysis::monotonicity(model, schema));
        }
        report.html_only_section("Robust error by attack size");
        report.text(&format!("Estimated from up to {ROWS_WITH_RADII} test rows of each class. The vertical line marks {}.", attacker.eps_with_norm()));
        report.chart(&[sample.robust_error_curve()])?;
        report.html_only_section("Most important leaves");
        report.text(&analysis::most_important_leaves(model, schema, x)?);
        self.compare(report, &audited_errors, &unseen_rows)?;
        report.limitations();

        let path = options.out.join("report.html");
        let mut staged = StagedFiles::default();
        let written = std::fs::create_dir_all(&options.out)
            .and_then(|()| staged.write(&path, report.to_html()))
            .and_then(|()| staged.commit());
        written.map_err(|error| {
            format!("cannot write {}: {error}; choose a folder with --out", path.display())
        })?;
        print_stderr(format!("\nWrote {}", path.display()));
        Ok(())
    }

    /// Adds the AUC and the certified recall of `recall_label` to `report`.
    fn show_roc(
        &self,
        report: &mut Report,
        model: &RobustTrees<f64, Word>,
        test: &Dataset,
    ) -> Result<()> {
        let roc = RocAnalysis::new(
            &model.with_positive_class(self.recall_label.clone())?,
            test,
            &self.attacker,
        )?;
        roc.show(report, self.options.false_positive_rate, "--catch")
    }

    /// If `--train` is given, trains a robust tree ensemble and adds its results to `report`,
    /// beside the `audited_errors`. `unseen_rows` are the indices of the test rows that do not
    /// overlap the `--train` file. Returns the new model's errors on all test rows, or `None`
    /// without `--train`.
    fn compare(
        &self,
        report: &mut Report,
        audited_errors: &TestErrors,
        unseen_rows: &[usize],
    ) -> Result<Option<Evaluation>> {
        let Self {
            options, test: test_file, training: Some(training), attacker, recall_label, ..
        } = self
        else {
            return Ok(None);
        };
        report.section("Comparison with a robustly trained model");
        report.print(&format!(
            "Training a comparison model against the same attacker, on {} rows.",
            training.dataset.y.len()
        ));
        let ComparisonModel { model, schema, test } =
            ComparisonModel::train(training, test_file, recall_label, options)?;
        let evaluation = test.apply(&schema, |x, y| model.evaluate(x, y, attacker.eps))?;
        let comparison_errors =
            TestErrors::new((&model, attacker.eps), evaluation, (&test, &schema), unseen_rows)?;
        let description = format!(
            "{} trained on {} to resist the same attacker",
            ModelKind::Trees,
            training.dataset.path.display()
        );
        report.summary_heading(&format!("Results for a comparison model: a {description}"));
        report.text(&format!(
            "The comparison model is a {description}. Its errors at {} on the test set:",
            attacker.eps_with_norm()
        ));
        // The comparison model's class 1 is `recall_label`.
        report.errors(&comparison_errors, model.classes(), 1);
        report.print("");
        self.show_roc(report, &model, &test)?;
        // With `--false-positive-rate`, only the comparison model's threshold is set for that rate,
        // so the two models' errors are not comparable.
        if let (None, Some(audited_errors), Some(comparison_errors)) =
            (options.false_positive_rate, &audited_errors.unseen, &comparison_errors.unseen)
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
            let rows = [("audited model", audited_errors), ("comparison model", comparison_errors)]
                .map(row);
            report.table(&["", "clean error", "robust error", "undecided rows"], rows.into());
        }
        Ok(Some(comparison_errors.all))
    }
}

/// Loads the audited model with the labels and categorical columns of `test`, and gives it the
/// threat model of `attacker`, including each class's multiple of ε. `precision` is the float type
/// that the model gets its input in.
fn load_with_threat(
    options: &AuditArgs,
    test: &AuditFile,
    attacker: &Attacker,
    precision: Precision,
) -> Result<Booster<Word>> {
    let booster = options.serving.load_model(&options.model, test.labels.clone(), precision)?;
    let mut model = booster.model;
    for (index, column) in test.schema.columns().iter().enumerate() {
        if column.levels().is_some() && model.categories(index).is_none() {
            // `--categories` names this column. With no level names, its cells are integer codes.
            model = model.with_categories(index, [""; 0])?;
        }
    }
    // This crate predicts class 1 at a score of exactly 0, whereas XGBoost and LightGBM predict
    // class 0. If an unattacked test row has that score, lower the intercept by the smallest step
    // to match them.
    if model.scores(&test.dataset.x)?.iter().any(|&score| score == 0.0) {
        model = model.with_intercept(model.intercept().next_down())?;
    }
    model = options.apply_search_budget(model.with_threat(attacker.threat.clone())?);
    for (label, &budget) in &attacker.budgets {
        model = model.with_class_budget(label.clone(), budget)?;
    }
    Ok(Booster { model, ..booster })
}

fn main() -> ExitCode {
    exit_code(AuditJob::new(&AuditArgs::parse()).and_then(|job| job.run()))
}

#[cfg(test)]
mod tests;
