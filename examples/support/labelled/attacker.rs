//! From the attacker's flags to a threat model.

use std::collections::BTreeMap;
use std::ops::Range;

use robust_linear::{Lp, Threat};

use super::flags::{AttackerOptions, assignment, by_label, column, columns};
use crate::tabular::{Result, Sheet, Word, number};

#[derive(Clone)]
pub struct Attacker {
    pub eps: f64,
    pub norm: Lp,
    /// Those that are not 1.
    pub budgets: BTreeMap<Word, f64>,
    /// What can be done to each of the file's columns that the model uses.
    pub rules: Vec<Rules>,
    pub categories: Vec<Category>,
}

#[derive(Clone)]
pub struct Rules {
    pub name: String,
    /// Among the file's columns.
    pub place: usize,
    /// Among the model's.
    pub span: Range<usize>,
    pub is_number: bool,
    /// Whether it is a number that is always 0 or 1.
    pub is_flag: bool,
    pub may_rise: bool,
    pub may_fall: bool,
    pub is_whole: bool,
    pub scale: f64,
    /// The standard deviation of a number.
    pub deviation: f64,
    pub range: [f64; 2],
    pub switch_cost: f64,
}

/// One column of words, or several of 0 and 1.
#[derive(Clone)]
pub struct Category {
    /// Among the attacker's `rules`.
    pub members: Range<usize>,
    pub cost: f64,
}

impl Rules {
    /// Those of a number that no flag names.
    pub fn new(
        sheet: &Sheet,
        place: usize,
        span: Range<usize>,
        deviation: f64,
        options: &AttackerOptions,
    ) -> Self {
        Self {
            name: sheet.names[place].clone(),
            place,
            span,
            is_number: true,
            is_flag: false,
            may_rise: true,
            may_fall: true,
            is_whole: false,
            // A column that is constant so far has no deviation to go by, but it must not be
            // frozen unasked.
            scale: if options.standardise && deviation > 0.0 { deviation } else { 1.0 },
            deviation,
            range: [f64::NEG_INFINITY, f64::INFINITY],
            // A certificate would flatter the model if no switch were affordable by default.
            switch_cost: if options.eps > 0.0 { options.eps.min(1.0) } else { 1.0 },
        }
    }
}

impl Attacker {
    /// Applies the flags to the default `rules`, some runs of which are `one_hot`.
    pub fn new(
        sheet: &Sheet,
        mut rules: Vec<Rules>,
        one_hot: &[Range<usize>],
        labels: &[Word],
        usual_norm: Lp,
        options: &AttackerOptions,
    ) -> Result<Self> {
        let (eps, norm) = (options.eps, options.norm.unwrap_or(usual_norm));
        if !(0.0..f64::INFINITY).contains(&eps) {
            return Err("--eps must be finite and at least 0".into());
        }
        apply_flags(&mut rules, sheet, options)?;

        let words =
            (0..rules.len()).filter(|&index| !rules[index].is_number).map(|index| index..index + 1);
        let category = |members: Range<usize>| {
            let costs = rules[members.clone()].iter().map(|own| own.switch_cost);
            Category { cost: costs.fold(f64::INFINITY, f64::min), members }
        };
        let categories = words.chain(one_hot.iter().cloned()).map(category).collect();
        if labels.len() > 2 && !options.budget.is_empty() {
            return Err(
                format!("--budget needs two classes, but there are {}", labels.len()).into()
            );
        }
        let share = |text: &str| number(text, false).filter(|&share| share >= 0.0);
        let mut budgets =
            by_label("--budget", &options.budget, "LABEL=SHARE, as in ham=0", labels, share)?;
        budgets.retain(|_, budget| *budget != 1.0);
        Ok(Self { eps, norm, budgets, rules, categories })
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

    /// All but the budgets.
    pub fn threat(&self) -> Threat {
        let mut threat = Threat::new(self.norm);
        let mut scales = Vec::new();
        for rules in &self.rules {
            let Rules { span, range: [low, high], .. } = rules.clone();
            scales.resize(span.end, if rules.is_number { rules.scale } else { 1.0 });
            if !rules.may_rise {
                threat = threat.only_fall(span.clone());
            }
            if !rules.may_fall {
                threat = threat.only_rise(span.clone());
            }
            if rules.is_whole {
                threat = threat.whole(span.start);
            }
            if low.is_finite() || high.is_finite() {
                threat = threat.range(span.start, low, high);
            }
            // The mark of a missing number.
            if rules.is_number && span.len() > 1 {
                threat = threat.freeze(span.end - 1);
            }
        }
        for Category { members, cost } in &self.categories {
            // A number's mark of missing cells is no level.
            let levels =
                |own: &Rules| own.span.clone().take(if own.is_number { 1 } else { usize::MAX });
            let levels: Vec<usize> = self.rules[members.clone()].iter().flat_map(levels).collect();
            threat = threat.one_hot(levels, *cost);
        }
        if scales.iter().all(|&scale| scale == 1.0) { threat } else { threat.scales(scales) }
    }
}

fn apply_flags(rules: &mut [Rules], sheet: &Sheet, options: &AttackerOptions) -> Result<()> {
    let (frozen, movable) = (
        columns(sheet, "--frozen", &options.frozen)?,
        columns(sheet, "--movable", &options.movable)?,
    );
    for own in rules.iter_mut() {
        let may_move =
            !frozen.contains(&own.place) && (movable.is_empty() || movable.contains(&own.place));
        (own.may_rise, own.may_fall) = (may_move, may_move);
    }

    let kinds: Vec<(usize, bool)> = rules.iter().map(|own| (own.place, own.is_number)).collect();
    let index_of = |flag: &str, name: &str| -> Result<usize> {
        let place = column(sheet, flag, name)?;
        let unused = || format!("{flag}: the model does not use {}", sheet.names[place]);
        Ok(kinds.iter().position(|&(own, _)| own == place).ok_or_else(unused)?)
    };
    let number_of = |flag: &str, name: &str| -> Result<usize> {
        let index = index_of(flag, name)?;
        if kinds[index].1 {
            return Ok(index);
        }
        let advice = "write them as numbers, or use --frozen or --switch-cost";
        Err(format!("{flag}: {name} holds categories, which have no order or unit; {advice}")
            .into())
    };
    for name in &options.only_rise {
        rules[number_of("--only-rise", name)?].may_fall = false;
    }
    for name in &options.only_fall {
        rules[number_of("--only-fall", name)?].may_rise = false;
    }
    for name in &options.whole {
        rules[number_of("--whole", name)?].is_whole = true;
    }
    for setting in &options.scale {
        let (name, scale) =
            assignment("--scale", setting, "COLUMN=UNIT, with a positive unit", positive)?;
        rules[number_of("--scale", name)?].scale = scale;
    }
    for setting in &options.range {
        let (name, range) =
            assignment("--range", setting, "COLUMN=LOW:HIGH, with the lower end first", range)?;
        rules[number_of("--range", name)?].range = range;
    }
    // A cost for one column holds wherever it stands beside one for all.
    if let Some(cost) = options.switch_cost.iter().rev().find_map(|setting| positive(setting)) {
        rules.iter_mut().for_each(|own| own.switch_cost = cost);
    }
    for setting in options.switch_cost.iter().filter(|setting| positive(setting).is_none()) {
        let (name, cost) =
            assignment("--switch-cost", setting, "a positive COST or COLUMN=COST", positive)?;
        let own = &mut rules[index_of("--switch-cost", name)?];
        if own.is_number && !own.is_flag {
            return Err(format!(
                "--switch-cost: {name} holds numbers; use --scale, or list it under --categories"
            )
            .into());
        }
        own.switch_cost = cost;
    }
    Ok(())
}

fn positive(text: &str) -> Option<f64> {
    number(text, false).filter(|&value| value > 0.0)
}

fn range(text: &str) -> Option<[f64; 2]> {
    let (low, high) = text.split_once(':')?;
    let end = |text: &str, open: f64| if text.is_empty() { Some(open) } else { text.parse().ok() };
    Some([end(low, f64::NEG_INFINITY)?, end(high, f64::INFINITY)?])
        .filter(|[low, high]| low <= high)
}
