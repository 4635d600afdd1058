//! The public entry to learning a schema, and its options.

use std::collections::BTreeSet;

use super::column::Column;
use super::learning::{Learner, Role};
use super::lookup::Lookup;
use super::records::Records;
use super::schema::Schema;
use super::spelling::Spelling;
use crate::error::{Error, Result};

impl Schema {
    /// Learns a column for each of the `names` but the `label`, from `records` of as many cells.
    ///
    /// A column in which most different cells are numbers holds numbers, with its median as the
    /// stand-in. Any other holds categories. Either gets a [mark](Column::with_missing) if it has
    /// missing cells, and one with no values is left out. A column of 0 and 1 is a flag, which
    /// an attacker flips. Neighbouring flags with exactly one 1 in every row are attacked as one
    /// category. See the result's [`warnings`](Self::warnings).
    ///
    /// # Errors
    /// - [`Error::Column`] if the label is not among the names, if a name comes twice, or if a
    ///   column looks like free text or identifiers.
    /// - [`Error::RecordLength`] for a record with more or fewer cells.
    /// - [`Error::Cell`] for a word, `$1,200`, `25 months` or the wrong decimal mark among numbers.
    /// - [`Error::Ambiguous`] if a category or a label has two common spellings, such as `a` and `A`.
    pub fn learn(
        names: impl IntoIterator<Item: AsRef<str>>,
        records: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
        label: &str,
    ) -> Result<Self> {
        Self::builder().learn(names, records, label)
    }

    /// The options of that, at their defaults.
    pub fn builder() -> SchemaBuilder {
        SchemaBuilder::default()
    }
}

/// The options of [`Schema::learn`]. Setters cannot fail; [`learn`](Self::learn) checks everything.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SchemaBuilder {
    spelling: Spelling,
    /// A later role for a name replaces an earlier one.
    roles: Vec<(String, Role)>,
    numbers: Vec<String>,
    one_hot: Vec<Vec<String>>,
    merge_spellings: Option<bool>,
}

impl SchemaBuilder {
    /// How cells are written.
    pub fn spelling(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }

    /// Leaves these columns out, as identifiers and free text must be.
    pub fn ignore(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.roles.extend(names.into_iter().map(|name| (name.into(), Role::Ignored)));
        self
    }

    /// These hold categories, although they look like numbers or identifiers.
    pub fn categories(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.roles.extend(names.into_iter().map(|name| (name.into(), Role::Category)));
        self
    }

    /// Takes these columns as they are, in their places among the names.
    pub fn declare(mut self, columns: impl IntoIterator<Item = Column>) -> Self {
        let role = |column: Column| (column.name.clone(), Role::Declared(column.into()));
        self.roles.extend(columns.into_iter().map(role));
        self
    }

    /// These are no flags even if the records have only 0 and 1 in them, as a rare count may. That
    /// gives way to [`one_hot`](Self::one_hot).
    pub fn numbers(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.numbers.extend(names.into_iter().map(Into::into));
        self
    }

    /// These neighbouring 0/1 columns hold one category, of which a row has at most one level. The
    /// attacker switches between them, and never sets two. Call it once for each category.
    ///
    /// It is needed where a level was dropped, or where a level has a rule of its own.
    pub fn one_hot(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.one_hot.push(names.into_iter().map(Into::into).collect());
        self
    }

    /// Whether categories or labels that differ only in letter case, Unicode form or a final full
    /// stop are one value.
    ///
    /// By default a stray spelling is merged with a warning, and two common ones are refused. If
    /// they are kept apart, labels are [`Word::exact`](super::Word::exact).
    pub fn merge_spellings(mut self, merge: bool) -> Self {
        self.merge_spellings = Some(merge);
        self
    }

    /// Learns the other columns from these `records`.
    ///
    /// # Errors
    /// As [`Schema::learn`], and if an option names a column that is not among the `names`.
    pub fn learn(
        &self,
        names: impl IntoIterator<Item: AsRef<str>>,
        records: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
        label: &str,
    ) -> Result<Schema> {
        let records = &Records::new(names, records)?;
        let lookup = Lookup::of_names(records.names.iter().map(String::as_str));
        let place_of = |name: &String| {
            let place = lookup.exact(name.trim()).or_else(|| lookup.alike(name.trim()));
            let problem = "is not among the records' names".into();
            place.ok_or_else(|| Error::Column { column: name.clone(), problem })
        };
        let mut roles = vec![Role::Unknown; records.names.len()];
        for (name, role) in self.roles.iter().chain([&(label.into(), Role::Label)]) {
            roles[place_of(name)?] = role.clone();
        }
        let places_of = |names: &Vec<String>| names.iter().map(place_of).collect();
        let one_hot: Vec<BTreeSet<usize>> =
            self.one_hot.iter().map(places_of).collect::<Result<_>>()?;

        let used = (0..roles.len()).filter(|&place| !matches!(roles[place], Role::Ignored));
        let spelling = &self.spelling.with_forms_in(used.flat_map(|place| records.column(place)));
        let (mut numbers, merge_spellings) = (places_of(&self.numbers)?, self.merge_spellings);
        for place in one_hot.iter().flatten() {
            BTreeSet::remove(&mut numbers, place);
        }
        Learner { records, spelling, merge_spellings, numbers, roles, warnings: Vec::new() }
            .schema(label, &one_hot)
    }
}
