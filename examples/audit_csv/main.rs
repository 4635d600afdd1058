//! Audits the robustness of a saved XGBoost or LightGBM model on a labelled CSV file, and writes an
//! HTML report, the figures as JSON, and the result for each row as CSV.
//!
//! ```text
//! cargo run --release --features serde --example audit_csv -- model.txt test.csv --eps 0.1 --standardise
//! ```

mod analysis;
mod audit_file;
#[path = "../support/booster.rs"]
mod booster;
mod checks;
mod class_order;
mod column_matching;
mod comparison;
#[path = "../support/labelled/mod.rs"]
mod labelled;
mod levels;
mod model;
mod options;
#[path = "../support/plot.rs"]
mod plot;
#[path = "../support/review/mod.rs"]
mod review;
mod row_results;
mod sections;
#[path = "../support/tabular/mod.rs"]
#[allow(dead_code, unused_imports, reason = "an imported model has no saved column layout")]
mod tabular;
mod thresholds;

use std::path::Path;
use std::process::ExitCode;

use audit_file::AuditFile;
use booster::Precision;
use clap::Parser;
use comparison::ComparisonModel;
use labelled::groups::TrainingOverlap;
use labelled::{Attacker, find_class, starting_file};
use model::AuditedModel;
use options::AuditArgs;
use review::{LimitedRecall, LimitedResults, Report};
use robust_linear::pipeline::Word;
use robust_linear::{Audit, Lp};
use row_results::RowResults;
use tabular::{Result, StagedFiles, exit_code, print_stderr, progress, with_path_in_error};

/// The validated inputs of one audit: the model, the test set and the attacker. A `Word` is a class
/// label that was read as text.
struct AuditJob<'a> {
    options: &'a AuditArgs,
    model: AuditedModel,
    test: AuditFile,
    /// The `--train` file, on which a robust model is trained for comparison.
    training: Option<AuditFile>,
    attacker: Attacker,
    /// The label whose recall is reported. A multiclass model has none unless `--catch` names one.
    recall_label: Option<Word>,
    /// The label that attacked rows must pass as (`--target`).
    target: Option<Word>,
}

impl<'a> AuditJob<'a> {
    fn new(options: &'a AuditArgs) -> Result<Self> {
        // The model is loaded twice: first for its column names, which are needed to read the CSV
        // file, and then again with that file's labels as its classes.
        progress::step("reading the model");
        let unlabelled = AuditedModel::load_unlabelled(options)?;
        checks::check_flags(options, &unlabelled)?;
        let read = |path: &Path, labels| {
            with_path_in_error(path, || AuditFile::read(path, &unlabelled, labels, options))
        };
        let test = read(&options.file, None)?;
        let AuditFile { schema, dataset, labels, .. } = &test;
        let attacker =
            Attacker::new(schema, (dataset, &[]), labels, Lp::INFINITY, &options.attacker)?;
        let precision = options.serving.precision.unwrap_or(Precision::F64);
        let model = unlabelled.reload(options, (schema, labels, dataset), &attacker, precision)?;
        let training = options.train.as_deref().map(|path| read(path, Some(labels))).transpose()?;

        let find = |flag, label: &Option<String>| -> Result<Option<Word>> {
            let class = label.as_ref().map(|label| find_class(labels, flag, label)).transpose()?;
            Ok(class.map(|class| labels[class].clone()))
        };
        let class_1 = matches!(model, AuditedModel::Binary(_)).then(|| labels[1].clone());
        let (recall_label, target) =
            (find("--catch", &options.catch)?.or(class_1), find("--target", &options.target)?);
        if let Some(label) = recall_label.as_ref().filter(|_| options.false_positive_rate.is_some())
        {
            attacker.check_is_attacked(
                label,
                "--positive if it is the model's class 1, or else with --catch",
            )?;
        }
        Ok(Self { options, model, test, training, attacker, recall_label, target })
    }

    /// Verifies every test row, prints the results, writes the files and checks the limits.
    fn run(&self) -> Result<()> {
        let Self {
            options, model, test: AuditFile { schema, dataset, labels, .. }, attacker, ..
        } = self;
        if let Some(path) = &options.attacker.write_attacker {
            return starting_file::write(path, attacker, schema, dataset);
        }
        let report = &mut Report::new(format!("Robustness audit of {}", options.model.display()));
        self.show_setup(report);
        progress::step("verifying the test rows");
        let audit = |target| model.audit((dataset, schema), attacker.eps, target);
        // With `--target`, these two are for targeted attacks.
        let Audit { findings, evaluation, .. } = audit(self.target.as_ref())?;
        let untargeted =
            if self.target.is_some() { audit(None)?.evaluation } else { evaluation.clone() };
        self.check_precision(&findings)?;
        self.check_labels(report)?;

        let unseen_rows = self.unseen_rows(report)?;
        let results = self.show_results(report, untargeted, &unseen_rows)?;
        self.target.iter().for_each(|target| self.show_targeted(report, &evaluation, target));
        let rows = RowResults::new(self, findings)?;
        self.show_analysis(report, &rows)?;
        let mut saved_model = None;
        if let Some(training) = &self.training {
            let comparison = ComparisonModel::train(self, training)?;
            comparison.show(report, self, &results.errors, &unseen_rows)?;
            saved_model =
                options.save.as_ref().map(|_| comparison.to_json(attacker.eps)).transpose()?;
        }
        let recall = match (options.false_positive_rate, &self.recall_label) {
            (Some(rate), _) => LimitedRecall::AtRate(results.roc.as_ref(), rate),
            (None, Some(label)) => LimitedRecall::Of(label),
            (None, None) => LimitedRecall::Lowest,
        };
        let (evaluation, target) = (&evaluation, self.target.as_ref());
        let limited = LimitedResults { evaluation, labels, attacker, target, recall };
        let missed = options.limits.check(report, limited)?;
        report.limitations();
        self.write_files(report, &rows, saved_model)?;
        missed.map_or(Ok(()), |missed| Err(missed.into()))
    }

    /// Returns the indices of the test rows that do not overlap the `--train` file, on which the
    /// audited model is assumed to have been trained too. Warns if there are other rows.
    fn unseen_rows(&self, report: &mut Report) -> Result<Vec<usize>> {
        let AuditFile { schema, dataset, .. } = &self.test;
        let Some(training) = &self.training else { return Ok((0..dataset.y.len()).collect()) };
        let TrainingOverlap { unseen_rows, warning } =
            TrainingOverlap::new(dataset, &[&training.dataset], schema.spelling())?;
        warning.inspect(|warning| report.warn(warning));
        Ok(unseen_rows)
    }

    /// Writes the output folder and any `--save` file. Existing files are replaced only after every
    /// write has succeeded.
    fn write_files(
        &self,
        report: &mut Report,
        rows: &RowResults<'_>,
        saved_model: Option<String>,
    ) -> Result<()> {
        progress::step("writing the files");
        let (options, mut staged) = (self.options, StagedFiles::default());
        let [html, metrics, csv] = options.report_files();
        let written = std::fs::create_dir_all(&options.out)
            .and_then(|()| staged.write_with(&csv, |file| rows.write_csv(file, report)))
            .and_then(|()| staged.write(&metrics, report.to_json()))
            .and_then(|()| staged.write(&html, report.to_html()));
        let out = options.out.display();
        written.map_err(|error| {
            format!("cannot write to {out}: {error}; choose a folder with --out")
        })?;
        if let Some((path, json)) = options.save.as_ref().zip(saved_model) {
            with_path_in_error(path, || {
                std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
                Ok(staged.write(path, json)?)
            })?;
        }
        staged.commit()?;
        print_stderr(format!("\nWrote report.html, metrics.json and rows.csv to {out}"));
        options.save.iter().for_each(|path| {
            print_stderr(format!("Saved the comparison model as {}", path.display()))
        });
        Ok(())
    }
}

fn main() -> ExitCode {
    exit_code(AuditJob::new(&AuditArgs::parse()).and_then(|job| job.run()))
}

#[cfg(test)]
mod tests;
