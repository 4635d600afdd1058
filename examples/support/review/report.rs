//! Text, tables and charts, which go to the terminal and to the page alike.

use std::io::Write;
use std::iter::once;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::plot::{self, Panel};
use crate::tabular::{Result, in_terms_of_flags, tell};

/// The templates escape all text. Even so, the page may run and load nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub struct Report {
    title: String,
    /// The main findings and the warnings, which the page has at its top.
    top: Vec<Markup>,
    body: Vec<Markup>,
    /// Whether the terminal gets the present section.
    is_printed: bool,
}

impl Report {
    pub fn new(title: String) -> Self {
        Self { title, top: Vec::new(), body: Vec::new(), is_printed: false }
    }

    pub fn section(&mut self, title: &str) {
        self.is_printed = true;
        if !self.body.is_empty() {
            self.print("");
        }
        self.body.push(html! { h2 { (title) } });
    }

    /// One that only the page has.
    pub fn quiet_section(&mut self, title: &str) {
        self.is_printed = false;
        self.body.push(html! { h2 { (title) } });
    }

    /// For the terminal alone. A closed pipe must not cost the user the files.
    pub fn print(&self, text: &str) {
        // Unlike `println!`, this would get past a test's capture.
        if self.is_printed && !cfg!(test) {
            _ = writeln!(std::io::stdout(), "{text}");
        }
    }

    /// Each line is a paragraph, or an item of a list if it is indented.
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

    pub fn summarise(&mut self, text: &str) {
        self.top.push(html! { p.summary { (text) } });
    }

    pub fn warn(&mut self, text: &str) {
        tell(format!("warning: {text}"));
        self.top.push(html! { p.warning { "Warning: " (in_terms_of_flags(text)) } });
    }

    /// A table whose first column holds text, and whose others hold numbers.
    pub fn table(&mut self, heading: &[&str], rows: Vec<Vec<String>>) {
        let lines = once(heading.iter().map(|&own| own.into()).collect()).chain(rows.clone());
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
        self.table_printed_as(&lines.collect::<Vec<String>>().join("\n"), heading, rows);
    }

    /// One that the library has its own `text` for.
    pub fn table_printed_as(&mut self, text: &str, heading: &[&str], rows: Vec<Vec<String>>) {
        self.print(text);
        self.body.push(html! {
            div.grid { table {
                tr { @for cell in heading { th { (cell) } } }
                @for row in rows { tr { @for cell in row { td { (cell) } } } }
            } }
        });
    }

    pub fn chart(&mut self, panels: &[Panel]) -> Result<()> {
        self.body.push(html! { figure { (PreEscaped(plot::svg(panels)?)) } });
        Ok(())
    }

    pub fn page(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (self.title) }
                    @for part in self.top.iter().chain(&self.body) { (part) }
                }
            }
        };
        page.into_string()
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

/// To four significant digits.
pub fn rounded(value: f64) -> String {
    let short: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    // `Debug` uses an exponent for very large and very small numbers, and `Display` never does.
    format!("{short:?}").trim_end_matches(".0").to_owned()
}
