//! Trains a robust classifier on a CSV file, evaluates it on a test set, and saves a pipeline (the
//! model with its column encoding) and an HTML report.
//!
//! ```text
//! cargo run --release --features serde --example fit_csv -- examples/data/wdbc.csv --model auto --eps 0.2 --standardise
//! ```
//!
//! `Word` is the type of class labels that are read as text.

mod baseline;
#[path = "../support/export/mod.rs"]
mod export;
mod interpretation;
#[path = "../support/labelled/mod.rs"]
mod labelled;
mod objective;
mod options;
mod output;
#[path = "../support/plot.rs"]
#[allow(dead_code, reason = "the plots are saved with the other files")]
mod plot;
#[path = "../support/review/mod.rs"]
mod review;
#[path = "../support/tabular/mod.rs"]
mod tabular;
mod threshold;
mod train;
mod training_file;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use export::CheckRows;
use labelled::groups::{self, TrainingOverlap};
use labelled::{Attacker, Dataset, starting_file};
use objective::TrainingObjective;
use options::{FitArgs, ModelOption};
use review::{
    LimitedRecall, LimitedResults, ModelResults, RadiusSample, Report, RocAnalysis, TestErrors,
};
use robust_linear::pipeline::{Pipeline, Word};
use robust_linear::{AnyModel, Calibrated};
use tabular::{ERRORS_LEGEND, Result, exit_code, print_stderr, progress, with_path_in_error};
use training_file::TrainingFile;

/// The number of example evasions in the report.
const N_EVASIONS: usize = 6;
/// The most rows per class whose certified radii are computed, to plot robust error against ε.
const ROWS_WITH_RADII: usize = 1000;
/// The most rows per class of the training file on which the model is checked for a low recall.
const RECALL_CHECK_ROWS: usize = 10_000;

/// The validated inputs of one run: the data sets, the training objective and the attacker.
struct FitJob<'a> {
    options: &'a FitArgs,
    data: TrainingFile,
    objective: TrainingObjective,
    attacker: Attacker,
    training: Dataset,
    /// The rows that calibrate the probabilities, and set the threshold under `--confidence`.
    calibration: Dataset,
    /// How the calibration set overlaps the training set.
    calibration_overlap: TrainingOverlap,
    /// The `--test` file. Without one, the calibration set is also the test set.
    test: Option<Dataset>,
}

impl<'a> FitJob<'a> {
    fn new(options: &'a FitArgs) -> Result<Self> {
        let data = with_path_in_error(&options.file, || {
            TrainingFile::new(options.dialect.read(&options.file)?.rows, options)
        })?;
        let objective = TrainingObjective::new(&data, options)?;
        if let Some(file) = &options.export {
            let is_sum_of_trees = matches!(
                options.model,
                ModelOption::Auto | ModelOption::Additive | ModelOption::Trees
            );
            let has_two_classes = objective.labels.len() == 2;
            file.check_holds(
                is_sum_of_trees,
                has_two_classes,
                "--model trees or --model additive",
            )?;
            file.check_replaces_nothing(Some(&options.out), &options.input_files())?;
        }
        let is_positive_unnamed =
            objective.labels.len() == 2 && options.objective.positive.is_none();
        if options.limits.min_certified_recall.is_some() && is_positive_unnamed {
            return Err(
                "--min-certified-recall needs --positive, to name the class to catch".into()
            );
        }
        let read = |path: &Option<PathBuf>| {
            path.as_ref()
                .map(|path| with_path_in_error(path, || data.read_other_file(path, options)))
                .transpose()
        };
        let (calibration_file, test) = (read(&options.calibrate)?, read(&options.test)?);
        progress::step("splitting the rows");
        let [training, calibration] = match calibration_file {
            Some(rows) => [data.dataset.select(&Vec::from_iter(0..data.dataset.y.len())), rows],
            None => with_path_in_error(&options.file, || data.split(options.seed))?,
        };
        let mut calibration_overlap =
            TrainingOverlap::new(&calibration, &[&training], data.schema.spelling())?;
        // Without a `--calibrate` file, drop the warning: the random split never divides a group,
        // or the copies of a row, between the two sets.
        calibration_overlap.warning.take_if(|_| options.calibrate.is_none());
        if calibration_overlap.unseen_rows.is_empty() {
            let warning = calibration_overlap.warning.unwrap_or_default();
            return Err(format!(
                "--calibrate needs rows that are not in the training set: {warning}"
            )
            .into());
        }
        let (norm, held_out_sets) =
            (options.model.default_norm(), Vec::from_iter(test.iter().chain([&calibration])));
        let attacker = Attacker::new(
            &data.schema,
            (&training, &held_out_sets),
            &objective.labels,
            norm,
            &options.attacker,
        )?;
        if options.objective.false_positive_rate.is_some() {
            attacker.check_is_attacked(&objective.labels[1], "--positive")?;
        }
        Ok(Self {
            options,
            data,
            objective,
            attacker,
            training,
            calibration,
            calibration_overlap,
            test,
        })
    }

    /// Trains, calibrates and evaluates the model, and writes the output folder.
    fn run(&self) -> Result<()> {
        let Self { options, data, objective, attacker, calibration, .. } = self;
        let (schema, test) = (&data.schema, self.test.as_ref().unwrap_or(calibration));
        if let Some(path) = &options.attacker.write_attacker {
            return starting_file::write(path, attacker, schema, &data.dataset);
        }
        let report = &mut Report::new(format!(
            "Robustness report: predicting the column {:?}",
            schema.label()
        ));
        report.section("Data");
        let classes =
            data.classes.iter().map(|(label, rows)| format!("{label:?} ({} rows)", rows.len()));
        report.text(&format!(
            "Classes of the column {:?} in {}: {}",
            schema.label(),
            options.file.display(),
            Vec::from_iter(classes).join(", ")
        ));
        report.schema(schema);
        let datasets = [&data.dataset, calibration].into_iter().chain(&self.test);
        datasets.flat_map(|dataset| &dataset.warnings).for_each(|warning| report.warn(warning));
        self.calibration_overlap.warning.iter().for_each(|warning| report.warn(warning));
        objective.show(report, &options.objective);
        report.attacker(attacker);

        report.section("Training");
        report.summary_heading("What was measured");
        let model = self.train(report)?;
        progress::step("calibrating the probabilities");
        let calibrated = calibration.apply(schema, |x, y| Calibrated::fit(model, x, y))?;
        let pipeline = Pipeline::new(schema.clone(), calibrated, attacker.eps, &data.dataset.x)?;
        // The pipeline holds the calibrated model, which in turn holds the classifier.
        let model = pipeline.model().model();
        let results = self.test_model(report, model, test)?;
        let rate = options.objective.false_positive_rate;
        report.record(results.to_json(rate)?);
        // The robust model is still worth saving if the baseline cannot be trained.
        if let Err(error) = self.compare_with_baseline(report, (model, &results), test) {
            report.warn(&format!("there is no baseline on the frozen columns: {error}"));
        }
        progress::step("computing feature importance");
        report.section("Feature importance");
        interpretation::show(report, model, pipeline.schema(), &calibration.x)?;

        let sample = RadiusSample::new(&pipeline, attacker, test, ROWS_WITH_RADII)?;
        let curve = [sample.robust_error_curve()];
        report.html_only_section("Robust error by attack size");
        report.text(&format!(
            "Measured on up to {ROWS_WITH_RADII} test rows of each class. The vertical line marks {}.",
            attacker.eps_with_norm()
        ));
        report.chart(&curve)?;
        report.html_only_section("Example evasions");
        report.text(&sample.evasions(&pipeline, N_EVASIONS)?);
        let recall = match (rate, &objective.labels[..]) {
            (Some(rate), _) => LimitedRecall::AtRate(results.roc.as_ref(), rate),
            (None, [_, positive]) => LimitedRecall::Of(positive),
            (None, _) => LimitedRecall::Lowest,
        };
        let (evaluation, labels) = (&results.errors.all, &results.labels);
        let limited = LimitedResults { evaluation, labels, attacker, target: None, recall };
        let missed = options.limits.check(report, limited)?;
        report.limitations();

        progress::step("saving");
        let out = options.out.display();
        output::save(&options.out, &pipeline, &data.layout, report, (&curve, results.roc.as_ref()))
            .map_err(|error| {
                format!("cannot write to {out}: {error}; choose a folder with --out")
            })?;
        print_stderr(format!(
            "\nWrote pipeline.json, report.html, metrics.json and supporting files to {out}"
        ));
        self.export(&pipeline, test)?;
        missed.map_or(Ok(()), |missed| Err(missed.into()))
    }

    /// Writes the `--export` file, if there is one, after checking it on the `test` rows.
    fn export(&self, pipeline: &Pipeline<Word>, test: &Dataset) -> Result<()> {
        let FitArgs { export: Some(file), out, .. } = self.options else { return Ok(()) };
        // Now that the folder exists, links and `..` in the paths can be resolved.
        file.check_replaces_nothing(Some(out), &self.options.input_files())?;
        let rows = (0..test.y.len()).map(|row| test.row(row)).collect();
        let rows = CheckRows { sheet: &test.sheet, columns: &test.columns, rows };
        file.write(pipeline, Some(rows)).map_err(|error| {
            format!("cannot export {error}\nThe model is saved, so `score_csv --model {} --export FILE` can export it without training again.", out.display()).into()
        })
    }

    /// Fits the model on the training set, and then sets its threshold if `--confidence` is given.
    fn train(&self, report: &mut Report) -> Result<AnyModel<f64, Word>> {
        let Self {
            options,
            data: TrainingFile { schema, .. },
            objective,
            attacker,
            training,
            calibration,
            test,
            ..
        } = self;
        let [n_training, n_calibration] = [training, calibration].map(|dataset| dataset.y.len());
        let file = options.file.display();
        report.text(&match &options.calibrate {
            Some(path) => format!(
                "Training set: all {n_training} rows of {file}. Calibration set: the {n_calibration} rows of {}.",
                path.display()
            ),
            None => format!("Training set: {n_training} random rows of {file}. Calibration set: the other {n_calibration} rows."),
        });
        report.text(
            "The calibration set turns scores into probabilities. The model is not trained on it.",
        );
        let (negative, rate) = (&objective.labels[0], options.objective.false_positive_rate);
        let n_negative = training.y.iter().filter(|&label| label == negative).count();
        if rate.is_some_and(|rate| rate * (n_negative as f64) < 1.0) {
            report.warn(&format!(
                "{n_negative} training rows of {negative:?} are too few for that false-positive rate; the actual rate may be up to about 1 in {n_negative}"
            ));
        }
        if options.objective.confidence.is_some()
            && test.as_ref().is_none_or(|test| test.x == calibration.x)
        {
            report.warn(
                "the rows that set the threshold are also the test set, so the results are optimistic; pass --test",
            );
        }

        let groups = groups::from_group_column(&[training], schema.spelling());
        let model = match training.apply(schema, |x, y| {
            train::train((x, y, groups), attacker, objective, options, report)
        })? {
            AnyModel::Trees(model) => model.with_column_names(schema.feature_names())?.into(),
            model => model,
        };
        let Some((rate, confidence)) = rate.zip(options.objective.confidence) else {
            return Ok(model);
        };
        self.bound_false_positive_rate(&model, rate, confidence)
    }

    /// Returns the indices of the test rows that influenced neither the model nor its threshold,
    /// and warns if there are other test rows.
    fn unseen_test_rows(&self, report: &mut Report) -> Result<Vec<usize>> {
        let Some(test) = &self.test else {
            return Ok(self.calibration_overlap.unseen_rows.clone());
        };
        let threshold_rows = self.options.objective.confidence.map(|_| &self.calibration);
        let fitted_on = Vec::from_iter([&self.training].into_iter().chain(threshold_rows));
        let TrainingOverlap { unseen_rows, warning } =
            TrainingOverlap::new(test, &fitted_on, self.data.schema.spelling())?;
        warning.inspect(|warning| report.warn(warning));
        Ok(unseen_rows)
    }

    /// Evaluates `model` on `test`, and adds the results to `report`.
    fn test_model(
        &self,
        report: &mut Report,
        model: &AnyModel<f64, Word>,
        test: &Dataset,
    ) -> Result<ModelResults> {
        let Self { options, data: TrainingFile { schema, dataset: all, .. }, attacker, .. } = self;
        progress::step("verifying the test rows");
        let evaluate = |rows: &Dataset, eps| rows.apply(schema, |x, y| model.evaluate(x, y, eps));
        let errors = TestErrors::new(
            (evaluate, attacker.eps),
            evaluate(test, attacker.eps)?,
            (test, schema),
            &self.unseen_test_rows(report)?,
        )?;
        let rows = format!("{} rows of {}", test.y.len(), test.path.display());
        let test_set = match &options.test {
            Some(_) => rows,
            None => format!("{rows}, held out from training and also used for calibration"),
        };
        report.summarise_setup(&format!("{test_set}."), attacker);
        report.summary_heading("Results");
        report.section("Clean and robust error");
        report
            .text(&format!("Errors at {} on the test set ({test_set}):", attacker.eps_with_norm()));
        let positive_class = 1;
        report.errors(&errors, model.classes(), positive_class);
        report.print(ERRORS_LEGEND);
        // A tree ensemble needs no such note, because its report counts the undecided rows.
        if !model.has_exact_certificates() && !matches!(model, AnyModel::Trees(_)) {
            report.text("The certificates are conservative for this model and threat model: the true robust error may be lower.");
        }
        if options.objective.confidence.is_some() {
            report.text("The --confidence guarantee is for the true false-positive rate. The rate on the test set has sampling noise, and may be slightly higher.");
        }
        let remedy = match (model.classes().len(), options.objective.false_positive_rate) {
            (_, Some(_)) => "another --false-positive-rate",
            (2, None) => "--false-positive-rate, --class-cost",
            _ => "--balanced, --class-cost",
        };
        let classes = self.data.classes.values();
        let sampled =
            classes.flat_map(|rows| rows.iter().step_by(rows.len().div_ceil(RECALL_CHECK_ROWS)));
        let Dataset { x, y, .. } = all.select(&Vec::from_iter(sampled.copied()));
        for problem in interpretation::low_recall_warnings(model.classes(), &y, &model.predict(&x)?)
        {
            report.warn(&format!(
                "{problem}; try {remedy}, a smaller --eps or more --frozen columns"
            ));
        }
        let labels = model.classes().to_vec();
        if labels.len() > 2 || errors.all.by_class().iter().any(|counts| counts.rows() == 0) {
            return Ok(ModelResults { labels, errors, roc: None });
        }
        let roc = RocAnalysis::new(model, test, attacker)?;
        report.section("Certified recall and AUC");
        roc.show(report, options.objective.false_positive_rate, "--positive")?;
        Ok(ModelResults { labels, errors, roc: Some(roc) })
    }
}

fn main() -> ExitCode {
    exit_code(FitJob::new(&FitArgs::parse()).and_then(|job| job.run()))
}

#[cfg(test)]
mod tests;
