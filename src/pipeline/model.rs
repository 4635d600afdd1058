//! The public pipeline, and its decision on one record.

use ndarray::{Array1, ArrayRef2, Axis, aview1};

use super::background::UsualValues;
use super::column::{Form, Value};
use super::decision::{Certificate, Decision, Reason};
use super::evasion::cheapest_evasion;
use super::markers::{Markers, MoveToMarker};
use super::note::{Note, NoteKind};
use super::schema::Schema;
use super::spelling::Spelling;
use crate::classifier::{Calibrated, Certify, Explainer, Explanation, Scoring};
use crate::data::{Label, POSITIVE, class_of, table_with_columns};
use crate::error::{Result, check};
use crate::models::any::AnyModel;
use crate::numeric::order::sort_by_key;

/// A smaller share of a decision may be rounding error.
const LEAST_SHARE: f64 = 0.01;

/// All that turns a raw record into a [`Decision`]: a schema, a calibrated model, the ε that it was
/// trained for, and each column's usual values.
///
/// `L` is the label type. A pipeline is `Send` and `Sync` if that is, and saves as one file. See
/// the [module's example](super).
#[derive(Clone, Debug)]
pub struct Pipeline<L: Label = String> {
    pub(super) schema: Schema,
    pub(super) usual: UsualValues,
    eps: f64,
    explainer: Explainer<Calibrated<AnyModel<f64, L>>>,
    /// The model under the reversed threat, unless that is the same.
    reversed: Option<AnyModel<f64, L>>,
    finds_evasions: bool,
}

impl<L: Label> Pipeline<L> {
    /// Joins a `schema` to a model that was trained for `eps` on its rows. Reasons compare a record
    /// with the `background` rows, such as the training ones, of which it keeps only quantiles.
    ///
    /// # Errors
    /// If `eps` is negative or not finite, the background is empty, or it or the model has another
    /// number of columns than the schema gives. [`Error::Column`](crate::Error::Column) if the
    /// model's threat would move a category or a mark of missing cells by fractions, as none from a
    /// [`NamedThreat`](super::NamedThreat) does. [`Error::Cell`](crate::Error::Cell) if an attack
    /// can turn a number in the background into one that stands for a missing value.
    pub fn new(
        mut schema: Schema,
        model: Calibrated<impl Into<AnyModel<f64, L>>>,
        eps: f64,
        background: &ArrayRef2<f64>,
    ) -> Result<Self> {
        let rows = table_with_columns(background, schema.width())?;
        rows.check_not_empty().and(rows.check_not_infinite())?;
        let usual = UsualValues::of(&schema, background);
        let model: Calibrated<AnyModel<f64, L>> = model.map(Into::into);
        let attacker = model.attacker();
        check_width(&schema, model.n_columns())?;
        Markers::new(&schema, attacker).check(background, attacker.largest_size(eps))?;
        // The attacker's rules may have shown a group to be separate flags.
        schema.split_groups(|schema, group| {
            attacker.column(schema.span(group.columns.start).start).group().is_none()
        });
        Self::of_parts(schema, model, eps, usual)
    }

    pub(super) fn of_parts(
        schema: Schema,
        model: Calibrated<AnyModel<f64, L>>,
        eps: f64,
        usual: UsualValues,
    ) -> Result<Self> {
        check_width(&schema, model.n_columns())?;
        check_threat(&schema, model.model())?;
        let reversed = match model.attacker().is_symmetric() {
            true => None,
            false => Some(model.model().with_threat(model.threat().reversed())?),
        };
        Ok(Self {
            explainer: Explainer::new(model, &usual.rows(&schema))?,
            eps: check::non_negative("eps", eps)?,
            finds_evasions: true,
            schema,
            usual,
            reversed,
        })
    }

    /// How it reads records.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The model, which takes the schema's rows.
    pub fn model(&self) -> &Calibrated<AnyModel<f64, L>> {
        self.explainer.model()
    }

    /// The size of attack that a probability's range covers.
    pub fn eps(&self) -> f64 {
        self.eps
    }

    /// The same pipeline, for records that are written in another way than the training ones.
    #[must_use]
    pub fn with_spelling(self, spelling: Spelling) -> Self {
        Self { schema: self.schema.with_spelling(spelling), ..self }
    }

    /// Whether a decision looks for the cheapest evasion, as it does by default. With many pieces
    /// that takes most of its time. This is not saved.
    #[must_use]
    pub fn with_evasions(self, finds_evasions: bool) -> Self {
        Self { finds_evasions, ..self }
    }

    /// The [`radius`](Certificate::radius) of each encoded row. That is the model's certified radius,
    /// or less if the attacker can first reach a number that stands for a missing value.
    ///
    /// # Errors
    /// As the model's `certified_radius`.
    pub fn certified_radius(&self, x: &ArrayRef2<f64>) -> Result<Array1<f64>> {
        let verdicts = self.model().verdicts(&*table_with_columns(x, self.schema.width())?)?;
        let markers = Markers::new(&self.schema, self.model().attacker());
        let radii = verdicts.iter().zip(x.outer_iter());
        Ok(radii.map(|(own, row)| own.radius.min(markers.radius(row, own.class.into()))).collect())
    }

    /// Decides one `record`, given as pairs of a name and a cell, such as a map's. They may come in
    /// any order, and those that the model does not use are skipped.
    ///
    /// # Errors
    /// - [`Error::Column`](crate::Error::Column) if one of the schema's columns is absent or given
    ///   twice. Pass an empty cell for a value that is missing.
    /// - [`Error::Cell`](crate::Error::Cell) for a word in place of a number.
    /// - [`Error::Overflow`](crate::Error::Overflow) for a number that is too large for the model.
    pub fn decide(
        &self,
        record: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Decision<L>> {
        let fields = Vec::from_iter(record);
        let (places, _) = self.schema.locate(fields.iter().map(|(name, _)| name.as_ref()))?;
        self.decide_cells(&Vec::from_iter(places.iter().map(|&place| fields[place].1.as_ref())))
    }

    /// There is a cell for each of the schema's columns.
    fn decide_cells(&self, cells: &[&str]) -> Result<Decision<L>> {
        let (model, mut row) = (self.model(), Vec::with_capacity(self.schema.width()));
        let mut notes = self.schema.encode_row(cells.iter().copied(), None, &mut row)?;
        let x = aview1(&row).insert_axis(Axis(0));
        let Explanation { label, rival, contributions, .. } = self.explainer.explain(&x)?.remove(0);
        let (class, rival) =
            (class_of(&label, model.classes())?, class_of(&rival, model.classes())?);
        let scores = model.class_scores(&*table_with_columns(&x, row.len())?)?;
        let score = match model.classes().len() {
            2 => scores[(0, POSITIVE)],
            _ if model.has_relative_scores() => scores[(0, class)] - scores[(0, rival)],
            _ => scores[(0, class)],
        };
        let note = |column: usize, kind| {
            let (name, cell) = (&self.schema.columns[column].name, cells[column].trim());
            Note { column: name.clone(), cell: cell.into(), kind }
        };
        let blanks = self.movable_blanks(cells);
        // A column that had no missing cell in training has its note already.
        let is_usual = |&&own: &&usize| self.schema.columns[own].surprise(Value::Missing).is_none();
        notes.extend(blanks.iter().filter(is_usual).map(|&own| note(own, NoteKind::MaybeBlanked)));
        let markers = Markers::new(&self.schema, model.attacker());
        let certificate = match self.certify(&row, cells, class, &blanks, &markers) {
            Ok(mut certificate) => {
                let size = model.attacker().largest_size(self.eps);
                if let Some(MoveToMarker { column, marker, .. }) =
                    markers.within(aview1(&row), size)
                {
                    notes.push(note(column, NoteKind::NearMarker { marker }));
                    certificate.probability_range = [0.0, 1.0];
                }
                Some(certificate)
            }
            Err(error) => {
                let (_, column, _, kind) = self.schema.broken_rule(&error).ok_or(error)?;
                notes.push(note(column, kind));
                None
            }
        };
        let probabilities = model.probabilities(&x)?.row(0).to_vec();
        let (probability, reasons) = (probabilities[class], self.reasons(&contributions, cells));
        Ok(Decision { label, score, probability, probabilities, certificate, reasons, notes })
    }

    /// The columns whose number is missing, although the attacker can move it. A missing cell in a
    /// one-hot group is a 0, which a switch covers.
    fn movable_blanks(&self, cells: &[&str]) -> Vec<usize> {
        let is_blank = |&column: &usize| {
            let rules = self.model().attacker().column(self.schema.span(column).start);
            self.schema.columns[column].form == Form::Number
                && !rules.is_frozen()
                && rules.group().is_none()
                && self.schema.spelling.is_missing_number(cells[column].trim())
        };
        (0..cells.len()).filter(is_blank).collect()
    }

    fn certify(
        &self,
        row: &[f64],
        cells: &[&str],
        class: usize,
        blanks: &[usize],
        markers: &Markers<'_>,
    ) -> Result<Certificate> {
        let rows = &*table_with_columns(row, row.len())?;
        let verdict = self.model().verdicts(rows)?[0];
        let radius = verdict.radius.min(markers.radius(aview1(row), class));
        let reverse_radius = match &self.reversed {
            _ if !blanks.is_empty() => 0.0,
            None => radius,
            Some(model) => {
                let markers = Markers::new(&self.schema, model.attacker());
                model.verdicts(rows)?[0].radius.min(markers.radius(aview1(row), class))
            }
        };
        let evasion = self.finds_evasions.then(|| {
            cheapest_evasion(&self.schema, self.model().model(), (row, cells), blanks, verdict)
        });
        let ends = self.model().probability_range(row, self.eps)?;
        Ok(Certificate {
            probability_range: ends.map(|end| end[(0, class)]),
            radius,
            reverse_radius,
            evasion: evasion.transpose()?.flatten(),
        })
    }

    fn reasons(&self, contributions: &[(usize, f64)], cells: &[&str]) -> Vec<Reason> {
        let mut pushes = Vec::from_iter((0..cells.len()).map(|column| (column, 0.0)));
        for &(position, contribution) in contributions {
            pushes[self.schema.column_at(position)].1 += contribution;
        }
        pushes.retain(|&(_, push)| push > 0.0);
        sort_by_key(&mut pushes, |(_, push)| -push);
        let total: f64 = pushes.iter().map(|(_, push)| push).sum();
        let shares = pushes.into_iter().map(|(column, push)| (column, push / total));
        let reason = |(column, share): (usize, f64)| Reason {
            column: self.schema.columns[column].name.clone(),
            cell: cells[column].trim().into(),
            share,
        };
        shares.take_while(|&(_, share)| share >= LEAST_SHARE).map(reason).collect()
    }
}

fn check_width(schema: &Schema, n_columns: usize) -> Result<()> {
    check::size("columns in the model, as the schema gives", schema.width(), n_columns)
}

/// Every attack must end on a row that some record gives. A certificate against one that only
/// nudges a category's zeros and ones would also flatter the model.
fn check_threat<L: Label>(schema: &Schema, model: &AnyModel<f64, L>) -> Result<()> {
    for (index, column) in schema.columns.iter().enumerate() {
        let span = schema.span(index);
        let rules = |position| model.attacker().column(position);
        let group = rules(span.start).group();
        let suits = match (column.form, model) {
            (Form::Number, _) => !column.has_missing || rules(span.end - 1).is_frozen(),
            (Form::Categories, _) => {
                span.clone().all(|own| rules(own).is_frozen())
                    || span.clone().all(|own| group.is_some() && rules(own).group() == group)
            }
            (Form::Codes, AnyModel::Trees(trees)) => trees.categories(span.start).is_some(),
            (Form::Codes, _) => false,
        };
        if !suits {
            return Err(column.error(
                "has categories or a mark of missing cells, which the model's threat moves as plain numbers; make that with `NamedThreat`",
            ));
        }
    }
    Ok(())
}
