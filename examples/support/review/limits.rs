//! Limits on a model's results, which turn a run into a release check.

use robust_linear::pipeline::Word;
use robust_linear::{ErrorCounts, Evaluation};
use serde_json::json;

use super::metrics::certified_recall;
use super::report::{Report, percent, rounded};
use super::roc::RocAnalysis;
use crate::labelled::Attacker;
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
#[derive(Clone, Copy)]
pub enum LimitedRecall<'a> {
    /// That of the positive class, at this false-positive rate. There is no ROC curve if the test
    /// set lacks a class.
    AtRate(Option<&'a RocAnalysis>, f64),
    /// That of this label, at the model's own threshold.
    Of(&'a Word),
    /// The lowest of any class.
    Lowest,
}

/// The results to which the limits apply.
#[derive(Clone, Copy)]
pub struct LimitedResults<'a> {
    pub evaluation: &'a Evaluation,
    /// The label of each class of `evaluation`.
    pub labels: &'a [Word],
    pub attacker: &'a Attacker,
    /// The label that an attacked row must pass as, if the attacks are targeted.
    pub target: Option<&'a Word>,
    pub recall: LimitedRecall<'a>,
}

impl LimitOptions {
    /// Compares the `results` with the limits, and adds the outcome to `report`. Returns the error
    /// with which the run should end, if any.
    pub fn check(
        &self,
        report: &mut Report,
        results: LimitedResults<'_>,
    ) -> Result<Option<MissedLimit>> {
        let attacks = results
            .target
            .map_or(String::new(), |target| format!(" against attacks that pass as {target:?}"));
        // Each check is the flag's name, what is measured, its value, the limit and whether it is met.
        let mut checks = Vec::new();
        if let Some(limit) = self.max_robust_error {
            let error = results.evaluation.overall().robust_error();
            let measure = format!("the robust error{attacks}");
            checks.push(("max_robust_error", measure, error, limit, error <= limit));
        }
        if let Some(limit) = self.min_certified_recall {
            let (measure, recall) = results.measure_recall()?;
            checks.push((
                "min_certified_recall",
                measure + &attacks,
                recall,
                limit,
                recall >= limit,
            ));
            results.recall_warnings(recall, limit).iter().for_each(|warning| report.warn(warning));
        }
        if !checks.is_empty() && results.attacker.columns.iter().all(|(_, spec)| spec.frozen) {
            report.warn("every column of the model is frozen, so the limits involve no attack");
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

impl LimitedResults<'_> {
    /// Returns a description of the limited recall, and its value.
    fn measure_recall(&self) -> Result<(String, f64)> {
        let no_rows = "--min-certified-recall: the test set has no rows of a class that it needs";
        if let LimitedRecall::AtRate(roc, rate) = self.recall {
            let roc = roc.ok_or(no_rows)?;
            let (positive, rate_percent) = (&roc.labels[1], rounded(100.0 * rate));
            let measure = format!(
                "the certified recall of {positive:?} at a {rate_percent}% false-positive rate"
            );
            return Ok((measure, roc.recalls_at(rate)?[1]));
        }
        let classes = self.limited_classes().filter(|(_, counts)| counts.rows() > 0);
        let recalls = classes.map(|(label, counts)| (label, certified_recall(counts)));
        let (label, recall) = recalls.min_by(|a, b| a.1.total_cmp(&b.1)).ok_or(no_rows)?;
        Ok((format!("the certified recall of {label:?}"), recall))
    }

    /// The ways in which the `limit` on the measured `recall` proves less than a user may expect.
    fn recall_warnings(&self, recall: f64, limit: f64) -> Vec<String> {
        let warning = |(label, counts): (&Word, ErrorCounts)| {
            if counts.rows() == 0 {
                Some(format!("the test set has no rows of {label:?}, so its recall is not checked"))
            } else if self.attacker.budgets.get(label) == Some(&0.0) {
                Some(format!(
                    "rows of {label:?} have a budget of 0, so the limit on their recall involves no attack"
                ))
            } else if recall >= limit && certified_recall(counts) < limit {
                Some(format!(
                    "at the model's own threshold, the certified recall of {label:?} is only {}; the limit is met at the threshold that --false-positive-rate chooses",
                    percent(certified_recall(counts))
                ))
            } else {
                None
            }
        };
        self.limited_classes().filter_map(warning).collect()
    }

    /// The classes whose recall is limited, with their results at the model's own threshold.
    fn limited_classes(&self) -> impl Iterator<Item = (&Word, ErrorCounts)> {
        let classes = self.labels.iter().zip(self.evaluation.by_class().iter().copied());
        classes.filter(|&(label, _)| match self.recall {
            LimitedRecall::AtRate(roc, _) => roc.is_some_and(|roc| roc.labels[1] == *label),
            LimitedRecall::Of(only) => only == label,
            LimitedRecall::Lowest => self.target != Some(label),
        })
    }
}

fn parse_limit(text: &str) -> std::result::Result<f64, &'static str> {
    let fraction = text.parse().ok().filter(|fraction| (0.0..=1.0).contains(fraction));
    fraction.ok_or("expected a fraction from 0 to 1, where 90% is 0.9")
}
