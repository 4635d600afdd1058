//! From the attacker's flags to a threat model.

use std::collections::{BTreeMap, BTreeSet};

use robust_linear::pipeline::{NamedThreat, Schema, Word};
use robust_linear::{Lp, Threat};

use super::flags::{AttackerOptions, assignment, by_label, column, columns, positive};
use super::part::Part;
use crate::tabular::Result;

pub struct Attacker {
    pub eps: f64,
    /// All but the budgets.
    pub threat: Threat,
    /// Those that are not 1.
    pub budgets: BTreeMap<Word, f64>,
    /// In plain words.
    pub description: String,
    pub warnings: Vec<String>,
}

impl Attacker {
    /// Standard deviations are those of the `part`'s rows. The `others` will be attacked too.
    pub fn new(
        schema: &Schema,
        (part, others): (&Part, &[&Part]),
        labels: &[Word],
        usual_norm: Lp,
        options: &AttackerOptions,
    ) -> Result<Self> {
        let (eps, norm) = (options.eps, options.norm.unwrap_or(usual_norm));
        if !(0.0..f64::INFINITY).contains(&eps) {
            return Err("--eps must be finite and at least 0".into());
        }
        if labels.len() > 2 && !options.budget.is_empty() {
            return Err(
                format!("--budget needs two classes, but there are {}", labels.len()).into()
            );
        }
        let share = |text: &str| positive(text).or(text.parse().ok().filter(|&own| own == 0.0));
        let mut budgets =
            by_label("--budget", &options.budget, "LABEL=SHARE, as in ham=0", labels, share)?;
        budgets.retain(|_, budget| *budget != 1.0);

        // By default, every class that is attacked can afford a switch.
        let sizes = budgets.values().filter(|&&own| own > 0.0).map(|own| (own * eps).next_down());
        let least_size = sizes.fold(eps, f64::min).max(0.0);
        let threat =
            apply_flags(NamedThreat::new(schema, &part.x, norm, least_size)?, part, options)?;

        let unlisted = if budgets.len() < 2 { 1.0 } else { 0.0 };
        let size = eps * budgets.values().copied().fold(unlisted, f64::max);
        for part in others.iter().chain([&part]) {
            let checked = part.run(schema, |x, _| threat.check_markers(x, size));
            checked.map_err(|error| format!("{error}; see --range and --missing"))?;
        }
        let (mut description, warnings) = (threat.describe(size), threat.warnings());
        description.extend(budgets.iter().map(|(label, &budget)| match budget {
            0.0 => format!("\nRows that are really {label:?} are never attacked."),
            _ => format!("\nRows that are really {label:?} get a size of {}.", budget * eps),
        }));
        Ok(Self { eps, threat: threat.into(), budgets, description, warnings })
    }

    /// A fit for a false-positive rate prepares only for attacks on the `positive` label.
    pub fn check_attacks(&self, positive: &Word, flag: &str) -> Result<()> {
        let spared =
            Vec::from_iter(self.budgets.keys().filter(|&label| self.budgets[label] == 0.0));
        if spared == [positive] {
            return Err(format!("--false-positive-rate defends against rows of {positive:?}, which --budget spares; name the label that attacks with {flag}").into());
        }
        Ok(())
    }
}

fn apply_flags<'a>(
    mut threat: NamedThreat<'a>,
    Part { sheet, fields, .. }: &Part,
    options: &AttackerOptions,
) -> Result<NamedThreat<'a>> {
    let used = |place| fields.name_of(place);
    // A pattern may overlap with the other list, to make an exception.
    let named = |flag, list: &[String]| {
        BTreeSet::from_iter(list.iter().filter_map(|name| column(sheet, flag, name).ok()))
    };
    let (frozen, movable) =
        (named("--frozen", &options.frozen), named("--movable", &options.movable));
    if let Some(&place) = frozen.intersection(&movable).next() {
        return Err(format!("{} is under both --frozen and --movable", sheet.names[place]).into());
    }
    threat =
        threat.freeze(columns(sheet, "--frozen", &options.frozen)?.into_iter().filter_map(used))?;
    if !options.movable.is_empty() {
        threat = threat
            .movable(columns(sheet, "--movable", &options.movable)?.into_iter().filter_map(used))?;
    }
    if options.standardise {
        threat = threat.standardise();
    }
    let mut values = BTreeMap::new();
    // Calls a setter for each column that a value of a flag names.
    macro_rules! set {
        ($flag:literal, $setter:ident($name:expr $(, $value:expr)*)) => {
            for place in columns(sheet, $flag, &[$name.to_string()])? {
                let (name, value) = (&sheet.names[place], Vec::<f64>::from([$($value),*]));
                if values.insert(($flag, place), value.clone()).is_some_and(|earlier| earlier != value) {
                    return Err(format!("{}: {name} is given two different values", $flag).into());
                }
                let unused = || format!("{}: the model does not use {name}", $flag);
                let changed = threat.$setter([used(place).ok_or_else(unused)?] $(, $value)*);
                threat = changed.map_err(|error| format!("{}: {error}", $flag))?;
            }
        };
    }
    for name in &options.only_rise {
        set!("--only-rise", only_rise(name));
    }
    for name in &options.only_fall {
        set!("--only-fall", only_fall(name));
    }
    for name in &options.whole {
        set!("--whole", whole(name));
    }
    for setting in &options.scale {
        let (name, unit) =
            assignment("--scale", setting, "COLUMN=UNIT, with a positive unit", positive)?;
        set!("--scale", scale(name, unit));
    }
    for setting in &options.range {
        let (name, [low, high]) =
            assignment("--range", setting, "COLUMN=LOW:HIGH, with the lower end first", range)?;
        set!("--range", range(name, low, high));
    }
    // A cost for one column holds wherever it stands beside one for all.
    if let Some(cost) = options.switch_cost.iter().rev().find_map(|setting| positive(setting)) {
        threat = threat.all_switch_costs(cost)?;
    }
    for setting in options.switch_cost.iter().filter(|setting| positive(setting).is_none()) {
        let (name, cost) =
            assignment("--switch-cost", setting, "a positive COST or COLUMN=COST", positive)?;
        set!("--switch-cost", switch_cost(name, cost));
    }
    Ok(threat)
}

fn range(text: &str) -> Option<[f64; 2]> {
    let (low, high) = text.split_once(':')?;
    let end = |text: &str, open: f64| if text.is_empty() { Some(open) } else { text.parse().ok() };
    Some([end(low, f64::NEG_INFINITY)?, end(high, f64::INFINITY)?])
        .filter(|[low, high]| low <= high)
}
