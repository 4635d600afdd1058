//! The baseline that decides whether robust training is worth adopting: a model that uses only the
//! frozen columns. No attack can change its predictions, so its robust error is its clean error.
//!
//! `Word` is the type of class labels that are read as text.

use std::collections::BTreeMap;

use robust_linear::pipeline::{Schema, SparseRows, Word};
use robust_linear::{AnyBuilder, AnyModel, ErrorCounts, Evaluation, Fit};
use serde_json::json;

use crate::labelled::{Attacker, Dataset, groups};
use crate::review::{ModelResults, Report, RocAnalysis, evaluation_to_json, percent, rounded};
use crate::tabular::{Result, progress};
use crate::{FitJob, train};

/// A difference is clear if it exceeds this many standard errors.
const STANDARD_ERRORS: f64 = 2.0;

/// The robust model and the baseline, compared on the measure that they were trained for.
struct Comparison {
    measure: String,
    /// The measure for the robust model, and for the baseline.
    values: [f64; 2],
    /// By how much the robust model is better.
    advantage: f64,
    standard_error: f64,
}

impl FitJob<'_> {
    /// Trains the baseline, and compares it with the robust `model` and its `results` on `test`. Does
    /// nothing unless some columns are frozen and others are attacked.
    pub fn compare_with_baseline(
        &self,
        report: &mut Report,
        (model, results): (&AnyModel<f64, Word>, &ModelResults),
        test: &Dataset,
    ) -> Result<()> {
        let Self { options, attacker, .. } = self;
        let n_frozen = attacker.columns.iter().filter(|(_, spec)| spec.frozen).count();
        if options.no_baseline
            || attacker.eps == 0.0
            || [0, attacker.columns.len()].contains(&n_frozen)
        {
            return Ok(());
        }
        progress::step("training a baseline on the frozen columns (--no-baseline skips it)");
        let indices = frozen_indices(&self.data.schema, attacker)?;
        let baseline = self.train_baseline(&indices)?;

        progress::step("comparing the model with the baseline");
        let frozen_test = keep_columns(test, &indices);
        let evaluation = baseline.evaluate(&frozen_test.x, &frozen_test.y, 0.0)?;
        let roc = results
            .roc
            .as_ref()
            .map(|_| RocAnalysis::without_attack(&baseline, &frozen_test, attacker))
            .transpose()?;
        let rate = options.objective.false_positive_rate;
        let comparison = match (rate, results.roc.as_ref().zip(roc.as_ref())) {
            (Some(rate), Some(curves)) => {
                compare_recalls(curves.into(), rate, evaluation.positive().rows())?
            }
            _ => {
                let predictions = baseline.predict(&frozen_test.x)?;
                let missed = Vec::from_iter(
                    (0..test.y.len()).filter(|&row| predictions[row] != test.y[row]),
                );
                self.compare_errors(
                    model,
                    [&results.errors.all, &evaluation],
                    &test.select(&missed),
                )?
            }
        };

        report.section("Baseline on the frozen columns");
        report.text(&format!(
            "The simplest defence is to drop every column that the attacker can change. The baseline has the same --model and objective, and uses only the frozen columns ({n_frozen} of {}):",
            attacker.columns.len()
        ));
        let robust = ("robust model", &results.errors.all, results.roc.as_ref());
        show_table(report, [robust, ("baseline", &evaluation, roc.as_ref())], rate)?;
        let (verdict, sentence) = comparison.verdict();
        report.text(&sentence);
        report.summarise("Frozen columns alone", &sentence);
        let mut figures = evaluation_to_json(&evaluation, baseline.classes());
        figures["verdict"] = verdict.into();
        if let Some(roc) = roc {
            figures["roc"] = roc.to_json(rate)?;
        }
        report.record(json!({ "baseline": figures }));
        Ok(())
    }

    /// Trains on the encoded columns that have an entry in `indices`, with no attacker.
    fn train_baseline(&self, indices: &[Option<usize>]) -> Result<AnyModel<f64, Word>> {
        let Self { options, objective, training, .. } = self;
        let groups = groups::from_group_column(&[training], self.data.schema.spelling());
        let fit_options = train::shared_options(objective, options, |column| indices[column]);
        let fit_options = fit_options.groups(groups);
        let Dataset { x, y, .. } = keep_columns(training, indices);
        Ok(match train::model_kind(options.model, objective.labels.len()) {
            Some(kind) => AnyBuilder::of_kind(kind).options(&fit_options).fit(&x, &y, 0.0)?,
            None => AnyModel::builder().options(&fit_options).choose(&x, &y, 0.0)?.model,
        })
    }

    /// Compares the `evaluations` of the robust `model` and of the baseline by a paired test, with
    /// the class weights of training. `missed` has the rows that the baseline gets wrong.
    fn compare_errors(
        &self,
        model: &AnyModel<f64, Word>,
        evaluations: [&Evaluation; 2],
        missed: &Dataset,
    ) -> Result<Comparison> {
        let on_missed = (!missed.y.is_empty())
            .then(|| model.evaluate(&missed.x, &missed.y, self.attacker.eps))
            .transpose()?;
        let n_errors = |counts: ErrorCounts| counts.robust_error() * counts.rows() as f64;
        let (is_balanced, costs) = (self.options.objective.balanced, &self.objective.costs);
        let (mut total_weight, mut errors, mut variance) = (0.0, [0.0; 2], 0.0);
        for (class, label) in model.classes().iter().enumerate() {
            let counts = evaluations.map(|evaluation| evaluation.by_class()[class]);
            let n_rows = counts[0].rows() as f64;
            let weight =
                costs.get(label).unwrap_or(&1.0) / if is_balanced { n_rows.max(1.0) } else { 1.0 };
            let [robust, baseline] = counts.map(n_errors);
            let both =
                on_missed.as_ref().map_or(0.0, |evaluation| n_errors(evaluation.by_class()[class]));
            total_weight += weight * n_rows;
            errors = [errors[0] + weight * robust, errors[1] + weight * baseline];
            // Only the rows that exactly one of the models gets wrong add to the variance.
            variance += weight * weight * (robust + baseline - 2.0 * both).max(0.0);
        }
        let values = errors.map(|error| error / total_weight);
        let weighting = if is_balanced || !costs.is_empty() { "class-weighted " } else { "" };
        Ok(Comparison {
            measure: format!("{weighting}robust error"),
            values,
            advantage: values[1] - values[0],
            standard_error: variance.sqrt() / total_weight,
        })
    }
}

/// Compares the certified recalls of the robust model and of the baseline, as two proportions of
/// `n_positive` rows.
fn compare_recalls(curves: [&RocAnalysis; 2], rate: f64, n_positive: usize) -> Result<Comparison> {
    let values = [curves[0].recalls_at(rate)?[1], curves[1].recalls_at(rate)?[1]];
    let variance: f64 =
        values.iter().map(|recall| recall * (1.0 - recall) / n_positive as f64).sum();
    let measure = format!("certified recall at a {}% false-positive rate", rounded(100.0 * rate));
    Ok(Comparison {
        measure,
        values,
        advantage: values[0] - values[1],
        standard_error: variance.sqrt(),
    })
}

impl Comparison {
    /// Returns the verdict as a word for programs, and as a sentence.
    fn verdict(&self) -> (&'static str, String) {
        let [robust, baseline] = self.values.map(percent);
        let figures = format!(
            "the {} is {robust} for the robust model, and {baseline} for the baseline",
            self.measure
        );
        if self.advantage > STANDARD_ERRORS * self.standard_error {
            (
                "robust_model_better",
                format!(
                    "The robust model is better than a model of the frozen columns alone: {figures}."
                ),
            )
        } else if self.advantage > 0.0 {
            (
                "no_clear_difference",
                format!(
                    "A model of the frozen columns alone is as good, as far as this test set can tell: {figures}. That difference is within sampling noise."
                ),
            )
        } else {
            (
                "baseline_as_good",
                format!(
                    "A model of the frozen columns alone is at least as good: {figures}. Consider leaving out the attacked columns with --ignore."
                ),
            )
        }
    }
}

/// Adds a row for each of the `models`: its name, its errors, and its certified recalls if it has two
/// classes.
fn show_table(
    report: &mut Report,
    models: [(&str, &Evaluation, Option<&RocAnalysis>); 2],
    target_rate: Option<f64>,
) -> Result<()> {
    let rates = models[0].2.map(|roc| roc.rates(target_rate)).unwrap_or_default();
    let titles = Vec::from_iter(
        rates.iter().map(|rate| format!("certified recall at {}% FPR", rounded(100.0 * rate))),
    );
    let heading =
        ["", "clean error", "robust error"].into_iter().chain(titles.iter().map(String::as_str));
    let mut rows = Vec::new();
    for (name, evaluation, roc) in models {
        let mut figures =
            vec![evaluation.overall().clean_error(), evaluation.overall().robust_error()];
        for &rate in &rates {
            figures.extend(
                roc.map(|roc| roc.recalls_at(rate)).transpose()?.map(|[_, certified]| certified),
            );
        }
        rows.push([name.into()].into_iter().chain(figures.into_iter().map(percent)).collect());
    }
    report.table(&Vec::from_iter(heading), rows);
    Ok(())
}

/// For each encoded column, its index among the frozen ones, or `None` if it encodes a column that
/// the attacker can change.
fn frozen_indices(schema: &Schema, attacker: &Attacker) -> Result<Vec<Option<usize>>> {
    let groups = schema.groups();
    let group_starts = BTreeMap::from_iter(groups.iter().map(|(name, span)| (name, span.start)));
    let mut indices = vec![None; groups.last().map_or(0, |(_, span)| span.end)];
    // A column's encoding ends where the next column's starts.
    let mut end = indices.len();
    for (name, spec) in attacker.columns.iter().rev() {
        let start =
            group_starts.get(name).map_or_else(|| schema.position(name), |&start| Ok(start))?;
        indices[start..end].fill(spec.frozen.then_some(0));
        end = start;
    }
    indices.iter_mut().flatten().enumerate().for_each(|(position, index)| *index = position);
    Ok(indices)
}

/// Returns `dataset` with only the encoded columns that have an entry in `indices`.
fn keep_columns(dataset: &Dataset, indices: &[Option<usize>]) -> Dataset {
    let kept =
        |row| dataset.x.row(row).filter_map(|(column, value)| Some((indices[column]?, value)));
    let mut kept_dataset = dataset.select(&Vec::from_iter(0..dataset.y.len()));
    kept_dataset.x =
        SparseRows::new(indices.iter().flatten().count(), (0..dataset.y.len()).map(kept));
    kept_dataset
}
