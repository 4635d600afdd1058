//! Exact verification of a tree ensemble around one row, by branch and bound with dual
//! decomposition.
//!
//! # The optimisation problem
//!
//! The attacker maximises the *adversarial score*: the model's score for a negative row, and minus
//! the score for a positive row. It is below 0 while the row is classified correctly, and above 0
//! once the row is misclassified.
//!
//! A *variable* `v` is one column, or one whole one-hot group. Trees are piecewise constant, so a
//! variable has only a few *candidates* worth trying: its original value, and the nearest value
//! past each threshold within reach. An *assignment* `x` picks one candidate `x_v` for every
//! variable. The problem is
//!
//! ```text
//! maximise    c + Σ_v θ_v(x_v) + Σ_t θ_t(leaf_t(x))
//! subject to  Σ_v cost_v(x_v) ≤ B
//! ```
//!
//! | Symbol | Meaning |
//! | --- | --- |
//! | `c` | The adversarial score of the intercept and of the trees that no attack can change |
//! | `θ_v(k)` | The adversarial score, at candidate `k`, of the trees that depend on `v` alone |
//! | `θ_t(l)` | The adversarial score of leaf `l` of a tree `t` that depends on several variables |
//! | `cost_v(k)`, `B` | The `p`th powers of a change's size and of the ℓp radius; all 0 under ℓ∞ |
//!
//! This is MAP inference in a factor graph whose factors are trees, with one knapsack constraint.
//! It is NP-hard (Kantchelian, Tygar and Joseph, 2016, who solve it as a mixed-integer programme).
//!
//! # The Lagrangian dual
//!
//! Letting every tree pick its highest leaf gives an upper bound, the *per-tree bound*. The bound
//! is loose, because the leaves of different trees may need different values of one variable. The
//! dual penalises such disagreement. Take a *message* `m_tv(k)` for every tree `t`, variable `v`
//! that `t` tests, and candidate `k`. Take also a Lagrange multiplier `μ ≥ 0` for the budget. Then
//!
//! ```text
//! λ_tv(l) = min { m_tv(k) : leaf l can be reached with x_v = k }
//!
//! g(m, μ) = c + μ·B + Σ_t max_l [ θ_t(l) − Σ_v λ_tv(l) ]
//!                   + Σ_v max_k [ θ_v(k) + Σ_t m_tv(k) − μ·cost_v(k) ]
//! ```
//!
//! The `λ` are the *dual variables*, not to be confused with the variables `v`. For any `m` and
//! `μ`, `g` is an upper bound on the adversarial score: a feasible `x` has
//! `λ_tv(leaf_t(x)) ≤ m_tv(x_v)`, and costs at most `B`. With `m = 0` and `μ = 0`, `g` is the
//! per-tree bound. The minimum of `g` is the value of the linear programming relaxation.
//!
//! # The algorithm
//!
//! At each node of a depth-first search, block coordinate descent on `m` (MPLP; Globerson and
//! Jaakkola, 2007) and bisection on `μ` lower `g`. The node is pruned if `g` falls below the score
//! that the caller asks for. Otherwise the dual solution is rounded to an attack, and the node is
//! split on one variable. Scores and costs are integers, so no floating-point error can invalidate
//! a bound.
//!
//! # Several objectives
//!
//! A targeted attack on a multiclass model must make one class beat several others at once. Its
//! adversarial score is the minimum of several sums of the form above. Each sum keeps its own dual,
//! and the lowest of their bounds is a bound on the minimum.
//!
//! | File | Job |
//! | --- | --- |
//! | `minimal_attack` | The smallest successful attack, from searches at several attack sizes |
//! | `row_search` | One search for one row and one attack size, which runs the steps below |
//! | `objective` | The weighted sum of trees that an attack maximises |
//! | `edits` | Applying an attack to a row, and rounding it to `f32` values |
//! | `quantised` | The ensemble with 64-bit integer leaf values, shared by all rows |
//! | `costs` | An ℓp ball as integer costs and an integer budget |
//! | `pruning` | The part of each tree that the row can reach |
//! | `variable` | A variable and its candidates |
//! | `problem` | The factor graph: which candidates can reach which leaves |
//! | `node` | A search node: its remaining candidates, dual variables and bound |
//! | `joint_node` | A search node for several objectives, and the branching rule |
//! | `dual_solver` | The coordinate descent that lowers a node's bound |
//! | `search` | The branch-and-bound loop and its rounding heuristic |

mod costs;
mod dual_solver;
mod edits;
mod joint_node;
mod minimal_attack;
mod node;
mod objective;
mod problem;
mod pruning;
mod quantised;
mod row_search;
mod search;
mod variable;

pub(super) use edits::{edited_values, extend_to_f32_values};
pub(super) use minimal_attack::{SearchPriority, bisect_attack_size, minimal_attack};
pub(super) use objective::AttackObjective;
pub(super) use quantised::QuantisedForest;
pub(super) use row_search::{AttackQuery, RowSearch, TreeAttack, per_tree_bounds};
