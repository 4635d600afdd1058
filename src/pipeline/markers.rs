//! Limits certificates where an attacker could write a missing-value marker: a number, such as −1,
//! that the schema reads as a missing cell.
//!
//! Suppose that −1 is a marker. To the model, changing 0 to −1 is a small perturbation. But the
//! schema would impute that cell, and so produce a very different row. A certificate is therefore
//! valid only up to the nearest marker.

use super::column::ColumnKind;
use super::schema::{Schema, cell_error};
use super::word::format_exact;
use crate::data::{Row, Rows};
use crate::error::Result;
use crate::numeric::directed::{difference, quotient};
use crate::threat::Attacker;

/// The missing-value markers that an attacker could write into a schema's numeric columns.
pub(super) struct MissingValueMarkers<'a> {
    schema: &'a Schema,
    attacker: &'a Attacker,
    /// The pairs `(schema column, marker)` for which the column's constraints allow that value.
    writable: Vec<(usize, f64)>,
}

/// A change that replaces the number in one of the schema's columns with a marker.
#[derive(Clone, Copy)]
pub(super) struct ChangeToMarker {
    pub column: usize,
    pub marker: f64,
    /// The norm of the change, rounded down.
    pub size: f64,
}

impl<'a> MissingValueMarkers<'a> {
    pub fn new(schema: &'a Schema, attacker: &'a Attacker) -> Self {
        let numeric_columns = (0..schema.columns.len())
            .filter(|&column| schema.columns[column].kind == ColumnKind::Number);
        let mut writable = Vec::new();
        for marker in schema.spelling.markers() {
            let allows_marker = |&column: &usize| {
                let constraints = attacker.column(schema.span(column).start);
                constraints.is_in_range(marker)
                    && (marker.fract() == 0.0 || !constraints.is_integer)
            };
            writable.extend(
                numeric_columns.clone().filter(allows_marker).map(|column| (column, marker)),
            );
        }
        Self { schema, attacker, writable }
    }

    /// The smallest allowed change of a number in the encoded `row` to a marker.
    fn nearest(&self, row: Row<'_>) -> Option<ChangeToMarker> {
        let allowed_change = |&(column, marker): &(usize, f64)| {
            let span = self.schema.span(column);
            let (value, constraints) = (row.value(span.start), self.attacker.column(span.start));
            // A numeric column's second encoded column, if it has one, is its missing indicator.
            let is_missing = value.is_nan() || (span.len() > 1 && row.value(span.end - 1) == 1.0);
            let unit_change = constraints.unit_change(marker > value);
            // `increment` is the switch cost in a one-hot group, the size of a change by 1 in an
            // integer column, and `None` in a continuous column.
            let size = || match self.attacker.increment(span.start) {
                Some(cost) if constraints.group().is_some() => cost,
                Some(_) => constraints.integer_change_size(value, marker),
                None => {
                    quotient(difference(value.max(marker), value.min(marker)).down(), unit_change)
                        .down()
                }
            };
            (!is_missing && value != marker && unit_change > 0.0).then(|| ChangeToMarker {
                column,
                marker,
                size: size().max(0.0),
            })
        };
        self.writable.iter().filter_map(allowed_change).min_by(|a, b| a.size.total_cmp(&b.size))
    }

    /// The smallest change to a marker, if an attack of norm `size` can make it.
    pub fn nearest_within(&self, row: Row<'_>, size: f64) -> Option<ChangeToMarker> {
        self.nearest(row).filter(|change| change.size <= size && size > 0.0)
    }

    /// The smallest ε at which an attack on a `row` of `class` can write a marker, or infinity if
    /// none can.
    pub fn radius(&self, row: Row<'_>, class: usize) -> f64 {
        self.nearest(row)
            .map_or(f64::INFINITY, |change| self.attacker.eps_for_size(class, change.size))
    }

    /// Returns an error for the first row of `x` in which an attack of norm `size` can write a
    /// marker.
    pub fn check(&self, x: &dyn Rows, size: f64) -> Result<()> {
        x.check_rows(|row, values| {
            let Some(ChangeToMarker { column, marker, .. }) = self.nearest_within(values, size)
            else {
                return Ok(());
            };
            let problem = format!(
                "is within the attacker's reach of {marker}, which is read as a missing value; give the column a range that excludes {marker} if the attacker cannot write it, or do not list {marker} as missing"
            );
            let cell = format_exact(values.value(self.schema.span(column).start));
            Err(cell_error(Some(row), &self.schema.columns[column].name, &cell, &problem))
        })
    }
}
