//! `Schema::learn` and `SchemaBuilder`: the public entry points for inferring a schema from text
//! records. The inference itself is in `learning`.

use std::collections::BTreeSet;

use super::column::Column;
use super::learning::{ColumnRole, SchemaLearner};
use super::lookup::TextIndex;
use super::records::Records;
use super::schema::Schema;
use super::spelling::Spelling;
use crate::error::{Error, Result};

impl Schema {
    /// Infers a schema from `records`. `names` is the header, and each record has one cell for each
    /// name. Every field except `label` becomes a column.
    ///
    /// - A column is numeric if at least half of its distinct cells are numbers. A missing number
    ///   is imputed with the column's median.
    /// - Any other column is categorical, and is one-hot encoded.
    /// - A column with missing cells also gets a [missing indicator](Column::with_missing). A
    ///   column with only missing cells is dropped.
    /// - A column of only 0 and 1 is binary, and an attacker changes it by flipping it.
    /// - Adjacent binary columns with exactly one 1 in every row are attacked as one categorical
    ///   column.
    ///
    /// A column is refused as free text or an identifier if it has over 50,000 distinct values, or
    /// over 10 of which the average one occurs less than twice. A column of up to five values such
    /// as `36 months` is categorical. A spelling is rare, and is merged into the common one, if it
    /// has at most 2 rows, or at most 50 rows and 5% of its category's.
    ///
    /// Check the result's [`warnings`](Self::warnings) for doubtful cases.
    ///
    /// # Errors
    /// - [`Error::Column`] if the label is not among the names, if a name appears twice, or if a
    ///   column looks like free text or identifiers.
    /// - [`Error::RecordLength`] if a record has the wrong number of cells.
    /// - [`Error::Cell`] if a numeric column contains text, a cell such as `$1,200` or `25 months`,
    ///   or the wrong decimal mark. A column with units and at most five distinct cells is
    ///   categorical instead.
    /// - [`Error::Ambiguous`] if a category or a label has two common spellings, such as `a` and
    ///   `A`.
    pub fn learn(
        names: impl IntoIterator<Item: AsRef<str>>,
        records: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
        label: &str,
    ) -> Result<Self> {
        Self::builder().learn(names, records, label)
    }

    /// A builder for changing the options of [`learn`](Self::learn).
    pub fn builder() -> SchemaBuilder {
        SchemaBuilder::default()
    }
}

/// The options of [`Schema::learn`]. Setters cannot fail; [`learn`](Self::learn) checks everything.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SchemaBuilder {
    spelling: Spelling,
    /// The roles that the caller gave to columns by name, such as ignored or categorical. A later
    /// role for a name replaces an earlier one.
    roles: Vec<(String, ColumnRole)>,
    /// The columns that must not be treated as binary.
    non_binary_names: Vec<String>,
    /// The column names of each declared one-hot group.
    one_hot: Vec<Vec<String>>,
    merge_spellings: Option<bool>,
}

impl SchemaBuilder {
    /// Sets how the records write numbers and missing values.
    pub fn spelling(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }

    /// Leaves these columns out. Use this for identifiers and free text.
    pub fn ignore(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.roles.extend(names.into_iter().map(|name| (name.into(), ColumnRole::Ignored)));
        self
    }

    /// Treats these columns as categorical, even if they look like numbers or identifiers.
    pub fn categories(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.roles.extend(names.into_iter().map(|name| (name.into(), ColumnRole::Categorical)));
        self
    }

    /// Uses these column definitions instead of inferring them. Each is matched to a field by name,
    /// and keeps that field's position.
    pub fn declare(mut self, columns: impl IntoIterator<Item = Column>) -> Self {
        let role = |column: Column| (column.name.clone(), ColumnRole::Declared(column.into()));
        self.roles.extend(columns.into_iter().map(role));
        self
    }

    /// Treats these columns as ordinary numbers, not as binary, even if the records contain only 0
    /// and 1. Use this for a count that is rarely above 0. [`one_hot`](Self::one_hot) takes
    /// precedence.
    pub fn numbers(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.non_binary_names.extend(names.into_iter().map(Into::into));
        self
    }

    /// Declares that these adjacent 0/1 columns are the one-hot encoding of one categorical
    /// variable, so a row has at most one 1 among them. The attacker can move the 1, but never sets
    /// two. Call this once for each variable.
    ///
    /// Automatic detection misses a group whose encoding dropped one level, because some rows then
    /// have no 1. A detected group is also split up if a [`NamedThreat`](super::NamedThreat)
    /// constrains one of its columns differently from the others. Declare the group in those cases.
    ///
    /// In a declared group, a missing cell counts as 0, with no missing indicator.
    pub fn one_hot(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.one_hot.push(names.into_iter().map(Into::into).collect());
        self
    }

    /// Whether to merge categories or labels that differ only in letter case, Unicode form or a
    /// final full stop.
    ///
    /// By default, a rare spelling is merged with a warning, and two common spellings are an error.
    /// With `true`, common spellings are merged too. With `false`, each spelling is a separate
    /// category or label (see [`Word::exact`](super::Word::exact)).
    pub fn merge_spellings(mut self, merge: bool) -> Self {
        self.merge_spellings = Some(merge);
        self
    }

    /// Infers a schema from `records`, with these options.
    ///
    /// # Errors
    /// The same as for [`Schema::learn`], and if an option names a column that is not among the
    /// `names`.
    pub fn learn(
        &self,
        names: impl IntoIterator<Item: AsRef<str>>,
        records: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
        label: &str,
    ) -> Result<Schema> {
        let records = &Records::new(names, records)?;
        let lookup = TextIndex::for_column_names(records.names.iter().map(String::as_str));
        let field_of = |name: &String| {
            let field = lookup.exact(name.trim()).or_else(|| lookup.equivalent(name.trim()));
            let problem = "is not among the records' names".into();
            field.ok_or_else(|| Error::Column { column: name.clone(), problem })
        };
        let mut roles = vec![ColumnRole::ToInfer; records.names.len()];
        for (name, role) in self.roles.iter().chain([&(label.into(), ColumnRole::Label)]) {
            roles[field_of(name)?] = role.clone();
        }
        let fields_of = |names: &Vec<String>| names.iter().map(field_of).collect();
        let one_hot: Vec<BTreeSet<usize>> =
            self.one_hot.iter().map(fields_of).collect::<Result<_>>()?;

        let used = (0..roles.len()).filter(|&field| !matches!(roles[field], ColumnRole::Ignored));
        // Treat variants of a missing-value marker as missing too, such as `-999.00` for `-999`.
        let spelling =
            &self.spelling.with_marker_variants(used.flat_map(|field| records.column(field)));
        let (mut non_binary_fields, merge_spellings) =
            (fields_of(&self.non_binary_names)?, self.merge_spellings);
        for field in one_hot.iter().flatten() {
            BTreeSet::remove(&mut non_binary_fields, field);
        }
        SchemaLearner {
            records,
            spelling,
            merge_spellings,
            non_binary_fields,
            roles,
            warnings: Vec::new(),
        }
        .learn(label, &one_hot)
    }
}
