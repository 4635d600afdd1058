//! `Pipeline`: encodes one text record, then predicts, certifies and explains it.

use ndarray::Array1;

use super::background::BackgroundQuantiles;
use super::column::{CellValue, ColumnKind};
use super::decision::{Certificate, Decision, Reason};
use super::evasion::cheapest_evasion;
use super::markers::{ChangeToMarker, MissingValueMarkers};
use super::note::{Note, NoteKind};
use super::schema::Schema;
use super::spelling::Spelling;
use crate::classifier::{Calibrated, Certify, Explainer, Explanation, Scoring};
use crate::data::{Features, Label, POSITIVE, Row, SparseRows, class_of, table_with_columns};
use crate::error::{Result, check};
use crate::models::any::AnyModel;
use crate::numeric::order::sort_by_key;

/// A column whose contribution is below this fraction of the total is not listed among a decision's
/// reasons, because the contribution may be rounding error.
const MIN_REASON_FRACTION: f64 = 0.01;

/// Turns a raw record into a [`Decision`]. It bundles a schema, a calibrated model, the ε that the
/// model was trained for, and background data for explanations.
///
/// `L` is the label type. A pipeline is `Send` and `Sync` if `L` is, and it saves as one file. See
/// the [module's example](super).
#[derive(Clone, Debug)]
pub struct Pipeline<L: Label = String> {
    pub(super) schema: Schema,
    pub(super) background: BackgroundQuantiles,
    eps: f64,
    explainer: Explainer<Calibrated<AnyModel<f64, L>>>,
    /// The model under the reversed threat model, whose attacks undo the original ones. Its radius
    /// certifies that a record is not the result of an attack. `None` if reversing changes nothing.
    reversed: Option<AnyModel<f64, L>>,
    finds_evasions: bool,
}

impl<L: Label> Pipeline<L> {
    /// Combines a `schema` with a `model` that was trained for `eps` on rows encoded by that
    /// schema.
    ///
    /// `background` has encoded rows, typically the training set. A decision's reasons compare the
    /// record with these rows. Only each column's quantiles are kept.
    ///
    /// # Errors
    /// - If `eps` is negative or not finite, if `background` is empty, or if the number of columns
    ///   of `background` or the model does not match the schema.
    /// - [`Error::Column`](crate::Error::Column) if the model's threat model treats a categorical
    ///   column or a missing indicator as continuous. A [`NamedThreat`](super::NamedThreat) never
    ///   does.
    /// - [`Error::Cell`](crate::Error::Cell) if an attack can turn a number in `background` into a
    ///   missing-value marker, such as −1.
    pub fn new(
        mut schema: Schema,
        model: Calibrated<impl Into<AnyModel<f64, L>>>,
        eps: f64,
        background: &(impl Features<f64> + ?Sized),
    ) -> Result<Self> {
        let rows = table_with_columns(background, schema.width())?;
        rows.check_not_empty().and(rows.check_not_infinite())?;
        let quantiles = BackgroundQuantiles::new(&schema, &*rows);
        let model: Calibrated<AnyModel<f64, L>> = model.map(Into::into);
        let attacker = model.attacker();
        check_width(&schema, model.n_columns())?;
        MissingValueMarkers::new(&schema, attacker)
            .check(&*rows, attacker.max_allowed_size(eps))?;
        // The threat model may treat a detected one-hot group as separate binary columns. If so,
        // split the group in the schema too.
        schema.split_groups(|schema, group| {
            attacker.column(schema.span(group.columns.start).start).group().is_none()
        });
        Self::from_parts(schema, model, eps, quantiles)
    }

    pub(super) fn from_parts(
        schema: Schema,
        model: Calibrated<AnyModel<f64, L>>,
        eps: f64,
        quantiles: BackgroundQuantiles,
    ) -> Result<Self> {
        check_width(&schema, model.n_columns())?;
        check_threat(&schema, model.model())?;
        let reversed = match model.attacker().is_symmetric() {
            true => None,
            false => Some(model.model().with_threat(model.threat().reversed())?),
        };
        Ok(Self {
            explainer: Explainer::new(model, &quantiles.rows(&schema))?,
            eps: check::non_negative("eps", eps)?,
            finds_evasions: true,
            schema,
            background: quantiles,
            reversed,
        })
    }

    /// The schema that encodes records.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The calibrated model, which takes encoded rows.
    pub fn model(&self) -> &Calibrated<AnyModel<f64, L>> {
        self.explainer.model()
    }

    /// The ε for which [`Certificate::probability_range`] is computed.
    pub fn eps(&self) -> f64 {
        self.eps
    }

    /// The same pipeline with another [`Spelling`] of numbers and missing values, for records that
    /// are not formatted like the training records.
    #[must_use]
    pub fn with_spelling(self, spelling: Spelling) -> Self {
        Self { schema: self.schema.with_spelling(spelling), ..self }
    }

    /// Sets whether each decision searches for the cheapest evasion. The default is `true`. For a
    /// piecewise-linear model with many pieces, this search dominates the time of a decision. The
    /// setting is not saved.
    #[must_use]
    pub fn with_evasions(self, finds_evasions: bool) -> Self {
        Self { finds_evasions, ..self }
    }

    /// The [`radius`](Certificate::radius) of each encoded row. This is the model's certified
    /// radius, or less if a smaller attack can turn a number into a missing-value marker, such as
    /// −1.
    ///
    /// # Errors
    /// The same as for the model's `certified_radius`.
    pub fn certified_radius(&self, x: &(impl Features<f64> + ?Sized)) -> Result<Array1<f64>> {
        let rows = table_with_columns(x, self.schema.width())?;
        let predictions = self.model().certified_predictions(&*rows)?;
        let markers = MissingValueMarkers::new(&self.schema, self.model().attacker());
        let radii = rows.try_map_rows(|index, row| {
            let prediction = predictions[index];
            Ok(prediction.radius.min(markers.radius(row, prediction.class.into())))
        });
        radii.map(Array1::from)
    }

    /// Predicts, certifies and explains one `record`, given as `(name, cell)` pairs such as the
    /// entries of a map. The pairs may be in any order, and fields that the model does not use are
    /// ignored.
    ///
    /// # Errors
    /// - [`Error::Column`](crate::Error::Column) if one of the schema's columns is absent or given
    ///   twice. Pass an empty cell for a missing value.
    /// - [`Error::Cell`](crate::Error::Cell) if a cell in a numeric column is not a number.
    /// - [`Error::Overflow`](crate::Error::Overflow) if a number is too large for the model.
    pub fn decide(
        &self,
        record: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Decision<L>> {
        let fields = Vec::from_iter(record);
        let (field_indices, _) =
            self.schema.match_header(fields.iter().map(|(name, _)| name.as_ref()))?;
        self.decide_cells(&Vec::from_iter(
            field_indices.iter().map(|&field| fields[field].1.as_ref()),
        ))
    }

    /// `cells` has one cell for each of the schema's columns, in the schema's order.
    fn decide_cells(&self, cells: &[&str]) -> Result<Decision<L>> {
        let (model, mut x) = (self.model(), SparseRows::empty(self.schema.width()));
        let mut notes = self.schema.encode_row(cells.iter().copied(), None, &mut x)?;
        let (rows, mut buffer) = (self.schema.table(&x)?, Vec::new());
        let row = rows.row(0, &mut buffer);
        // `other_class` is the class that the explanation compares the predicted class with.
        let Explanation { label, rival: other_class, contributions, .. } =
            self.explainer.explain(&x)?.remove(0);
        let (class, other_class) =
            (class_of(&label, model.classes())?, class_of(&other_class, model.classes())?);
        let scores = model.class_scores(&*rows)?;
        let score = match model.classes().len() {
            2 => scores[(0, POSITIVE)],
            // As with softmax logits, only differences between these scores are meaningful.
            _ if model.has_relative_scores() => scores[(0, class)] - scores[(0, other_class)],
            _ => scores[(0, class)],
        };
        let note = |column: usize, kind| {
            let (name, cell) = (&self.schema.columns[column].name, cells[column].trim());
            Note { column: name.clone(), cell: cell.into(), kind }
        };
        let missing_columns = self.movable_missing_columns(cells);
        // Add a note to each missing cell, as an attacker may have blanked it. If training had no
        // missing cell in the column, encoding has already added a note.
        let has_no_note_yet =
            |&&column: &&usize| self.schema.columns[column].note_for(CellValue::Missing).is_none();
        notes.extend(
            missing_columns
                .iter()
                .filter(has_no_note_yet)
                .map(|&column| note(column, NoteKind::MaybeBlanked)),
        );
        let markers = MissingValueMarkers::new(&self.schema, model.attacker());
        let certificate = match self.certify((&x, row), cells, class, &missing_columns, &markers) {
            Ok(mut certificate) => {
                let size = model.attacker().max_allowed_size(self.eps);
                if let Some(ChangeToMarker { column, marker, .. }) =
                    markers.nearest_within(row, size)
                {
                    // The range does not cover an attack that makes this cell read as missing.
                    notes.push(note(column, NoteKind::NearMarker { marker }));
                    certificate.probability_range = [0.0, 1.0];
                }
                Some(certificate)
            }
            // A violated constraint becomes a note. Any other error is returned.
            Err(error) => {
                let (_, column, _, kind) = self.schema.violated_constraint(&error).ok_or(error)?;
                notes.push(note(column, kind));
                None
            }
        };
        let probabilities = model.probabilities(&x)?.row(0).to_vec();
        let (probability, reasons) = (probabilities[class], self.reasons(&contributions, cells));
        Ok(Decision { label, score, probability, probabilities, certificate, reasons, notes })
    }

    /// The numeric columns that are missing in this record, and that the attacker is allowed to
    /// change. Columns of one-hot groups are excluded: a missing cell there is encoded as 0, and
    /// the certificate already covers a switch to all zeros.
    fn movable_missing_columns(&self, cells: &[&str]) -> Vec<usize> {
        let is_movable_and_missing = |&column: &usize| {
            let constraints = self.model().attacker().column(self.schema.span(column).start);
            self.schema.columns[column].kind == ColumnKind::Number
                && !constraints.is_frozen()
                && constraints.group().is_none()
                && self.schema.spelling.is_missing_number(cells[column].trim())
        };
        (0..cells.len()).filter(is_movable_and_missing).collect()
    }

    /// The certificate for a record's `cells`, whose encoding is the only `row` of `x`. `class` is
    /// the predicted class, and `missing_columns` comes from [`Self::movable_missing_columns`].
    fn certify(
        &self,
        (x, row): (&SparseRows, Row<'_>),
        cells: &[&str],
        class: usize,
        missing_columns: &[usize],
        markers: &MissingValueMarkers<'_>,
    ) -> Result<Certificate> {
        let rows = &*self.schema.table(x)?;
        let prediction = self.model().certified_predictions(rows)?[0];
        let radius = prediction.radius.min(markers.radius(row, class));
        let reverse_radius = match &self.reversed {
            // The attacker may have blanked a missing cell, whose original value is unknown.
            _ if !missing_columns.is_empty() => 0.0,
            None => radius,
            Some(model) => {
                let markers = MissingValueMarkers::new(&self.schema, model.attacker());
                model.certified_predictions(rows)?[0].radius.min(markers.radius(row, class))
            }
        };
        let evasion = self.finds_evasions.then(|| {
            cheapest_evasion(
                &self.schema,
                self.model().model(),
                (rows, cells),
                missing_columns,
                prediction,
            )
        });
        let bounds = self.model().probability_range(x, self.eps)?;
        Ok(Certificate {
            probability_range: bounds.map(|bound| bound[(0, class)]),
            radius,
            reverse_radius,
            evasion: evasion.transpose()?.flatten(),
        })
    }

    /// Sums the `contributions` of encoded columns for each of the schema's columns, and reports
    /// the positive sums as fractions of their total.
    fn reasons(&self, contributions: &[(usize, f64)], cells: &[&str]) -> Vec<Reason> {
        let mut totals = Vec::from_iter((0..cells.len()).map(|column| (column, 0.0)));
        for &(encoded_column, contribution) in contributions {
            totals[self.schema.column_at(encoded_column)].1 += contribution;
        }
        totals.retain(|&(_, contribution)| contribution > 0.0);
        sort_by_key(&mut totals, |(_, contribution)| -contribution);
        let total: f64 = totals.iter().map(|(_, contribution)| contribution).sum();
        let fractions =
            totals.into_iter().map(|(column, contribution)| (column, contribution / total));
        let reason = |(column, share): (usize, f64)| Reason {
            column: self.schema.columns[column].name.clone(),
            cell: cells[column].trim().into(),
            share,
        };
        fractions.take_while(|&(_, share)| share >= MIN_REASON_FRACTION).map(reason).collect()
    }
}

fn check_width(schema: &Schema, n_columns: usize) -> Result<()> {
    check::size("columns in the model to match the schema", schema.width(), n_columns)
}

/// Checks that the model's threat model respects the encoding, so that every attacked row is the
/// encoding of some record. A certificate against small continuous changes to one-hot columns would
/// also overstate the model's robustness.
fn check_threat<L: Label>(schema: &Schema, model: &AnyModel<f64, L>) -> Result<()> {
    for (index, column) in schema.columns.iter().enumerate() {
        let span = schema.span(index);
        let constraints = |encoded_column| model.attacker().column(encoded_column);
        let group = constraints(span.start).group();
        let is_supported = match (column.kind, model) {
            (ColumnKind::Number, _) => {
                !column.has_missing_indicator || constraints(span.end - 1).is_frozen()
            }
            (ColumnKind::Categories, _) => {
                span.clone().all(|encoded_column| constraints(encoded_column).is_frozen())
                    || span.clone().all(|encoded_column| {
                        group.is_some() && constraints(encoded_column).group() == group
                    })
            }
            (ColumnKind::Codes, AnyModel::Trees(trees)) => trees.categories(span.start).is_some(),
            (ColumnKind::Codes, _) => false,
        };
        if !is_supported {
            return Err(column.error(
                "is categorical or has a missing indicator, but the model's threat model perturbs its encoded columns as plain numbers; build the threat model with `NamedThreat`",
            ));
        }
    }
    Ok(())
}
