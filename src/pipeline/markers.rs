//! Numbers that stand for a missing value, such as −1, and how far an attacker is from them.
//!
//! A model takes a move from 0 to −1 for a small step. The schema reads it as a missing cell, which
//! is another row altogether. So a certificate holds only up to the nearest such marker.

use ndarray::{ArrayRef2, ArrayView1};

use super::column::Form;
use super::schema::{Schema, faulty_cell};
use super::word::in_full;
use crate::error::Result;
use crate::numeric::directed::{difference, quotient};
use crate::threat::Attacker;

/// The markers that an attacker could write into a schema's numbers.
pub(super) struct Markers<'a> {
    schema: &'a Schema,
    attacker: &'a Attacker,
    /// Pairs of one of the schema's columns and a marker that its rules admit.
    admitted: Vec<(usize, f64)>,
}

/// The move of one number to a marker.
#[derive(Clone, Copy)]
pub(super) struct MoveToMarker {
    pub column: usize,
    pub marker: f64,
    /// In the units of the norm, rounded down.
    pub size: f64,
}

impl<'a> Markers<'a> {
    pub fn new(schema: &'a Schema, attacker: &'a Attacker) -> Self {
        let numbers =
            (0..schema.columns.len()).filter(|&own| schema.columns[own].form == Form::Number);
        let mut admitted = Vec::new();
        for marker in schema.spelling.markers() {
            let admits = |&column: &usize| {
                let rules = attacker.column(schema.span(column).start);
                rules.admits(marker) && (marker.fract() == 0.0 || !rules.is_whole)
            };
            admitted.extend(numbers.clone().filter(admits).map(|column| (column, marker)));
        }
        Self { schema, attacker, admitted }
    }

    /// The smallest allowed move of a number in this encoded `row` to a marker.
    fn nearest(&self, row: ArrayView1<'_, f64>) -> Option<MoveToMarker> {
        let allowed_move = |&(column, marker): &(usize, f64)| {
            let span = self.schema.span(column);
            let (value, rules) = (row[span.start], self.attacker.column(span.start));
            let is_missing = value.is_nan() || (span.len() > 1 && row[span.end - 1] == 1.0);
            let unit = rules.unit_move(marker > value);
            let size = || match self.attacker.increment(span.start) {
                Some(cost) if rules.group().is_some() => cost,
                Some(_) => rules.size_of_increments(value, marker),
                None => {
                    quotient(difference(value.max(marker), value.min(marker)).down(), unit).down()
                }
            };
            (!is_missing && value != marker && unit > 0.0).then(|| MoveToMarker {
                column,
                marker,
                size: size().max(0.0),
            })
        };
        self.admitted.iter().filter_map(allowed_move).min_by(|a, b| a.size.total_cmp(&b.size))
    }

    /// The same, if an attack of this `size` can make it.
    pub fn within(&self, row: ArrayView1<'_, f64>, size: f64) -> Option<MoveToMarker> {
        self.nearest(row).filter(|own| own.size <= size && size > 0.0)
    }

    /// The least ε at which a `row` of this `class` reaches a marker.
    pub fn radius(&self, row: ArrayView1<'_, f64>, class: usize) -> f64 {
        self.nearest(row).map_or(f64::INFINITY, |own| self.attacker.radius_of(class, own.size))
    }

    /// Refuses a row of `x` from which an attack of this `size` reaches a marker.
    pub fn check(&self, x: &ArrayRef2<f64>, size: f64) -> Result<()> {
        for (row, values) in x.outer_iter().enumerate() {
            if let Some(MoveToMarker { column, marker, .. }) = self.within(values, size) {
                let problem = format!(
                    "is within the attacker's reach of {marker}, which counts as missing; give the column a range without {marker} if the attacker cannot write that, or else do not list it as missing"
                );
                let cell = in_full(values[self.schema.span(column).start]);
                return Err(faulty_cell(
                    Some(row),
                    &self.schema.columns[column].name,
                    &cell,
                    &problem,
                ));
            }
        }
        Ok(())
    }
}
