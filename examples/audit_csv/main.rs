//! Audits a model that XGBoost or LightGBM saved, on a labelled CSV file.
//!
//! ```text
//! cargo run --release --features serde --example audit_csv -- model.txt test.csv --eps 0.1 --standardise
//! ```

#[path = "../support/booster.rs"]
mod booster;
mod cases;
mod checks;
mod findings;
#[path = "../support/labelled/mod.rs"]
mod labelled;
mod levels;
mod location;
mod options;
#[path = "../support/plot.rs"]
mod plot;
#[path = "../support/review/mod.rs"]
mod review;
mod rival;
#[path = "../support/tabular/mod.rs"]
#[allow(dead_code, unused_imports, reason = "a model from elsewhere has no layout of ours")]
mod tabular;
mod thresholds;

use std::process::ExitCode;

use booster::{Booster, Precision};
use cases::Cases;
use clap::Parser;
use labelled::groups::Overlap;
use labelled::{Attacker, Part, class};
use options::Options;
use review::{Errors, Ranking, Report, Sample, percent, rounded};
use rival::Rival;
use robust_linear::pipeline::{Pipeline, Word};
use robust_linear::{Audit, Calibrated, Evaluation, Lp, RobustTrees};
use tabular::{Replacement, Result, exit_code, in_file, tell};

/// A radius costs about ten searches, so only so many rows of each class get one.
const ROWS_WITH_RADII: usize = 250;

/// Their model under the attacker, with the rows to test it on.
struct Job<'a> {
    options: &'a Options,
    booster: Booster<Word>,
    cases: Cases,
    training: Option<Cases>,
    attacker: Attacker,
    /// The label to catch.
    wanted: Word,
}

impl<'a> Job<'a> {
    fn new(options: &'a Options) -> Result<Self> {
        // The file of rows is read by the model's names, and then names the model's classes.
        let unlabelled = options.serving.read(&options.model, [0, 1], Precision::F64)?;
        let read =
            |path: &std::path::Path| in_file(path, || Cases::read(path, &unlabelled, options));
        let cases = read(&options.file)?;
        let Cases { schema, part, labels, .. } = &cases;
        let attacker = Attacker::new(schema, (part, &[]), labels, Lp::INFINITY, &options.attacker)?;
        let precision = options.serving.precision.unwrap_or(Precision::F64);
        let booster = under_attack(options, &cases, &attacker, precision)?;

        let training = options.train.as_deref().map(read).transpose()?;
        if let Some(other) = training.as_ref().filter(|other| other.labels != *labels) {
            return Err(
                format!("--train: its labels are {:?}, and not {labels:?}", other.labels).into()
            );
        }
        let wanted =
            options.catch.as_ref().map_or(Ok(1), |label| class(labels, "--catch", label))?;
        let wanted = labels[wanted].clone();
        if options.false_positive_rate.is_some() {
            attacker.check_attacks(&wanted, "--catch")?;
        }
        Ok(Self { options, training, booster, cases, attacker, wanted })
    }

    fn run(&self) -> Result<()> {
        let Self { options, booster, cases: Cases { schema, part, labels, .. }, attacker, .. } =
            self;
        let (Booster { model, cut, probability, .. }, [negative, positive]) = (booster, labels);
        let report = &mut Report::new(format!("An audit of {}", options.model.display()));
        report.section("The table");
        report.text(&format!(
            "Predicting {}, where the model's 1 is {positive:?} and its 0 is {negative:?}.",
            schema.label()
        ));
        report.text(&match probability.map(rounded) {
            Some(chance) => format!(
                "It says 1 above a raw score of {}, which is a probability of {chance}.",
                rounded(*cut)
            ),
            None => format!("It says 1 above a raw score of {cut}."),
        });
        report.print("--positive, --threshold and --cut change that.");
        let parts = [part].into_iter().chain(self.training.as_ref().map(|own| &own.part));
        parts.flat_map(|part| &part.warnings).for_each(|warning| report.warn(warning));
        report.schema(schema);
        let gaps = schema.columns().iter().zip(part.x.columns());
        let gaps = Vec::from_iter(
            gaps.filter(|(_, x)| x.iter().any(|x| x.is_nan())).map(|(own, _)| own.name()),
        );
        if !gaps.is_empty() {
            report.text(&format!("Some cells are missing in: {}", gaps.join(", ")));
        }
        report.attacker(attacker);

        let Audit { findings, evaluation: theirs, .. } =
            part.run(schema, |x, y| model.audit(x, y, attacker.eps))?;
        self.check_precision(&findings)?;
        self.check_labels(report)?;
        findings::fractions_warning(&findings, schema, &part.x).inspect(|own| report.warn(own));
        report.section("Errors");
        report.text(&format!("Errors of {}, on {}:", options.model.display(), part.path.display()));
        // Their model is taken to have learned from the same file as ours.
        let new_rows = match &self.training {
            Some(training) => {
                let Overlap { new_rows, warning } =
                    Overlap::new(part, &[&training.part], schema.spelling())?;
                warning.inspect(|warning| report.warn(warning));
                new_rows
            }
            None => (0..part.y.len()).collect(),
        };
        let theirs = Errors::new((model, attacker.eps), theirs, (part, schema), &new_rows)?;
        report.errors("The audited model", &theirs, labels, usize::from(self.wanted == *positive));
        report.section("Other thresholds");
        self.show_ranking(report, "The audited model", model, part)?;

        let calibrated = Calibrated::fit(model.clone(), &part.x, &part.y)?;
        let pipeline = Pipeline::new(schema.clone(), calibrated, attacker.eps, &part.x)?;
        let sample = Sample::new(&pipeline, part, ROWS_WITH_RADII)?;
        report.section("How it is broken");
        findings::show_attacks(report, &findings, pipeline.schema());
        if options.evasions > 0 {
            report.section("The cheapest evasions of some rows");
            report.print("The cheapest evasions of some rows:");
            report.text(&sample.evasions(options.evasions)?);
        }
        if options.directions {
            report.section("Directions");
            report.text(&findings::directions(model, schema));
        }
        report.quiet_section("Smaller and larger attacks");
        report.text(&format!("This is estimated from up to {ROWS_WITH_RADII} rows of each class."));
        report.chart(&[sample.curve()])?;
        report.quiet_section("What the model has learned");
        report.text(&findings::main_rules(model, schema, &part.x)?);
        self.compare(report, &theirs, &new_rows)?;
        report.limits();

        let path = options.out.join("report.html");
        let mut file = Replacement::default();
        let written = std::fs::create_dir_all(&options.out)
            .and_then(|()| file.write(&path, report.page()))
            .and_then(|()| file.finish());
        written.map_err(|error| {
            format!("cannot write {}: {error}; choose a folder with --out", path.display())
        })?;
        tell(format!("\nWrote {}", path.display()));
        Ok(())
    }

    fn show_ranking(
        &self,
        report: &mut Report,
        name: &str,
        model: &RobustTrees<f64, Word>,
        test: &Part,
    ) -> Result<()> {
        let ranking = Ranking::new(
            &model.with_positive_class(self.wanted.clone())?,
            test,
            self.attacker.eps,
        )?;
        ranking.show(report, name, self.options.false_positive_rate, "--catch")
    }

    /// Trains our own model, if there is a file for that, and gives its errors.
    fn compare(
        &self,
        report: &mut Report,
        theirs: &Errors,
        new_rows: &[usize],
    ) -> Result<Option<Evaluation>> {
        let Self { options, cases, training: Some(training), attacker, wanted, .. } = self else {
            return Ok(None);
        };
        report.section("A certified replacement");
        report.print(&format!(
            "Training our rules against the same attacker, on {} rows.",
            training.part.y.len()
        ));
        let Rival { model, schema, test } = Rival::train(training, cases, wanted, options)?;
        let ours = test.run(&schema, |x, y| model.evaluate(x, y, attacker.eps))?;
        let ours = Errors::new((&model, attacker.eps), ours, (&test, &schema), new_rows)?;
        report.text(&format!(
            "Errors of our rules, which were trained on {}:",
            training.part.path.display()
        ));
        report.errors("The replacement", &ours, model.classes(), 1);
        report.print("");
        self.show_ranking(report, "The replacement", &model, &test)?;
        // Errors at a rate's threshold would be no fair match for theirs.
        if let (None, Some(theirs), Some(ours)) =
            (options.false_positive_rate, &theirs.unseen, &ours.unseen)
        {
            let row = |(name, evaluation): (&str, &Evaluation)| {
                let counts = evaluation.overall();
                let [clean, robust] = [counts.clean_error(), counts.robust_error()].map(percent);
                vec![name.into(), clean, robust, counts.undecided().to_string()]
            };
            report.print("");
            let rows = [("your model", theirs), ("our rules", ours)].map(row);
            report.table(&["", "clean error", "robust error", "undecided rows"], rows.into());
        }
        Ok(Some(ours.all))
    }
}

/// The audited model for the columns and the labels of the `cases`, under the `attacker`.
fn under_attack(
    options: &Options,
    cases: &Cases,
    attacker: &Attacker,
    precision: Precision,
) -> Result<Booster<Word>> {
    let booster = options.serving.read(&options.model, cases.labels.clone(), precision)?;
    let mut model = booster.model;
    for (column, own) in cases.schema.columns().iter().enumerate() {
        if own.levels().is_some() && model.categories(column).is_none() {
            model = model.with_categories(column, [""; 0])?;
        }
    }
    // A score of exactly 0 is positive here, and negative for both libraries.
    if model.scores(&cases.part.x)?.iter().any(|&score| score == 0.0) {
        model = model.with_intercept(model.intercept().next_down())?;
    }
    model = options.limit_search(model.with_threat(attacker.threat.clone())?);
    for (label, &budget) in &attacker.budgets {
        model = model.with_class_budget(label.clone(), budget)?;
    }
    Ok(Booster { model, ..booster })
}

fn main() -> ExitCode {
    exit_code(Job::new(&Options::parse()).and_then(|job| job.run()))
}

#[cfg(test)]
mod tests;
