//! Limits on a model's results, which turn a run into a release check.

use robust_linear::Evaluation;
use robust_linear::pipeline::Word;
use serde_json::json;

use super::metrics::certified_recall;
use super::report::{Report, percent, rounded};
use super::roc::RocAnalysis;
use crate::tabular::{MissedLimit, Result};

/// Command-line options for the worst results that are acceptable.
#[derive(clap::Args)]
#[command(
    next_help_heading = "Limits (exit status 3 if one is missed, and 1 or 2 if the run fails)"
)]
pub struct LimitOptions {
    /// The greatest robust error allowed on the test set, such as 0.05.
    #[arg(long, value_name = "FRACTION", value_parser = parse_limit)]
    pub max_robust_error: Option<f64>,
    /// The least certified recall allowed on the test set, such as 0.9. It is measured at
    /// --false-positive-rate if that is given, and otherwise at the model's own threshold.
    #[arg(long, value_name = "FRACTION", value_parser = parse_limit)]
    pub min_certified_recall: Option<f64>,
}

/// Which certified recall `--min-certified-recall` applies to.
pub enum LimitedRecall<'a> {
    /// That of the positive class, at this false-positive rate. There is no ROC curve if the test
    /// set lacks a class.
    AtRate(Option<&'a RocAnalysis>, f64),
    /// That of this label, at the model's own threshold.
    Of(&'a Word),
    /// The lowest of any class.
    Lowest,
}

impl LimitOptions {
    /// Compares the results with the limits, and adds the outcome to `report`. `labels` names the
    /// classes of `evaluation`. Returns the error with which the run should end, if any.
    pub fn check(
        &self,
        report: &mut Report,
        (evaluation, labels): (&Evaluation, &[Word]),
        recall: LimitedRecall<'_>,
    ) -> Result<Option<MissedLimit>> {
        // Each check is the flag's name, what is measured, its value, the limit and whether it is met.
        let mut checks = Vec::new();
        if let Some(limit) = self.max_robust_error {
            let error = evaluation.overall().robust_error();
            checks.push((
                "max_robust_error",
                "the robust error".into(),
                error,
                limit,
                error <= limit,
            ));
        }
        if let Some(limit) = self.min_certified_recall {
            let (measure, recall) = recall.measure(evaluation, labels)?;
            checks.push(("min_certified_recall", measure, recall, limit, recall >= limit));
        }
        let (mut entries, mut misses) = (Vec::new(), Vec::new());
        if !checks.is_empty() {
            report.section("Limits");
            report.summary_heading("Limits");
        }
        for (name, measure, value, limit, is_met) in checks {
            let text =
                format!("{measure} is {}, and the limit is {}", percent(value), percent(limit));
            let outcome = if is_met { "Met" } else { "Missed" };
            report.text(&format!("{outcome}: {text}."));
            report.summarise(outcome, &text);
            entries.push(json!({ "name": name, "measure": measure, "value": value, "limit": limit, "passed": is_met }));
            misses.extend((!is_met).then_some(text));
        }
        report.record(json!({ "limits": entries, "passed": misses.is_empty() }));
        Ok((!misses.is_empty()).then(|| MissedLimit(misses.join("; "))))
    }
}

impl LimitedRecall<'_> {
    /// Returns a description of this recall, and its value.
    fn measure(&self, evaluation: &Evaluation, labels: &[Word]) -> Result<(String, f64)> {
        let no_rows = "--min-certified-recall: the test set has no rows of a class that it needs";
        if let Self::AtRate(roc, rate) = *self {
            let roc = roc.ok_or(no_rows)?;
            let (positive, rate_percent) = (&roc.labels[1], rounded(100.0 * rate));
            let measure = format!(
                "the certified recall of {positive:?} at a {rate_percent}% false-positive rate"
            );
            return Ok((measure, roc.recalls_at(rate)?[1]));
        }
        let is_limited = |label: &Word| !matches!(self, Self::Of(only) if *only != label);
        let classes = labels.iter().zip(evaluation.by_class());
        let classes = classes.filter(|(label, counts)| counts.rows() > 0 && is_limited(label));
        let recalls = classes.map(|(label, &counts)| (label, certified_recall(counts)));
        let (label, recall) = recalls.min_by(|a, b| a.1.total_cmp(&b.1)).ok_or(no_rows)?;
        Ok((format!("the certified recall of {label:?}"), recall))
    }
}

fn parse_limit(text: &str) -> std::result::Result<f64, &'static str> {
    let fraction = text.parse().ok().filter(|fraction| (0.0..=1.0).contains(fraction));
    fraction.ok_or("expected a fraction from 0 to 1, where 90% is 0.9")
}
