//! Telling numbers from categories, and both from what a model cannot use.

use std::collections::BTreeSet;
use std::ops::Range;

use super::column::{Column, Form, Value};
use super::lookup::Matching;
use super::numeric_text::{
    are_mostly_numbers, are_too_long, look_like_codes, look_like_identifiers,
};
use super::one_hot::{self, Flag, Group, Runs};
use super::records::Records;
use super::schema::{Schema, faulty_cell};
use super::spelling::Spelling;
use super::variants::Values;
use super::word::Word;
use crate::error::{Error, Result, check};
use crate::numeric::order::{sort_by_key, sort_values};

/// A column is taken for identifiers or free text if it has more categories than the first, or more
/// than the second and nearly one for each row.
const MOST_CATEGORIES: usize = 1000;
const FEW_CATEGORIES: usize = 10;

/// What is known of a column before its cells are read.
#[derive(Clone, Debug)]
pub(super) enum Role {
    Unknown,
    Ignored,
    Label,
    Category,
    /// One of the 0/1 columns of a category.
    Level,
    Declared(Box<Column>),
}

pub(super) struct Learner<'a> {
    pub records: &'a Records,
    pub spelling: &'a Spelling,
    pub merge_spellings: Option<bool>,
    /// The places of the columns that are no flags, whatever their cells.
    pub numbers: BTreeSet<usize>,
    /// One for each of the records' names.
    pub roles: Vec<Role>,
    pub warnings: Vec<String>,
}

impl Learner<'_> {
    /// The caller has `declared` that each of some sets of places is a one-hot group.
    pub fn schema(mut self, label: &str, declared: &[BTreeSet<usize>]) -> Result<Schema> {
        check::count("the number of records", self.records.n_rows)?;
        let mut places = Vec::from_iter(0..self.roles.len());
        places.retain(|&place| self.is_kept(place));
        let mut flags = Vec::from_iter(places.iter().map(|&place| self.flag(place)));
        if let Some(index) = places.iter().position(|&own| matches!(self.roles[own], Role::Label)) {
            if self.runs(&places, &flags, &[]).complete.iter().any(|run| run.contains(&index)) {
                self.warnings.push(format!(
                    "the label {label:?} looks like one level of a category, which its neighbours give away"
                ));
            }
            self.values(places.remove(index))?;
            flags.remove(index);
        }

        let mut groups = self.groups(&places, &flags, declared)?;
        let mut is_in_group = vec![false; places.len()];
        for index in groups.iter().flat_map(|group| group.columns.clone()) {
            is_in_group[index] = true;
            if matches!(self.roles[places[index]], Role::Unknown) {
                self.roles[places[index]] = Role::Level;
            }
        }
        let mut columns = Vec::new();
        for (index, (&place, flag)) in places.iter().zip(&flags).enumerate() {
            let column = self.column(place, flag.is_some())?;
            let is_lone_flag = flag.as_ref().is_some_and(|flag| self.is_plainly_flag(place, flag));
            if is_lone_flag && column.form == Form::Number && !is_in_group[index] {
                groups.push(Group { columns: index..index + 1, is_declared: false });
            }
            columns.push(column);
        }
        sort_by_key(&mut groups, |group| group.columns.start as f64);

        let mut schema = Schema::new(columns, label)?.with_spelling(self.spelling.clone());
        (schema.one_hot, schema.warnings) = (groups, self.warnings);
        schema.merge_spellings = self.merge_spellings;
        Ok(schema)
    }

    /// The `declared` one-hot groups, and those that the `flags` at these `places` show.
    fn groups(
        &mut self,
        places: &[usize],
        flags: &[Option<Flag>],
        declared: &[BTreeSet<usize>],
    ) -> Result<Vec<Group>> {
        let mut groups = Vec::<Group>::new();
        for members in declared {
            let indices = members.iter().filter_map(|place| places.binary_search(place).ok());
            let indices = Vec::from_iter(indices);
            let (Some(&first), Some(&last)) = (indices.first(), indices.last()) else { continue };
            for index in first..=last {
                let problem = match &flags[index] {
                    _ if !members.contains(&places[index]) => {
                        "lies between the columns of a one-hot group, which must be neighbours; reorder the columns"
                    }
                    _ if groups.iter().any(|group| group.columns.contains(&index)) => {
                        "is in two one-hot groups"
                    }
                    None => "is in a one-hot group, but holds other values than 0 and 1",
                    Some(flag) if first < last && !self.may_join(places[index], flag) => {
                        "is in a one-hot group, where a missing cell must count as 0"
                    }
                    Some(_) => continue,
                };
                let column = self.records.names[places[index]].clone();
                return Err(Error::Column { column, problem: problem.into() });
            }
            groups.push(Group { columns: first..last + 1, is_declared: true });
        }

        let Runs { complete, likely } = self.runs(places, flags, &groups);
        let name = |index: usize| &self.records.names[places[index]];
        let ends = |run: &Range<usize>| format!("{:?} to {:?}", name(run.start), name(run.end - 1));
        if !likely.is_empty() {
            self.warnings.push(format!(
                "no row has two 1s among the columns {}. They are attacked as separate flags; if they hold one category, declare it with `one_hot`",
                Vec::from_iter(likely.iter().map(ends)).join(", or among ")
            ));
        }
        groups.extend(complete.into_iter().map(|columns| Group { columns, is_declared: false }));
        Ok(groups)
    }

    /// The runs among the `flags` at these `places`, but for those in the `known` groups.
    fn runs(&self, places: &[usize], flags: &[Option<Flag>], known: &[Group]) -> Runs {
        let joining = flags.iter().zip(places);
        let mut free = Vec::from_iter(
            joining.map(|(flag, &place)| flag.as_ref().filter(|own| self.may_join(place, own))),
        );
        known.iter().for_each(|group| free[group.columns.clone()].fill(None));
        one_hot::runs(&free, self.records.n_rows)
    }

    /// In a group, a missing cell has to read as 0 and nothing else.
    fn may_join(&self, place: usize, flag: &Flag) -> bool {
        let Role::Declared(column) = &self.roles[place] else { return true };
        let reads_gaps_as_zero = column.stand_in == 0.0 || flag.gaps.is_empty();
        column.form == Form::Number && !column.has_missing && reads_gaps_as_zero
    }

    /// A column that is always 0, or always 1, may be any number unless it is written in words.
    fn is_plainly_flag(&self, place: usize, flag: &Flag) -> bool {
        let is_word =
            |cell: &str| self.spelling.number(cell).is_none() && !self.spelling.is_missing(cell);
        (1..self.records.n_rows - flag.gaps.len()).contains(&flag.ones.len())
            || self.records.column(place).any(is_word)
    }

    fn is_kept(&mut self, place: usize) -> bool {
        match self.roles[place] {
            Role::Ignored => false,
            Role::Label | Role::Declared(_) => true,
            _ if self.records.column(place).any(|cell| !self.spelling.is_missing(cell)) => true,
            _ => {
                self.warn(place, "has no values, and is left out");
                false
            }
        }
    }

    fn warn(&mut self, place: usize, problem: &str) {
        self.warnings.push(format!("the column {:?} {problem}", self.records.names[place]));
    }

    /// The column at `place`, if it may be a number that is always 0 or 1.
    fn flag(&self, place: usize) -> Option<Flag> {
        match &self.roles[place] {
            _ if self.numbers.contains(&place) => return None,
            Role::Category => return None,
            Role::Declared(column) if !column.levels.is_empty() => return None,
            _ => {}
        }
        let mut flag = Flag::default();
        for (row, cell) in self.records.column(place).enumerate() {
            if self.spelling.is_missing(cell) {
                flag.gaps.push(row);
            } else if self.spelling.flag(cell)? == 1.0 {
                flag.ones.push(row);
            }
        }
        Some(flag)
    }

    fn column(&mut self, place: usize, is_flag: bool) -> Result<Column> {
        let Self { records, spelling, .. } = *self;
        let cells = BTreeSet::from_iter(records.column(place));
        let (gaps, filled): (Vec<&str>, Vec<&str>) =
            cells.into_iter().partition(|cell| spelling.is_missing_number(cell));
        let is_category = match &self.roles[place] {
            Role::Declared(column) => {
                let mut column = Column::clone(column);
                column.is_flag = is_flag;
                return Ok(column);
            }
            Role::Category => true,
            Role::Level => false,
            _ => !are_mostly_numbers(&filled),
        };
        let is_gap = |cell: &&str| !is_category || spelling.is_missing_category(cell);
        let gaps = Vec::from_iter(gaps.into_iter().filter(is_gap));
        if gaps.iter().any(|cell| !cell.eq_ignore_ascii_case(gaps[0])) {
            self.warn(
                place,
                &format!("has several kinds of missing cell, {gaps:?}, which count as one"),
            );
        }
        let is_abbreviation =
            |cell: &&str| cell.len() == 2 && cell.bytes().all(|own| own.is_ascii_uppercase());
        if is_category && gaps == ["NA"] && filled.iter().any(is_abbreviation) {
            self.warn(
                place,
                "has \"NA\" as missing; if that is a category, list it as not missing",
            );
        }
        let mut column = match is_category {
            true => self.categories(place)?,
            false => self.numbers(place, is_flag, &filled)?,
        };
        column.is_flag = is_flag;
        // A switch cannot clear a mark, so a model could lean on that of a level.
        match self.roles[place] {
            Role::Level => column.expects_missing = !gaps.is_empty(),
            _ => column.has_missing = !gaps.is_empty(),
        }
        Ok(column)
    }

    /// The distinct categories or labels at `place`, with a warning that lists any merged spellings.
    fn values(&mut self, place: usize) -> Result<Vec<Word>> {
        let Self { records, spelling, merge_spellings, .. } = *self;
        let cells = records.column(place).filter(|cell| !spelling.is_missing_category(cell));
        let Values { words, merges } =
            Values::of(&records.names[place], cells, spelling, merge_spellings)?;
        if !merges.is_empty() {
            self.warn(place, &format!("has spellings that are merged: {}", merges.join(", ")));
        }
        Ok(words)
    }

    fn categories(&mut self, place: usize) -> Result<Column> {
        let Self { records, spelling, .. } = *self;
        let cells = records.column(place).filter(|cell| !spelling.is_missing_category(cell));
        let matching =
            if self.merge_spellings == Some(false) { Matching::Exact } else { Matching::Loose };
        let column = Column::new(
            records.names[place].clone(),
            Form::Categories,
            self.values(place)?,
            matching,
        );
        let count = column.levels.len();
        if count > (cells.count() / 2).clamp(FEW_CATEGORIES, MOST_CATEGORIES)
            && !matches!(self.roles[place], Role::Category)
        {
            return Err(column.error(format!(
                "looks like free text or identifiers, with {count} different values; ignore it, or list it among the categories"
            )));
        }
        Ok(column)
    }

    /// The column's distinct `cells` are given, but for the missing ones.
    fn numbers(&mut self, place: usize, is_flag: bool, cells: &[&str]) -> Result<Column> {
        let mut column = Column::number(&self.records.names[place], 0.0);
        if are_too_long(cells) {
            return Err(column.error(
                "has whole numbers with too many digits to tell apart, as identifiers do; ignore it, or list it among the categories",
            ));
        }
        column.is_flag = is_flag;
        let mut numbers = Vec::new();
        for (row, cell) in self.records.column(place).enumerate() {
            match column.read(cell, self.spelling) {
                Ok(Value::Number(number)) => numbers.push(number),
                Ok(_) => {}
                Err(problem) => return Err(faulty_cell(Some(row), &column.name, cell, problem)),
            }
        }
        sort_values(&mut numbers);
        // A missing level reads as 0, so that no row gets two.
        if !matches!(self.roles[place], Role::Level) {
            column.stand_in = numbers.get(numbers.len() / 2).copied().unwrap_or(0.0);
        }
        column.seen = numbers.first().zip(numbers.last()).map(|(&low, &high)| [low, high]);
        if look_like_identifiers(&numbers) {
            self.warn(place, "looks like identifiers, with another whole number in each row");
        } else if look_like_codes(&numbers, cells) {
            self.warn(place, "is read as numbers; if they are codes, list it among the categories");
        }
        Ok(column)
    }
}
