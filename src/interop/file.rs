//! Helpers that the LightGBM and XGBoost importers share: detecting a file's format, parsing
//! fields, and building error messages.

use std::fmt::Display;
use std::str::FromStr;

use crate::classifier::saving::malformed;
use crate::error::{Error, Result, check};

const MAX_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Library {
    LightGbm,
    XgBoost,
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
        [b'{', ..] if library == Library::LightGbm => "JSON; read XGBoost's with `from_xgboost`",
        _ if prefix.starts_with("tree") && library == Library::XgBoost => {
            "LightGBM's text; read it with `from_lightgbm`"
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

/// The error for a model that is not a binary classifier. `what` completes the phrase "it has …",
/// as in "scores for 3 classes".
pub(super) fn not_binary_error(what: impl Display) -> Error {
    malformed(format!(
        "it has {what}, but only one score for two classes can be read; train with a binary objective, and save that"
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
