//! A model's errors on the test rows, and what they say about new ones.

use robust_linear::pipeline::{Schema, Word};
use robust_linear::{Classifier, ErrorCounts, Evaluation};

use super::report::{Report, percent};
use crate::labelled::{Part, groups};
use crate::tabular::{ERRORS_LEGEND, Result, design_effect};

pub struct Errors {
    /// On all test rows.
    pub all: Evaluation,
    /// On those that training did not see, if there are any. Only these bound the error on new rows.
    pub unseen: Option<Evaluation>,
}

impl Errors {
    /// The `model` has made `all` these errors on the `test`, of which training has not seen the
    /// `new_rows`.
    pub fn new(
        (model, eps): (&impl Classifier<f64, Word>, f64),
        all: Evaluation,
        (test, schema): (&Part, &Schema),
        new_rows: &[usize],
    ) -> Result<Self> {
        if new_rows.is_empty() {
            return Ok(Self { all, unseen: None });
        }
        let new = test.select(new_rows);
        let unseen = match new_rows.len() == test.y.len() {
            true => all.clone(),
            false => new.run(schema, |x, y| model.evaluate(x, y, eps))?,
        };
        let unseen =
            unseen.with_design_effect(design_effect(&groups::given(&[&new], schema.spelling())))?;
        Ok(Self { all, unseen: Some(unseen) })
    }
}

impl Report {
    /// The errors of a model that goes by this `name`, whose classes have these `labels`. Of two,
    /// the `wanted` one is to be caught.
    pub fn errors(
        &mut self,
        name: &str,
        Errors { all, unseen }: &Errors,
        labels: &[Word],
        wanted: usize,
    ) {
        let heading = ["class", "rows", "clean error", "robust error", "95% bound"];
        let n_unseen = unseen.as_ref().map_or(0, |own| own.overall().rows());
        let has_seen_rows = n_unseen < all.overall().rows();
        if has_seen_rows {
            self.print("");
            self.table(&heading[..4], table_rows(all, labels, 4));
            self.print("");
            self.text(&match n_unseen {
                0 => "Training has seen all of these rows, so nothing is known about new ones."
                    .into(),
                _ => format!("Errors on the {n_unseen} of these rows that training did not see, with bounds for new rows that it has not seen either:"),
            });
        }
        let Some(evaluation) = unseen else {
            return self
                .summarise(&format!("{name} was tested only on rows that training has seen."));
        };
        self.table_printed_as(
            &format!("\n{evaluation}\n"),
            &heading,
            table_rows(evaluation, labels, 5),
        );
        self.text(ERRORS_LEGEND);

        let overall = evaluation.overall();
        let sizes = evaluation.by_class().iter().map(|counts| counts.rows());
        if let Some((size, label)) = sizes.zip(labels).max() {
            let error = percent(1.0 - size as f64 / overall.rows() as f64);
            self.text(&format!("Always answering {label:?} would have an error of {error}."));
        }

        let [clean, robust, bound] = figures(overall);
        let rows = match has_seen_rows {
            true => format!("the {n_unseen} test rows that training did not see"),
            false => format!("all {n_unseen} test rows"),
        };
        let mut summary = format!(
            "{name} gets {clean} of {rows} wrong, and at most {robust} under attack. For new rows like these, that is at most {bound}, with 95% confidence."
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
}

/// The clean error, the robust error and its bound.
fn figures(counts: ErrorCounts) -> [String; 3] {
    let bound = counts.robust_error_bound(0.95).unwrap_or(1.0);
    [counts.clean_error(), counts.robust_error(), bound]
        .map(|share| if counts.rows() == 0 { "-".into() } else { percent(share) })
}

/// A row of so many cells for each class, and one for all.
fn table_rows(evaluation: &Evaluation, labels: &[Word], n_cells: usize) -> Vec<Vec<String>> {
    let classes =
        labels.iter().map(|label| format!("{label:?}")).zip(evaluation.by_class().to_vec());
    let row = |(name, counts): (String, ErrorCounts)| {
        [name, counts.rows().to_string()].into_iter().chain(figures(counts)).take(n_cells).collect()
    };
    classes.chain([("all".into(), evaluation.overall())]).map(row).collect()
}
