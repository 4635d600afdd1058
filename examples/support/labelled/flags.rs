//! The flags that describe a labelled file and an attacker.

use std::collections::BTreeMap;

use robust_linear::Lp;
use robust_linear::pipeline::{Schema, SchemaBuilder, Spelling, Word};

use crate::tabular::{Dialect, Fields, Result, Sheet, folded};

#[derive(clap::Args)]
#[command(next_help_heading = "File")]
pub struct TableOptions {
    /// The line that names the columns, or 0 if none does [default: the first full row].
    #[arg(long, value_name = "LINE")]
    pub header: Option<usize>,
    /// A name for each column of a file that has no header.
    #[arg(long, value_delimiter = ',')]
    pub names: Vec<String>,
    /// The column of labels [default: the last, if it can be one].
    #[arg(long, value_name = "COLUMN")]
    pub label: Option<String>,
    /// Columns to leave out, such as identifiers and free text.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// Columns that hold categories although they look like numbers or identifiers.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub categories: Vec<String>,
    /// Neighbouring 0/1 columns that hold one category, so that a row never has two. Repeat the flag
    /// for each category, or give each as a pattern such as 'job_*'.
    #[arg(long, value_name = "COLUMNS")]
    pub one_hot: Vec<String>,
    /// A column, such as a customer's id, whose rows are not independent. They stay on one side of
    /// every split and widen the bounds. It is not trained on.
    #[arg(long, value_name = "COLUMN")]
    pub group: Option<String>,
    /// Whether categories or labels such as Spam and spam are one value [default: a stray spelling
    /// is merged, and two common ones are refused; an audit matches the model's names exactly].
    #[arg(long, value_enum)]
    pub spellings: Option<Spellings>,
    /// Further cells that mean "missing", besides ?, NA, N/A, #N/A, NaN, null and empty ones.
    #[arg(long, value_name = "CELLS", value_delimiter = ',', allow_hyphen_values = true)]
    pub missing: Vec<String>,
    /// Those of these cells that are values after all, such as NA for North America. In a column of
    /// numbers they are still missing.
    #[arg(long, value_name = "CELLS", value_delimiter = ',', allow_hyphen_values = true)]
    pub not_missing: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Spellings {
    /// Letter case, Unicode form and a final full stop make no difference.
    Merge,
    /// Each spelling is a value of its own.
    Distinct,
}

impl TableOptions {
    /// The schema's options that these flags give, for the `fields` of a `sheet`.
    pub fn builder(
        &self,
        sheet: &Sheet,
        fields: &Fields,
        dialect: &Dialect,
    ) -> Result<SchemaBuilder> {
        let mut builder = Schema::builder().spelling(self.spelling(dialect));
        if let Some(spellings) = self.spellings {
            builder = builder.merge_spellings(spellings == Spellings::Merge);
        }
        for list in &self.one_hot {
            let (patterns, names): (Vec<_>, Vec<_>) =
                list.split(',').map(String::from).partition(|name| name.trim().ends_with('*'));
            for group in patterns.into_iter().map(|pattern| vec![pattern]).chain([names]) {
                let places = columns(sheet, "--one-hot", &group)?;
                builder = builder.one_hot(places.into_iter().filter_map(|own| fields.name_of(own)));
            }
        }
        Ok(builder)
    }

    /// The place of the column that --group names.
    pub fn group(&self, sheet: &Sheet) -> Result<Option<usize>> {
        self.group.as_ref().map(|name| column(sheet, "--group", name)).transpose()
    }

    /// The label that a `cell` stands for, before there is a schema to say so.
    pub fn label_of(&self, cell: &str, spelling: &Spelling) -> Word {
        let word = spelling.word(cell);
        if self.spellings == Some(Spellings::Distinct) { Word::exact(word) } else { word }
    }

    pub fn spelling(&self, dialect: &Dialect) -> Spelling {
        let spelling = Spelling::default().missing(&self.missing).not_missing(&self.not_missing);
        spelling.decimal_comma(dialect.decimal_comma)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Attacker")]
pub struct AttackerOptions {
    /// The attack's radius, in the columns' units.
    #[arg(long)]
    pub eps: f64,
    /// How changes add up: 1 for their sum, inf for the largest, 2 or any other p [default: inf,
    /// but 2 to train a linear model, a head or pieces].
    #[arg(long)]
    pub norm: Option<Lp>,
    /// Measure each number's change in its column's standard deviations.
    #[arg(long, alias = "standardize")]
    pub standardise: bool,
    /// The change in a column that has size 1, as in income=500.
    #[arg(long, value_name = "COLUMN=UNIT", value_delimiter = ',')]
    pub scale: Vec<String>,
    /// Columns that the attacker cannot change. In a list, job_* means all that start with job_.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub frozen: Vec<String>,
    /// The only columns that the attacker can change [default: all].
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub movable: Vec<String>,
    /// Numbers that cannot fall.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub only_rise: Vec<String>,
    /// Numbers that cannot rise.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub only_fall: Vec<String>,
    /// Numbers that are whole, before and after an attack.
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub whole: Vec<String>,
    /// Limits on a number, as in hours=0:99. Leave an end out to leave it open.
    #[arg(long, value_name = "COLUMN=LOW:HIGH", value_delimiter = ',')]
    pub range: Vec<String>,
    /// The size of a switch of category or a flip of a 0/1 column, in all columns or in one
    /// [default: 1, or --eps if that is less].
    #[arg(long, value_name = "[COLUMN=]COST", value_delimiter = ',')]
    pub switch_cost: Vec<String>,
    /// The multiple of --eps that rows of one of two labels get, as in ham=0 [default: 1].
    #[arg(long, value_name = "LABEL=SHARE", allow_hyphen_values = true)]
    pub budget: Vec<String>,
}

/// The column that a value of `flag` names.
pub fn column(sheet: &Sheet, flag: &str, wanted: &str) -> Result<usize> {
    let wanted = wanted.trim();
    let named =
        sheet.find(wanted).map_err(|error| format!("{flag}: {error}, or give its number"))?;
    let numbered = wanted.parse().ok().filter(|number| (1..=sheet.names.len()).contains(number));
    let unknown = || match sheet.names.iter().any(|name| name.starts_with(&format!("{wanted}_"))) {
        true => format!(
            "{flag}: no column is called {wanted:?}; a list takes its one-hot columns as '{wanted}_*'"
        ),
        false => format!("{flag}: no column is called {wanted:?}; there are {:?}", sheet.names),
    };
    Ok(named.or(numbered.map(|number| number - 1)).ok_or_else(unknown)?)
}

/// The same for a list, in which `job_*` stands for all columns whose names start with `job_`.
pub fn columns(sheet: &Sheet, flag: &str, wanted: &[String]) -> Result<Vec<usize>> {
    let mut places = Vec::new();
    for name in wanted {
        let start = name.trim().strip_suffix('*').map(folded);
        let matches = |&place: &usize| {
            start.as_ref().is_some_and(|start| folded(&sheet.names[place]).starts_with(start))
        };
        let matching = Vec::from_iter((0..sheet.names.len()).filter(matches));
        match column(sheet, flag, name) {
            Err(_) if !matching.is_empty() => places.extend(matching),
            place => places.push(place?),
        }
    }
    Ok(places)
}

pub fn positive(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite() && *value > 0.0)
}

/// Reads a rate or a confidence.
pub fn share(text: &str) -> std::result::Result<f64, &'static str> {
    let share = text.parse().ok().filter(|&share| share > 0.0 && share < 1.0);
    share.ok_or("expected a share between 0 and 1, where 1% is 0.01 and 95% is 0.95")
}

/// The class of the label that a value of `flag` names.
pub fn class(labels: &[Word], flag: &str, wanted: &str) -> Result<usize> {
    let value = |text: &str| text.trim().parse::<f64>().ok();
    let matches = |is_wanted: &dyn Fn(&Word) -> bool| {
        let found = Vec::from_iter((0..labels.len()).filter(|&class| is_wanted(&labels[class])));
        if let [only] = *found { Some(only) } else { None }
    };
    // A label that NumPy wrote as 1.0e+00 need not be typed so.
    let class = matches(&|known| *known == Word::from(wanted.trim())).or_else(|| {
        matches(&|known| value(wanted).is_some_and(|own| value(known.as_str()) == Some(own)))
    });
    let none = if labels.len() == 2 { "neither" } else { "none" };
    Ok(class.ok_or(format!("{flag}: {wanted:?} is {none} of the labels {labels:?}"))?)
}

/// The number that some `settings` of the `form` `LABEL=NUMBER` give each label.
pub fn by_label(
    flag: &str,
    settings: &[String],
    form: &str,
    labels: &[Word],
    parse: impl Fn(&str) -> Option<f64>,
) -> Result<BTreeMap<Word, f64>> {
    let mut values = BTreeMap::new();
    for setting in settings {
        let (label, value) = assignment(flag, setting, form, &parse)?;
        let label = &labels[class(labels, flag, label)?];
        if values.insert(label.clone(), value).is_some_and(|earlier| earlier != value) {
            return Err(format!("{flag}: {label:?} is given two different values").into());
        }
    }
    Ok(values)
}

/// The two sides of `NAME=VALUE`. The name may hold an `=` too.
pub fn assignment<'a, T>(
    flag: &str,
    setting: &'a str,
    form: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<(&'a str, T)> {
    let parsed =
        setting.rsplit_once('=').and_then(|(name, value)| Some((name, parse(value.trim())?)));
    Ok(parsed.ok_or(format!("{flag}: expected {form}, but found {setting:?}"))?)
}
