//! What the audit found, in the table's own words.

use std::collections::BTreeMap;
use std::fmt::Write;

use ndarray::{Array2, Axis};
use robust_linear::{Edit, Evaluation, Finding, RobustTrees};

use crate::cases::Cases;
use crate::encoding::Encoding;
use crate::labelled::describe::{list, name_of, rounded};
use crate::labelled::{Attacker, Rules};
use crate::tabular::{Result, Word};

const MOST_COLUMNS: usize = 10;

/// How the file was read.
pub fn table(cases: &Cases, cut: f64) -> String {
    let (names, [negative, positive]) = (&cases.sheet.names, &cases.labels);
    let mut lines = vec![format!(
        "Predicting {}, where the model's 1 is {positive:?} and its 0 is {negative:?}. --positive changes that.",
        names[cases.label]
    )];
    if cut != 0.0 {
        let probability = rounded(1.0 / (1.0 + (-cut).exp()));
        lines.push(format!("It says 1 from a raw score of {cut} up, which is usually a probability of {probability}."));
    }
    let mut add = |title: &str, is_listed: &dyn Fn(usize) -> bool| {
        let listed = (0..cases.places.len()).filter(|&column| is_listed(column));
        let entries = list(listed.map(|column| names[cases.places[column]].clone()), ", ");
        lines.extend((!entries.is_empty()).then(|| format!("{title}: {entries}")));
    };
    add("Numbers", &|column| !cases.encodings[column].is_category());
    add("Categories", &|column| matches!(cases.encodings[column], Encoding::Names(_)));
    add("Categories whose cells are taken for the model's codes", &|column| {
        matches!(cases.encodings[column], Encoding::Codes)
    });
    add("Some cells are missing in", &|column| {
        cases.x.column(column).iter().any(|own| own.is_nan())
    });
    lines.join("\n")
}

/// XGBoost puts its thresholds on the values themselves, and LightGBM one beside 0. So the least
/// fraction may cross one.
pub fn undeclared_whole_columns(cases: &Cases, attacker: &Attacker) -> Option<String> {
    let is_grouped = |column| attacker.categories.iter().any(|own| own.members.contains(&column));
    let is_undeclared = |&(column, own): &(usize, &Rules)| {
        (own.may_rise || own.may_fall)
            && !(own.is_whole || is_grouped(column))
            && cases.x.column(column).iter().all(|value| value.is_nan() || value.fract() == 0.0)
    };
    let names =
        attacker.rules.iter().enumerate().filter(is_undeclared).map(|(_, own)| own.name.clone());
    let names = list(names, ",");
    (!names.is_empty()).then(|| format!("attacks may put fractions into columns of whole numbers, unless you pass --whole '{names}'"))
}

/// The numbers by what their rise can do to the model's score.
pub fn directions(model: &RobustTrees<f64, Word>, attacker: &Attacker) -> String {
    let mut groups = BTreeMap::<&str, Vec<String>>::new();
    for (column, own) in attacker.rules.iter().enumerate().filter(|(_, own)| own.is_number) {
        let effect = match (model.is_increasing(column), model.is_decreasing(column)) {
            (Ok(true), Ok(true)) => "makes no difference",
            (Ok(true), _) => "never lowers it",
            (_, Ok(true)) => "never raises it",
            (Ok(false), Ok(false)) => "can move it either way",
            _ => "was too hard to decide",
        };
        groups.entry(effect).or_default().push(own.name.clone());
    }
    let mut text = format!("For the score of {:?}, a rise in a number", model.classes()[1]);
    text.extend(
        groups.into_iter().map(|(effect, names)| format!("\n  {effect}: {}", names.join(", "))),
    );
    text
}

/// The edits of a row that was right until it was attacked.
fn attack(finding: &Finding<f64>) -> Option<&[Edit<f64>]> {
    match finding {
        Finding::Broken(edits) if !edits.is_empty() => Some(edits),
        _ => None,
    }
}

/// The columns that attacks use most.
pub fn attacks(findings: &[Finding<f64>], attacker: &Attacker) -> String {
    let attacks: Vec<_> = findings.iter().filter_map(attack).collect();
    let (mut uses, mut start) = (Vec::new(), 0);
    while start < attacker.rules.len() {
        let category = attacker.categories.iter().find(|own| own.members.start == start);
        let members = category.map_or(start..start + 1, |own| own.members.clone());
        let changes =
            |edits: &&&[Edit<f64>]| edits.iter().any(|edit| members.contains(&edit.column));
        uses.push((
            attacks.iter().filter(changes).count(),
            name_of(&attacker.rules[members.clone()]),
        ));
        start = members.end;
    }
    uses.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
    let mut text = format!("Rows that were right, and that an attack breaks: {}", attacks.len());
    for (rank, (count, name)) in
        uses.into_iter().filter(|&(count, _)| count > 0).take(MOST_COLUMNS).enumerate()
    {
        text +=
            if rank == 0 { "\nThe share of those attacks that change each column:" } else { "" };
        text += &format!("\n{:7.1}%  {name}", 100.0 * count as f64 / attacks.len() as f64);
    }
    text
}

/// Those of the first rows that an attack breaks, from each class in turn. If there are too few,
/// robust rows show what a larger attack would do.
pub fn evasions(
    model: &RobustTrees<f64, Word>,
    cases: &Cases,
    findings: &[Finding<f64>],
    attacker: &Attacker,
    count: usize,
) -> Result<String> {
    let (mut seen, mut ranked) = ([[0_usize; 2]; 2], Vec::new());
    for (row, finding) in findings.iter().enumerate() {
        let (class, is_robust) =
            (usize::from(cases.y[row] == cases.labels[1]), *finding == Finding::Robust);
        if attacker.budgets.get(&cases.y[row]) != Some(&0.0)
            && (is_robust || attack(finding).is_some())
        {
            seen[class][usize::from(is_robust)] += 1;
            ranked.push((is_robust, seen[class][usize::from(is_robust)], 1 - class, row));
        }
    }
    ranked.sort_unstable();

    let mut text = String::new();
    for (is_robust, _, other, row) in ranked.into_iter().take(count) {
        let x = cases.x.select(Axis(0), &[row]);
        let Some(edits) = model.cheapest_evasion(&x)?.remove(0) else { continue };
        let (line, label, other) =
            (cases.sheet.rows[row].line, &cases.y[row], &cases.labels[other]);
        let radius = rounded(model.certified_radius(&x)?[0]);
        let beyond = if is_robust { ", which is beyond this attacker" } else { "" };
        text += if text.is_empty() { "\nThe cheapest evasions of some rows:\n" } else { "" };
        writeln!(
            text,
            "  line {line}, {label:?}, passes for {other:?} (radius {radius}{beyond}):"
        )?;
        for (column, to) in readable(model, &x, &edits)? {
            let [from, to] =
                [x[(0, column)], to].map(|value| cases.encodings[column].describe(value));
            writeln!(text, "    {}: {from} → {to}", attacker.rules[column].name)?;
        }
    }
    Ok(text)
}

/// Each column with its new value. An edit ends a hair past a threshold, so it goes on to a number
/// of six digits, if the attack still works then.
fn readable(
    model: &RobustTrees<f64, Word>,
    x: &Array2<f64>,
    edits: &[Edit<f64>],
) -> Result<Vec<(usize, f64)>> {
    let short = |&Edit { column, from, to, .. }: &Edit<f64>| {
        let unit = 10_f64.powf(from.abs().max(to.abs()).log10().floor() - 5.0);
        let further = if to > from { (to / unit).ceil() } else { (to / unit).floor() } * unit;
        let further = format!("{further:.5e}").parse().unwrap_or(to);
        (column, if to.fract() == 0.0 || to.is_nan() { to } else { further })
    };
    let (shortened, mut evaded) = (Vec::from_iter(edits.iter().map(short)), x.clone());
    shortened.iter().for_each(|&(column, to)| evaded[(0, column)] = to);
    let is_covered = model.with_search_budget(0).certified_radius(&evaded).is_ok();
    Ok(match is_covered && model.predict(&evaded)? != model.predict(x)? {
        true => shortened,
        false => edits.iter().map(|edit| (edit.column, edit.to)).collect(),
    })
}

pub fn comparison(theirs: &Evaluation, ours: &Evaluation) -> String {
    let line = |name: &str, evaluation: &Evaluation| {
        let counts = evaluation.overall();
        let [clean, robust] = [counts.clean_error(), counts.robust_error()].map(|own| 100.0 * own);
        format!("{name:10}  {clean:10.2}%  {robust:11.2}%  {:14}", counts.undecided())
    };
    let heading = "            clean error  robust error  undecided rows";
    [heading, &line("your model", theirs), &line("our rules", ours)].join("\n")
}
