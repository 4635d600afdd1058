//! Solves small two-player zero-sum matrix games as linear programmes, by the simplex method.
//!
//! Attacks on a piecewise-linear model use this. There the row player (the *attacker*) chooses a
//! perturbation, the column player (the *defender*) chooses one of the true class's linear scores,
//! and the payoff is the resulting margin.

use crate::numeric::vector::{add_scaled, scale, sum};

/// Tableau entries below this count as zero. The payoffs in the tableau are rescaled to `[1, 2]`.
const NEGLIGIBLE: f64 = 1e-12;
/// The cap on pivots for each row of the payoff matrix. A few usually suffice; the cap stops
/// cycling.
const MAX_PIVOTS_PER_ROW: usize = 16;

/// The optimal mixed strategies: a probability for each row (`attack`) and for each column
/// (`defence`).
pub(crate) struct Equilibrium {
    pub attack: Vec<f64>,
    pub defence: Vec<f64>,
    /// The expected payoff when both players use these strategies.
    pub value: f64,
}

/// Solves the game in which the attacker picks a row of `payoffs` to minimise the payoff, and the
/// defender picks a column to maximise it. Returns `None` if the matrix is empty, or if a payoff is
/// not finite or is close to overflowing.
pub(crate) fn solve_game(payoffs: &[&[f64]]) -> Option<Equilibrium> {
    let (n_attacks, n_defences) = (payoffs.len(), payoffs.first()?.len());
    // Testing twice the payoff ensures that the difference of two payoffs cannot overflow.
    if !payoffs.iter().copied().flatten().all(|payoff| (2.0 * payoff).is_finite()) {
        return None;
    }
    // Drop each column whose maximum is below another column's minimum. Such a dominated column is
    // never played, and its magnitude could swamp the others in the rescaling.
    let fold_column = |defence: usize, pick: fn(f64, f64) -> f64| {
        payoffs.iter().map(|row| row[defence]).fold(f64::NAN, pick)
    };
    let maximin = (0..n_defences).map(|defence| fold_column(defence, f64::min)).reduce(f64::max)?;
    let undominated: Vec<usize> =
        (0..n_defences).filter(|&d| fold_column(d, f64::max) >= maximin).collect();
    let highest =
        undominated.iter().map(|&defence| fold_column(defence, f64::max)).reduce(f64::max)?;
    let lowest =
        undominated.iter().map(|&defence| fold_column(defence, f64::min)).reduce(f64::min)?;
    let (span, n_undominated) = ((highest - lowest).max(f64::MIN_POSITIVE), undominated.len());

    // Let `A` hold the defender's losses, rescaled to `[1, 2]`. The defender maximises `Σy` subject
    // to `A·y ≤ 1` and `y ≥ 0`. At the optimum, `y / Σy` is the defender's strategy, `1 / Σy` is
    // its expected loss, and the normalised dual values are the attacker's strategy. Each tableau
    // row holds a row of `A`, the slack variables and the right-hand side. The last row is the
    // objective.
    let width = n_undominated + n_attacks + 1;
    let mut tableau = vec![vec![0.0; width]; n_attacks + 1];
    for (attack, (row, payoffs)) in tableau.iter_mut().zip(payoffs).enumerate() {
        for (loss, &defence) in row.iter_mut().zip(&undominated) {
            *loss = 1.0 + (highest - payoffs[defence]) / span;
        }
        (row[n_undominated + attack], row[width - 1]) = (1.0, 1.0);
    }
    tableau[n_attacks][..n_undominated].fill(-1.0);
    let mut basis: Vec<usize> = (n_undominated..width - 1).collect();
    for _ in 0..MAX_PIVOTS_PER_ROW * n_attacks {
        let reduced_costs = &tableau[n_attacks];
        let entering =
            (0..width - 1).min_by(|&a, &b| reduced_costs[a].total_cmp(&reduced_costs[b]))?;
        if reduced_costs[entering] > -NEGLIGIBLE {
            break;
        }
        let ratio = |row: usize| tableau[row][width - 1] / tableau[row][entering];
        let blocking_rows = (0..n_attacks).filter(|&row| tableau[row][entering] > NEGLIGIBLE);
        let leaving = blocking_rows.min_by(|&a, &b| ratio(a).total_cmp(&ratio(b)))?;
        // This leaves the pivot row's place in the tableau empty, so the loop below skips it.
        let mut pivot_row = std::mem::take(&mut tableau[leaving]);
        let inverse_pivot = pivot_row[entering].recip();
        scale(&mut pivot_row, inverse_pivot);
        for row in tableau.iter_mut().filter(|row| !row.is_empty()) {
            let factor = -row[entering];
            add_scaled(row, factor, &pivot_row);
        }
        (tableau[leaving], basis[leaving]) = (pivot_row, entering);
    }

    let mut defence = vec![0.0; n_defences];
    for (&variable, row) in
        basis.iter().zip(&tableau).filter(|(variable, _)| **variable < n_undominated)
    {
        defence[undominated[variable]] = row[width - 1];
    }
    let (sum_of_y, dual_values) = tableau[n_attacks][n_undominated..].split_last()?;
    Some(Equilibrium {
        attack: to_probabilities(dual_values),
        defence: to_probabilities(&defence),
        value: highest - (sum_of_y.recip() - 1.0) * span,
    })
}

/// Clips negative `amounts` to 0 and scales them to sum to 1.
fn to_probabilities(amounts: &[f64]) -> Vec<f64> {
    let mut probabilities: Vec<f64> = amounts.iter().map(|amount| amount.max(0.0)).collect();
    let total = sum(&probabilities);
    scale(&mut probabilities, total.recip());
    probabilities
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::numeric::vector::dot;

    /// By the minimax theorem, two strategies that each guarantee the same value are optimal.
    #[test]
    fn neither_player_can_do_better_than_the_value() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        for case in 0..500 {
            let (n_attacks, n_defences) = (1 + case % 12, 1 + case % 37);
            // Few distinct payoffs make many games degenerate.
            let mut row =
                || Vec::from_iter((0..n_defences).map(|_| rng.random_range(-3..4).into()));
            let payoffs: Vec<Vec<f64>> = (0..n_attacks).map(|_| row()).collect();
            let rows: Vec<&[f64]> = payoffs.iter().map(|row| &row[..]).collect();
            let Equilibrium { attack, defence, value } = solve_game(&rows).unwrap();
            for probabilities in [&attack, &defence] {
                assert!(probabilities.iter().all(|&probability| probability >= 0.0));
                assert!((probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-12);
            }
            assert!(rows.iter().all(|row| dot(row, &defence) > value - 1e-9));
            for column in 0..n_defences {
                let column: Vec<f64> = rows.iter().map(|row| row[column]).collect();
                assert!(dot(&column, &attack) < value + 1e-9);
            }
        }
        assert!(solve_game(&[&[1.0, f64::NAN]]).is_none());
    }
}
