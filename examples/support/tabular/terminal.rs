//! Messages on standard error.

use std::io::Write;
use std::process::ExitCode;

use super::Result;

/// The library's messages name its methods, and these are the flags that stand for them.
const FLAGS: [(&str, &str); 2] = [
    ("`one_hot`", "--one-hot COLUMNS"),
    ("`merge_spellings`", "--spellings merge or --spellings distinct"),
];

/// Prints a line. Unlike `eprintln!`, it goes on if the reader of a pipe has gone.
pub fn tell(text: impl AsRef<str>) {
    let text = in_terms_of_flags(text.as_ref());
    // Only the macro's output is captured by a test.
    if cfg!(test) { eprintln!("{text}") } else { _ = writeln!(std::io::stderr(), "{text}") }
}

pub fn in_terms_of_flags(text: &str) -> String {
    FLAGS.iter().fold(text.to_owned(), |text, (method, flag)| text.replace(method, flag))
}

/// Prints the error of a `result`, if it has one.
pub fn exit_code(result: Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    tell(format!("error: {error}"));
    ExitCode::FAILURE
}
