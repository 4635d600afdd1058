//! The parts that both reports have.

use robust_linear::pipeline::{Schema, Word};
use robust_linear::{ErrorCounts, Evaluation};

use super::report::{Report, percent};
use crate::labelled::Attacker;
use crate::tabular::ERRORS_LEGEND;

const NOT_COVERED: &str = "\
The figures hold for the attacker above and for no other. They do not cover:
  A larger change, or any change to a column that this attacker cannot touch.
  Someone who empties a number, or fills in one that was missing.
  Changes to the data from which these columns are made, if they move the columns further.
  Poisoned training rows, or wrong labels among the test rows.
  New rows that differ from the test rows, as they do when time passes. The bounds also need test rows that are independent, and that played no part in choosing the model or ε.
A certificate says that a prediction cannot be changed. It does not say that the prediction is right, or that the row has not been changed already.";

impl Report {
    pub fn schema(&mut self, schema: &Schema) {
        self.text(&schema.to_string());
        schema.warnings().iter().for_each(|warning| self.warn(warning));
    }

    pub fn attacker(&mut self, attacker: &Attacker) {
        self.section("The attacker");
        self.text(&attacker.description);
        self.print("The flags under \"Attacker\" in --help change that, and so does --categories.");
    }

    /// The errors of a model that goes by this `name`, whose classes have these `labels`. Of two,
    /// the `wanted` one is to be caught.
    pub fn errors(&mut self, name: &str, evaluation: &Evaluation, labels: &[Word], wanted: usize) {
        let figures = |counts: ErrorCounts| {
            let bound = counts.robust_error_bound(0.95).unwrap_or(1.0);
            [counts.clean_error(), counts.robust_error(), bound]
                .map(|share| if counts.rows() == 0 { "-".into() } else { percent(share) })
        };
        let overall = evaluation.overall();
        let classes = labels.iter().map(|label| format!("{label:?}")).zip(evaluation.by_class());
        let rows = classes.chain([("all".into(), &overall)]).map(|(name, &counts)| {
            [name, counts.rows().to_string()].into_iter().chain(figures(counts)).collect()
        });
        let heading = ["class", "rows", "clean error", "robust error", "95% bound"];
        self.table_printed_as(&format!("\n{evaluation}\n"), &heading, rows.collect());
        self.text(ERRORS_LEGEND);

        let sizes = evaluation.by_class().iter().map(|counts| counts.rows());
        if let Some((size, label)) = sizes.zip(labels).max() {
            let error = percent(1.0 - size as f64 / overall.rows() as f64);
            self.text(&format!("Always answering {label:?} would have an error of {error}."));
        }

        let [clean, robust, bound] = figures(overall);
        let mut summary = format!(
            "{name} gets {clean} of all {} test rows wrong, and at most {robust} under attack. For new rows like these, that is at most {bound}, with 95% confidence.",
            overall.rows()
        );
        if let counts @ [first, second] = evaluation.by_class()
            && first.rows().min(second.rows()) > 0
        {
            let (own, other) = (counts[wanted], counts[1 - wanted]);
            let [caught, surely] =
                [own.clean_error(), own.robust_error()].map(|own| percent(1.0 - own));
            summary = format!(
                "{name} catches {caught} of {:?} at its own threshold, and at least {surely} under attack. It flags {} of {:?}. {summary}",
                labels[wanted],
                percent(other.clean_error()),
                labels[1 - wanted]
            );
        }
        if overall.undecided() > 0 {
            summary += &format!(" {} undecided rows count as errors.", overall.undecided());
        }
        self.summarise(&summary);
    }

    pub fn limits(&mut self) {
        self.quiet_section("What is not covered");
        self.text(NOT_COVERED);
    }
}
