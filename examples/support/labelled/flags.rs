//! The command-line options for reading a labelled file and for the attacker, and helpers that
//! parse their values.
//!
//! A `Sheet` holds a CSV file's column names and rows, as text. A `Word` is a label or category as
//! text, by default compared without regard to letter case. A `Spelling` is the file's format for
//! numbers and missing values. It is unrelated to `--spellings`, which is about variants of a
//! category such as `a` and `A`.

use std::collections::BTreeMap;

use robust_linear::Lp;
use robust_linear::pipeline::{Schema, SchemaBuilder, Spelling, Word};

use crate::tabular::{Dialect, Result, SelectedColumns, Sheet, fold_case};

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
                list.split(',').map(String::from).partition(|name| name.trim().ends_with('*'));
            for group in patterns.into_iter().map(|pattern| vec![pattern]).chain([names]) {
                let indices = find_columns(sheet, "--one-hot", &group)?;
                builder =
                    builder.one_hot(indices.into_iter().filter_map(|index| columns.name_of(index)));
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

/// Command-line options that define the threat model.
#[derive(clap::Args)]
#[command(next_help_heading = "Attacker")]
pub struct AttackerOptions {
    /// The attack size ε: the largest change to a row, measured by --norm. It is in the columns'
    /// own units, unless --standardise or --scale is given.
    #[arg(long)]
    pub eps: f64,
    /// The ℓp norm of a change: inf (the largest change to any column), 1 (the sum of the changes),
    /// 2 (Euclidean) or any other p [default: inf, but 2 for fit_csv's --model linear, head and
    /// piecewise].
    #[arg(long)]
    pub norm: Option<Lp>,
    /// Measure the change to each numeric column in standard deviations of that column.
    #[arg(long, alias = "standardize")]
    pub standardise: bool,
    /// The unit in which a column's change is measured: with income=500, a change of 500 has size
    /// 1.
    #[arg(long, value_name = "COLUMN=UNIT", value_delimiter = ',')]
    pub scale: Vec<String>,
    /// Columns that the attacker cannot change. In a list, job_* means all that start with job_.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub frozen: Vec<String>,
    /// The only columns that the attacker can change [default: all].
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub movable: Vec<String>,
    /// Numeric or yes/no columns that the attacker can only increase.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub only_rise: Vec<String>,
    /// Numeric or yes/no columns that the attacker can only decrease.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub only_fall: Vec<String>,
    /// Numeric columns that hold integers, before and after an attack.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub whole: Vec<String>,
    /// Bounds that a numeric column stays within, as in hours=0:99. Omit an end for no bound.
    #[arg(long, value_name = "COLUMN=LOW:HIGH", value_delimiter = ',')]
    pub range: Vec<String>,
    /// The cost of switching a category or flipping a 0/1 column, in the same units as --eps, for
    /// all columns or for one [default: 1, or --eps if that is less].
    #[arg(long, value_name = "[COLUMN=]COST", value_delimiter = ',')]
    pub switch_cost: Vec<String>,
    /// The class budget: rows with this true label are attacked with this multiple of --eps. With
    /// legit=0, legit rows are never attacked. For two classes only [default: 1].
    #[arg(long = "budget", value_name = "LABEL=MULTIPLE", allow_hyphen_values = true)]
    pub class_budgets: Vec<String>,
}

/// Returns the index of the column that `wanted` gives by name or by number (counted from 1).
/// Errors name the command-line `flag`.
pub fn find_column(sheet: &Sheet, flag: &str, wanted: &str) -> Result<usize> {
    let wanted = wanted.trim();
    let named =
        sheet.find(wanted).map_err(|error| format!("{flag}: {error}, or give its number"))?;
    let numbered = wanted.parse().ok().filter(|number| (1..=sheet.names.len()).contains(number));
    let unknown = || match sheet.names.iter().any(|name| name.starts_with(&format!("{wanted}_"))) {
        true => format!(
            "{flag}: no column is called {wanted:?}; to list its one-hot columns, write '{wanted}_*'"
        ),
        false => format!("{flag}: no column is called {wanted:?}; there are {:?}", sheet.names),
    };
    Ok(named.or(numbered.map(|number| number - 1)).ok_or_else(unknown)?)
}

/// Returns the indices of the columns in the list `wanted`. Each entry is a name, a number, or a
/// pattern such as `job_*`, which matches all names that start with `job_`.
pub fn find_columns(sheet: &Sheet, flag: &str, wanted: &[String]) -> Result<Vec<usize>> {
    let mut indices = Vec::new();
    for name in wanted {
        let prefix = name.trim().strip_suffix('*').map(fold_case);
        let matches = |&index: &usize| {
            prefix.as_ref().is_some_and(|prefix| fold_case(&sheet.names[index]).starts_with(prefix))
        };
        let matching = Vec::from_iter((0..sheet.names.len()).filter(matches));
        match find_column(sheet, flag, name) {
            Err(_) if !matching.is_empty() => indices.extend(matching),
            index => indices.push(index?),
        }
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
    let mut values = BTreeMap::new();
    for setting in settings {
        let (label, value) = parse_assignment(flag, setting, form, &parse)?;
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
