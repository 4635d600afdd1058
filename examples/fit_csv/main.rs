//! Trains on a CSV file as it is published, tests the model, and saves all that `score_csv` needs.
//!
//! ```text
//! cargo run --release --features serde --example fit_csv -- examples/data/wdbc.csv --eps 0.2 --norm inf --standardise
//! ```

mod columns;
#[path = "../support/labelled/mod.rs"]
mod labelled;
mod options;
#[path = "../support/plot.rs"]
mod plot;
mod report;
mod table;
#[path = "../support/tabular/mod.rs"]
mod tabular;

use std::ops::ControlFlow;
use std::process::ExitCode;

use clap::Parser;
use indicatif::ProgressBar;
use labelled::{Attacker, describe};
use options::Options;
use robust_linear::{
    AnyModel, Calibrated, Progress, RobustAdditive, RobustCurve, RobustLinear, RobustMulticlass,
    RobustPiecewise, RobustTrees,
};
use table::{Part, Table};
use tabular::{Kind, Result, Word, in_file};

struct Job<'a> {
    options: &'a Options,
    table: Table,
    attacker: Attacker,
    training: Part,
    held_out: Part,
    test: Option<Part>,
}

impl<'a> Job<'a> {
    fn new(options: &'a Options) -> Result<Self> {
        let table = in_file(&options.file, || {
            Table::new(options.dialect.read(&options.file)?.filled_rows(), options)
        })?;
        let [training, held_out] = table.split(options.seed);
        let attacker = table.attacker(&training.x, &options.attacker)?;
        let test =
            options.test.as_ref().map(|path| in_file(path, || table.read_test_file(path, options)));
        Ok(Self { test: test.transpose()?, options, table, attacker, training, held_out })
    }

    fn run(&self) -> Result<()> {
        let Self { options, table, attacker, training, held_out, .. } = self;
        let labels: Vec<_> = table.classes.keys().cloned().collect();
        println!("{}\n\n{}\n", report::table(table), describe::attacker(attacker, &labels));
        println!(
            "Training on {} rows, and calibrating on {} others.",
            training.y.len(),
            held_out.y.len()
        );

        let spinner = ProgressBar::new_spinner();
        let shown = spinner.clone();
        let show = move |Progress { stage, rows, objective, .. }: &Progress| {
            shown.set_message(format!("{stage:?} on {rows} rows: {objective:.5}"));
            ControlFlow::Continue(())
        };
        // The builders have these setters in common, but no trait.
        macro_rules! train {
            ($model:ident, $fit:ident) => {{
                let builder =
                    $model::builder().threat(attacker.threat()).balanced(options.balanced);
                let model = builder.seed(options.seed).progress(show).$fit(
                    &training.x,
                    &training.y,
                    attacker.eps,
                );
                spinner.finish_and_clear();
                in_file(&options.file, || {
                    Ok(model.map_err(|error| table.schema.describe(error, &training.lines))?)
                })?
            }};
        }
        let model: AnyModel<f64, Word> = match table.schema.model {
            Kind::Linear => train!(RobustLinear, fit).into(),
            Kind::Additive => train!(RobustAdditive, fit).into(),
            Kind::Multiclass => train!(RobustMulticlass, fit).into(),
            Kind::Piecewise => train!(RobustPiecewise, fit).into(),
            Kind::Trees => {
                train!(RobustTrees, fit).with_column_names(report::names(&table.schema))?.into()
            }
            Kind::PairwiseTrees => train!(RobustTrees, fit_pairwise).into(),
            Kind::PairwiseLinear => train!(RobustLinear, fit_pairwise).into(),
            Kind::PairwiseAdditive => train!(RobustAdditive, fit_pairwise).into(),
        };
        self.finish(model.clone())?;
        if let AnyModel::Piecewise(model) = &model {
            let (pieces, classes) = (model.n_pieces(), model.classes().len());
            println!("\nHeld-out rows chose {pieces} pieces for the {classes} classes.");
        }
        if let AnyModel::Trees(model) = &model {
            report::print_rules(model, &table.schema);
        }
        if let AnyModel::Linear(model) = &model {
            report::print_weights(model, &table.schema, &training.x);
        }
        println!(
            "\nWrote model.json, calibrated.json, columns.json and curve.svg to {}",
            options.out.display()
        );
        Ok(())
    }

    /// Tests, calibrates and saves a model of any kind.
    fn finish(&self, model: AnyModel<f64, Word>) -> Result<()> {
        let Self { options, table: Table { schema, all, .. }, held_out, .. } = self;
        let (path, test) =
            options.test.as_ref().zip(self.test.as_ref()).unwrap_or((&options.file, held_out));
        let evaluation = model.evaluate(&test.x, &test.y, schema.eps);
        let evaluation =
            in_file(path, || Ok(evaluation.map_err(|error| schema.describe(error, &test.lines))?))?;
        let tested = if self.test.is_some() { "the test file" } else { "those others" };
        println!("Errors on {tested}:\n");
        report::print_errors(&evaluation, model.classes(), model.has_exact_certificates());
        for problem in report::neglected_classes(model.classes(), &all.y, &model.predict(&all.x)?) {
            eprintln!(
                "warning: {problem}; try --balanced, a smaller --eps or more --frozen columns"
            );
        }
        report::print_importance(&model, schema, &held_out.x)?;

        let curve = model.robust_curve(&test.x, &test.y)?;
        self.save(&Calibrated::fit(model, &held_out.x, &held_out.y)?, &curve).map_err(|error| {
            format!(
                "cannot write to {}: {error}; choose a folder with --out",
                options.out.display()
            )
            .into()
        })
    }

    fn save(
        &self,
        calibrated: &Calibrated<AnyModel<f64, Word>>,
        curve: &RobustCurve,
    ) -> Result<()> {
        let (folder, schema) = (&self.options.out, &self.table.schema);
        plot::save(&folder.join("curve.svg"), &[report::panel(curve, schema)?])?;
        if let AnyModel::Trees(model) = calibrated.model() {
            std::fs::write(folder.join("rules.txt"), report::rules(model, schema))?;
        } else if let Ok(earlier) = std::fs::read_to_string(folder.join("model.json"))
            && RobustTrees::<f64, Word>::from_json(&earlier).is_ok()
        {
            // Its rules would pass for the new model's.
            _ = std::fs::remove_file(folder.join("rules.txt"));
        }
        std::fs::write(folder.join("model.json"), calibrated.model().to_json()?)?;
        std::fs::write(folder.join("calibrated.json"), calibrated.to_json()?)?;
        Ok(std::fs::write(folder.join("columns.json"), serde_json::to_string_pretty(schema)?)?)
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
