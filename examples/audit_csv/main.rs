//! Audits a model that XGBoost or LightGBM saved, on a labelled CSV file.
//!
//! ```text
//! cargo run --release --features serde --example audit_csv -- model.txt test.csv --eps 0.1 --standardise
//! ```

#[path = "../support/booster.rs"]
mod booster;
mod cases;
mod encoding;
#[path = "../support/labelled/mod.rs"]
mod labelled;
mod options;
mod report;
mod rival;
#[path = "../support/tabular/mod.rs"]
#[allow(dead_code, unused_imports, reason = "a model from elsewhere has no schema of ours")]
mod tabular;

use std::process::ExitCode;

use cases::Cases;
use clap::Parser;
use labelled::{Attacker, Ranking, class, describe};
use ndarray::Array2;
use options::Options;
use rival::Rival;
use robust_linear::{Audit, Evaluation, RobustTrees};
use tabular::{ERRORS_LEGEND, Result, Word, in_file};

/// Their model under the attacker, with the rows to test it on.
struct Job<'a> {
    options: &'a Options,
    model: RobustTrees<f64, Word>,
    cases: Cases,
    training: Option<Cases>,
    attacker: Attacker,
    /// The label of --catch.
    wanted: Option<Word>,
}

impl<'a> Job<'a> {
    fn new(options: &'a Options) -> Result<Self> {
        // The file of rows is read by the model's names, and then names the model's classes.
        let unlabelled = booster::read(&options.model, [0, 1])?;
        let cases = in_file(&options.file, || Cases::read(&options.file, &unlabelled, options))?;
        let attacker = cases.attacker(options)?;
        let unnamed =
            (0..cases.places.len()).filter(|&column| unlabelled.categories(column) == Some(&[]));
        let unnamed =
            describe::list(unnamed.map(|column| attacker.rules[column].name.clone()), ", ");
        if !unnamed.is_empty() {
            eprintln!(
                "warning: no names are known for the categories of {unnamed}, so their cells are taken for codes; for a data frame's category, those are its .cat.codes and not its values"
            );
        }
        let mut model = booster::read(&options.model, cases.labels.clone())?;
        model = model
            .with_intercept(model.intercept() - options.cut)
            .map_err(|_| "--cut must be finite")?;
        for (column, own) in cases.encodings.iter().enumerate() {
            if own.is_category() && model.categories(column).is_none() {
                model = model.with_categories(column, [""; 0])?;
            }
        }
        model = options.limit_search(model.with_threat(cases.threat(&attacker))?);
        for (label, &budget) in &attacker.budgets {
            model = model.with_class_budget(label.clone(), budget)?;
        }
        let training = options
            .train
            .as_ref()
            .map(|path| in_file(path, || cases.read_alike(path, &model, options)));
        let wanted = options.catch.as_ref().map(|label| class(&cases.labels, "--catch", label));
        let wanted = wanted.transpose()?.map(|class| cases.labels[class].clone());
        if let (Some(label), Some(_)) = (&wanted, options.false_positive_rate) {
            attacker.check_attacks(label, "--catch")?;
        }
        Ok(Self { options, training: training.transpose()?, model, cases, attacker, wanted })
    }

    /// Tests a `model` on `x`, whose columns are those that the `attacker` spans.
    fn audit(
        &self,
        model: &RobustTrees<f64, Word>,
        x: &Array2<f64>,
        attacker: &Attacker,
    ) -> Result<Audit<f64>> {
        let audit = model.audit(x, &self.cases.y, attacker.eps);
        in_file(&self.options.file, || {
            Ok(audit.map_err(|error| self.cases.describe(error, attacker))?)
        })
    }

    fn print_ranking(&self, model: &RobustTrees<f64, Word>, x: &Array2<f64>) -> Result<()> {
        if let Some(label) = &self.wanted {
            let model = model.with_positive_class(label.clone())?;
            let ranking = Ranking::new(&model, x, &self.cases.y, self.attacker.eps)?;
            println!("\n{}", ranking.table(self.options.false_positive_rate, "--catch"));
        }
        Ok(())
    }

    fn run(&self) -> Result<()> {
        let Self { options, model, cases, attacker, .. } = self;
        println!("{}\n\n{}\n", report::table(cases, options.cut), describe::attacker(attacker));
        report::undeclared_whole_columns(cases, attacker)
            .inspect(|advice| eprintln!("note: {advice}"));
        let Audit { findings, evaluation: theirs, .. } = self.audit(model, &cases.x, attacker)?;
        println!("Errors of {}:\n\n{theirs}\n\n{ERRORS_LEGEND}", options.model.display());
        if theirs.by_class().iter().map(|counts| counts.clean_error()).sum::<f64>() > 1.0 {
            eprintln!(
                "warning: the model does worse than chance; try --positive {:?}",
                cases.labels[0]
            );
        }

        self.print_ranking(model, &cases.x)?;
        if options.directions {
            println!("\n{}", report::directions(model, attacker));
        }
        println!("\n{}", report::attacks(&findings, attacker));
        print!("{}", report::evasions(model, cases, &findings, attacker, options.evasions)?);
        // Errors at a rate's threshold would be no fair match for theirs.
        if let Some(ours) = self.rival()?.filter(|_| options.false_positive_rate.is_none()) {
            println!("\n{}", report::comparison(&theirs, &ours));
        }
        Ok(())
    }

    /// The errors of our own model, if there is a file to train it on.
    fn rival(&self) -> Result<Option<Evaluation>> {
        let Self { options, cases, training, attacker, .. } = self;
        let Some((path, training)) = options.train.as_ref().zip(training.as_ref()) else {
            return Ok(None);
        };
        println!("\nTraining our rules against the same attacker, on {} rows.", training.y.len());
        let positive = self.wanted.as_ref().unwrap_or(&cases.labels[1]);
        let rival = in_file(path, || Rival::train(training, attacker, positive, options))?;
        let x = rival.levels.spread(&cases.x)?;
        let evaluation = self.audit(&rival.model, &x, &rival.attacker)?.evaluation;
        println!("\nErrors of our rules:\n\n{evaluation}");
        self.print_ranking(&rival.model, &x)?;
        Ok(Some(evaluation))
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
