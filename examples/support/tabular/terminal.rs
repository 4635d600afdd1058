//! Prints notes, warnings and errors to standard error.

use std::io::Write;
use std::process::ExitCode;

use super::Result;

/// Pairs of a method that the library's messages name, and the command-line flag to name instead.
const METHOD_TO_FLAG: [(&str, &str); 2] = [
    ("`one_hot`", "--one-hot COLUMNS"),
    ("`merge_spellings`", "--spellings merge or --spellings distinct"),
];

/// Prints a line to standard error, with the library's method names replaced by command-line flags.
/// Unlike `eprintln!`, this does not panic on a closed pipe.
pub fn print_stderr(text: impl AsRef<str>) {
    let text = methods_to_flags(text.as_ref());
    // The test harness captures only the output of `eprintln!`.
    if cfg!(test) { eprintln!("{text}") } else { _ = writeln!(std::io::stderr(), "{text}") }
}

/// Replaces the library's method names in a message with the corresponding command-line flags.
pub fn methods_to_flags(text: &str) -> String {
    METHOD_TO_FLAG.iter().fold(text.to_owned(), |text, (method, flag)| text.replace(method, flag))
}

/// The error of a run that finished and wrote its files, but whose results miss a limit.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
#[allow(dead_code, reason = "`score_csv` has no limits")]
pub struct MissedLimit(pub String);

/// Converts the program's `result` to an exit code, and prints the error, if any. The code is 1 for
/// a failure to run and 3 for a missed limit, because `clap` exits with 2 on a wrong command line.
pub fn exit_code(result: Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    let (prefix, code) = if error.is::<MissedLimit>() { ("limit missed", 3) } else { ("error", 1) };
    print_stderr(format!("{prefix}: {error}"));
    ExitCode::from(code)
}
