//! The text of a model file, and advice for the other forms in which models are kept.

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

const AS_TEXT: &str = "LightGBM's with booster.save_model(\"model.txt\")";
const AS_JSON: &str = "XGBoost's with model.save_model(\"model.json\")";

/// The text of a `file` that looks as if `library` had saved it.
pub(super) fn text_of(file: &[u8], library: Library) -> Result<&str> {
    check::limit("bytes in a model file", &[file.len()], MAX_BYTES)?;
    let file = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file).trim_ascii_start();
    let start = String::from_utf8_lossy(&file[..file.len().min(256)]);
    let found = match file {
        [0x80, ..] => "a pickle",
        [b'{', b'L' | b'i' | b'U', ..] => "XGBoost's binary UBJSON",
        [b'[', ..] => "a JSON list, such as a dump",
        _ if start.starts_with("booster[") || start.starts_with("0:") => {
            "a dump, which lacks the prior"
        }
        [b'{', ..] if start.contains("\"max_feature_idx\"") => "LightGBM's JSON dump",
        [b'{', ..] if library == Library::LightGbm => "JSON; read XGBoost's with `from_xgboost`",
        _ if start.starts_with("tree") && library == Library::XgBoost => {
            "LightGBM's text; read it with `from_lightgbm`"
        }
        _ if start.starts_with(if library == Library::XgBoost { "{" } else { "tree" }) => {
            return str::from_utf8(file).map_err(malformed);
        }
        _ => "in no known format",
    };
    Err(malformed(format!("it is {found}. Save a model as {AS_JSON}, or as {AS_TEXT}")))
}

pub(super) fn parse<T: FromStr>(field: &str, text: &str) -> Result<T> {
    text.parse().map_err(|_| malformed(format!("`{field}` cannot be {text:.40}")))
}

/// The entry of a `field`'s `list` at some `place`.
pub(super) fn entry<T: Copy>(field: &str, list: &[T], place: usize) -> Result<T> {
    list.get(place).copied().ok_or_else(|| malformed(format!("`{field}` is too short")))
}

/// Names the tree that an error is about.
pub(super) fn in_tree(place: usize) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::TooLarge { .. } => error,
        Error::Format { problem } => malformed(format!("in tree {place}, {problem}")),
        error => malformed(format!("in tree {place}, {error}")),
    }
}

pub(super) fn not_two_classes(what: impl Display) -> Error {
    malformed(format!(
        "it has {what}, but only one score for two classes can be read; train with a binary objective, and save that"
    ))
}

/// XGBoost writes `Infinity` and `NaN` outside strings, where JSON has no such words.
pub(super) fn as_strict_json(text: &str) -> String {
    let (mut strict, mut is_in_string) = (String::with_capacity(text.len()), false);
    for piece in text.split_inclusive('"') {
        if is_in_string {
            strict.push_str(piece);
            let backslashes = piece.bytes().rev().skip(1).take_while(|&byte| byte == b'\\');
            is_in_string = backslashes.count() % 2 == 1;
        } else {
            strict.push_str(&piece.replace("Infinity", "1e999").replace("NaN", "null"));
            is_in_string = true;
        }
    }
    strict
}
