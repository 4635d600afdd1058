//! The command-line options for reading a labelled file, and helpers that parse the values of flags.
//!
//! A `Sheet` holds a CSV file's column names and rows, as text. A `Word` is a label or category as
//! text, by default compared without regard to letter case. A `Spelling` is the file's format for
//! numbers and missing values. It is unrelated to `--spellings`, which is about variants of a
//! category such as `a` and `A`.

use std::collections::BTreeMap;

use robust_linear::pipeline::{Schema, SchemaBuilder, Spelling, Word, matches_pattern};

use crate::tabular::{Dialect, Result, SelectedColumns, Sheet};

/// Command-line options for interpreting the columns of a labelled CSV file.
#[derive(clap::Args)]
#[command(next_help_heading = "File")]
pub struct TableOptions {
    /// The line number of the header, or 0 if there is none [default: the first full row].
    #[arg(long, value_name = "LINE")]
    pub header: Option<usize>,
    /// A name for each column of a file that has no header.
    #[arg(long, value_delimiter = ',')]
    pub names: Vec<String>,
    /// The label column [default: the last column, if it looks like class labels].
    #[arg(long, value_name = "COLUMN")]
    pub label: Option<String>,
    /// Columns to leave out, such as identifiers and free text.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// Columns to treat as categorical although they look like numbers or identifiers.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub categories: Vec<String>,
    /// Adjacent 0/1 columns that one-hot encode one categorical feature. Repeat the flag for each
    /// feature, or give each as a pattern such as 'job_*'.
    #[arg(long, value_name = "COLUMNS")]
    pub one_hot: Vec<String>,
    /// A column that identifies groups of related rows, such as a customer id. Each group stays on
    /// one side of every split, and the confidence bounds allow for the groups. It is not a
    /// feature.
    #[arg(long, value_name = "COLUMN")]
    pub group: Option<String>,
    /// Whether case variants such as Spam and spam are the same category or label. By default,
    /// training merges a rare variant into the common one, and refuses two common variants. An
    /// audit matches the model's category names exactly by default.
    #[arg(long = "spellings", value_name = "SPELLINGS", value_enum)]
    pub variant_policy: Option<VariantPolicy>,
    /// Extra values that mean "missing", besides ?, NA, N/A, #N/A, NaN, null and an empty cell.
    #[arg(long, value_name = "CELLS", value_delimiter = ',', allow_hyphen_values = true)]
    pub missing: Vec<String>,
    /// Missing-value markers to treat as ordinary categories, such as NA for North America. In
    /// numeric columns they still mean "missing".
    #[arg(long, value_name = "CELLS", value_delimiter = ',', allow_hyphen_values = true)]
    pub not_missing: Vec<String>,
}

/// The values of `--spellings`: how to treat variants such as `Spam` and `spam`.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum VariantPolicy {
    /// Letter case, Unicode form and a final full stop make no difference.
    Merge,
    /// Each spelling is a separate value.
    Distinct,
}

impl TableOptions {
    /// Returns a schema builder configured by these options, for the selected `columns` of `sheet`.
    pub fn schema_builder(
        &self,
        sheet: &Sheet,
        columns: &SelectedColumns,
        dialect: &Dialect,
    ) -> Result<SchemaBuilder> {
        let mut builder = Schema::builder().spelling(self.spelling(dialect));
        if let Some(policy) = self.variant_policy {
            builder = builder.merge_spellings(policy == VariantPolicy::Merge);
        }
        // In one `--one-hot` list, each pattern is a feature of its own, and the plain names
        // together are one more feature.
        for list in &self.one_hot {
            let (patterns, names): (Vec<_>, Vec<_>) =
                list.split(',').map(String::from).partition(|name| name.contains('*'));
            for group in patterns.into_iter().map(|pattern| vec![pattern]).chain([names]) {
                let indices = find_columns(sheet, "--one-hot", &group)?;
                let named = columns.names.iter().zip(&columns.indices);
                builder = builder.one_hot(
                    named.filter(|(_, index)| indices.contains(index)).map(|(name, _)| name),
                );
            }
        }
        Ok(builder)
    }

    /// Returns the index of the `--group` column, if that flag was given.
    pub fn group(&self, sheet: &Sheet) -> Result<Option<usize>> {
        self.group.as_ref().map(|name| find_column(sheet, "--group", name)).transpose()
    }

    /// Converts a `cell` to a label according to `--spellings`, for use before a schema exists.
    pub fn label_of(&self, cell: &str, spelling: &Spelling) -> Word {
        let word = spelling.word(cell);
        if self.variant_policy == Some(VariantPolicy::Distinct) { Word::exact(word) } else { word }
    }

    /// Returns how the file writes missing values and the decimal mark, according to the flags.
    pub fn spelling(&self, dialect: &Dialect) -> Spelling {
        let spelling = Spelling::default().missing(&self.missing).not_missing(&self.not_missing);
        spelling.decimal_comma(dialect.decimal_comma)
    }
}

/// Returns the index of the one column that `wanted` stands for. Errors name the command-line `flag`.
pub fn find_column(sheet: &Sheet, flag: &str, wanted: &str) -> Result<usize> {
    match *find_columns(sheet, flag, &[wanted])? {
        [index] => Ok(index),
        _ => Err(format!("{flag} takes one column, but {wanted:?} matches several").into()),
    }
}

/// Returns the indices of the columns in the list `wanted`. Each entry is a name, a number (counted
/// from 1), or a pattern such as `job_*`, in which `*` stands for any text.
pub fn find_columns(sheet: &Sheet, flag: &str, wanted: &[impl AsRef<str>]) -> Result<Vec<usize>> {
    let mut indices = Vec::new();
    for wanted in wanted.iter().map(|wanted| wanted.as_ref().trim()) {
        let named =
            sheet.find(wanted).map_err(|error| format!("{flag}: {error}, or give its number"))?;
        let numbered =
            wanted.parse().ok().filter(|number| (1..=sheet.names.len()).contains(number));
        let matching = |pattern: &str| {
            Vec::from_iter(
                (0..sheet.names.len())
                    .filter(|&index| matches_pattern(pattern, &sheet.names[index])),
            )
        };
        let found = named
            .or(numbered.map(|number| number - 1))
            .map_or_else(|| matching(wanted), |index| vec![index]);
        if found.is_empty() {
            let advice = match matching(&format!("{wanted}_*")).is_empty() {
                true => format!("there are {:?}", sheet.names),
                false => format!("to list its one-hot columns, write '{wanted}_*'"),
            };
            return Err(format!("{flag}: no column is called {wanted:?}; {advice}").into());
        }
        indices.extend(found);
    }
    Ok(indices)
}

/// Parses a finite number above 0.
pub fn parse_positive(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite() && *value > 0.0)
}

/// Parses a number strictly between 0 and 1, such as a false-positive rate or a confidence level.
pub fn parse_fraction(text: &str) -> std::result::Result<f64, &'static str> {
    let fraction = text.parse().ok().filter(|&fraction| fraction > 0.0 && fraction < 1.0);
    fraction.ok_or("expected a fraction between 0 and 1, where 1% is 0.01 and 95% is 0.95")
}

/// Returns the index in `labels` of the label `wanted`. Errors name the command-line `flag`.
pub fn find_class(labels: &[Word], flag: &str, wanted: &str) -> Result<usize> {
    let value = |text: &str| text.trim().parse::<f64>().ok();
    let unique_match = |is_wanted: &dyn Fn(&Word) -> bool| {
        let found = Vec::from_iter((0..labels.len()).filter(|&class| is_wanted(&labels[class])));
        if let [only] = *found { Some(only) } else { None }
    };
    // Fall back on numeric equality, so that `1` matches a label that NumPy wrote as `1.0e+00`.
    let class = unique_match(&|known| *known == Word::from(wanted.trim())).or_else(|| {
        unique_match(&|known| {
            value(wanted).is_some_and(|number| value(known.as_str()) == Some(number))
        })
    });
    let neither_or_none = if labels.len() == 2 { "neither" } else { "none" };
    Ok(class.ok_or(format!("{flag}: {wanted:?} is {neither_or_none} of the labels {labels:?}"))?)
}

/// Parses `settings` such as `fraud=20` into a number for each label. `form` describes the expected
/// syntax in error messages.
pub fn parse_label_values(
    flag: &str,
    settings: &[String],
    form: &str,
    labels: &[Word],
    parse: impl Fn(&str) -> Option<f64>,
) -> Result<BTreeMap<Word, f64>> {
    let parsed = settings.iter().map(|setting| parse_assignment(flag, setting, form, &parse));
    values_by_label(flag, parsed.collect::<Result<Vec<_>>>()?, labels)
}

/// Matches the texts in `given` to the `labels`. Errors name the `flag`.
pub fn values_by_label<'a>(
    flag: &str,
    given: impl IntoIterator<Item = (&'a str, f64)>,
    labels: &[Word],
) -> Result<BTreeMap<Word, f64>> {
    let mut values = BTreeMap::new();
    for (label, value) in given {
        let label = &labels[find_class(labels, flag, label)?];
        if values.insert(label.clone(), value).is_some_and(|earlier| earlier != value) {
            return Err(format!("{flag}: {label:?} is given two different values").into());
        }
    }
    Ok(values)
}

/// Parses a `setting` of the form `NAME=VALUE`. It is split at its last `=`, so the name may
/// contain one. Errors name the command-line `flag` and the expected `form`.
pub fn parse_assignment<'a, T>(
    flag: &str,
    setting: &'a str,
    form: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<(&'a str, T)> {
    let parsed =
        setting.rsplit_once('=').and_then(|(name, value)| Some((name, parse(value.trim())?)));
    Ok(parsed.ok_or(format!("{flag}: expected {form}, but found {setting:?}"))?)
}
