//! Audits a model that XGBoost or LightGBM saved, on a labelled CSV file.
//!
//! ```text
//! cargo run --release --features serde --example audit_csv -- model.txt test.csv --eps 0.1 --standardise
//! ```

#[path = "../support/booster.rs"]
mod booster;
mod cases;
mod findings;
#[path = "../support/labelled/mod.rs"]
mod labelled;
mod options;
#[path = "../support/plot.rs"]
mod plot;
#[path = "../support/review/mod.rs"]
mod review;
mod rival;
#[path = "../support/tabular/mod.rs"]
#[allow(dead_code, unused_imports, reason = "a model from elsewhere has no layout of ours")]
mod tabular;

use std::process::ExitCode;

use cases::Cases;
use clap::Parser;
use labelled::{Attacker, Part, class};
use options::Options;
use review::{Ranking, Report, Sample, percent, rounded};
use rival::Rival;
use robust_linear::pipeline::{Pipeline, Word};
use robust_linear::{Audit, Calibrated, Evaluation, Lp, RobustTrees};
use tabular::{Result, in_file};

/// A radius costs about ten searches, so only so many rows of each class get one.
const ROWS_WITH_RADII: usize = 250;

/// Their model under the attacker, with the rows to test it on.
struct Job<'a> {
    options: &'a Options,
    model: RobustTrees<f64, Word>,
    cases: Cases,
    training: Option<Cases>,
    attacker: Attacker,
    /// The label to catch.
    wanted: Word,
}

impl<'a> Job<'a> {
    fn new(options: &'a Options) -> Result<Self> {
        // The file of rows is read by the model's names, and then names the model's classes.
        let unlabelled = booster::read(&options.model, [0, 1])?;
        let read =
            |path: &std::path::Path| in_file(path, || Cases::read(path, &unlabelled, options));
        let cases = read(&options.file)?;
        let Cases { schema, part, labels, .. } = &cases;
        let attacker = Attacker::new(schema, part, labels, Lp::INFINITY, &options.attacker)?;

        let mut model = booster::read(&options.model, labels.clone())?;
        model = model
            .with_intercept(model.intercept() - options.cut)
            .map_err(|_| "--cut must be finite")?;
        for (column, own) in
            schema.columns().iter().enumerate().filter(|(_, own)| own.levels().is_some())
        {
            match model.categories(column) {
                None => model = model.with_categories(column, [""; 0])?,
                Some([]) => eprintln!(
                    "warning: no names are known for the categories of {}, so its cells are taken for codes; for a data frame's category, those are its .cat.codes and not its values",
                    own.name()
                ),
                Some(_) => {}
            }
        }
        model = options.limit_search(model.with_threat(attacker.threat.clone())?);
        for (label, &budget) in &attacker.budgets {
            model = model.with_class_budget(label.clone(), budget)?;
        }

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
        Ok(Self { options, training, model, cases, attacker, wanted })
    }

    fn run(&self) -> Result<()> {
        let Self { options, model, cases: Cases { schema, part, labels, .. }, attacker, .. } = self;
        let ([negative, positive], cut) = (labels, options.cut);
        let report = &mut Report::new(format!("An audit of {}", options.model.display()));
        report.section("The table");
        report.text(&format!(
            "Predicting {}, where the model's 1 is {positive:?} and its 0 is {negative:?}.",
            schema.label()
        ));
        let probability = rounded(1.0 / (1.0 + (-cut).exp()));
        report.text(&format!("It says 1 from a raw score of {cut} up, which is usually a probability of {probability}."));
        report.print("--positive and --cut change that.");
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
        report.section("Errors");
        report.text(&format!("Errors of {}, on {}:", options.model.display(), part.path.display()));
        report.errors("The audited model", &theirs, labels, usize::from(self.wanted == *positive));
        if theirs.by_class().iter().map(|counts| counts.clean_error()).sum::<f64>() > 1.0 {
            report.warn(&format!("the model does worse than chance; try --positive {negative:?}"));
        }
        report.section("Other thresholds");
        self.show_ranking(report, "The audited model", model, part)?;

        let calibrated = Calibrated::fit(model.clone(), &part.x, &part.y)?;
        let pipeline = Pipeline::new(schema.clone(), calibrated, attacker.eps, &part.x)?;
        let sample = Sample::new(&pipeline, part, ROWS_WITH_RADII)?;
        report.section("How it is broken");
        findings::show_attacks(report, &findings, schema);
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
        self.compare(report, &theirs)?;
        report.limits();

        let path = options.out.join("report.html");
        let written = std::fs::create_dir_all(&options.out)
            .and_then(|()| std::fs::write(&path, report.page()));
        written.map_err(|error| {
            format!("cannot write {}: {error}; choose a folder with --out", path.display())
        })?;
        eprintln!("\nWrote {}", path.display());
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
    fn compare(&self, report: &mut Report, theirs: &Evaluation) -> Result<Option<Evaluation>> {
        let Self { options, cases, training: Some(training), attacker, wanted, .. } = self else {
            return Ok(None);
        };
        report.section("A certified replacement");
        report.print(&format!(
            "Training our rules against the same attacker, on {} rows.",
            training.part.y.len()
        ));
        if training.part.x.mapv(f64::to_bits) == cases.part.x.mapv(f64::to_bits) {
            report.warn("--train has the audited rows themselves, which flatters our rules");
        }
        let Rival { model, schema, test } = Rival::train(training, cases, wanted, options)?;
        let ours = test.run(&schema, |x, y| model.evaluate(x, y, attacker.eps))?;
        report.text(&format!(
            "Errors of our rules, which were trained on {}:",
            training.part.path.display()
        ));
        report.errors("The replacement", &ours, model.classes(), 1);
        report.print("");
        self.show_ranking(report, "The replacement", &model, &test)?;
        // Errors at a rate's threshold would be no fair match for theirs.
        if options.false_positive_rate.is_none() {
            let row = |(name, evaluation): (&str, &Evaluation)| {
                let counts = evaluation.overall();
                let [clean, robust] = [counts.clean_error(), counts.robust_error()].map(percent);
                vec![name.into(), clean, robust, counts.undecided().to_string()]
            };
            report.print("");
            let rows = [("your model", theirs), ("our rules", &ours)].map(row);
            report.table(&["", "clean error", "robust error", "undecided rows"], rows.into());
        }
        Ok(Some(ours))
    }
}

fn main() -> ExitCode {
    if let Err(error) = Job::new(&Options::parse()).and_then(|job| job.run()) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

#[cfg(test)]
mod tests;
