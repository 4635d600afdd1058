//! Trains on a CSV file as it is published, tests the model, and saves a pipeline and a report.
//!
//! ```text
//! cargo run --release --features serde --example fit_csv -- examples/data/wdbc.csv --model auto --eps 0.2 --standardise
//! ```

mod aim;
mod findings;
mod folder;
#[path = "../support/labelled/mod.rs"]
mod labelled;
mod options;
#[path = "../support/plot.rs"]
#[allow(dead_code, reason = "the plots are saved with the other files")]
mod plot;
mod promise;
#[path = "../support/review/mod.rs"]
mod review;
mod table;
#[path = "../support/tabular/mod.rs"]
mod tabular;
mod train;

use std::path::PathBuf;
use std::process::ExitCode;

use aim::Aim;
use clap::{Parser, ValueEnum};
use labelled::groups::{self, Overlap};
use labelled::{Attacker, Part};
use options::Options;
use review::{Errors, Ranking, Report, Sample};
use robust_linear::pipeline::{Pipeline, Word};
use robust_linear::{AnyModel, Calibrated};
use table::Table;
use tabular::{Result, exit_code, in_file, tell};

const N_EVASIONS: usize = 6;

struct Job<'a> {
    options: &'a Options,
    table: Table,
    aim: Aim,
    attacker: Attacker,
    training: Part,
    held_out: Part,
    /// How those overlap with the training rows.
    held_out_overlap: Overlap,
    test: Option<Part>,
}

impl<'a> Job<'a> {
    fn new(options: &'a Options) -> Result<Self> {
        let table = in_file(&options.file, || {
            Table::new(options.dialect.read(&options.file)?.filled_rows(), options)
        })?;
        let aim = Aim::new(&table, options)?;
        let read = |path: &Option<PathBuf>| {
            path.as_ref().map(|path| in_file(path, || table.read_alike(path, options))).transpose()
        };
        let (calibration, test) = (read(&options.calibrate)?, read(&options.test)?);
        let [training, held_out] = match calibration {
            Some(rows) => [table.all.select(&Vec::from_iter(0..table.all.y.len())), rows],
            None => in_file(&options.file, || table.split(options.seed))?,
        };
        let mut held_out_overlap = Overlap::new(&held_out, &[&training], table.schema.spelling())?;
        held_out_overlap.warning.take_if(|_| options.calibrate.is_none());
        if held_out_overlap.new_rows.is_empty() {
            let warning = held_out_overlap.warning.unwrap_or_default();
            return Err(
                format!("--calibrate needs other rows than the training ones: {warning}").into()
            );
        }
        let (norm, tested) =
            (options.model.usual_norm(), Vec::from_iter(test.iter().chain([&held_out])));
        let attacker = Attacker::new(
            &table.schema,
            (&training, &tested),
            &aim.labels,
            norm,
            &options.attacker,
        )?;
        if options.aim.false_positive_rate.is_some() {
            attacker.check_attacks(&aim.labels[1], "--positive")?;
        }
        Ok(Self { options, table, aim, attacker, training, held_out, held_out_overlap, test })
    }

    fn run(&self) -> Result<()> {
        let Self { options, table, aim, attacker, held_out, .. } = self;
        let (schema, test) = (&table.schema, self.test.as_ref().unwrap_or(held_out));
        let report = &mut Report::new(format!("A certified model of {}", schema.label()));
        report.section("The table");
        let classes =
            table.classes.iter().map(|(label, rows)| format!("{label:?} ({} rows)", rows.len()));
        report.text(&format!(
            "Predicting {}: {}",
            schema.label(),
            Vec::from_iter(classes).join(", ")
        ));
        report.schema(schema);
        let parts = [&table.all, held_out].into_iter().chain(&self.test);
        parts.flat_map(|part| &part.warnings).for_each(|warning| report.warn(warning));
        self.held_out_overlap.warning.iter().for_each(|warning| report.warn(warning));
        aim.show(report, &options.aim);
        report.attacker(attacker);

        report.section("Training");
        let model = self.train(report)?;
        let calibrated = held_out.run(schema, |x, y| Calibrated::fit(model, x, y))?;
        let pipeline = Pipeline::new(schema.clone(), calibrated, attacker.eps, &table.all.x)?;
        let model = pipeline.model().model();
        let ranking = self.test_model(report, model, test)?;
        report.section("What the model has learned");
        findings::show(report, model, pipeline.schema(), &held_out.x)?;

        let sample = Sample::new(&pipeline, test, usize::MAX)?;
        let curve = [sample.curve()];
        report.quiet_section("Smaller and larger attacks");
        report.chart(&curve)?;
        report.quiet_section("The cheapest evasions of some test rows");
        report.text(&sample.evasions(N_EVASIONS)?);
        report.limits();

        let out = options.out.display();
        folder::save(&options.out, &pipeline, &table.layout, report, (&curve, ranking.as_ref()))
            .map_err(|error| {
                format!("cannot write to {out}: {error}; choose a folder with --out")
            })?;
        tell(format!("\nWrote pipeline.json, report.html and their parts to {out}"));
        Ok(())
    }

    fn train(&self, report: &mut Report) -> Result<AnyModel<f64, Word>> {
        let Self {
            options,
            table: Table { schema, .. },
            aim,
            attacker,
            training,
            held_out,
            test,
            ..
        } = self;
        let [count, others] = [training, held_out].map(|part| part.y.len());
        report.text(&match &options.calibrate {
            Some(path) => format!(
                "Training on all {count} rows, and calibrating on the {others} of {}.",
                path.display()
            ),
            None => format!("Training on {count} rows, and calibrating on {others} others."),
        });
        let kind = options.model.to_possible_value().filter(|own| own.get_name() != "auto");
        kind.inspect(|own| report.text(&format!("The kind of model is {}.", own.get_name())));
        let (negative, rate) = (&aim.labels[0], options.aim.false_positive_rate);
        let count = training.y.iter().filter(|&label| label == negative).count();
        if rate.is_some_and(|rate| rate * (count as f64) < 1.0) {
            report.warn(&format!(
                "{count} training rows of {negative:?} are too few for that rate; up to about 1 in {count} may be flagged"
            ));
        }
        if options.aim.confidence.is_some() && test.as_ref().is_none_or(|test| test.x == held_out.x)
        {
            report.warn(
                "the rows that set the threshold also test it, which flatters it; pass --test",
            );
        }

        let groups = groups::given(&[training], schema.spelling());
        let model = match training
            .run(schema, |x, y| train::train((x, y, groups), attacker, aim, options, report))?
        {
            AnyModel::Trees(model) => model.with_column_names(schema.feature_names())?.into(),
            model => model,
        };
        let Some((rate, confidence)) = rate.zip(options.aim.confidence) else { return Ok(model) };
        self.keep_promise(&model, rate, confidence)
    }

    /// The test rows that played no part in the model or its threshold, with a warning of any others.
    fn new_rows(&self, report: &mut Report) -> Result<Vec<usize>> {
        let Some(test) = &self.test else { return Ok(self.held_out_overlap.new_rows.clone()) };
        let threshold_rows = self.options.aim.confidence.map(|_| &self.held_out);
        let learned_from = Vec::from_iter([&self.training].into_iter().chain(threshold_rows));
        let Overlap { new_rows, warning } =
            Overlap::new(test, &learned_from, self.table.schema.spelling())?;
        warning.inspect(|warning| report.warn(warning));
        Ok(new_rows)
    }

    /// There is a ranking if the `test` has rows of both of two classes.
    fn test_model(
        &self,
        report: &mut Report,
        model: &AnyModel<f64, Word>,
        test: &Part,
    ) -> Result<Option<Ranking>> {
        let Self {
            options, table: Table { schema, all, .. }, attacker: Attacker { eps, .. }, ..
        } = self;
        let evaluation = test.run(schema, |x, y| model.evaluate(x, y, *eps))?;
        let errors =
            Errors::new((model, *eps), evaluation, (test, schema), &self.new_rows(report)?)?;
        report.section("Errors");
        report.text(&match &options.test {
            Some(path) => format!("Errors on the test file, {}:", path.display()),
            None => "Errors on the rows that calibrate:".into(),
        });
        report.errors("The model", &errors, model.classes(), 1);
        if !model.has_exact_certificates() && !matches!(model, AnyModel::Trees(_)) {
            report.text("Under these rules the certificates are cautious: the true robust error may be less.");
        }
        if options.aim.confidence.is_some() {
            report.text("The promise is on the true rate. That of the test rows has noise of its own, and may lie a little above it.");
        }
        let remedy = match (model.classes().len(), options.aim.false_positive_rate) {
            (_, Some(_)) => "another --false-positive-rate",
            (2, None) => "--false-positive-rate, --class-cost",
            _ => "--balanced, --class-cost",
        };
        for problem in findings::neglected_classes(model.classes(), &all.y, &model.predict(&all.x)?)
        {
            report.warn(&format!(
                "{problem}; try {remedy}, a smaller --eps or more --frozen columns"
            ));
        }
        if model.classes().len() > 2
            || errors.all.by_class().iter().any(|counts| counts.rows() == 0)
        {
            return Ok(None);
        }
        let ranking = Ranking::new(model, test, *eps)?;
        report.section("Other thresholds");
        ranking.show(report, "The model", options.aim.false_positive_rate, "--positive")?;
        Ok(Some(ranking))
    }
}

fn main() -> ExitCode {
    exit_code(Job::new(&Options::parse()).and_then(|job| job.run()))
}

#[cfg(test)]
mod tests;
