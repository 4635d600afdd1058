//! Making sure that a category's cells mean to the audit what they mean to the model's library.

use std::collections::{BTreeMap, BTreeSet};

use robust_linear::pipeline::{Spelling, Word};

use crate::labelled::Spellings;
use crate::tabular::{Result, Row, Sheet};

/// Rewrites the cells at `place` that stand for one of the model's `levels` in another spelling.
///
/// The libraries match names exactly, but `read_csv` may have changed a cell first. If no cell
/// matches with its spaces, those belong to the file's layout. If only some do, or a number has
/// other digits than its level, the result depends on how the file is read, so the user must say.
pub fn respell(
    sheet: &mut Sheet,
    place: usize,
    levels: &[String],
    spellings: Option<Spellings>,
) -> Result<()> {
    let known = BTreeSet::from_iter(levels.iter().map(String::as_str));
    let cells = BTreeSet::from_iter(sheet.rows.iter().map(|row| row.untrimmed_cell(place)));
    let spaces_are_layout = cells.is_disjoint(&known);
    let without_spaces = by_key(levels, |level| Some(Word::exact(level)));
    let by_value = by_key(levels, |level| level.parse().ok().map(f64::to_bits));
    let by_meaning = by_key(levels, |level| Some(Word::from(level)));

    let mut respelled = BTreeMap::new();
    for &cell in cells.difference(&known) {
        let text = cell.trim();
        let plain = without_spaces.get(&Word::exact(text)).copied().flatten();
        let same_value = text.parse().ok().and_then(|own: f64| *by_value.get(&own.to_bits())?);
        let level = match (plain, spellings) {
            (Some(level), _) if spaces_are_layout || (text == cell && level.trim() == level) => {
                level
            }
            (_, Some(Spellings::Merge)) => {
                let alike = || *by_meaning.get(&text.into())?;
                plain.or(same_value).or_else(alike).unwrap_or(text)
            }
            (_, None) if plain.or(same_value).is_some() => {
                let (level, name) = (plain.or(same_value).unwrap_or_default(), &sheet.names[place]);
                let row = sheet.rows.iter().find(|row| row.untrimmed_cell(place) == cell);
                return Err(format!(
                    "line {}: {cell:?} in the column {name} is not quite the model's category {level:?}; pass --spellings merge if the model gets it as that, or --spellings distinct if it gets an unknown one",
                    row.map_or(0, |row| row.line)
                )
                .into());
            }
            _ if spaces_are_layout && !known.contains(text) => text,
            _ => cell,
        };
        respelled.extend((level != cell).then(|| (cell.to_owned(), level.to_owned())));
    }
    replace_cells(sheet, place, &respelled);
    Ok(())
}

/// The level that has each key, without its spaces, or `None` if several have it.
fn by_key<K: Ord>(levels: &[String], key: fn(&str) -> Option<K>) -> BTreeMap<K, Option<&str>> {
    let mut found = BTreeMap::new();
    for (key, level) in levels.iter().filter_map(|level| Some((key(level.trim())?, &**level))) {
        found.entry(key).and_modify(|own| *own = None).or_insert(Some(level));
    }
    found
}

/// The attacker switches a category among codes from 0 up, so it could reach no other value.
pub fn check_codes(sheet: &Sheet, place: usize, spelling: &Spelling) -> Result<()> {
    let is_no_code = |row: &&Row| {
        number(row, place, spelling).is_some_and(|own| own < 0.0 || own.fract() != 0.0)
    };
    let problem = "is no whole number from 0 up, as those under --categories must be; give the column --range and --scale instead";
    sheet
        .rows
        .iter()
        .find(is_no_code)
        .map_or(Ok(()), |row| Err(sheet.complain(row, place, problem).into()))
}

/// Empties the cells at `place` that the user has `listed` as missing, although they are among the
/// model's `levels`. Those would otherwise match first.
pub fn clear_missing(sheet: &mut Sheet, place: usize, levels: &[String], listed: &[String]) {
    let gap = ["", "NaN", "null"].into_iter().find(|gap| levels.iter().all(|level| level != gap));
    let is_listed = |level: &&String| listed.iter().any(|own| own.trim() == level.trim());
    let cleared =
        levels.iter().filter(is_listed).map(|level| (level.clone(), gap.unwrap_or("?").into()));
    replace_cells(sheet, place, &cleared.collect());
}

fn replace_cells(sheet: &mut Sheet, place: usize, replacements: &BTreeMap<String, String>) {
    for row in &mut sheet.rows {
        if let Some(new) = replacements.get(row.untrimmed_cell(place)) {
            let cell = |(own, cell)| if own == place { new.as_str() } else { cell };
            row.cells = row.cells.iter().enumerate().map(cell).collect();
        }
    }
}

fn number(row: &Row, place: usize, spelling: &Spelling) -> Option<f64> {
    spelling.number(row.cell(place)).filter(|_| !spelling.is_missing(row.cell(place)))
}
