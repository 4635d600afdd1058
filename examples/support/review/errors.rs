//! The report's table of errors on the test set, with confidence bounds. The clean error is
//! measured without attack. The robust error also counts every row that is not proven safe from
//! attack.
//!
//! `Word` is the type of class labels that are read as text.

use robust_linear::pipeline::{Schema, Word};
use robust_linear::{ErrorCounts, Evaluation};

use super::report::{Report, percent};
use crate::labelled::{Dataset, groups};
use crate::tabular::{Result, design_effect, progress};

/// The label of the summary row that gives the overall error.
const OVERALL: &str = "Error over all classes";
/// The report also gives the robust error at this multiple of ε, because ε is rarely known exactly.
const STRONGER_ATTACK: f64 = 1.1;

/// A model's clean and robust errors on the test set.
pub struct TestErrors {
    /// The errors on all test rows.
    pub all: Evaluation,
    /// The errors on the test rows not seen in training, or `None` if there are no such rows. Only
    /// these errors give a valid confidence bound for new data.
    pub unseen: Option<Evaluation>,
    /// The robust error on the unseen rows at [`STRONGER_ATTACK`] times ε. `None` if there are no
    /// such rows, or ε is 0.
    pub error_above_eps: Option<f64>,
}

impl TestErrors {
    /// Builds the errors from `all`, the model's evaluation at `eps` on all of `test`. `evaluate`
    /// gives its evaluation on other rows or at another ε.
    ///
    /// `unseen_rows` are the indices of the test rows not seen in training. The confidence bounds on
    /// those rows are widened, because rows that share a `--group` value are correlated.
    pub fn new(
        (evaluate, eps): (impl Fn(&Dataset, f64) -> Result<Evaluation>, f64),
        all: Evaluation,
        (test, schema): (&Dataset, &Schema),
        unseen_rows: &[usize],
    ) -> Result<Self> {
        if unseen_rows.is_empty() {
            return Ok(Self { all, unseen: None, error_above_eps: None });
        }
        let unseen_set = test.select(unseen_rows);
        let evaluation = match unseen_rows.len() == test.y.len() {
            true => all.clone(),
            false => evaluate(&unseen_set, eps)?,
        };
        let rows_per_independent_sample =
            design_effect(&groups::from_group_column(&[&unseen_set], schema.spelling()));
        let unseen = Some(evaluation.with_design_effect(rows_per_independent_sample)?);
        let larger_eps = (STRONGER_ATTACK * eps).min(f64::MAX);
        progress::step(format!("verifying the test rows at {STRONGER_ATTACK}ε"));
        let above_eps = (eps > 0.0).then(|| evaluate(&unseen_set, larger_eps)).transpose()?;
        let error_above_eps = above_eps.map(|evaluation| evaluation.overall().robust_error());
        Ok(Self { all, unseen, error_above_eps })
    }
}

impl Report {
    /// Adds the table of errors, and the summary's entries on them. `labels` names the classes.
    /// With two classes, the summary gives the recall of `labels[recall_class]`.
    pub fn errors(
        &mut self,
        TestErrors { all, unseen, error_above_eps }: &TestErrors,
        labels: &[Word],
        recall_class: usize,
    ) {
        let heading =
            ["class", "rows", "clean error", "robust error", "95% upper bound on robust error"];
        let n_unseen = unseen.as_ref().map_or(0, |evaluation| evaluation.overall().rows());
        let has_seen_rows = n_unseen < all.overall().rows();
        if has_seen_rows {
            // Leave out the fifth column, because the bound is not valid for rows seen in training.
            self.print("");
            self.table(&heading[..4], table_rows(all, labels, 4));
            self.print("");
            self.text(&match n_unseen {
                0 => "All of these rows were seen in training, so they say nothing about new data."
                    .into(),
                _ => format!("Errors on the {n_unseen} test rows not seen in training. The bounds apply to new rows that do not repeat a training row either:"),
            });
        }
        let Some(evaluation) = unseen else {
            return self
                .summarise(OVERALL, "Unknown, because every test row was seen in training.");
        };
        self.table_with_terminal_text(
            &format!("\n{evaluation}\n"),
            &heading,
            table_rows(evaluation, labels, 5),
        );

        let overall = evaluation.overall();
        let sizes = evaluation.by_class().iter().map(|counts| counts.rows());
        let baseline = sizes.zip(labels).max().map(|(size, label)| {
            let error = percent(1.0 - size as f64 / overall.rows() as f64);
            format!("For comparison, always predicting {label:?} has an error of {error}.")
        });
        baseline.iter().for_each(|baseline| self.text(baseline));

        let stronger_attack = error_above_eps.map(|error| {
            format!("Against a slightly stronger attacker, at {STRONGER_ATTACK}ε, the robust error is {}.", percent(error))
        });
        stronger_attack.iter().for_each(|sentence| self.text(sentence));

        let [clean, robust, bound] = error_cells(overall);
        let which_rows = match has_seen_rows {
            true => format!("the {n_unseen} test rows not seen in training"),
            false => format!("all {n_unseen} test rows"),
        };
        let mut summary = format!(
            "On {which_rows}, the clean error is {clean} and the robust error is {robust}. With 95% confidence, the robust error on new rows from the same distribution is at most {bound}."
        );
        for sentence in stronger_attack.iter().chain(&baseline) {
            summary += &format!(" {sentence}");
        }
        if overall.undecided() > 0 {
            summary += &format!(
                " {} undecided rows, for which verification found neither an attack nor a proof, count as robust errors.",
                overall.undecided()
            );
        }
        if let counts @ [first, second] = evaluation.by_class()
            && first.rows().min(second.rows()) > 0
        {
            let (positive, negative) = (counts[recall_class], counts[1 - recall_class]);
            let [recall, certified] =
                [positive.clean_error(), positive.robust_error()].map(|error| percent(1.0 - error));
            let recall_summary = format!(
                "Certified recall of {:?} is {certified} ({recall} without attack), at a false-positive rate of {}, on {which_rows}.",
                labels[recall_class],
                percent(negative.clean_error()),
            );
            self.summarise("Recall at the model's threshold", &recall_summary);
        }
        // The overall error comes after the recall, because it hides the errors on a rare class.
        self.summarise(OVERALL, &summary);
    }
}

/// Formats the clean error, the robust error and the 95% upper bound on the robust error.
fn error_cells(counts: ErrorCounts) -> [String; 3] {
    let bound = counts.robust_error_bound(0.95).unwrap_or(1.0);
    [counts.clean_error(), counts.robust_error(), bound]
        .map(|rate| if counts.rows() == 0 { "-".into() } else { percent(rate) })
}

/// Returns a table row for each class and one for the total, each cut to its first `n_cells` cells.
fn table_rows(evaluation: &Evaluation, labels: &[Word], n_cells: usize) -> Vec<Vec<String>> {
    let classes =
        labels.iter().map(|label| format!("{label:?}")).zip(evaluation.by_class().to_vec());
    let row = |(name, counts): (String, ErrorCounts)| {
        [name, counts.rows().to_string()]
            .into_iter()
            .chain(error_cells(counts))
            .take(n_cells)
            .collect()
    };
    classes.chain([("all".into(), evaluation.overall())]).map(row).collect()
}
