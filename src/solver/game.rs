//! Small zero-sum games, by the simplex method.

use crate::numeric::vector::{add_scaled, scale, sum};

/// Entries of the tableau, whose payoffs lie from 1 to 2, count as zero below this.
const NEGLIGIBLE: f64 = 1e-12;
/// The method seldom needs more than a few pivots for each attack, and a cap ends any cycle.
const PIVOTS_PER_ATTACK: usize = 16;

/// The best mixed strategy of each player.
pub(crate) struct Equilibrium {
    pub attack: Vec<f64>,
    pub defence: Vec<f64>,
    /// The mean payoff when both play them.
    pub value: f64,
}

/// `payoffs` has a row for each attack and a column for each defence. The attacker wants them
/// small. It is `None` if one is not finite.
pub(crate) fn solve_game(payoffs: &[&[f64]]) -> Option<Equilibrium> {
    let (n_attacks, n_defences) = (payoffs.len(), payoffs.first()?.len());
    if !payoffs.iter().copied().flatten().all(|payoff| (2.0 * payoff).is_finite()) {
        return None;
    }
    // A defence that never gets what another is sure of has no use, and may dwarf the others.
    let extreme = |defence: usize, pick: fn(f64, f64) -> f64| {
        payoffs.iter().map(|row| row[defence]).fold(f64::NAN, pick)
    };
    let sure = (0..n_defences).map(|defence| extreme(defence, f64::min)).reduce(f64::max)?;
    let useful: Vec<usize> = (0..n_defences).filter(|&d| extreme(d, f64::max) >= sure).collect();
    let greatest = useful.iter().map(|&defence| extreme(defence, f64::max)).reduce(f64::max)?;
    let least = useful.iter().map(|&defence| extreme(defence, f64::min)).reduce(f64::min)?;
    let (span, n_useful) = ((greatest - least).max(f64::MIN_POSITIVE), useful.len());

    // With positive losses `A`, the defence maximises `Σy` subject to `A·y ≤ 1`. A row of the
    // tableau holds those, a slack for each attack, and the bound. The objective's comes last.
    let width = n_useful + n_attacks + 1;
    let mut tableau = vec![vec![0.0; width]; n_attacks + 1];
    for (attack, (row, payoffs)) in tableau.iter_mut().zip(payoffs).enumerate() {
        for (loss, &defence) in row.iter_mut().zip(&useful) {
            *loss = 1.0 + (greatest - payoffs[defence]) / span;
        }
        (row[n_useful + attack], row[width - 1]) = (1.0, 1.0);
    }
    tableau[n_attacks][..n_useful].fill(-1.0);
    let mut basis: Vec<usize> = (n_useful..width - 1).collect();
    for _ in 0..PIVOTS_PER_ATTACK * n_attacks {
        let costs = &tableau[n_attacks];
        let entering = (0..width - 1).min_by(|&a, &b| costs[a].total_cmp(&costs[b]))?;
        if costs[entering] > -NEGLIGIBLE {
            break;
        }
        let room = |row: usize| tableau[row][width - 1] / tableau[row][entering];
        let bounding = (0..n_attacks).filter(|&row| tableau[row][entering] > NEGLIGIBLE);
        let leaving = bounding.min_by(|&a, &b| room(a).total_cmp(&room(b)))?;
        let mut pivot = std::mem::take(&mut tableau[leaving]);
        let factor = pivot[entering].recip();
        scale(&mut pivot, factor);
        for row in tableau.iter_mut().filter(|row| !row.is_empty()) {
            let factor = -row[entering];
            add_scaled(row, factor, &pivot);
        }
        (tableau[leaving], basis[leaving]) = (pivot, entering);
    }

    let mut defence = vec![0.0; n_defences];
    for (&variable, row) in basis.iter().zip(&tableau).filter(|(variable, _)| **variable < n_useful)
    {
        defence[useful[variable]] = row[width - 1];
    }
    let (total, prices) = tableau[n_attacks][n_useful..].split_last()?;
    Some(Equilibrium {
        attack: shares(prices),
        defence: shares(&defence),
        value: greatest - (total.recip() - 1.0) * span,
    })
}

fn shares(amounts: &[f64]) -> Vec<f64> {
    let mut shares: Vec<f64> = amounts.iter().map(|amount| amount.max(0.0)).collect();
    let total = sum(&shares);
    scale(&mut shares, total.recip());
    shares
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::numeric::vector::dot;

    /// Strategies that hold each other to one value prove it, by the minimax theorem.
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
            for shares in [&attack, &defence] {
                assert!(shares.iter().all(|&share| share >= 0.0));
                assert!((shares.iter().sum::<f64>() - 1.0).abs() < 1e-12);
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
