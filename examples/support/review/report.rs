//! Builds a report from text, tables and charts. Most content is both printed to the terminal as it
//! is added, and collected for a self-contained HTML page. Figures for programs are collected as JSON.

use std::io::Write;
use std::iter::once;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::{Map, Value};

use crate::plot::{self, Panel};
use crate::tabular::{Result, methods_to_flags, print_stderr};

/// Forbids scripts and external resources in the HTML page. This is a second defence against HTML
/// in a data file, since the templates already escape all text.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// Definitions of the terms that the summary uses, shown directly below it.
const DEFINITIONS: [(&str, &str); 3] = [
    ("Clean error", "is the fraction of rows that are misclassified without attack."),
    (
        "Robust error",
        "is the fraction that are misclassified, or not proven safe from every allowed attack. It is an upper bound: no allowed attack can cause more errors on these rows.",
    ),
    (
        "Certified recall",
        "is the fraction of a class's rows that are proven to be detected under every allowed attack. False-positive rates are measured without attack.",
    ),
];

/// A report under construction. The HTML page has the summary, then the warnings, then the body.
pub struct Report {
    title: String,
    /// The rows of the summary table.
    summary: Vec<Markup>,
    warnings: Vec<String>,
    body: Vec<Markup>,
    /// The content of `metrics.json`.
    metrics: Map<String, Value>,
    /// Whether the current section is also printed to the terminal.
    is_printed: bool,
}

impl Report {
    pub fn new(title: String) -> Self {
        let (summary, warnings, body, metrics) = Default::default();
        Self { title, summary, warnings, body, metrics, is_printed: false }
    }

    /// Starts a section that goes to both outputs. The terminal gets a blank line instead of the
    /// title.
    pub fn section(&mut self, title: &str) {
        self.is_printed = true;
        if !self.body.is_empty() {
            self.print("");
        }
        self.body.push(html! { h2 { (title) } });
    }

    /// Starts a section that is not printed to the terminal.
    pub fn html_only_section(&mut self, title: &str) {
        self.is_printed = false;
        self.body.push(html! { h2 { (title) } });
    }

    /// Prints a line to the terminal without adding it to the HTML page. Does nothing in an
    /// HTML-only section. Write errors are ignored, so that a closed pipe does not stop the program
    /// before it saves its files.
    pub fn print(&self, text: &str) {
        // Print nothing in tests, because the test harness would not capture this direct write.
        if self.is_printed && !cfg!(test) {
            _ = writeln!(std::io::stdout(), "{text}");
        }
    }

    /// Adds text. In HTML each line becomes a paragraph, or a list item if it is indented.
    pub fn text(&mut self, text: &str) {
        self.print(text);
        let is_item = |line: &str| line.starts_with("  ");
        for lines in Vec::from_iter(text.lines()).chunk_by(|a, b| is_item(a) && is_item(b)) {
            self.body.push(html! {
                @if is_item(lines[0]) {
                    ul { @for line in lines { li { (line.trim()) } } }
                } @else {
                    p { (lines[0]) }
                }
            });
        }
    }

    /// Adds a heading to the summary at the top of the HTML page.
    pub fn summary_heading(&mut self, text: &str) {
        self.summary.push(html! { tr.heading { th colspan="2" { (text) } } });
    }

    /// Adds a labelled row to the summary at the top of the HTML page.
    pub fn summarise(&mut self, label: &str, text: &str) {
        self.summary.push(html! { tr { th { (label) } td { (text) } } });
    }

    /// Prints a warning to standard error, and adds it to the HTML page below the summary.
    pub fn warn(&mut self, text: &str) {
        print_stderr(format!("warning: {text}"));
        self.warnings.push(methods_to_flags(text));
    }

    /// Adds a table. The first column is aligned left, for names, and the others right, for
    /// numbers.
    pub fn table(&mut self, heading: &[&str], rows: Vec<Vec<String>>) {
        let lines = once(heading.iter().map(|&cell| cell.into()).collect()).chain(rows.clone());
        let lines: Vec<Vec<String>> = lines.collect();
        let width = |column: usize| {
            let cells = lines.iter().filter_map(|line| line.get(column));
            cells.map(|cell| cell.chars().count()).fold(0, usize::max).min(60)
        };
        let padded = |(column, cell): (usize, &String)| match column {
            0 => format!("{cell:0$}", width(column)),
            _ => format!("  {cell:>0$}", width(column)),
        };
        let lines = lines.iter().map(|line| line.iter().enumerate().map(padded).collect());
        self.table_with_terminal_text(&lines.collect::<Vec<String>>().join("\n"), heading, rows);
    }

    /// Adds a table to the HTML page, and prints the preformatted `text` to the terminal in its
    /// place.
    pub fn table_with_terminal_text(
        &mut self,
        text: &str,
        heading: &[&str],
        rows: Vec<Vec<String>>,
    ) {
        self.print(text);
        self.body.push(html! {
            div.grid { table {
                tr { @for cell in heading { th { (cell) } } }
                @for row in rows {
                    // A row with a single cell is a remark, which spans the table.
                    @let span = (row.len() == 1).then_some(heading.len());
                    tr { @for cell in row { td colspan=[span] { (cell) } } }
                }
            } }
        });
    }

    /// Adds a chart to the HTML page.
    pub fn chart(&mut self, panels: &[Panel]) -> Result<()> {
        self.body.push(html! { figure { (PreEscaped(plot::svg(panels)?)) } });
        Ok(())
    }

    /// Adds the fields of the JSON object `fields` to `metrics.json`.
    pub fn record(&mut self, fields: Value) {
        if let Value::Object(fields) = fields {
            self.metrics.extend(fields);
        }
    }

    /// Returns the text of `metrics.json`: the recorded fields, and the warnings.
    pub fn to_json(&self) -> String {
        let mut metrics = self.metrics.clone();
        metrics.insert("warnings".into(), self.warnings.clone().into());
        format!("{:#}\n", Value::Object(metrics))
    }

    pub fn to_html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(CONTENT_SECURITY_POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (self.title) }
                    table.summary { @for row in &self.summary { (row) } }
                    p.definitions { @for (term, meaning) in DEFINITIONS { strong { (term) } " " (meaning) " " } }
                    @for warning in &self.warnings { p.warning { "Warning: " (warning) } }
                    @for block in &self.body { (block) }
                }
            }
        };
        page.into_string()
    }
}

pub fn percent(fraction: f64) -> String {
    format!("{:.2}%", 100.0 * fraction)
}

/// Formats `value` with four significant digits.
pub fn rounded(value: f64) -> String {
    let four_digits: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    // `Debug` uses an exponent for very large and very small numbers, and `Display` never does.
    format!("{four_digits:?}").trim_end_matches(".0").to_owned()
}
