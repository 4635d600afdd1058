//! Helpers that the LightGBM and XGBoost importers share: detecting a file's format, parsing
//! fields, and building error messages.

use std::fmt::Display;
use std::str::FromStr;

use crate::classifier::saving::malformed;
use crate::error::{Error, Result, check};
use crate::models::trees::MAX_CLASSES;

const MAX_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Library {
    LightGbm,
    XgBoost,
}

impl Library {
    /// The library that wrote `file`, judging by its first character, which is `{` for XGBoost.
    pub fn of(file: &[u8]) -> Self {
        match file.iter().find(|byte| byte.is_ascii_graphic()) {
            Some(b'{') => Self::XgBoost,
            _ => Self::LightGbm,
        }
    }

    /// The name of the `Importer` method that reads this library's two-class models.
    fn importer_method(self) -> &'static str {
        match self {
            Self::LightGbm => "lightgbm",
            Self::XgBoost => "xgboost",
        }
    }
}

/// The kind of classifier that the caller expects a file to hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ClassifierKind {
    /// One score for two classes.
    Binary,
    /// A score for each class.
    Multiclass,
}

impl ClassifierKind {
    /// Checks that a model of `library` with `n_scores` scores is of this kind. If it is not, the
    /// error names the call that reads it.
    pub fn check(self, n_scores: usize, library: Library) -> Result<()> {
        let method = library.importer_method();
        match (self, n_scores) {
            (Self::Binary, 2..) => Err(malformed(format!(
                "it has scores for {n_scores} classes; read it with `Importer::{method}_multiclass`"
            ))),
            (Self::Multiclass, ..2) => Err(malformed(format!(
                "it has one score for two classes; read it with `Importer::{method}`"
            ))),
            _ => Ok(()),
        }
    }
}

/// The number of scores of a model whose file has this `num_class`. XGBoost writes 0 for a model
/// with one score.
pub(super) fn n_scores_for(num_class: usize) -> Result<usize> {
    check::limit("classes", &[num_class], MAX_CLASSES as u64).map(|()| num_class.max(1))
}

const SAVE_LIGHTGBM_HINT: &str = "LightGBM's with booster.save_model(\"model.txt\")";
const SAVE_XGBOOST_HINT: &str = "XGBoost's with model.save_model(\"model.json\")";

/// Returns `file` as text if it looks like a model saved by `library`. Otherwise the error says
/// what the file appears to be, and how to save the model in a supported format.
pub(super) fn model_text(file: &[u8], library: Library) -> Result<&str> {
    check::limit("bytes in a model file", &[file.len()], MAX_BYTES)?;
    let file = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file).trim_ascii_start();
    let prefix = String::from_utf8_lossy(&file[..file.len().min(256)]);
    let found = match file {
        [0x80, ..] => "a pickle",
        [b'{', b'L' | b'i' | b'U', ..] => "XGBoost's binary UBJSON",
        [b'[', ..] => "a JSON list, such as a dump",
        _ if prefix.starts_with("booster[") || prefix.starts_with("0:") => {
            "a dump of the trees, which lacks the base score"
        }
        [b'{', ..] if prefix.contains("\"max_feature_idx\"") => "LightGBM's JSON dump",
        [b'{', ..] if prefix.contains("\"robust-linear\"") => {
            "this crate's own format; export it first, with `to_lightgbm` or `score_csv --export`"
        }
        [b'{', ..] if library == Library::LightGbm => {
            "JSON; read XGBoost's with `from_xgboost` or `Importer::xgboost_multiclass`"
        }
        _ if prefix.starts_with("tree") && library == Library::XgBoost => {
            "LightGBM's text; read it with `from_lightgbm` or `Importer::lightgbm_multiclass`"
        }
        _ if prefix.starts_with(if library == Library::XgBoost { "{" } else { "tree" }) => {
            return str::from_utf8(file).map_err(malformed);
        }
        _ => "in no known format",
    };
    Err(malformed(format!(
        "it is {found}. Save a model as {SAVE_XGBOOST_HINT}, or as {SAVE_LIGHTGBM_HINT}"
    )))
}

/// Parses `text`, the value of `field`. The error names the field.
pub(super) fn parse<T: FromStr>(field: &str, text: &str) -> Result<T> {
    text.parse().map_err(|_| malformed(format!("`{field}` cannot be {text:.40}")))
}

/// Returns `list[index]`, or an error that names `field` if the list is too short.
pub(super) fn checked_get<T: Copy>(field: &str, list: &[T], index: usize) -> Result<T> {
    list.get(index).copied().ok_or_else(|| malformed(format!("`{field}` is too short")))
}

/// Returns a function that adds the tree's `index` to an error message.
pub(super) fn in_tree(index: usize) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::TooLarge { .. } => error,
        Error::Format { problem } => malformed(format!("in tree {index}, {problem}")),
        error => malformed(format!("in tree {index}, {error}")),
    }
}

/// The error for a model that is not a supported classifier. `what` completes the phrase "it has
/// …", as in "3 targets".
pub(super) fn not_classifier_error(what: impl Display) -> Error {
    malformed(format!(
        "it has {what}, but only a classifier with one label for each row can be read; train with a binary or a multiclass objective, and save that"
    ))
}

/// Makes XGBoost's output valid JSON, by replacing the bare words `Infinity` and `NaN` outside
/// strings with `1e999` and `null`.
pub(super) fn as_strict_json(text: &str) -> String {
    let (mut strict, mut is_in_string) = (String::with_capacity(text.len()), false);
    for piece in text.split_inclusive('"') {
        if is_in_string {
            strict.push_str(piece);
            // The quote that ends this piece closes the string, unless an odd number of backslashes
            // escapes it.
            let backslashes = piece.bytes().rev().skip(1).take_while(|&byte| byte == b'\\');
            is_in_string = backslashes.count() % 2 == 1;
        } else {
            strict.push_str(&piece.replace("Infinity", "1e999").replace("NaN", "null"));
            is_in_string = true;
        }
    }
    strict
}
