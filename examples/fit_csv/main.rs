//! Trains on a CSV file as it is published, tests the model, and saves all that `score_csv` needs.
//!
//! ```text
//! cargo run --release --features serde --example fit_csv -- examples/data/wdbc.csv --eps 0.2 --norm inf --standardise
//! ```

mod aim;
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

use aim::Aim;
use clap::Parser;
use indicatif::ProgressBar;
use labelled::{Attacker, Ranking, describe};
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
    aim: Aim,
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
        let aim = Aim::new(&table, &options.aim)?;
        let [training, held_out] = table.split(options.seed);
        let attacker = table.attacker(&training.x, &options.attacker)?;
        if options.aim.false_positive_rate.is_some() {
            attacker.check_attacks(&aim.labels[1], "--positive")?;
        }
        let test =
            options.test.as_ref().map(|path| in_file(path, || table.read_test_file(path, options)));
        Ok(Self { test: test.transpose()?, options, table, aim, attacker, training, held_out })
    }

    fn run(&self) -> Result<()> {
        let Self { options, table, aim, attacker, training, held_out, .. } = self;
        println!("{}\n{}", report::table(table), aim.describe(&options.aim));
        println!("{}\n", describe::attacker(attacker));
        println!(
            "Training on {} rows, and calibrating on {} others.",
            training.y.len(),
            held_out.y.len()
        );

        if let Some(rate) = options.aim.false_positive_rate {
            let count = training.y.iter().filter(|&label| *label == aim.labels[0]).count();
            if rate * (count as f64) < 1.0 {
                eprintln!(
                    "warning: {count} training rows of {:?} are too few for that rate; up to about 1 in {count} may be flagged",
                    aim.labels[0]
                );
            }
        }

        if options.aim.confidence.is_some() && options.test.is_none() {
            eprintln!(
                "warning: the rows that set the threshold also test it, which flatters it; pass --test"
            );
        }

        let spinner = ProgressBar::new_spinner();
        let shown = spinner.clone();
        let show = move |Progress { stage, rows, objective, .. }: &Progress| {
            shown.set_message(format!("{stage:?} on {rows} rows: {objective:.5}"));
            ControlFlow::Continue(())
        };
        let model = self.train(show);
        spinner.finish_and_clear();
        let model = in_file(&options.file, || {
            Ok(model.map_err(|error| table.schema.describe(error, &training.lines))?)
        })?;
        let model = match options.aim.false_positive_rate.zip(options.aim.confidence) {
            Some((rate, confidence)) => {
                with_bound(model, held_out, rate, confidence).map_err(|error| {
                    format!(
                        "--confidence, on the held-out rows: {}",
                        table.schema.describe(error, &held_out.lines)
                    )
                })?
            }
            None => model,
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
        println!("\nWrote the model and its plots to {}", options.out.display());
        Ok(())
    }

    fn train(
        &self,
        show: impl Fn(&Progress) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> robust_linear::Result<AnyModel<f64, Word>> {
        let Self { options, table, aim, attacker, training: Part { x, y, .. }, .. } = self;
        // The builders have these setters in common, but no trait.
        macro_rules! builder {
            ($model:ident) => {{
                let mut builder = $model::builder().threat(attacker.threat()).balanced(options.aim.balanced);
                if let [_, positive] = &aim.labels[..] {
                    builder = builder.positive_class(positive.clone());
                }
                for (label, &budget) in &attacker.budgets {
                    builder = builder.class_budget(label.clone(), budget);
                }
                for (label, &cost) in &aim.costs {
                    builder = builder.class_weight(label.clone(), cost);
                }
                builder.seed(options.seed).progress(show)
            }};
            ($model:ident with rate) => {
                match (builder!($model), options.aim.false_positive_rate) {
                    (builder, Some(rate)) => builder.false_positive_rate(rate),
                    (builder, None) => builder,
                }
            };
            ($model:ident with rate and directions) => {
                builder!($model with rate)
                    .increasing(aim.monotone_columns(true))
                    .decreasing(aim.monotone_columns(false))
            };
        }
        let eps = attacker.eps;
        Ok(match table.schema.model {
            Kind::Linear => builder!(RobustLinear with rate and directions).fit(x, y, eps)?.into(),
            Kind::Additive => {
                builder!(RobustAdditive with rate and directions).fit(x, y, eps)?.into()
            }
            Kind::Trees => {
                let model = builder!(RobustTrees with rate and directions).fit(x, y, eps)?;
                model.with_column_names(report::names(&table.schema))?.into()
            }
            Kind::Piecewise => builder!(RobustPiecewise with rate).fit(x, y, eps)?.into(),
            Kind::Multiclass => builder!(RobustMulticlass).fit(x, y, eps)?.into(),
            Kind::PairwiseLinear => builder!(RobustLinear).fit_pairwise(x, y, eps)?.into(),
            Kind::PairwiseAdditive => builder!(RobustAdditive).fit_pairwise(x, y, eps)?.into(),
            Kind::PairwiseTrees => builder!(RobustTrees).fit_pairwise(x, y, eps)?.into(),
        })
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
        let remedy = match (model.classes().len(), options.aim.false_positive_rate) {
            (_, Some(_)) => "another --false-positive-rate",
            (2, None) => "--false-positive-rate, --class-cost",
            _ => "--balanced, --class-cost",
        };
        for problem in report::neglected_classes(model.classes(), &all.y, &model.predict(&all.x)?) {
            eprintln!("warning: {problem}; try {remedy}, a smaller --eps or more --frozen columns");
        }
        let has_both =
            matches!(evaluation.by_class(), [first, second] if first.rows().min(second.rows()) > 0);
        let ranking =
            has_both.then(|| Ranking::new(&model, &test.x, &test.y, schema.eps)).transpose()?;
        if let Some(ranking) = &ranking {
            println!("{}\n", ranking.table(options.aim.false_positive_rate, "--positive"));
        }
        report::print_importance(&model, schema, &held_out.x)?;

        let curve = model.robust_curve(&test.x, &test.y)?;
        self.save(&Calibrated::fit(model, &held_out.x, &held_out.y)?, &curve, ranking.as_ref())
            .map_err(|error| {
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
        ranking: Option<&Ranking>,
    ) -> Result<()> {
        let (folder, schema) = (&self.options.out, &self.table.schema);
        plot::save(&folder.join("curve.svg"), &[report::panel(curve, schema)?])?;
        match ranking {
            Some(ranking) => plot::save(&folder.join("roc.svg"), &report::roc_panels(ranking)?)?,
            // An earlier model's would pass for this one's.
            None if folder.join("model.json").exists() => {
                _ = std::fs::remove_file(folder.join("roc.svg"))
            }
            None => {}
        }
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

/// The same model, with a threshold that keeps to the `rate` with that `confidence`.
fn with_bound(
    model: AnyModel<f64, Word>,
    Part { x, y, .. }: &Part,
    rate: f64,
    confidence: f64,
) -> robust_linear::Result<AnyModel<f64, Word>> {
    Ok(match model {
        AnyModel::Linear(model) => model.with_false_positive_bound(x, y, rate, confidence)?.into(),
        AnyModel::Additive(model) => {
            model.with_false_positive_bound(x, y, rate, confidence)?.into()
        }
        AnyModel::Trees(model) => model.with_false_positive_bound(x, y, rate, confidence)?.into(),
        AnyModel::Piecewise(model) => {
            model.with_false_positive_bound(x, y, rate, confidence)?.into()
        }
        // No other kind takes a rate.
        model => model,
    })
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
